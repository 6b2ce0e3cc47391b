//! Reads any producer of the Arrow PyCapsule interface, without copying its buffers.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::{Arc, Mutex};

use arrow_data::ffi::FFI_ArrowArray as Array;
use arrow_schema::ffi::FFI_ArrowSchema as Schema;
use pyo3::exceptions::{PyOSError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::column::Column;
use crate::column::{Chunk, Data, Dtype, Encoding, Grid, Numbers, Text};
use crate::pool::lock;

/// `ArrowArrayStream` of the C interface. The Arrow crates read streams of record batches only.
#[repr(C)]
struct Stream {
    get_schema: Option<unsafe extern "C" fn(*mut Self, *mut Schema) -> c_int>,
    get_next: Option<unsafe extern "C" fn(*mut Self, *mut Array) -> c_int>,
    get_last_error: Option<unsafe extern "C" fn(*mut Self) -> *const c_char>,
    release: Option<unsafe extern "C" fn(*mut Self)>,
    private_data: *mut c_void,
}

// SAFETY: the interface lets any thread use a stream, one at a time, which `&mut` ensures.
unsafe impl Send for Stream {}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: a stream whose `release` is set is live.
            unsafe { release(self) }
        }
    }
}

impl Stream {
    fn get<T>(
        &mut self,
        getter: Option<unsafe extern "C" fn(*mut Self, *mut T) -> c_int>,
        mut out: T,
    ) -> PyResult<T> {
        let (Some(getter), Some(last_error), Some(_)) = (getter, self.get_last_error, self.release)
        else {
            return Err(PyValueError::new_err("the Arrow stream has already been read"));
        };
        // SAFETY: `release` is set, so the stream is live; its message is null or a C string.
        unsafe {
            if getter(self, &raw mut out) == 0 {
                return Ok(out);
            }
            let message =
                last_error(self).as_ref().map(|text| CStr::from_ptr(text).to_string_lossy());
            Err(PyOSError::new_err(
                message.unwrap_or("the Arrow stream failed".into()).into_owned(),
            ))
        }
    }
}

/// Moves a struct out of its capsule and leaves a released one, all zeros, as the interface asks.
///
/// # Safety
/// `T` must be the struct that capsules of this name hold.
unsafe fn take<T>(capsule: &Bound<PyAny>, name: &CStr) -> PyResult<T> {
    let pointer = capsule.cast::<PyCapsule>()?.pointer_checked(Some(name))?.cast::<T>();
    // SAFETY: the name was checked, and zeros are a valid value of each of the interface's structs.
    Ok(unsafe { pointer.replace(std::mem::zeroed()) })
}

enum Source {
    Stream(Stream),
    Single(Option<Array>),
}

struct Producer {
    schema: Schema,
    source: Source,
}

impl Producer {
    fn next(&mut self) -> PyResult<Option<Array>> {
        let array = match &mut self.source {
            Source::Stream(stream) => Some(stream.get(stream.get_next, Array::empty())?),
            Source::Single(array) => array.take(),
        };
        Ok(array.filter(|array| !array.is_released()))
    }

    /// The fields of a table, or the one of a plain array.
    fn fields(&self) -> Vec<&Schema> {
        if self.is_table() { self.schema.children().collect() } else { vec![&self.schema] }
    }

    fn is_table(&self) -> bool {
        self.schema.format() == "+s"
    }

    fn next_columns(&mut self) -> PyResult<Option<Vec<Option<Column>>>> {
        let Some(batch) = self.next()?.map(Arc::new) else { return Ok(None) };
        let fields = self.fields();
        if self.is_table() && batch.num_children() != fields.len() {
            return Err(PyValueError::new_err("an Arrow batch does not match its schema"));
        }
        let column = |(index, field): (usize, &Schema)| {
            let (array, skipped) =
                if self.is_table() { (batch.child(index), batch.offset()) } else { (&*batch, 0) };
            let rows = Rows { array, first: array.offset() + skipped, len: batch.len() };
            let chunk = (skipped + batch.len() <= array.len()).then(|| rows.chunk(field))??;
            let missing =
                [rows, Rows::all(&batch)].iter().filter_map(|rows| rows.missing().next()).min();
            // SAFETY: the chunk borrows buffers that stay until `batch` is released.
            Some(unsafe { Column::new(vec![chunk], vec![batch.clone()], missing) })
        };
        Ok(Some(fields.into_iter().enumerate().map(column).collect()))
    }
}

