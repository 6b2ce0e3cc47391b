//! Row values that compare scores with the true class: log loss, Brier, hinge and top-k.

use super::matrix::{Rows, UnitSums};
use super::surprise::{pool_surprises, surprise};
use super::{Reduction, RowSums, Scorer};
use crate::column::{BLOCK, Column, Key, Truth, Upcoming};
use crate::error::Result;
use crate::memory;
use crate::simd::{LANES, vectorized};

/// Cells to ask for ahead of those read in place. Half as many leave the memory idle at times.
const IN_PLACE_AHEAD: usize = 2048;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Measure {
    /// Probabilities are first clipped to this distance from 0 and 1.
    LogLoss {
        margin: f64,
    },
    /// Summed over all classes, the implied second class of a single column too.
    Brier,
    Hinge,
    /// 1 if the true class is among the best `k`. Ties favour the later column.
    TopK(usize),
    /// 1 if a single column of scores is above the cut-off just when the row is positive.
    RightSideOf(f64),
}

pub struct Classified<'a> {
    /// Labels, or a matrix of indicators shaped like the scores.
    pub truth: &'a Truth<'a>,
    /// A column per class, or a single one for the positive class.
    pub scores: Column<'a>,
}

impl Classified<'_> {
    /// Also says whether some row of probabilities misses a sum of 1 by more than `tolerance`.
    pub fn sums(
        &self,
        measure: Measure,
        tolerance: f64,
        reduction: Reduction,
    ) -> Result<(RowSums, bool)> {
        self.truth.column.shared_rows(&[Some(self.scores)])?;
        if self.truth.column.width > 1 {
            self.truth.column.shared_cells(&[Some(self.scores)])?;
        }
        let (narrow, only_sums) =
            (self.scores.dtype()?.size() <= size_of::<u32>(), reduction.only_sums());
        let unit = UnitSums::new(tolerance);
        let new_scorer = || match measure {
            _ if self.scores.width == 1 => self.binary(measure, only_sums),
            Measure::TopK(k) if narrow => self.top_k::<u32>(k),
            Measure::TopK(k) => self.top_k::<u64>(k),
            Measure::LogLoss { margin } if self.truth.column.width == 1 => {
                self.true_class_surprise(margin, only_sums, &unit)
            }
            Measure::LogLoss { .. } | Measure::Brier => self.summed_over_cells(measure, &unit),
            _ => self.hinge(),
        };
        let sums = reduction.run(self.scores, 1, &new_scorer)?;
        Ok((sums, unit.were_missed()))
    }

    fn binary(&self, measure: Measure, only_sums: bool) -> Scorer<'_> {
        let (mut truth, mut positive) = (self.truth.reader(), [0; BLOCK]);
        Box::new(move |start, values| {
            truth.positives(start, &mut positive[..values.len()])?;
            match measure {
                Measure::LogLoss { .. } | Measure::Brier => {
                    self.scores.probabilities(start, values)?
                }
                _ => self.scores.floats(start, values)?,
            }
            const STEP: usize = Upcoming::STEP;
            let upcoming =
                [self.truth.column, self.scores].map(|column| column.upcoming(start + 3 * BLOCK));
            macro_rules! each_row {
                (|$score:ident, $positive:ident| $value:expr) => {
                    vectorized!(for (step, (values, flags)) in
                        values.chunks_mut(STEP).zip(positive.chunks(STEP)).enumerate()
                    {
                        upcoming.iter().for_each(|column| column.fetch(step * STEP));
                        for (value, &flag) in values.iter_mut().zip(flags) {
                            let ($score, $positive) = (*value, flag != 0);
                            *value = $value;
                        }
                    })
                };
            }
            match measure {
                Measure::LogLoss { margin } if only_sums => {
                    each_row!(|p, yes| if yes { p } else { 1.0 - p });
                    pool_surprises(values, margin);
                }
                Measure::LogLoss { margin } => {
                    each_row!(|p, yes| surprise(if yes { p } else { 1.0 - p }, margin))
                }
                Measure::Brier => each_row!(|p, yes| 2.0 * squared_error(p, yes)),
                Measure::Hinge => each_row!(|score, yes| hinge(if yes { score } else { -score })),
                Measure::RightSideOf(cut) => {
                    each_row!(|score, yes| if (score > cut) == yes { 1.0 } else { 0.0 })
                }
                Measure::TopK(_) => values.fill(1.0),
            }
            Ok(())
        })
    }

    /// The log loss where labels name one column of each row.
    fn true_class_surprise<'s>(
        &'s self,
        margin: f64,
        only_sums: bool,
        unit: &'s UnitSums,
    ) -> Scorer<'s> {
        let (width, mut truth, mut codes, mut copy) =
            (self.scores.width, self.truth.reader(), [0; BLOCK], Vec::new());
        Box::new(move |start, values| {
            let (first, rows) = (start * width, values.len());
            truth.codes(start, &mut codes[..rows])?;
            let mut pick = |cells: &[f64], ahead: usize| {
                let upcoming = self.scores.upcoming(first + ahead);
                unit.check(Rows { cells, width, len: rows }, upcoming, |row| {
                    values[row] = cells[row * width + codes[row % BLOCK] as usize];
                })
            };
            // Copying the rows to check them would take a third of the time.
            let stored = self.scores.stored_floats(first, rows * width + LANES);
            if !stored.is_some_and(|cells| pick(cells, IN_PLACE_AHEAD)) {
                let copy = memory::scratch(&mut copy, rows * width + LANES)?;
                self.scores.probabilities(first, &mut copy[..rows * width])?;
                pick(copy, rows * width + BLOCK);
            }
            match only_sums {
                true => pool_surprises(values, margin),
                false => vectorized!(values.iter_mut().for_each(|p| *p = surprise(*p, margin))),
            }
            Ok(())
        })
    }

    /// Brier, or the log loss of indicators: a sum over the cells of each row.
    fn summed_over_cells<'s>(&'s self, measure: Measure, unit: &'s UnitSums) -> Scorer<'s> {
        let (mut truth, mut codes, mut cells, mut flags) =
            (self.truth.reader(), [0; BLOCK], Vec::new(), Vec::new());
        Box::new(move |start, values| {
            let (width, len) = (self.scores.width, values.len());
            let cells = memory::scratch(&mut cells, len * width + LANES)?;
            let flags = memory::cleared(&mut flags, len * width)?;
            if self.truth.column.width > 1 {
                self.truth.column.indicators(start * width, flags)?;
            } else {
                truth.codes(start, &mut codes[..len])?;
                for (flags, &code) in flags.chunks_mut(width).zip(&codes) {
                    flags[code as usize] = 1;
                }
            }
            self.scores.probabilities(start * width, &mut cells[..len * width])?;
            let upcoming = self.scores.upcoming((start + len) * width + BLOCK);
            unit.check(Rows { cells, width, len }, upcoming, |_| ());
            let pairs = cells.iter_mut().zip(&*flags);
            match measure {
                Measure::LogLoss { margin } => vectorized!(for (p, &flag) in pairs {
                    *p = f64::from(flag) * surprise(*p, margin);
                }),
                _ => vectorized!(for (p, &flag) in pairs {
                    *p = squared_error(*p, flag != 0);
                }),
            }
            Rows { cells, width, len }.sums(values, Upcoming::NOTHING);
            Ok(())
        })
    }

    fn hinge(&self) -> Scorer<'_> {
        let (width, mut truth, mut codes, mut cells) =
            (self.scores.width, self.truth.reader(), [0; BLOCK], Vec::new());
        Box::new(move |start, values| {
            let cells = memory::scratch(&mut cells, values.len() * width)?;
            truth.codes(start, &mut codes[..values.len()])?;
            self.scores.floats(start * width, cells)?;
            for ((value, row), &code) in values.iter_mut().zip(cells.chunks_mut(width)).zip(&codes)
            {
                *value = std::mem::replace(&mut row[code as usize], f64::NEG_INFINITY);
            }
            vectorized!(for (value, row) in values.iter_mut().zip(cells.chunks(width)) {
                *value = hinge(
                    *value - row.iter().fold(f64::NEG_INFINITY, |best, &score| best.max(score)),
                );
            });
            Ok(())
        })
    }

    fn top_k<K: Key>(&self, k: usize) -> Scorer<'_> {
        let (width, mut truth, mut codes, mut keys) =
            (self.scores.width, self.truth.reader(), [0; BLOCK], Vec::new());
        Box::new(move |start, values| {
            let keys = memory::scratch::<K>(&mut keys, values.len() * width)?;
            truth.codes(start, &mut codes[..values.len()])?;
            self.scores.keys(start * width, keys)?;
            vectorized!(for ((value, row), &code) in
                values.iter_mut().zip(keys.chunks(width)).zip(&codes)
            {
                let own = row[code as usize];
                let beats = |(&key, column): (&K, u32)| {
                    u32::from((key < own) | ((key == own) & (column > code)))
                };
                let ahead: u32 = row.iter().zip(0..width as u32).map(beats).sum();
                *value = f64::from(u8::from((ahead as usize) < k));
            });
            Ok(())
        })
    }
}

#[inline(always)]
fn squared_error(probability: f64, happened: bool) -> f64 {
    let error = if happened { 1.0 - probability } else { probability };
    error * error
}

#[inline(always)]
fn hinge(margin: f64) -> f64 {
    if margin < 1.0 { 1.0 - margin } else { 0.0 }
}

/// 1 for each row whose sum misses 1 by more than `tolerance`.
pub fn rows_off_one(scores: Column, tolerance: f64, reduction: Reduction) -> Result<RowSums> {
    reduction.run(scores, 1, &|| {
        let mut cells = Vec::new();
        Box::new(move |start, values| {
            let (first, len) = (start * scores.width, values.len() * scores.width);
            let cells = memory::scratch(&mut cells, len + LANES)?;
            scores.floats(first, &mut cells[..len])?;
            Rows { cells, width: scores.width, len: values.len() }
                .sums(values, scores.upcoming(first + len + BLOCK));
            values
                .iter_mut()
                .for_each(|sum| *sum = f64::from(u8::from((*sum - 1.0).abs() > tolerance)));
            Ok(())
        })
    })
}
