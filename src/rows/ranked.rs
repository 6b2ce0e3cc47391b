//! Row values that judge how each row ranks its own labels or documents.

use fearless_simd::{prelude::*, u64x8};

use super::{Reduction, RowSums, Scorer};
use crate::column::Column;
use crate::error::{Fault, Result};
use crate::memory;
use crate::simd::{padded, vectorized};
use crate::sum::sum_pairs;

/// Up to this width, comparing all pairs in vectors beats sorting.
const MOST_COMPARED: usize = 160;
const COMPARED_AT_ONCE: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Measure<'a> {
    Coverage,
    RankingLoss,
    AveragePrecision,
    /// Gains weighed by a discount per position; `normalize` divides by the best possible sum.
    Gain {
        discounts: &'a [f64],
        ignore_ties: bool,
        normalize: bool,
    },
}

pub fn sums(
    truth: Column,
    scores: Column,
    measure: Measure,
    reduction: Reduction,
) -> Result<RowSums> {
    truth.shared_cells(&[Some(scores)])?;
    u32::try_from(scores.width).map_err(|_| memory::too_large::<u64>(scores.width))?;
    reduction.run(scores, 8, &|| scorer(truth, scores, measure))
}

fn scorer<'a>(truth: Column<'a>, scores: Column<'a>, measure: Measure<'a>) -> Scorer<'a> {
    let (width, mut ranker) = (scores.width, Ranker::default());
    let (mut keys, mut gains, mut flags) = (Vec::new(), Vec::new(), Vec::new());
    Box::new(move |start, values| {
        let (start, len) = (start * width, values.len() * width);
        let (keys, gains) = (memory::scratch(&mut keys, len)?, memory::scratch(&mut gains, len)?);
        if let Measure::Gain { .. } = measure {
            truth.floats(start, gains)?;
        } else {
            let flags = memory::scratch(&mut flags, len)?;
            truth.indicators(start, flags)?;
            vectorized!(
                gains.iter_mut().zip(&*flags).for_each(|(gain, &flag)| *gain = flag.into())
            );
        }
        if matches!(measure, Measure::Gain { normalize: true, .. })
            && let Some(cell) = gains.iter().position(|&gain| gain < 0.0)
        {
            return Err(truth.fault(start + cell, Fault::NegativeRelevance(gains[cell])));
        }
        scores.keys(start, keys)?;
        if measure == Measure::Coverage {
            coverages(keys, gains, values);
            return Ok(());
        }
        for ((value, keys), gains) in
            values.iter_mut().zip(keys.chunks_mut(width)).zip(gains.chunks(width))
        {
            *value = match measure {
                Measure::RankingLoss => ranking_loss(ranker.ties(keys, gains, false)?),
                Measure::Coverage | Measure::AveragePrecision => {
                    average_precision(ranker.ties(keys, gains, false)?)
                }
                Measure::Gain { discounts, ignore_ties, normalize } => {
                    let gain = discounted_gain(ranker.ties(keys, gains, ignore_ties)?, discounts);
                    if normalize {
                        // The bits of a float that is not negative order as its value does.
                        keys.iter_mut().zip(gains).for_each(|(key, gain)| *key = !gain.to_bits());
                        let best = discounted_gain(ranker.ties(keys, gains, true)?, discounts);
                        if best == 0.0 { 0.0 } else { gain / best }
                    } else {
                        gain
                    }
                }
            };
        }
        Ok(())
    })
}

/// The items that share a score, stored at the best position among them. Other positions are empty.
#[derive(Clone, Copy, bytemuck::Zeroable)]
struct Tie {
    items: usize,
    gain: f64,
}

#[derive(Default)]
struct Ranker {
    /// Per item, the number that score higher.
    ahead: Vec<u32>,
    sorted: Vec<(u64, u32)>,
    ties: Vec<Tie>,
}

impl Ranker {
    /// One entry per position. With `split`, tied items take successive ones, later columns first.
    fn ties(&mut self, keys: &[u64], gains: &[f64], split: bool) -> Result<&[Tie]> {
        self.count_ahead(keys)?;
        let ties = memory::scratch(&mut self.ties, keys.len())?;
        ties.fill(Tie { items: 0, gain: 0.0 });
        let items = self.ahead.iter().zip(gains).rev();
        if split {
            for (&ahead, &gain) in items {
                let position = ahead as usize + ties[ahead as usize].items;
                ties[ahead as usize].items += 1;
                ties[position].gain = gain;
            }
            ties.iter_mut().for_each(|tie| tie.items = 1);
        } else {
            for (&ahead, &gain) in items {
                let tie = &mut ties[ahead as usize];
                *tie = Tie { items: tie.items + 1, gain: tie.gain + gain };
            }
        }
        Ok(ties)
    }

