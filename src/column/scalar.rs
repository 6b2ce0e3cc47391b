//! The number types that a column can hold, and the few questions kernels ask of a value.

use bytemuck::{Pod, Zeroable};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dtype {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    BF16,
    F32,
    F64,
}

/// Runs the body with `$T` as the Rust type of a dtype.
macro_rules! with_scalar {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::column::with_scalar!(@match $dtype, $T, $body;
            Bool $crate::column::Flag, I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32,
            U64 u64, F16 $crate::column::Half, BF16 $crate::column::Brain, F32 f32, F64 f64)
    };
    (@match $dtype:expr, $T:ident, $body:expr; $($name:ident $type:ty),*) => {
        match $dtype {
            $($crate::column::Dtype::$name => {
                type $T = $type;
                $body
            })*
        }
    };
}
pub(crate) use with_scalar;

impl Dtype {
    pub fn size(self) -> usize {
        with_scalar!(self, T => size_of::<T>())
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::BF16 | Self::F32 | Self::F64)
    }
}

/// What `Scalar::small_whole` gives for a value that no window of classes can hold.
pub const NOT_SMALL: i64 = i64::MAX;

pub trait Scalar: Pod {
    fn to_f64(self) -> f64;
    /// An integer of the same width that falls as the value rises; equal values share one.
    fn key(self) -> u64;
    fn from_key(key: u64) -> Self;
    fn is_finite(self) -> bool {
        true
    }
    /// The class that this value names, if it names one.
    fn whole(self) -> Option<i128>;
    /// A vectorisable `whole`, which may give `NOT_SMALL` for 2^51 and beyond.
    fn small_whole(self) -> i64;
    /// Some value for any `whole`; the right one if the type can hold it.
    fn nearest(whole: i64) -> Self;
    fn equals(self, other: Self) -> bool;
}

macro_rules! integers {
    ($($type:ty: $unsigned:ty),*) => {$(
        impl Scalar for $type {
            fn to_f64(self) -> f64 {
                self as f64
            }
            fn key(self) -> u64 {
                (self ^ Self::MAX) as $unsigned as u64
            }
            fn from_key(key: u64) -> Self {
                key as Self ^ Self::MAX
            }
            fn whole(self) -> Option<i128> {
                Some(self.into())
            }
            fn small_whole(self) -> i64 {
                i128::from(self).try_into().unwrap_or(NOT_SMALL)
            }
            fn nearest(whole: i64) -> Self {
                whole as Self
            }
            fn equals(self, other: Self) -> bool {
                self == other
            }
        }
    )*};
}
integers!(i8: u8, i16: u16, i32: u32, i64: u64, u8: u8, u16: u16, u32: u32, u64: u64);

/// A NumPy bool, which can hold any byte.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Flag(u8);

impl Scalar for Flag {
    fn to_f64(self) -> f64 {
        self.0.min(1).into()
    }
    fn key(self) -> u64 {
        (self.0 == 0).into()
    }
    fn from_key(key: u64) -> Self {
        Self((key == 0).into())
    }
    fn whole(self) -> Option<i128> {
        Some(self.small_whole().into())
    }
    fn small_whole(self) -> i64 {
        self.0.min(1).into()
    }
    fn nearest(whole: i64) -> Self {
        Self(whole as u8)
    }
    fn equals(self, other: Self) -> bool {
        self.0.min(1) == other.0
    }
}

/// IEEE half precision.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Half(u16);

/// The top half of an `f32`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Brain(u16);

/// Moves an exponent from the bias of a half to that of an `f32`.
const HALF_BIAS: f32 = (1u128 << (127 - 15)) as f32;

fn widen_half(Half(bits): Half) -> f64 {
    let (sign, size) = (u32::from(bits & 0x8000) << 16, u32::from(bits & 0x7fff) << 13);
    let beyond_finite = if bits & 0x7c00 == 0x7c00 { f32::INFINITY.to_bits() } else { 0 };
    (f32::from_bits(sign | size | beyond_finite) * HALF_BIAS).into()
}

fn narrow_half(value: f32) -> Half {
    let bits = (value / HALF_BIAS).to_bits();
    Half((bits >> 16) as u16 & 0x8000 | (bits >> 13) as u16 & 0x7fff)
}

macro_rules! floats {
    ($($type:ty: $bits:ty, infinity $infinity:expr, $widen:expr, $nearest:expr;)*) => {$(
        impl Scalar for $type {
            fn to_f64(self) -> f64 {
                $widen(self)
            }
            fn key(self) -> u64 {
                let (bits, sign): ($bits, $bits) = (bytemuck::cast(self), !(<$bits>::MAX >> 1));
                // Negative values count up from the key of zero, which -0.0 therefore shares.
                (if bits >= sign { bits } else { sign - bits }).into()
            }
            fn from_key(key: u64) -> Self {
                let (key, sign) = (key as $bits, !(<$bits>::MAX >> 1));
                bytemuck::cast(if key > sign { key } else { sign - key })
            }
            fn is_finite(self) -> bool {
                bytemuck::cast::<_, $bits>(self) & $infinity != $infinity
            }
            fn whole(self) -> Option<i128> {
                let value = self.to_f64();
                let in_range = (i64::MIN as f64..u64::MAX as f64).contains(&value);
                (in_range && value as i128 as f64 == value).then_some(value as i128)
            }
            fn small_whole(self) -> i64 {
                // Adding this rounds to an integer and leaves it in the low bits.
                const SHIFT: f64 = (3u64 << 51) as f64;
                let value = self.to_f64();
                let shifted = value + SHIFT;
                let exact = (shifted - SHIFT == value) & (value.abs() < (1u64 << 51) as f64);
                let whole = shifted.to_bits().wrapping_sub(SHIFT.to_bits()) as i64;
                if exact { whole } else { NOT_SMALL }
            }
            fn nearest(whole: i64) -> Self {
                $nearest(whole as f64)
            }
            fn equals(self, other: Self) -> bool {
                self.to_f64() == other.to_f64()
            }
        }
    )*};
}
floats! {
    f64: u64, infinity 0x7ff << 52, f64::from, f64::from;
    f32: u32, infinity 0xff << 23, f64::from, |value| value as f32;
    Half: u16, infinity 0x1f << 10, widen_half, |value| narrow_half(value as f32);
    Brain: u16, infinity 0xff << 7,
        |Brain(bits)| f64::from(f32::from_bits(u32::from(bits) << 16)),
        |value| Brain(((value as f32).to_bits() >> 16) as u16);
}
