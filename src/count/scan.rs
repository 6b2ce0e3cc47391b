//! The counting pass: checks labels, discovers classes and fills a table, all at once.

use std::ops::Range;

use super::many::{Positions, positions_if_many};
use super::survey::Survey;
use super::tables::Table;
use crate::column::{BLOCK, Chunk, Classes, Column, Dtype, Label, LabelReader};
use crate::error::Result;
use crate::pool::{self, TASK_ROWS};
use crate::simd::vectorized;
use crate::sum::{Count, Weight};

/// The most flags per block. Wide labels get fewer, so that both columns keep streaming.
const FLAG_BLOCK: usize = 4096;

#[derive(Clone, Copy)]
pub struct Labelled<'a> {
    pub truth: Column<'a>,
    pub predicted: Column<'a>,
    pub weights: Option<Column<'a>>,
}

/// Counts the first `cells` labels.
pub fn scan<W: Weight, T: Table<W::Count>>(input: Labelled, cells: usize) -> Result<(Classes, T)> {
    let survey = Survey::new(&[input.truth, input.predicted], cells, T::longest_window(cells));
    if survey.met_many_labels()
        && cells == input.truth.cells()
        && let Some(Positions { labels, rows }) = positions_if_many(input.truth, input.predicted)?
    {
        let chunks = rows.each_ref().map(|codes| [Chunk::from_slice(codes, Dtype::U32)]);
        let (truth, predicted) = (
            Column { chunks: &chunks[0], ..input.truth },
            Column { chunks: &chunks[1], ..input.predicted },
        );
        let survey = Survey { classes: Classes::standing_for(labels)?, pair: None };
        return scan_surveyed::<W, T>(Labelled { truth, predicted, ..input }, cells, survey);
    }
    scan_surveyed::<W, T>(input, cells, survey)
}

fn scan_surveyed<W: Weight, T: Table<W::Count>>(
    input: Labelled,
    cells: usize,
    Survey { classes, pair }: Survey,
) -> Result<(Classes, T)> {
    let codes = classes.codes();
    let new_table = || T::new(codes, cells);
    let new_scanner = || Scanner {
        input,
        classes: &classes,
        readers: [input.truth, input.predicted].map(|column| LabelReader::new(column, &classes)),
        pair: pair.filter(|_| W::IS_UNIT),
        table: None,
    };
    let rows_per_table = pool::rows_per_table(cells, T::cells(codes, cells));
    let task_rows = if W::IS_UNIT { pool::task_size(cells, TASK_ROWS) } else { rows_per_table };
    let tasks = pool::spans(0..cells, task_rows);
    let (per_task, scanners) =
        pool::run(cells.div_ceil(rows_per_table), tasks, new_scanner, |scanner, rows| {
            let mut table = scanner.table.take().map_or_else(new_table, Ok)?;
            for (part, rows) in pool::spans(rows, TASK_ROWS).enumerate() {
                if part > 0 {
                    pool::check_interrupt()?;
                }
                scanner.count::<W>(rows, &mut table)?;
            }
            scanner.table = Some(table);
            // Floats must add up in an order that does not depend on which thread took which task.
            Ok(scanner.table.take_if(|_| !W::IS_UNIT))
        })?;
    let mut tables = per_task.into_iter().chain(scanners.into_iter().map(|s| s.table)).flatten();
    let mut total = tables.next().map_or_else(new_table, Ok)?;
    tables.try_for_each(|table| total.merge(table))?;
    drop(tables);
    Ok((classes, total))
}

struct Scanner<'a, T> {
    input: Labelled<'a>,
    classes: &'a Classes,
    readers: [LabelReader<'a>; 2],
    /// Dropped once a block holds a third label.
    pair: Option<[i64; 2]>,
    table: Option<T>,
}