    fn count_ahead(&mut self, keys: &[u64]) -> Result<()> {
        let ahead =
            memory::scratch(&mut self.ahead, keys.len().next_multiple_of(COMPARED_AT_ONCE))?;
        if keys.len() <= MOST_COMPARED {
            vectorized!(for (ahead, own) in
                ahead.chunks_exact_mut(COMPARED_AT_ONCE).zip(keys.chunks(COMPARED_AT_ONCE))
            {
                let own = padded::<_, COMPARED_AT_ONCE>(own);
                let mut counts = [0u64; COMPARED_AT_ONCE];
                for &key in keys {
                    (0..COMPARED_AT_ONCE)
                        .for_each(|lane| counts[lane] += u64::from(key < own[lane]));
                }
                ahead.iter_mut().zip(counts).for_each(|(ahead, count)| *ahead = count as u32);
            });
            return Ok(());
        }
        let sorted = memory::scratch(&mut self.sorted, keys.len())?;
        sorted
            .iter_mut()
            .zip(keys.iter().zip(0..))
            .for_each(|(pair, (&key, item))| *pair = (key, item));
        sorted.sort_unstable_by_key(|(key, _)| *key);
        let mut passed = 0;
        for tie in sorted.chunk_by(|a, b| a.0 == b.0) {
            tie.iter().for_each(|(_, item)| ahead[*item as usize] = passed);
            passed += tie.len() as u32;
        }
        Ok(())
    }
}

/// For each row, how many items score at least as high as its worst relevant one.
fn coverages(keys: &[u64], relevant: &[f64], out: &mut [f64]) {
    const LANES: usize = 8;
    let width = keys.len() / out.len();
    vectorized!(|simd| for (row, out) in out.iter_mut().enumerate() {
        let (zeros, lanes) = (u64x8::splat(simd, 0), u64x8::from_fn(simd, |lane| lane as u64));
        let in_row = |at: usize| lanes.simd_lt(u64x8::splat(simd, (width - at) as u64));
        let load = |cells: &[u64], at: usize| {
            u64x8::from_slice(simd, &padded::<_, LANES>(&cells[row * width + at..]))
        };
        let (mut worst, mut any) = (zeros, false);
        for at in (0..width).step_by(LANES) {
            let counts = in_row(at) & load(bytemuck::cast_slice(relevant), at).simd_gt(zeros);
            (worst, any) =
                (worst.max(counts.select(load(keys, at), zeros)), any | counts.any_true());
        }
        let (worst, mut covered) = (u64x8::splat(simd, worst.reduce_max()), 0);
        for at in (0..width).step_by(LANES) {
            covered += (in_row(at) & load(keys, at).simd_le(worst)).to_bitmask().count_ones();
        }
        *out = f64::from(covered * u32::from(any));
    });
}

/// The share of (relevant, irrelevant) pairs that are tied or in the wrong order.
fn ranking_loss(ties: &[Tie]) -> f64 {
    let (mut relevant, mut irrelevant, mut wrong) = (0.0, 0.0, 0.0);
    for tie in ties {
        (relevant, irrelevant) = (relevant + tie.gain, irrelevant + (tie.items as f64 - tie.gain));
        wrong += tie.gain * irrelevant;
    }
    if wrong == 0.0 { 0.0 } else { wrong / (relevant * irrelevant) }
}

fn average_precision(ties: &[Tie]) -> f64 {
    let (mut relevant, mut passed, mut precisions) = (0.0, 0, 0.0);
    for tie in ties {
        (relevant, passed) = (relevant + tie.gain, passed + tie.items as i64);
        precisions += tie.gain * relevant / passed as f64;
    }
    if relevant == 0.0 { 1.0 } else { precisions / relevant }
}

/// Tied items share the mean discount of the positions they span. Positions past the last
/// discount count for nothing.
fn discounted_gain(ties: &[Tie], discounts: &[f64]) -> f64 {
    let len = discounts.len().min(ties.len());
    let (ties, discounts) = (&ties[..len], &discounts[..len]);
    let mut total =
        sum_pairs(
            ties,
            discounts,
            |tie, discount| if tie.items == 1 { tie.gain * discount } else { 0.0 },
        );
    for (position, tie) in ties.iter().enumerate().filter(|(_, tie)| tie.items > 1) {
        let spanned: f64 = discounts[position..].iter().take(tie.items).sum();
        total += tie.gain / tie.items as f64 * spanned;
    }
    total
}
