//! Decodes lists and object arrays once, so that kernels need no interpreter.

use numpy::{IntoPyArray, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt, PyList, PyString, PyTuple};
use pyo3::{IntoPyObjectExt, ffi};

use super::column::Column;
use super::input::grid;
use super::output::{self, Object};
use crate::column::{Dtype, Label, StringCodes};
use crate::error::Result;
use crate::{memory, pool};

/// Objects decoded between two checks for Ctrl-C.
const POLL_OBJECTS: usize = 1 << 16;

/// Text as a categorical `Column`, or bools, 64-bit integers or floats as an array.
///
/// `parts` yields lists, tuples or 1-D object arrays that hold `len` objects in all. If they are
/// not all of one of those kinds, the result is the first row that differs.
#[pyfunction]
pub fn decode_objects<'py>(parts: &Object<'py>, len: usize) -> PyResult<Object<'py>> {
    let (py, mut decoder) = (parts.py(), Decoder { expected: len, ..Decoder::default() });
    for part in parts.try_iter()? {
        let part = part?;
        let complete = if let Ok(list) = part.cast::<PyList>() {
            // The safe iterator counts references and rereads the length, which doubles the time.
            // SAFETY: `PyList_GetItem` checks the index, and gives null or an item of the list.
            let item = |index: usize| unsafe {
                Borrowed::from_ptr_or_opt(py, ffi::PyList_GetItem(list.as_ptr(), index as isize))
            };
            decoder.extend((0..list.len()).map(item))?
        } else if let Ok(tuple) = part.cast::<PyTuple>() {
            decoder.extend(tuple.iter_borrowed().map(Some))?
        } else {
            let array = part.cast::<PyUntypedArray>()?;
            if array.dtype().kind() != b'O' {
                return Err(PyTypeError::new_err("only arrays of objects need decoding"));
            }
            let (cells, _) = grid(array.as_borrowed())?;
            let object = |index| {
                let address = bytemuck::pod_read_unaligned::<usize>(cells.bytes(index));
                // SAFETY: the dtype was checked above, and a cell of an object array is null or a
                // reference that the array holds.
                unsafe {
                    Borrowed::from_ptr_or_opt(py, std::ptr::with_exposed_provenance_mut(address))
                }
            };
            decoder.extend((0..cells.cells()).map(object))?
        };
        if let Some(error) = PyErr::take(py) {
            return Err(error);
        }
        if !complete {
            return decoder.rows.into_bound_py_any(py);
        }
    }
    decoder.finish(py)
}

#[derive(Default)]
enum Values {
    #[default]
    Empty,
    Bools(Vec<bool>),
    Integers(Vec<i64>),
    Floats(Vec<f64>),
    FewTexts(Vec<u8>),
    ManyTexts(Vec<u32>),
}

#[derive(Default)]
struct Decoder {
    expected: usize,
    rows: usize,
    values: Values,
    codes: StringCodes,
    texts: Vec<Label>,
}

/// Room for all the rows, starting with `values`.
fn widened<T>(expected: usize, values: impl Iterator<Item = T>) -> Result<Vec<T>> {
    let mut wider = Vec::new();
    memory::reserve(&mut wider, expected)?;
    wider.extend(values);
    Ok(wider)
}

fn exact_float(value: i64) -> Option<f64> {
    (value.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS).then_some(value as f64)
}

/// `to_str`, but inlined: that call would cost as much as the look-up.
#[inline(always)]
fn utf8<'a>(text: &'a Bound<PyString>) -> Option<&'a str> {
    let mut len = 0;
    // SAFETY: `text` is a string. Unless the pointer is null, it is to `len` bytes of UTF-8 that
    // live as long as `text`.
    unsafe {
        let start = ffi::PyUnicode_AsUTF8AndSize(text.as_ptr(), &raw mut len);
        if start.is_null() {
            ffi::PyErr_Clear();
            return None;
        }
        Some(str::from_utf8_unchecked(std::slice::from_raw_parts(start.cast(), len as usize)))
    }
}

impl Decoder {
    /// False at the first object that does not fit.
    /// No Python code runs while one is looked at, so none needs a reference of its own.
    #[inline(never)]
    fn extend<'a, 'py>(
        &mut self,
        objects: impl Iterator<Item = Option<Borrowed<'a, 'py, PyAny>>>,
    ) -> PyResult<bool> {
        for object in objects {
            if !object.map_or(Ok(false), |object| self.add(&object))? {
                return Ok(false);
            }
            self.rows += 1;
            if self.rows.is_multiple_of(POLL_OBJECTS) {
                pool::check_interrupt()?;
            }
        }
        Ok(true)
    }

