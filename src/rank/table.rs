//! The weight of each class at each distinct score, from the highest score down.

use std::ops::Range;

use bytemuck::Zeroable;

use super::areas::Context;
use super::index::Index;
use super::item::{Item, Scored, Sides};
use super::partition::Partition;
use super::sweep::{Areas, PairCount, Sweep, Wanted};
use crate::column::{BLOCK, Key};
use crate::error::Result;
use crate::simd::vectorized;
use crate::sum::{Count, Weight, add_tables, add_to_cells, sum};
use crate::{memory, pool};

/// Scores whose rows all weigh 0 are left out. Counts are floats, which hold any number of rows
/// exactly, so that a curve can take the table's place in memory.
pub struct Table {
    pub(super) keys: Vec<u64>,
    pub(super) weights: Sides<Vec<f64>>,
    /// The levels in use, by falling score. Each bucket has room for a level per row, and may leave
    /// some unused; one more is free for a curve's end point.
    pub(super) segments: Vec<Segment>,
}

#[derive(Clone)]
pub(super) struct Segment {
    pub levels: Range<usize>,
    /// The sum of their weights, taken in order.
    pub weight: Sides<f64>,
}

/// The order in which segments lie in memory. Within each, scores always fall.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Order {
    Falling,
    Rising,
}

/// A stretch of a table's three columns.
pub(super) struct Levels<'a> {
    pub keys: &'a mut [u64],
    pub positive: &'a mut [f64],
    pub negative: &'a mut [f64],
}

impl Levels<'_> {
    pub fn take(&mut self, len: usize) -> Self {
        Self {
            keys: self.keys.split_off_mut(..len).unwrap_or_default(),
            positive: self.positive.split_off_mut(..len).unwrap_or_default(),
            negative: self.negative.split_off_mut(..len).unwrap_or_default(),
        }
    }

    fn set(&mut self, index: usize, key: u64, weight: Sides<f64>) {
        (self.keys[index], self.positive[index], self.negative[index]) =
            (key, weight.positive, weight.negative);
    }

    /// Whole counts add up exactly in any order, so they can take the quick one.
    fn segment(&self, start: usize, len: usize, whole: bool) -> Segment {
        let weights = self.positive[..len].iter().zip(&*self.negative);
        let weight = match whole {
            true => vectorized!(Sides::new(sum(&self.positive[..len]), sum(&self.negative[..len]))),
            false => weights.fold(Sides::zeroed(), |total, (&p, &n)| total + Sides::new(p, n)),
        };
        Segment { levels: start..start + len, weight }
    }
}

impl Scored<'_> {
    pub(super) fn table(&self, order: Order) -> Result<Table> {
        if let Some(table) = self.histogram(order)? {
            Ok(table)
        } else if self.weights.is_some() {
            Table::new(&Partition::<u64, f64>::by_key(self)?, order)
        } else if self.scores.dtype()?.size() <= size_of::<u32>() {
            Table::new(&Partition::<u32, ()>::by_key(self)?, order)
        } else {
            Table::new(&Partition::<u64, ()>::by_key(self)?, order)
        }
    }

    /// Counts scores of 8 or 16 bits directly, if there are enough rows to pay for the counters.
    pub(super) fn histogram(&self, order: Order) -> Result<Option<Table>> {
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
        let occupied = || {
            counts
                .as_chunks()
                .0
                .iter()
                .zip(0..)
                .filter(|([negative, positive], _)| negative + positive > 0)
        };
        let table = Table::build::<(), _>(
            &[occupied().count()],
            order,
            || (),
            |(), _, out| {
                for (index, (&[negative, positive], key)) in occupied().enumerate() {
                    out.set(index, key, Sides::new(positive, negative).map(Count::to_f64));
                }
                Ok(out.keys.len())
            },
        );
        table.map(Some)
    }
}

impl Table {
    pub fn new<K: Key, W: Weight>(partition: &Partition<K, W>, order: Order) -> Result<Self> {
        let buckets = &partition.buckets;
        // Negative weights can cancel, and a sum of 0 then hides rows that count.
        let only_key =
            |bucket| partition.only_key(bucket).filter(|_| !partition.has_negative_weight);
        let room = |bucket| only_key(bucket).map_or(buckets[bucket].len(), |_| 1);
        let rooms: Vec<_> = (0..buckets.len()).map(room).collect();
        let new_state = || (Sides::default(), Index::default(), Index::default());
        Self::build::<W, _>(&rooms, order, new_state, |(buffers, first, second), bucket, out| {
            if let Some(key) = only_key(bucket) {
                let weight = buckets[bucket].weight.map(Count::to_f64);
                out.set(0, key, weight);
                return Ok(usize::from(weight != Sides::zeroed()));
            }
            let rows = partition.gather(bucket, buffers)?;
            Ok(merge(first.sort(rows.positive)?, second.sort(rows.negative)?, out))
        })
    }

