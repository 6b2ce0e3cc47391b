//! Bindings of the kernels for groups and bootstrap replicates.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use super::input::{Input, Labels};
use super::output::{self, Object};
use super::rank::{WantedInput, wanted};
use super::run;
use crate::error::Result;
use crate::stack::{self, Bootstrap, Distinct, Units};

#[pyfunction]
pub fn encode<'py>(
    py: Python<'py>,
    labels: Input,
    name: &str,
    classes: Labels,
) -> PyResult<Object<'py>> {
    let column = labels.named(name);
    Ok(output::vector(py, run(py, column.cells(), || stack::encode(column, &classes.0))?))
}

/// The sorted classes, as an array if they fit `int64`, and each label's position among them.
#[pyfunction]
pub fn factorize<'py>(
    py: Python<'py>,
    labels: Input,
    name: &str,
) -> PyResult<(Object<'py>, Object<'py>)> {
    let column = labels.named(name);
    let (classes, codes) = run(py, column.cells(), || stack::factorize(column))?;
    let classes = match classes {
        Distinct::Integers(values) => output::vector(py, values),
        Distinct::Labels(labels) => output::labels(py, labels)?.into_any(),
    };
    Ok((classes, output::vector(py, codes)))
}

#[pyfunction]
pub fn group_sums<'py>(
    py: Python<'py>,
    codes: Input,
    groups: (usize, usize),
    cells: Option<Input>,
    width: usize,
    weight: Option<Input>,
) -> PyResult<Object<'py>> {
    let (codes, cells) = (codes.named("groups"), cells.as_ref().map(|cells| cells.named("y_true")));
    let (weights, groups) = (super::input::weights(&weight), groups.0..groups.1);
    let shape = (groups.len(), width);
    Ok(output::array(
        py,
        run(py, codes.cells(), || stack::group_sums(codes, cells, weights, groups, width))?,
        shape,
    ))
}

/// 32 bytes of seed per replicate; each row's cluster and their number; the copies of each row.
type Draws<'py> = (
    PyReadonlyArray1<'py, u8>,
    Option<(PyReadonlyArray1<'py, u32>, usize)>,
    Option<PyReadonlyArray1<'py, u64>>,
);

fn with_bootstrap<T: Send>(
    (seeds, clusters, copies): &Draws,
    cells: &PyReadonlyArray1<u32>,
    width: usize,
    weight: &Option<PyReadonlyArray1<f64>>,
    kernel: impl FnOnce(Bootstrap) -> Result<T> + Send,
) -> PyResult<T> {
    let units = match (clusters, copies) {
        (Some((of_row, count)), _) => Units::Clusters(of_row.as_slice()?, *count),
        (None, Some(copies)) => Units::Copies(copies.as_slice()?),
        (None, None) => Units::Rows,
    };
    let weights = weight.as_ref().map(PyReadonlyArray1::as_slice).transpose()?;
    let bootstrap = Bootstrap {
        seeds: seeds.as_slice()?.as_chunks().0,
        units,
        cells: cells.as_slice()?,
        weights,
        width,
    };
    run(cells.py(), bootstrap.seeds.len() * bootstrap.cells.len(), || kernel(bootstrap))
}

#[pyfunction]
pub fn bootstrap_sums<'py>(
    draws: Draws,
    cells: PyReadonlyArray1<'py, u32>,
    width: usize,
    weight: Option<PyReadonlyArray1<f64>>,
) -> PyResult<Object<'py>> {
    let (replicates, sums) =
        with_bootstrap(&draws, &cells, width, &weight, |all| Ok((all.seeds.len(), all.sums()?)))?;
    Ok(output::array(cells.py(), sums, (replicates, width)))
}

#[pyfunction]
pub fn bootstrap_areas<'py>(
    draws: Draws,
    cells: PyReadonlyArray1<'py, u32>,
    width: usize,
    weight: Option<PyReadonlyArray1<f64>>,
    sums: WantedInput,
) -> PyResult<Object<'py>> {
    Ok(output::rows(
        cells.py(),
        with_bootstrap(&draws, &cells, width, &weight, |all| all.areas(wanted(sums)))?,
    ))
}
