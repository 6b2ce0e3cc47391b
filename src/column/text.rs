//! Strings as NumPy and Arrow store them.

use compact_str::CompactString;

use super::Grid;
use crate::error::Fault;
use crate::memory;
use crate::simd::prefetch;

#[derive(Debug, Clone)]
pub enum Text<'a> {
    /// NumPy's `U`: UTF-32 cells padded with zeros.
    Padded(Grid<'a>),
    /// Arrow's strings: UTF-8 between consecutive offsets.
    Offsets(&'a [[u8; 4]], &'a [u8]),
    LargeOffsets(&'a [[u8; 8]], &'a [u8]),
    /// Arrow's string views: a length, then the text itself if short or else where to find it.
    Views(&'a [[u8; 16]], Vec<&'a [u8]>),
}

/// The longest text that a view holds in itself.
const INLINE: usize = 12;

/// Stands for a string too long to be its own token. No short string has this length byte.
const LONG: [u8; 16] = [u8::MAX; 16];
/// Tokens made at a time: about as many bytes as a prefetch can ask for at once.
pub const TOKENS: usize = 64;

impl<'a> Text<'a> {
    /// The stored bytes of one string, or `None` if the offsets are corrupt.
    #[inline(always)]
    pub fn bytes(&self, index: usize) -> Option<&'a [u8]> {
        match self {
            Self::Padded(grid) => Some(grid.bytes(index)),
            Self::Offsets(ends, data) => data.get(offset(ends[index])..offset(ends[index + 1])),
            Self::LargeOffsets(ends, data) => {
                data.get(offset(ends[index])..offset(ends[index + 1]))
            }
            Self::Views(views, buffers) => {
                let view: &'a [u8; 16] = &views[index];
                let [len, _, buffer, start] = bytemuck::cast::<_, [[u8; 4]; 4]>(*view).map(offset);
                match len {
                    ..=INLINE => Some(&view[4..4 + len]),
                    _ => buffers.get(buffer)?.get(start..start + len),
                }
            }
        }
    }

    pub fn decode(&self, index: usize) -> Result<CompactString, Fault> {
        let bytes = self.bytes(index).ok_or(Fault::Corrupt)?;
        let Self::Padded(_) = self else {
            return memory::string(str::from_utf8(bytes).map_err(|_| Fault::Corrupt)?);
        };
        let points = bytes.as_chunks().0.iter().map(|&point| u32::from_ne_bytes(point));
        let len = points.clone().rposition(|point| point != 0).map_or(0, |last| last + 1);
        let mut text = CompactString::default();
        for point in points.take(len) {
            let character = char::from_u32(point).ok_or(Fault::Corrupt)?;
            text.try_reserve(character.len_utf8()).map_err(|_| Fault::NoRoom)?;
            text.push(character);
        }
        Ok(text)
    }

    /// Packs each short string into an integer, so that looking it up needs no loop over bytes.
    /// Takes up to `TOKENS` strings; a longer one gets a token for which `is_short` is false.
    #[inline]
    pub fn tokens<'s>(&'s self, start: usize, buffer: &'s mut [[u8; 16]]) -> &'s [[u8; 16]] {
        match self {
            Self::Padded(grid) => padded_tokens(grid, start, buffer),
            Self::Offsets(ends, data) => offset_tokens(&ends[start..], data, buffer),
            Self::LargeOffsets(ends, data) => offset_tokens(&ends[start..], data, buffer),
            Self::Views(views, _) => {
                let views = &views[start..start + buffer.len()];
                prefetch(views.as_ptr().wrapping_add(4 * TOKENS).cast(), size_of_val(views));
                return views;
            }
        }
        buffer
    }

    pub fn is_short(&self, token: [u8; 16]) -> bool {
        match self {
            Self::Views(..) => offset([token[0], token[1], token[2], token[3]]) <= INLINE,
            _ => token != LONG,
        }
    }
}

#[inline(always)]
fn offset<const N: usize>(bytes: [u8; N]) -> usize {
    match N {
        4 => bytemuck::pod_read_unaligned::<u32>(&bytes) as usize,
        _ => bytemuck::pod_read_unaligned::<u64>(&bytes) as usize,
    }
}

/// The `len` bytes at the start of `data`, then zeros, and the length in the last byte.
#[inline(always)]
fn token(data: Option<&[u8]>, len: usize) -> [u8; 16] {
    const KEPT_BYTES: [u128; 16] = {
        let (mut masks, mut len) = ([0; 16], 0);
        while len < 16 {
            masks[len] = (1 << (8 * len)) - 1;
            len += 1;
        }
        masks
    };
    // Reading 16 bytes and masking them avoids a branch on the length.
    match (data.and_then(<[u8]>::first_chunk), KEPT_BYTES.get(len)) {
        (Some(&bytes), Some(kept)) => {
            (u128::from_le_bytes(bytes) & kept | (len as u128) << 120).to_le_bytes()
        }
        _ => LONG,
    }
}

fn offset_tokens<const N: usize>(ends: &[[u8; N]], data: &[u8], out: &mut [[u8; 16]]) {
    for ((out, &start), &end) in out.iter_mut().zip(ends).zip(&ends[1..]) {
        *out = token(data.get(offset(start)..), offset(end).wrapping_sub(offset(start)));
    }
}

/// Text whose characters all fit a byte is narrowed to bytes first.
fn padded_tokens(grid: &Grid, start: usize, out: &mut [[u8; 16]]) {
    let (width, mut narrowed) = (grid.cell_size() / 4, [0; 16 * TOKENS]);
    let narrow = |point: u32| (point as u8, point <= u8::MAX.into());
    match grid.characters().filter(|_| width < 16) {
        Some(points) if points.map(start * width, &mut narrowed[..out.len() * width], narrow) => {
            out.iter_mut()
                .zip(0..)
                .for_each(|(out, row)| *out = token(narrowed.get(row * width..), width));
        }
        _ => out.fill(LONG),
    }
}
