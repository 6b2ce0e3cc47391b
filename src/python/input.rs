//! Borrows a NumPy array or a `Column` object as a kernel column.

use numpy::npyffi::_PyArray_GET_ITEM_DATA;
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyString;

use super::column;
use crate::column::{Chunk, Column, Data, Dtype, Encoding, Grid, Label, Numbers, Text, Truth};
use crate::error::{Error, Result};
use crate::memory;

pub enum Input<'a> {
    Array { chunk: [Chunk<'a>; 1], width: usize },
    Shared(&'a column::Column),
}

impl<'a, 'py> FromPyObject<'a, 'py> for Input<'a> {
    type Error = PyErr;

    fn extract(object: Borrowed<'a, 'py, PyAny>) -> PyResult<Self> {
        let Ok(array) = object.cast::<PyUntypedArray>() else {
            return Ok(Self::Shared(object.cast::<column::Column>()?.get()));
        };
        let (grid, width) = grid(array)?;
        let dtype = array.dtype();
        let native = dtype.is_native_byteorder() != Some(false);
        let data = match number_type(&dtype) {
            Some(dtype) if native => Data::Numbers(Numbers::native(grid, dtype)),
            Some(dtype) => Data::Numbers(Numbers { grid, dtype, encoding: Encoding::ByteSwapped }),
            None if dtype.kind() == b'U' && native => Data::Text(Text::Padded(grid)),
            None => {
                return Err(PyTypeError::new_err(format!(
                    "arrays of dtype {dtype} cannot be read"
                )));
            }
        };
        Ok(Self::Array { chunk: [Chunk { cells: 0..grid.cells(), data }], width })
    }
}

/// The cells of a vector or matrix, and its width.
pub fn grid<'a>(array: Borrowed<'a, '_, PyUntypedArray>) -> PyResult<(Grid<'a>, usize)> {
    let (shape, strides) = match (array.shape(), array.strides()) {
        (&[rows], &[stride]) => ([rows, 1], [stride, 0]),
        (&[rows, width], &[down, across]) => ([rows, width], [down, across]),
        _ => return Err(PyValueError::new_err("arrays must have one or two dimensions")),
    };
    // SAFETY: the object was checked to be an array. NumPy keeps every cell within its shape and
    // strides readable while the array lives, and the array is borrowed for 'a.
    let grid = unsafe {
        Grid::new(
            (*_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data.cast(),
            shape,
            strides,
            array.dtype().itemsize(),
        )
    };
    Ok((grid, shape[1]))
}

fn number_type(dtype: &Bound<PyArrayDescr>) -> Option<Dtype> {
    Some(match (dtype.kind(), dtype.itemsize()) {
        (b'b', 1) => Dtype::Bool,
        (b'i', 1) => Dtype::I8,
        (b'i', 2) => Dtype::I16,
        (b'i', 4) => Dtype::I32,
        (b'i', 8) => Dtype::I64,
        (b'u', 1) => Dtype::U8,
        (b'u', 2) => Dtype::U16,
        (b'u', 4) => Dtype::U32,
        (b'u', 8) => Dtype::U64,
        (b'f', 2) => Dtype::F16,
        (b'f', 4) => Dtype::F32,
        (b'f', 8) => Dtype::F64,
        // NumPy has no bfloat16, so the Python side passes it as a record with one such field.
        (b'V', 2) if dtype.get_field("bfloat16").is_ok() => Dtype::BF16,
        _ => return None,
    })
}

impl<'a> Input<'a> {
    pub fn chunks(&self) -> &[Chunk<'a>] {
        match self {
            Self::Array { chunk, .. } => chunk,
            Self::Shared(shared) => shared.chunks(),
        }
    }

    pub fn named(&'a self, name: &'a str) -> Column<'a> {
        let width = if let Self::Array { width, .. } = self { *width } else { 1 };
        Column { name, width, chunks: self.chunks() }
    }
}

pub fn weights<'a>(input: &'a Option<Input<'a>>) -> Option<Column<'a>> {
    input.as_ref().map(|input| input.named("sample_weight"))
}

impl<'py> FromPyObject<'_, 'py> for Label {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(text) = object.cast::<PyString>() {
            return Ok(Self::Text(memory::string(text.to_str()?).map_err(Error::from)?));
        }
        object.extract::<i64>().map(i128::from).or_else(|_| object.extract()).map(Self::Whole)
    }
}

/// A list of labels, read without an allocation that could abort.
pub struct Labels(pub Vec<Label>);

impl<'py> FromPyObject<'_, 'py> for Labels {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let mut labels = Vec::new();
        for label in object.cast::<pyo3::types::PyList>()?.iter() {
            memory::push(&mut labels, label.extract()?)?;
        }
        Ok(Self(labels))
    }
}

/// True labels, their classes, the position of the positive one, and whether others may occur.
pub type TruthInput<'a> = (Input<'a>, Labels, Option<usize>, bool);

pub fn truth<'a>((labels, classes, positive, open): &'a TruthInput<'a>) -> Result<Truth<'a>> {
    let truth = Truth::among(labels.named("y_true"), &classes.0)?.with_positive(*positive);
    Ok(if *open { truth.against_the_rest() } else { truth })
}
