//! Turns a table of levels into the points of a curve.

use bytemuck::Zeroable;

use super::item::Sides;
use super::table::{Level, Table, interleaved};
use crate::column::{Dtype, Scalar, with_scalar};
use crate::error::Result;
use crate::simd::vectorized;
use crate::{memory, pool};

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

#[derive(Clone, Copy)]
struct Segment<'a> {
    levels: &'a [Level],
    /// The weight of the level before the first, and of the one after the last.
    neighbours: [Option<Sides<f64>>; 2],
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

impl Segment<'_> {
    /// Visits each level with the weight up to and including it, and whether its point stays.
    #[inline(always)]
    fn walk(
        self,
        shape: Shape,
        thin: bool,
        mut visit: impl FnMut(&Level, Sides<f64>, bool),
    ) -> Sides<f64> {
        let [before, after] = self.neighbours;
        // The highest score stays, except where the infinite threshold is thinned along with it.
        let mut fixed = before.is_none() && shape != Shape::Det;
        let mut reached = Sides::zeroed();
        let mut point = |level: &Level, next: Option<Sides<f64>>| {
            reached = reached + level.weight;
            let dropped =
                thin & !fixed & next.is_some_and(|next| shape.is_intermediate(level.weight, next));
            visit(level, reached, !dropped);
            fixed = false;
        };
        self.levels.windows(2).for_each(|pair| point(&pair[0], Some(pair[1].weight)));
        self.levels.last().into_iter().for_each(|last| point(last, after));
        reached
    }
}

impl Table {
    /// With `thin`, points that do not change the curve's outline are dropped.
    pub fn curve(&self, shape: Shape, thin: bool, dtype: Dtype) -> Result<Curve> {
        let runs: Vec<_> = self.segments().collect();
        let segments: Vec<_> = (0..runs.len())
            .map(|index| {
                let before = runs[..index].last().and_then(|run| run.last());
                let neighbours = [before, runs.get(index + 1).map(|run| &run[0])];
                Segment {
                    levels: runs[index],
                    neighbours: neighbours.map(|level| level.map(|level| level.weight)),
                }
            })
            .collect();
        let sizes = pool::map(
            segments.iter(),
            || (),
            |(), segment| {
                let mut points = 0;
                let weight = segment.walk(shape, thin, |_, _, stays| points += usize::from(stays));
                Ok((points, weight))
            },
        )?;

        let (rising, has_start) =
            (shape == Shape::PrecisionRecall, matches!(shape, Shape::Roc | Shape::Det));
        let len = sizes.iter().map(|(points, _)| points).sum::<usize>()
            + usize::from(has_start || rising);
        let (mut x, mut y, mut thresholds) =
            (memory::zeroed(len)?, memory::zeroed(len)?, memory::zeroed(len)?);
        let mut rest = Points { x: &mut x, y: &mut y, thresholds: &mut thresholds };
        if has_start || rising {
            let end = rest.take(1, rising);
            (end.x[0], end.y[0]) =
                (f64::from(u8::from(rising)), f64::from(u8::from(shape == Shape::Det)));
            end.thresholds[0] = f64::INFINITY.to_bits();
        }
        let mut totals = Sides::zeroed();
        let tasks =
            memory::collect(segments.iter().zip(sizes).map(|(segment, (points, weight))| {
                let above = totals;
                totals = totals + weight;
                (segment, above, rest.take(points, rising))
            }))?;
        pool::map(
            interleaved(tasks),
            || (),
            |(), (segment, above, mut points)| {
                points.fill(*segment, shape, thin, above);
                points.finish(shape, totals, dtype);
                Ok(())
            },
        )?;
        thresholds.truncate(len - usize::from(rising));
        Ok(Curve { x, y, thresholds, totals })
    }
}

struct Points<'a> {
    x: &'a mut [f64],
    y: &'a mut [f64],
    thresholds: &'a mut [u64],
}

impl<'a> Points<'a> {
    fn take(&mut self, len: usize, from_end: bool) -> Self {
        fn take<'a, T>(rest: &mut &'a mut [T], len: usize, from_end: bool) -> &'a mut [T] {
            let taken = if from_end {
                rest.split_off_mut(rest.len() - len..)
            } else {
                rest.split_off_mut(..len)
            };
            taken.unwrap_or_default()
        }
        let (x, y) = (take(&mut self.x, len, from_end), take(&mut self.y, len, from_end));
        Self { x, y, thresholds: take(&mut self.thresholds, len, from_end) }
    }

    /// Writes counts and keys. A dropped point is overwritten by the next, which needs no branch.
    fn fill(&mut self, segment: Segment, shape: Shape, thin: bool, above: Sides<f64>) {
        let len = self.x.len();
        let (x, y, keys) = (&mut self.x[..len], &mut self.y[..len], &mut self.thresholds[..len]);
        let (mut next, stride) =
            if shape == Shape::PrecisionRecall { (len.wrapping_sub(1), -1) } else { (0, 1) };
        segment.walk(shape, thin, |level, reached, stays| {
            if next < len {
                let counts = if shape == Shape::Levels { level.weight } else { above + reached };
                (x[next], y[next], keys[next]) = (counts.negative, counts.positive, level.key);
            }
            next = next.wrapping_add_signed(stride * isize::from(stays));
        });
    }

    /// Turns counts into rates and keys into scores, while they are still in cache.
    fn finish(self, shape: Shape, totals: Sides<f64>, dtype: Dtype) {
        let Sides { positive: positives, negative: negatives } = totals;
        let points = self.x.iter_mut().zip(self.y);
        vectorized!(match shape {
            Shape::Levels | Shape::Counts => {}
            Shape::Roc =>
                points.for_each(|(fp, tp)| (*fp, *tp) = (*fp / negatives, *tp / positives)),
            Shape::Det => points
                .for_each(|(fp, tp)| (*fp, *tp) = (*fp / negatives, (positives - *tp) / positives)),
            Shape::PrecisionRecall => points.for_each(|(fp, tp)| {
                let alarms = *tp + *fp;
                (*fp, *tp) = (if alarms == 0.0 { 0.0 } else { *tp / alarms }, *tp / positives);
            }),
        });
        let keys = self.thresholds.iter_mut();
        with_scalar!(dtype, T => if dtype.is_float() || matches!(shape, Shape::Roc | Shape::Det) {
            vectorized!(keys.for_each(|key| *key = T::from_key(*key).to_f64().to_bits()));
        } else {
            keys.for_each(|key| *key = T::from_key(*key).whole().unwrap_or(0) as u64);
        });
    }
}
