//! Allocations, and the handles that name them.

use std::alloc::{self, Layout};
use std::cell::UnsafeCell;
use std::ptr::NonNull;

use argreduce_core::{Error, Result};

use crate::simd::LINE;
use crate::tuning::{HUGE_FROM, HUGE_PAGE};

/// What a workspace needs, and as much as `calloc` gives without touching the memory.
const ALIGN: usize = 16;

/// The address of host memory.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Handle(pub(crate) NonNull<u8>);

// SAFETY: a handle is only an address. The views that hold it decide who may use the memory.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Handle {
    #[inline]
    pub(crate) fn address(&self) -> *mut u8 {
        self.0.as_ptr()
    }
}

/// Host memory, freed on drop.
#[doc(hidden)]
#[derive(Debug)]
pub struct Buffer(Storage);

#[derive(Debug)]
enum Storage {
    /// A result of a few bytes, which shares the one allocation that core makes for any buffer.
    Inline(UnsafeCell<Small>),
    Heap {
        allocation: NonNull<u8>,
        layout: Layout,
        padding: usize,
    },
}

#[derive(Debug)]
#[repr(align(16))]
struct Small(#[expect(dead_code, reason = "used through handles")] [u8; 32]);

// SAFETY: a buffer owns its memory, and only unsafe code reaches that, through a handle.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

impl Buffer {
    #[inline]
    pub(crate) fn new(bytes: usize, zeroed: bool) -> Result<Self> {
        if bytes <= size_of::<Small>() {
            return Ok(Self(Storage::Inline(UnsafeCell::new(Small([0; 32])))));
        }
        Self::heap(bytes, zeroed).ok_or_else(|| Error::out_of_memory(bytes as u128, None))
    }

    fn heap(bytes: usize, zeroed: bool) -> Option<Self> {
        let boundary = if bytes >= HUGE_FROM { HUGE_PAGE } else { LINE };
        let layout = Layout::from_size_align(bytes.checked_add(boundary - ALIGN)?, ALIGN).ok()?;
        // SAFETY: the size is not zero.
        let allocation = unsafe { if zeroed { alloc::alloc_zeroed(layout) } else { alloc::alloc(layout) } };
        let padding = allocation.addr().wrapping_neg() % boundary;
        let buffer = Self(Storage::Heap { allocation: NonNull::new(allocation)?, layout, padding });
        #[cfg(all(target_os = "linux", not(miri)))]
        if bytes >= HUGE_FROM {
            // SAFETY: the range is part of the allocation. The advice changes no contents, and may be refused.
            unsafe {
                libc::madvise(
                    buffer.handle().address().cast(),
                    bytes - bytes % HUGE_PAGE,
                    libc::MADV_HUGEPAGE,
                )
            };
        }
        Some(buffer)
    }

    #[inline]
    pub(crate) fn handle(&self) -> Handle {
        match &self.0 {
            Storage::Inline(cell) => Handle(NonNull::from(cell).cast()),
            // SAFETY: the allocation has room for the padding.
            Storage::Heap { allocation, padding, .. } => Handle(unsafe { allocation.add(*padding) }),
        }
    }
}

impl Drop for Buffer {
    #[inline]
    fn drop(&mut self) {
        if let Storage::Heap { allocation, layout, .. } = self.0 {
            // SAFETY: it was allocated with this layout.
            unsafe { alloc::dealloc(allocation.as_ptr(), layout) };
        }
    }
}
