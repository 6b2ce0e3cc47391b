//! Numbers the distinct labels of a column by sorting, which beats a dictionary when they are many.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

use hashbrown::DefaultHashBuilder;

use super::index::Index;
use super::item::{Reader, Source, Tag};
use super::partition::Partition;
use crate::column::{Column, Data, Label, Scalar, with_scalar};
use crate::error::{Error, Result};
use crate::memory;
use crate::pool::{self, TASK_ROWS};
use crate::simd::prefetch;

/// With more rows per label than about this, meeting each label once costs a dictionary little.
const MOST_ROWS_EACH: usize = 64;
const FIRST_SAMPLE: usize = 256;
/// About as many as can be on their way from memory at once.
const FETCHED_ROWS: usize = 32;

/// The distinct labels with their codes, in any order, and the code of each row.
pub type Numbered = (Vec<(Label, u32)>, Vec<u32>);

/// The labels of one bucket, and the stored bytes of those that are text, one after another.
#[derive(Default)]
struct Part {
    labels: Vec<(Label, u32)>,
    text: Vec<u8>,
    lengths: Vec<usize>,
}

/// Every row as a negative one, tagged with its number. The key of text is its hash.
struct Keyed<'a, H> {
    column: Column<'a>,
    hasher: Option<H>,
}

impl<H: BuildHasher + Sync> Source<u64, (), i64> for Keyed<'_, H> {
    fn rows(&self) -> usize {
        self.column.cells()
    }

    fn key(&self, row: usize) -> u64 {
        match &self.hasher {
            Some(hasher) => hasher.hash_one(self.column.text(row)),
            None => self.column.key(row),
        }
    }

    fn reader(&self) -> Reader<'_, u64, (), i64> {
        Box::new(|start, block| {
            block.positive.fill(0);
            match self.hasher {
                Some(_) => {
                    block.keys.iter_mut().zip(start..).for_each(|(key, row)| *key = self.key(row))
                }
                None => self.column.keys(start, block.keys)?,
            }
            i64::read(None, start, block.tags)
        })
    }
}

/// `None` leaves the job to a dictionary: the labels are few or are categories, two share a hash,
/// or one is bad and the first such must be found.
pub fn number_if_many(column: Column) -> Result<Option<Numbered>> {
    let hasher = match column.chunks.first().map(|chunk| &chunk.data) {
        Some(Data::Numbers(_)) => None,
        Some(Data::Text(_)) => Some(DefaultHashBuilder::default()),
        _ => return Ok(None),
    };
    let keyed = Keyed { column, hasher };
    if !keyed.has_many_labels()? {
        return Ok(None);
    }
    match keyed.number() {
        Err(Error::Value { .. }) => Ok(None),
        numbered => numbered,
    }
}

