//! One ranking job per column of a matrix of scores.

use super::item::Scored;
use super::partition::MOST_UNSPLIT_ROWS;
use super::sweep::{AreaFloats, Wanted};
use crate::column::{Chunk, Column, Dtype, Label, Scalar, Truth, with_scalar};
use crate::error::Result;
use crate::simd::CACHE_LINE;
use crate::{memory, pool};

/// Up to this many rows, threads take whole columns; beyond it they share each one.
const MOST_UNSHARED_ROWS: usize = 1 << 21;
/// Rows whose cache lines stay in the first-level cache while each column is copied out of them.
const COPIED_ROWS: usize = 64;

/// Runs `job` on each column of `scores`, with that column's class as the positive one.
/// `labels` holds indicators shaped like the scores, or the column of each row's class.
pub fn for_each_column<R: Send>(
    labels: Column,
    scores: Column,
    weights: Option<Column>,
    job: impl Fn(Scored) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let (rows, dtype) = (labels.shared_rows(&[Some(scores)])?, scores.dtype()?);
    let run = |index: usize, own_scores: &[Chunk]| {
        let own_labels = labels.column(index.min(labels.width - 1))?;
        let column = Column::new(labels.name, &own_labels);
        let truth = match labels.width {
            1 => Truth::among_codes(column, scores.width).with_positive(Some(index)),
            _ => Truth::among(column, &[Label::Whole(0), Label::Whole(1)])?,
        };
        job(Scored::new(&truth, Column::new(scores.name, own_scores), weights)?)
    };
    if rows > MOST_UNSHARED_ROWS
        || scores.cells() <= MOST_UNSPLIT_ROWS
        || scores.width < 2 * pool::threads()
    {
        return (0..scores.width).map(|index| run(index, &scores.column(index)?)).collect();
    }
    // Columns that share cache lines are copied out together, so that each line is read once.
    let band = (CACHE_LINE / dtype.size()).min(scores.width.div_ceil(pool::threads()));
    let bands = pool::map(pool::spans(0..scores.width, band), Vec::new, |words, band| {
        let stride = (rows * dtype.size()).div_ceil(size_of::<u64>());
        let words = memory::scratch::<u64>(words, band.len() * stride)?;
        with_scalar!(dtype, T => copy_columns::<T>(scores, band.start, words.chunks_mut(stride)))?;
        let run_copy = |(index, words): (usize, &[u64])| {
            let bytes = &bytemuck::cast_slice(words)[..rows * dtype.size()];
            run(index, &[chunk_of(bytes, dtype)])
        };
        band.zip(words.chunks(stride)).map(run_copy).collect::<Result<Vec<R>>>()
    })?;
    Ok(bands.into_iter().flatten().collect())
}

fn chunk_of(bytes: &[u8], dtype: Dtype) -> Chunk<'_> {
    with_scalar!(dtype, T => Chunk::from_slice::<T>(bytemuck::cast_slice(bytes), dtype))
}

fn copy_columns<'a, T: Scalar>(
    scores: Column,
    first: usize,
    outs: impl Iterator<Item = &'a mut [u64]>,
) -> Result<()> {
    let copy =
        |(words, index)| Ok((bytemuck::cast_slice_mut::<u64, T>(words), scores.column(index)?));
    let mut copies = outs.zip(first..).map(copy).collect::<Result<Vec<_>>>()?;
    for block in pool::spans(0..scores.rows(), COPIED_ROWS) {
        for (out, column) in &mut copies {
            Column::new(scores.name, column).values(block.start, &mut out[block.clone()])?;
        }
    }
    Ok(())
}

impl Scored<'_> {
    /// `areas` as one row of a stack.
    pub fn area_floats(&self, wanted: Wanted) -> Result<AreaFloats> {
        match self.weights {
            Some(_) => Ok(self.areas::<f64>(wanted, None)?.to_floats()),
            None => Ok(self.areas::<u64>(wanted, None)?.to_floats()),
        }
    }
}
