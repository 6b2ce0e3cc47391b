//! Sums the rows of each group into cells.

use std::ops::Range;

use fearless_simd::{f64x8, i64x8, prelude::*};

use crate::column::{BLOCK, Column};
use crate::error::Result;
use crate::memory;
use crate::pool::{self, TASK_ROWS};
use crate::simd::{LANES, for_each_row, vectorized};
use crate::sum::{Weight, add_tables};

/// Larger tables leave the cache. Threads then take a share of the groups each, not of the rows.
const MOST_COPIED_CELLS: usize = 1 << 18;
/// Each of those threads reads every row, so more of them would gain little.
const MOST_SHARES: usize = 8;

/// The weight in each of `width` cells of each group in `groups`. Other rows are skipped.
pub fn group_sums(
    codes: Column,
    cells: Option<Column>,
    weights: Option<Column>,
    groups: Range<usize>,
    width: usize,
) -> Result<Vec<f64>> {
    let (rows, len) = (codes.shared_cells(&[cells, weights])?, groups.len().saturating_mul(width));
    let input = Grouped { codes, cells, weights, width };
    if len <= MOST_COPIED_CELLS {
        let tasks = pool::spans(0..rows, pool::rows_per_table(rows, len));
        let parts = pool::map(
            tasks,
            || (),
            |(), rows| {
                let mut sums = memory::zeroed(len)?;
                input.add(rows, groups.clone(), &mut sums).map(|()| sums)
            },
        )?;
        return Ok(add_tables(parts));
    }
    // Each cell adds its rows in order, so the number of shares does not show in the sums.
    let share = groups.len().div_ceil(pool::threads().min(MOST_SHARES));
    let mut sums = memory::zeroed(len)?;
    let tasks = pool::spans(groups, share).zip(sums.chunks_mut(share * width));
    pool::map(
        tasks,
        || (),
        |(), (groups, sums)| {
            pool::spans(0..rows, TASK_ROWS).try_for_each(|rows| {
                pool::check_interrupt()?;
                input.add(rows, groups.clone(), sums)
            })
        },
    )?;
    Ok(sums)
}

struct Grouped<'a> {
    codes: Column<'a>,
    cells: Option<Column<'a>>,
    weights: Option<Column<'a>>,
    width: usize,
}

impl Grouped<'_> {
    fn add(&self, rows: Range<usize>, groups: Range<usize>, sums: &mut [f64]) -> Result<()> {
        let [first, end, width] = [groups.start, groups.end, self.width].map(|size| size as i64);
        let (mut group, mut cell, mut weight) = ([0; BLOCK], [0; BLOCK], [0.0; BLOCK]);
        let (mut places, mut amounts) = ([0; BLOCK], [0.0; BLOCK]);
        for block in pool::spans(rows, BLOCK) {
            let (start, len) = (block.start, block.len());
            self.codes.small_wholes(start, &mut group[..len])?;
            self.cells.map_or(Ok(()), |cells| cells.small_wholes(start, &mut cell[..len]))?;
            f64::read(self.weights, start, &mut weight[..len])?;
            group[len..len.next_multiple_of(LANES)].fill(-1);
            // Rows to skip may come at random, so they are squeezed out without a branch.
            let kept = vectorized!(|simd| {
                let mut kept = 0;
                for at in (0..len.div_ceil(LANES).min(BLOCK / LANES)).map(|vector| vector * LANES) {
                    let group = i64x8::from_slice(simd, &group[at..at + LANES]);
                    let cell = i64x8::from_slice(simd, &cell[at..at + LANES]);
                    let counts = group.simd_ge(first)
                        & group.simd_lt(end)
                        & cell.simd_ge(0)
                        & cell.simd_lt(width);
                    let place = (group - first) * width + cell;
                    let amount = f64x8::from_slice(simd, &weight[at..at + LANES]);
                    place.compress(counts).store_slice(&mut places[kept..kept + LANES]);
                    amount.compress(counts).store_slice(&mut amounts[kept..kept + LANES]);
                    kept += counts.to_bitmask().count_ones() as usize;
                }
                kept
            });
            for_each_row(
                kept.min(BLOCK),
                #[inline(always)]
                |row| sums[places[row] as usize] += amounts[row],
            );
        }
        Ok(())
    }
}
