//! Numbers the distinct values of a column by sorting, which beats hashing when they are many.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::index::Index;
use super::item::{Item, Reader, Source, Tag};
use super::partition::Partition;
use crate::column::{Column, Label, Scalar, with_scalar};
use crate::error::Result;
use crate::{memory, pool};

type Row = Item<u64, (), i64>;
/// Takes a bucket's number and sorted rows, and may give back keys.
type Visit<'a> = dyn Fn(usize, &[Row]) -> Result<Vec<u64>> + Sync + 'a;

/// Every row as a negative one, tagged with its number.
impl Source<u64, (), i64> for Column<'_> {
    fn rows(&self) -> usize {
        self.cells()
    }

    fn key(&self, row: usize) -> u64 {
        Column::key(self, row)
    }

    fn reader(&self) -> Reader<'_, u64, (), i64> {
        Box::new(|start, block| {
            block.positive.fill(0);
            self.keys(start, block.keys)?;
            i64::read(None, start, block.tags)
        })
    }
}

/// The distinct integers of a column, rising, and each row's position among them.
pub fn distinct_integers(column: Column) -> Result<(Vec<Label>, Vec<u32>)> {
    let (dtype, partition) = (column.dtype()?, Partition::<u64, (), i64>::by_key(&column)?);
    let each_bucket = |visit: &Visit| {
        let new_state = || (Vec::new(), Index::default());
        pool::map(0..partition.buckets.len(), new_state, |(buffer, index), bucket| {
            visit(bucket, index.sort(partition.runs(bucket, false).gather(buffer)?)?)
        })
    };
    let keys = each_bucket(&|_, sorted| {
        let mut keys = memory::collect(sorted.iter().map(|row| row.key))?;
        keys.dedup();
        keys.shrink_to_fit();
        Ok(keys)
    })?;
    // Keys fall as values rise, so the last bucket holds the first positions.
    let (mut labels, mut ends) = (Vec::new(), vec![0; keys.len()]);
    for (keys, end) in keys.iter().zip(&mut ends).rev() {
        let value = |&key: &u64| with_scalar!(dtype, T => T::from_key(key).whole());
        memory::reserve(&mut labels, keys.len())?;
        labels.extend(keys.iter().rev().filter_map(value).map(Label::Whole));
        *end = u32::try_from(labels.len()).map_err(|_| memory::too_large::<Label>(labels.len()))?;
    }
    let codes = memory::zeroed::<AtomicU32>(column.cells())?;
    each_bucket(&|bucket, sorted| {
        let (mut code, mut last) = (ends[bucket], None);
        for row in sorted {
            (code, last) = (code - u32::from(last != Some(row.key)), Some(row.key));
            codes[row.tag as usize].store(code, Relaxed);
        }
        Ok(Vec::new())
    })?;
    Ok((labels, codes.into_iter().map(AtomicU32::into_inner).collect()))
}
