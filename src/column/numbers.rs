//! A view of numbers in foreign memory, whatever their layout, read through one loop.

use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

use super::{Dtype, NOT_SMALL, Scalar};
use crate::simd::{CACHE_LINE, prefetch, vectorized};

/// Values that are not stored as a plain slice are gathered this many at a time.
const GATHERED: usize = 256;

/// Where the cells of a matrix lie. A vector is a matrix of width 1.
#[derive(Debug, Clone, Copy)]
pub struct Grid<'a> {
    start: *const u8,
    rows: usize,
    width: usize,
    row_stride: isize,
    column_stride: isize,
    cell_size: usize,
    memory: PhantomData<&'a [u8]>,
}

// SAFETY: a grid only reads, and `Grid::new` demands that the memory outlives it.
unsafe impl Send for Grid<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Grid<'_> {}

impl<'a> Grid<'a> {
    /// # Safety
    /// For every row and column within `shape`, the `cell_size` bytes at their offset by `strides`
    /// must stay readable for `'a`. Python code can write to them meanwhile, which Rust formally
    /// forbids and no binding can prevent. Kernels keep that harmless: they check a copy of each
    /// value that picks a place, and index with bounds checks.
    pub unsafe fn new(
        start: *const u8,
        [rows, width]: [usize; 2],
        [row_stride, column_stride]: [isize; 2],
        cell_size: usize,
    ) -> Self {
        Self { start, rows, width, row_stride, column_stride, cell_size, memory: PhantomData }
    }

    pub fn from_slice<T: Pod>(cells: &'a [T], width: usize) -> Self {
        let size = size_of::<T>();
        let strides = [(size * width) as isize, size as isize];
        // SAFETY: `len / width` rows of `width` cells fit in the slice, which is borrowed for 'a.
        unsafe { Self::new(cells.as_ptr().cast(), [cells.len() / width, width], strides, size) }
    }

    pub fn cells(&self) -> usize {
        self.rows * self.width
    }

    pub fn cell_size(&self) -> usize {
        self.cell_size
    }

    fn address(&self, row: usize, column: usize) -> *const u8 {
        let down = (row as isize).wrapping_mul(self.row_stride);
        self.start.wrapping_offset(down).wrapping_offset(column as isize * self.column_stride)
    }

