//! Turns a table of levels into the points of a curve.

use std::ops::Range;

use bytemuck::Zeroable;

use super::item::{Scored, Sides};
use super::table::{Levels, Order};
use crate::column::{BLOCK, Dtype, Scalar, with_scalar};
use crate::error::Result;
use crate::pool;
use crate::simd::{for_each_row, prefetch, vectorized};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Shape {
    /// The negatives and positives at each score, falling.
    Levels,
    /// The false and true positives at or above each score, falling.
    Counts,
    /// False and true positive rates, falling from an infinite threshold.
    Roc,
    /// False positive and false negative rates, falling from an infinite threshold.
    Det,
    /// Precision and recall, rising to a last point that has no threshold.
    PrecisionRecall,
}

pub struct Curve {
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    /// The bits of an `f64` for float scores and for rates; else those of a 64-bit integer.
    pub thresholds: Vec<u64>,
    pub totals: Sides<f64>,
}

impl Shape {
    /// Whether a point adds nothing, given the steps into and out of it.
    #[inline(always)]
    fn is_intermediate(self, into: Sides<f64>, out: Sides<f64>) -> bool {
        match self {
            Self::Roc => (into.positive == out.positive) & (into.negative == out.negative),
            _ => (into.positive == 0.0) & (out.positive == 0.0),
        }
    }
}

/// One segment of the table, on its way to being a piece of the curve.
struct Piece<'a> {
    levels: Levels<'a>,
    /// The weight of higher scores.
    above: Sides<f64>,
    /// Whether the first point must stay.
    keeps_first: bool,
    /// The step after the last level. NaN, which equals no step, if there is none.
    next_step: Sides<f64>,
}

impl Scored<'_> {
    /// With `thin`, points that do not change the curve's outline are dropped.
    pub fn curve(&self, shape: Shape, thin: bool) -> Result<Curve> {
        let order = if shape == Shape::PrecisionRecall { Order::Rising } else { Order::Falling };
        let (mut table, dtype) = (self.table(order)?, self.scores.dtype()?);
        let (totals, mut above) = (table.totals(), Sides::zeroed());
        let mut plans: Vec<_> = (0..table.segments.len())
            .map(|index| {
                let (segment, next) = (&table.segments[index], table.segments.get(index + 1));
                let next_step = next
                    .map_or(Sides::new(f64::NAN, f64::NAN), |next| table.weight(next.levels.start));
                let before = above;
                above = above + segment.weight;
                // The highest score stays, except in DET, whose infinite threshold counts as first.
                (segment.levels.clone(), before, index == 0 && shape != Shape::Det, next_step)
            })
            .collect();
        plans.sort_unstable_by_key(|(levels, ..)| levels.start);
        let (mut rest, mut end) = (table.levels(), 0);
        let pieces = plans.into_iter().map(|(range, above, keeps_first, next_step)| {
            rest.take(range.start - std::mem::replace(&mut end, range.end));
            (range.start, Piece { levels: rest.take(range.len()), above, keeps_first, next_step })
        });
        let kept = pool::map(
            pieces,
            || (),
            |(), (start, mut piece)| {
                let len = piece.accumulate(shape, thin);
                finish(piece.levels.take(len), shape, totals, dtype);
                Ok(start..start + len)
            },
        )?;

        let (mut x, mut y, mut thresholds) =
            (table.weights.negative, table.weights.positive, table.keys);
        let first = usize::from(matches!(shape, Shape::Roc | Shape::Det));
        let columns = [
            bytemuck::cast_slice_mut(&mut x),
            bytemuck::cast_slice_mut(&mut y),
            &mut thresholds[..],
        ];
        let threads = kept.last().map_or(1, |last| last.end.div_ceil(pool::TASK_ROWS));
        let end = pool::run(
            threads,
            columns.into_iter(),
            || (),
            |(), column| Ok(close_gaps(column, &kept, first)),
        )?
        .0[0];
        if order == Order::Rising {
            (x[end], y[end]) = (1.0, 0.0);
        } else if first == 1 {
            (x[0], y[0], thresholds[0]) =
                (0.0, f64::from(u8::from(shape == Shape::Det)), f64::INFINITY.to_bits());
        }
        let points = end + usize::from(order == Order::Rising);
        Ok(Curve {
            x: shortened(x, points),
            y: shortened(y, points),
            thresholds: shortened(thresholds, end),
            totals,
        })
    }
}

