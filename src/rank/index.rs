//! Sorts one class of a bucket in cache, and finds where any other key falls among it.

use fearless_simd::{prelude::*, u32x16};

use super::item::{Item, Tag};
use crate::column::{BLOCK, Key, WINDOW};
use crate::error::Result;
use crate::memory;
use crate::simd::{for_each_row, look_up, running_totals, vectorized};
use crate::sum::{Weight, add_to_cells};

/// Between this many slots per key and twice as many. Most slots then hold one key or none.
const SLOTS_PER_KEY: usize = 2;
/// Larger slots get a real sort, which keeps the insertion sort linear whatever the input.
const CROWDED: u32 = 16;
/// As many rounds of swaps sort any slot of this many keys.
const SWAP_ROUNDS: usize = 4;
/// Keys whose order is checked at once.
const STRETCH: usize = 32;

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

pub struct Index<K, W, T = ()> {
    len: usize,
    items: Vec<Item<K, W, T>>,
    /// The sorted keys, then a window of padding.
    keys: Vec<K>,
    slots: Slots,
    /// Where each slot starts, then `len`. `build` doubles these, and adds 1 where a slot has keys.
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

    pub fn sort(&mut self, unsorted: &[Item<K, W, T>]) -> Result<&[Item<K, W, T>]> {
        self.sort_into_slots(unsorted, 0)
    }

    /// A counting sort on the leading bits, then an insertion sort that has little left to do.
    fn sort_into_slots(
        &mut self,
        unsorted: &[Item<K, W, T>],
        others: usize,
    ) -> Result<&[Item<K, W, T>]> {
        let len = unsorted.len();
        let most_slots = 2 * SLOTS_PER_KEY * len + others / 2 + 2;
        // Starts are doubled, and must still fit their type.
        u32::try_from(most_slots + 4 * (len + others))
            .map_err(|_| memory::too_large::<Item<K, W, T>>(len + others))?;
        let (low, high) = vectorized!(unsorted.iter().fold(
            (K::MAX, K::zeroed()),
            |(low, high), item| (low.min(item.key), high.max(item.key))
        ));
        // Lower keys than these then share no slot with them, where slots hold single keys.
        let low = low.wide().saturating_sub(1);
        let range = high.wide().saturating_sub(low);
        // A slot per possible key, which needs no comparisons at all, is worth a few more slots.
        let is_dense = range <= 4 * (len + others) as u64;
        let shift =
            if is_dense { 0 } else { u64::BITS - (range / most_slots as u64).leading_zeros() };
        let slots = Slots { low, shift, last: (range >> shift) as u32 + 1 };
        (self.len, self.slots) = (len, slots);

        let sorted = memory::scratch(&mut self.items, len)?;
        let starts = memory::cleared(&mut self.starts, slots.last as usize + 2)?;
        let slot_of_item = memory::scratch(&mut self.slot_of_item, len)?;
        vectorized!(for (slot, item) in slot_of_item.iter_mut().zip(unsorted) {
            *slot = slots.of(item.key);
        });
        add_to_cells(starts, slot_of_item, unsorted, |_| 1);
        let fullest = vectorized!(|simd| running_totals(simd, starts));
        let slot_of_item = &slot_of_item[..len];
        for_each_row(
            len,
            #[inline(always)]
            |row| {
                let start = &mut starts[slot_of_item[row] as usize];
                let place = *start - 1;
                *start = place;
                sorted[place as usize] = unsorted[row];
            },
        );
        if shift == 0 {
            return Ok(sorted);
        }
        if fullest > CROWDED {
            for slot in starts.windows(2).filter(|slot| slot[1] - slot[0] > CROWDED) {
                sorted[slot[0] as usize..slot[1] as usize].sort_unstable_by_key(|item| item.key);
            }
        }
        finish_sorting(sorted);
        Ok(sorted)
    }

    /// Sorts, and gets ready to `locate` this many rows. More of them are worth more slots.
    pub fn build(&mut self, unsorted: &[Item<K, W, T>], others: usize) -> Result<()> {
        self.sort_into_slots(unsorted, others)?;
        let (keys, padding) =
            memory::scratch(&mut self.keys, self.len + WINDOW)?.split_at_mut(self.len);
        vectorized!(keys.iter_mut().zip(&self.items).for_each(|(key, item)| *key = item.key));
        padding.fill(K::MAX);
        let starts = &mut self.starts[..self.slots.last as usize + 2];
        vectorized!(|simd| {
            let mut slot = 0;
            while let Some(group) = starts[slot..].first_chunk_mut::<17>() {
                let [own, next] =
                    [&group[..16], &group[1..]].map(|at| u32x16::from_slice(simd, at));
                (own + own + (next - own).min(1)).store_slice(&mut group[..16]);
                slot += 16;
            }
            for slot in slot..starts.len() {
                let next = starts.get(slot + 1).unwrap_or(&starts[slot]);
                starts[slot] = 2 * starts[slot] + u32::from(starts[slot] != *next);
            }
        });
        Ok(())
    }
}

