//! Scores as the integers that kernels order them by.

use bytemuck::Pod;
use fearless_simd::{Simd, prelude::*, u32x8, u64x8};

/// Keys that one vector comparison looks at.
pub const WINDOW: usize = 8;

/// A score as an integer that falls as the score rises, so ascending keys are falling thresholds.
pub trait Key: Pod + Ord + Send + Sync {
    const MAX: Self;
    fn narrow(key: u64) -> Self;
    fn wide(self) -> u64;
    /// How many of the window are smaller, and whether one is equal.
    fn compare<S: Simd>(self, simd: S, window: &[Self; WINDOW]) -> (u32, bool);
}

macro_rules! keys {
    ($($type:ty: $vector:ident),*) => {$(
        impl Key for $type {
            const MAX: Self = <$type>::MAX;
            fn narrow(key: u64) -> Self {
                key as Self
            }
            fn wide(self) -> u64 {
                self.into()
            }
            #[inline(always)]
            fn compare<S: Simd>(self, simd: S, window: &[Self; WINDOW]) -> (u32, bool) {
                let (window, own) = ($vector::from_slice(simd, window), $vector::splat(simd, self));
                (window.simd_lt(own).to_bitmask().count_ones(), window.simd_eq(own).any_true())
            }
        }
    )*};
}
keys!(u32: u32x8, u64: u64x8);
