//! ROC AUC, average precision and their kin, without sorting the larger class.

use bytemuck::Zeroable;

use super::index::Index;
use super::item::{Item, Key, Scored, Sides, Source};
use super::partition::Partition;
use super::sweep::{Areas, PairCount, Sweep, Wanted};
use super::table::Table;
use crate::error::Result;
use crate::sum::{Count, Weight};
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
        if let Some(table) = self.histogram()? {
            Ok(table.areas(wanted, context))
        } else if self.weights.is_some() {
            areas::<u64, f64, C>(self, wanted, context)
        } else if self.scores.dtype()?.size() <= size_of::<u32>() {
            areas::<u32, (), C>(self, wanted, context)
        } else {
            areas::<u64, (), C>(self, wanted, context)
        }
    }
}

pub fn areas<K: Key, W: Weight, C: PairCount>(
    source: &dyn Source<Item<K, W>>,
    wanted: Wanted,
    context: Option<Context<C>>,
) -> Result<Areas<C>> {
    let partition = Partition::by_key(source)?;
    if partition.has_negative_weight {
        // Rows may then cancel each other, so none can be passed together.
        return Ok(Table::new(&partition)?.areas(wanted, context));
    }
    let before = partition.weights_before();
    let Context { above, totals } =
        context.unwrap_or(Context::alone(before[partition.buckets.len()]));
    let new_state = || (Vec::new(), Finisher::default());
    let parts = pool::map(0..partition.buckets.len(), new_state, |(buffer, finisher), bucket| {
        let mut sweep = Sweep::new(wanted, above + before[bucket].map(Count::cast), totals);
        if partition.only_key(bucket).is_some() {
            sweep.step(partition.buckets[bucket].weight.map(Count::cast));
            return Ok(sweep.areas);
        }
        finisher.finish(partition.gather(bucket, buffer)?, wanted, sweep)
    })?;
    Ok(parts.into_iter().fold(Areas::new(totals), Areas::join))
}

/// One thread's buffers for finishing buckets.
pub struct Finisher<K, W: Weight> {
    index: Index<K, W>,
    /// Per sorted key, the weight of the other class just before it and tied with it.
    between: Vec<[W::Count; 2]>,
}

impl<K, W: Weight> Default for Finisher<K, W> {
    fn default() -> Self {
        Self { index: Index::default(), between: Vec::new() }
    }
}

impl<K: Key, W: Weight> Finisher<K, W> {
    pub fn finish<C: PairCount>(
        &mut self,
        rows: Sides<&[Item<K, W>]>,
        wanted: Wanted,
        sweep: Sweep<C>,
    ) -> Result<Areas<C>> {
        if wanted.precision || rows.positive.len() <= rows.negative.len() {
            self.interleave(rows.positive, rows.negative)?;
            Ok(self.sweep(sweep, Sides::new))
        } else {
            self.interleave(rows.negative, rows.positive)?;
            Ok(self.sweep(sweep, |own, other| Sides::new(other, own)))
        }
    }

    fn interleave(&mut self, to_sort: &[Item<K, W>], others: &[Item<K, W>]) -> Result<()> {
        self.index.build(to_sort)?;
        let between = memory::scratch(&mut self.between, to_sort.len() + 1)?;
        between.fill(Zeroable::zeroed());
        self.index.locate(others, move |item, place| {
            between[place.before][usize::from(place.tied)] += item.weight.count();
        });
        Ok(())
    }

    #[inline(never)]
    fn sweep<C: PairCount>(
        &self,
        mut sweep: Sweep<C>,
        sides: impl Fn(C, C) -> Sides<C>,
    ) -> Areas<C> {
        let sorted = self.index.sorted();
        let between = &self.between[..=sorted.len()];
        let mut next = 0;
        while let Some(first) = sorted.get(next) {
            let ([before, tied], mut own) = (between[next], first.weight.count());
            next += 1;
            while let Some(item) = sorted.get(next).filter(|item| item.key == first.key) {
                (own, next) = (own + item.weight.count(), next + 1);
            }
            sweep.step(sides(C::zeroed(), before.cast()));
            sweep.step(sides(own.cast(), tied.cast()));
        }
        let [after, at_largest_key] = between[sorted.len()];
        sweep.step(sides(C::zeroed(), (after + at_largest_key).cast()));
        sweep.areas
    }
}
