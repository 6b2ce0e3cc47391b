//! Sorts rows into buckets small enough to finish in cache, each split by class.
//!
//! Each chunk of rows is counting-sorted into its own stretch of one buffer. That wastes no space,
//! and the layout depends on the input alone, never on the threads.

use bytemuck::Zeroable;

use super::item::{Item, Key, Sides, Source, Tag};
use super::splitters::Splitters;
use crate::column::BLOCK;
use crate::error::Result;
use crate::simd::{prefetch, vectorized};
use crate::sum::{Count, Weight, sum_pairs};
use crate::{memory, pool};

/// Up to this many rows are finished as one bucket, on the calling thread.
pub const MOST_UNSPLIT_ROWS: usize = 1 << 13;
/// More would scatter to more cache lines than stay cached.
pub const MOST_BUCKETS: usize = 2048;
/// Rows of a chunk per bucket: runs this long are read back at nearly full speed.
const RUN_ROWS: usize = 128;
const FEWEST_CHUNK_ROWS: usize = 1 << 14;
/// Runs whose loading starts while an earlier one is copied.
const RUNS_AHEAD: usize = 3;

pub struct Partition<K, W: Weight, T = ()> {
    items: Vec<Item<K, W, T>>,
    chunk_rows: usize,
    /// Per chunk, where each bucket's positives and then negatives start, and where the last end.
    starts: Vec<u32>,
    splitters: Option<Splitters>,
    pub buckets: Vec<Bucket<W::Count>>,
    pub has_negative_weight: bool,
}

#[derive(Clone, Copy, Zeroable)]
pub struct Bucket<C> {
    pub rows: Sides<usize>,
    pub weight: Sides<C>,
}

impl<C> Bucket<C> {
    pub fn len(&self) -> usize {
        self.rows.positive + self.rows.negative
    }
}

impl<K: Key, W: Weight, T: Tag> Partition<K, W, T> {
    /// Buckets of rising keys.
    pub fn by_key(source: &dyn Source<Item<K, W, T>>) -> Result<Self> {
        let rows = source.rows();
        if rows <= MOST_UNSPLIT_ROWS {
            return Self::new(source, 1, |_, buckets| buckets.fill(0));
        }
        let buckets = (rows.isqrt() / 8).max(rows >> 15).min(MOST_BUCKETS);
        let splitters = Splitters::fit(rows, buckets, |row| source.key(row))?;
        let route = |items: &[Item<K, W, T>], out: &mut [u32]| {
            splitters.find(items, |item| item.key.wide(), out)
        };
        let partition = Self::new(source, splitters.buckets(), route)?;
        Ok(Self { splitters: Some(splitters), ..partition })
    }

    /// `route` gives each item of a block a bucket below `buckets`.
    pub fn new(
        source: &dyn Source<Item<K, W, T>>,
        buckets: usize,
        route: impl Fn(&[Item<K, W, T>], &mut [u32]) + Sync,
    ) -> Result<Self> {
        let (rows, stride) = (source.rows(), 2 * buckets + 1);
        let chunk_rows = (buckets * RUN_ROWS).max(FEWEST_CHUNK_ROWS).next_multiple_of(BLOCK);
        let mut items = memory::zeroed(rows)?;
        let mut starts = memory::zeroed(rows.div_ceil(chunk_rows) * stride)?;
        // A task spans several huge pages, so that threads seldom wait on the same page fault.
        let task_chunks = ((rows / 16).min(1 << 19) / chunk_rows).max(1);
        let tasks =
            items.chunks_mut(task_chunks * chunk_rows).zip(starts.chunks_mut(task_chunks * stride));
        let new_state = || (source.reader(), Vec::new(), Vec::new());
        let parts = pool::map(
            tasks.enumerate(),
            new_state,
            |(read, unsorted, lanes), (task, (items, starts))| {
                let mut part =
                    Part { buckets: memory::zeroed(buckets)?, has_negative_weight: false };
                let chunks = items.chunks_mut(chunk_rows).zip(starts.chunks_mut(stride));
                for ((sorted, starts), chunk) in chunks.zip(task * task_chunks..) {
                    let unsorted = memory::scratch(unsorted, sorted.len())?;
                    let lanes = memory::scratch::<u16>(lanes, sorted.len())?;
                    let (mut positive, mut found) = ([0; BLOCK], [0; BLOCK]);
                    let blocks = unsorted.chunks_mut(BLOCK).zip(lanes.chunks_mut(BLOCK));
                    for ((items, lanes), start) in blocks.zip((chunk * chunk_rows..).step_by(BLOCK))
                    {
                        read(start, items, &mut positive[..items.len()])?;
                        route(items, &mut found[..items.len()]);
                        vectorized!(for (lane, (bucket, positive)) in
                            lanes.iter_mut().zip(found.iter().zip(&positive))
                        {
                            *lane = (2 * bucket + 1) as u16 - u16::from(*positive);
                        });
                        count_lanes(lanes, starts);
                    }
                    scatter(unsorted, lanes, starts, sorted);
                    part.add_chunk(sorted, starts);
                }
                Ok(part)
            },
        )?;
        let mut parts = parts.into_iter();
        let first = parts.next().unwrap_or(Part {
            buckets: vec![Bucket::zeroed(); buckets],
            has_negative_weight: false,
        });
        let Part { buckets, has_negative_weight } = parts.fold(first, Part::join);
        Ok(Self { items, chunk_rows, starts, splitters: None, buckets, has_negative_weight })
    }