    /// The bytes of one cell, counted row by row.
    #[inline(always)]
    pub fn bytes(&self, index: usize) -> &'a [u8] {
        assert!(index < self.cells());
        let (row, column) =
            if self.width == 1 { (index, 0) } else { (index / self.width, index % self.width) };
        // SAFETY: the assertion keeps the cell within the shape promised to `new`.
        unsafe { std::slice::from_raw_parts(self.address(row, column), self.cell_size) }
    }

    pub fn upcoming(&self, start: usize) -> Upcoming {
        match self.row_stride == (self.width * self.cell_size) as isize {
            true => Upcoming {
                start: self.start.wrapping_add(start * self.cell_size),
                cell_size: self.cell_size,
            },
            false => Upcoming::NOTHING,
        }
    }

    /// A vector of UTF-32 cells as a matrix of their characters.
    pub fn characters(&self) -> Option<Numbers<'a>> {
        let points = Self { width: self.cell_size / 4, column_stride: 4, cell_size: 4, ..*self };
        (self.width == 1 && points.width > 0).then_some(Numbers::native(points, Dtype::U32))
    }

    fn as_slice<T: Pod>(&self) -> Option<&'a [T]> {
        let size = size_of::<T>() as isize;
        let packed = (self.width == 1 || self.column_stride == size)
            && (self.rows == 1 || self.row_stride == size * self.width as isize);
        let plain = packed && self.cell_size == size_of::<T>() && self.cells() > 0;
        // SAFETY: the cells were just checked to be adjacent, aligned and of `T`'s size, and any
        // bits are a valid `T`.
        (plain && self.start.cast::<T>().is_aligned())
            .then(|| unsafe { std::slice::from_raw_parts(self.start.cast(), self.cells()) })
    }

    fn gather<T: Pod>(&self, start: usize, out: &mut [T]) {
        assert!(start + out.len() <= self.cells() && size_of::<T>() == self.cell_size);
        // SAFETY: the assertion keeps the cells from `start` that `out` has room for within the
        // grid, and only those are read.
        let read = |cell: *const u8| unsafe { cell.cast::<T>().read_unaligned() };
        if self.width == 1 {
            let (groups, rest) = out.as_chunks_mut::<8>();
            // One request per cache line, or per cell if they lie further apart.
            let per_line = (CACHE_LINE >> (self.row_stride.unsigned_abs() | 1).ilog2()).clamp(1, 8);
            for (group, first) in groups.iter_mut().zip((start..).step_by(8)) {
                let mut ahead = 0;
                while ahead < 8 {
                    prefetch(self.address(first + GATHERED + ahead, 0), 1);
                    ahead += per_line;
                }
                *group = std::array::from_fn(|row| read(self.address(first + row, 0)));
            }
            for (value, row) in rest.iter_mut().zip(start + 8 * groups.len()..) {
                *value = read(self.address(row, 0));
            }
            return;
        }
        // Column by column, which reads a data frame's columns in order.
        let (mut row, mut column) = (start / self.width, start % self.width);
        for first in 0..self.width.min(out.len()) {
            let cells = out[first..].iter_mut().step_by(self.width);
            prefetch(
                self.address(row + cells.len().max(16) * 2, column),
                (cells.len() * size_of::<T>()).min(512),
            );
            cells.zip(row..).for_each(|(value, row)| *value = read(self.address(row, column)));
            (row, column) = if column + 1 == self.width { (row + 1, 0) } else { (row, column + 1) };
        }
    }
}

/// Cells that will be read next. Reading asks for memory as it goes, but a long computation
/// between two reads would leave the memory idle.
#[derive(Clone, Copy)]
pub struct Upcoming {
    start: *const u8,
    cell_size: usize,
}

impl Upcoming {
    pub const STEP: usize = 64;
    pub const NOTHING: Self = Self { start: std::ptr::null(), cell_size: 0 };

    #[inline(always)]
    pub fn fetch_one(self, cell: usize) {
        prefetch(self.start.wrapping_add(cell * self.cell_size), self.cell_size.min(1));
    }

