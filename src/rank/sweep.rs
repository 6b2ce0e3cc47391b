//! The sums that area metrics derive from, taken step by step from the highest score down.

use std::ops::AddAssign;

use bytemuck::Zeroable;

use super::item::Sides;
use crate::sum::Count;

/// A count whose products can be summed: exactly for rows, and without overflow for weights.
pub trait PairCount: Count {
    type Product: Copy + Zeroable + AddAssign + Send + Sync;
    /// A factor that brings `self` near 1 and changes no digit. Integers need none.
    fn scale(self) -> Self;
    fn scaled(self, scale: Self) -> Self;
    fn times(self, other: Self) -> Self::Product;
    fn times_square(self, other: Self) -> Self::Product;
    fn product_to_f64(product: Self::Product) -> f64;
}

impl PairCount for u64 {
    type Product = u128;
    fn scale(self) -> Self {
        1
    }
    fn scaled(self, _: Self) -> Self {
        self
    }
    fn times(self, other: Self) -> u128 {
        u128::from(self) * u128::from(other)
    }
    fn times_square(self, other: Self) -> u128 {
        other.times(other).wrapping_mul(self.into())
    }
    fn product_to_f64(product: u128) -> f64 {
        // Converting from 128 bits is a library call.
        i64::try_from(product).map_or_else(|_| product as f64, |small| small as f64)
    }
}

impl PairCount for f64 {
    type Product = f64;
    fn scale(self) -> Self {
        1.0 / f64::from_bits(self.to_bits() & f64::INFINITY.to_bits()).max(f64::MIN_POSITIVE)
    }
    fn scaled(self, scale: Self) -> Self {
        self * scale
    }
    fn times(self, other: Self) -> f64 {
        self * other
    }
    fn times_square(self, other: Self) -> f64 {
        self * other * other
    }
    fn product_to_f64(product: f64) -> f64 {
        product
    }
}

/// What to sum besides the pairs.
#[derive(Debug, Clone, Copy, Default)]
pub struct Wanted {
    pub precision: bool,
    /// `Areas::squares`, `partial` and `widest_gap`.
    pub detail: bool,
    pub max_fpr: f64,
}

#[derive(Debug, Clone, Copy)]
pub struct Areas<C: PairCount> {
    pub totals: Sides<C>,
    /// Twice the (positive, negative) pairs in the right order, plus the tied ones.
    pub right: C::Product,
    /// The same for the wrong order. Weighted pairs share an arbitrary scale.
    pub wrong: C::Product,
    /// The sum over positives of the precision at their score, on the scale of `recalled`.
    pub precision: f64,
    /// The sum of the same positives, rounded alike, so that a perfect ranking gives exactly 1.
    pub recalled: f64,
    /// Per class, the sum over rows of (twice the opposite rows above it, plus the tied ones)^2.
    pub squares: Sides<C::Product>,
    /// The area under the ROC curve up to `max_fpr`.
    pub partial: f64,
    /// The largest distance between the true and the false positive rate.
    pub widest_gap: f64,
    /// Whether negative weights make the false positive rate fall somewhere.
    pub turns_back: bool,
}

impl<C: PairCount> Areas<C> {
    pub fn new(totals: Sides<C>) -> Self {
        let (right, wrong, squares) = Zeroable::zeroed();
        let [precision, recalled, partial, widest_gap] = [0.0; 4];
        Self {
            totals,
            right,
            wrong,
            squares,
            precision,
            recalled,
            partial,
            widest_gap,
            turns_back: false,
        }
    }

    /// Adds the sums of another range of scores.
    pub fn join(mut self, other: Self) -> Self {
        self.right += other.right;
        self.wrong += other.wrong;
        self.precision += other.precision;
        self.recalled += other.recalled;
        self.squares.positive += other.squares.positive;
        self.squares.negative += other.squares.negative;
        self.partial += other.partial;
        self.widest_gap = self.widest_gap.max(other.widest_gap);
        self.turns_back |= other.turns_back;
        self
    }

    /// One row of a stack of groups or replicates.
    pub fn to_floats(self) -> AreaFloats {
        let (totals, float) = (self.totals.map(C::to_f64), C::product_to_f64);
        let (right, wrong) = if self.turns_back {
            (f64::NAN, f64::NAN)
        } else {
            (float(self.right), float(self.wrong))
        };
        [
            totals.positive,
            totals.negative,
            right,
            wrong,
            self.precision,
            self.recalled,
            self.partial,
        ]
    }
}

pub type AreaFloats = [f64; 7];

#[derive(Clone, Copy)]
pub struct Sweep<C: PairCount> {
    pub areas: Areas<C>,
    /// The weight of higher scores.
    above: Sides<C>,
    scale: Sides<C>,
    wanted: Wanted,
}

impl<C: PairCount> Sweep<C> {
    pub fn new(wanted: Wanted, above: Sides<C>, totals: Sides<C>) -> Self {
        Self { areas: Areas::new(totals), above, scale: totals.map(C::scale), wanted }
    }

    /// Whether precision is wanted, and whether the details are.
    pub fn wants(&self) -> (bool, bool) {
        (self.wanted.precision, self.wanted.detail)
    }

    /// Tells the compiler so, which frees the registers of the other sums.
    #[inline(always)]
    pub fn without_detail(self, precision: bool) -> Self {
        Self { wanted: Wanted { precision, ..Wanted::default() }, ..self }
    }

    /// Passes rows of one score. Rows of one class may be passed together if no row of the other
    /// lies between them, except positives when precision is wanted.
    #[inline(always)]
    pub fn step(&mut self, step: Sides<C>) {
        let (areas, above) = (&mut self.areas, self.above);
        let reached = above + step;
        let scaled = |sides: Sides<C>| {
            Sides::new(
                sides.positive.scaled(self.scale.positive),
                sides.negative.scaled(self.scale.negative),
            )
        };
        let (own, doubled_rank) = (scaled(step), scaled(above) + scaled(reached));
        areas.right += own.negative.times(doubled_rank.positive);
        areas.wrong += own.positive.times(doubled_rank.negative);
        if self.wanted.precision && step.positive != C::zeroed() {
            let (positives, alarms) =
                (own.positive.to_f64(), (reached.positive + reached.negative).to_f64());
            if alarms != 0.0 {
                areas.precision += positives * (reached.positive.to_f64() / alarms);
            }
            areas.recalled += positives;
        }
        if self.wanted.detail {
            areas.squares.positive += own.positive.times_square(doubled_rank.negative);
            areas.squares.negative += own.negative.times_square(doubled_rank.positive);
            let totals = scaled(areas.totals).map(C::to_f64);
            let rates = |at: Sides<C>| {
                let at = scaled(at).map(C::to_f64);
                (at.negative * totals.negative.recip(), at.positive * totals.positive.recip())
            };
            let ((x0, y0), (x1, y1), limit) = (rates(above), rates(reached), self.wanted.max_fpr);
            let at = scaled(reached).map(C::to_f64);
            let gap = (at.positive * totals.negative - at.negative * totals.positive).abs();
            if gap > areas.widest_gap * (totals.positive * totals.negative) {
                areas.widest_gap = gap / (totals.positive * totals.negative);
            }
            if x0 < limit {
                let (x, y) = if x1 > limit {
                    (limit, y0 + (y1 - y0) * (limit - x0) / (x1 - x0))
                } else {
                    (x1, y1)
                };
                areas.partial += (x - x0) * (y0 + y) / 2.0;
            }
        }
        self.above = reached;
    }
}
