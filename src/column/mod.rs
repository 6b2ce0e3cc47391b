//! The one way in for data: a borrowed column, read in checked blocks.

mod classes;
mod key;
mod labels;
mod numbers;
mod scalar;
mod text;
mod tokens;
mod truth;

use std::ops::Range;

pub use classes::{Classes, Label, Window, sorted_classes};
pub use key::{Key, WINDOW};
pub use labels::LabelReader;
pub use numbers::{Encoding, Grid, Numbers, Upcoming};
pub(crate) use scalar::with_scalar;
pub use scalar::{Brain, Dtype, Flag, Half, NOT_SMALL, Scalar};
pub use text::Text;
pub use tokens::StringCodes;
pub use truth::{Truth, TruthReader};

use crate::error::{Error, Fault, Result};

/// Rows per block: the blocks of all of a kernel's columns fit in the first-level cache.
pub const BLOCK: usize = 256;

#[derive(Debug, Clone)]
pub enum Data<'a> {
    Numbers(Numbers<'a>),
    Text(Text<'a>),
    /// Labels that were decoded beforehand.
    Labels(&'a [Label]),
    /// A categorical: positions in `values`. Negative codes and those in `missing` have no value.
    Coded {
        codes: Numbers<'a>,
        values: Vec<Chunk<'a>>,
        missing: Vec<usize>,
    },
}

/// The cells of a column that are stored together.
#[derive(Debug, Clone)]
pub struct Chunk<'a> {
    pub cells: Range<usize>,
    pub data: Data<'a>,
}

impl<'a> Chunk<'a> {
    pub fn from_slice<T: Scalar>(values: &'a [T], dtype: Dtype) -> Self {
        let numbers = Numbers::native(Grid::from_slice(values, 1), dtype);
        Self { cells: 0..values.len(), data: Data::Numbers(numbers) }
    }

    /// The chunk that holds the value at a position within this one, and the position there.
    fn resolve(&self, index: usize) -> std::result::Result<(&Self, usize), Fault> {
        let Data::Coded { codes, values, missing } = &self.data else { return Ok((self, index)) };
        let code = with_scalar!(codes.dtype, T => codes.get::<T>(index).small_whole());
        let code = usize::try_from(code).ok().filter(|code| missing.binary_search(code).is_err());
        let code = code.ok_or(Fault::Missing)?;
        let chunk = values.get(chunk_at(values, code)).ok_or(Fault::Corrupt)?;
        chunk.resolve(code - chunk.cells.start)
    }

    /// The label at a position within this chunk.
    fn label(&self, index: usize) -> std::result::Result<Label, Fault> {
        match &self.data {
            Data::Numbers(numbers) => with_scalar!(numbers.dtype, T => {
                let value = numbers.get::<T>(index);
                value.whole().map(Label::Whole).ok_or(Fault::NotLabel(value.to_f64()))
            }),
            Data::Text(text) => text.decode(index).map(Label::Text),
            Data::Labels(labels) => labels[index].try_clone(),
            Data::Coded { .. } => self.resolve(index).and_then(|(chunk, index)| chunk.label(index)),
        }
    }
}

#[inline]
fn chunk_at(chunks: &[Chunk], cell: usize) -> usize {
    match chunks {
        [first, ..] if cell < first.cells.end => 0,
        _ => chunks.partition_point(|chunk| chunk.cells.end <= cell),
    }
}

/// `Numbers::map` across a column's chunks, compiled for each dtype. Returns early on text.
macro_rules! convert {
    ($column:expr, $start:expr, $out:expr, |$value:ident| $converted:expr) => {{
        let mut accepted = true;
        $column.pieces($start, $out, |chunk, at, out| {
            let numbers = $column.numbers(chunk)?;
            accepted &= with_scalar!(numbers.dtype, T => {
                numbers.map(at, out, |$value: T| $converted)
            });
            Ok(())
        })?;
        accepted
    }};
}

/// A vector or matrix, whose cells are numbered row by row. Its chunks cover them without gaps.
#[derive(Debug, Clone, Copy)]
pub struct Column<'a> {
    pub name: &'a str,
    pub width: usize,
    pub chunks: &'a [Chunk<'a>],
}

