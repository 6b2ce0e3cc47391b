//! The log loss of rows, from the probability that each gave to what happened.

use super::ln::ln;
use crate::column::BLOCK;
use crate::simd::vectorized;

/// Products taken side by side. Each has a sixteenth of a block for factors, and no factor is
/// below 2^-52, so none underflows.
const PRODUCTS: usize = BLOCK / 16;

#[inline(always)]
fn clipped(probability: f64, margin: f64) -> f64 {
    let margin = margin.max(f64::EPSILON);
    let at_least = if probability < margin { margin } else { probability };
    if at_least > 1.0 - margin { 1.0 - margin } else { at_least }
}

#[inline(always)]
pub fn surprise(probability: f64, margin: f64) -> f64 {
    let probability = clipped(probability, margin);
    -ln(probability, 1.0 - probability)
}

/// Replaces a block of probabilities by values with the same sum as their surprises. Rows that
/// happen together have the product of their probabilities, which takes one logarithm.
pub fn pool_surprises(values: &mut [f64], margin: f64) {
    assert!(values.len() <= BLOCK);
    let (groups, rest) = values.as_chunks_mut::<PRODUCTS>();
    vectorized!({
        let (mut products, mut shortfalls) = ([1.0; PRODUCTS], [0.0; PRODUCTS]);
        for group in groups.iter_mut().map(std::mem::take) {
            for lane in 0..PRODUCTS {
                let probability = clipped(group[lane], margin);
                shortfalls[lane] += (1.0 - probability) * products[lane];
                products[lane] *= probability;
            }
        }
        if let Some(first) = groups.first_mut() {
            for lane in 0..PRODUCTS {
                first[lane] = -ln(products[lane], shortfalls[lane]);
            }
        }
        rest.iter_mut().for_each(|value| *value = surprise(*value, margin));
    });
}
