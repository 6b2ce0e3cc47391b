//! Draws bootstrap replicates, and sums each one's rows into cells.

use bytemuck::Zeroable;
use rand_distr::{Binomial, Distribution};
use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

use crate::error::{Error, Result};
use crate::memory;
use crate::pool::{self, TASK_ROWS};
use crate::rank::{AreaFloats, Sides, Sweep, Wanted};
use crate::simd::for_each_row;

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
        let consistent = match self.units {
            Units::Rows => true,
            Units::Clusters(of_row, count) => {
                of_row.len() == rows && of_row.iter().all(|&c| (c as usize) < count)
            }
            Units::Copies(copies) => copies.len() == rows,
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
                let sums = memory::cleared(sums, self.width)?;
                self.replicate(Xoshiro256PlusPlus::from_seed(*seed), drawn, sums)?;
                finish(out, sums);
                Ok(())
            },
        )?;
        Ok(())
    }

    /// Adds one replicate to the zeroed `sums`.
    fn replicate(
        &self,
        mut random: Xoshiro256PlusPlus,
        drawn: &mut Vec<u32>,
        sums: &mut [f64],
    ) -> Result<()> {
        match self.units {
            Units::Rows => {
                let drawn = draw(random, memory::cleared(drawn, self.cells.len())?);
                self.add(sums, |row| drawn[row].into());
            }
            Units::Clusters(of_row, count) => {
                let drawn = draw(random, memory::cleared(drawn, count)?);
                self.add(sums, |row| drawn[of_row[row] as usize].into());
            }
            Units::Copies(copies) => {
                // A multinomial draw, as a chain of binomial ones.
                let mut rows_left: u64 = copies.iter().sum();
                let mut draws_left = rows_left;
                self.add(sums, |row| {
                    let share = Binomial::new(draws_left, copies[row] as f64 / rows_left as f64);
                    let times = share.map_or(0, |share| share.sample(&mut random));
                    (rows_left, draws_left) = (rows_left - copies[row], draws_left - times);
                    times as f64
                });
            }
        }
        Ok(())
    }

    /// Adds each row, in order, as many `times` as it was drawn.
    fn add(&self, sums: &mut [f64], mut times: impl FnMut(usize) -> f64) {
        let (cells, weights) = (self.cells, self.weights);
        for_each_row(
            cells.len(),
            #[inline(always)]
            |row| {
                sums[cells[row] as usize] +=
                    times(row) * weights.map_or(1.0, |weights| weights[row])
            },
        );
    }
}

/// Counts into the zeroed `drawn` how often each unit is drawn.
fn draw(mut random: Xoshiro256PlusPlus, drawn: &mut [u32]) -> &[u32] {
    let units = drawn.len();
    for_each_row(
        units,
        #[inline(always)]
        |_| drawn[((u128::from(random.next_u64()) * units as u128) >> 64) as usize] += 1,
    );
    drawn
}
