//! Strings as NumPy and Arrow store them.

use super::Grid;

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
pub const LONG: u128 = u128::MAX;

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

    pub fn decode(&self, index: usize) -> Option<String> {
        let bytes = self.bytes(index)?;
        if let Self::Padded(_) = self {
            let points = bytes.as_chunks().0.iter().map(|&point| u32::from_ne_bytes(point));
            let text: String = points.map(char::from_u32).collect::<Option<_>>()?;
            return Some(text.trim_end_matches('\0').into());
        }
        String::from_utf8(bytes.into()).ok()
    }

    /// Packs each short string into an integer, so that looking it up needs no loop over bytes.
    pub fn tokens(&self, start: usize, out: &mut [u128]) {
        match self {
            Self::Padded(grid) => padded_tokens(grid, start, out),
            Self::Offsets(ends, data) => offset_tokens(&ends[start..], data, out),
            Self::LargeOffsets(ends, data) => offset_tokens(&ends[start..], data, out),
            Self::Views(views, _) => {
                for (out, &view) in out.iter_mut().zip(&views[start..]) {
                    let len = offset([view[0], view[1], view[2], view[3]]);
                    *out = if len <= INLINE { u128::from_le_bytes(view) } else { LONG };
                }
            }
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

fn offset_tokens<const N: usize>(ends: &[[u8; N]], data: &[u8], out: &mut [u128]) {
    const KEPT_BYTES: [u128; 16] = {
        let (mut masks, mut len) = ([0; 16], 0);
        while len < 16 {
            masks[len] = (1 << (8 * len)) - 1;
            len += 1;
        }
        masks
    };
    for ((out, &start), &end) in out.iter_mut().zip(ends).zip(&ends[1..]) {
        let (start, len) = (offset(start), offset(end).wrapping_sub(offset(start)));
        // Reading 16 bytes and masking them avoids a branch on the length.
        *out = match (data.get(start..).and_then(<[u8]>::first_chunk), KEPT_BYTES.get(len)) {
            (Some(&bytes), Some(kept)) => u128::from_le_bytes(bytes) & kept | (len as u128) << 120,
            _ => LONG,
        };
    }
}

fn padded_tokens(grid: &Grid, start: usize, out: &mut [u128]) {
    if grid.cell_size() > size_of::<u128>() {
        return out.fill(LONG);
    }
    for (out, index) in out.iter_mut().zip(start..) {
        let points = grid.bytes(index).as_chunks().0.iter();
        *out = points.fold(0, |token, &point| token << 32 | u128::from(u32::from_ne_bytes(point)));
    }
}
