//! A row as the ranking kernels move it around, and where such rows come from.

use bytemuck::Zeroable;

use crate::column::{BLOCK, Column, Key, Truth};
use crate::error::Result;
use crate::pool;
use crate::sum::{Count, Weight};

#[derive(Clone, Copy, Zeroable)]
pub struct Item<K, W, T = ()> {
    pub key: K,
    pub weight: W,
    pub tag: T,
}

impl<K, W, T> Item<K, W, T> {
    /// Whether the key is all there is to it.
    pub const IS_BARE: bool = size_of::<Self>() == size_of::<K>();
}

/// Something carried along with a row.
pub trait Tag: Copy + Zeroable + Send + Sync + 'static {
    /// Tags from a column of codes, or the row numbers if there is none.
    fn read(codes: Option<Column>, start: usize, out: &mut [Self]) -> Result<()>;
}

impl Tag for () {
    fn read(_: Option<Column>, _: usize, _: &mut [Self]) -> Result<()> {
        Ok(())
    }
}

impl Tag for i64 {
    fn read(codes: Option<Column>, start: usize, out: &mut [Self]) -> Result<()> {
        match codes {
            Some(codes) => return codes.small_wholes(start, out),
            None => out.iter_mut().zip(start as i64..).for_each(|(tag, row)| *tag = row),
        }
        Ok(())
    }
}

/// Something for the positive class and for the negative one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Zeroable)]
pub struct Sides<T> {
    pub positive: T,
    pub negative: T,
}

impl<T> Sides<T> {
    pub fn new(positive: T, negative: T) -> Self {
        Self { positive, negative }
    }

    pub fn map<U>(self, convert: impl Fn(T) -> U) -> Sides<U> {
        Sides::new(convert(self.positive), convert(self.negative))
    }
}

impl<C: Count> std::ops::Add for Sides<C> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::new(self.positive + other.positive, self.negative + other.negative)
    }
}

/// Up to `BLOCK` rows, field by field.
pub struct Block<'a, K, W, T> {
    pub keys: &'a mut [K],
    pub weights: &'a mut [W],
    pub tags: &'a mut [T],
    /// 1 for a positive row, else 0.
    pub positive: &'a mut [u8],
}

/// Fills a block from some row on.
pub type Reader<'a, K, W, T> = Box<dyn FnMut(usize, &mut Block<K, W, T>) -> Result<()> + Send + 'a>;

pub trait Source<K, W, T = ()>: Sync {
    fn rows(&self) -> usize;
    /// The key of one row, unchecked: for samples.
    fn key(&self, row: usize) -> u64;
    fn reader(&self) -> Reader<'_, K, W, T>;
}

/// True labels with their scores. Matrices count as one long vector.
#[derive(Clone, Copy)]
pub struct Scored<'a> {
    pub truth: &'a Truth<'a>,
    pub scores: Column<'a>,
    pub weights: Option<Column<'a>>,
    pub tags: Option<Column<'a>>,
}

impl<'a> Scored<'a> {
    pub fn new(
        truth: &'a Truth<'a>,
        scores: Column<'a>,
        weights: Option<Column<'a>>,
    ) -> Result<Self> {
        truth.column.shared_cells(&[Some(scores), weights])?;
        scores.dtype()?;
        Ok(Self { truth, scores, weights, tags: None })
    }

    pub fn with_tags(self, tags: Column<'a>) -> Result<Self> {
        self.scores.shared_cells(&[Some(tags)])?;
        Ok(Self { tags: Some(tags), ..self })
    }

    /// Checks every row as ranking it would, and gives 1 for each positive one, else 0.
    pub fn checked_flags(&self) -> Result<Vec<u8>> {
        pool::fill_blocks(self.scores.cells(), || {
            let (mut truth, mut values) = (self.truth.reader(), [0.0; BLOCK]);
            move |start, flags: &mut [u8]| {
                truth.positives(start, flags)?;
                self.scores.floats(start, &mut values[..flags.len()])?;
                f64::read(self.weights, start, &mut values[..flags.len()])
            }
        })
    }
}

impl<K: Key, W: Weight, T: Tag> Source<K, W, T> for Scored<'_> {
    fn rows(&self) -> usize {
        self.scores.cells()
    }

    fn key(&self, row: usize) -> u64 {
        self.scores.key(row)
    }

    fn reader(&self) -> Reader<'_, K, W, T> {
        let mut truth = self.truth.reader();
        Box::new(move |start, block| {
            truth.positives(start, block.positive)?;
            self.scores.keys(start, block.keys)?;
            W::read(self.weights, start, block.weights)?;
            T::read(self.tags, start, block.tags)
        })
    }
}

/// Rows that are already in memory, and how many positive ones lead them.
impl<K: Key, W: Weight> Source<K, W> for (&[Item<K, W>], usize) {
    fn rows(&self) -> usize {
        self.0.len()
    }

    fn key(&self, row: usize) -> u64 {
        self.0[row].key.wide()
    }

    fn reader(&self) -> Reader<'_, K, W, ()> {
        Box::new(|start, block| {
            for ((key, weight), item) in
                block.keys.iter_mut().zip(&mut *block.weights).zip(&self.0[start..])
            {
                (*key, *weight) = (item.key, item.weight);
            }
            let positives = self.1.saturating_sub(start).min(block.keys.len());
            block.positive[..positives].fill(1);
            block.positive[positives..].fill(0);
            Ok(())
        })
    }
}
