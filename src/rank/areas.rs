//! ROC AUC, average precision and their kin, without sorting the larger class.

use bytemuck::Zeroable;

use super::index::{Index, Locator};
use super::item::{Item, Scored, Sides, Source};
use super::levels::{Levels, Sorter};
use super::partition::{Partition, total_weight};
use super::sweep::{Areas, PairCount, Sweep, Wanted};
use crate::column::{BLOCK, Key};
use crate::error::Result;
use crate::sum::{Count, Weight, add_to_cells};
use crate::{memory, pool};

/// Where the rows lie within a larger data set whose other rows score strictly higher or lower.
#[derive(Clone, Copy)]
pub struct Context<C> {
    pub above: Sides<C>,
    pub totals: Sides<C>,
}

impl<C: Count> Context<C> {
    pub fn alone(totals: Sides<impl Count>) -> Self {
        Self { above: Sides::zeroed(), totals: totals.map(Count::cast) }
    }
}

impl Scored<'_> {
    /// With `C = u64`, any weights must be whole numbers of rows, and the pair counts are exact.
    pub fn areas<C: PairCount>(
        &self,
        wanted: Wanted,
        context: Option<Context<C>>,
    ) -> Result<Areas<C>> {
        if let Some(levels) = self.histogram()? {
            let Context { above, totals } = context.unwrap_or(Context::alone(levels.totals()));
            Ok(levels.sweep(Sweep::new(wanted, above, totals)))
        } else if self.weights.is_some() {
            areas::<u64, f64, C>(self, wanted, context)
        } else if self.scores.dtype()?.size() <= size_of::<u32>() {
            self.unweighted_areas::<u32, C>(wanted, context)
        } else {
            self.unweighted_areas::<u64, C>(wanted, context)
        }
    }

    fn unweighted_areas<K: Key, C: PairCount>(
        &self,
        wanted: Wanted,
        context: Option<Context<C>>,
    ) -> Result<Areas<C>> {
        self.rare_areas::<K, C>(wanted, context)?
            .map_or_else(|| areas::<K, (), C>(self, wanted, context), Ok)
    }
}

pub fn areas<K: Key, W: Weight, C: PairCount>(
    source: &dyn Source<K, W>,
    wanted: Wanted,
    context: Option<Context<C>>,
) -> Result<Areas<C>> {
    let partition = Partition::by_key(source)?;
    let before = partition.weights_before();
    let Context { above, totals } =
        context.unwrap_or(Context::alone(before[partition.buckets.len()]));
    let new_state = || (Vec::new(), Finisher::default(), Sorter::default(), Levels::default());
    let parts = pool::map(0..partition.buckets.len(), new_state, |state, bucket| {
        let (buffer, finisher, sorter, levels) = state;
        let mut sweep = Sweep::new(wanted, above + before[bucket].map(Count::cast), totals);
        if partition.has_negative_weight {
            // Rows may then cancel each other, so none can be passed together.
            sorter.fill(&partition, bucket, levels)?;
            return Ok(levels.sweep(sweep));
        }
        if partition.only_key(bucket).is_some() {
            sweep.step(partition.buckets[bucket].weight.map(Count::cast));
            return Ok(sweep.areas);
        }
        let sorts_positives = sorts_positives(partition.buckets[bucket].rows, wanted);
        let (to_sort, others) =
            (partition.runs(bucket, sorts_positives), partition.runs(bucket, !sorts_positives));
        finisher.interleave(to_sort.gather(buffer)?, others.iter(), others.len)?;
        Ok(finisher.sweep(sweep, sorts_positives))
    })?;
    Ok(parts.into_iter().fold(Areas::new(totals), Areas::join))
}

/// The smaller class is the one to sort, but precision needs the positives in order.
fn sorts_positives(rows: Sides<usize>, wanted: Wanted) -> bool {
    wanted.precision || rows.positive <= rows.negative
}

/// One thread's buffers for finishing buckets.
pub struct Finisher<K, W: Weight> {
    index: Index<K, W>,
    locator: Locator,
    /// Per sorted key, the weight of the other class just before it and tied with it.
    between: Vec<[W::Compact; 2]>,
}

