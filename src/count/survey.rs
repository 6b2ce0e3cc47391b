//! A quick look at a few rows, to choose how classes are coded. A poor guess only costs time.

use crate::column::{Classes, Column, Label, LabelReader, NOT_SMALL, Window};

/// Rows are sampled in runs, which cost little more to read than single rows.
const RUN: usize = 32;
const MOST_RUNS: usize = 64;

pub struct Survey {
    pub classes: Classes,
    /// Two numbers that may well be the only labels.
    pub pair: Option<[i64; 2]>,
}

impl Survey {
    /// Numbers get a window if one of `longest_window` codes or fewer covers the sample.
    pub fn new(columns: &[Column], cells: usize, longest_window: usize) -> Self {
        let bounds = bounds(columns, cells);
        let pair = bounds.and_then(|(low, high)| match (low, high) {
            (0..=1, 0..=1) => Some([0, 1]),
            _ => Label::pair(low, high.max(low + 1)),
        });
        if let Some((low, high)) = bounds {
            // The margin catches most of the labels that the sample missed.
            let margin = (high - low) / 16 + 2;
            let first = if low >= 0 { (low - margin).max(0) } else { low - margin };
            let len = usize::try_from(high + margin - first).unwrap_or(usize::MAX);
            let window = Window::new(first, len);
            let classes = Classes::new(window);
            if (1..=longest_window).contains(&classes.codes()) {
                return Self { classes, pair };
            }
        }
        let classes = Classes::new(Window::default());
        for &column in columns {
            let mut reader = LabelReader::new(column, &classes);
            for (start, len) in runs(cells) {
                // The full pass meets any bad label again, and reports the first.
                let _ = reader.read(start, &mut [0; RUN][..len]);
            }
        }
        Self { classes, pair }
    }

    /// Whether the sample needed a dictionary, and its runs brought more than one label each.
    pub fn met_many_labels(&self) -> bool {
        self.classes.others() > 2 * MOST_RUNS
    }
}

/// Evenly spaced, from the first row to the last, so that sorted labels show their whole range.
fn runs(cells: usize) -> impl Iterator<Item = (usize, usize)> {
    let (count, len) = ((cells / (16 * RUN)).clamp(2, MOST_RUNS), cells.min(RUN));
    (0..count).map(move |run| ((cells - len) * run / (count - 1), len))
}

fn bounds(columns: &[Column], cells: usize) -> Option<(i128, i128)> {
    let (mut low, mut high, mut values) = (i64::MAX, i64::MIN, [0; RUN]);
    for column in columns {
        for (start, len) in runs(cells) {
            column.small_wholes(start, &mut values[..len]).ok()?;
            for &value in &values[..len] {
                (low, high) = (low.min(value), high.max(value));
            }
        }
    }
    (low <= high && high != NOT_SMALL).then_some((low.into(), high.into()))
}