    #[inline(always)]
    fn add(&mut self, object: &Object) -> Result<bool> {
        if let Ok(text) = object.cast_exact::<PyString>() {
            self.add_text(text)
        } else if object.is_exact_instance_of::<PyInt>() {
            object.extract().map_or(Ok(false), |value| self.add_integer(value))
        } else if let Ok(flag) = object.cast_exact::<PyBool>() {
            self.add_bool(flag.is_true())
        } else if let Ok(float) = object.cast::<PyFloat>() {
            self.add_float(float.value())
        } else if let Ok(text) = object.cast::<PyString>() {
            self.add_text(text)
        } else {
            Ok(false)
        }
    }

    fn add_bool(&mut self, value: bool) -> Result<bool> {
        match &mut self.values {
            Values::Empty => {
                self.values = Values::Bools(widened(self.expected, [value].into_iter())?)
            }
            Values::Bools(values) => memory::push(values, value)?,
            _ => return self.add_integer(value.into()),
        }
        Ok(true)
    }

    fn add_integer(&mut self, value: i64) -> Result<bool> {
        let earlier: &[bool] = match &mut self.values {
            Values::Integers(values) => return memory::push(values, value).map(|()| true),
            Values::Empty => &[],
            Values::Bools(values) => values,
            _ => return exact_float(value).map_or(Ok(false), |value| self.add_float(value)),
        };
        self.values = Values::Integers(widened(
            self.expected,
            earlier.iter().map(|&flag| flag.into()).chain([value]),
        )?);
        Ok(true)
    }

    fn add_float(&mut self, value: f64) -> Result<bool> {
        let earlier = match &mut self.values {
            Values::Floats(values) => return memory::push(values, value).map(|()| true),
            Values::Empty => widened(self.expected, [].into_iter())?,
            Values::Bools(values) => {
                widened(self.expected, values.iter().map(|&flag| flag.into()))?
            }
            Values::Integers(values)
                if values.iter().all(|&value| exact_float(value).is_some()) =>
            {
                widened(self.expected, values.iter().map(|&value| value as f64))?
            }
            _ => return Ok(false),
        };
        self.values = Values::Floats(earlier);
        self.add_float(value)
    }

    #[inline(always)]
    fn add_text(&mut self, text: &Bound<PyString>) -> Result<bool> {
        let Some(text) = utf8(text) else { return Ok(false) };
        let code = self.codes.get(text.as_bytes()).map_or_else(|| self.new_text(text), Ok)?;
        match &mut self.values {
            Values::FewTexts(codes) => memory::push(codes, code as u8)?,
            Values::ManyTexts(codes) => memory::push(codes, code)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    #[cold]
    fn new_text(&mut self, text: &str) -> Result<u32> {
        let code = u32::try_from(self.texts.len())
            .map_err(|_| memory::too_large::<Label>(self.texts.len()))?;
        self.codes.insert(text.as_bytes(), code)?;
        memory::push(&mut self.texts, Label::Text(memory::string(text)?))?;
        match &self.values {
            Values::Empty => {
                self.values = Values::FewTexts(widened(self.expected, [].into_iter())?)
            }
            Values::FewTexts(codes) if code > u8::MAX.into() => {
                self.values = Values::ManyTexts(widened(
                    self.expected,
                    codes.iter().map(|&code| code.into()),
                )?);
            }
            _ => {}
        }
        Ok(code)
    }

    fn finish(self, py: Python) -> PyResult<Object> {
        match self.values {
            Values::Empty => Ok(output::vector::<f64>(py, Vec::new())),
            Values::Bools(values) => Ok(values.into_pyarray(py).into_any()),
            Values::Integers(values) => Ok(output::vector(py, values)),
            Values::Floats(values) => Ok(output::vector(py, values)),
            Values::FewTexts(codes) => {
                Column::from_labels(codes, Dtype::U8, self.texts).into_bound_py_any(py)
            }
            Values::ManyTexts(codes) => {
                Column::from_labels(codes, Dtype::U32, self.texts).into_bound_py_any(py)
            }
        }
    }
}
