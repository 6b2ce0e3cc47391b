//! Where single rows stand in the ranking. Weights play no part here.
//!
//! A row's placement among a class is twice the rows of that class above it, plus the tied ones.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::index::{Index, Locator};
use super::item::{Item, Scored, Sides};
use super::partition::Partition;
use crate::column::{BLOCK, Scalar, with_scalar};
use crate::error::Result;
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
        let placements = memory::zeroed::<AtomicU64>(self.scores.cells())?;
        let by_row = Self { tags: None, ..*self };
        by_row.visit_placements(
            among,
            || (),
            |(), row, placement| placements[row].store(placement, Relaxed),
        )?;
        Ok(placements.into_iter().map(AtomicU64::into_inner).collect())
    }

    /// The placements of the negatives among the positives, summed by their tags.
    pub fn placement_sums(&self, tags: usize) -> Result<Vec<f64>> {
        let add = |sums: &mut Vec<u128>, tag: usize, placement: u64| {
            sums.get_mut(tag).into_iter().for_each(|sum| *sum += u128::from(placement));
        };
        let parts = self.visit_placements(Among::NegativesOnly, || vec![0; tags], add)?;
        Ok((0..tags).map(|tag| parts.iter().map(|sums| sums[tag]).sum::<u128>() as f64).collect())
    }

    fn visit_placements<S: Send>(
        &self,
        among: Among,
        new_sink: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, usize, u64) + Sync,
    ) -> Result<Vec<S>> {
        let partition = Partition::<u64, (), i64>::by_key(self)?;
        let before = partition.weights_before();
        let new_state = || (new_sink(), Sides::default(), Placer::default());
        let buckets = 0..partition.buckets.len();
        let (_, states) =
            pool::run(usize::MAX, buckets, new_state, |(sink, buffer, placer), bucket| {
                let (above, mut visit) =
                    (before[bucket], |tag, placement| visit(sink, tag, placement));
                if partition.only_key(bucket).is_some() {
                    let tied = above + above + partition.buckets[bucket].weight;
                    let of_positives =
                        if among == Among::Opposite { tied.negative } else { tied.positive };
                    let classes = [(false, tied.positive), (true, of_positives)];
                    for (positive, placement) in
                        classes.into_iter().take(if among == Among::NegativesOnly { 1 } else { 2 })
                    {
                        partition
                            .runs(bucket, positive)
                            .iter()
                            .flatten()
                            .for_each(|item| visit(item.tag as usize, placement));
                    }
                    return Ok(());
                }
                let rows = partition.gather(bucket, buffer)?;
                placer.build(rows.positive, rows.negative.len(), above.positive)?;
                placer.place(rows.negative, &mut visit);
                if among == Among::Opposite {
                    placer.build(rows.negative, rows.positive.len(), above.negative)?;
                }
                if among != Among::NegativesOnly {
                    placer.place(rows.positive, &mut visit);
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

    fn place(&mut self, rows: &[Tagged], visit: &mut impl FnMut(usize, u64)) {
        for block in rows.chunks(BLOCK) {
            for (item, &place) in
                block.iter().zip(self.locator.locate(&self.index, block, |item| item.key))
            {
                let tied = self.ties[place as usize / 2] * (place & 1);
                visit(item.tag as usize, 2 * self.above + u64::from((place & !1) + tied));
            }
        }
    }
}
