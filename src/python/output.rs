//! Kernel results as Python objects, without copying the large ones.

use numpy::ndarray::{Array, Dimension, IntoDimension};
use numpy::{Element, IntoPyArray};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use crate::column::Label;

pub type Object<'py> = Bound<'py, PyAny>;

/// A type whose arrays users expect under another name: counts as signed integers.
pub trait Output: bytemuck::Pod {
    type Shown: Element + bytemuck::Pod;
}

macro_rules! outputs {
    ($($type:ty => $shown:ty),*) => {$(impl Output for $type { type Shown = $shown; })*};
}
outputs!(u8 => u8, u32 => u32, u64 => i64, i64 => i64, f64 => f64);

pub fn array<'py, T: Output, D: Dimension>(
    py: Python<'py>,
    values: Vec<T>,
    shape: impl IntoDimension<Dim = D>,
) -> Object<'py> {
    let values: Vec<T::Shown> = bytemuck::cast_vec(values);
    let array = Array::from_shape_vec(shape.into_dimension(), values);
    array.expect("kernels return whole arrays").into_pyarray(py).into_any()
}

pub fn vector<T: Output>(py: Python<'_>, values: Vec<T>) -> Object<'_> {
    let len = values.len();
    array(py, values, len)
}

pub fn rows<T: Output, const WIDTH: usize>(py: Python<'_>, rows: Vec<[T; WIDTH]>) -> Object<'_> {
    let len = rows.len();
    array(py, rows.into_flattened(), (len, WIDTH))
}

impl<'py> IntoPyObject<'py> for Label {
    type Target = PyAny;
    type Output = Object<'py>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Object<'py>> {
        match self {
            Self::Whole(value) => match i64::try_from(value) {
                Ok(small) => small.into_bound_py_any(py),
                Err(_) => value.into_bound_py_any(py),
            },
            Self::Text(text) => PyString::from_bytes(py, text.as_bytes()).map(Bound::into_any),
        }
    }
}

pub fn labels(py: Python<'_>, labels: Vec<Label>) -> PyResult<Bound<'_, PyList>> {
    // Unlike `PyList::new`, appending reports a lack of memory.
    let list = PyList::empty(py);
    labels.into_iter().try_for_each(|label| list.append(label))?;
    Ok(list)
}