    /// The key of a bucket that can hold no other.
    pub fn only_key(&self, bucket: usize) -> Option<u64> {
        self.splitters.as_ref()?.only_key(bucket)
    }

    /// The weight in the buckets before each bucket, then the weight in all of them.
    pub fn weights_before(&self) -> Vec<Sides<W::Count>> {
        let mut totals = Vec::with_capacity(self.buckets.len() + 1);
        totals.push(Sides::zeroed());
        for (before, bucket) in self.buckets.iter().enumerate() {
            totals.push(totals[before] + bucket.weight);
        }
        totals
    }

    /// The rows of one bucket, in their original order within each class.
    pub fn gather<'s>(
        &'s self,
        bucket: usize,
        buffer: &'s mut Vec<Item<K, W, T>>,
    ) -> Result<Sides<&'s [Item<K, W, T>]>> {
        let stride = 2 * self.buckets.len() + 1;
        let runs = |chunk: usize| {
            let starts = self.starts.get(chunk * stride + 2 * bucket..)?;
            let [start, middle, end] =
                starts.first_chunk()?.map(|at| chunk * self.chunk_rows + at as usize);
            Some(Sides::new(&self.items[start..middle], &self.items[middle..end]))
        };
        if let (Some(only), None) = (runs(0), runs(1)) {
            return Ok(only);
        }
        let sizes = &self.buckets[bucket];
        let (positive, negative) =
            memory::scratch(buffer, sizes.len())?.split_at_mut(sizes.rows.positive);
        let mut copied = Sides::new(0, 0);
        for (chunk, run) in (0..).map_while(runs).enumerate() {
            if let Some(ahead) = runs(chunk + RUNS_AHEAD) {
                let bytes = size_of_val(ahead.positive) + size_of_val(ahead.negative);
                prefetch(ahead.positive.as_ptr().cast(), bytes.min(4096));
            }
            positive[copied.positive..][..run.positive.len()].copy_from_slice(run.positive);
            negative[copied.negative..][..run.negative.len()].copy_from_slice(run.negative);
            copied = Sides::new(
                copied.positive + run.positive.len(),
                copied.negative + run.negative.len(),
            );
        }
        Ok(Sides::new(positive, negative))
    }
}

#[inline(never)]
fn count_lanes(lanes: &[u16], counts: &mut [u32]) {
    let (groups, rest) = lanes.as_chunks::<4>();
    for group in groups {
        group.iter().for_each(|&lane| counts[usize::from(lane)] += 1);
    }
    rest.iter().for_each(|&lane| counts[usize::from(lane)] += 1);
}

/// Turns the count of each lane into its start, and moves the items there.
#[inline(never)]
fn scatter<I: Copy>(unsorted: &[I], lanes: &[u16], starts: &mut [u32], sorted: &mut [I]) {
    let mut total = 0;
    for start in starts.iter_mut() {
        (*start, total) = (total, total + *start);
    }
    for (&item, &lane) in unsorted.iter().zip(lanes) {
        let next = &mut starts[usize::from(lane)];
        let place = *next;
        *next += 1;
        sorted[place as usize] = item;
    }
    // Each lane's cursor now stands at the start of the next.
    starts.rotate_right(1);
    starts[0] = 0;
}

/// What one task adds to the buckets.
struct Part<C> {
    buckets: Vec<Bucket<C>>,
    has_negative_weight: bool,
}

impl<C: Count> Part<C> {
    fn add_chunk<K: Key, W: Weight<Count = C>, T: Tag>(
        &mut self,
        sorted: &[Item<K, W, T>],
        starts: &[u32],
    ) {
        for (bucket, starts) in self.buckets.iter_mut().zip(starts.windows(3).step_by(2)) {
            let run = |lane: usize| &sorted[starts[lane] as usize..starts[lane + 1] as usize];
            let runs = Sides::new(run(0), run(1));
            bucket.absorb(Bucket { rows: runs.map(<[_]>::len), weight: runs.map(total_weight) });
        }
        self.has_negative_weight |= has_negative_weight(sorted);
    }

    fn join(mut self, other: Self) -> Self {
        self.buckets.iter_mut().zip(other.buckets).for_each(|(bucket, other)| bucket.absorb(other));
        self.has_negative_weight |= other.has_negative_weight;
        self
    }
}

impl<C: Count> Bucket<C> {
    fn absorb(&mut self, other: Self) {
        self.rows.positive += other.rows.positive;
        self.rows.negative += other.rows.negative;
        self.weight = self.weight + other.weight;
    }
}

pub fn total_weight<K: Key, W: Weight, T: Tag>(items: &[Item<K, W, T>]) -> W::Count {
    if W::IS_UNIT {
        return W::Count::from_u64(items.len() as u64);
    }
    sum_pairs(items, items, |item, _| item.weight.count().to_f64()).cast()
}

pub fn has_negative_weight<K: Key, W: Weight, T: Tag>(items: &[Item<K, W, T>]) -> bool {
    let negative = |item: &Item<K, W, T>| item.weight.count().to_f64() < 0.0;
    !W::IS_UNIT && vectorized!(items.iter().fold(false, |found, item| found | negative(item)))
}
