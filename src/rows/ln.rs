//! A natural logarithm that vectorises and gives the same bits on every CPU.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

/// 2/3, 2/5, 2/7, ... adjusted by a Chebyshev fit on the range of `s^2`, which saves two terms.
const SERIES: [f64; 7] = [
    0.666666666666667,
    0.39999999999899505,
    0.28571428625975487,
    0.22222211134795078,
    0.1818288912526188,
    0.1533172160055169,
    0.14616449685088906,
];

/// For positive, normal `x`; within two units in the last place. `shortfall` is `1 - x`, and may
/// hold digits that an `x` near 1 has lost.
#[inline(always)]
pub fn ln(x: f64, shortfall: f64) -> f64 {
    const MANTISSA_BITS: u32 = 52;
    // A small integer written into the low bits of this float is added to it.
    const INTEGER_HOLDER: f64 = (1u64 << MANTISSA_BITS) as f64;
    // x = m * 2^e with m between sqrt(1/2) and sqrt(2), so that values near 1 keep their digits.
    let shifted = x.to_bits() + (1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let e = f64::from_bits(INTEGER_HOLDER.to_bits() | shifted >> MANTISSA_BITS)
        - (INTEGER_HOLDER + 1023.0);
    let m = f64::from_bits((shifted & ((1 << MANTISSA_BITS) - 1)) + FRAC_1_SQRT_2.to_bits());
    // ln(m) = 2 * (s + s^3/3 + s^5/5 + ...), and s^2 < 0.03.
    let s = if e == 0.0 { -shortfall } else { m - 1.0 } / (m + 1.0);
    let (s2, s4) = (s * s, s * s * (s * s));
    let pair = |at: usize| SERIES[at] + s2 * SERIES[at + 1];
    let tail = pair(0) + s4 * (pair(2) + s4 * (pair(4) + s4 * SERIES[6]));
    e * LN_2 + (s * s2 * tail + 2.0 * s)
}

#[cfg(test)]
mod tests {
    #[test]
    fn agrees_with_the_standard_library() {
        let near_one = (1..5000).map(|step| 1.0 - f64::from(step) * f64::EPSILON);
        let spread = (0..200_000).map(|step| (-f64::from(step) * 2e-4).exp());
        for x in near_one.chain(spread).chain([f64::EPSILON, f64::MIN_POSITIVE]) {
            assert!(
                (super::ln(x, 1.0 - x) - x.ln()).abs() <= 2.0 * f64::EPSILON * x.ln().abs(),
                "ln({x})"
            );
        }
    }
}