    /// `fill` writes a bucket's levels into its room, and returns how many there are.
    fn build<W: Weight, S: Send>(
        rooms: &[usize],
        order: Order,
        new_state: impl Fn() -> S + Sync,
        fill: impl Fn(&mut S, usize, &mut Levels) -> Result<usize> + Sync,
    ) -> Result<Self> {
        let len = rooms.iter().sum::<usize>() + 1;
        let weights = Sides::new(memory::zeroed(len)?, memory::zeroed(len)?);
        let mut table = Self { keys: memory::zeroed(len)?, weights, segments: Vec::new() };
        let (mut rest, mut start) = (table.levels(), usize::from(order == Order::Falling));
        rest.take(start);
        let tasks = (0..rooms.len()).map(|index| {
            let bucket = if order == Order::Falling { index } else { rooms.len() - 1 - index };
            start += rooms[bucket];
            (bucket, start - rooms[bucket], rest.take(rooms[bucket]))
        });
        let mut segments = pool::map(
            interleaved(tasks.collect()),
            new_state,
            |state, (bucket, start, mut out)| {
                let len = fill(state, bucket, &mut out)?;
                Ok((bucket, out.segment(start, len, W::IS_UNIT)))
            },
        )?;
        segments.sort_unstable_by_key(|(bucket, _)| *bucket);
        table.segments = segments
            .into_iter()
            .map(|(_, segment)| segment)
            .filter(|segment| !segment.levels.is_empty())
            .collect();
        Ok(table)
    }

    pub(super) fn levels(&mut self) -> Levels<'_> {
        Levels {
            keys: &mut self.keys,
            positive: &mut self.weights.positive,
            negative: &mut self.weights.negative,
        }
    }

    pub(super) fn weight(&self, level: usize) -> Sides<f64> {
        Sides::new(self.weights.positive[level], self.weights.negative[level])
    }

    pub(super) fn totals(&self) -> Sides<f64> {
        self.segments.iter().fold(Sides::zeroed(), |total, segment| total + segment.weight)
    }

    pub fn areas<C: PairCount>(&self, wanted: Wanted, context: Option<Context<C>>) -> Areas<C> {
        let Context { above, totals } = context.unwrap_or_else(|| Context::alone(self.totals()));
        let mut sweep = Sweep::new(wanted, above, totals);
        for level in self.segments.iter().flat_map(|segment| segment.levels.clone()) {
            let weight = self.weight(level);
            sweep.step(weight.map(Count::cast));
            sweep.areas.turns_back |= weight.negative < 0.0;
        }
        sweep.areas
    }
}

/// Reorders tasks that write to adjacent memory, so that threads seldom fault the same huge page.
fn interleaved<T>(tasks: Vec<T>) -> std::vec::IntoIter<T> {
    let stretch = tasks.len().div_ceil(pool::threads());
    let mut numbered: Vec<_> = tasks.into_iter().enumerate().collect();
    numbered.sort_by_key(|(index, _)| index % stretch);
    numbered.into_iter().map(|(_, task)| task).collect::<Vec<_>>().into_iter()
}

/// Merges two sorted classes into levels and returns how many there are.
/// Nothing here branches on the data: classes alternate at random, and ties may too.
fn merge<K: Key, W: Weight>(
    positives: &[Item<K, W>],
    negatives: &[Item<K, W>],
    out: &mut Levels,
) -> usize {
    use std::hint::select_unpredictable as select;
    let room = out.keys.len();
    let mut out = Levels {
        keys: out.keys,
        positive: &mut out.positive[..room],
        negative: &mut out.negative[..room],
    };
    let (mut len, mut last, mut weight) = (0, K::MAX, Sides::<W::Count>::zeroed());
    let mut emit = |item: Item<K, W>, positive: bool| {
        let (count, none) = (item.weight.count(), W::Count::zeroed());
        if count != none {
            let is_new = (item.key != last) | (len == 0);
            let kept = weight.map(|sum| select(is_new, none, sum));
            weight =
                kept + Sides::new(select(positive, count, none), select(positive, none, count));
            (len, last) = (len + usize::from(is_new), item.key);
            out.set(len - 1, item.key.wide(), weight.map(Count::to_f64));
        }
    };
    let (mut p, mut n) = (0, 0);
    if let (Some(&(mut positive)), Some(&(mut negative))) = (positives.first(), negatives.first()) {
        // Loading both successors before the comparison halves the wait between steps.
        while let (Some(&next_positive), Some(&next_negative)) =
            (positives.get(p + 1), negatives.get(n + 1))
        {
            let take = positive.key <= negative.key;
            emit(select(take, positive, negative), take);
            (positive, negative) =
                (select(take, next_positive, positive), select(take, negative, next_negative));
            (p, n) = (p + usize::from(take), n + usize::from(!take));
        }
    }
    while p + n < positives.len() + negatives.len() {
        let take = negatives
            .get(n)
            .is_none_or(|other| positives.get(p).is_some_and(|own| own.key <= other.key));
        emit(if take { positives[p] } else { negatives[n] }, take);
        (p, n) = (p + usize::from(take), n + usize::from(!take));
    }
    len
}
