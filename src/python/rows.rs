//! Bindings of the per-row kernels.

use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::input::{Input, TruthInput, truth, weights};
use super::output::{self, Object};
use super::rank::with_scored;
use super::run;
use crate::rows::classified::{self, Classified};
use crate::rows::{self, Reduction, RowSums, calibration, ranked};

/// The weighted total, the total weight and, if they were kept, the rows' values.
type Sums<'py> = (f64, f64, Option<Object<'py>>);

fn sums(py: Python, RowSums { total, weight, rows }: RowSums) -> Sums {
    (total, weight, (!rows.is_empty()).then(|| output::vector(py, rows)))
}

fn unknown(measure: &str) -> PyErr {
    PyValueError::new_err(format!("no measure is called {measure}"))
}

/// `measure` is a name, that measure's one setting, and how far from 1 probabilities may add up.
#[pyfunction]
pub fn classified_sums<'py>(
    py: Python<'py>,
    labels: TruthInput,
    scores: Input,
    name: &str,
    weight: Option<Input>,
    measure: (&str, f64, f64),
    keep_rows: bool,
) -> PyResult<(Sums<'py>, bool)> {
    let (measure, setting, tolerance) = measure;
    let measure = match measure {
        "log loss" => classified::Measure::LogLoss { margin: setting },
        "brier" => classified::Measure::Brier,
        "hinge" => classified::Measure::Hinge,
        "top k" => classified::Measure::TopK(setting as usize),
        "right side" => classified::Measure::RightSideOf(setting),
        _ => return Err(unknown(measure)),
    };
    let input = Classified { truth: &truth(&labels)?, scores: scores.named(name) };
    let reduction = Reduction { weights: weights(&weight), keep_rows };
    let (found, off_one) =
        run(py, input.scores.cells(), || input.sums(measure, tolerance, reduction))?;
    Ok((sums(py, found), off_one))
}

#[pyfunction]
pub fn ranked_sums<'py>(
    py: Python<'py>,
    relevance: Input,
    scores: Input,
    weight: Option<Input>,
    measure: (&str, Vec<f64>, bool),
    keep_rows: bool,
) -> PyResult<Sums<'py>> {
    let (name, discounts, ignore_ties) = (measure.0, &measure.1[..], measure.2);
    let measure = match name {
        "coverage" => ranked::Measure::Coverage,
        "ranking loss" => ranked::Measure::RankingLoss,
        "average precision" => ranked::Measure::AveragePrecision,
        "dcg" | "ndcg" => {
            ranked::Measure::Gain { discounts, ignore_ties, normalize: name == "ndcg" }
        }
        _ => return Err(unknown(name)),
    };
    let (relevance, scores) = (relevance.named("y_true"), scores.named("y_score"));
    let reduction = Reduction { weights: weights(&weight), keep_rows };
    Ok(sums(py, run(py, scores.cells(), || ranked::sums(relevance, scores, measure, reduction))?))
}

#[pyfunction]
pub fn rows_off_one<'py>(
    py: Python<'py>,
    scores: Input,
    tolerance: f64,
    keep_rows: bool,
) -> PyResult<Sums<'py>> {
    let (scores, reduction) = (scores.named("y_score"), Reduction { weights: None, keep_rows });
    Ok(sums(
        py,
        run(py, scores.cells(), || classified::rows_off_one(scores, tolerance, reduction))?,
    ))
}

#[pyfunction]
pub fn trapezoids(py: Python, x: Input, y: Input) -> PyResult<(f64, bool, bool)> {
    let (x, y) = (x.named("x"), y.named("y"));
    let (area, [rises, falls]) = run(py, x.cells(), || rows::trapezoids(x, y))?;
    Ok((area, rises, falls))
}

#[pyfunction]
pub fn calibration_bins<'py>(
    py: Python<'py>,
    labels: TruthInput,
    scores: Input,
    name: &str,
    weight: Option<Input>,
    edges: PyReadonlyArray1<f64>,
) -> PyResult<Object<'py>> {
    let edges = edges.as_slice()?;
    Ok(output::rows(
        py,
        with_scored(py, &labels, scores.named(name), &weight, |rows| {
            calibration::bins(&rows, edges)
        })?,
    ))
}

#[pyfunction]
pub fn checked_rows<'py>(
    py: Python<'py>,
    labels: TruthInput,
    scores: Input,
    weight: Option<Input>,
) -> PyResult<Object<'py>> {
    Ok(output::vector(
        py,
        with_scored(py, &labels, scores.named("y_score"), &weight, |rows| rows.checked_flags())?,
    ))
}
