//! Row values that compare scores with the true class: log loss, Brier, hinge and top-k.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fearless_simd::{f64x8, prelude::*};

use super::ln::ln;
use super::{Reduction, RowSums, Scorer};
use crate::column::{BLOCK, Column, Key, Truth, Upcoming};
use crate::error::Result;
use crate::memory;
use crate::simd::{padded, vectorized};
use crate::sum::sum;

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
        let (narrow, off_one) =
            (self.scores.dtype()?.size() <= size_of::<u32>(), AtomicBool::new(false));
        let new_scorer = || match measure {
            _ if self.scores.width == 1 => self.binary(measure),
            Measure::TopK(k) if narrow => self.top_k::<u32>(k),
            Measure::TopK(k) => self.top_k::<u64>(k),
            Measure::LogLoss { .. } | Measure::Brier => {
                self.probabilistic(measure, tolerance, &off_one)
            }
            _ => self.hinge(),
        };
        let sums = reduction.run(self.scores, 1, &new_scorer)?;
        Ok((sums, off_one.load(Relaxed)))
    }

    fn binary(&self, measure: Measure) -> Scorer<'_> {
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

    fn probabilistic<'s>(
        &'s self,
        measure: Measure,
        tolerance: f64,
        off_one: &'s AtomicBool,
    ) -> Scorer<'s> {
        let (width, has_indicators) = (self.scores.width, self.truth.column.width > 1);
        let (mut truth, mut codes, mut cells, mut flags) =
            (self.truth.reader(), [0; BLOCK], Vec::new(), Vec::new());
        Box::new(move |start, values| {
            let cells = memory::scratch(&mut cells, values.len() * width)?;
            let flags = memory::scratch(&mut flags, cells.len())?;
            let codes = &mut codes[..values.len()];
            if has_indicators {
                self.truth.column.indicators(start * width, flags)?;
            } else {
                truth.codes(start, codes)?;
            }
            self.scores.probabilities(start * width, cells)?;
            row_sums(cells, values, self.scores.upcoming(start * width + cells.len() + BLOCK));
            if vectorized!(
                values.iter().fold(false, |found, sum| found | ((sum - 1.0).abs() > tolerance))
            ) {
                off_one.store(true, Relaxed);
            }
            let true_cells =
                codes.iter().enumerate().map(move |(row, &code)| row * width + code as usize);
            match measure {
                Measure::LogLoss { margin } if !has_indicators => {
                    for (value, cell) in values.iter_mut().zip(true_cells) {
                        *value = cells[cell];
                    }
                    vectorized!(values.iter_mut().for_each(|p| *p = surprise(*p, margin)));
                    return Ok(());
                }
                Measure::LogLoss { margin } => {
                    vectorized!(for (p, &flag) in cells.iter_mut().zip(&*flags) {
                        *p = f64::from(flag) * surprise(*p, margin);
                    })
                }
                _ => {
                    if !has_indicators {
                        flags.fill(0);
                        true_cells.for_each(|cell| flags[cell] = 1);
                    }
                    vectorized!(for (p, &flag) in cells.iter_mut().zip(&*flags) {
                        *p = squared_error(*p, flag != 0);
                    });
                }
            }
            row_sums(cells, values, Upcoming::NOTHING);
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
fn surprise(probability: f64, margin: f64) -> f64 {
    let at_least = if probability < margin { margin } else { probability };
    -ln(if at_least > 1.0 - margin { 1.0 - margin } else { at_least })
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

/// Sums eight rows at a time, which then share one reduction across lanes.
fn row_sums(cells: &[f64], sums: &mut [f64], upcoming: Upcoming) {
    const LANES: usize = 8;
    let width = cells.len() / sums.len();
    let (groups, rest) = sums.as_chunks_mut::<LANES>();
    vectorized!(|simd| {
        let in_row = f64x8::from_fn(simd, |lane| if lane < width % LANES { 1.0 } else { 0.0 });
        for (group, first) in groups.iter_mut().zip((0..).step_by(LANES * width)) {
            let mut rows = [f64x8::splat(simd, 0.0); LANES];
            for at in (0..width).step_by(LANES) {
                upcoming.fetch(first + at * LANES);
                // The last vector runs on into the next row, whose cells are finite and count for 0.
                let counted = if at + LANES > width { in_row } else { f64x8::splat(simd, 1.0) };
                for (row, sum) in rows.iter_mut().enumerate() {
                    let vector = padded::<_, LANES>(&cells[first + row * width + at..]);
                    *sum += counted * f64x8::from_slice(simd, &vector);
                }
            }
            for len in [4, 2, 1] {
                for pair in 0..len {
                    let (a, b) = (rows[2 * pair], rows[2 * pair + 1]);
                    rows[pair] = a.unzip_low(b) + a.unzip_high(b);
                }
            }
            rows[0].store_slice(group);
        }
        for (total, row) in rest.iter_mut().rev().zip(cells.rchunks(width)) {
            *total = sum(row);
        }
    });
}

/// 1 for each row whose sum misses 1 by more than `tolerance`.
pub fn rows_off_one(scores: Column, tolerance: f64, reduction: Reduction) -> Result<RowSums> {
    reduction.run(scores, 1, &|| {
        let mut cells = Vec::new();
        Box::new(move |start, values| {
            let cells = memory::scratch(&mut cells, values.len() * scores.width)?;
            scores.floats(start * scores.width, cells)?;
            row_sums(cells, values, scores.upcoming(start * scores.width + cells.len() + BLOCK));
            values
                .iter_mut()
                .for_each(|sum| *sum = f64::from(u8::from((*sum - 1.0).abs() > tolerance)));
            Ok(())
        })
    })
}