impl<'a> Column<'a> {
    pub fn new(name: &'a str, chunks: &'a [Chunk<'a>]) -> Self {
        Self { name, width: 1, chunks }
    }

    pub fn cells(&self) -> usize {
        self.chunks.last().map_or(0, |chunk| chunk.cells.end)
    }

    pub fn rows(&self) -> usize {
        self.cells() / self.width.max(1)
    }

    pub fn fault(&self, cell: usize, fault: Fault) -> Error {
        if fault == Fault::NoRoom {
            // Even the argument's name might not fit.
            return Error::Memory { bytes: 0 };
        }
        Error::Value { argument: self.name.into(), row: cell / self.width.max(1), fault }
    }

    pub fn unexpected_label(&self, cell: usize, classes: u32) -> Error {
        let fault = |label: Label| {
            self.fault(cell, Fault::UnexpectedLabel { label: label.to_string(), classes })
        };
        self.label(cell).map_or_else(|error| error, fault)
    }

    pub fn unusable(&self, problem: &'static str) -> Error {
        Error::Argument { argument: self.name.into(), problem }
    }

    /// The number of rows, once it is known to be positive and shared with `others`.
    pub fn shared_rows(&self, others: &[Option<Column>]) -> Result<usize> {
        if let Some(other) = others.iter().flatten().find(|other| other.rows() != self.rows()) {
            let arguments = [self.name.into(), other.name.into()];
            return Err(Error::Length { arguments, rows: [self.rows(), other.rows()] });
        }
        match self.rows() {
            0 => Err(self.unusable("is empty; at least one row is needed")),
            rows => Ok(rows),
        }
    }

    /// As `shared_rows`, for columns that are read cell by cell.
    pub fn shared_cells(&self, others: &[Option<Column>]) -> Result<usize> {
        self.shared_rows(others)?;
        match others.iter().flatten().find(|other| other.width != self.width) {
            Some(other) => Err(other.unusable("has the wrong number of columns")),
            None => Ok(self.cells()),
        }
    }

    fn numbers<'c>(&self, chunk: &'c Chunk<'a>) -> Result<&'c Numbers<'a>> {
        match &chunk.data {
            Data::Numbers(numbers) => Ok(numbers),
            _ => Err(self.unusable("must hold numbers")),
        }
    }

    /// The type of a column of numbers.
    pub fn dtype(&self) -> Result<Dtype> {
        self.chunks.first().map_or(Ok(Dtype::F64), |chunk| Ok(self.numbers(chunk)?.dtype))
    }

    /// The one chunk of a matrix's column.
    pub fn column(&self, index: usize) -> Result<[Chunk<'a>; 1]> {
        let [whole] = self.chunks else { return Err(self.unusable("must be a matrix")) };
        Ok([Chunk {
            cells: 0..self.rows(),
            data: Data::Numbers(self.numbers(whole)?.column(index)),
        }])
    }

    /// Calls `read` with each chunk under `out`, the position within it, and its share of `out`.
    #[inline]
    fn pieces<O>(
        &self,
        mut start: usize,
        mut out: &mut [O],
        mut read: impl FnMut(&'a Chunk<'a>, usize, &mut [O]) -> Result<()>,
    ) -> Result<()> {
        for chunk in &self.chunks[chunk_at(self.chunks, start)..] {
            let (piece, rest) = out.split_at_mut(out.len().min(chunk.cells.end - start));
            if !piece.is_empty() {
                read(chunk, start - chunk.cells.start, piece)?;
            }
            if rest.is_empty() {
                break;
            }
            (start, out) = (chunk.cells.end, rest);
        }
        Ok(())
    }

    /// Finite numbers as `f64`, with -0.0 as 0.0.
    pub fn floats(&self, start: usize, out: &mut [f64]) -> Result<()> {
        let finite = convert!(self, start, out, |value| (value.to_f64() + 0.0, value.is_finite()));
        if finite { Ok(()) } else { Err(self.first_refused(start, out.len(), f64::is_finite)) }
    }

    /// Numbers from 0 to 1.
    pub fn probabilities(&self, start: usize, out: &mut [f64]) -> Result<()> {
        #[expect(clippy::manual_range_contains, reason = "a short circuit would not vectorise")]
        let is_probability = |value: f64| (value >= 0.0) & (value <= 1.0);
        let fine =
            convert!(self, start, out, |value| (value.to_f64(), is_probability(value.to_f64())));
        if fine { Ok(()) } else { Err(self.first_refused(start, out.len(), is_probability)) }
    }

    /// Numbers as `f64`, NaN and infinities included.
    pub fn raw_floats(&self, start: usize, out: &mut [f64]) -> Result<()> {
        convert!(self, start, out, |value| (value.to_f64(), true));
        Ok(())
    }

