//! Turns the levels of one range of scores into points of a curve.

use std::ops::Range;

use bytemuck::Zeroable;
use fearless_simd::{f64x8, mask64x8, prelude::*, u64x8};

use super::item::Sides;
use super::levels::Levels;
use crate::column::{BLOCK, Dtype, Scalar, with_scalar};
use crate::pool;
use crate::simd::{LANES, for_each_row, vectorized};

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

/// What all the pieces of a curve share.
#[derive(Clone, Copy)]
pub struct Plan {
    pub shape: Shape,
    /// Whether points that do not change the outline are dropped.
    pub thin: bool,
    pub dtype: Dtype,
    pub totals: Sides<f64>,
    pub has_negative_weight: bool,
}

impl Plan {
    pub fn rises(self) -> bool {
        self.shape == Shape::PrecisionRecall
    }

    /// Whether a point adds nothing, given the steps into and out of it.
    #[inline(always)]
    fn drops(self, into: Sides<f64>, out: Sides<f64>) -> bool {
        let is_straight = match self.shape {
            Shape::Roc => into.negative == out.negative,
            _ => into.positive == 0.0,
        };
        self.thin & (into.positive == out.positive) & is_straight
    }
}

/// A stretch of a curve's three columns.
pub struct Points<'a> {
    pub x: &'a mut [f64],
    pub y: &'a mut [f64],
    pub thresholds: &'a mut [u64],
}

impl Points<'_> {
    pub fn take(&mut self, len: usize) -> Self {
        Self {
            x: self.x.split_off_mut(..len).unwrap_or_default(),
            y: self.y.split_off_mut(..len).unwrap_or_default(),
            thresholds: self.thresholds.split_off_mut(..len).unwrap_or_default(),
        }
    }
}

/// The points of a range of scores, with weights counted from its top. Whether its first and last
/// points stay depends on its neighbours, so it holds both.
pub struct Piece {
    pub points: Levels,
    /// The weight above the range, and above the next one.
    bounds: [Sides<f64>; 2],
    /// The weight of the first, the second and the last level.
    steps: [Sides<f64>; 3],
}

impl Piece {
    /// There must be a level.
    pub fn new(plan: Plan, mut levels: Levels, bounds: [Sides<f64>; 2]) -> Self {
        let steps = [0, 1, usize::MAX].map(|level| levels.weight(level.min(levels.len - 1)));
        if plan.shape != Shape::Levels {
            accumulate(plan, &mut levels);
        }
        Self { points: levels, bounds, steps }
    }

    pub fn first_step(&self) -> Sides<f64> {
        self.steps[0]
    }

    /// The points that stay, given the first step of the piece below, if there is one.
    pub fn kept(&self, plan: Plan, is_top: bool, next_step: Option<Sides<f64>>) -> Range<usize> {
        let ([first, second, last], len) = (self.steps, self.points.len);
        // The highest score stays, except in DET, whose infinite threshold counts as first.
        let keeps_first = is_top && plan.shape != Shape::Det;
        let drops_first = len > 1 && !keeps_first && plan.drops(first, second);
        let drops_last =
            (len > 1 || !keeps_first) && next_step.is_some_and(|next| plan.drops(last, next));
        usize::from(drops_first)..len - usize::from(drops_last)
    }

