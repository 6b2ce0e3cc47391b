//! True labels whose classes are known beforehand, as the score kernels read them.

use super::{BLOCK, Classes, Column, Label, LabelReader, Window};
use crate::error::Result;
use crate::simd::vectorized;

pub struct Truth<'a> {
    pub column: Column<'a>,
    classes: Classes,
    /// Codes from this one on are refused.
    limit: u32,
    positive: u32,
    /// The negative and the positive label, when they are two numbers.
    pair: Option<[i64; 2]>,
}

impl<'a> Truth<'a> {
    /// Labels that must all be among `labels`, the last of which is the positive class.
    pub fn among(column: Column<'a>, labels: &[Label]) -> Result<Self> {
        let pair = match *labels {
            [Label::Whole(negative), Label::Whole(positive)] => Label::pair(negative, positive),
            _ => None,
        };
        let limit = labels.len() as u32;
        let positive = limit.saturating_sub(1);
        Ok(Self { column, classes: Classes::listed(labels)?, limit, positive, pair })
    }

    /// Labels that are already positions below `count`.
    pub fn among_codes(column: Column<'a>, count: usize) -> Self {
        let classes = Classes::new(Window::new(0, count));
        Self { column, classes, limit: count as u32, positive: 0, pair: None }
    }

    /// Makes another of the listed labels the positive one, or none of them.
    pub fn with_positive(self, position: Option<usize>) -> Self {
        let pair =
            self.pair.zip(position.filter(|&at| at < 2)).map(|(pair, at)| [pair[1 - at], pair[at]]);
        Self { positive: position.map_or(u32::MAX, |at| at as u32), pair, ..self }
    }

    /// Counts unlisted labels as negative instead of refusing them.
    pub fn against_the_rest(self) -> Self {
        Self { limit: u32::MAX, ..self }
    }

    pub fn reader(&self) -> TruthReader<'_> {
        let labels = LabelReader::new(self.column, &self.classes);
        TruthReader { truth: self, labels, pair: self.pair }
    }
}

pub struct TruthReader<'a> {
    truth: &'a Truth<'a>,
    labels: LabelReader<'a>,
    /// Dropped once a block holds anything else.
    pair: Option<[i64; 2]>,
}

impl TruthReader<'_> {
    /// The position of each label in the list.
    pub fn codes(&mut self, start: usize, out: &mut [u32]) -> Result<()> {
        self.labels.read_listed(start, out, self.truth.limit)
    }

    /// 1 for the positive class, 0 for the others.
    pub fn positives(&mut self, start: usize, out: &mut [u8]) -> Result<()> {
        self.pair = self.pair.filter(|&pair| self.truth.column.flags(start, pair, out));
        if self.pair.is_none() {
            let (mut codes, positive) = ([0; BLOCK], self.truth.positive);
            for (out, start) in out.chunks_mut(BLOCK).zip((start..).step_by(BLOCK)) {
                self.codes(start, &mut codes[..out.len()])?;
                vectorized!(for (out, &code) in out.iter_mut().zip(&codes) {
                    *out = (code == positive).into();
                });
            }
        }
        Ok(())
    }
}
