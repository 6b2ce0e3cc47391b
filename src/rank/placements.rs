//! Where single rows stand in the ranking. Weights play no part here.
//!
//! A row's placement among a class is twice the rows of that class above it, plus the tied ones.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::index::{Index, Locator};
use super::item::{Item, Scored, Sides};
use super::partition::Partition;
use crate::column::{BLOCK, Chunk, Column, Dtype, Scalar, with_scalar};
use crate::error::Result;
use crate::simd::prefetch;
use crate::{memory, pool};

type Tagged = Item<u64, (), i64>;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Among {
    /// Every row among the positives.
    Positives,
    /// Every row among the class it is not in.
    Opposite,
    /// Only the negatives, among the positives.
    NegativesOnly,
}

impl Scored<'_> {
    /// The placement of each row.
    pub fn placements(&self, among: Among) -> Result<Vec<u64>> {
        const AHEAD: usize = 16;
        let placements = memory::zeroed::<AtomicU64>(self.scores.cells())?;
        let store = |(): &mut (), _, rows: &[Tagged], found: &[u64]| {
            for (at, (row, &placement)) in rows.iter().zip(found).enumerate() {
                let ahead = rows.get(at + AHEAD).unwrap_or(row).tag as usize;
                prefetch(placements.as_ptr().wrapping_add(ahead).cast(), 1);
                placements[row.tag as usize].store(placement, Relaxed);
            }
        };
        Self { tags: None, ..*self }.visit_placements(among, || (), store)?;
        Ok(placements.into_iter().map(AtomicU64::into_inner).collect())
    }

    /// The placements of the negatives among the positives, summed by their tags.
    pub fn placement_sums(&self, tags: usize) -> Result<Vec<f64>> {
        let add = |sums: &mut Vec<u128>, _, rows: &[Tagged], found: &[u64]| {
            for (row, &placement) in rows.iter().zip(found) {
                sums.get_mut(row.tag as usize)
                    .into_iter()
                    .for_each(|sum| *sum += u128::from(placement));
            }
        };
        let parts = self.visit_placements(Among::NegativesOnly, || vec![0; tags], add)?;
        Ok((0..tags).map(|tag| parts.iter().map(|sums| sums[tag]).sum::<u128>() as f64).collect())
    }

    /// Per class: the rows, the sum of their gaps, and the sum of the squares. A row's gap is its
    /// placement among the opposite class here, less that with the `other` scores.
    pub fn placement_gaps(&self, other: Column) -> Result<Sides<[i128; 3]>> {
        let own = self.placements(Among::Opposite)?;
        let own = [Chunk::from_slice(&own, Dtype::U64)];
        let second =
            Scored::new(self.truth, other, None)?.with_tags(Column::new(self.scores.name, &own))?;
        let add = |sums: &mut [[i128; 3]; 2], positive: bool, rows: &[Tagged], found: &[u64]| {
            let gaps =
                rows.iter().zip(found).map(|(row, &other)| i128::from(row.tag - other as i64));
            let sums = &mut sums[usize::from(positive)];
            *sums = gaps.fold(*sums, |[rows, sum, squares], gap| {
                [rows + 1, sum + gap, squares + gap * gap]
            });
        };
        let parts = second.visit_placements(Among::Opposite, Default::default, add)?;
        Ok(Sides::new(1, 0).map(|class: usize| {
            [0, 1, 2].map(|sum| parts.iter().map(|sums| sums[class][sum]).sum())
        }))
    }

    /// Visits blocks of rows of one class, with whether it is the positive one and their placements.
    fn visit_placements<S: Send>(
        &self,
        among: Among,
        new_sink: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, bool, &[Tagged], &[u64]) + Sync,
    ) -> Result<Vec<S>> {
        let partition = Partition::<u64, (), i64>::by_key(self)?;
        let before = partition.weights_before();
        let new_state = || (new_sink(), Sides::default(), Placer::default());
        let buckets = 0..partition.buckets.len();
        let (_, states) =
            pool::run(usize::MAX, buckets, new_state, |(sink, buffer, placer), bucket| {
                let above = before[bucket];
                if partition.only_key(bucket).is_some() {
                    let tied = above + above + partition.buckets[bucket].weight;
                    let of_positives =
                        if among == Among::Opposite { tied.negative } else { tied.positive };
                    let classes = [(false, tied.positive), (true, of_positives)];
                    for (positive, placement) in
                        classes.into_iter().take(if among == Among::NegativesOnly { 1 } else { 2 })
                    {
                        let (runs, found) =
                            (partition.runs(bucket, positive).iter(), [placement; BLOCK]);
                        for block in runs.flat_map(|run| run.chunks(BLOCK)) {
                            visit(sink, positive, block, &found[..block.len()]);
                        }
                    }
                    return Ok(());
                }
                let rows = partition.gather(bucket, buffer)?;
                placer.build(rows.positive, rows.negative.len(), above.positive)?;
                placer.place(rows.negative, |block, found| visit(sink, false, block, found));
                if among == Among::Opposite {
                    placer.build(rows.negative, rows.positive.len(), above.negative)?;
                }
                if among != Among::NegativesOnly {
                    placer.place(rows.positive, |block, found| visit(sink, true, block, found));
                }
                Ok(())
            })?;
        Ok(states.into_iter().map(|(sink, ..)| sink).collect())
    }

    /// The scores that have the given numbers of rows above them, ties in any order.
    pub fn order_statistics(&self, ranks: &[u64]) -> Result<Vec<f64>> {
        let (partition, dtype) = (Partition::<u64, ()>::by_key(self)?, self.scores.dtype()?);
        let starts: Vec<_> =
            partition.weights_before().iter().map(|rows| rows.positive + rows.negative).collect();
        let last = starts[partition.buckets.len()] - 1;
        let bucket_of = |rank: &u64| starts.partition_point(|&start| start <= last.min(*rank)) - 1;
        let tasks: Vec<_> = ranks.chunk_by(|a, b| bucket_of(a) == bucket_of(b)).collect();
        let score = |key: u64| with_scalar!(dtype, T => T::from_key(key).to_f64());
        let found = pool::map(tasks.into_iter(), Index::default, |index, ranks| {
            let bucket = bucket_of(&ranks[0]);
            if let Some(key) = partition.only_key(bucket) {
                return memory::filled(ranks.len(), score(key));
            }
            let mut rows = Vec::new();
            memory::reserve(&mut rows, partition.buckets[bucket].len())?;
            [true, false]
                .iter()
                .flat_map(|&positive| partition.runs(bucket, positive).iter())
                .for_each(|run| rows.extend_from_slice(run));
            let sorted = index.sort(&rows)?;
            memory::collect(
                ranks
                    .iter()
                    .map(|rank| score(sorted[(last.min(*rank) - starts[bucket]) as usize].key)),
            )
        })?;
        Ok(found.concat())
    }
}

