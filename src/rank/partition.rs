//! Sorts rows into buckets small enough to finish in cache, each split by class.
//!
//! Each chunk of rows is counting-sorted into its own stretch of one buffer. That wastes no space,
//! and the layout depends on the input alone, never on the threads.

use std::ops::Range;

use bytemuck::Zeroable;

use super::chunk::{Unsorted, split_by_class};
use super::item::{Block, Item, Sides, Source, Tag};
use super::splitters::Splitters;
use crate::column::{BLOCK, Key};
use crate::error::Result;
use crate::simd::{CACHE_LINE, prefetch, vectorized};
use crate::sum::{Count, Weight};
use crate::{memory, pool};

/// Up to this many rows are finished as one bucket, on the calling thread.
pub const MOST_UNSPLIT_ROWS: usize = 1 << 13;
/// Up to this many, even clustered scores take less time than splitting them would.
const MOST_UNCHECKED_ROWS: usize = 1 << 10;
/// More would scatter to more cache lines than stay cached.
pub const MOST_BUCKETS: usize = 2048;
/// Bytes of a chunk per bucket: runs this long are read back at nearly full speed.
const RUN_BYTES: usize = 1536;
const FEWEST_CHUNK_ROWS: usize = 1 << 14;
/// Runs whose loading starts while an earlier one is read.
const RUNS_AHEAD: usize = 4;

pub struct Partition<K, W: Weight, T = ()> {
    items: Vec<Item<K, W, T>>,
    chunk_rows: usize,
    /// Per chunk, where each bucket's positives and then negatives start; then its length, twice.
    starts: Vec<u32>,
    splitters: Option<Splitters>,
    pub buckets: Vec<Bucket<W::Count>>,
    pub has_negative_weight: bool,
}

