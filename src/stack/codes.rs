//! Numbers the rows of a column by the position of their value among the distinct ones.

use crate::column::{
    BLOCK, Classes, Column, Label, LabelReader, NOT_SMALL, Window, sorted_classes,
};
use crate::count::renumber;
use crate::error::Result;
use crate::memory;
use crate::pool::{self, TASK_ROWS};
use crate::rank::{Numbered, number_if_many};
use crate::simd::{for_each_row, vectorized};

/// Sorted values; as plain integers if they all fit.
pub enum Distinct {
    Integers(Vec<i64>),
    Labels(Vec<Label>),
}

impl Distinct {
    fn of(labels: Vec<Label>) -> Result<Self> {
        let small = |label: &Label| match label {
            Label::Whole(value) => i64::try_from(*value).ok(),
            Label::Text(_) => None,
        };
        if labels.iter().any(|label| small(label).is_none()) {
            return Ok(Self::Labels(labels));
        }
        memory::collect(labels.iter().map(|label| small(label).unwrap_or(0))).map(Self::Integers)
    }
}

/// The distinct values of a column, and each row's position among them.
pub fn factorize(column: Column) -> Result<(Distinct, Vec<u32>)> {
    column.shared_cells(&[])?;
    if let Some((first, span)) = narrow_span(column)? {
        return by_bitmap(column, first, span);
    }
    let (sorted, mut codes) = match number_if_many(column)? {
        Some((labels, codes)) => (sorted_classes(labels)?, codes),
        None => by_dictionary(column)?,
    };
    let mut positions = memory::zeroed(sorted.len())?;
    sorted.iter().zip(0..).for_each(|((_, code), position)| positions[*code as usize] = position);
    renumber(&mut codes, &positions)?;
    Ok((Distinct::of(memory::collect(sorted.into_iter().map(|(label, _)| label))?)?, codes))
}

fn by_dictionary(column: Column) -> Result<Numbered> {
    let classes = Classes::new(Window::default());
    let codes = pool::fill_blocks(column.cells(), || {
        let mut reader = LabelReader::new(column, &classes);
        move |start, codes: &mut [u32]| reader.read(start, codes)
    })?;
    Ok((classes.into_sorted(|_| true)?, codes))
}

/// The lowest value and the length of the range, if a bit for each takes less room than the codes.
fn narrow_span(column: Column) -> Result<Option<(i64, usize)>> {
    if column.dtype().is_err() {
        return Ok(None);
    }
    let rows = column.cells();
    let widest = rows.saturating_mul(16).min(u32::MAX as usize) as u64;
    let join = |a: (i64, i64), b: (i64, i64)| (a.0.min(b.0), a.1.max(b.1));
    let bounds = pool::map(
        pool::spans(0..rows, TASK_ROWS),
        || [0; BLOCK],
        |values, rows| {
            pool::spans(rows, BLOCK).try_fold((i64::MAX, i64::MIN), |bounds, block| {
                let values = &mut values[..block.len()];
                column.small_wholes(block.start, values)?;
                Ok(vectorized!(values.iter().fold(bounds, |bounds, &at| join(bounds, (at, at)))))
            })
        },
    )?;
    let bounds = bounds.into_iter().reduce(join);
    let narrow = bounds.filter(|&(low, high)| high != NOT_SMALL && high.abs_diff(low) < widest);
    Ok(narrow.map(|(low, high)| (low, high.abs_diff(low) as usize + 1)))
}

/// Marks each value with a bit, which stays in cache where a table would not. A value's position
/// is then the number of bits before its own.
fn by_bitmap(column: Column, first: i64, span: usize) -> Result<(Distinct, Vec<u32>)> {
    let (rows, words) = (column.cells(), span.div_ceil(64));
    let distance = move |value: i64| (value.wrapping_sub(first) as usize).min(span - 1);
    let tasks = pool::spans(0..rows, TASK_ROWS);
    let (_, bitmaps) = pool::run((rows / words).max(1), tasks, Vec::new, |bitmap, rows| {
        let (bitmap, mut values) = (memory::scratch::<u64>(bitmap, words)?, [0; BLOCK]);
        // Groups numbered without gaps soon all show, and later rows then add nothing.
        if words <= BLOCK
            && bitmap.iter().map(|bits| bits.count_ones() as usize).sum::<usize>() == span
        {
            return Ok(());
        }
        for block in pool::spans(rows, BLOCK) {
            column.small_wholes(block.start, &mut values[..block.len()])?;
            for_each_row(
                block.len().min(BLOCK),
                #[inline(always)]
                |row| {
                    let bit = distance(values[row]);
                    bitmap[bit / 64] |= 1 << (bit % 64);
                },
            );
        }
        Ok(())
    })?;
    let (mut distinct, mut ranked) = (Vec::new(), memory::zeroed::<(u64, u32)>(words)?);
    for (word, ranked) in ranked.iter_mut().enumerate() {
        let mut bits = bitmaps.iter().filter_map(|own| own.get(word)).fold(0, |all, own| all | own);
        *ranked = (bits, distinct.len() as u32);
        while bits != 0 {
            memory::push(
                &mut distinct,
                first + 64 * word as i64 + i64::from(bits.trailing_zeros()),
            )?;
            bits &= bits - 1;
        }
    }
    let has_gaps = distinct.len() < span;
    let codes = pool::fill_blocks(rows, || {
        let (ranked, mut values) = (&ranked[..], [0; BLOCK]);
        move |start, codes: &mut [u32]| {
            column.small_wholes(start, &mut values[..codes.len()])?;
            vectorized!({
                codes
                    .iter_mut()
                    .zip(&values)
                    .for_each(|(code, &value)| *code = distance(value) as u32);
                for code in codes.iter_mut().filter(|_| has_gaps) {
                    let (bits, before) = ranked[*code as usize / 64];
                    *code = before + (bits & ((1 << (*code % 64)) - 1)).count_ones();
                }
            });
            Ok(())
        }
    })?;
    Ok((Distinct::Integers(distinct), codes))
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
