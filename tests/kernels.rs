//! The kernels against naive answers, on seeded input of every dtype, layout and size class.

mod naive;

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastclf::column::BLOCK;
use fastclf::pool::{self, TASK_ROWS};
use naive::Dice;

/// Every small size, then those on both sides of each cut-off, with fewer seeds as they grow.
fn at_every_size(check: fn(&mut Dice, usize)) {
    pool::set_threads(3);
    let cuts =
        [(BLOCK, 30), (1 << 12, 8), (1 << 13, 8), (1 << 14, 4), (1 << 16, 2), (TASK_ROWS, 1)];
    let around =
        cuts.into_iter().flat_map(|(cut, seeds)| (cut - 1..cut + 2).map(move |n| (n, seeds)));
    for (size, seeds) in (1..140).map(|size| (size, 5)).chain(around) {
        for seed in (0..seeds).map(|seed| (1000 * size + seed) as u64) {
            let run = AssertUnwindSafe(|| check(&mut Dice::new(&[], seed), size));
            assert!(catch_unwind(run).is_ok(), "failed at size {size} with seed {seed}");
        }
    }
}

#[test]
fn labels_are_decoded() {
    at_every_size(naive::labels);
}

#[test]
fn labels_are_counted() {
    at_every_size(naive::counts);
}

#[test]
fn scores_are_ranked() {
    at_every_size(naive::ranking);
}

#[test]
fn indicators_are_counted() {
    at_every_size(naive::indicators);
}

#[test]
fn rows_are_valued() {
    at_every_size(naive::row_values);
}
