//! Picks the instruction set at run time, and holds the inner loops that kernels share.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fearless_simd::{Level, Simd, prelude::*, u32x16};

/// The levels that this CPU can run, best first.
static LEVELS: LazyLock<Vec<(&str, Level)>> = LazyLock::new(|| {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let levels = [
        best.as_avx512().map(|token| ("avx512", Level::Avx512(token))),
        best.as_avx2().map(|token| ("avx2", Level::Avx2(token))),
        best.as_sse4_2().map(|token| ("sse4.2", Level::Sse4_2(token))),
        Some(("baseline", Level::baseline())),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let levels = [Some(("baseline", best))];
    levels.into_iter().flatten().collect()
});
static CHOSEN: AtomicUsize = AtomicUsize::new(0);

#[inline]
pub fn level() -> Level {
    LEVELS[CHOSEN.load(Relaxed)].1
}

pub fn level_names() -> Vec<&'static str> {
    LEVELS.iter().map(|(name, _)| *name).collect()
}

/// Switches to another level, so that tests reach each one. False if the CPU lacks it.
pub fn set_level(name: &str) -> bool {
    let found = LEVELS.iter().position(|(known, _)| *known == name);
    found.inspect(|&index| CHOSEN.store(index, Relaxed)).is_some()
}

/// Compiles the body once per level and runs the best. Whatever it calls must be inlined.
macro_rules! vectorized {
    (|$simd:ident| $body:expr) => {
        fearless_simd::dispatch!($crate::simd::level(), $simd => $body)
    };
    ($body:expr) => {
        fearless_simd::dispatch!($crate::simd::level(), _simd => $body)
    };
}
pub(crate) use vectorized;

pub const CACHE_LINE: usize = 64;
/// The 64-bit values in the widest vector.
pub const LANES: usize = 8;

/// Starts loading memory that will be read soon. The range need not be valid.
#[inline(always)]
pub fn prefetch(start: *const u8, bytes: usize) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..bytes).step_by(CACHE_LINE) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: SSE is part of x86-64, and a prefetch never faults, whatever the address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(start.wrapping_add(offset).cast()) }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (start, bytes);
}

/// A loop unrolled by hand, for bodies whose bounds checks keep the compiler from doing it.
#[inline(always)]
pub fn for_each_row(rows: usize, mut body: impl FnMut(usize)) {
    const GROUP: usize = 8;
    for group in 0..rows / GROUP {
        for offset in 0..GROUP {
            body(group * GROUP + offset);
        }
    }
    for row in rows / GROUP * GROUP..rows {
        body(row);
    }
}

/// Replaces each index by its entry in the table. Scalar loads beat vector gathers at this.
#[inline(never)]
pub fn look_up(indices: &mut [u32], table: &[u32]) {
    let (groups, rest) = indices.as_chunks_mut::<8>();
    for group in groups {
        group.iter_mut().for_each(|index| *index = table[*index as usize]);
    }
    rest.iter_mut().for_each(|index| *index = table[*index as usize]);
}

/// The first `N` values, or all of them and then zeros.
#[inline(always)]
pub fn padded<T: Copy + Default, const N: usize>(values: &[T]) -> [T; N] {
    match values.first_chunk() {
        Some(&first) => first,
        None => std::array::from_fn(|index| values.get(index).copied().unwrap_or_default()),
    }
}

/// Replaces each count by the sum up to and including it. Returns the largest count.
#[inline(always)]
pub fn running_totals<S: Simd>(simd: S, counts: &mut [u32]) -> u32 {
    let (groups, rest) = counts.as_chunks_mut::<16>();
    let (mut total, mut largest) = (0, u32x16::splat(simd, 0));
    for group in groups {
        let mut sums = u32x16::from_slice(simd, group);
        largest = largest.max(sums);
        sums += sums.shift_elements_right::<1>(0);
        sums += sums.shift_elements_right::<2>(0);
        sums += sums.shift_elements_right::<4>(0);
        sums += sums.shift_elements_right::<8>(0);
        (sums + total).store_slice(group);
        total += sums[15];
    }
    rest.iter_mut().fold(largest.reduce_max(), |largest, count| {
        let own = *count;
        total += own;
        *count = total;
        largest.max(own)
    })
}
