//! A column that NumPy cannot express, together with whatever owns its memory.

use std::any::Any;
use std::sync::Arc;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use super::input::Input;
use super::output::{self, Object};
use crate::column::{self, Chunk, Data, Dtype, Label, Scalar, with_scalar};
use crate::memory;

pub type Owner = Arc<dyn Any + Send + Sync>;

#[pyclass(frozen, module = "fastclf._core")]
pub struct Column {
    /// Borrowed from `owners`, whatever the lifetime says; `chunks()` ties it to `self` again.
    chunks: Vec<Chunk<'static>>,
    owners: Vec<Owner>,
    /// The first row without a value. The Python side refuses such a column before any kernel.
    #[pyo3(get)]
    first_missing: Option<usize>,
}

impl Column {
    /// # Safety
    /// All that the chunks borrow must stay in place for as long as `owners` live.
    pub unsafe fn new(
        chunks: Vec<Chunk>,
        owners: Vec<Owner>,
        first_missing: Option<usize>,
    ) -> Self {
        // SAFETY: only the lifetime changes, and the caller vouches for the memory.
        let chunks = unsafe { std::mem::transmute::<Vec<Chunk>, Vec<Chunk<'static>>>(chunks) };
        Self { chunks, owners, first_missing }
    }

    pub fn chunks(&self) -> &[Chunk<'_>] {
        &self.chunks
    }

    /// A categorical over decoded labels.
    pub fn from_labels<T: Scalar + Send + Sync>(
        codes: Vec<T>,
        dtype: Dtype,
        labels: Vec<Label>,
    ) -> Self {
        let owned = Arc::new((codes, labels));
        let values = vec![Chunk { cells: 0..owned.1.len(), data: Data::Labels(&owned.1) }];
        let codes = column::Numbers::native(column::Grid::from_slice(&owned.0, 1), dtype);
        let chunk = Chunk {
            cells: 0..owned.0.len(),
            data: Data::Coded { codes, values, missing: Vec::new() },
        };
        // SAFETY: the chunk borrows only from `owned`, which nothing can change.
        unsafe { Self::new(vec![chunk], vec![owned.clone()], None) }
    }

    fn view(&self) -> column::Column<'_> {
        column::Column::new("the column", &self.chunks)
    }

    /// Chunks laid end to end.
    fn joined<'a>(
        parts: impl Iterator<Item = (&'a [Chunk<'a>], Option<usize>)>,
    ) -> (Vec<Chunk<'a>>, Option<usize>) {
        let (mut chunks, mut first_missing, mut len) = (Vec::new(), None, 0);
        for (part, missing) in parts {
            first_missing = first_missing.or(missing.map(|row| len + row));
            for chunk in part {
                chunks
                    .push(Chunk { cells: len..len + chunk.cells.len(), data: chunk.data.clone() });
                len += chunk.cells.len();
            }
        }
        (chunks, first_missing)
    }

    pub fn concatenate(parts: &[Self]) -> Self {
        let (chunks, missing) =
            Self::joined(parts.iter().map(|part| (part.chunks(), part.first_missing)));
        // SAFETY: the new column shares the owners of every part.
        unsafe {
            Self::new(chunks, parts.iter().flat_map(|part| part.owners.clone()).collect(), missing)
        }
    }
}

/// The type of a chunk's values, or `None` for text.
fn value_type(chunk: &Chunk) -> Option<Dtype> {
    match &chunk.data {
        Data::Numbers(numbers) => Some(numbers.dtype),

        Data::Coded { values, .. } => values.first().and_then(value_type),
        _ => None,
    }
}

#[pymethods]
impl Column {
    /// A categorical: `codes` are positions in `values`, and negative ones are missing.
    #[staticmethod]
    fn coded(codes: Bound<PyAny>, values: Bound<PyAny>) -> PyResult<Self> {
        let (positions, categories): (Input, Input) = (codes.extract()?, values.extract()?);
        let [Chunk { cells, data: Data::Numbers(numbers) }] = positions.chunks() else {
            return Err(PyTypeError::new_err("category codes must be an array of integers"));
        };
        let data = Data::Coded {
            codes: *numbers,
            values: categories.chunks().into(),
            missing: Vec::new(),
        };
        let owner = Arc::new((codes.clone().unbind(), values.clone().unbind()));
        // SAFETY: the chunk borrows from the two objects that `owner` keeps alive.
        Ok(unsafe { Self::new(vec![Chunk { cells: cells.clone(), data }], vec![owner], None) })
    }

    /// Vectors of one type, read end to end without a copy.
    #[staticmethod]
    fn join(parts: Vec<Bound<PyAny>>) -> PyResult<Self> {
        let inputs = parts.iter().map(|part| part.extract()).collect::<PyResult<Vec<Input>>>()?;
        let (chunks, missing) = Self::joined(inputs.iter().map(|input| match input {
            Input::Shared(shared) => (shared.chunks(), shared.first_missing),
            _ => (input.chunks(), None),
        }));
        let numbers =
            |chunk: &Chunk| matches!(chunk.data, Data::Numbers(_)).then(|| value_type(chunk));
        if chunks
            .iter()
            .any(|chunk| numbers(chunk).is_none() || numbers(chunk) != numbers(&chunks[0]))
        {
            return Err(PyValueError::new_err("only numbers of one dtype can be joined"));
        }
        let owner = Arc::new(parts.iter().map(|part| part.clone().unbind()).collect::<Vec<_>>());
        // SAFETY: the chunks borrow from the objects that `owner` keeps alive.
        Ok(unsafe { Self::new(chunks, vec![owner], missing) })
    }

    fn __len__(&self) -> usize {
        self.view().cells()
    }

    #[getter]
    fn shape(&self) -> (usize,) {
        (self.__len__(),)
    }

    #[getter]
    fn ndim(&self) -> usize {
        1
    }

    /// Whether kernels can read the values as scores, and not only as labels.
    #[getter]
    fn holds_numbers(&self) -> bool {
        self.view().dtype().is_ok()
    }

    /// The NumPy dtype of the values: `object` for text.
    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, numpy::PyArrayDescr>> {
        let name = match self.chunks.first().map_or(Some(Dtype::F64), value_type) {
            None => "O".into(),
            Some(Dtype::Bool) => "?".into(),
            Some(Dtype::BF16) => return numpy::PyArrayDescr::new(py, [("bfloat16", "u2")]),
            Some(dtype) if dtype.is_float() => format!("f{}", dtype.size()),
            Some(dtype @ (Dtype::U8 | Dtype::U16 | Dtype::U32 | Dtype::U64)) => {
                format!("u{}", dtype.size())
            }
            Some(dtype) => format!("i{}", dtype.size()),
        };
        numpy::PyArrayDescr::new(py, name)
    }

    /// A copy of the numbers, padded to whole 64-bit words. Categories give their values.
    fn to_words<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Object<'py>> {
        let dtype = self.chunks.first().map_or(Some(Dtype::F64), value_type);
        let dtype = dtype.ok_or_else(|| PyTypeError::new_err("the column holds text"))?;
        let column = column::Column { name, ..self.view() };
        let words = super::run(py, self.__len__(), || {
            let mut words = memory::zeroed::<u64>((self.__len__() * dtype.size()).div_ceil(8))?;
            let bytes: &mut [u8] =
                &mut bytemuck::cast_slice_mut(&mut words)[..self.__len__() * dtype.size()];
            with_scalar!(dtype, T => column.values::<T>(0, bytemuck::cast_slice_mut(bytes)))?;
            Ok(words)
        })?;
        Ok(output::vector(py, words))
    }
}
