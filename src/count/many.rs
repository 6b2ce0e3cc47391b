//! Gives both columns common codes beforehand, where nearly every row brings a label of its own.

use crate::column::{Column, Label, sorted_classes};
use crate::error::Result;
use crate::memory;
use crate::pool::{self, TASK_ROWS};
use crate::rank::number_if_many;
use crate::simd::look_up;

/// The sorted labels of both columns, and the position among them of each column's rows.
pub struct Positions {
    pub labels: Vec<Label>,
    pub rows: [Vec<u32>; 2],
}

pub fn positions_if_many(truth: Column, predicted: Column) -> Result<Option<Positions>> {
    let Some(first) = number_if_many(truth)? else { return Ok(None) };
    let Some(second) = number_if_many(predicted)? else { return Ok(None) };
    let mut places = [memory::zeroed::<u32>(first.0.len())?, memory::zeroed(second.0.len())?];
    let mut sorted = [sorted_classes(first.0)?, sorted_classes(second.0)?].map(Vec::into_iter);
    let mut labels = Vec::new();
    loop {
        let [a, b] = sorted.each_ref().map(|rest| rest.as_slice().first());
        let side = usize::from(a.is_none_or(|a| b.is_some_and(|b| b < a)));
        let Some((label, code)) = sorted[side].next() else { break };
        if labels.last() != Some(&label) {
            memory::push(&mut labels, label)?;
        }
        places[side][code as usize] = labels.len() as u32 - 1;
    }
    let mut rows = [first.1, second.1];
    rows.iter_mut().zip(&places).try_for_each(|(codes, places)| renumber(codes, places))?;
    Ok(Some(Positions { labels, rows }))
}

/// Replaces each code by its entry in `places`.
pub fn renumber(codes: &mut [u32], places: &[u32]) -> Result<()> {
    let task = |(): &mut (), codes: &mut [u32]| {
        look_up(codes, places);
        Ok(())
    };
    pool::map(codes.chunks_mut(TASK_ROWS), || (), task).map(drop)
}
