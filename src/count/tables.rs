//! The two tables that pairs of class codes are counted into.

use hashbrown::HashMap;

use crate::column::Upcoming;
use crate::error::Result;
use crate::memory;
use crate::simd::vectorized;
use crate::sum::{Count, Weight, add_to_cells};

/// Copies of each cell that successive rows take turns with. With few cells, rows would otherwise
/// wait for each other's additions.
const LANES: usize = 4;
/// Tables up to this size still fit in the first-level cache with lanes.
const MOST_CELLS_WITH_LANES: usize = 1024;

pub trait Table<C: Count>: Sized + Send {
    /// The longest window of codes worth a table, for this many rows.
    fn longest_window(rows: usize) -> usize;
    /// Cells that `new` will allocate.
    fn cells(codes: usize, rows: usize) -> usize;
    fn new(codes: usize, rows: usize) -> Result<Self>;
    /// Counts one block of rows. The code buffers are overwritten.
    fn add<W: Weight<Count = C>>(
        &mut self,
        truth: &mut [u32],
        predicted: &mut [u32],
        weights: &[W],
        upcoming: [Upcoming; 2],
    ) -> Result<()>;
    fn add_pair(&mut self, truth: u32, predicted: u32, count: C) -> Result<()>;
    fn merge(&mut self, other: Self) -> Result<()>;
}

struct Cells<C> {
    counts: Vec<C>,
    lane_bits: u32,
}

impl<C: Count> Cells<C> {
    fn new(len: usize) -> Result<Self> {
        let lane_bits = if len <= MOST_CELLS_WITH_LANES { LANES.ilog2() } else { 0 };
        Ok(Self { counts: memory::filled(len << lane_bits, C::UNTOUCHED)?, lane_bits })
    }

    fn len(&self) -> usize {
        self.counts.len() >> self.lane_bits
    }

    fn grow(&mut self, len: usize) -> Result<()> {
        if let Some(more) = (len << self.lane_bits).checked_sub(self.counts.len()) {
            memory::reserve(&mut self.counts, more)?;
            self.counts.resize(len << self.lane_bits, C::UNTOUCHED);
        }
        Ok(())
    }

    /// Where the row at `position` in its block is counted, as a function that vectorises.
    fn slot(&self) -> impl Fn(u32, usize) -> u32 + Copy + use<C> {
        let bits = self.lane_bits;
        move |cell, position| cell << bits | position as u32 & ((1 << bits) - 1)
    }

    fn add<W: Weight<Count = C>>(&mut self, slots: &[u32], weights: &[W], upcoming: &[Upcoming]) {
        for (step, (slots, weights)) in
            slots.chunks(Upcoming::STEP).zip(weights.chunks(Upcoming::STEP)).enumerate()
        {
            upcoming.iter().for_each(|column| column.fetch(step * Upcoming::STEP));
            add_to_cells(&mut self.counts, slots, weights, W::count);
        }
    }

    fn cell_mut(&mut self, cell: usize) -> &mut C {
        &mut self.counts[cell << self.lane_bits]
    }

    fn get(&self, cell: usize) -> C {
        let lanes = &self.counts[cell << self.lane_bits..(cell + 1) << self.lane_bits];
        lanes.iter().fold(C::UNTOUCHED, |total, &count| total + count)
    }

    fn merge(&mut self, other: &Self) -> Result<()> {
        self.grow(other.len())?;
        self.counts.iter_mut().zip(&other.counts).for_each(|(total, &count)| *total += count);
        Ok(())
    }
}

fn highest(truth: &[u32], predicted: &[u32]) -> usize {
    vectorized!(truth.iter().zip(predicted).fold(0, |most, (&t, &p)| most.max(t).max(p))) as usize
}

/// Hits, misses and false alarms per class: memory linear in the number of classes.
pub struct TotalsTable<C> {
    /// Per class, the rows truly in it that were missed, then those that were hit.
    by_truth: Cells<C>,
    /// Per class, the false alarms, then a cell that spares hits a branch.
    by_prediction: Cells<C>,
}

impl<C: Count> TotalsTable<C> {
    /// Hits, misses and false alarms.
    pub fn get(&self, code: usize) -> [C; 3] {
        if 2 * code >= self.by_truth.len() {
            return [C::UNTOUCHED; 3];
        }
        [
            self.by_truth.get(2 * code + 1),
            self.by_truth.get(2 * code),
            self.by_prediction.get(2 * code),
        ]
    }

    fn make_room(&mut self, code: usize) -> Result<()> {
        self.by_truth.grow(2 * code + 2)?;
        self.by_prediction.grow(2 * code + 2)
    }
}

