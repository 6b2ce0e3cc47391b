//! Sorts one class of a bucket in cache, and finds where any other key falls among it.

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
        insertion_sort(sorted);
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
        vectorized!(for slot in 0..starts.len() - 1 {
            starts[slot] = 2 * starts[slot] + u32::from(starts[slot] != starts[slot + 1]);
        });
        starts[starts.len() - 1] *= 2;
        Ok(())
    }
}

/// One thread's room for finding keys in an index.
pub struct Locator {
    places: [u32; BLOCK],
    unsettled: [u16; BLOCK],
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
        let (places, unsettled) = (&mut self.places[..others.len()], &mut self.unsettled);
        vectorized!(|simd| {
            for (place, item) in places.iter_mut().zip(others) {
                *place = slots.of(key(item));
            }
            look_up(places, starts);
            if slots.shift == 0 {
                return;
            }
            // An empty slot settles the place. Listing the other rows needs no branch.
            let mut len = 0;
            for_each_row(
                places.len(),
                #[inline(always)]
                |row| {
                    unsettled[len % BLOCK] = row as u16;
                    len += (places[row] & 1) as usize;
                },
            );
            let unsettled = &unsettled[..len];
            for_each_row(
                len,
                #[inline(always)]
                |listed| {
                    let row = usize::from(unsettled[listed]);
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
        places
    }
}

/// The place of a key in a crowded slot.
#[cold]
fn search<K: Key>(keys: &[K], slot: std::ops::Range<usize>, key: K) -> u32 {
    let before = slot.start + keys[slot].partition_point(|&other| other < key);
    2 * before as u32 + u32::from(keys[before] == key)
}

fn insertion_sort<K: Key, W: Weight, T: Tag>(items: &mut [Item<K, W, T>]) {
    let Some(mut largest) = items.first().copied() else { return };
    for next in 1..items.len() {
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
