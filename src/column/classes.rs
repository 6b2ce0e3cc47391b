//! Gives each class a small code that all columns and threads of one call agree on.

use std::fmt;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use compact_str::CompactString;
use hashbrown::{DefaultHashBuilder, HashTable};

use crate::error::{Fault, Result};
use crate::memory;
use crate::pool::lock;
use crate::simd::padded;

/// Orders as results list classes: numbers by value, text by code point.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Label {
    Whole(i128),
    /// Short text lies in the label itself, which spares many labels as many allocations.
    Text(CompactString),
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
    /// The sorted labels that the codes of the window stand for, if not for themselves.
    meanings: Option<Vec<Label>>,
    codes: AtomicUsize,
    others: OnceLock<Box<Dictionary>>,
}

/// Split by hash, so that threads which meet new labels all the time seldom want the same lock.
#[derive(Default)]
struct Dictionary {
    hasher: DefaultHashBuilder,
    shards: [Mutex<HashTable<Entry>>; 16],
}

struct Entry {
    label: Label,
    code: u32,
    /// Kept, so that a growing table need not visit the text again.
    hash: u64,
}

impl Classes {
    pub fn new(window: Window) -> Self {
        Self {
            window,
            meanings: None,
            codes: AtomicUsize::new(window.len as usize),
            others: OnceLock::new(),
        }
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

    /// For columns that hold positions in `sorted`.
    pub fn standing_for(sorted: Vec<Label>) -> Result<Self> {
        match Window::new(0, sorted.len()) {
            Window { len: 0, .. } => Err(memory::too_large::<Label>(sorted.len())),
            window => Ok(Self { meanings: Some(sorted), ..Self::new(window) }),
        }
    }

    /// How many codes lie outside the window.
    pub fn others(&self) -> usize {
        self.codes() - self.window.len as usize
    }

    /// How many codes exist so far.
    pub fn codes(&self) -> usize {
        self.codes.load(Relaxed)
    }

    pub fn code(&self, label: Label) -> Result<u32> {
        if let Some(code) = self.window.code(&label) {
            return Ok(code);
        }
        let others = self.others.get_or_init(Box::default);
        let hash = others.hasher.hash_one(&label);
        // The table uses the lowest and the highest bits.
        let mut shard = lock(&others.shards[(hash >> 40) as usize % others.shards.len()]);
        if let Some(entry) = shard.find(hash, |entry| entry.label == label) {
            return Ok(entry.code);
        }
        let too_many = memory::too_large::<Entry>(2 * self.codes());
        shard.try_reserve(1, |entry| entry.hash).map_err(|_| too_many.clone())?;
        let code = i32::try_from(self.codes.fetch_add(1, Relaxed)).map_err(|_| too_many)? as u32;
        shard.insert_unique(hash, Entry { label, code, hash }, |entry| entry.hash);
        Ok(code)
    }

    /// The labels whose codes `occur`, in sorted order, each with its code.
    pub fn into_sorted(self, occurs: impl Fn(usize) -> bool) -> Result<Vec<(Label, u32)>> {
        if let Some(sorted) = self.meanings {
            // Each of these was found in a column.
            return memory::collect(sorted.into_iter().zip(0..self.window.len));
        }
        let Window { first, len } = self.window;
        let shards =
            self.others.into_inner().map(|others| Vec::from(others.shards)).unwrap_or_default();
        let others = shards.iter().flat_map(|shard| std::mem::take(&mut *lock(shard)));
        let others = others.map(|Entry { label, code, .. }| (label, code));
        let in_window = (0..len).map(|code| (Label::Whole((first + i64::from(code)).into()), code));
        let mut found = Vec::new();
        for class in in_window.chain(others).filter(|(_, code)| occurs(*code as usize)) {
            memory::push(&mut found, class)?;
        }
        sorted_classes(found)
    }
}

pub fn sorted_classes(mut classes: Vec<(Label, u32)>) -> Result<Vec<(Label, u32)>> {
    /// Beyond this many, fetching the text of both sides takes most of a comparison's time.
    const MOST_CACHED: usize = 1 << 12;
    let leading_bytes = |label: &Label| match label {
        Label::Text(text) => u128::from_be_bytes(padded(text.as_bytes())),
        Label::Whole(_) => 0,
    };
    if classes.len() <= MOST_CACHED || matches!(classes[0].0, Label::Whole(_)) {
        // A stable sort would merge the window's run faster, but allocates without a check.
        classes.sort_unstable();
        return Ok(classes);
    }
    let mut keyed =
        memory::collect(classes.into_iter().map(|class| (leading_bytes(&class.0), class)))?;
    keyed.sort_unstable();
    memory::collect(keyed.into_iter().map(|(_, class)| class))
}
