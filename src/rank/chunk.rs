//! Reads one chunk of rows and counting-sorts it by bucket and class.

use bytemuck::Zeroable;
use fearless_simd::{prelude::*, u64x8};

use super::item::{Block, Item, Reader, Tag};
use crate::column::{BLOCK, Key};
use crate::error::Result;
use crate::simd::{LANES, for_each_row, running_totals, vectorized};
use crate::sum::{Weight, add_to_cells};
use crate::{memory, pool};

/// One thread's chunk of rows, field by field. A lane is a bucket's positives or its negatives.
pub struct Unsorted<K, W, T> {
    keys: Vec<K>,
    pub weights: Vec<W>,
    tags: Vec<T>,
    lanes: Vec<u16>,
}

impl<K, W, T> Default for Unsorted<K, W, T> {
    fn default() -> Self {
        Self { keys: Vec::new(), weights: Vec::new(), tags: Vec::new(), lanes: Vec::new() }
    }
}

impl<K: Key, W: Weight, T: Tag> Unsorted<K, W, T> {
    /// Reads `len` rows and finds their lanes.
    pub fn read(
        &mut self,
        read: &mut Reader<K, W, T>,
        route: &impl Fn(&Block<K, W, T>, &mut [u32]),
        start: usize,
        len: usize,
    ) -> Result<()> {
        let (keys, weights) =
            (memory::scratch(&mut self.keys, len)?, memory::scratch(&mut self.weights, len)?);
        let (tags, lanes) =
            (memory::scratch(&mut self.tags, len)?, memory::scratch(&mut self.lanes, len)?);
        let (mut positive, mut buckets) = ([0; BLOCK], [0; BLOCK]);
        for rows in pool::spans(0..len, BLOCK) {
            let (keys, weights, tags) =
                (&mut keys[rows.clone()], &mut weights[rows.clone()], &mut tags[rows.clone()]);
            let mut block = Block { keys, weights, tags, positive: &mut positive[..rows.len()] };
            read(start + rows.start, &mut block)?;
            route(&block, &mut buckets[..rows.len()]);
            let lanes = &mut lanes[rows];
            vectorized!(for (lane, (bucket, positive)) in
                lanes.iter_mut().zip(buckets.iter().zip(&positive))
            {
                *lane = (2 * bucket + 1) as u16 - u16::from(*positive);
            });
        }
        Ok(())
    }

    /// A counting sort by lane, which fills the zeroed `starts`.
    #[inline(never)]
    pub fn scatter(&self, starts: &mut [u32], sorted: &mut [Item<K, W, T>], count_only: &[bool]) {
        let len = sorted.len();
        let (keys, weights, tags) = (&self.keys[..len], &self.weights[..len], &self.tags[..len]);
        let lanes = &self.lanes[..len];
        let item = |row: usize| Item { key: keys[row], weight: weights[row], tag: tags[row] };
        // Each lane's cursor sits in the place of the next lane's start, where it ends up.
        let cursors = &mut starts[1..];
        add_to_cells(&mut cursors[1..], lanes, lanes, |_| 1);
        let spared: u32 =
            cursors[1..].iter().zip(count_only).map(|(&rows, &only)| rows * u32::from(only)).sum();
        vectorized!(|simd| running_totals(simd, cursors));
        // With so few rows left to move, picking them out is a branch that is seldom taken.
        let moves_few = spared as usize > len - len / 16;
        if moves_few {
            (0..count_only.len())
                .filter(|&lane| count_only[lane])
                .for_each(|lane| cursors[lane] = cursors[lane + 1]);
        }
        if !moves_few {
            // This brings the memory into the cache. Scattered writes would take twice as long.
            bytemuck::fill_zeroes(sorted);
        }
        const GROUP: usize = 8;
        let mut place = |lane: u16, item| {
            let cursor = &mut cursors[usize::from(lane)];
            let place = *cursor as usize;
            *cursor += 1;
            sorted[place] = item;
        };
        if moves_few {
            let moved = (0..len).filter(|&row| !count_only[usize::from(lanes[row])]);
            return moved.for_each(|row| place(lanes[row], item(row)));
        }
        let fields = keys
            .as_chunks::<GROUP>()
            .0
            .iter()
            .zip(weights.as_chunks::<GROUP>().0)
            .zip(tags.as_chunks::<GROUP>().0);
        for (lanes, ((keys, weights), tags)) in lanes.as_chunks::<GROUP>().0.iter().zip(fields) {
            for row in 0..GROUP {
                place(lanes[row], Item { key: keys[row], weight: weights[row], tag: tags[row] });
            }
        }
        (len - len % GROUP..len).for_each(|row| place(lanes[row], item(row)));
    }
}

/// Reads rows that all share a bucket, positives first, and returns how many of those there are.
/// Each row is written at both ends, and only the end that it belongs to moves on.
pub fn split_by_class<K: Key, W: Weight, T: Tag>(
    mut read: Reader<K, W, T>,
    sorted: &mut [Item<K, W, T>],
) -> Result<usize> {
    let (mut keys, mut weights, mut tags, mut positive): (
        [K; BLOCK],
        [W; BLOCK],
        [T; BLOCK],
        [u8; BLOCK],
    ) = Zeroable::zeroed();
    let (mut front, mut back) = (0, sorted.len());
    for rows in pool::spans(0..sorted.len(), BLOCK) {
        let len = rows.len().min(BLOCK);
        let (keys, weights, tags, positive) =
            (&mut keys[..len], &mut weights[..len], &mut tags[..len], &mut positive[..len]);
        read(rows.start, &mut Block { keys, weights, tags, positive })?;
        // Bare keys go a vector at a time, for as long as the gap has room for two vectors.
        let vectors = match Item::<K, W, T>::IS_BARE {
            true => len.min((back - front).saturating_sub(LANES)) / LANES,
            false => 0,
        };
        let (gap, groups) =
            (&mut *sorted, keys.as_chunks::<LANES>().0.iter().zip(positive.as_chunks::<LANES>().0));
        (front, back) = vectorized!(|simd| {
            let (mut front, mut back) = (front, back);
            for (keys, positive) in groups.take(vectors) {
                let keys = u64x8::from_slice(simd, &keys.map(K::wide));
                let is_positive = u64x8::from_slice(simd, &positive.map(u64::from)).simd_gt(0);
                let ends = [
                    (front, keys.compress(is_positive)),
                    (back - LANES, keys.compress(!is_positive).reverse()),
                ];
                for (at, keys) in ends {
                    let items = gap[at..at + LANES].iter_mut().zip(keys.to_array());
                    items.for_each(|(item, key)| item.key = K::narrow(key));
                }
                let positives = is_positive.to_bitmask().count_ones() as usize;
                (front, back) = (front + positives, back + positives - LANES);
            }
            (front, back)
        });
        for_each_row(
            len - vectors * LANES,
            #[inline(always)]
            |row| {
                let row = row + vectors * LANES;
                let item = Item { key: keys[row], weight: weights[row], tag: tags[row] };
                (sorted[front], sorted[back - 1]) = (item, item);
                let step = usize::from(positive[row]);
                (front, back) = (front + step, back + step - 1);
            },
        );
    }
    Ok(front)
}
