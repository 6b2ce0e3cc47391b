//! Everything that can go wrong in a kernel, and its wording.

use std::fmt;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, PartialEq)]
pub enum Error {
    /// One value cannot be used.
    Value { argument: String, row: usize, fault: Fault },
    /// Two arguments that describe the same rows differ in size.
    Length { arguments: [String; 2], rows: [usize; 2] },
    /// A whole argument cannot be used; the text completes a sentence that starts with its name.
    Argument { argument: String, problem: &'static str },
    /// An allocation failed or is past a stated limit.
    Memory { bytes: u128 },
    /// The caller asked to stop.
    Interrupted,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Fault {
    Missing,
    /// A float that cannot name a class.
    NotLabel(f64),
    NotFinite(f64),
    NotProbability(f64),
    NegativeRelevance(f64),
    NotIndicator,
    /// A label outside the classes that the caller listed, as it prints.
    UnexpectedLabel {
        label: String,
        classes: u32,
    },
    /// Broken text, or an index that points outside its array.
    Corrupt,
    /// Its text could not be copied.
    NoRoom,
}

impl From<Fault> for Error {
    /// For copies of text, where the only fault is a lack of room.
    fn from(_: Fault) -> Self {
        Self::Memory { bytes: 0 }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value { argument, row, fault } => {
                let (what, why) = fault.wording();
                write!(f, "{argument} has {what} at row {row}; {why}")
            }
            Self::Length { arguments: [a, b], rows: [in_a, in_b] } => {
                write!(f, "{a} has {in_a} rows but {b} has {in_b}; their lengths must match")
            }
            Self::Argument { argument, problem } => write!(f, "{argument} {problem}"),
            Self::Memory { bytes: 0 } => f.write_str("the distinct labels are too large to hold"),
            Self::Memory { bytes } => {
                let size = *bytes as f64 / f64::from(1 << 30);
                write!(f, "this call needs a block of {size:.2} GiB, which is too large to hold")
            }
            Self::Interrupted => f.write_str("interrupted"),
        }
    }
}

impl std::error::Error for Error {}

impl Fault {
    fn wording(&self) -> (String, &'static str) {
        let value = |x: &f64| format!("the value {x:?}");
        match self {
            Self::Missing => ("a missing value".into(), "drop or fill such rows first"),
            Self::NotLabel(x) if x.is_nan() => ("NaN".into(), "a label cannot be missing"),
            Self::NotLabel(x) => {
                (value(x), "labels are text or whole numbers within 64 bits, not continuous values")
            }
            Self::NotFinite(x) => (value(x), "values must be finite"),
            Self::NotProbability(x) => (value(x), "probabilities lie between 0 and 1"),
            Self::NegativeRelevance(x) => (value(x), "relevance cannot be negative"),
            Self::NotIndicator => {
                ("a value other than 0 or 1".into(), "2-D labels must be multilabel indicators")
            }
            Self::UnexpectedLabel { label, classes } => (
                format!("the label {label}, beyond the {classes} classes of the scores,"),
                "two classes share one column of scores, and more need a column each",
            ),
            Self::NoRoom => ("text".into(), "there is no memory left for it"),
            Self::Corrupt => ("a corrupt entry".into(), "its text or index cannot be decoded"),
        }
    }
}
