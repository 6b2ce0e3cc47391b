//! Sums of probabilities and outcomes in bins of probability.

use crate::column::{BLOCK, Column, Scalar};
use crate::error::Result;
use crate::rank::{Scored, Splitters};
use crate::simd::for_each_row;
use crate::sum::{Weight, add_tables};
use crate::{memory, pool};

/// The weight of a bin's rows, of its positives, and of its probabilities.
pub type Bin = [f64; 3];

/// `edges` are the rising borders between bins; a probability on one belongs to the bin below.
pub fn bins(scored: &Scored, edges: &[f64]) -> Result<Vec<Bin>> {
    let splitters = splitters(edges)?;
    let (rows, len) = (scored.scores.cells(), edges.len() + 1);
    let task_rows = pool::rows_per_table(rows, 3 * len);
    let parts = pool::map(
        pool::spans(0..rows, task_rows),
        || scored.truth.reader(),
        |truth, rows| {
            let mut bins = memory::zeroed::<Bin>(len)?;
            let (mut positive, mut values, mut weights, mut found) =
                ([0; BLOCK], [0.0; BLOCK], [0.0; BLOCK], [0; BLOCK]);
            for block in pool::spans(rows, BLOCK) {
                let (start, len) = (block.start, block.len());
                truth.positives(start, &mut positive[..len])?;
                read_bins(scored.scores, &splitters, start, &mut values[..len], &mut found[..len])?;
                f64::read(scored.weights, start, &mut weights[..len])?;
                for_each_row(
                    len.min(BLOCK),
                    #[inline(always)]
                    |row| {
                        let (bin, weight) = (&mut bins[found[row] as usize], weights[row]);
                        *bin = [
                            bin[0] + weight,
                            bin[1] + weight * f64::from(positive[row]),
                            bin[2] + weight * values[row],
                        ];
                    },
                );
            }
            Ok(bins)
        },
    )?;
    Ok(add_tables(parts.into_iter().map(Vec::into_flattened)).as_chunks().0.into())
}

/// Keys fall as probabilities rise, so the edges come in reverse.
fn splitters(edges: &[f64]) -> Result<Splitters> {
    let mut keys = memory::collect(edges.iter().map(|edge| edge.key()))?;
    keys.sort_unstable();
    Splitters::new(keys)
}

fn read_bins(
    scores: Column,
    splitters: &Splitters,
    start: usize,
    values: &mut [f64],
    bins: &mut [u32],
) -> Result<()> {
    scores.probabilities(start, values)?;
    splitters.find(values, f64::key, bins);
    let last = splitters.buckets() as u32 - 1;
    bins.iter_mut().for_each(|bin| *bin = last - *bin);
    Ok(())
}