impl<H: BuildHasher + Sync> Keyed<'_, H> {
    /// The share of a sample that occurs once in it estimates the share of rows whose label it
    /// lacks, however skewed the labels are. The sample grows while that share stays large.
    fn has_many_labels(&self) -> Result<bool> {
        let (rows, largest) = (self.rows(), self.rows() / MOST_ROWS_EACH);
        if largest < 2 * FIRST_SAMPLE {
            return Ok(false);
        }
        let mut len = FIRST_SAMPLE;
        loop {
            let mut keys = memory::collect((0..len).map(|index| self.key(index * (rows / len))))?;
            keys.sort_unstable();
            let singles = keys.chunk_by(PartialEq::eq).filter(|same| same.len() == 1).count();
            if singles <= len / 4 || len == largest {
                return Ok(singles > len / 4);
            }
            len = largest.min(16 * len);
        }
    }

    fn number(&self) -> Result<Option<Numbered>> {
        const AHEAD: usize = 16;
        let partition = Partition::<u64, (), i64>::by_key(self)?;
        let (codes, codes_given) = (memory::zeroed::<AtomicU32>(self.rows())?, AtomicUsize::new(0));
        let new_state = || (Vec::new(), Index::default());
        let parts = pool::map(0..partition.buckets.len(), new_state, |(buffer, index), bucket| {
            let sorted = index.sort(partition.runs(bucket, false).gather(buffer)?)?;
            let mut firsts = memory::collect(sorted.iter().copied())?;
            firsts.dedup_by_key(|item| item.key);
            let end = codes_given.fetch_add(firsts.len(), Relaxed) + firsts.len();
            let end = i32::try_from(end).map_err(|_| memory::too_large::<Label>(end))? as u32;
            let (mut code, mut last) = (end, None);
            for (at, item) in sorted.iter().enumerate() {
                let ahead = sorted.get(at + AHEAD).unwrap_or(item).tag as usize;
                prefetch(codes.as_ptr().wrapping_add(ahead).cast(), 1);
                (code, last) = (code - u32::from(last != Some(item.key)), Some(item.key));
                codes[item.tag as usize].store(code, Relaxed);
            }
            let mut part = Part::default();
            for (item, code) in firsts.iter().zip((0..end).rev()) {
                let row = item.tag as usize;
                memory::push(&mut part.labels, (self.label(item.key, row)?, code))?;
                if let Some(text) = self.hasher.as_ref().and_then(|_| self.column.text(row)) {
                    memory::reserve(&mut part.text, text.len())?;
                    part.text.extend_from_slice(text);
                    memory::push(&mut part.lengths, text.len())?;
                }
            }
            Ok(part)
        })?;
        drop(partition);
        let codes: Vec<_> = codes.into_iter().map(AtomicU32::into_inner).collect();
        let count = codes_given.into_inner();
        if self.hasher.is_some() && !self.texts_agree(&codes, count, &parts)? {
            return Ok(None);
        }
        let mut labels = Vec::new();
        memory::reserve(&mut labels, count)?;
        labels.extend(parts.into_iter().flat_map(|part| part.labels));
        Ok(Some((labels, codes)))
    }

    /// Whether each row has the very text of its code, and not just its hash.
    fn texts_agree(&self, codes: &[u32], count: usize, parts: &[Part]) -> Result<bool> {
        let mut texts = memory::filled(count, &[][..])?;
        for part in parts {
            let mut rest = &part.text[..];
            for ((_, code), &len) in part.labels.iter().zip(&part.lengths) {
                (texts[*code as usize], rest) = rest.split_at(len);
            }
        }
        let agree = pool::map(
            pool::spans(0..codes.len(), TASK_ROWS),
            || (),
            |(), rows| {
                Ok(pool::spans(rows, FETCHED_ROWS).all(|rows| {
                    let expected = || codes[rows.clone()].iter().map(|&code| texts[code as usize]);
                    expected().for_each(|text| prefetch(text.as_ptr(), 1));
                    expected()
                        .zip(rows.clone())
                        .all(|(text, row)| self.column.text(row) == Some(text))
                }))
            },
        )?;
        Ok(!agree.contains(&false))
    }

    /// A number follows from its key, which spares fetching the row.
    fn label(&self, key: u64, row: usize) -> Result<Label> {
        let number = self.hasher.is_none().then(|| self.column.dtype()).transpose()?;
        let whole = number.and_then(|dtype| with_scalar!(dtype, T => T::from_key(key).whole()));
        whole.map_or_else(|| self.column.label(row), |whole| Ok(Label::Whole(whole)))
    }
}

#[cfg(test)]
mod tests {
    use std::hash::{BuildHasherDefault, Hasher};

    use super::*;
    use crate::column::{Chunk, Text};

    /// Blind to the order of the bytes.
    #[derive(Default)]
    struct ByteSum(u64);

    impl Hasher for ByteSum {
        fn write(&mut self, bytes: &[u8]) {
            self.0 += bytes.iter().map(|&byte| u64::from(byte)).sum::<u64>();
        }

        fn finish(&self) -> u64 {
            self.0
        }
    }

    #[test]
    fn texts_that_share_a_hash_are_not_taken_for_one() {
        let classes = |pairs: &[u8]| {
            let ends = [0u32, 2, 4, 6].map(u32::to_ne_bytes);
            let chunks = [Chunk { cells: 0..3, data: Data::Text(Text::Offsets(&ends, pairs)) }];
            let hasher = Some(BuildHasherDefault::<ByteSum>::default());
            let numbered = Keyed { column: Column::new("y", &chunks), hasher }.number().unwrap();
            numbered.map(|(labels, _)| labels.len())
        };
        assert_eq!(classes(b"abcdab"), Some(2));
        assert_eq!(classes(b"abcdba"), None);
    }
}
