//! A thread's memory of the code behind each raw value it has met.

use fearless_simd::{prelude::*, u64x8};
use hashbrown::HashMap;

use crate::error::Result;
use crate::memory;
use crate::simd::{LANES, vectorized};

#[derive(Clone, Copy)]
struct Entry {
    token: [u64; 2],
    code: u32,
}

pub const UNCODED: u32 = u32::MAX;
const VACANT: Entry = Entry { token: [u64::MAX; 2], code: UNCODED };

/// Up to this many slots the table stays sparse and is reseeded on a collision, so that a look-up
/// among few classes is one comparison that the branch predictor always gets right.
const SPARSE_SLOTS: usize = 1024;
/// Comparing with this many entries takes less time than hashing.
const FEW: usize = 12;

/// An open-addressed map from any token but `u128::MAX`.
#[derive(Default)]
pub struct TokenCodes {
    slots: Vec<Entry>,
    /// The first `FEW` entries again.
    first: Vec<Entry>,
    len: usize,
    seed: u64,
}

impl TokenCodes {
    #[inline(always)]
    fn home(&self, [low, high]: [u64; 2]) -> usize {
        let product = u128::from(low ^ self.seed) * u128::from(high ^ 0x9e37_79b9_7f4a_7c15);
        ((product >> 64) as u64 ^ product as u64) as usize & self.slots.len().wrapping_sub(1)
    }

    /// Finds what it can without a branch, and writes `UNCODED` for the rest. True if it found all.
    #[inline(always)]
    pub fn get_quickly<T: Copy>(
        &self,
        items: &[T],
        token: impl Fn(T) -> u128 + Copy,
        out: &mut [u32],
    ) -> bool {
        match self.len {
            0 => {
                out.fill(UNCODED);
                false
            }
            1..=FEW if items.len().is_multiple_of(2 * LANES) => {
                self.get_among_few(items, token, out)
            }
            _ => self.get_at_home(items.iter().map(|&item| token(item)), out),
        }
    }

    /// Compares two vectors of tokens at a time with every entry.
    fn get_among_few<T: Copy>(
        &self,
        items: &[T],
        token: impl Fn(T) -> u128 + Copy,
        out: &mut [u32],
    ) -> bool {
        let (entries, groups) = (&self.first[..], items.as_chunks::<LANES>().0.as_chunks::<2>().0);
        vectorized!(|simd| {
            let uncoded = u64x8::splat(simd, UNCODED.into());
            let mut highest = u64x8::splat(simd, 0);
            for (pair, out) in
                groups.iter().zip(out.as_chunks_mut::<LANES>().0.as_chunks_mut::<2>().0)
            {
                let (mut lows, mut highs, mut codes) = ([uncoded; 2], [uncoded; 2], [uncoded; 2]);
                for side in 0..2 {
                    let words: [[u64; LANES]; 2] =
                        bytemuck::cast(pair[side].map(|item| halves(token(item))));
                    (lows[side], highs[side]) = u64x8::from_slice(simd, &words[0])
                        .deinterleave(u64x8::from_slice(simd, &words[1]));
                }
                for &Entry { token: [low, high], code } in entries {
                    for side in 0..2 {
                        let is_it = lows[side].simd_eq(low) & highs[side].simd_eq(high);
                        codes[side] = is_it.select(u64x8::splat(simd, code.into()), codes[side]);
                    }
                }
                for side in 0..2 {
                    (out[side], highest) =
                        (codes[side].to_array().map(|code| code as u32), highest.max(codes[side]));
                }
            }
            highest.reduce_max() != u64::from(UNCODED)
        })
    }

    #[inline(always)]
    fn get_at_home(&self, tokens: impl Iterator<Item = u128>, out: &mut [u32]) -> bool {
        let mut all_bits = 0;
        for (code, token) in out.iter_mut().zip(tokens) {
            let token = halves(token);
            let entry = &self.slots[self.home(token)];
            let differs = (entry.token[0] ^ token[0]) | (entry.token[1] ^ token[1]);
            *code = std::hint::select_unpredictable(differs == 0, entry.code, UNCODED);
            all_bits |= *code;
        }
        // No class has a code with the top bit set.
        all_bits != UNCODED
    }

    #[inline(always)]
    pub fn get(&self, token: u128) -> Option<u32> {
        let token = halves(token);
        let mut slot = self.home(token);
        loop {
            let entry = self.slots.get(slot).filter(|entry| entry.code != VACANT.code)?;
            if (entry.token[0] ^ token[0]) | (entry.token[1] ^ token[1]) == 0 {
                return Some(entry.code);
            }
            slot = (slot + 1) & (self.slots.len() - 1);
        }
    }

    pub fn insert(&mut self, token: u128, code: u32) -> Result<()> {
        let entry = Entry { token: halves(token), code };
        if self.len < FEW {
            memory::push(&mut self.first, entry)?;
        }
        self.len += 1;
        if self.len * 3 > self.slots.len() {
            self.rebuild((self.slots.len() * 2).max(32))?;
        }
        let mut perfect = self.place(entry);
        while !perfect && self.slots.len() < SPARSE_SLOTS {
            perfect = self.rebuild(self.slots.len() * 2)?;
        }
        Ok(())
    }

    /// True if the entry got its home slot.
    fn place(&mut self, entry: Entry) -> bool {
        let home = self.home(entry.token);
        let mut slot = home;
        while self.slots[slot].code != VACANT.code {
            slot = (slot + 1) & (self.slots.len() - 1);
        }
        self.slots[slot] = entry;
        slot == home
    }

    fn rebuild(&mut self, slots: usize) -> Result<bool> {
        let old = std::mem::replace(&mut self.slots, memory::filled(slots, VACANT)?);
        self.seed =
            self.seed.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(0x1405_7b7e_f767_814f);
        let entries = old.into_iter().filter(|entry| entry.code != VACANT.code);
        Ok(entries.filter(|&entry| !self.place(entry)).count() == 0)
    }
}

#[inline(always)]
fn halves(token: u128) -> [u64; 2] {
    [token as u64, (token >> 64) as u64]
}

/// The code of each string met, by its bytes.
#[derive(Default)]
pub struct StringCodes {
    short: TokenCodes,
    long: HashMap<Vec<u8>, u32>,
}

impl StringCodes {
    #[inline(always)]
    pub fn get(&self, bytes: &[u8]) -> Option<u32> {
        match short_token(bytes) {
            Some(token) => self.short.get(token),
            None => self.long.get(bytes).copied(),
        }
    }

    pub fn insert(&mut self, bytes: &[u8], code: u32) -> Result<()> {
        let Some(token) = short_token(bytes) else {
            memory::reserve_entry(&mut self.long)?;
            self.long.insert(memory::collect(bytes.iter().copied())?, code);
            return Ok(());
        };
        self.short.insert(token, code)
    }
}

/// The start, middle and end of a string, which overlap to cover it without a loop, and its length.
#[inline(always)]
fn short_token(bytes: &[u8]) -> Option<u128> {
    let len = bytes.len();
    let [start, middle, end] = match len {
        1..=3 => [0, len / 2, len - 1].map(|at| u32::from(bytes[at])),
        4..=12 => {
            [0, len / 2 - 2, len - 4].map(|at| bytemuck::pod_read_unaligned(&bytes[at..at + 4]))
        }
        _ => return None,
    };
    Some(u128::from(start) | u128::from(middle) << 32 | u128::from(end) << 64 | (len as u128) << 96)
}