#[derive(Default)]
struct Placer {
    index: Index<u64, (), i64>,
    /// For each sorted key, the number that are tied with it from there on.
    ties: Vec<u32>,
    above: u64,
    locator: Locator,
}

impl Placer {
    fn build(&mut self, class: &[Tagged], others: usize, above: u64) -> Result<()> {
        self.index.build(class, others)?;
        self.above = above;
        let ties = memory::scratch(&mut self.ties, class.len() + 1)?;
        ties[class.len()] = 0;
        let (mut run, mut last) = (0, 0);
        for (ties, item) in ties.iter_mut().zip(self.index.sorted()).rev() {
            (run, last) = (run * u32::from(item.key == last) + 1, item.key);
            *ties = run;
        }
        Ok(())
    }

    fn place(&mut self, rows: &[Tagged], mut visit: impl FnMut(&[Tagged], &[u64])) {
        let mut found = [0; BLOCK];
        for block in rows.chunks(BLOCK) {
            let places = self.locator.locate(&self.index, block, |item| item.key);
            for (found, &place) in found.iter_mut().zip(places) {
                let tied = self.ties[place as usize / 2] * (place & 1);
                *found = 2 * self.above + u64::from((place & !1) + tied);
            }
            visit(block, &found[..block.len()]);
        }
    }
}