impl<T> Scanner<'_, T> {
    fn count<W: Weight>(&mut self, mut rows: Range<usize>, table: &mut T) -> Result<()>
    where
        T: Table<W::Count>,
    {
        if let Some(pair) = self.pair {
            let counts = self.count_two_labels(pair, &mut rows);
            let code = |flag: usize| self.classes.code(Label::Whole(pair[flag].into()));
            for (cell, &count) in counts.iter().enumerate().filter(|(_, count)| **count > 0) {
                table.add_pair(code(cell / 2)?, code(cell % 2)?, count.cast())?;
            }
            if rows.is_empty() {
                return Ok(());
            }
            self.pair = None;
        }
        let (mut truth, mut predicted, mut weights) =
            ([0; 2 * BLOCK], [0; 2 * BLOCK], [W::zeroed(); 2 * BLOCK]);
        // Longer blocks cost less per row, but with weights too they would crowd the cache.
        let block_rows = if W::IS_UNIT { 2 * BLOCK } else { BLOCK };
        for block in pool::spans(rows, block_rows) {
            let len = block.len();
            self.readers[0].read(block.start, &mut truth[..len])?;
            self.readers[1].read(block.start, &mut predicted[..len])?;
            W::read(self.input.weights, block.start, &mut weights[..len])?;
            let columns = [self.input.truth, self.input.predicted];
            let upcoming = columns.map(|column| column.upcoming(block.start + 5 * block_rows / 2));
            table.add(&mut truth[..len], &mut predicted[..len], &weights[..len], upcoming)?;
        }
        Ok(())
    }

    /// The 2 x 2 matrix of the leading blocks that hold only `pair`, which leave `rows`.
    /// Three sums stand in for the table, and vectorise where increments do not.
    fn count_two_labels(&self, pair: [i64; 2], rows: &mut Range<usize>) -> [u64; 4] {
        let Labelled { truth, predicted, .. } = self.input;
        let size = |column: Column| column.dtype().map_or(1, |dtype| dtype.size());
        let block_rows = (4 * FLAG_BLOCK / size(truth).max(size(predicted))).min(FLAG_BLOCK);
        let (mut t, mut p) = ([0; FLAG_BLOCK], [0; FLAG_BLOCK]);
        let mut counts = [0; 4];
        for block in pool::spans(rows.clone(), block_rows) {
            let (t, p) = (&mut t[..block.len()], &mut p[..block.len()]);
            if !(truth.flags(block.start, pair, t) && predicted.flags(block.start, pair, p)) {
                break;
            }
            let [positives, alarms, hits] = flag_sums(t, p);
            counts[0] += block.len() as u64 + hits - positives - alarms;
            counts[1] += alarms - hits;
            counts[2] += positives - hits;
            counts[3] += hits;
            rows.start = block.end;
        }
        counts
    }
}

/// How many flags are set in `truth`, in `predicted` and in both.
#[inline]
pub fn flag_sums(truth: &[u8], predicted: &[u8]) -> [u64; 3] {
    // Bytes that are 0 or 1 can be added eight at a time, 255 times before one overflows.
    const PART: usize = 8 * 248;
    let add_bytes = |word: u64| {
        let pairs = (word & 0x00ff_00ff_00ff_00ff) + (word >> 8 & 0x00ff_00ff_00ff_00ff);
        pairs.wrapping_mul(0x0001_0001_0001_0001) >> 48
    };
    vectorized!({
        let mut totals = [0; 3];
        for (truth, predicted) in truth.chunks(PART).zip(predicted.chunks(PART)) {
            let ((t_words, t_rest), (p_words, p_rest)) = (truth.as_chunks(), predicted.as_chunks());
            let mut sums = [0; 3];
            let mut add = |t: u64, p: u64| sums = [sums[0] + t, sums[1] + p, sums[2] + (t & p)];
            for (&t, &p) in t_words.iter().zip(p_words) {
                add(u64::from_le_bytes(t), u64::from_le_bytes(p));
            }
            for (&t, &p) in t_rest.iter().zip(p_rest) {
                add(t.into(), p.into());
            }
            for (total, sum) in totals.iter_mut().zip(sums) {
                *total += add_bytes(sum);
            }
        }
        totals
    })
}