type Classes<'a, I> = Sides<&'a [I]>;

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
    pub fn by_key(source: &dyn Source<K, W, T>) -> Result<Self> {
        let rows = source.rows();
        if rows <= MOST_UNCHECKED_ROWS || (rows <= MOST_UNSPLIT_ROWS && !is_lumpy(source)) {
            return Self::unsplit(source);
        }
        let buckets = (rows.isqrt() / 10).max(rows >> 16).clamp(12, MOST_BUCKETS);
        let splitters = Splitters::fit(rows, buckets, |row| source.key(row))?;
        let route =
            |block: &Block<K, W, T>, out: &mut [u32]| splitters.find(block.keys, Key::wide, out);
        // Bare keys that are all equal say no more than their number does.
        let lanes = 0..if Item::<K, W, T>::IS_BARE { 2 * splitters.buckets() } else { 0 };
        let count_only: Vec<_> = lanes.map(|lane| splitters.only_key(lane / 2).is_some()).collect();
        let moves_few = Item::<K, W, T>::IS_BARE && splitters.is_mostly_ties;
        let items = if moves_few { memory::sparsely_used(rows) } else { memory::zeroed(rows) }?;
        let partition = Self::within(items, source, splitters.buckets(), &count_only, route)?;
        Ok(Self { splitters: Some(splitters), ..partition })
    }

    fn unsplit(source: &dyn Source<K, W, T>) -> Result<Self> {
        let mut items = memory::zeroed(source.rows())?;
        let (positives, len) = (split_by_class(source.reader(), &mut items)?, items.len());
        Ok(Self {
            chunk_rows: len,
            starts: [0, positives, len, len].map(|start| start as u32).into(),
            splitters: None,
            buckets: vec![Bucket::of(Sides::new(&items[..positives], &items[positives..]))],
            has_negative_weight: has_negative_weight(&items, |item| item.weight),
            items,
        })
    }

    /// `route` gives each item of a block a bucket below `buckets`.
    pub fn new(
        source: &dyn Source<K, W, T>,
        buckets: usize,
        route: impl Fn(&Block<K, W, T>, &mut [u32]) + Sync,
    ) -> Result<Self> {
        if buckets == 1 && source.rows() <= 2 * FEWEST_CHUNK_ROWS {
            return Self::unsplit(source);
        }
        Self::within(memory::zeroed(source.rows())?, source, buckets, &[], route)
    }

    /// The items of lanes marked in `count_only` may be left unwritten.
    fn within(
        mut items: Vec<Item<K, W, T>>,
        source: &dyn Source<K, W, T>,
        buckets: usize,
        count_only: &[bool],
        route: impl Fn(&Block<K, W, T>, &mut [u32]) + Sync,
    ) -> Result<Self> {
        let (rows, stride) = (source.rows(), 2 * buckets + 2);
        let chunk_rows = (buckets * RUN_BYTES / size_of::<Item<K, W, T>>().max(8))
            .max(FEWEST_CHUNK_ROWS)
            .next_multiple_of(BLOCK);
        let mut starts = memory::zeroed(rows.div_ceil(chunk_rows) * stride)?;
        // A task spans several huge pages, so that threads seldom wait on the same page fault.
        let task_chunks = ((rows / 16).min(1 << 19) / chunk_rows).max(1);
        let tasks =
            items.chunks_mut(task_chunks * chunk_rows).zip(starts.chunks_mut(task_chunks * stride));
        let new_state = || (source.reader(), Unsorted::default());
        let parts = pool::map(
            tasks.enumerate(),
            new_state,
            |(read, unsorted), (task, (items, starts))| {
                let mut part = Part::new(buckets)?;
                let chunks = items.chunks_mut(chunk_rows).zip(starts.chunks_mut(stride));
                for ((sorted, starts), chunk) in chunks.zip(task * task_chunks..) {
                    unsorted.read(read, &route, chunk * chunk_rows, sorted.len())?;
                    unsorted.scatter(starts, sorted, count_only);
                    part.add_chunk(sorted, starts);
                    part.has_negative_weight |=
                        has_negative_weight(&unsorted.weights[..sorted.len()], |&weight| weight);
                }
                Ok(part)
            },
        )?;
        let whole = parts.into_iter().reduce(Part::join);
        let Part { buckets, has_negative_weight } = whole.map_or_else(|| Part::new(buckets), Ok)?;
        Ok(Self { items, chunk_rows, starts, splitters: None, buckets, has_negative_weight })
    }

    /// Gives back the memory of all other buckets, which then read as empty.
    pub fn keep_only(&mut self, buckets: Range<usize>) {
        let stride = 2 * self.buckets.len() + 2;
        let kept = |starts: &[u32]| [buckets.start, buckets.end].map(|bucket| starts[2 * bucket]);
        let lengths = self.starts.chunks(stride).map(kept).map(|[start, end]| end - start);
        let (chunks, longest) = (lengths.len(), lengths.max().unwrap_or(0) as usize);
        for (chunk, starts) in self.starts.chunks_mut(stride).enumerate() {
            let ([start, end], base) = (kept(starts), chunk * self.chunk_rows);
            self.items.copy_within(base + start as usize..base + end as usize, chunk * longest);
            starts.iter_mut().for_each(|place| *place = (*place).clamp(start, end) - start);
        }
        self.chunk_rows = longest;
        self.items.truncate(chunks * longest);
        self.items.shrink_to_fit();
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

    /// The rows of one bucket, in an order that depends on the input alone.
    pub fn gather<'s>(
        &'s self,
        bucket: usize,
        buffers: &'s mut Sides<Vec<Item<K, W, T>>>,
    ) -> Result<Classes<'s, Item<K, W, T>>> {
        let [positive, negative] = [true, false].map(|positive| self.runs(bucket, positive));
        Ok(Sides::new(
            positive.gather(&mut buffers.positive)?,
            negative.gather(&mut buffers.negative)?,
        ))
    }

    /// One class of a bucket, where it lies.
    pub fn runs(&self, bucket: usize, positive: bool) -> Runs<'_, Item<K, W, T>> {
        let (rows, stride) = (self.buckets[bucket].rows, 2 * self.buckets.len() + 2);
        let (lane, len) =
            if positive { (2 * bucket, rows.positive) } else { (2 * bucket + 1, rows.negative) };
        Runs {
            items: &self.items,
            chunk_rows: self.chunk_rows,
            starts: &self.starts[lane..],
            stride,
            len,
        }
    }
}

