//! Gives each class a small code that all columns and threads of one call agree on.

use std::fmt;
use std::sync::Mutex;

use hashbrown::HashMap;

use crate::error::{Fault, Result};
use crate::memory;
use crate::pool::lock;

/// Orders as results list classes: numbers by value, text by code point.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Label {
    Whole(i128),
    Text(String),
}

impl Label {
    pub fn try_clone(&self) -> std::result::Result<Self, Fault> {
        match self {
            Self::Whole(value) => Ok(Self::Whole(*value)),
            Self::Text(text) => memory::string(text).map(Self::Text),
        }
    }

    /// Two numbers as `Column::flags` takes them, if they fit.
    pub fn pair(first: i128, second: i128) -> Option<[i64; 2]> {
        Some([first.try_into().ok()?, second.try_into().ok()?])
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole(value) => write!(f, "{value}"),
            Self::Text(text) => write!(f, "{text:?}"),
        }
    }
}

/// A run of integers whose code is their distance from the first, so they need no hashing.
#[derive(Debug, Clone, Copy, Default)]
pub struct Window {
    pub(super) first: i64,
    pub(super) len: u32,
}

impl Window {
    /// Empty unless it lies well within the range where `Scalar::small_whole` is exact.
    pub fn new(first: i128, len: usize) -> Self {
        match u32::try_from(len) {
            Ok(len) if first.abs() < 1 << 50 && len < 1 << 30 => Self { first: first as i64, len },
            _ => Self::default(),
        }
    }

    pub fn code(self, label: &Label) -> Option<u32> {
        let Label::Whole(value) = label else { return None };
        u32::try_from(value - i128::from(self.first)).ok().filter(|&code| code < self.len)
    }
}

/// The codes of a window, then those of other labels in the order that threads meet them.
pub struct Classes {
    pub(super) window: Window,
    others: Mutex<HashMap<Label, u32>>,
}

impl Classes {
    pub fn new(window: Window) -> Self {
        Self { window, others: Mutex::default() }
    }

    /// Classes whose codes are their positions in `labels`, which must be distinct.
    pub fn listed(labels: &[Label]) -> Result<Self> {
        let window = match labels.first() {
            Some(&Label::Whole(first)) => Window::new(first, labels.len()),
            _ => Window::default(),
        };
        if labels.iter().zip(0..).all(|(label, code)| window.code(label) == Some(code)) {
            return Ok(Self::new(window));
        }
        let classes = Self::new(Window::default());
        for label in labels {
            classes.code(label.try_clone()?)?;
        }
        Ok(classes)
    }

    /// How many codes exist so far.
    pub fn codes(&self) -> usize {
        self.window.len as usize + lock(&self.others).len()
    }

    pub fn code(&self, label: Label) -> Result<u32> {
        if let Some(code) = self.window.code(&label) {
            return Ok(code);
        }
        let mut others = lock(&self.others);
        let next = self.window.len as usize + others.len();
        let next = i32::try_from(next).map_err(|_| memory::too_large::<Label>(next))? as u32;
        memory::reserve_entry(&mut others)?;
        Ok(*others.entry(label).or_insert(next))
    }

    /// The labels whose codes `occur`, in sorted order, each with its code.
    pub fn into_sorted(self, occurs: impl Fn(usize) -> bool) -> Result<Vec<(Label, u32)>> {
        let Window { first, len } = self.window;
        let others = std::mem::take(&mut *lock(&self.others));
        let in_window = (0..len).map(|code| (Label::Whole((first + i64::from(code)).into()), code));
        let mut found = Vec::new();
        for class in in_window.chain(others).filter(|(_, code)| occurs(*code as usize)) {
            memory::push(&mut found, class)?;
        }
        // A stable sort would merge the window's run faster, but allocates without a check.
        found.sort_unstable();
        Ok(found)
    }
}
