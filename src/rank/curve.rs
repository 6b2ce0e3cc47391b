//! Builds a curve piece by piece, writing each point of the result once.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;

use bytemuck::Zeroable;

use super::item::{Scored, Sides};
use super::levels::{Levels, Sorter};
use super::partition::Partition;
use super::piece::{Piece, Plan, Points, Shape};
use crate::column::Key;
use crate::error::Result;
use crate::memory;
use crate::pool::{self, lock};
use crate::sum::{Count, Weight};

/// Smaller buffers go back to the allocator, which keeps them, and not to the system.
const FEWEST_FREEING_POINTS: usize = 1 << 22;

pub struct Curve {
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    /// The bits of an `f64` for float scores and for rates; else those of a 64-bit integer.
    pub thresholds: Vec<u64>,
    pub totals: Sides<f64>,
}

impl Scored<'_> {
    /// With `thin`, points that do not change the curve's outline are dropped.
    pub fn curve(&self, shape: Shape, thin: bool) -> Result<Curve> {
        let (dtype, totals) = (self.scores.dtype()?, Sides::zeroed());
        let thin = thin && shape != Shape::Levels;
        let plan = Plan { shape, thin, dtype, totals, has_negative_weight: false };
        if let Some(levels) = self.histogram()? {
            let plan = Plan { totals: levels.totals(), ..plan };
            Curve::build(plan, levels.len, 1, |joiner| {
                Joiner::add(joiner, 0, Some(Piece::new(plan, levels, [totals, plan.totals])));
                Ok(())
            })
        } else if self.weights.is_some() {
            Curve::of(Partition::<u64, f64>::by_key(self)?, plan)
        } else if dtype.size() <= size_of::<u32>() {
            Curve::of(Partition::<u32, ()>::by_key(self)?, plan)
        } else {
            Curve::of(Partition::<u64, ()>::by_key(self)?, plan)
        }
    }
}

impl Curve {
    fn of<K: Key, W: Weight>(mut partition: Partition<K, W>, plan: Plan) -> Result<Self> {
        let (buckets, before) = (partition.buckets.len(), partition.weights_before());
        let before = |bucket: usize| before[bucket].map(Count::to_f64);
        let has_negative_weight = partition.has_negative_weight;
        let plan = Plan { totals: before(buckets), has_negative_weight, ..plan };
        let room = (0..buckets).map(|bucket| Sorter::room(&partition, bucket)).sum();
        let add_pieces =
            |partition: &Partition<K, W>, turns: Range<usize>, joiner: &Mutex<Joiner>| {
                let add = |sorter: &mut Sorter<W>, turn: usize| {
                    let bucket = if plan.rises() { buckets - 1 - turn } else { turn };
                    let mut levels = lock(joiner).spare.pop().unwrap_or_default();
                    sorter.fill(partition, bucket, &mut levels)?;
                    let bounds = [before(bucket), before(bucket + 1)];
                    Joiner::add(
                        joiner,
                        turn,
                        (levels.len > 0).then(|| Piece::new(plan, levels, bounds)),
                    );
                    Ok(())
                };
                pool::map(turns, Sorter::default, add).map(drop)
            };
        Self::build(plan, room, buckets, |joiner| {
            if room < FEWEST_FREEING_POINTS {
                return add_pieces(&partition, 0..buckets, joiner);
            }
            // The last points then take the memory of rows that are done with.
            let last = buckets / 4;
            add_pieces(&partition, 0..buckets - last, joiner)?;
            partition.keep_only(if plan.rises() { 0..last } else { buckets - last..buckets });
            add_pieces(&partition, buckets - last..buckets, joiner)
        })
    }

    /// `fill` gives the joiner a piece or none for each of `turns`, with `room` points at most.
    /// Room that goes unused is never touched, so it costs no memory.
    fn build(
        plan: Plan,
        room: usize,
        turns: usize,
        fill: impl FnOnce(&Mutex<Joiner>) -> Result<()>,
    ) -> Result<Self> {
        let (mut x, mut y, mut thresholds) =
            (memory::zeroed(room + 1)?, memory::zeroed(room + 1)?, memory::zeroed(room + 1)?);
        let mut rest = Points { x: &mut x, y: &mut y, thresholds: &mut thresholds };
        if let Shape::Roc | Shape::Det = plan.shape {
            let start = rest.take(1);
            start.y[0] = f64::from(u8::from(plan.shape == Shape::Det));
            start.thresholds[0] = f64::INFINITY.to_bits();
        }
        let (next_turn, early, held, behind, spare) = Default::default();
        let joiner =
            Mutex::new(Joiner { plan, rest, turns, next_turn, early, held, behind, spare });
        fill(&joiner)?;
        let len = room + 1 - lock(&joiner).rest.x.len();
        if plan.rises() {
            x[len] = 1.0;
        }
        let points = len + usize::from(plan.rises());
        Ok(Self {
            x: shortened(x, points),
            y: shortened(y, points),
            thresholds: shortened(thresholds, len),
            totals: plan.totals,
        })
    }
}

/// Gives pieces their places in the curve. A place is known once the pieces before it and the one
/// after it are, and the thread that completes those writes it, so no thread waits for another.
struct Joiner<'a> {
    plan: Plan,
    rest: Points<'a>,
    turns: usize,
    next_turn: usize,
    early: BTreeMap<usize, Option<Piece>>,
    /// The piece that needs only its successor, and the first step of its predecessor.
    held: Option<Piece>,
    behind: Option<Sides<f64>>,
    /// Buffers of written pieces, for use again.
    spare: Vec<Levels>,
}

impl<'a> Joiner<'a> {
    fn add(joiner: &Mutex<Self>, turn: usize, piece: Option<Piece>) {
        let mut state = lock(joiner);
        state.early.insert(turn, piece);
        while let Some((piece, kept, out)) = state.place_next() {
            let plan = state.plan;
            drop(state);
            piece.write(plan, kept, out);
            state = lock(joiner);
            state.spare.push(piece.points);
        }
    }

    fn place_next(&mut self) -> Option<(Piece, Range<usize>, Points<'a>)> {
        let piece = loop {
            if self.next_turn == self.turns {
                break self.held.take()?;
            }
            let next = self.early.remove(&self.next_turn)?;
            self.next_turn += 1;
            if let Some(piece) = next.and_then(|next| self.held.replace(next)) {
                break piece;
            }
        };
        let ahead = self.held.as_ref().map(Piece::first_step);
        let behind = self.behind.replace(piece.first_step());
        let (higher, lower) = if self.plan.rises() { (ahead, behind) } else { (behind, ahead) };
        let kept = piece.kept(self.plan, higher.is_none(), lower);
        let out = self.rest.take(kept.len());
        Some((piece, kept, out))
    }
}

fn shortened<T>(mut values: Vec<T>, len: usize) -> Vec<T> {
    values.truncate(len);
    values.shrink_to_fit();
    values
}
