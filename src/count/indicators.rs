//! Counts for multilabel input: hits, misses and false alarms per label or per row.

use std::ops::Range;

use hashbrown::HashMap;

use super::scan::flag_sums;
use crate::column::{BLOCK, Column};
use crate::error::{Fault, Result};
use crate::simd::vectorized;
use crate::sum::{Count, Weight};
use crate::{memory, pool};

/// Cells of a dense matrix per block.
const TILE: usize = 4096;

/// Hits, misses and false alarms.
pub type Outcome = [u64; 3];

/// A matrix in compressed sparse row form, with no entry stored twice.
#[derive(Clone, Copy)]
pub struct Sparse<'a> {
    pub row_ends: Column<'a>,
    pub labels: Column<'a>,
    pub values: Column<'a>,
}

#[derive(Clone, Copy)]
pub enum Matrices<'a> {
    Dense([Column<'a>; 2]),
    Sparse { pair: [Sparse<'a>; 2], width: usize },
}

#[derive(Clone, Copy)]
pub struct Indicators<'a> {
    matrices: Matrices<'a>,
    weights: Option<Column<'a>>,
    rows: usize,
    pub width: usize,
    /// Cells or entries that a pass visits.
    pub work: usize,
}

impl<'a> Indicators<'a> {
    pub fn new(matrices: Matrices<'a>, weights: Option<Column<'a>>) -> Result<Self> {
        let (rows, width, work) = match matrices {
            Matrices::Dense([truth, predicted]) => {
                let cells = truth.shared_cells(&[Some(predicted)])?;
                (truth.shared_rows(&[weights])?, truth.width, cells / 4)
            }
            Matrices::Sparse { pair: [truth, predicted], width } => {
                let rows = truth.row_ends.shared_rows(&[Some(predicted.row_ends), weights])?;
                (rows, width, rows + truth.labels.cells() + predicted.labels.cells())
            }
        };
        Ok(Self { matrices, weights, rows, width, work })
    }

    /// Rows per task: a function of the input alone, so that weights add up in a fixed order.
    fn task_rows(&self) -> usize {
        let tasks = self.work.div_ceil(pool::rows_per_table(self.work, 8 * self.width));
        self.rows.div_ceil(tasks.max(1))
    }

    /// Four runs of one count per label: hits, misses, false alarms and the remaining rows.
    pub fn per_label<W: Weight>(&self) -> Result<Vec<W::Count>> {
        let tasks = pool::spans(0..self.rows, self.task_rows());
        let parts = pool::map(tasks, Reader::default, |reader, rows| {
            let mut counts = memory::zeroed(self.width)?;
            match self.matrices {
                Matrices::Dense(pair) if W::IS_UNIT => {
                    reader.count_dense(pair, rows, &mut counts)?
                }
                Matrices::Dense(pair) => {
                    reader.weigh_dense(pair, self.weights, rows, &mut counts)?
                }
                Matrices::Sparse { pair, .. } => {
                    self.count_sparse::<W>(reader, pair, rows, &mut counts)?
                }
            }
            Ok(counts)
        })?;
        let mut runs = memory::zeroed::<W::Count>(4 * self.width)?;
        for part in &parts {
            for (label, counts) in part.iter().enumerate() {
                (0..4).for_each(|run| runs[run * self.width + label] += counts[run]);
            }
        }
        Ok(runs)
    }

    fn count_sparse<W: Weight>(
        &self,
        reader: &mut Reader,
        pair: [Sparse; 2],
        rows: Range<usize>,
        counts: &mut [[W::Count; 4]],
    ) -> Result<()> {
        let (mut weights, mut total) = ([W::zeroed(); BLOCK], W::Count::UNTOUCHED);
        for block in pool::spans(rows, BLOCK) {
            W::read(self.weights, block.start, &mut weights[..block.len()])?;
            reader.sparse_entries(pair, self.width, block.clone(), |row, label, kind| {
                counts[label][kind] += weights[row].count();
            })?;
            weights[..block.len()].iter().for_each(|weight| total += weight.count());
        }
        for [hits, misses, alarms, neither] in counts {
            *neither = W::Count::from_f64(total.to_f64() - (*hits + *misses + *alarms).to_f64());
        }
        Ok(())
    }

    fn for_each_row(
        &self,
        reader: &mut Reader,
        rows: Range<usize>,
        mut visit: impl FnMut(usize, &[Outcome]) -> Result<()>,
    ) -> Result<()> {
        let block_rows = match self.matrices {
            Matrices::Dense(_) => (TILE / self.width).clamp(1, BLOCK),
            Matrices::Sparse { .. } => BLOCK,
        };
        let mut outcomes = [[0; 3]; BLOCK];
        for block in pool::spans(rows, block_rows) {
            let (start, outcomes) = (block.start, &mut outcomes[..block.len()]);
            match self.matrices {
                Matrices::Dense(pair) => {
                    let (truth, predicted) = reader.tile(pair, block)?;
                    let rows = truth.chunks(self.width).zip(predicted.chunks(self.width));
                    vectorized!(
                        for (outcome, (truth, predicted)) in outcomes.iter_mut().zip(rows) {
                            let [positives, alarms, hits] = flag_sums(truth, predicted);
                            *outcome = [hits, positives - hits, alarms - hits];
                        }
                    );
                }
                Matrices::Sparse { pair, width } => {
                    outcomes.fill([0; 3]);
                    reader.sparse_entries(pair, width, block, |row, _, kind| {
                        outcomes[row][kind] += 1
                    })?;
                }
            }
            visit(start, outcomes)?;
        }
        Ok(())
    }

    pub fn per_row(&self) -> Result<Vec<Outcome>> {
        let mut all = memory::zeroed(self.rows)?;
        let size = self.task_rows();
        let tasks = pool::spans(0..self.rows, size).zip(all.chunks_mut(size));
        pool::map(tasks, Reader::default, |reader, (rows, out)| {
            let first = rows.start;
            self.for_each_row(reader, rows, |start, outcomes| {
                out[start - first..][..outcomes.len()].copy_from_slice(outcomes);
                Ok(())
            })
        })?;
        Ok(all)
    }

    /// The distinct outcomes of rows, sorted, each with the weight of the rows that had it.
    pub fn row_outcomes<W: Weight>(&self) -> Result<Vec<(Outcome, W::Count)>> {
        type Tally<C> = HashMap<Outcome, C>;
        fn add<C: Count>(tally: &mut Tally<C>, outcome: Outcome, count: C) -> Result<()> {
            memory::reserve_entry(tally)?;
            *tally.entry(outcome).or_insert(C::UNTOUCHED) += count;
            Ok(())
        }
        let tasks = pool::spans(0..self.rows, self.task_rows());
        let parts = pool::map(tasks, Reader::default, |reader, rows| {
            let (mut tally, mut weights) = (Tally::new(), [W::zeroed(); BLOCK]);
            self.for_each_row(reader, rows, |start, outcomes| {
                W::read(self.weights, start, &mut weights[..outcomes.len()])?;
                outcomes.iter().zip(&weights).try_for_each(|(&o, w)| add(&mut tally, o, w.count()))
            })?;
            Ok(tally)
        })?;
        let mut total = Tally::new();
        parts
            .into_iter()
            .flatten()
            .try_for_each(|(outcome, count)| add(&mut total, outcome, count))?;
        let mut outcomes = memory::collect(total.into_iter())?;
        outcomes.sort_unstable_by_key(|(outcome, _)| *outcome);
        Ok(outcomes)
    }
}

/// One thread's buffers.
#[derive(Default)]
struct Reader {
    flags: [Vec<u8>; 2],
    labels: [Vec<i64>; 2],
    /// For each label, whether the current row has it and has not yet predicted it.
    open: Vec<u8>,
}

impl Reader {
    fn tile(&mut self, pair: [Column; 2], rows: Range<usize>) -> Result<(&[u8], &[u8])> {
        let (start, len) = (rows.start * pair[0].width, rows.len() * pair[0].width);
        for (column, flags) in pair.iter().zip(&mut self.flags) {
            column.indicators(start, memory::scratch(flags, len)?)?;
        }
        Ok((&self.flags[0][..len], &self.flags[1][..len]))
    }

    /// Adds whole tiles cell by cell in bytes, and folds those into labels before they overflow.
    fn count_dense<C: Count>(
        &mut self,
        pair: [Column; 2],
        rows: Range<usize>,
        counts: &mut [[C; 4]],
    ) -> Result<()> {
        let width = counts.len();
        let tile_rows = (TILE / width).clamp(1, rows.len().div_ceil(16));
        let mut sums = memory::zeroed::<u8>(3 * tile_rows * width)?;
        let (positives, rest) = sums.split_at_mut(tile_rows * width);
        let (alarms, hits) = rest.split_at_mut(tile_rows * width);
        let mut totals = memory::zeroed::<[u64; 3]>(width)?;
        for batch in pool::spans(rows.clone(), tile_rows * usize::from(u8::MAX)) {
            for tile in pool::spans(batch, tile_rows) {
                let (truth, predicted) = self.tile(pair, tile)?;
                let sums = positives.iter_mut().zip(&mut *alarms).zip(&mut *hits);
                vectorized!(for (((positives, alarms), hits), (t, p)) in
                    sums.zip(truth.iter().zip(predicted))
                {
                    (*positives, *alarms, *hits) = (*positives + t, *alarms + p, *hits + (t & p));
                });
            }
            for (kind, sums) in [&mut *positives, alarms, hits].into_iter().enumerate() {
                for row in sums.chunks(width) {
                    totals
                        .iter_mut()
                        .zip(row)
                        .for_each(|(total, &sum)| total[kind] += u64::from(sum));
                }
                sums.fill(0);
            }
        }
        for (counts, [positives, alarms, hits]) in counts.iter_mut().zip(totals) {
            let neither = rows.len() as u64 + hits - positives - alarms;
            *counts = [hits, positives - hits, alarms - hits, neither].map(C::from_u64);
        }
        Ok(())
    }

    fn weigh_dense<C: Count>(
        &mut self,
        pair: [Column; 2],
        weights: Option<Column>,
        rows: Range<usize>,
        counts: &mut [[C; 4]],
    ) -> Result<()> {
        let (width, mut block) = (counts.len(), [0.0; BLOCK]);
        for tile in pool::spans(rows, (TILE / width).clamp(1, BLOCK)) {
            f64::read(weights, tile.start, &mut block[..tile.len()])?;
            let (truth, predicted) = self.tile(pair, tile)?;
            for ((truth, predicted), &weight) in
                truth.chunks(width).zip(predicted.chunks(width)).zip(&block)
            {
                for ((counts, t), p) in counts.iter_mut().zip(truth).zip(predicted) {
                    counts[usize::from((2 * t + p) & 3 ^ 3)] += weight.cast();
                }
            }
        }
        Ok(())
    }

    /// Visits the hits (kind 0), misses (1) and false alarms (2) of a block of rows.
    fn sparse_entries(
        &mut self,
        pair: [Sparse; 2],
        width: usize,
        rows: Range<usize>,
        mut visit: impl FnMut(usize, usize, usize),
    ) -> Result<()> {
        let mut ends = [[0; BLOCK + 1]; 2];
        for side in 0..2 {
            let (labels, flags) = (&mut self.labels[side], &mut self.flags[side]);
            pair[side].read(rows.clone(), width, &mut ends[side][..=rows.len()], labels, flags)?;
        }
        let open = memory::scratch(&mut self.open, width + 1)?;
        for row in 0..rows.len() {
            let [truth, predicted] = [0, 1].map(|side| {
                &self.labels[side][ends[side][row] as usize..ends[side][row + 1] as usize]
            });
            truth.iter().for_each(|&label| open[label as usize] = 1);
            for &label in predicted.iter().filter(|&&label| (label as usize) < width) {
                let hit = std::mem::take(&mut open[label as usize]);
                visit(row, label as usize, 2 - 2 * usize::from(hit));
            }
            for &label in truth.iter().filter(|&&label| (label as usize) < width) {
                if std::mem::take(&mut open[label as usize]) == 1 {
                    visit(row, label as usize, 1);
                }
            }
        }
        Ok(())
    }
}

impl Sparse<'_> {
    /// The labels of a block of rows and where each row ends among them. Stored zeros get `width`.
    fn read(
        &self,
        rows: Range<usize>,
        width: usize,
        ends: &mut [i64],
        labels: &mut Vec<i64>,
        flags: &mut Vec<u8>,
    ) -> Result<()> {
        match rows.start.checked_sub(1) {
            Some(before) => self.row_ends.small_wholes(before, ends)?,
            None => self.row_ends.small_wholes(0, &mut ends[1..])?,
        }
        let (first, last) = (ends[0], ends[ends.len() - 1]);
        let stored = self.labels.cells().min(self.values.cells());
        let corrupt = || self.row_ends.fault(rows.start, Fault::Corrupt);
        if first < 0 || !ends.is_sorted() || last as usize > stored {
            return Err(corrupt());
        }
        ends.iter_mut().for_each(|end| *end -= first);
        let (first, len) = (first as usize, (last - first) as usize);
        let (labels, flags) = (memory::scratch(labels, len)?, memory::scratch(flags, len)?);
        self.labels.small_wholes(first, labels)?;
        if self.values.indicators(first, flags).is_err() {
            let odd = |entry: &usize| self.values.indicators(first + entry, &mut [0]).is_err();
            let entry = (0..len).find(odd).unwrap_or(0) as i64;
            let row = rows.start + ends[1..].partition_point(|&end| end <= entry);
            return Err(self.row_ends.fault(row, Fault::NotIndicator));
        }
        let valid =
            vectorized!(labels.iter_mut().zip(&*flags).fold(true, |valid, (label, &flag)| {
                let in_range = (*label as usize) < width;
                *label = if flag == 1 { *label } else { width as i64 };
                valid & in_range
            }));
        if valid { Ok(()) } else { Err(corrupt()) }
    }
}