impl Piece<'_> {
    /// Turns steps into running totals and returns how many points stay. A dropped point is
    /// overwritten by the next, which needs no branch.
    fn accumulate(&mut self, shape: Shape, thin: bool) -> usize {
        let (keys, len) = (&mut *self.levels.keys, self.levels.positive.len());
        let (positive, negative) =
            (&mut self.levels.positive[..len], &mut self.levels.negative[..len]);
        let mut reached = Sides::zeroed();
        if shape == Shape::Levels {
            return len;
        }
        if !thin {
            for (tp, fp) in positive.iter_mut().zip(negative) {
                reached = reached + Sides::new(*tp, *fp);
                (*tp, *fp) = (
                    self.above.positive + reached.positive,
                    self.above.negative + reached.negative,
                );
            }
            return len;
        }
        let (mut kept, mut old_keys, mut stays) = (0, [0; BLOCK], [false; BLOCK]);
        let mut steps = Sides::new([0.0; BLOCK + 1], [0.0; BLOCK + 1]);
        // Working from a copy of each block spares loads from waiting for the stores before them.
        for block in pool::spans(0..len, BLOCK) {
            let size = block.len().min(BLOCK);
            for column in [keys.as_ptr().cast(), positive.as_ptr(), negative.as_ptr()] {
                prefetch(column.wrapping_add(block.end).cast(), size_of::<[f64; BLOCK]>());
            }
            let after = positive
                .get(block.end)
                .map_or(self.next_step, |&step| Sides::new(step, negative[block.end]));
            steps.positive[..size].copy_from_slice(&positive[block.clone()]);
            steps.negative[..size].copy_from_slice(&negative[block.clone()]);
            (steps.positive[size], steps.negative[size]) = (after.positive, after.negative);
            old_keys[..size].copy_from_slice(&keys[block.clone()]);
            let step = |index: usize| Sides::new(steps.positive[index], steps.negative[index]);
            vectorized!(for (index, stays) in stays[..size].iter_mut().enumerate() {
                *stays = !shape.is_intermediate(step(index), step(index + 1));
            });
            stays[0] |= self.keeps_first && block.start == 0;
            for_each_row(
                size,
                #[inline(always)]
                |index| {
                    reached = reached + step(index);
                    let point = self.above + reached;
                    (positive[kept], negative[kept], keys[kept]) =
                        (point.positive, point.negative, old_keys[index]);
                    kept += usize::from(stays[index]);
                },
            );
        }
        kept
    }
}

/// Turns counts into rates and keys into scores, while they are still in cache.
fn finish(levels: Levels, shape: Shape, totals: Sides<f64>, dtype: Dtype) {
    let Sides { positive: positives, negative: negatives } = totals;
    let points = levels.negative.iter_mut().zip(&mut *levels.positive);
    vectorized!(match shape {
        Shape::Levels | Shape::Counts => {}
        Shape::Roc =>
            for (fp, tp) in points {
                (*fp, *tp) = (*fp / negatives, *tp / positives);
            },
        Shape::Det =>
            for (fp, tp) in points {
                (*fp, *tp) = (*fp / negatives, (positives - *tp) / positives);
            },
        Shape::PrecisionRecall =>
            for (fp, tp) in points {
                let alarms = *tp + *fp;
                (*fp, *tp) = (if alarms == 0.0 { 0.0 } else { *tp / alarms }, *tp / positives);
            },
    });
    if shape == Shape::PrecisionRecall {
        vectorized!({
            levels.negative.reverse();
            levels.positive.reverse();
            levels.keys.reverse();
        });
    }
    let keys = levels.keys.iter_mut();
    with_scalar!(dtype, T => if dtype.is_float() || matches!(shape, Shape::Roc | Shape::Det) {
        vectorized!(keys.for_each(|key| *key = T::from_key(*key).to_f64().to_bits()));
    } else {
        keys.for_each(|key| *key = T::from_key(*key).whole().unwrap_or(0) as u64);
    });
}

/// Moves the ranges together from `first` on, and returns where they then end.
fn close_gaps(column: &mut [u64], ranges: &[Range<usize>], first: usize) -> usize {
    ranges.iter().fold(first, |end, range| {
        if range.start != end {
            column.copy_within(range.clone(), end);
        }
        end + range.len()
    })
}

fn shortened<T>(mut values: Vec<T>, len: usize) -> Vec<T> {
    values.truncate(len);
    values.shrink_to_fit();
    values
}
