//! The source of every choice: a fuzzer's bytes while they last, then a seeded generator.

pub struct Dice<'a> {
    bytes: &'a [u8],
    state: u64,
}

impl<'a> Dice<'a> {
    pub fn new(bytes: &'a [u8], seed: u64) -> Self {
        let state = bytes.iter().fold(seed, |state, &byte| state.wrapping_mul(257) ^ byte as u64);
        Self { bytes, state }
    }

    fn byte(&mut self) -> u64 {
        if let Some(&byte) = self.bytes.split_off_first() {
            return byte.into();
        }
        // Knuth's 64-bit linear congruential generator, whose high bits are the good ones.
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        self.state >> 56
    }

    pub fn bits(&mut self, bytes: usize) -> u64 {
        (0..bytes).fold(0, |bits, _| bits << 8 | self.byte())
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.bits(if limit <= 256 { 1 } else { 3 }) as usize % limit
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == odds - 1
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    pub fn many<T>(&mut self, len: usize, mut draw: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..len).map(|_| draw(self)).collect()
    }
}
