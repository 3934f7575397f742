//! Room on the stack, of which only what is used is initialised.

use std::mem::MaybeUninit;

use crate::tuning::SCRATCH;

/// Room for elements of any type.
#[repr(align(64))]
pub(crate) struct Bytes(pub(crate) [MaybeUninit<u8>; SCRATCH]);

impl Bytes {
    #[inline(always)]
    pub(crate) const fn new() -> Self {
        Self([MaybeUninit::uninit(); SCRATCH])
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