    /// Writes the `kept` points, with counts as rates and keys as scores.
    pub fn write(&self, plan: Plan, kept: Range<usize>, mut out: Points) {
        let (points, Sides { positive: positives, negative: negatives }) =
            (&self.points, plan.totals);
        let ([above, below], own) = (self.bounds, points.weight(points.len - 1));
        let limit = below.map(|sum| if plan.has_negative_weight { f64::INFINITY } else { sum });
        // The bounds were summed in another order, yet the curve must meet them and never dip.
        let reach = |sum: f64, above: f64, own: f64, below: f64, limit: f64| match sum == own {
            false if above + sum < limit => above + sum,
            _ => below,
        };
        for block in pool::spans(0..kept.len(), BLOCK) {
            let Points { x, y, thresholds } = out.take(block.len());
            let first = if plan.rises() { kept.end - block.end } else { kept.start + block.start };
            let sums =
                points.weights.negative[first..].iter().zip(&points.weights.positive[first..]);
            macro_rules! each_point {
                (|$fp:ident, $tp:ident| $point:expr) => {
                    vectorized!(for ((x, y), (&fp, &tp)) in x.iter_mut().zip(&mut *y).zip(sums) {
                        let $fp =
                            reach(fp, above.negative, own.negative, below.negative, limit.negative);
                        let $tp =
                            reach(tp, above.positive, own.positive, below.positive, limit.positive);
                        (*x, *y) = $point;
                    })
                };
            }
            match plan.shape {
                Shape::Levels => {
                    x.copy_from_slice(&points.weights.negative[first..][..block.len()]);
                    y.copy_from_slice(&points.weights.positive[first..][..block.len()]);
                }
                Shape::Counts => each_point!(|fp, tp| (fp, tp)),
                Shape::Roc => each_point!(|fp, tp| (fp / negatives, tp / positives)),
                Shape::Det => each_point!(|fp, tp| (fp / negatives, (positives - tp) / positives)),
                Shape::PrecisionRecall => each_point!(|fp, tp| {
                    (if tp + fp == 0.0 { 0.0 } else { tp / (tp + fp) }, tp / positives)
                }),
            }
            let pairs = thresholds.iter_mut().zip(&points.keys[first..]);
            let as_floats = plan.dtype.is_float() || matches!(plan.shape, Shape::Roc | Shape::Det);
            with_scalar!(plan.dtype, T => if as_floats {
                vectorized!(for (out, &key) in pairs {
                    *out = T::from_key(key).to_f64().to_bits();
                });
            } else {
                pairs.for_each(|(out, &key)| *out = T::from_key(key).whole().unwrap_or(0) as u64);
            });
            if plan.rises() {
                vectorized!({
                    x.reverse();
                    y.reverse();
                    thresholds.reverse();
                });
            }
        }
    }
}

/// Turns steps into running totals, and drops the inner points that the plan allows.
fn accumulate(plan: Plan, levels: &mut Levels) {
    let (len, keys, Sides { positive, negative }) =
        (levels.len, &mut levels.keys, &mut levels.weights);
    let (mut reached, mut kept) = (Sides::zeroed(), 0);
    for block in pool::spans(0..len, BLOCK) {
        let (size, mut stays) = (block.len().min(BLOCK), [0; BLOCK]);
        if plan.thin {
            let steps = |first: usize| {
                positive[first..].iter().zip(&negative[first..]).map(|(&p, &n)| Sides::new(p, n))
            };
            let pairs = steps(block.start).zip(steps(block.start + 1));
            vectorized!(stays[..size].iter_mut().zip(pairs).for_each(
                move |(stays, (into, out))| {
                    *stays = u64::from(!plan.drops(into, out));
                }
            ));
            stays[0] |= u64::from(block.start == 0);
            stays[size - 1] |= u64::from(block.end == len);
        }
        let (tp, fp) = (&mut positive[block.start..][..size], &mut negative[block.start..][..size]);
        for_each_row(
            size,
            #[inline(always)]
            |index| {
                reached = reached + Sides::new(tp[index], fp[index]);
                (tp[index], fp[index]) = (reached.positive, reached.negative);
            },
        );
        if plan.thin {
            vectorized!(|simd| for (stays, at) in
                stays.as_chunks::<LANES>().0.iter().zip(block.step_by(LANES))
            {
                let stays: mask64x8<_> = u64x8::from_slice(simd, stays).simd_gt(0);
                let (from, to) = (at..at + LANES, kept..kept + LANES);
                u64x8::from_slice(simd, &keys[from.clone()])
                    .compress(stays)
                    .store_slice(&mut keys[to.clone()]);
                for sums in [&mut *positive, &mut *negative] {
                    f64x8::from_slice(simd, &sums[from.clone()])
                        .compress(stays)
                        .store_slice(&mut sums[to.clone()]);
                }
                kept += stays.to_bitmask().count_ones() as usize;
            });
        }
    }
    levels.len = if plan.thin { kept } else { len };
}
