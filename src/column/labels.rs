//! Turns blocks of labels of any kind into class codes.

use super::text::TOKENS;
use super::tokens::{StringCodes, TokenCodes, UNCODED};
use super::{Chunk, Classes, Column, Data, Numbers, Scalar, Text, Window, with_scalar};
use crate::error::{Fault, Result};
use crate::memory;
use crate::simd::{look_up, vectorized};

/// One thread's reader. A value is decoded and checked when first met, and remembered after that.
pub struct LabelReader<'a> {
    column: Column<'a>,
    classes: &'a Classes,
    short: TokenCodes,
    long: StringCodes,
    categories: Categories,
}

/// The class code of each category met in the current chunk of a categorical.
#[derive(Default)]
struct Categories {
    chunk_start: usize,
    codes: Vec<u32>,
    met: Vec<u32>,
}

impl<'a> LabelReader<'a> {
    pub fn new(column: Column<'a>, classes: &'a Classes) -> Self {
        let (short, long, categories) = Default::default();
        Self { column, classes, short, long, categories }
    }

    pub fn read(&mut self, start: usize, out: &mut [u32]) -> Result<()> {
        let column = self.column;
        column.pieces(start, out, |chunk, at, out| match &chunk.data {
            Data::Numbers(numbers) => self.read_numbers(chunk, numbers, at, out),
            Data::Text(text) => self.read_text(chunk, text, at, out),
            Data::Coded { codes, values, .. } => {
                let categories = values.last().map_or(0, |last| last.cells.end);
                self.read_coded(chunk, codes, Window::new(0, categories), at, out)
            }
            Data::Labels(_) => out
                .iter_mut()
                .zip(at..)
                .try_for_each(|(code, index)| self.decode(chunk, index).map(|found| *code = found)),
        })
    }

    /// As `read`, refusing labels whose code is `limit` or more.
    pub fn read_listed(&mut self, start: usize, out: &mut [u32], limit: u32) -> Result<()> {
        let read = self.read(start, out);
        if read.is_ok() && vectorized!(out.iter().fold(0, |most, &code| most.max(code))) < limit {
            return Ok(());
        }
        // Row by row, so that the first fault of either kind is the one reported.
        for (code, cell) in out.chunks_mut(1).zip(start..) {
            self.read(cell, code)?;
            if code[0] >= limit {
                return Err(self.column.unexpected_label(cell, limit));
            }
        }
        Ok(())
    }

    #[cold]
    fn decode(&self, chunk: &Chunk, index: usize) -> Result<u32> {
        let fault = |fault| self.column.fault(chunk.cells.start + index, fault);
        self.classes.code(chunk.label(index).map_err(fault)?)
    }

    #[inline(always)]
    fn token_code(&mut self, token: u128, chunk: &Chunk, index: usize) -> Result<u32> {
        if let Some(code) = self.short.get(token) {
            return Ok(code);
        }
        let code = self.decode(chunk, index)?;
        self.short.insert(token, code)?;
        Ok(code)
    }

    fn read_numbers(
        &mut self,
        chunk: &Chunk,
        numbers: &Numbers,
        at: usize,
        out: &mut [u32],
    ) -> Result<()> {
        let window = self.classes.window;
        if window.len > 0 && window_codes(numbers, window, at, out) {
            return Ok(());
        }
        let mut keys = [0; TOKENS];
        for (out, at) in out.chunks_mut(TOKENS).zip((at..).step_by(TOKENS)) {
            let keys = &mut keys[..out.len()];
            with_scalar!(numbers.dtype, T => numbers.map(at, keys, |value: T| (value.key(), true)));
            if window.len == 0 && self.short.get_quickly(keys, u128::from, out) {
                continue;
            }
            let uncoded = if window.len == 0 { UNCODED } else { window.len };
            for ((code, &key), index) in out.iter_mut().zip(&*keys).zip(at..) {
                if *code == uncoded {
                    *code = self.token_code(key.into(), chunk, index)?;
                }
            }
        }
        Ok(())
    }

    fn read_text(&mut self, chunk: &Chunk, text: &Text, at: usize, out: &mut [u32]) -> Result<()> {
        let mut buffer = [[0; 16]; TOKENS];
        for (out, at) in out.chunks_mut(TOKENS).zip((at..).step_by(TOKENS)) {
            let tokens = text.tokens(at, &mut buffer[..out.len()]);
            if self.short.get_quickly(tokens, u128::from_le_bytes, out) {
                continue;
            }
            for ((code, &token), index) in out.iter_mut().zip(tokens).zip(at..) {
                if *code == UNCODED {
                    *code = match text.is_short(token) {
                        true => self.token_code(u128::from_le_bytes(token), chunk, index)?,
                        false => self.long_text_code(chunk, text, index)?,
                    };
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn long_text_code(&mut self, chunk: &Chunk, text: &Text, index: usize) -> Result<u32> {
        let corrupt = || self.column.fault(chunk.cells.start + index, Fault::Corrupt);
        let bytes = text.bytes(index).ok_or_else(corrupt)?;
        if let Some(code) = self.long.get(bytes) {
            return Ok(code);
        }
        let code = self.decode(chunk, index)?;
        self.long.insert(bytes, code)?;
        Ok(code)
    }

    fn read_coded(
        &mut self,
        chunk: &Chunk,
        positions: &Numbers,
        categories: Window,
        at: usize,
        out: &mut [u32],
    ) -> Result<()> {
        self.categories.enter(chunk, categories.len as usize)?;
        if window_codes(positions, categories, at, out) {
            look_up(out, &self.categories.codes);
            if vectorized!(out.iter().fold(0, |most, &code| most.max(code))) != UNCODED {
                return Ok(());
            }
            window_codes(positions, categories, at, out);
        }
        for (position, index) in out.iter_mut().zip(at..) {
            let known = self.categories.codes[..categories.len as usize].get(*position as usize);
            if let Some(&code) = known.filter(|&&code| code != UNCODED) {
                *position = code;
                continue;
            }
            let code = self.decode(chunk, index)?;
            if *position < categories.len {
                self.categories.codes[*position as usize] = code;
                memory::push(&mut self.categories.met, *position)?;
            }
            *position = code;
        }
        Ok(())
    }
}

impl Categories {
    fn enter(&mut self, chunk: &Chunk, categories: usize) -> Result<()> {
        if self.chunk_start != chunk.cells.start {
            self.chunk_start = chunk.cells.start;
            self.met.drain(..).for_each(|position| self.codes[position as usize] = UNCODED);
        }
        if self.codes.len() < categories {
            self.codes = memory::filled(categories, UNCODED)?;
        }
        Ok(())
    }
}

/// Codes within the window, and `window.len` for anything else. True if all were within.
fn window_codes(numbers: &Numbers, window: Window, at: usize, out: &mut [u32]) -> bool {
    let len = u64::from(window.len);
    with_scalar!(numbers.dtype, T => numbers.map(at, out, move |value: T| {
        let distance = value.small_whole().wrapping_sub(window.first) as u64;
        (distance.min(len) as u32, distance < len)
    }))
}
