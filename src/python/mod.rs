//! The `fastclf._core` module: unpacks arguments, runs one kernel, and wraps its result.

mod arrow;
mod column;
mod count;
mod errors;
mod input;
mod objects;
mod output;
mod rank;
mod rows;
mod stack;

use pyo3::prelude::*;

use crate::error::Result;
use crate::{pool, simd};

/// Smaller jobs end sooner than another Python thread would give the interpreter back.
const FEWEST_DETACHED_CELLS: usize = 1 << 15;

/// Runs a kernel, letting other Python threads run meanwhile if it reads many cells.
fn run<T: Send>(
    py: Python,
    cells: usize,
    kernel: impl FnOnce() -> Result<T> + Send,
) -> PyResult<T> {
    Ok(if cells < FEWEST_DETACHED_CELLS { kernel() } else { py.detach(kernel) }?)
}

#[pyfunction]
fn set_threads(count: usize) {
    pool::set_threads(count);
}

#[pyfunction]
fn threads() -> usize {
    pool::threads()
}

#[pyfunction]
fn simd_levels() -> Vec<&'static str> {
    simd::level_names()
}

#[pyfunction]
fn set_simd_level(name: &str) -> bool {
    simd::set_level(name)
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::{
        arrow::ArrowBatches,
        column::Column,
        count::{
            classes, count_cells, count_matrix, count_per_label, count_per_row, count_row_outcomes,
            count_totals,
        },
        errors::{NotIndicatorError, UnexpectedLabelError},
        objects::decode_objects,
        rank::{
            areas, areas_by_column, areas_by_group, curve, order_statistics, placement_gaps,
            placement_sums, placements,
        },
        rows::{
            calibration_bins, checked_rows, classified_sums, ranked_sums, rows_off_one, trapezoids,
        },
        set_simd_level, set_threads, simd_levels,
        stack::{bootstrap_areas, bootstrap_sums, encode, factorize, group_sums},
        threads,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const MAX_THREADS: usize = crate::pool::MAX_THREADS;
    #[pymodule_export]
    const MOST_MATRIX_CLASSES: usize = crate::count::MOST_MATRIX_CLASSES;

    #[pymodule_init]
    fn init() {
        crate::pool::set_interrupt_check(super::errors::signal_raised);
    }
}
