//! Sums per cell for a whole stack of groups or bootstrap replicates at once.

use bytemuck::Zeroable;
use rand_distr::{Binomial, Distribution};
use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

use crate::column::{BLOCK, Classes, Column, Dtype, Label, LabelReader, Window};
use crate::error::{Error, Result};
use crate::pool::{self, TASK_ROWS};
use crate::rank::{AreaFloats, Sides, Sweep, Wanted, distinct_integers};
use crate::sum::{Weight, add_tables};
use crate::{count, memory};

/// The sorted classes of a column, and each label's position among them.
pub fn factorize(column: Column) -> Result<(Vec<Label>, Vec<u32>)> {
    if holds_many_scattered_integers(column) {
        return distinct_integers(column);
    }
    let classes = count::classes(column, usize::MAX)?;
    encode(column, &classes).map(|codes| (classes, codes))
}

/// Whether a sample has next to no repeats, over a range too wide for a table: hashed ids.
fn holds_many_scattered_integers(column: Column) -> bool {
    const SAMPLE: usize = 1 << 10;
    const WIDEST_TABLE: usize = 1 << 22;
    let rows = column.cells();
    if rows < 16 * SAMPLE || column.dtype().map_or(true, Dtype::is_float) {
        return false;
    }
    let mut keys: Vec<_> = (0..SAMPLE).map(|index| column.key(index * (rows / SAMPLE))).collect();
    keys.sort_unstable();
    keys.dedup();
    keys.len() > SAMPLE - SAMPLE / 32
        && keys[keys.len() - 1] - keys[0] > rows.min(WIDEST_TABLE) as u64
}

/// Each label's position in `labels`, which must list them all.
pub fn encode(column: Column, labels: &[Label]) -> Result<Vec<u32>> {
    let limit = labels.len() as u32;
    let Some((window, positions)) = positions_in_window(labels)? else {
        let classes = Classes::listed(labels)?;
        return pool::fill_blocks(column.cells(), || {
            let mut reader = LabelReader::new(column, &classes);
            move |start, codes: &mut [u32]| reader.read_listed(start, codes, limit)
        });
    };
    let (classes, positions) = (Classes::new(window), &positions[..]);
    pool::fill_blocks(column.cells(), || {
        let mut reader = LabelReader::new(column, &classes);
        move |start, codes: &mut [u32]| {
            reader.read(start, codes)?;
            codes
                .iter_mut()
                .for_each(|code| *code = positions.get(*code as usize).map_or(limit, |&at| at));
            match codes.iter().position(|&code| code == limit) {
                Some(row) => Err(column.unexpected_label(start + row, limit)),
                None => Ok(()),
            }
        }
    })
}

/// For sorted numbers with a few gaps, a table of positions takes the place of hashing.
fn positions_in_window(labels: &[Label]) -> Result<Option<(Window, Vec<u32>)>> {
    let [Label::Whole(first), .., Label::Whole(last)] = *labels else { return Ok(None) };
    let len = usize::try_from(last - first + 1).unwrap_or(0);
    let window = Window::new(first, len);
    if len <= labels.len()
        || len > 16 * labels.len()
        || labels.iter().any(|label| window.code(label).is_none())
    {
        return Ok(None);
    }
    let mut positions = memory::filled(len, labels.len() as u32)?;
    for (code, position) in labels.iter().filter_map(|label| window.code(label)).zip(0..) {
        positions[code as usize] = position;
    }
    Ok(Some((window, positions)))
}

/// The weight in each of `width` cells of each group in `groups`. Other rows are skipped.
pub fn group_sums(
    codes: Column,
    cells: Option<Column>,
    weights: Option<Column>,
    groups: std::ops::Range<usize>,
    width: usize,
) -> Result<Vec<f64>> {
    let (rows, len) = (codes.shared_cells(&[cells, weights])?, groups.len().saturating_mul(width));
    let task_rows = pool::rows_per_table(rows, len);
    let parts = pool::map(
        pool::spans(0..rows, task_rows),
        || (),
        |(), rows| {
            let mut sums = memory::zeroed::<f64>(len)?;
            let (mut group, mut cell, mut weight) = ([0; BLOCK], [0; BLOCK], [0.0; BLOCK]);
            for block in pool::spans(rows, BLOCK) {
                let (start, len) = (block.start, block.len());
                codes.small_wholes(start, &mut group[..len])?;
                cells.map_or(Ok(()), |cells| cells.small_wholes(start, &mut cell[..len]))?;
                f64::read(weights, start, &mut weight[..len])?;
                for row in 0..len {
                    let (group, cell) =
                        ((group[row] as usize).wrapping_sub(groups.start), cell[row] as usize);
                    if group < groups.len() && cell < width {
                        sums[group * width + cell] += weight[row];
                    }
                }
            }
            Ok(sums)
        },
    )?;
    Ok(add_tables(parts))
}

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
