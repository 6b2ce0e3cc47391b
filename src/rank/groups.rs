//! Areas for each of many groups of rows.

use super::areas::{Finisher, areas};
use super::item::{Item, Scored, Sides};
use super::partition::{MOST_BUCKETS, MOST_UNSPLIT_ROWS, Partition, has_negative_weight};
use super::sweep::{AreaFloats, PairCount, Wanted};
use crate::error::{Fault, Result};
use crate::sum::Weight;
use crate::{memory, pool};

/// The rows that a bucket of whole groups should have, to be sorted out in cache.
const BUCKET_ROWS: usize = 1 << 14;

impl Scored<'_> {
    /// The tags are group codes below `groups`.
    pub fn areas_by_group(&self, groups: usize, wanted: Wanted) -> Result<Vec<AreaFloats>> {
        match self.weights {
            Some(_) => by_group::<f64>(self, groups, wanted),
            None => by_group::<()>(self, groups, wanted),
        }
    }
}

fn by_group<W: Weight<Count: PairCount>>(
    scored: &Scored,
    groups: usize,
    wanted: Wanted,
) -> Result<Vec<AreaFloats>> {
    let most_buckets = (scored.scores.cells() / BUCKET_ROWS).clamp(1, MOST_BUCKETS);
    let bucket_groups = groups.div_ceil(most_buckets).next_power_of_two();
    let (shift, buckets) = (bucket_groups.ilog2(), groups.div_ceil(bucket_groups).max(1));
    let partition = Partition::<u64, W, i64>::new(scored, buckets, |block, out| {
        for (bucket, &group) in out.iter_mut().zip(&*block.tags) {
            *bucket = (group as usize >> shift).min(buckets - 1) as u32;
        }
    })?;
    let mut results = memory::zeroed::<AreaFloats>(groups)?;
    // With few buckets, the threads serve better within each group.
    let threads = if buckets < 2 * pool::threads() { 1 } else { usize::MAX };
    let new_state = || (Sides::default(), Vec::new(), Vec::new(), Finisher::default());
    let tasks = results.chunks_mut(bucket_groups).enumerate();
    pool::run(
        threads,
        tasks,
        new_state,
        |(buffer, grouped, ends, finisher), (bucket, results)| {
            let rows = partition.gather(bucket, buffer)?;
            let grouped = memory::scratch(grouped, partition.buckets[bucket].len())?;
            let ends = memory::cleared(ends, 2 * results.len())?;
            if !sort_by_group(rows, bucket << shift, grouped, ends) {
                return Err(scored.tags.unwrap_or(scored.scores).fault(0, Fault::Corrupt));
            }
            let mut start = 0;
            for (result, &[middle, end]) in results.iter_mut().zip(ends.as_chunks().0) {
                let (rows, positives) = (&grouped[start..end], middle - start);
                let found = if rows.len() > MOST_UNSPLIT_ROWS
                    || has_negative_weight(rows, |item| item.weight)
                {
                    areas(&(rows, positives), wanted, None)?
                } else {
                    finisher.areas(Sides::new(&rows[..positives], &rows[positives..]), wanted)?
                };
                (*result, start) = (found.to_floats(), end);
            }
            Ok(())
        },
    )?;
    Ok(results)
}

/// A counting sort that leaves in the zeroed `ends` where each group's positives and negatives end.
/// False if a tag is not one of the groups from `first` on.
fn sort_by_group<W: Weight>(
    rows: Sides<&[Item<u64, W, i64>]>,
    first: usize,
    grouped: &mut [Item<u64, W>],
    ends: &mut [usize],
) -> bool {
    let lane = |item: &Item<u64, W, i64>, side| {
        (item.tag as usize).wrapping_sub(first).wrapping_mul(2) | side
    };
    let sides = [rows.positive, rows.negative];
    for (side, items) in sides.into_iter().enumerate() {
        for item in items {
            let Some(count) = ends.get_mut(lane(item, side)) else { return false };
            *count += 1;
        }
    }
    let mut total = 0;
    ends.iter_mut().for_each(|end| (*end, total) = (total, total + *end));
    for (side, items) in sides.into_iter().enumerate() {
        for item in items {
            let end = &mut ends[lane(item, side)];
            grouped[*end] = Item { key: item.key, weight: item.weight, tag: () };
            *end += 1;
        }
    }
    true
}
