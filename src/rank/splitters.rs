//! Cuts the range of keys into buckets, and finds the bucket of a key.

use crate::error::Result;
use crate::memory;
use crate::simd::{look_up, running_totals, vectorized};

/// Sampled rows per bucket: sizes then vary by about a quarter.
const OVERSAMPLING: usize = 16;
/// Cells of the look-up table per bucket. A float's top bits are skewed, so most go unused.
const CELLS_PER_BUCKET: usize = 64;
const MOST_CELLS: usize = 1 << 16;

/// Equal slices of the key range, with everything beyond it in the first and the last.
#[derive(Clone, Copy)]
struct Cells {
    shift: u32,
    first: u64,
    last: u64,
}

impl Cells {
    fn covering(low: u64, high: u64, buckets: usize) -> Self {
        let most = (buckets * CELLS_PER_BUCKET).min(MOST_CELLS) as u64;
        let shift = u64::BITS - ((high - low) / most).leading_zeros();
        let first = (low >> shift).saturating_sub(1);
        Self { shift, first, last: ((high >> shift) - first).saturating_add(1) }
    }

    #[inline(always)]
    fn of(self, key: u64) -> u32 {
        (key >> self.shift).saturating_sub(self.first).min(self.last) as u32
    }

    fn start(self, key: u64) -> u64 {
        key >> self.shift << self.shift
    }
}

/// A key's bucket is the number of splitters at or below it. A table gives the answer for the
/// start of the key's cell; a search finishes it, and takes no steps unless scores cluster.
pub struct Splitters {
    /// Sorted, then padded so that the search can overshoot.
    keys: Vec<u64>,
    len: usize,
    cells: Cells,
    table: Vec<u32>,
    steps: u32,
    /// Whether nearly all of the sample has keys with a bucket of their own.
    pub is_mostly_ties: bool,
}

impl Splitters {
    pub fn new(sorted: Vec<u64>) -> Result<Self> {
        let (low, high) = (sorted.first().unwrap_or(&0), sorted.last().unwrap_or(&0));
        let cells = Cells::covering(*low, *high, sorted.len() + 1);
        Self::with_cells(sorted, cells)
    }

    fn with_cells(mut keys: Vec<u64>, cells: Cells) -> Result<Self> {
        let len = keys.len();
        let mut table = memory::zeroed::<u32>(cells.last as usize + 2)?;
        let (mut crowd, mut most_inside) = ((0, 0usize), 0);
        for &key in &keys {
            let cell = cells.of(key);
            // The first cell reaches down to 0, so no other key starts it.
            let inside = key != if cell == 0 { 0 } else { cells.start(key) };
            table[cell as usize + usize::from(inside)] += 1;
            crowd = (cell, if crowd.0 == cell { crowd.1 } else { 0 } + usize::from(inside));
            most_inside = most_inside.max(crowd.1);
        }
        vectorized!(|simd| running_totals(simd, &mut table));
        let steps = usize::BITS - most_inside.leading_zeros();
        memory::reserve(&mut keys, 1 << steps)?;
        keys.resize(len + (1 << steps), u64::MAX);
        Ok(Self { keys, len, cells, table, steps, is_mostly_ties: false })
    }

    /// About `buckets` buckets of equal mass. A key that is common gets one of its own.
    pub fn fit(rows: usize, buckets: usize, key_of: impl Fn(usize) -> u64) -> Result<Self> {
        let (len, mut state) = (buckets * OVERSAMPLING, 1u64);
        // One row from each stretch, at an irregular place so that periodic data cannot hide.
        let stretch = rows / len;
        let mut sample = memory::collect((0..len).map(|index| {
            state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
            key_of(index * stretch + ((u128::from(state) * stretch as u128) >> 64) as usize)
        }))?;
        sample.sort_unstable();
        let cells =
            Cells::covering(sample[OVERSAMPLING / 2], sample[len - OVERSAMPLING / 2], buckets);
        let mut keys = Vec::new();
        for index in (OVERSAMPLING..len).step_by(OVERSAMPLING) {
            let (key, before) = (sample[index], sample[index - OVERSAMPLING / 2]);
            if key == before || key == sample[index + OVERSAMPLING / 2] {
                keys.extend([key, key.saturating_add(1)]);
            } else {
                // On the edge of a cell it needs no search, if moving it there moves few rows.
                let edge = cells.start(key);
                keys.push(if edge > before { edge } else { key });
            }
        }
        keys.sort_unstable();
        keys.dedup();
        let rows_with =
            |key| sample.partition_point(|&k| k <= key) - sample.partition_point(|&k| k < key);
        let alone = keys.windows(2).filter(|pair| pair[0] + 1 == pair[1]);
        let tied: usize = alone.map(|pair| rows_with(pair[0])).sum();
        Ok(Self { is_mostly_ties: tied > len - len / 32, ..Self::with_cells(keys, cells)? })
    }

    pub fn buckets(&self) -> usize {
        self.len + 1
    }

    /// The key of a bucket that can hold no other.
    pub fn only_key(&self, bucket: usize) -> Option<u64> {
        let low = bucket.checked_sub(1).map_or(0, |before| self.keys[before]);
        let high = if bucket < self.len { self.keys[bucket].checked_sub(1)? } else { u64::MAX };
        (low == high).then_some(low)
    }

    #[inline]
    pub fn find<I: Copy>(&self, items: &[I], key: impl Fn(I) -> u64, buckets: &mut [u32]) {
        let (cells, table, keys) = (self.cells, &self.table[..], &self.keys[..]);
        vectorized!(for (bucket, &item) in buckets.iter_mut().zip(items) {
            *bucket = cells.of(key(item));
        });
        look_up(buckets, table);
        // Step by step over the whole block, so that no row waits for its own last load.
        for step in (0..self.steps).rev().map(|bit| 1 << bit) {
            let ahead = &keys[step as usize - 1..];
            let advance = |bucket: &mut u32, item: I| {
                // Left to itself, the compiler makes this a branch that is wrong half the time.
                *bucket +=
                    std::hint::select_unpredictable(ahead[*bucket as usize] <= key(item), step, 0)
            };
            let ((groups, rest), (item_groups, rest_items)) =
                (buckets.as_chunks_mut::<8>(), items.as_chunks::<8>());
            for (buckets, items) in groups.iter_mut().zip(item_groups) {
                (0..8).for_each(|row| advance(&mut buckets[row], items[row]));
            }
            rest.iter_mut().zip(rest_items).for_each(|(bucket, &item)| advance(bucket, item));
        }
        if self.steps > 0 {
            let last = self.len as u32;
            // The largest key passes the padding too.
            vectorized!(buckets.iter_mut().for_each(|bucket| *bucket = last.min(*bucket)));
        }
    }
}
