//! Bindings of the ranking kernels.

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::input::{Input, TruthInput, truth, weights};
use super::output::{self, Object};
use super::run;
use crate::column::Column;
use crate::error::Result;
use crate::rank::{
    Among, Areas, Context, PairCount, Scored, Shape, Sides, Wanted, for_each_column,
};

/// Whether precision is wanted, and the false positive rate to stop at if the details are.
pub type WantedInput = (bool, Option<f64>);

pub fn wanted((precision, max_fpr): WantedInput) -> Wanted {
    Wanted { precision, detail: max_fpr.is_some(), max_fpr: max_fpr.unwrap_or(0.0) }
}

/// Runs a kernel on labelled scores.
pub fn with_scored<T: Send>(
    py: Python,
    labels: &TruthInput,
    scores: Column,
    weight: &Option<Input>,
    kernel: impl FnOnce(Scored) -> Result<T> + Send,
) -> PyResult<T> {
    let (truth, weights) = (truth(labels)?, weights(weight));
    run(py, scores.cells(), || kernel(Scored::new(&truth, scores, weights)?))
}

fn areas_tuple<'py, C>(py: Python<'py>, areas: Areas<C>) -> PyResult<Object<'py>>
where
    C: PairCount<Product: IntoPyObject<'py>> + IntoPyObject<'py>,
{
    let Areas {
        totals,
        right,
        wrong,
        precision,
        recalled,
        partial,
        widest_gap,
        squares,
        turns_back,
    } = areas;
    let (positives, negatives) = (totals.positive, totals.negative);
    (
        positives,
        negatives,
        right,
        wrong,
        precision,
        recalled,
        partial,
        widest_gap,
        squares.positive,
        squares.negative,
        turns_back,
    )
        .into_bound_py_any(py)
}

/// `context` is the positives and negatives above these rows, then those in the whole data set.
#[pyfunction]
#[pyo3(signature = (labels, scores, weight, sums, whole_weights = false, context = None))]
pub fn areas<'py>(
    py: Python<'py>,
    labels: TruthInput,
    scores: Input,
    weight: Option<Input>,
    sums: WantedInput,
    whole_weights: bool,
    context: Option<[f64; 4]>,
) -> PyResult<Object<'py>> {
    fn cast<C: PairCount>(context: Option<[f64; 4]>) -> Option<Context<C>> {
        let [a, b, c, d] = context?.map(C::from_f64);
        Some(Context { above: Sides::new(a, b), totals: Sides::new(c, d) })
    }
    let (scores, wanted) = (scores.named("y_score"), wanted(sums));
    if weight.is_none() || whole_weights {
        areas_tuple(
            py,
            with_scored(py, &labels, scores, &weight, |rows| {
                rows.areas::<u64>(wanted, cast(context))
            })?,
        )
    } else {
        areas_tuple(
            py,
            with_scored(py, &labels, scores, &weight, |rows| {
                rows.areas::<f64>(wanted, cast(context))
            })?,
        )
    }
}

#[pyfunction]
pub fn areas_by_column<'py>(
    py: Python<'py>,
    labels: Input,
    scores: Input,
    weight: Option<Input>,
    sums: WantedInput,
) -> PyResult<Object<'py>> {
    let (labels, scores) = (labels.named("y_true"), scores.named("y_score"));
    let job = |rows: Scored| rows.area_floats(wanted(sums));
    let weights = weights(&weight);
    Ok(output::rows(py, run(py, scores.cells(), || for_each_column(labels, scores, weights, job))?))
}

/// For each class and each other class, the placements of the other's rows among its own.
#[pyfunction]
pub fn placement_sums<'py>(py: Python<'py>, codes: Input, scores: Input) -> PyResult<Object<'py>> {
    let (codes, scores) = (codes.named("y_true"), scores.named("y_score"));
    let job = |rows: Scored| rows.with_tags(codes)?.placement_sums(scores.width);
    let sums = run(py, scores.cells(), || for_each_column(codes, scores, None, job))?;
    Ok(output::array(py, sums.concat(), (scores.width, scores.width)))
}

#[pyfunction]
pub fn areas_by_group<'py>(
    py: Python<'py>,
    labels: TruthInput,
    scores: Input,
    weight: Option<Input>,
    sums: WantedInput,
    codes: Input,
    groups: usize,
) -> PyResult<Object<'py>> {
    let codes = codes.named("groups");
    let kernel = |rows: Scored| rows.with_tags(codes)?.areas_by_group(groups, wanted(sums));
    Ok(output::rows(py, with_scored(py, &labels, scores.named("y_score"), &weight, kernel)?))
}

#[pyfunction]
pub fn curve<'py>(
    py: Python<'py>,
    labels: TruthInput,
    scores: Input,
    weight: Option<Input>,
    shape: &str,
    thin: bool,
) -> PyResult<(Object<'py>, Object<'py>, Object<'py>, f64, f64)> {
    let shape = match shape {
        "levels" => Shape::Levels,
        "counts" => Shape::Counts,
        "roc" => Shape::Roc,
        "det" => Shape::Det,
        "precision-recall" => Shape::PrecisionRecall,
        _ => return Err(PyValueError::new_err(format!("no curve is called {shape}"))),
    };
    let kernel = |rows: Scored| rows.curve(shape, thin);
    let curve = with_scored(py, &labels, scores.named("y_score"), &weight, kernel)?;
    let [x, y] = [curve.x, curve.y].map(|values| output::vector(py, values));
    Ok((x, y, output::vector(py, curve.thresholds), curve.totals.positive, curve.totals.negative))
}

/// Each row's placement among the positives.
#[pyfunction]
pub fn placements<'py>(
    py: Python<'py>,
    labels: TruthInput,
    scores: Input,
) -> PyResult<Object<'py>> {
    let kernel = |rows: Scored| rows.placements(Among::Positives);
    Ok(output::vector(py, with_scored(py, &labels, scores.named("y_score"), &None, kernel)?))
}

/// The sums for the negatives, then for the positives.
#[pyfunction]
pub fn placement_gaps(
    py: Python,
    labels: TruthInput,
    first: Input,
    second: Input,
) -> PyResult<[[i128; 3]; 2]> {
    let second = second.named("y_pred_b");
    let kernel = |rows: Scored| rows.placement_gaps(second);
    let sums = with_scored(py, &labels, first.named("y_pred_a"), &None, kernel)?;
    Ok([sums.negative, sums.positive])
}

#[pyfunction]
pub fn order_statistics<'py>(
    py: Python<'py>,
    labels: TruthInput,
    scores: Input,
    name: &str,
    ranks: Vec<u64>,
) -> PyResult<Object<'py>> {
    Ok(output::vector(
        py,
        with_scored(py, &labels, scores.named(name), &None, |rows| rows.order_statistics(&ranks))?,
    ))
}
