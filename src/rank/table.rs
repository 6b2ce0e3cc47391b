//! The weight of each class at each distinct score, from the highest score down.

use std::ops::Range;

use bytemuck::Zeroable;

use super::areas::Context;
use super::index::Index;
use super::item::{Item, Key, Scored, Sides};
use super::partition::Partition;
use super::sweep::{Areas, PairCount, Sweep, Wanted};
use crate::column::BLOCK;
use crate::error::Result;
use crate::simd::vectorized;
use crate::sum::{Count, Weight};
use crate::{memory, pool};

/// Counts are floats, which hold any possible number of rows exactly.
#[derive(Debug, Clone, Copy, Zeroable)]
pub struct Level {
    pub key: u64,
    pub weight: Sides<f64>,
}

/// Scores whose rows all weigh 0 are left out.
pub struct Table {
    /// Each bucket is given room for a level per row, and may leave some unused.
    levels: Vec<Level>,
    /// The levels in use; none is empty.
    segments: Vec<Range<usize>>,
}

impl Scored<'_> {
    pub fn table(&self) -> Result<Table> {
        if let Some(table) = self.histogram()? {
            Ok(table)
        } else if self.weights.is_some() {
            Table::new(&Partition::<u64, f64>::by_key(self)?)
        } else if self.scores.dtype()?.size() <= size_of::<u32>() {
            Table::new(&Partition::<u32, ()>::by_key(self)?)
        } else {
            Table::new(&Partition::<u64, ()>::by_key(self)?)
        }
    }

    /// Counts scores of 8 or 16 bits directly, if there are enough rows to pay for the counters.
    pub(super) fn histogram(&self) -> Result<Option<Table>> {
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
                    cells.iter().for_each(|&cell| counts[cell as usize] += 1);
                }
                Ok(())
            },
        )?;
        let mut tables =
            states.into_iter().map(|(_, counts)| counts).filter(|counts| !counts.is_empty());
        let mut counts = tables.next().unwrap_or_default();
        tables.for_each(|other| {
            counts.iter_mut().zip(other).for_each(|(total, count)| *total += count)
        });
        let mut levels = Vec::new();
        for (&[negative, positive], key) in counts.as_chunks().0.iter().zip(0..) {
            if negative + positive > 0 {
                memory::push(
                    &mut levels,
                    Level { key, weight: Sides::new(positive, negative).map(Count::to_f64) },
                )?;
            }
        }
        Ok(Some(Table { segments: std::iter::once(0..levels.len()).collect(), levels }))
    }
}

impl Table {
    pub fn new<K: Key, W: Weight>(partition: &Partition<K, W>) -> Result<Self> {
        let buckets = &partition.buckets;
        let room = |bucket: usize| match partition.only_key(bucket) {
            Some(_) => 1,
            None => buckets[bucket].len(),
        };
        let mut levels = memory::zeroed((0..buckets.len()).map(room).sum())?;
        let (mut rest, mut end) = (&mut levels[..], 0);
        let tasks = memory::collect((0..buckets.len()).map(|bucket| {
            let own;
            (own, rest) = std::mem::take(&mut rest).split_at_mut(room(bucket));
            end += own.len();
            (bucket, end - own.len(), own)
        }))?;
        let new_state = || (Vec::new(), Index::default(), Index::default());
        let mut segments = pool::map(
            interleaved(tasks),
            new_state,
            |(buffer, first, second), (bucket, start, out)| {
                let len = if let Some(key) = partition.only_key(bucket) {
                    out[0] = Level { key, weight: buckets[bucket].weight.map(Count::to_f64) };
                    usize::from(out[0].weight != Sides::zeroed())
                } else {
                    let rows = partition.gather(bucket, buffer)?;
                    merge(first.sort(rows.positive)?, second.sort(rows.negative)?, out)
                };
                Ok(start..start + len)
            },
        )?;
        segments.retain(|segment| !segment.is_empty());
        segments.sort_unstable_by_key(|segment| segment.start);
        Ok(Self { levels, segments })
    }

    pub fn segments(&self) -> impl ExactSizeIterator<Item = &[Level]> + Send {
        self.segments.iter().map(|segment| &self.levels[segment.clone()])
    }

    pub fn areas<C: PairCount>(&self, wanted: Wanted, context: Option<Context<C>>) -> Areas<C> {
        let weights = || self.segments().flatten().map(|level| level.weight);
        let alone =
            || Context::alone(weights().fold(Sides::zeroed(), |total, weight| total + weight));
        let Context { above, totals } = context.unwrap_or_else(alone);
        let mut sweep = Sweep::new(wanted, above, totals);
        for weight in weights() {
            sweep.step(weight.map(Count::cast));
            sweep.areas.turns_back |= weight.negative < 0.0;
        }
        sweep.areas
    }
}

/// Reorders tasks that write to adjacent memory, so that threads seldom fault the same huge page.
pub fn interleaved<T>(tasks: Vec<T>) -> std::vec::IntoIter<T> {
    let stretch = tasks.len().div_ceil(pool::threads());
    let mut numbered: Vec<_> = tasks.into_iter().enumerate().collect();
    numbered.sort_by_key(|(index, _)| index % stretch);
    numbered.into_iter().map(|(_, task)| task).collect::<Vec<_>>().into_iter()
}

/// Merges two sorted classes into levels and returns how many there are.
fn merge<K: Key, W: Weight>(
    positives: &[Item<K, W>],
    negatives: &[Item<K, W>],
    out: &mut [Level],
) -> usize {
    use std::hint::select_unpredictable as select;
    let (mut len, mut last, mut weight) = (0, None, Sides::<W::Count>::zeroed());
    // Nothing here branches on the data: classes alternate at random, and ties may too.
    let mut emit = |item: Item<K, W>, positive: bool| {
        if !W::IS_UNIT && item.weight.count() == Zeroable::zeroed() {
            return;
        }
        let (count, none, is_new) =
            (item.weight.count(), W::Count::zeroed(), last != Some(item.key));
        weight = select(is_new, Sides::zeroed(), weight)
            + select(positive, Sides::new(count, none), Sides::new(none, count));
        (len, last) = (len + usize::from(is_new), Some(item.key));
        out[len - 1] = Level { key: item.key.wide(), weight: weight.map(Count::to_f64) };
    };
    let (mut p, mut n) = (0, 0);
    while let (Some(&positive), Some(&negative)) = (positives.get(p), negatives.get(n)) {
        let take_positive = positive.key <= negative.key;
        emit(select(take_positive, positive, negative), take_positive);
        (p, n) = (p + usize::from(take_positive), n + usize::from(!take_positive));
    }
    positives[p..].iter().for_each(|&item| emit(item, true));
    negatives[n..].iter().for_each(|&item| emit(item, false));
    len
}