    /// Finite numbers as keys, which fall as the numbers rise. `K` must be wide enough.
    pub fn keys<K: Key>(&self, start: usize, out: &mut [K]) -> Result<()> {
        let finite =
            convert!(self, start, out, |value| (K::narrow(value.key()), value.is_finite()));
        if finite { Ok(()) } else { Err(self.first_refused(start, out.len(), f64::is_finite)) }
    }

    /// Values as they are stored, which must be as `T`. Categories give their values.
    pub fn values<T: Scalar>(&self, start: usize, out: &mut [T]) -> Result<()> {
        self.pieces(start, out, |chunk, at, out| {
            if let Data::Numbers(numbers) = &chunk.data {
                numbers.decode(at, out);
                return Ok(());
            }
            for (out, index) in out.iter_mut().zip(at..) {
                let found = chunk
                    .resolve(index)
                    .map_err(|fault| self.fault(chunk.cells.start + index, fault))?;
                *out = self.numbers(found.0)?.get(found.1);
            }
            Ok(())
        })
    }

    /// For loading the cells from `start` on while a kernel is busy with earlier ones.
    pub fn upcoming(&self, start: usize) -> Upcoming {
        match self.chunks.get(chunk_at(self.chunks, start)) {
            Some(Chunk { cells, data: Data::Numbers(numbers) }) => {
                numbers.grid.upcoming(start - cells.start)
            }
            _ => Upcoming::NOTHING,
        }
    }

    /// Cells that are stored as a slice of `f64`, where they lie and unchecked.
    pub fn stored_floats(&self, start: usize, len: usize) -> Option<&'a [f64]> {
        let [Chunk { data: Data::Numbers(numbers), .. }] = self.chunks else { return None };
        numbers.as_slice().filter(|_| numbers.dtype == Dtype::F64)?.get(start..start + len)
    }

    /// The key of one cell, unchecked.
    pub fn key(&self, cell: usize) -> u64 {
        let chunk = &self.chunks[chunk_at(self.chunks, cell)];
        let Data::Numbers(numbers) = &chunk.data else { return 0 };
        with_scalar!(numbers.dtype, T => numbers.get::<T>(cell - chunk.cells.start).key())
    }

    #[cold]
    fn first_refused(&self, start: usize, len: usize, accept: impl Fn(f64) -> bool) -> Error {
        let mut value = [0.0];
        let refused =
            |&cell: &usize| self.raw_floats(cell, &mut value).is_err() || !accept(value[0]);
        let cell = (start..start + len).find(refused).unwrap_or(start);
        let fault = if value[0].is_finite() { Fault::NotProbability } else { Fault::NotFinite };
        self.fault(cell, fault(value[0]))
    }

    /// Numbers as `Scalar::small_whole` gives them.
    pub fn small_wholes(&self, start: usize, out: &mut [i64]) -> Result<()> {
        convert!(self, start, out, |value| (value.small_whole(), true));
        Ok(())
    }

    /// Writes each cell's position in `pair`. False, with `out` unusable, if anything else occurs.
    pub fn flags(&self, start: usize, pair: [i64; 2], out: &mut [u8]) -> bool {
        let mut binary = true;
        let read = self.pieces(start, out, |chunk, at, out| {
            let Data::Numbers(numbers) = &chunk.data else {
                binary = false;
                return Ok(());
            };
            binary &= with_scalar!(numbers.dtype, T => numbers.flags::<T>(at, pair, out));
            Ok(())
        });
        binary && read.is_ok()
    }

    /// The cells of a multilabel matrix, each 0 or 1.
    pub fn indicators(&self, start: usize, out: &mut [u8]) -> Result<()> {
        if self.flags(start, [0, 1], out) {
            return Ok(());
        }
        let bad = (start..start + out.len()).find(|&cell| !self.flags(cell, [0, 1], &mut [0]));
        Err(self.fault(bad.unwrap_or(start), Fault::NotIndicator))
    }

    /// The stored bytes of one cell, if it holds plain text that can be read.
    #[inline]
    pub fn text(&self, cell: usize) -> Option<&'a [u8]> {
        match &self.chunks[chunk_at(self.chunks, cell)] {
            Chunk { cells, data: Data::Text(text) } => text.bytes(cell - cells.start),
            _ => None,
        }
    }

    pub fn label(&self, cell: usize) -> Result<Label> {
        let chunk = &self.chunks[chunk_at(self.chunks, cell)];
        chunk.label(cell - chunk.cells.start).map_err(|fault| self.fault(cell, fault))
    }
}
