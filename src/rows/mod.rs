//! Metrics that give each row a value and average those.

pub mod calibration;
pub mod classified;
mod ln;
mod matrix;
pub mod ranked;
mod surprise;

use std::ops::Range;

use crate::column::{BLOCK, Column};
use crate::error::Result;
use crate::simd::vectorized;
use crate::sum::{Running, Weight, sum, sum_pairs};
use crate::{memory, pool};

/// Cells per task. Sums are taken per task and then in task order, whatever the threads.
const TASK_CELLS: usize = 1 << 16;

/// What becomes of the rows' values.
#[derive(Clone, Copy)]
pub struct Reduction<'a> {
    pub weights: Option<Column<'a>>,
    pub keep_rows: bool,
}

pub struct RowSums {
    /// The weighted sum of the values.
    pub total: f64,
    pub weight: f64,
    /// The values themselves, if they were to be kept.
    pub rows: Vec<f64>,
}

/// Fills a block with the values of the rows from some start on.
type Scorer<'a> = Box<dyn FnMut(usize, &mut [f64]) -> Result<()> + Send + 'a>;

impl Reduction<'_> {
    /// Whether the plain sum of a block's values is all that matters of them.
    fn only_sums(self) -> bool {
        self.weights.is_none() && !self.keep_rows
    }

    /// `cost` is the work per cell, in units of a simple pass.
    fn run<'s>(
        self,
        scores: Column,
        cost: usize,
        new_scorer: &(dyn Fn() -> Scorer<'s> + Sync),
    ) -> Result<RowSums> {
        let rows = scores.shared_rows(&[self.weights])?;
        // A power of two, so that loops over the rows end on a whole vector.
        let block_rows = (4 * BLOCK / scores.width).next_power_of_two().min(BLOCK);
        let task_cells = pool::task_size(scores.cells(), TASK_CELLS / cost);
        let task_rows = (task_cells / scores.width).max(1).next_multiple_of(block_rows);
        let mut kept = memory::zeroed(if self.keep_rows { rows } else { 0 })?;
        let mut outs = kept.chunks_mut(task_rows);
        let tasks = pool::spans(0..rows, task_rows).map(|rows| (rows, outs.next()));
        let parts = pool::map(tasks, new_scorer, |score, (rows, mut out)| {
            let (mut values, mut weights, mut sums) =
                ([0.0; BLOCK], [0.0; BLOCK], [Running::default(); 2]);
            for block in pool::spans(rows.clone(), block_rows) {
                let (values, weights) = (&mut values[..block.len()], &mut weights[..block.len()]);
                score(block.start, values)?;
                let [total, weight] = if self.weights.is_some() {
                    f64::read(self.weights, block.start, weights)?;
                    vectorized!([
                        sum_pairs(values, weights, |value, weight| value * weight),
                        sum(weights)
                    ])
                } else {
                    [vectorized!(sum(values)), block.len() as f64]
                };
                sums = [sums[0].plus(total), sums[1].plus(weight)];
                if let Some(out) = &mut out {
                    out[block.start - rows.start..][..block.len()].copy_from_slice(values);
                }
            }
            Ok(sums)
        })?;
        let [total, weight] = [0, 1].map(|which| {
            parts.iter().fold(Running::default(), |sum, part| sum.plus(part[which].total())).total()
        });
        Ok(RowSums { total, weight, rows: kept })
    }
}

/// The area under a line through the points, by trapezoids, and whether `x` ever rises or falls.
pub fn trapezoids(x: Column, y: Column) -> Result<(f64, [bool; 2])> {
    let steps = x.shared_cells(&[Some(y)])? - 1;
    let parts = pool::map(
        pool::spans(0..steps, TASK_CELLS),
        || (),
        |(), steps: Range<usize>| {
            let (mut xs, mut ys) = ([0.0; BLOCK + 1], [0.0; BLOCK + 1]);
            let (mut area, mut rises, mut falls) = (0.0, false, false);
            for block in pool::spans(steps, BLOCK) {
                let len = block.len();
                x.raw_floats(block.start, &mut xs[..=len])?;
                y.raw_floats(block.start, &mut ys[..=len])?;
                vectorized!({
                    let (mut widths, mut heights) = ([0.0; BLOCK], [0.0; BLOCK]);
                    for index in 0..len.min(BLOCK) {
                        (widths[index], heights[index]) =
                            (xs[index + 1] - xs[index], ys[index + 1] + ys[index]);
                    }
                    rises |= widths.iter().fold(false, |found, &width| found | (width > 0.0));
                    falls |= widths.iter().fold(false, |found, &width| found | (width < 0.0));
                    area += sum_pairs(&widths, &heights, |width, heights| width * heights);
                });
            }
            Ok((area / 2.0, [rises, falls]))
        },
    )?;
    let moves = [0, 1].map(|way| parts.iter().any(|(_, moves)| moves[way]));
    Ok((sum_pairs(&parts, &parts, |(area, _), _| area), moves))
}
