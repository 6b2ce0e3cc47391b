//! Reads one chunk of rows and counting-sorts it by bucket and class.

use super::item::{Block, Item, Reader, Tag};
use crate::column::{BLOCK, Key};
use crate::error::Result;
use crate::simd::{for_each_row, prefetch, running_totals, vectorized};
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
        let (len, next_chunk) = (sorted.len(), sorted.as_ptr_range().end);
        let (keys, weights, tags) = (&self.keys[..len], &self.weights[..len], &self.tags[..len]);
        let lanes = &self.lanes[..len];
        let item = |row: usize| Item { key: keys[row], weight: weights[row], tag: tags[row] };
        if let [_, positives, total, _] = starts {
            // With two lanes, cursors in memory would make each row wait for the last.
            // Each row is written at both ends, and only the end that it belongs to moves on.
            let (mut front, mut back) = (0, len);
            for_each_row(
                len,
                #[inline(always)]
                |row| {
                    let lane = usize::from(lanes[row]);
                    (sorted[front], sorted[back - 1]) = (item(row), item(row));
                    (front, back) = (front + 1 - lane, back - lane);
                },
            );
            (*positives, *total) = (front as u32, len as u32);
            return;
        }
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
        for (group, (lanes, ((keys, weights), tags))) in
            lanes.as_chunks::<GROUP>().0.iter().zip(fields).enumerate()
        {
            // Scattered writes to memory that is not cached take twice as long.
            prefetch(
                next_chunk.wrapping_add(group * GROUP).cast(),
                GROUP * size_of::<Item<K, W, T>>(),
            );
            for row in 0..GROUP {
                place(lanes[row], Item { key: keys[row], weight: weights[row], tag: tags[row] });
            }
        }
        (len - len % GROUP..len).for_each(|row| place(lanes[row], item(row)));
    }
}
