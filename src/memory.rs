//! Allocation that fails with an error instead of aborting, for anything sized by the input.

use bytemuck::Zeroable;
use compact_str::CompactString;

use crate::error::{Error, Fault, Result};

pub fn too_large<T>(len: usize) -> Error {
    Error::Memory { bytes: len as u128 * size_of::<T>() as u128 }
}

pub fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    let mut items = sparsely_used(len)?;
    advise_huge_pages(&mut items);
    Ok(items)
}

/// Zeros of which few will be touched. Huge pages would have all of them mapped.
pub fn sparsely_used<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len).map_err(|()| too_large::<T>(len))
}

pub fn filled<T: Clone>(len: usize, value: T) -> Result<Vec<T>> {
    let mut items = Vec::new();
    reserve(&mut items, len)?;
    items.resize(len, value);
    Ok(items)
}

pub fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    if items.capacity() - items.len() < more {
        items.try_reserve(more).map_err(|_| too_large::<T>(items.len().saturating_add(more)))?;
        advise_huge_pages(items.spare_capacity_mut());
    }
    Ok(())
}

#[inline(always)]
pub fn push<T>(items: &mut Vec<T>, item: T) -> Result<()> {
    if items.len() == items.capacity() {
        reserve(items, 1)?;
    }
    items.push(item);
    Ok(())
}

pub fn collect<T>(source: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut items = Vec::new();
    reserve(&mut items, source.len())?;
    items.extend(source);
    Ok(items)
}

/// The first `len` items of a reusable buffer, holding whatever was left there.
pub fn scratch<T: Zeroable>(buffer: &mut Vec<T>, len: usize) -> Result<&mut [T]> {
    if buffer.len() < len {
        *buffer = zeroed(len.max(buffer.len() + buffer.len() / 2))?;
    }
    Ok(&mut buffer[..len])
}

/// The first `len` items of a reusable buffer, all zero.
pub fn cleared<T: Zeroable>(buffer: &mut Vec<T>, len: usize) -> Result<&mut [T]> {
    if let Some(reused) = buffer.get_mut(..len) {
        bytemuck::fill_zeroes(reused);
    }
    scratch(buffer, len)
}

pub fn string(text: &str) -> std::result::Result<CompactString, Fault> {
    CompactString::try_new(text).map_err(|_| Fault::NoRoom)
}

/// Makes room for one more entry.
pub fn reserve_entry<K: Eq + std::hash::Hash, V>(map: &mut hashbrown::HashMap<K, V>) -> Result<()> {
    map.try_reserve(1).map_err(|_| too_large::<(K, V)>(map.len() * 2))
}

/// Faulting a fresh buffer in 4 KiB at a time costs more than filling it.
fn advise_huge_pages<T>(items: &mut [T]) {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let (start, bytes) = (items.as_mut_ptr().cast::<u8>(), size_of_val(items));
        if bytes >= 2 * HUGE_PAGE {
            let skipped = start.align_offset(HUGE_PAGE);
            let advised = (bytes - skipped) / HUGE_PAGE * HUGE_PAGE;
            // SAFETY: `bytes` exceeds `skipped + advised`, so the range lies within `items`; the
            // advice does not change its contents.
            unsafe { libc::madvise(start.add(skipped).cast(), advised, libc::MADV_HUGEPAGE) };
        }
    }
    #[cfg(not(target_os = "linux"))]
    let _ = items;
}
