//! What a row adds to a statistic, and float sums whose order of additions is fixed.

use std::ops::{Add, AddAssign, Mul, Sub};

use bytemuck::Zeroable;

use crate::column::Column;
use crate::error::Result;

/// A number of rows (`u64`) or their total weight (`f64`).
pub trait Count:
    Copy
    + Zeroable
    + PartialEq
    + Add<Output = Self>
    + AddAssign
    + Mul<Output = Self>
    + Sub<Output = Self>
    + Send
    + Sync
    + 'static
{
    /// What a table cell holds until a row reaches it.
    const UNTOUCHED: Self;
    fn is_touched(self) -> bool;
    fn to_f64(self) -> f64;
    fn from_f64(value: f64) -> Self;
    fn from_u64(value: u64) -> Self;
    fn cast<C: Count>(self) -> C;
}

impl Count for u64 {
    const UNTOUCHED: Self = 0;
    fn is_touched(self) -> bool {
        self != 0
    }
    fn to_f64(self) -> f64 {
        // The signed conversion is one instruction on every CPU.
        self as i64 as f64
    }
    fn from_f64(value: f64) -> Self {
        value as u64
    }
    fn from_u64(value: u64) -> Self {
        value
    }
    fn cast<C: Count>(self) -> C {
        C::from_u64(self)
    }
}

impl Count for f64 {
    /// Weights are never -0.0, so any addition changes this: rows of weight 0 still leave a trace.
    const UNTOUCHED: Self = -0.0;
    fn is_touched(self) -> bool {
        self.to_bits() != Self::UNTOUCHED.to_bits()
    }
    fn to_f64(self) -> f64 {
        self
    }
    fn from_f64(value: f64) -> Self {
        value
    }
    fn from_u64(value: u64) -> Self {
        value.to_f64()
    }
    fn cast<C: Count>(self) -> C {
        C::from_f64(self)
    }
}

/// The weight of one row. `()` stands for 1 and takes no space, so unweighted kernels pay nothing.
pub trait Weight: Copy + Zeroable + Send + Sync + 'static {
    type Count: Count;
    /// A count that is as small as fewer than 2^32 rows allow, so that more of them stay cached.
    type Compact: Copy + Zeroable + AddAssign + Into<Self::Count> + Send;
    const IS_UNIT: bool;
    fn count(self) -> Self::Count;
    fn compact(self) -> Self::Compact;
    fn read(weights: Option<Column>, start: usize, out: &mut [Self]) -> Result<()>;
}

impl Weight for () {
    type Count = u64;
    type Compact = u32;
    const IS_UNIT: bool = true;
    fn count(self) -> u64 {
        1
    }
    fn compact(self) -> u32 {
        1
    }
    fn read(_: Option<Column>, _: usize, _: &mut [Self]) -> Result<()> {
        Ok(())
    }
}

impl Weight for f64 {
    type Count = f64;
    type Compact = f64;
    const IS_UNIT: bool = false;
    fn count(self) -> f64 {
        self
    }
    fn compact(self) -> f64 {
        self
    }
    fn read(weights: Option<Column>, start: usize, out: &mut [Self]) -> Result<()> {
        match weights {
            Some(column) => return column.floats(start, out),
            None => out.fill(1.0),
        }
        Ok(())
    }
}

/// A sum that keeps what its additions round away, so that its error does not grow with its length.
#[derive(Clone, Copy, Default)]
pub struct Running {
    sum: f64,
    lost: f64,
}

impl Running {
    pub fn plus(self, value: f64) -> Self {
        let sum = self.sum + value;
        let added = sum - self.sum;
        Self { sum, lost: self.lost + ((self.sum - (sum - added)) + (value - added)) }
    }

    pub fn total(self) -> f64 {
        if self.sum.is_finite() { self.sum + self.lost } else { self.sum }
    }
}

/// Enough independent sums to hide the latency of an addition in the widest vectors.
const STRIPES: usize = 16;

/// The sum of `term(a, b)` over two slices, in the same order at every vector width.
#[inline(always)]
pub fn sum_pairs<A: Copy, B: Copy>(a: &[A], b: &[B], term: impl Fn(A, B) -> f64) -> f64 {
    let ((a_groups, a_rest), (b_groups, b_rest)) =
        (a.as_chunks::<STRIPES>(), b.as_chunks::<STRIPES>());
    let mut stripes = [0.0; STRIPES];
    for (a, b) in a_groups.iter().zip(b_groups) {
        for lane in 0..STRIPES {
            stripes[lane] += term(a[lane], b[lane]);
        }
    }
    let mut total = 0.0;
    for (&a, &b) in a_rest.iter().zip(b_rest) {
        total += term(a, b);
    }
    if a_groups.is_empty() {
        return total;
    }
    let [total_of_stripes] = halved(halved::<4, 2>(halved::<8, 4>(halved::<STRIPES, 8>(stripes))));
    total + total_of_stripes
}

#[inline(always)]
fn halved<const FROM: usize, const TO: usize>(sums: [f64; FROM]) -> [f64; TO] {
    std::array::from_fn(|lane| sums[lane] + sums[lane + TO])
}

#[inline(always)]
pub fn sum(values: &[f64]) -> f64 {
    sum_pairs(values, values, |value, _| value)
}

/// Adds each row's `amount` to the cell that it names.
#[inline(never)]
pub fn add_to_cells<C: AddAssign, I: Copy + Into<u32>, W: Copy>(
    cells: &mut [C],
    indices: &[I],
    weights: &[W],
    amount: impl Fn(W) -> C,
) {
    let mut add = |index: I, weight: W| cells[index.into() as usize] += amount(weight);
    // Unrolled by hand, because the bounds checks keep the compiler from doing it.
    let ((groups, rest), (weight_groups, rest_weights)) =
        (indices.as_chunks::<8>(), weights[..indices.len()].as_chunks::<8>());
    for (indices, weights) in groups.iter().zip(weight_groups) {
        (0..8).for_each(|row| add(indices[row], weights[row]));
    }
    rest.iter().zip(rest_weights).for_each(|(&index, &weight)| add(index, weight));
}

/// The cell-by-cell sum of tables, in order. Empty ones, from idle threads, are skipped.
pub fn add_tables<C: Copy + AddAssign>(tables: impl IntoIterator<Item = Vec<C>>) -> Vec<C> {
    let add = |mut totals: Vec<C>, table: Vec<C>| {
        totals.iter_mut().zip(table).for_each(|(total, count)| *total += count);
        totals
    };
    tables.into_iter().filter(|table| !table.is_empty()).reduce(add).unwrap_or_default()
}
