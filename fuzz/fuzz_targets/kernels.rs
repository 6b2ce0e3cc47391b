//! Lets a fuzzer steer the checks of `tests/kernels.rs`.
//!
//! Run `cargo fuzz run -s none kernels` on stable Rust. Nightly Rust, or `RUSTC_BOOTSTRAP=1`,
//! allows leaving out `-s none`, which adds AddressSanitizer.

#![no_main]

#[path = "../../tests/naive/mod.rs"]
mod naive;

use naive::{Dice, counts, indicators, labels, ranking, row_values};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut dice = Dice::new(bytes, 0);
    let checks: [fn(&mut Dice, usize); 5] = [labels, counts, ranking, indicators, row_values];
    let check = dice.pick(&checks);
    // Large inputs are slow, but only they are partitioned.
    let most = if dice.one_in(128) { 20_000 } else { dice.pick(&[8, 40, 40, 600]) };
    let size = 1 + dice.below(most);
    check(&mut dice, size);
});
