//! Room on the stack, of which only what is used is initialised.

use std::mem::MaybeUninit;

use crate::tuning::SCRATCH;

/// Room for elements or vectors of any type.
#[repr(align(64))]
pub(crate) struct Aligned<const N: usize>(pub(crate) [MaybeUninit<u8>; N]);

pub(crate) type Bytes = Aligned<SCRATCH>;

impl<const N: usize> Aligned<N> {
    #[inline(always)]
    pub(crate) const fn new() -> Self {
        Self([MaybeUninit::uninit(); N])
    }

    #[inline(always)]
    pub(crate) fn cast<T>(&mut self) -> &mut [MaybeUninit<T>] {
        const { assert!(align_of::<T>() <= align_of::<Self>()) };
        // SAFETY: they fit, they are aligned, and `MaybeUninit` asks nothing of its bytes.
        unsafe { std::slice::from_raw_parts_mut(self.0.as_mut_ptr().cast(), N / size_of::<T>()) }
    }
}

/// The first `len` places of `room`, each set to `value`.
#[inline(always)]
pub(crate) fn filled<T: Copy>(room: &mut [MaybeUninit<T>], len: usize, value: T) -> &mut [T] {
    let room = &mut room[..len];
    room.fill(MaybeUninit::new(value));
    // SAFETY: just initialised.
    unsafe { std::slice::from_raw_parts_mut(room.as_mut_ptr().cast(), len) }
}