/// Whether a quarter of a small sample falls within a sliver of its range, as logits of both signs
/// do. Equal slices of that range would be crowded.
pub fn is_lumpy<K, W, T>(source: &dyn Source<K, W, T>) -> bool {
    let mut keys: [u64; 16] =
        std::array::from_fn(|index| source.key(index * (source.rows() - 1) / 15));
    keys.sort_unstable();
    keys.windows(5).any(|run| run[0] != run[4] && run[4] - run[0] < (keys[15] - keys[0]) / 128)
}

/// Rows that lie in one run per chunk.
#[derive(Clone, Copy)]
pub struct Runs<'a, I> {
    items: &'a [I],
    chunk_rows: usize,
    /// Where each chunk's run starts and ends, every `stride` entries.
    starts: &'a [u32],
    stride: usize,
    pub len: usize,
}

impl<'a, I: Copy + Zeroable> Runs<'a, I> {
    fn get(self, chunk: usize) -> Option<&'a [I]> {
        let &[start, end] = self.starts.get(chunk * self.stride..)?.first_chunk()?;
        Some(&self.items[chunk * self.chunk_rows..][start as usize..end as usize])
    }

    pub fn iter(self) -> impl Iterator<Item = &'a [I]> {
        (0..).map_while(move |chunk| {
            let ahead = self.get(chunk + RUNS_AHEAD).unwrap_or_default();
            prefetch(ahead.as_ptr().cast(), (size_of_val(ahead) + CACHE_LINE - 1).min(2048));
            self.get(chunk)
        })
    }

    pub fn gather(self, buffer: &'a mut Vec<I>) -> Result<&'a [I]> {
        if let (Some(only), None) = (self.get(0), self.get(1)) {
            return Ok(only);
        }
        let gathered = memory::scratch(buffer, self.len)?;
        self.iter().fold(0, |copied, run| {
            gathered[copied..copied + run.len()].copy_from_slice(run);
            copied + run.len()
        });
        Ok(gathered)
    }
}

/// What one task adds to the buckets.
struct Part<C> {
    buckets: Vec<Bucket<C>>,
    has_negative_weight: bool,
}

impl<C: Count> Part<C> {
    fn new(buckets: usize) -> Result<Self> {
        Ok(Self { buckets: memory::zeroed(buckets)?, has_negative_weight: false })
    }

    fn add_chunk<K: Key, W: Weight<Count = C>, T: Tag>(
        &mut self,
        sorted: &[Item<K, W, T>],
        starts: &[u32],
    ) {
        for (bucket, starts) in self.buckets.iter_mut().zip(starts.windows(3).step_by(2)) {
            let run = |lane: usize| &sorted[starts[lane] as usize..starts[lane + 1] as usize];
            bucket.absorb(Bucket::of(Sides::new(run(0), run(1))));
        }
    }

    fn join(mut self, other: Self) -> Self {
        self.buckets.iter_mut().zip(other.buckets).for_each(|(bucket, other)| bucket.absorb(other));
        self.has_negative_weight |= other.has_negative_weight;
        self
    }
}

impl<C: Count> Bucket<C> {
    fn of<K: Key, W: Weight<Count = C>, T: Tag>(rows: Classes<Item<K, W, T>>) -> Self {
        Self { rows: rows.map(<[_]>::len), weight: rows.map(total_weight) }
    }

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
    // Runs are short, so a few stripes hide the additions' latency at less cost than `sum` would.
    let ((groups, rest), mut stripes) = (items.as_chunks::<4>(), [W::Count::zeroed(); 4]);
    for group in groups {
        (0..4).for_each(|lane| stripes[lane] += group[lane].weight.count());
    }
    rest.iter().fold(stripes[0] + stripes[1] + (stripes[2] + stripes[3]), |total, item| {
        total + item.weight.count()
    })
}

pub fn has_negative_weight<I, W: Weight>(items: &[I], weight: impl Fn(&I) -> W) -> bool {
    let negative = |item| weight(item).count().to_f64() < 0.0;
    !W::IS_UNIT && vectorized!(items.iter().fold(false, |found, item| found | negative(item)))
}