/// An Arrow array, table or stream. Each batch is a list of columns, `None` for other types.
#[pyclass(frozen, module = "fastclf._core")]
pub struct ArrowBatches {
    producer: Mutex<Producer>,
    /// The name and Arrow format of each column.
    #[pyo3(get)]
    fields: Vec<(String, String)>,
    #[pyo3(get)]
    is_table: bool,
}

#[pymethods]
impl ArrowBatches {
    #[new]
    fn new(source: &Bound<PyAny>) -> PyResult<Self> {
        let (schema, source) = if let Some(export) = source.getattr_opt("__arrow_c_stream__")? {
            // SAFETY: the interface gives this name to this struct.
            let mut stream: Stream = unsafe { take(&export.call0()?, c"arrow_array_stream")? };
            (stream.get(stream.get_schema, Schema::empty())?, Source::Stream(stream))
        } else {
            let (schema, array): (Bound<PyAny>, Bound<PyAny>) =
                source.call_method0("__arrow_c_array__")?.extract()?;
            // SAFETY: the interface gives these names to these structs.
            unsafe {
                (
                    take(&schema, c"arrow_schema")?,
                    Source::Single(Some(take(&array, c"arrow_array")?)),
                )
            }
        };
        let producer = Producer { schema, source };
        if producer.schema.release().is_none() {
            return Err(PyTypeError::new_err("the Arrow schema has already been released"));
        }
        let describe =
            |field: &Schema| (field.name().unwrap_or_default().into(), field.format().into());
        let fields = producer.fields().into_iter().map(describe).collect();
        Ok(Self { fields, is_table: producer.is_table(), producer: Mutex::new(producer) })
    }

    fn __iter__(this: Bound<Self>) -> Bound<Self> {
        this
    }

    fn __next__(&self, py: Python) -> PyResult<Option<Vec<Option<Column>>>> {
        // The producer may compute for long, or need the interpreter on another thread.
        py.detach(|| lock(&self.producer).next_columns())
    }

    /// All remaining batches as one.
    fn read_all(&self, py: Python) -> PyResult<Vec<Option<Column>>> {
        let mut parts: Vec<Option<Vec<Column>>> =
            self.fields.iter().map(|_| Some(Vec::new())).collect();
        py.detach(|| {
            let mut producer = lock(&self.producer);
            while let Some(batch) = producer.next_columns()? {
                crate::pool::check_interrupt()?;
                for (parts, column) in parts.iter_mut().zip(batch) {
                    *parts = parts.take().zip(column).map(|(mut parts, column)| {
                        parts.push(column);
                        parts
                    });
                }
            }
            Ok(parts.into_iter().map(|parts| Some(Column::concatenate(&parts?))).collect())
        })
    }
}

/// Some rows of an array: `len` of them, from `first` in its buffers.
#[derive(Clone, Copy)]
struct Rows<'a> {
    array: &'a Array,
    first: usize,
    len: usize,
}

impl<'a> Rows<'a> {
    fn all(array: &'a Array) -> Self {
        Self { array, first: array.offset(), len: array.len() }
    }

