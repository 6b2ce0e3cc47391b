//! Sums along the rows of a block of a matrix, and the check that they are 1.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fearless_simd::{Simd, f64x8, prelude::*, u64x8};

use crate::column::Upcoming;
use crate::simd::{LANES, vectorized};
use crate::sum::sum;

/// `cells` must go on for a vector after the last row. Unless those are finite, its sum is NaN.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub cells: &'a [f64],
    pub width: usize,
    pub len: usize,
}

impl Rows<'_> {
    pub fn sums(self, sums: &mut [f64], upcoming: Upcoming) {
        let (groups, rest) = sums.as_chunks_mut::<LANES>();
        vectorized!(|simd| {
            let in_row = self.last_vector(simd);
            for (group, first) in groups.iter_mut().zip((0..).step_by(LANES)) {
                self.group(simd, first, in_row, upcoming).0.store_slice(group);
            }
        });
        for (total, row) in rest.iter_mut().rev().zip((0..self.len).rev()) {
            *total = sum(self.row(row));
        }
    }

    fn row(&self, row: usize) -> &[f64] {
        &self.cells[row * self.width..][..self.width]
    }

    /// The last vector of a row runs on into the next, whose cells count for 0.
    #[inline(always)]
    fn last_vector<S: Simd>(self, simd: S) -> f64x8<S> {
        f64x8::from_fn(simd, |lane| f64::from(u8::from(lane <= (self.width - 1) % LANES)))
    }

    /// The sums of eight rows, which share one reduction across lanes, and the largest bits read.
    #[inline(always)]
    fn group<S: Simd>(
        self,
        simd: S,
        first_row: usize,
        last_vector: f64x8<S>,
        upcoming: Upcoming,
    ) -> (f64x8<S>, u64x8<S>) {
        let (width, whole) = (self.width, (self.width - 1) / LANES);
        let (first, mut rows, mut sums) =
            (first_row * width, [&[][..]; LANES], [last_vector; LANES]);
        let mut largest = [u64x8::splat(simd, 0); 2];
        for row in 0..LANES {
            let start = first + row * width;
            rows[row] =
                &self.cells[start..start + (whole + 1) * LANES].as_chunks::<LANES>().0[..=whole];
            let cells = f64x8::from_slice(simd, &rows[row][whole]);
            (sums[row], largest[row % 2]) =
                (last_vector * cells, largest[row % 2].max(cells.to_bits()));
        }
        #[expect(clippy::needless_range_loop, reason = "it indexes each row, not the rows")]
        for vector in 0..whole {
            upcoming.fetch(first + vector * Upcoming::STEP);
            for row in 0..LANES {
                let cells = f64x8::from_slice(simd, &rows[row][vector]);
                (sums[row], largest[row % 2]) =
                    (sums[row] + cells, largest[row % 2].max(cells.to_bits()));
            }
        }
        (whole * LANES..width).for_each(|line| upcoming.fetch_one(first + line * LANES));
        for len in [4, 2, 1] {
            for pair in 0..len {
                let (a, b) = (sums[2 * pair], sums[2 * pair + 1]);
                sums[pair] = a.unzip_low(b) + a.unzip_high(b);
            }
        }
        (sums[0], largest[0].max(largest[1]))
    }
}

/// Notes whether any row of probabilities misses a sum of 1 by more than a tolerance.
pub struct UnitSums {
    tolerance: f64,
    missed: AtomicBool,
}

impl UnitSums {
    pub fn new(tolerance: f64) -> Self {
        Self { tolerance, missed: AtomicBool::new(false) }
    }

    pub fn were_missed(&self) -> bool {
        self.missed.load(Relaxed)
    }

    /// Also visits each row, so that the visits overlap the wait for memory. False unless every
    /// value read lies from +0.0 to 1, which are the floats whose bits are at most those of 1.
    #[inline(always)]
    pub fn check(&self, rows: Rows, upcoming: Upcoming, mut visit: impl FnMut(usize)) -> bool {
        let (mut furthest, mut largest) = vectorized!(|simd| {
            let (mut furthest, mut largest) = (f64x8::splat(simd, 0.0), u64x8::splat(simd, 0));
            let in_row = rows.last_vector(simd);
            for first in (0..rows.len / LANES).map(|group| group * LANES) {
                let (sums, bits) = rows.group(simd, first, in_row, upcoming);
                (furthest, largest) = (furthest.max((sums - 1.0).abs()), largest.max(bits));
                (0..LANES).for_each(|row| visit(first + row));
            }
            (furthest.reduce_max(), largest.reduce_max())
        });
        for row in rows.len - rows.len % LANES..rows.len {
            furthest = furthest.max((sum(rows.row(row)) - 1.0).abs());
            largest =
                rows.row(row).iter().fold(largest, |largest, cell| largest.max(cell.to_bits()));
            visit(row);
        }
        if furthest > self.tolerance {
            self.missed.store(true, Relaxed);
        }
        largest <= 1f64.to_bits()
    }
}