impl<C: Count> Table<C> for TotalsTable<C> {
    fn longest_window(rows: usize) -> usize {
        (8 * rows).clamp(512, 1 << 22)
    }

    fn cells(codes: usize, _: usize) -> usize {
        4 * codes
    }

    fn new(codes: usize, _: usize) -> Result<Self> {
        Ok(Self { by_truth: Cells::new(2 * codes)?, by_prediction: Cells::new(2 * codes)? })
    }

    fn add<W: Weight<Count = C>>(
        &mut self,
        truth: &mut [u32],
        predicted: &mut [u32],
        weights: &[W],
        upcoming: [Upcoming; 2],
    ) -> Result<()> {
        self.make_room(highest(truth, predicted))?;
        let slot = self.by_truth.slot();
        vectorized!(for (position, (t, p)) in truth.iter_mut().zip(&mut *predicted).enumerate() {
            let hit = u32::from(t == p);
            (*t, *p) = (slot(2 * *t + hit, position), slot(2 * *p + hit, position));
        });
        self.by_truth.add(truth, weights, &upcoming[..1]);
        self.by_prediction.add(predicted, weights, &upcoming[1..]);
        Ok(())
    }

    fn add_pair(&mut self, truth: u32, predicted: u32, count: C) -> Result<()> {
        self.make_room(truth.max(predicted) as usize)?;
        let hit = usize::from(truth == predicted);
        *self.by_truth.cell_mut(2 * truth as usize + hit) += count;
        *self.by_prediction.cell_mut(2 * predicted as usize + hit) += count;
        Ok(())
    }

    fn merge(&mut self, other: Self) -> Result<()> {
        self.by_truth.merge(&other.by_truth)?;
        self.by_prediction.merge(&other.by_prediction)
    }
}

/// A count for each pair of classes: a square for the codes known up front, a map for the others.
pub struct PairsTable<C> {
    side: usize,
    square: Cells<C>,
    others: HashMap<(u32, u32), C>,
    /// Where each row of the current block is counted.
    slots: Vec<u32>,
}

impl<C: Count> PairsTable<C> {
    /// The pairs that occurred.
    pub fn for_each(&self, mut visit: impl FnMut(usize, usize, C)) {
        for truth in 0..self.side {
            for predicted in 0..self.side {
                let count = self.square.get(truth * self.side + predicted);
                if count.is_touched() {
                    visit(truth, predicted, count);
                }
            }
        }
        self.others.iter().for_each(|(&(t, p), &count)| visit(t as usize, p as usize, count));
    }
}

impl<C: Count> Table<C> for PairsTable<C> {
    fn longest_window(rows: usize) -> usize {
        (4 * rows).isqrt().clamp(64, 1 << 13)
    }

    fn cells(codes: usize, rows: usize) -> usize {
        codes.min(Self::longest_window(rows)).pow(2)
    }

    fn new(codes: usize, rows: usize) -> Result<Self> {
        let cells = Self::cells(codes, rows);
        Ok(Self {
            side: cells.isqrt(),
            square: Cells::new(cells)?,
            others: HashMap::new(),
            slots: Vec::new(),
        })
    }

    fn add<W: Weight<Count = C>>(
        &mut self,
        truth: &mut [u32],
        predicted: &mut [u32],
        weights: &[W],
        upcoming: [Upcoming; 2],
    ) -> Result<()> {
        let (slot, side) = (self.square.slot(), self.side as u32);
        let slots = memory::scratch(&mut self.slots, truth.len())?;
        let pairs = truth.iter().zip(&*predicted);
        let highest = vectorized!(slots.iter_mut().zip(pairs.clone()).enumerate().fold(
            0,
            |most, (position, (out, (&t, &p)))| {
                *out = slot(t.wrapping_mul(side).wrapping_add(p), position);
                most.max(t).max(p)
            }
        ));
        if highest < side {
            self.square.add(slots, weights, &upcoming);
            return Ok(());
        }
        pairs.zip(weights).try_for_each(|((&t, &p), weight)| self.add_pair(t, p, weight.count()))
    }

    #[inline]
    fn add_pair(&mut self, truth: u32, predicted: u32, count: C) -> Result<()> {
        if (truth.max(predicted) as usize) < self.side {
            *self.square.cell_mut(truth as usize * self.side + predicted as usize) += count;
        } else {
            memory::reserve_entry(&mut self.others)?;
            *self.others.entry((truth, predicted)).or_insert(C::UNTOUCHED) += count;
        }
        Ok(())
    }

    fn merge(&mut self, other: Self) -> Result<()> {
        self.square.merge(&other.square)?;
        other.others.into_iter().try_for_each(|((t, p), count)| self.add_pair(t, p, count))
    }
}
