//! Sorts one class of a bucket in cache, and finds where any other key falls among it.

use bytemuck::Zeroable;
use fearless_simd::{Simd, prelude::*, u32x16};

use super::item::{Item, Key, Tag, WINDOW};
use crate::column::BLOCK;
use crate::error::{Error, Result};
use crate::memory;
use crate::simd::vectorized;
use crate::sum::Weight;

/// Between this many slots per key and twice as many. Most slots then hold one key or none.
const SLOTS_PER_KEY: usize = 2;
/// Larger slots get a real sort, which keeps the insertion sort linear whatever the input.
const CROWDED: u32 = 16;

/// Equal slices of the range of keys, then one for all that is beyond it.
#[derive(Clone, Copy, Default)]
struct Slots {
    low: u64,
    shift: u32,
    last: u32,
}

impl Slots {
    #[inline(always)]
    fn of<K: Key>(self, key: K) -> u32 {
        (key.wide().saturating_sub(self.low) >> self.shift).min(self.last.into()) as u32
    }
}

/// Where a key falls among sorted ones.
#[derive(Clone, Copy)]
pub struct Place {
    /// The number of smaller keys.
    pub before: usize,
    pub tied: bool,
}

pub struct Index<K, W, T = ()> {
    len: usize,
    items: Vec<Item<K, W, T>>,
    /// The sorted keys, then a window of padding.
    keys: Vec<K>,
    slots: Slots,
    /// Where each slot starts, then `len`.
    starts: Vec<u32>,
    slot_of_item: Vec<u32>,
}

impl<K, W, T> Default for Index<K, W, T> {
    fn default() -> Self {
        let (items, keys, slots, starts, slot_of_item) = Default::default();
        Self { len: 0, items, keys, slots, starts, slot_of_item }
    }
}

impl<K: Key, W: Weight, T: Tag> Index<K, W, T> {
    pub fn sorted(&self) -> &[Item<K, W, T>] {
        &self.items[..self.len]
    }

    /// A counting sort on the leading bits, then an insertion sort that has little left to do.
    pub fn sort(&mut self, unsorted: &[Item<K, W, T>]) -> Result<&[Item<K, W, T>]> {
        let len = unsorted.len();
        let most_slots = u32::try_from(2 * SLOTS_PER_KEY * len + 2);
        let most_slots =
            most_slots.map_err(|_| Error::Memory { bytes: size_of_val(unsorted) as u128 })?;
        let (low, high) = vectorized!(unsorted.iter().fold(
            (K::MAX, K::zeroed()),
            |(low, high), item| (low.min(item.key), high.max(item.key))
        ));
        let range = high.wide().saturating_sub(low.wide());
        let shift = u64::BITS - (range / u64::from(most_slots)).leading_zeros();
        let slots = Slots { low: low.wide(), shift, last: (range >> shift) as u32 + 1 };
        (self.len, self.slots) = (len, slots);

        let sorted = memory::scratch(&mut self.items, len)?;
        let starts = memory::scratch(&mut self.starts, slots.last as usize + 2)?;
        let slot_of_item = memory::scratch(&mut self.slot_of_item, len)?;
        starts.fill(0);
        vectorized!(for (slot, item) in slot_of_item.iter_mut().zip(unsorted) {
            *slot = slots.of(item.key);
        });
        slot_of_item.iter().for_each(|&slot| starts[slot as usize] += 1);
        let fullest = vectorized!(|simd| running_totals(simd, starts));
        for (&item, &slot) in unsorted.iter().zip(&*slot_of_item).rev() {
            let start = &mut starts[slot as usize];
            *start -= 1;
            sorted[*start as usize] = item;
        }
        if fullest > CROWDED {
            for slot in starts.windows(2).filter(|slot| slot[1] - slot[0] > CROWDED) {
                sorted[slot[0] as usize..slot[1] as usize].sort_unstable_by_key(|item| item.key);
            }
        }
        insertion_sort(sorted);
        Ok(sorted)
    }

    /// Sorts, and gets ready for `locate`.
    pub fn build(&mut self, unsorted: &[Item<K, W, T>]) -> Result<()> {
        self.sort(unsorted)?;
        let (keys, padding) =
            memory::scratch(&mut self.keys, self.len + WINDOW)?.split_at_mut(self.len);
        keys.iter_mut().zip(&self.items).for_each(|(key, item)| *key = item.key);
        padding.fill(K::MAX);
        Ok(())
    }

    /// Visits each of `others` with its place among the sorted keys. They are never sorted themselves.
    /// The largest possible key counts as tied with the padding, at `before == len`.
    #[inline]
    pub fn locate(&self, others: &[Item<K, W, T>], mut visit: impl FnMut(&Item<K, W, T>, Place)) {
        let (slots, starts, keys) = (self.slots, &self.starts[..], &self.keys[..self.len + WINDOW]);
        let mut found = <[u32; BLOCK / 8]>::zeroed();
        vectorized!(|simd| for block in others.chunks(found.len()) {
            for (slot, item) in found.iter_mut().zip(block) {
                *slot = slots.of(item.key);
            }
            for (item, &slot) in block.iter().zip(&found) {
                let start = starts[slot as usize] as usize;
                let Some(window) = keys[start..].first_chunk() else {
                    unreachable!("keys are padded")
                };
                let below = item.key.count_below(simd, window);
                let (before, next) = match window.get(below) {
                    Some(&next) => (start + below, next),
                    None => search(keys, start..starts[slot as usize + 1] as usize, item.key),
                };
                visit(item, Place { before, tied: next == item.key });
            }
        });
    }
}

/// The first key that is not below `key`, and its position, which is `within` or just past it.
#[cold]
fn search<K: Key>(keys: &[K], within: std::ops::Range<usize>, key: K) -> (usize, K) {
    let before = within.start + keys[within].partition_point(|&other| other < key);
    (before, keys[before])
}

fn insertion_sort<K: Key, W: Weight, T: Tag>(items: &mut [Item<K, W, T>]) {
    let Some(mut largest) = items.first().copied() else { return };
    for next in 1..items.len() {
        // Most strays are one place off, and swapping those without a branch spares a misprediction.
        let item = items[next];
        let smaller;
        (smaller, largest) = std::hint::select_unpredictable(
            item.key < largest.key,
            (item, largest),
            (largest, item),
        );
        let mut place = next - 1;
        while place > 0 && smaller.key < items[place - 1].key {
            items[place] = items[place - 1];
            place -= 1;
        }
        (items[place], items[next]) = (smaller, largest);
    }
}

/// Replaces each count by the sum up to and including it. Returns the largest count.
#[inline(always)]
pub fn running_totals<S: Simd>(simd: S, counts: &mut [u32]) -> u32 {
    let (groups, rest) = counts.as_chunks_mut::<16>();
    let (mut total, mut largest) = (0, u32x16::splat(simd, 0));
    for group in groups {
        let mut sums = u32x16::from_slice(simd, group);
        largest = largest.max(sums);
        sums += sums.shift_elements_right::<1>(0);
        sums += sums.shift_elements_right::<2>(0);
        sums += sums.shift_elements_right::<4>(0);
        sums += sums.shift_elements_right::<8>(0);
        (sums + total).store_slice(group);
        total += sums[15];
    }
    rest.iter_mut().fold(largest.reduce_max(), |largest, count| {
        let own = *count;
        total += own;
        *count = total;
        largest.max(own)
    })
}
