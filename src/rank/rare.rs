//! Areas when positives are rare: they alone are gathered, and every row streams past them.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fearless_simd::{prelude::*, u8x64};

use super::areas::{Context, sweep_sorted};
use super::index::{Index, Locator};
use super::item::{Item, Scored, Sides};
use super::partition::is_lumpy;
use super::sweep::{Areas, PairCount, Sweep, Wanted};
use crate::column::{BLOCK, Key};
use crate::error::{Error, Result};
use crate::memory;
use crate::pool::{self, TASK_ROWS};
use crate::simd::vectorized;
use crate::sum::{add_tables, add_to_cells};

/// More positives than this have an index too large to stay cached.
const MOST_POSITIVES: usize = 1 << 17;
/// Rows per positive, below which partitioning is as quick.
const FEWEST_ROWS_EACH: usize = 64;
/// Rows that the index is told to expect per positive, which sets how many slots it gets.
const ROWS_EACH: usize = 16;
/// Even a handful of positives expects this many, so that nearly every row finds an empty slot.
const FEWEST_EXPECTED_ROWS: usize = 1 << 13;

impl Scored<'_> {
    /// `None` if the rows do not suit. Ignores weights.
    pub(super) fn rare_areas<K: Key, C: PairCount>(
        &self,
        wanted: Wanted,
        context: Option<Context<C>>,
    ) -> Result<Option<Areas<C>>> {
        let rows = self.scores.cells();
        if rows <= TASK_ROWS || u32::try_from(rows).is_err() || is_lumpy::<K, (), ()>(self) {
            return Ok(None);
        }
        let positives = match self.rare_positives::<K>() {
            Ok(Some(positives)) => positives,
            // That search skips rows, so the partition must find the first bad one.
            Ok(None) | Err(Error::Value { .. }) => return Ok(None),
            Err(error) => return Err(error),
        };
        let mut index = Index::default();
        index.build(&positives, (ROWS_EACH * positives.len()).max(FEWEST_EXPECTED_ROWS))?;
        let new_state = || (Locator::default(), Vec::new());
        let (_, states) = pool::run(
            usize::MAX,
            pool::spans(0..rows, TASK_ROWS),
            new_state,
            |(locator, between), rows| {
                let (between, mut keys) =
                    (memory::scratch::<u32>(between, 2 * positives.len() + 2)?, [K::MAX; BLOCK]);
                for block in pool::spans(rows, BLOCK) {
                    let keys = &mut keys[..block.len()];
                    self.scores.keys(block.start, keys)?;
                    add_to_cells(between, locator.locate(&index, keys, |&key| key), keys, |_| 1);
                }
                Ok(())
            },
        )?;
        let mut between = add_tables(states.into_iter().map(|(_, between)| between));
        // The positives streamed past too, which spared a second look at the labels.
        let mut passed = 0;
        for tied in index.sorted().chunk_by(|a, b| a.key == b.key) {
            between[2 * passed + 1] = between[2 * passed + 1].saturating_sub(tied.len() as u32);
            passed += tied.len();
        }
        let own = Sides::new(positives.len() as u64, (rows - positives.len()) as u64);
        let Context { above, totals } = context.unwrap_or(Context::alone(own));
        Ok(Some(sweep_sorted(
            index.sorted(),
            between.as_chunks().0,
            Sweep::new(wanted, above, totals),
            true,
        )))
    }

    /// Gives up as soon as positives prove common.
    fn rare_positives<K: Key>(&self) -> Result<Option<Vec<Item<K, ()>>>> {
        let (rows, found) = (self.scores.cells(), AtomicUsize::new(0));
        let most = MOST_POSITIVES.min(rows / FEWEST_ROWS_EACH);
        let parts = pool::map(
            pool::spans(0..rows, TASK_ROWS),
            || self.truth.reader(),
            |truth, rows| {
                let (mut positive_rows, mut flags) = (Vec::new(), [0; BLOCK]);
                let scores = self.scores.upcoming(rows.start);
                for block in
                    pool::spans(rows.clone(), BLOCK).take_while(|_| found.load(Relaxed) <= most)
                {
                    flags.fill(0);
                    truth.positives(block.start, &mut flags[..block.len()])?;
                    vectorized!(|simd| for (flags, start) in
                        flags.as_chunks::<64>().0.iter().zip(block.step_by(64))
                    {
                        let mut bits = u8x64::from_slice(simd, flags)
                            .simd_gt(u8x64::splat(simd, 0))
                            .to_bitmask();
                        while bits != 0 {
                            let row = start + bits.trailing_zeros() as usize;
                            scores.fetch_one(row - rows.start);
                            positive_rows.push(row);
                            bits &= bits - 1;
                        }
                    });
                    if positive_rows.len() > TASK_ROWS / FEWEST_ROWS_EACH {
                        found.store(most + 1, Relaxed);
                    }
                }
                found.fetch_add(positive_rows.len(), Relaxed);
                let item = |row| Item { key: K::narrow(self.scores.key(row)), weight: (), tag: () };
                memory::collect(positive_rows.into_iter().map(item))
            },
        )?;
        Ok((found.into_inner() <= most).then(|| parts.concat()))
    }
}
