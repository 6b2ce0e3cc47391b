//! Draws bootstrap replicates, and sums each one's rows into cells.

use bytemuck::Zeroable;
use rand_distr::{Binomial, Distribution};
use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

use crate::error::{Error, Result};
use crate::memory;
use crate::pool::{self, TASK_ROWS};
use crate::rank::{AreaFloats, Sides, Sweep, Wanted};

/// What a replicate draws with replacement, as often as there are such things.
#[derive(Clone, Copy)]
pub enum Units<'a> {
    Rows,
    /// Whole clusters: that of each row, and how many there are.
    Clusters(&'a [u32], usize),
    /// Rows that each stand for this many identical ones.
    Copies(&'a [u64]),
}

/// Rows that each add their weight to one cell.
#[derive(Clone, Copy)]
pub struct Bootstrap<'a> {
    /// One per replicate. The same seed draws the same units, which is what pairs two models.
    pub seeds: &'a [[u8; 32]],
    pub units: Units<'a>,
    pub cells: &'a [u32],
    pub weights: Option<&'a [f64]>,
    pub width: usize,
}

impl Bootstrap<'_> {
    /// The sums of each replicate.
    pub fn sums(&self) -> Result<Vec<f64>> {
        let mut sums = memory::zeroed(self.seeds.len().saturating_mul(self.width))?;
        self.run(sums.chunks_mut(self.width.max(1)), |out, found| out.copy_from_slice(found))?;
        Ok(sums)
    }

    /// The areas of each replicate, where cells are the negatives and positives of falling levels.
    pub fn areas(&self, wanted: Wanted) -> Result<Vec<AreaFloats>> {
        let mut areas = memory::zeroed(self.seeds.len())?;
        self.run(areas.iter_mut(), |out, sums| {
            let levels = || {
                sums.as_chunks()
                    .0
                    .iter()
                    .map(|&[negative, positive]| Sides::new(positive, negative))
            };
            let totals = levels().fold(Sides::zeroed(), |total, level| total + level);
            let mut sweep = Sweep::new(wanted, Sides::zeroed(), totals);
            levels().for_each(|level| sweep.step(level));
            *out = sweep.areas.to_floats();
        })?;
        Ok(areas)
    }

    fn run<O>(
        &self,
        outs: impl ExactSizeIterator<Item = O> + Send,
        finish: impl Fn(O, &[f64]) + Sync,
    ) -> Result<()> {
        let rows = self.cells.len();
        let (units, consistent) = match self.units {
            Units::Rows => (rows, true),
            Units::Clusters(of_row, count) => {
                (count, of_row.len() == rows && of_row.iter().all(|&c| (c as usize) < count))
            }
            Units::Copies(copies) => (rows, copies.len() == rows),
        };
        let in_range = self.cells.iter().all(|&cell| (cell as usize) < self.width);
        if !(consistent && in_range && self.weights.is_none_or(|weights| weights.len() == rows)) {
            return Err(Error::Argument {
                argument: "the rows to resample".into(),
                problem: "do not line up",
            });
        }
        let threads = (self.seeds.len() * rows / TASK_ROWS).max(1);
        pool::run(
            threads,
            outs.zip(self.seeds),
            <(Vec<_>, Vec<_>)>::default,
            |(drawn, sums), (out, seed)| {
                let (drawn, sums) =
                    (memory::cleared(drawn, units)?, memory::cleared(sums, self.width)?);
                self.draw(Xoshiro256PlusPlus::from_seed(*seed), drawn);

                for (row, &cell) in self.cells.iter().enumerate() {
                    let unit = if let Units::Clusters(of_row, _) = self.units {
                        of_row[row] as usize
                    } else {
                        row
                    };
                    let times = drawn[unit] as i64 as f64;
                    sums[cell as usize] +=
                        self.weights.map_or(times, |weights| times * weights[row]);
                }
                finish(out, sums);
                Ok(())
            },
        )?;
        Ok(())
    }

    /// Counts into the zeroed `drawn` how often each unit is drawn.
    fn draw(&self, mut random: Xoshiro256PlusPlus, drawn: &mut [u64]) {
        if let Units::Copies(copies) = self.units {
            // A multinomial draw, as a chain of binomial ones.
            let mut rows_left: u64 = copies.iter().sum();
            let mut draws_left = rows_left;
            for (drawn, &copies) in drawn.iter_mut().zip(copies) {
                let share = Binomial::new(draws_left, copies as f64 / rows_left as f64);
                *drawn = share.map_or(0, |share| share.sample(&mut random));
                (rows_left, draws_left) = (rows_left - copies, draws_left - *drawn);
            }
        } else {
            for _ in 0..drawn.len() {
                drawn[((u128::from(random.next_u64()) * drawn.len() as u128) >> 64) as usize] += 1;
            }
        }
    }
}
