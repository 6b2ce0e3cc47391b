//! Bindings of the counting kernels.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyList;

use super::input::{Input, weights};
use super::output::{self, Object};
use super::run;
use crate::count::indicators::{Indicators, Matrices, Sparse};
use crate::count::{self, Counted, Labelled};
use crate::memory;

type Classes<'py> = Bound<'py, PyList>;

/// Runs the body with `$W` as the weight type that suits the input.
macro_rules! with_weight {
    ($weights:expr, $W:ident => $body:expr) => {
        if $weights.is_some() {
            type $W = f64;
            $body
        } else {
            type $W = ();
            $body
        }
    };
}

fn labelled<'a>(
    truth: &'a Input,
    predicted: &'a Input,
    weight: &'a Option<Input>,
    names: (&'a str, &'a str),
) -> Labelled<'a> {
    Labelled {
        truth: truth.named(names.0),
        predicted: predicted.named(names.1),
        weights: weights(weight),
    }
}

#[pyfunction]
pub fn classes<'py>(
    py: Python<'py>,
    labels: Input,
    name: &str,
    enough: usize,
) -> PyResult<Classes<'py>> {
    let column = labels.named(name);
    output::labels(py, run(py, column.cells(), || count::classes(column, enough))?)
}

#[pyfunction]
#[pyo3(signature = (truth, predicted, weight, names = ("y_true", "y_pred")))]
pub fn count_totals<'py>(
    py: Python<'py>,
    truth: Input,
    predicted: Input,
    weight: Option<Input>,
    names: (&str, &str),
) -> PyResult<(Classes<'py>, Object<'py>)> {
    let input = labelled(&truth, &predicted, &weight, names);
    with_weight!(weight, W => {
        let Counted { classes, counts } = run(py, input.truth.cells(), || input.totals::<W>())?;
        let counts = output::array(py, counts, (3, classes.len()));
        Ok((output::labels(py, classes)?, counts))
    })
}

#[pyfunction]
pub fn count_matrix<'py>(
    py: Python<'py>,
    truth: Input,
    predicted: Input,
    weight: Option<Input>,
) -> PyResult<(Classes<'py>, Object<'py>)> {
    let input = labelled(&truth, &predicted, &weight, ("y_true", "y_pred"));
    with_weight!(weight, W => {
        let Counted { classes, counts } = run(py, input.truth.cells(), || input.matrix::<W>())?;
        let counts = output::array(py, counts, (classes.len(), classes.len()));
        Ok((output::labels(py, classes)?, counts))
    })
}

#[pyfunction]
#[pyo3(signature = (truth, predicted, weight, names = ("y_true", "y_pred")))]
pub fn count_cells<'py>(
    py: Python<'py>,
    truth: Input,
    predicted: Input,
    weight: Option<Input>,
    names: (&str, &str),
) -> PyResult<(Classes<'py>, Object<'py>, Object<'py>, Object<'py>)> {
    let input = labelled(&truth, &predicted, &weight, names);
    with_weight!(weight, W => {
        let counted = run(py, input.truth.cells(), || input.cells::<W>())?;
        let Counted { classes, counts: cells } = counted;
        let rows = output::vector(py, memory::collect(cells.iter().map(|cell| cell.0))?);
        let columns = output::vector(py, memory::collect(cells.iter().map(|cell| cell.1))?);
        let counts = output::vector(py, memory::collect(cells.iter().map(|cell| cell.2))?);
        Ok((output::labels(py, classes)?, rows, columns, counts))
    })
}

/// A dense matrix, or where the rows of a sparse one end, its labels and its values.
pub enum Matrix<'a> {
    Dense(Input<'a>),
    Sparse(Box<(Input<'a>, Input<'a>, Input<'a>)>),
}

impl<'a, 'py> FromPyObject<'a, 'py> for Matrix<'a> {
    type Error = PyErr;

    fn extract(object: Borrowed<'a, 'py, PyAny>) -> PyResult<Self> {
        match object.is_instance_of::<pyo3::types::PyTuple>() {
            true => object.extract().map(|parts| Self::Sparse(Box::new(parts))),
            false => object.extract().map(Self::Dense),
        }
    }
}

fn indicators<'a>(
    truth: &'a Matrix,
    predicted: &'a Matrix,
    width: usize,
    weight: &'a Option<Input>,
) -> PyResult<Indicators<'a>> {
    let sparse = |(row_ends, labels, values): &'a (Input, Input, Input), name| Sparse {
        row_ends: row_ends.named(name),
        labels: labels.named(name),
        values: values.named(name),
    };
    let matrices = match (truth, predicted) {
        (Matrix::Dense(t), Matrix::Dense(p)) => {
            Matrices::Dense([t.named("y_true"), p.named("y_pred")])
        }
        (Matrix::Sparse(t), Matrix::Sparse(p)) => {
            Matrices::Sparse { pair: [sparse(t, "y_true"), sparse(p, "y_pred")], width }
        }
        _ => return Err(PyTypeError::new_err("both matrices must be dense, or both sparse")),
    };
    Ok(Indicators::new(matrices, weights(weight))?)
}

#[pyfunction]
pub fn count_per_label<'py>(
    py: Python<'py>,
    truth: Matrix,
    predicted: Matrix,
    width: usize,
    weight: Option<Input>,
) -> PyResult<Object<'py>> {
    let input = indicators(&truth, &predicted, width, &weight)?;
    with_weight!(weight, W => {
        let counts = run(py, input.work, || input.per_label::<W>())?;
        Ok(output::array(py, counts, (4, input.width)))
    })
}

#[pyfunction]
pub fn count_per_row<'py>(
    py: Python<'py>,
    truth: Matrix,
    predicted: Matrix,
    width: usize,
) -> PyResult<Object<'py>> {
    let input = indicators(&truth, &predicted, width, &None)?;
    Ok(output::rows(py, run(py, input.work, || input.per_row())?))
}

#[pyfunction]
pub fn count_row_outcomes<'py>(
    py: Python<'py>,
    truth: Matrix,
    predicted: Matrix,
    width: usize,
    weight: Option<Input>,
) -> PyResult<(Object<'py>, Object<'py>)> {
    let input = indicators(&truth, &predicted, width, &weight)?;
    with_weight!(weight, W => {
        let found = run(py, input.work, || input.row_outcomes::<W>())?;
        let outcomes = output::rows(py, memory::collect(found.iter().map(|found| found.0))?);
        Ok((outcomes, output::vector(py, memory::collect(found.iter().map(|(_, count)| *count))?)))
    })
}