    /// Asks for at least `STEP` cells from `first` on.
    #[inline(always)]
    pub fn fetch(self, first: usize) {
        if self.cell_size > 0 {
            prefetch(
                self.start.wrapping_add(first * self.cell_size),
                Self::STEP * size_of::<f64>(),
            );
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Encoding {
    Native,
    ByteSwapped,
    /// Arrow's booleans: a bit per value, after this many unused bits.
    Bits {
        skipped: usize,
    },
}

#[derive(Debug, Clone, Copy)]
pub struct Numbers<'a> {
    pub grid: Grid<'a>,
    pub dtype: Dtype,
    pub encoding: Encoding,
}

impl<'a> Numbers<'a> {
    pub fn native(grid: Grid<'a>, dtype: Dtype) -> Self {
        Self { grid, dtype, encoding: Encoding::Native }
    }

    /// One column of a matrix.
    pub fn column(&self, index: usize) -> Self {
        assert!(index < self.grid.width);
        Self { grid: Grid { start: self.grid.address(0, index), width: 1, ..self.grid }, ..*self }
    }

    pub fn get<T: Scalar>(&self, index: usize) -> T {
        if self.encoding == Encoding::Native {
            return bytemuck::pod_read_unaligned(self.grid.bytes(index));
        }
        let mut value = [T::zeroed()];
        self.decode(index, &mut value);
        value[0]
    }

    /// The values, if they are stored as a plain slice.
    pub(super) fn as_slice<T: Scalar>(&self) -> Option<&'a [T]> {
        self.grid.as_slice().filter(|_| self.encoding == Encoding::Native)
    }

    /// Fills `out` with `convert` of the values from `start` on, and says if it accepted them all.
    #[inline(never)]
    pub fn map<T: Scalar, O>(
        &self,
        start: usize,
        out: &mut [O],
        convert: impl Fn(T) -> (O, bool) + Copy,
    ) -> bool {
        if let Some(values) = self.as_slice::<T>() {
            return convert_all(&values[start..start + out.len()], out, convert);
        }
        self.map_gathered(start, out, convert)
    }

    #[inline(never)]
    fn map_gathered<T: Scalar, O>(
        &self,
        start: usize,
        out: &mut [O],
        convert: impl Fn(T) -> (O, bool) + Copy,
    ) -> bool {
        let mut gathered = [Zeroable::zeroed(); GATHERED];
        let mut accepted = true;
        for (part, out) in out.chunks_mut(GATHERED).enumerate() {
            let values = &mut gathered[..out.len()];
            self.decode(start + part * GATHERED, values);
            accepted &= convert_all(values, out, convert);
        }
        accepted
    }

    /// Writes 0 for `low` and 1 for `high`, and says if nothing else occurred.
    #[inline(never)]
    pub fn flags<T: Scalar>(&self, start: usize, [low, high]: [i64; 2], out: &mut [u8]) -> bool {
        let (no, yes) = (T::nearest(low), T::nearest(high));
        let flag = move |value: T| (value.equals(yes).into(), value.equals(no) | value.equals(yes));
        [no, yes].map(T::small_whole) == [low, high]
            && high != NOT_SMALL
            && low != NOT_SMALL
            && self.map(start, out, flag)
    }

    pub(super) fn decode<T: Scalar>(&self, start: usize, out: &mut [T]) {
        match self.encoding {
            Encoding::Native => self.grid.gather(start, out),
            Encoding::ByteSwapped => {
                self.grid.gather(start, out);
                out.iter_mut().for_each(|value| bytemuck::bytes_of_mut(value).reverse());
            }
            Encoding::Bits { skipped } => {
                let bits = self.grid.as_slice().unwrap_or_default();
                unpack_bits(bits, skipped + start, bytemuck::cast_slice_mut(out));
            }
        }
    }
}

#[inline]
fn convert_all<T: Copy, O>(values: &[T], out: &mut [O], convert: impl Fn(T) -> (O, bool)) -> bool {
    // Asking for a little memory at a time keeps it flowing while a kernel works on its block.
    // The processor drops requests that come in larger bursts.
    const STRETCH_BYTES: usize = 1024;
    const AHEAD_BYTES: usize = 3072;
    let stretch = STRETCH_BYTES / size_of::<T>();
    vectorized!({
        let mut accepted = true;
        for (out, values) in out.chunks_mut(stretch).zip(values.chunks(stretch)) {
            prefetch(values.as_ptr().cast::<u8>().wrapping_add(AHEAD_BYTES), STRETCH_BYTES);
            for (out, &value) in out.iter_mut().zip(values) {
                let fine;
                (*out, fine) = convert(value);
                accepted &= fine;
            }
        }
        accepted
    })
}

/// One byte per bit, zero or not.
fn unpack_bits(bits: &[u8], first: usize, out: &mut [u8]) {
    let bit = |index: usize| bits[index / 8] & (1 << (index % 8));
    let (head, body) = out.split_at_mut((first.next_multiple_of(8) - first).min(out.len()));
    let (octets, tail) = body.as_chunks_mut::<8>();
    let tail_start = first + head.len() + 8 * octets.len();
    head.iter_mut().zip(first..).for_each(|(out, index)| *out = bit(index));
    tail.iter_mut().zip(tail_start..).for_each(|(out, index)| *out = bit(index));
    vectorized!(for (out, &byte) in octets.iter_mut().zip(&bits[first.div_ceil(8)..]) {
        *out = (u64::from_le_bytes([byte; 8]) & 0x8040_2010_0804_0201).to_le_bytes();
    });
}
