//! Confusion counts: per-class totals, the matrix, or its non-empty cells.

pub mod indicators;
mod many;
mod scan;
mod survey;
mod tables;

use bytemuck::Zeroable;
pub use many::renumber;
pub use scan::Labelled;
use scan::scan;
use tables::{PairsTable, TotalsTable};

use crate::column::{Classes, Column, Label};
use crate::error::{Error, Result};
use crate::memory;
use crate::sum::{Count, Weight};

/// The most classes that a dense matrix may have: 8 GiB. Systems grant far larger allocations,
/// then kill the process that fills them.
pub const MOST_MATRIX_CLASSES: usize = 1 << 15;

/// The classes that occur, sorted, and something counted for them.
pub struct Counted<T> {
    pub classes: Vec<Label>,
    pub counts: T,
}

impl Labelled<'_> {
    fn checked_cells(&self) -> Result<usize> {
        self.truth.shared_cells(&[Some(self.predicted), self.weights])
    }

    fn sorted(
        &self,
        classes: Classes,
        occurs: impl Fn(usize) -> bool,
    ) -> Result<Vec<(Label, u32)>> {
        let sorted = classes.into_sorted(occurs)?;
        if let [(Label::Whole(_), _), .., (Label::Text(_), _)] = sorted[..] {
            let argument = format!("{} and {}", self.truth.name, self.predicted.name);
            return Err(Error::Argument { argument, problem: "mix text labels with numbers" });
        }
        Ok(sorted)
    }

    /// Three runs of one count per class: hits, misses and false alarms.
    pub fn totals<W: Weight>(self) -> Result<Counted<Vec<W::Count>>> {
        self.leading_totals::<W>(self.checked_cells()?)
    }

    fn leading_totals<W: Weight>(self, cells: usize) -> Result<Counted<Vec<W::Count>>> {
        let (classes, table) = scan::<W, TotalsTable<_>>(self, cells)?;
        let sorted = self.sorted(classes, |code| table.get(code).iter().any(|c| c.is_touched()))?;
        let mut counts = memory::zeroed::<W::Count>(3 * sorted.len())?;
        for (position, (_, code)) in sorted.iter().enumerate() {
            for (run, count) in table.get(*code as usize).into_iter().enumerate() {
                counts[run * sorted.len() + position] += count;
            }
        }
        Ok(Counted { classes: labels(sorted)?, counts })
    }

    fn pairs<W: Weight>(self) -> Result<Counted<Pairs<W::Count>>> {
        let (classes, table) = scan::<W, PairsTable<_>>(self, self.checked_cells()?)?;
        let (mut positions, mut len) = (memory::zeroed::<u32>(classes.codes())?, 0);
        table.for_each(|t, p, _| (positions[t], positions[p], len) = (1, 1, len + 1));
        let sorted = self.sorted(classes, |code| positions[code] == 1)?;
        for ((_, code), position) in sorted.iter().zip(0..) {
            positions[*code as usize] = position;
        }
        Ok(Counted { classes: labels(sorted)?, counts: Pairs { table, positions, len } })
    }

    /// The confusion matrix, true classes in rows.
    pub fn matrix<W: Weight>(self) -> Result<Counted<Vec<W::Count>>> {
        let Counted { classes, counts: pairs } = self.pairs::<W>()?;
        let side = classes.len();
        let mut counts = zeroed_matrix(side)?;
        pairs.for_each(|t, p, count| counts[t as usize * side + p as usize] = count);
        Ok(Counted { classes, counts })
    }

    /// The cells of the matrix that some row reached, in its order: row, column and count.
    pub fn cells<W: Weight>(self) -> Result<Counted<Vec<Cell<W::Count>>>> {
        let Counted { classes, counts: pairs } = self.pairs::<W>()?;
        let mut counts = Vec::new();
        memory::reserve(&mut counts, pairs.len)?;
        pairs.for_each(|t, p, count| counts.push((t, p, count)));
        counts.sort_unstable_by_key(|&(t, p, _)| u64::from(t) << 32 | u64::from(p));
        Ok(Counted { classes, counts })
    }
}

pub type Cell<C> = (u32, u32, C);

struct Pairs<C> {
    table: PairsTable<C>,
    /// The sorted position of each code.
    positions: Vec<u32>,
    len: usize,
}

impl<C: Count> Pairs<C> {
    fn for_each(&self, mut visit: impl FnMut(u32, u32, C)) {
        self.table.for_each(|t, p, count| visit(self.positions[t], self.positions[p], count));
    }
}

fn zeroed_matrix<C: Zeroable>(side: usize) -> Result<Vec<C>> {
    let cells = side.saturating_mul(side);
    if side > MOST_MATRIX_CLASSES {
        Err(memory::too_large::<C>(cells))
    } else {
        memory::zeroed(cells)
    }
}

fn labels(sorted: Vec<(Label, u32)>) -> Result<Vec<Label>> {
    memory::collect(sorted.into_iter().map(|(label, _)| label))
}

/// The sorted classes of a column, or of its first rows if those already hold `enough`.
pub fn classes(column: Column, enough: usize) -> Result<Vec<Label>> {
    let input = Labelled { truth: column, predicted: column, weights: None };
    let cells = input.checked_cells()?;
    if let (2, Ok(first)) = (enough, column.label(0)) {
        // Two classes nearly always show within a few rows, sooner than a table is set up.
        let mut others = (1..cells.min(16)).map_while(|cell| column.label(cell).ok());
        if let Some(second) = others.find(|label| *label != first) {
            return Ok(if first < second { vec![first, second] } else { vec![second, first] });
        }
    }
    let mut leading = enough.saturating_mul(16).max(1);
    loop {
        // Short of a quarter of the rows, a failed attempt adds little to the full pass.
        let read = if leading <= cells / 4 { leading } else { cells };
        let found = input.leading_totals::<()>(read)?.classes;
        if found.len() >= enough || read == cells {
            return Ok(found);
        }
        leading *= 16;
    }
}