impl<K, W: Weight> Default for Finisher<K, W> {
    fn default() -> Self {
        Self { index: Index::default(), locator: Locator::default(), between: Vec::new() }
    }
}

impl<K: Key, W: Weight> Finisher<K, W> {
    /// The areas of rows that are few enough to need no partition.
    pub fn areas(&mut self, rows: Sides<&[Item<K, W>]>, wanted: Wanted) -> Result<Areas<W::Count>>
    where
        W::Count: PairCount,
    {
        let sorts_positives = sorts_positives(rows.map(<[_]>::len), wanted);
        let (to_sort, others) = if sorts_positives {
            (rows.positive, rows.negative)
        } else {
            (rows.negative, rows.positive)
        };
        self.interleave(to_sort, std::iter::once(others), others.len())?;
        Ok(self.sweep(Sweep::new(wanted, Sides::zeroed(), rows.map(total_weight)), sorts_positives))
    }

    fn interleave<'a>(
        &mut self,
        to_sort: &[Item<K, W>],
        others: impl Iterator<Item = &'a [Item<K, W>]>,
        len: usize,
    ) -> Result<()> {
        self.index.build(to_sort, len)?;
        let between = memory::cleared(&mut self.between, to_sort.len() + 1)?;
        for block in others.flat_map(|run| run.chunks(BLOCK)) {
            let places = self.locator.locate(&self.index, block, |item| item.key);
            add_to_cells(between.as_flattened_mut(), places, block, |item| item.weight.compact());
        }
        Ok(())
    }

    fn sweep<C: PairCount>(&self, sweep: Sweep<C>, sorted_positives: bool) -> Areas<C> {
        sweep_sorted(self.index.sorted(), &self.between, sweep, sorted_positives)
    }
}

/// Passes one sorted class, with the weight of the other before and tied with each of its keys.
pub fn sweep_sorted<K: Key, W: Weight, C: PairCount>(
    sorted: &[Item<K, W>],
    between: &[[impl Copy + Into<W::Count>; 2]],
    sweep: Sweep<C>,
    sorted_positives: bool,
) -> Areas<C> {
    let run = match (sorted_positives, sweep.wants()) {
        (true, (false, false)) => sweep_as::<K, W, C, _, true, false, false>,
        (false, (false, false)) => sweep_as::<K, W, C, _, false, false, false>,
        (true, (true, false)) => sweep_as::<K, W, C, _, true, true, false>,
        (true, _) => sweep_as::<K, W, C, _, true, true, true>,
        (false, _) => sweep_as::<K, W, C, _, false, true, true>,
    };
    run(sorted, between, sweep)
}

#[inline(never)]
fn sweep_as<
    K: Key,
    W: Weight,
    C: PairCount,
    B: Copy + Into<W::Count>,
    const POSITIVES: bool,
    const PRECISION: bool,
    const AS_WANTED: bool,
>(
    sorted: &[Item<K, W>],
    between: &[[B; 2]],
    sweep: Sweep<C>,
) -> Areas<C> {
    let mut sweep = if AS_WANTED { sweep } else { sweep.without_detail(PRECISION) };
    let sides =
        |own, other| if POSITIVES { Sides::new(own, other) } else { Sides::new(other, own) };

    let (between, mut next) = (&between[..=sorted.len()], 0);
    while let Some(first) = sorted.get(next) {
        let ([before, tied], mut own) = (between[next].map(Into::into), first.weight.count());
        next += 1;
        while let Some(item) = sorted.get(next).filter(|item| item.key == first.key) {
            (own, next) = (own + item.weight.count(), next + 1);
        }
        sweep.step(sides(C::zeroed(), before.cast()));
        sweep.step(sides(own.cast(), tied.cast()));
    }
    let [after, at_largest_key] = between[sorted.len()].map(Into::into);
    sweep.step(sides(C::zeroed(), (after + at_largest_key).cast()));
    sweep.areas
}
