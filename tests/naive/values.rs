//! Numbers as bit patterns, and what those patterns mean by the book.

use fastclf::column::{Dtype, Label};

use super::Dice;

pub const DTYPES: [Dtype; 13] = {
    use Dtype::*;
    [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64]
};

/// Values of one dtype are all of one variant, so they compare by value.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum Number {
    Whole(i128),
    Float(f64),
}

impl Number {
    pub fn of(dtype: Dtype, bits: u64) -> Self {
        let unused = 64 - 8 * dtype.size();
        match dtype {
            Dtype::Bool => Self::Whole((bits != 0).into()),
            Dtype::U8 | Dtype::U16 | Dtype::U32 | Dtype::U64 => Self::Whole(bits.into()),
            Dtype::F16 => Self::Float(half(bits)),
            Dtype::BF16 => Self::Float(f32::from_bits((bits as u32) << 16).into()),
            Dtype::F32 => Self::Float(f32::from_bits(bits as u32).into()),
            Dtype::F64 => Self::Float(f64::from_bits(bits)),
            _ => Self::Whole(((bits << unused) as i64 >> unused).into()),
        }
    }

    pub fn float(self) -> f64 {
        match self {
            Self::Whole(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    pub fn label(self) -> Option<Label> {
        match self {
            Self::Whole(value) => Some(Label::Whole(value)),
            Self::Float(value) => {
                let fits = (i64::MIN.into()..=u64::MAX.into()).contains(&(value as i128));
                (fits && value.fract() == 0.0).then_some(Label::Whole(value as i128))
            }
        }
    }
}

fn half(bits: u64) -> f64 {
    let (exponent, fraction) = ((bits >> 10 & 31) as i32, (bits & 1023) as f64 / 1024.0);
    let size = match exponent {
        0 => fraction / 16384.0,
        31 => f64::INFINITY,
        _ => (1.0 + fraction) * f64::from(1 << exponent) / 32768.0,
    };
    if bits >> 15 == 1 { -size } else { size }
}

fn all_ones(dtype: Dtype) -> u64 {
    u64::MAX >> (64 - 8 * dtype.size())
}

/// The pattern of a whole number, or of some other one if the dtype cannot hold it.
pub fn encode(dtype: Dtype, whole: i64) -> u64 {
    let single = u64::from((whole as f32).to_bits());
    match dtype {
        Dtype::F16 if whole == 0 || whole.unsigned_abs() > 60_000 => 0,
        Dtype::F16 => single >> 16 & 0x8000 | (((single & 0x7fff_ffff) >> 13) - (112 << 10)),
        Dtype::BF16 => single >> 16,
        Dtype::F32 => single,
        Dtype::F64 => (whole as f64).to_bits(),
        _ => whole as u64 & all_ones(dtype),
    }
}

/// Zeros, extremes, neighbours of `near`, or anything at all.
pub fn any_pattern(dice: &mut Dice, dtype: Dtype, near: u64, spread: usize) -> u64 {
    let ones = all_ones(dtype);
    let bits = match dice.below(spread) {
        0..3 => near.wrapping_add(dice.bits(1)),
        3 => dice.pick(&[0, 1, ones, ones - 1, ones / 2, ones / 2 + 1, ones / 2 + 2]),
        _ => dice.bits(dtype.size()),
    };
    bits & ones
}

/// Finite scores: tied, clustered or scattered, in any order or sorted.
pub fn scores(dice: &mut Dice, dtype: Dtype, len: usize) -> Vec<u64> {
    let (near, spread) = (dice.bits(8), dice.pick(&[3, 4, 5, 40]));
    let distinct = dice.pick(&[1, 2, 9, 200, len, len]);
    let pool = dice.many(distinct, |dice| {
        let bits = any_pattern(dice, dtype, near, spread);
        if Number::of(dtype, bits).float().is_finite() { bits } else { 0 }
    });
    let heavy = dice.one_in(4);
    let mut scores =
        dice.many(len, |dice| if heavy && !dice.one_in(4) { pool[0] } else { dice.pick(&pool) });
    if dice.one_in(4) {
        scores.sort_unstable();
    }
    scores
}