    /// The first `len` cells of a buffer. The format decides how many a producer must provide.
    fn buffer<const SIZE: usize>(&self, index: usize, len: usize) -> Option<&'a [[u8; SIZE]]> {
        if len == 0 || self.len == 0 {
            return Some(&[]);
        }
        let start = (index < self.array.num_buffers()).then(|| self.array.buffer(index))?;
        // SAFETY: the pointer is not null, bytes need no alignment, and callers ask for the size
        // that the Arrow format prescribes, which the producer keeps until the array is released.
        (!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start.cast(), len) })
    }

    fn bytes(&self, index: usize, len: usize) -> Option<&'a [u8]> {
        self.buffer::<1>(index, len).map(<[_]>::as_flattened)
    }

    /// This array's share of a buffer with a cell per row, and `extra` more.
    fn cells<const SIZE: usize>(&self, extra: usize) -> Option<&'a [[u8; SIZE]]> {
        Some(self.buffer(1, self.first + self.len + extra)?.get(self.first..).unwrap_or_default())
    }

    fn missing(self) -> impl Iterator<Item = usize> {
        let may_have_nulls = self.array.null_count_opt() != Some(0);
        let valid =
            may_have_nulls.then(|| self.bytes(0, (self.first + self.len).div_ceil(8))).flatten();
        let rows = 0..if valid.is_some() { self.len } else { 0 };
        let is_null =
            move |bit: usize| valid.is_some_and(|bits| bits[bit / 8] >> (bit % 8) & 1 == 0);
        rows.filter(move |row| is_null(self.first + row))
    }

    fn numbers(&self, format: &str) -> Option<Numbers<'a>> {
        let (dtype, grid) = match format {
            "b" => {
                let grid = Grid::from_slice(self.bytes(1, (self.first + self.len).div_ceil(8))?, 1);
                return Some(Numbers {
                    grid,
                    dtype: Dtype::Bool,
                    encoding: Encoding::Bits { skipped: self.first },
                });
            }
            "c" => (Dtype::I8, self.grid::<1>()?),
            "C" => (Dtype::U8, self.grid::<1>()?),
            "s" => (Dtype::I16, self.grid::<2>()?),
            "S" => (Dtype::U16, self.grid::<2>()?),
            "e" => (Dtype::F16, self.grid::<2>()?),
            "i" => (Dtype::I32, self.grid::<4>()?),
            "I" => (Dtype::U32, self.grid::<4>()?),
            "f" => (Dtype::F32, self.grid::<4>()?),
            "l" => (Dtype::I64, self.grid::<8>()?),
            "L" => (Dtype::U64, self.grid::<8>()?),
            "g" => (Dtype::F64, self.grid::<8>()?),
            _ => return None,
        };
        Some(Numbers::native(grid, dtype))
    }

    fn grid<const SIZE: usize>(&self) -> Option<Grid<'a>> {
        self.cells::<SIZE>(0).map(|cells| Grid::from_slice(cells, 1))
    }

    fn text(&self, format: &str) -> Option<Text<'a>> {
        Some(match format {
            "u" => {
                let ends = self.cells(1)?;
                let len = ends.last().map_or(0, |&end| i32::from_ne_bytes(end));
                Text::Offsets(ends, self.bytes(2, len.try_into().ok()?)?)
            }
            "U" => {
                let ends = self.cells(1)?;
                let len = ends.last().map_or(0, |&end| i64::from_ne_bytes(end));
                Text::LargeOffsets(ends, self.bytes(2, len.try_into().ok()?)?)
            }
            "vu" => {
                // After the validity and the views come the buffers of text, then their sizes.
                let count = self.array.num_buffers().checked_sub(3)?;
                let sizes =
                    self.buffer(2 + count, count)?.iter().map(|&size| i64::from_ne_bytes(size));
                let buffers =
                    sizes.zip(2..).map(|(size, index)| self.bytes(index, size.try_into().ok()?));
                Text::Views(self.cells(0)?, buffers.collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }

    fn chunk(&self, field: &Schema) -> Option<Chunk<'a>> {
        let data = match (field.dictionary(), self.numbers(field.format())) {
            (Some(field), codes) => {
                let values = Self::all(self.array.dictionary()?);
                Data::Coded {
                    codes: codes?,
                    values: vec![values.chunk(field)?],
                    missing: values.missing().collect(),
                }
            }
            (None, Some(numbers)) => Data::Numbers(numbers),
            (None, None) => Data::Text(self.text(field.format())?),
        };
        Some(Chunk { cells: 0..self.len, data })
    }
}