/// One thread's room for finding keys in an index.
#[repr(C, align(64))]
pub struct Locator {
    places: [u32; BLOCK],
    unsettled: [u32; BLOCK],
}

impl Default for Locator {
    fn default() -> Self {
        Self { places: [0; BLOCK], unsettled: [0; BLOCK] }
    }
}

impl Locator {
    /// Finds where up to `BLOCK` other rows fall, as twice the number of smaller keys, plus 1 if
    /// one is equal. The largest possible key counts as equal to the padding.
    #[inline(never)]
    pub fn locate<K: Key, W, T, I>(
        &mut self,
        index: &Index<K, W, T>,
        others: &[I],
        key: impl Fn(&I) -> K,
    ) -> &[u32] {
        let (slots, starts, keys) =
            (index.slots, &index.starts[..], &index.keys[..index.len + WINDOW]);
        let (room, unsettled, rows) = (&mut self.places, &mut self.unsettled, others.len() as u32);
        vectorized!(|simd| {
            let places = &mut room[..others.len()];
            for (place, item) in places.iter_mut().zip(others) {
                *place = slots.of(key(item));
            }
            look_up(places, starts);
            if slots.shift == 0 {
                return;
            }
            // An empty slot settles the place. Listing the other rows needs no branch.
            let mut len = 0;
            for (places, first) in room.as_chunks::<16>().0.iter().zip((0..rows).step_by(16)) {
                let own = u32x16::from_fn(simd, |lane| lane as u32) + first;
                let listed = (u32x16::from_slice(simd, places) & 1).simd_gt(0) & own.simd_lt(rows);
                own.compress(listed).store_slice(&mut unsettled[len..len + 16]);
                len += listed.to_bitmask().count_ones() as usize;
            }
            let (places, unsettled) = (&mut room[..others.len()], &unsettled[..len]);
            for_each_row(
                len,
                #[inline(always)]
                |listed| {
                    let row = unsettled[listed] as usize;
                    let (place, key) = (&mut places[row], key(&others[row]));
                    let start = *place as usize / 2;
                    let Some(window) = keys[start..].first_chunk() else {
                        unreachable!("keys are padded")
                    };
                    let (below, tied) = key.compare(simd, window);
                    *place = match below as usize {
                        WINDOW => search(
                            keys,
                            start..starts[slots.of(key) as usize + 1] as usize / 2,
                            key,
                        ),
                        _ => *place - 1 + 2 * below + u32::from(tied),
                    };
                },
            );
        });
        &self.places[..others.len()]
    }
}

/// The place of a key in a crowded slot.
#[cold]
fn search<K: Key>(keys: &[K], slot: std::ops::Range<usize>, key: K) -> u32 {
    let before = slot.start + keys[slot].partition_point(|&other| other < key);
    2 * before as u32 + u32::from(keys[before] == key)
}

/// Sorts items that are all near their places.
fn finish_sorting<K: Key, W: Weight, T: Tag>(items: &mut [Item<K, W, T>]) {
    if !Item::<K, W, T>::IS_BARE || items.len() < STRETCH {
        return insertion_sort(items, 1);
    }
    // Bare keys swap with their neighbours a vector at a time, which leaves few stretches unsorted.
    vectorized!(for round in 0..SWAP_ROUNDS {
        for [a, b] in items[round % 2..].as_chunks_mut().0 {
            (a.key, b.key) = (a.key.min(b.key), a.key.max(b.key));
        }
    });
    let ordered = |stretch: &[Item<K, W, T>]| {
        stretch.iter().zip(&stretch[1..]).fold(true, |fine, (a, b)| fine & (a.key <= b.key))
    };
    vectorized!(for start in (1..items.len()).step_by(STRETCH) {
        if !items[start - 1..].first_chunk::<{ STRETCH + 1 }>().is_some_and(|run| ordered(run)) {
            let end = items.len().min(start + STRETCH);
            insertion_sort(&mut items[..end], start);
        }
    });
}

/// The items before `start`, of which there is one at least, are sorted already.
#[inline(never)]
fn insertion_sort<K: Key, W: Weight, T: Tag>(items: &mut [Item<K, W, T>], start: usize) {
    let Some(mut largest) = items.get(start - 1).copied() else { return };
    for next in start..items.len() {
        // Most strays are one place off, and those are swapped without a branch.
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
