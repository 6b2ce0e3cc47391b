//! The weight of each class at each distinct score of a range, from the highest score down.

use std::hint::select_unpredictable as select;

use bytemuck::Zeroable;

use super::index::Index;
use super::item::{Item, Scored, Sides};
use super::partition::Partition;
use super::sweep::{Areas, PairCount, Sweep};
use crate::column::{BLOCK, Key};
use crate::error::Result;
use crate::simd::{LANES, vectorized};
use crate::sum::{Count, Weight, add_tables, add_to_cells, sum};
use crate::{memory, pool};

const TOP_BIT: u64 = 1 << 63;

/// Scores whose rows all weigh 0 are left out. Counts are floats, which hold any number of rows
/// exactly. The columns have room for a vector after the last level.
#[derive(Default)]
pub struct Levels {
    pub len: usize,
    pub keys: Vec<u64>,
    pub weights: Sides<Vec<f64>>,
}

impl Levels {
    /// Empties the columns, and makes room for this many levels.
    fn reset(&mut self, room: usize) -> Result<()> {
        self.len = 0;
        memory::scratch(&mut self.keys, room + LANES)?;
        memory::scratch(&mut self.weights.positive, room + LANES)?;
        memory::scratch(&mut self.weights.negative, room + LANES)?;
        Ok(())
    }

    fn push(&mut self, key: u64, weight: Sides<f64>) {
        let (at, Sides { positive, negative }) = (self.len, &mut self.weights);
        (self.keys[at], positive[at], negative[at]) = (key, weight.positive, weight.negative);
        self.len += usize::from(weight != Sides::zeroed());
    }

    pub fn weight(&self, level: usize) -> Sides<f64> {
        Sides::new(self.weights.positive[level], self.weights.negative[level])
    }

    pub fn totals(&self) -> Sides<f64> {
        let Sides { positive, negative } = &self.weights;
        vectorized!(Sides::new(sum(&positive[..self.len]), sum(&negative[..self.len])))
    }

    pub fn sweep<C: PairCount>(&self, mut sweep: Sweep<C>) -> Areas<C> {
        for weight in (0..self.len).map(|level| self.weight(level)) {
            sweep.step(weight.map(Count::cast));
            sweep.areas.turns_back |= weight.negative < 0.0;
        }
        sweep.areas
    }

    /// Adds sorted rows whose keys are as `Sorter` packs them, and had this top bit.
    fn append<W: Weight>(&mut self, sorted: &[Item<u64, W>], top_bit: u64) {
        let unpack = move |item: &Item<u64, W>| {
            let count = item.weight.count();
            let positive = count * W::Count::from_u64(item.key & 1);
            (item.key >> 1 | top_bit, Sides::new(positive, count - positive))
        };
        let counts = |item: &Item<u64, W>| item.weight.count() != W::Count::zeroed();
        for block in sorted.chunks(BLOCK) {
            let (from, to) = (self.len.saturating_sub(1), self.len + block.len());
            let keys = &mut self.keys[from..to];
            let positive = &mut self.weights.positive[from..to];
            let negative = &mut self.weights.negative[from..to];
            let mut len = self.len - from;
            let (mut last, mut sums) =
                (keys[0], Sides::new(positive[0], negative[0]).map(W::Count::from_f64));
            let is_level_per_row = vectorized!({
                let levels =
                    keys[len..].iter_mut().zip(&mut positive[len..]).zip(&mut negative[len..]);
                let mut all_count = true;
                for (((key, positive), negative), item) in levels.zip(block) {
                    let weight;
                    (*key, weight) = unpack(item);
                    (*positive, *negative) = (weight.positive.to_f64(), weight.negative.to_f64());
                    all_count &= counts(item);
                }
                keys.iter().zip(&keys[1..]).fold(all_count, |fine, (a, b)| fine & (a != b))
            });
            if is_level_per_row {
                self.len = to;
                continue;
            }
            // Ties come at random, so a tied row overwrites its level rather than take a branch.
            for (key, weight) in block.iter().filter(|item| counts(item)).map(unpack) {
                let is_new = (key != last) | (len == 0);
                sums = sums.map(|sum| select(is_new, W::Count::zeroed(), sum)) + weight;
                (len, last) = (len + usize::from(is_new), key);
                (keys[len - 1], positive[len - 1], negative[len - 1]) =
                    (key, sums.positive.to_f64(), sums.negative.to_f64());
            }
            self.len = from + len;
        }
    }
}

/// One thread's buffers for turning buckets into levels.
///
/// Both classes are sorted together, which takes less time than merging them. The class takes the
/// lowest bit of the key, so keys that differ in the top bit are sorted apart.
pub struct Sorter<W> {
    packed: Vec<Item<u64, W>>,
    index: Index<u64, W>,
}

impl<W> Default for Sorter<W> {
    fn default() -> Self {
        Self { packed: Vec::new(), index: Index::default() }
    }
}

impl<W: Weight> Sorter<W> {
    /// No more levels than this come of a bucket.
    pub fn room<K: Key>(partition: &Partition<K, W>, bucket: usize) -> usize {
        partition.only_key(bucket).map_or(partition.buckets[bucket].len(), |_| 1)
    }

    pub fn fill<K: Key>(
        &mut self,
        partition: &Partition<K, W>,
        bucket: usize,
        levels: &mut Levels,
    ) -> Result<()> {
        // Negative weights can cancel, and a sum of 0 then hides rows that count.
        if let Some(key) = partition.only_key(bucket).filter(|_| !partition.has_negative_weight) {
            levels.reset(1)?;
            levels.push(key, partition.buckets[bucket].weight.map(Count::to_f64));
            return Ok(());
        }
        let packed = memory::scratch(&mut self.packed, partition.buckets[bucket].len())?;
        levels.reset(packed.len())?;
        let pack = |item: &Item<K, W>, positive| Item {
            key: item.key.wide() << 1 | u64::from(positive),
            weight: item.weight,
            tag: (),
        };
        let (mut len, mut upper_rows) = (0, 0);
        for positive in [true, false] {
            for run in partition.runs(bucket, positive).iter() {
                for (packed, item) in packed[len..].iter_mut().zip(run) {
                    *packed = pack(item, positive);
                    upper_rows += (item.key.wide() / TOP_BIT) as usize;
                }
                len += run.len();
            }
        }
        let lower_rows = len - upper_rows;
        if lower_rows > 0 && upper_rows > 0 {
            let mut cursors = [0, lower_rows];
            for positive in [true, false] {
                for item in partition.runs(bucket, positive).iter().flatten() {
                    let is_upper = item.key.wide() >= TOP_BIT;
                    packed[select(is_upper, cursors[1], cursors[0])] = pack(item, positive);
                    cursors =
                        [cursors[0] + usize::from(!is_upper), cursors[1] + usize::from(is_upper)];
                }
            }
        }
        for (rows, top_bit) in [(&packed[..lower_rows], 0), (&packed[lower_rows..], TOP_BIT)] {
            if !rows.is_empty() {
                levels.append(self.index.sort(rows)?, top_bit);
            }
        }
        Ok(())
    }
}

impl Scored<'_> {
    /// Counts scores of 8 or 16 bits directly, if there are enough rows to pay for the counters.
    pub(super) fn histogram(&self) -> Result<Option<Levels>> {
        let (rows, size) = (self.scores.cells(), self.scores.dtype()?.size());
        if self.weights.is_some() || size > 2 || rows < 1 << (8 * size) {
            return Ok(None);
        }
        let keys = 1 << (8 * size);
        let new_state = || (self.truth.reader(), Vec::new());
        let (_, states) = pool::run(
            usize::MAX,
            pool::spans(0..rows, pool::TASK_ROWS),
            new_state,
            |(truth, counts), rows| {
                let counts = memory::scratch::<u64>(counts, 2 * keys)?;
                let (mut cells, mut positive) = ([0u32; BLOCK], [0; BLOCK]);
                for block in pool::spans(rows, BLOCK) {
                    let cells = &mut cells[..block.len()];
                    truth.positives(block.start, &mut positive[..block.len()])?;
                    self.scores.keys(block.start, cells)?;
                    vectorized!(for (cell, &positive) in cells.iter_mut().zip(&positive) {
                        *cell = 2 * *cell + u32::from(positive);
                    });
                    add_to_cells(counts, cells, &[(); BLOCK], |()| 1);
                }
                Ok(())
            },
        )?;
        let counts = add_tables(states.into_iter().map(|(_, counts)| counts));
        let cells = counts.as_chunks().0.iter().zip(0..);
        let occupied = cells.filter(|([negative, positive], _)| negative + positive > 0);
        let mut levels = Levels::default();
        levels.reset(occupied.clone().count())?;
        for (&[negative, positive], key) in occupied {
            levels.push(key, Sides::new(positive, negative).map(Count::to_f64));
        }
        Ok(Some(levels))
    }
}
