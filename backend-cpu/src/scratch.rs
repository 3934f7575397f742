//! Scratch memory: the buffers that a thread works in, of which only what is used is initialised.
//!
//! A call stays under 32 KiB of stack, and a tile can need ten times that. So *prepare* adds up the buffers of a
//! problem. If they fit in [`ON_STACK`] bytes, they lie on the stack, and a small call allocates nothing for them.
//! Otherwise the caller's lie in the plan's workspace, and each helper thread allocates its own for that call.

use std::mem::MaybeUninit;

use argreduce_core::backend::Operands;

use crate::memory::Handle;
use crate::simd::LINE;
use crate::tuning::ON_STACK;

/// Room for elements or vectors of any type.
#[repr(align(64))]
pub(crate) struct Aligned<const N: usize>(pub(crate) [MaybeUninit<u8>; N]);

impl<const N: usize> Aligned<N> {
    /// A constant and not a function, whose result an unoptimised build would copy on the stack.
    pub(crate) const UNINIT: Self = Self([MaybeUninit::uninit(); N]);
}

/// The bytes that [`Scratch::take`] uses up for `len` values of `T`.
#[inline]
pub(crate) fn bytes_for<T>(len: usize) -> usize {
    len.saturating_mul(size_of::<T>()).saturating_add(LINE - 1) & !(LINE - 1)
}

/// The bytes of the workspace of a plan that needs `bytes` of scratch memory. They have room to align it.
#[inline]
pub(crate) fn workspace_size(bytes: usize) -> usize {
    if bytes <= ON_STACK { 0 } else { bytes.saturating_add(LINE) }
}

/// Memory that buffers are taken from, one after the other. It starts at a cache line, and so does each buffer.
#[derive(Default)]
pub(crate) struct Scratch<'a>(&'a mut [MaybeUninit<u8>]);

impl<'a> Scratch<'a> {
    /// `bytes` of `memory`, from its first cache line on.
    #[inline(always)]
    pub(crate) fn new(memory: &'a mut [MaybeUninit<u8>], bytes: usize) -> Self {
        let padding = memory.as_ptr().addr().wrapping_neg() % LINE;
        Self(&mut memory[padding..][..bytes])
    }

    /// `bytes` for the thread that launches a plan: its workspace if it has one, and otherwise `stack`.
    ///
    /// # Safety
    ///
    /// The operands are those of a launch, whose plan asked for the [`workspace_size`] of `bytes`.
    #[inline]
    pub(crate) unsafe fn of_launch(
        operands: &Operands<'a, Handle>,
        stack: &'a mut Aligned<ON_STACK>,
        bytes: usize,
    ) -> Self {
        let Some(workspace) = operands.workspace() else { return Self::new(&mut stack.0, bytes) };
        // SAFETY: the workspace has that size, and a launch has sole use of it.
        let memory = unsafe {
            let start = workspace.handle().address().add(workspace.base());
            std::slice::from_raw_parts_mut(start.cast(), workspace_size(bytes))
        };
        Self::new(memory, bytes)
    }

    /// The bytes that are left.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// What is left, for a function that takes buffers only until it returns.
    #[inline]
    pub(crate) fn lend(&mut self) -> Scratch<'_> {
        Scratch(self.0)
    }

    /// Room for `len` values. It panics if *prepare* did not count them.
    #[inline]
    pub(crate) fn take<T>(&mut self, len: usize) -> &'a mut [MaybeUninit<T>] {
        let (taken, rest) = std::mem::take(&mut self.0).split_at_mut(bytes_for::<T>(len));
        self.0 = rest;
        cast(taken, len)
    }
}

/// Calls `work` with `bytes` of scratch memory for a helper thread, or does nothing if there is no memory for it.
#[inline(never)]
pub(crate) fn with_own(bytes: usize, work: impl FnOnce(Scratch<'_>)) {
    let mut stack = Aligned::<ON_STACK>::UNINIT;
    let mut heap = Vec::new();
    if heap.try_reserve_exact(workspace_size(bytes)).is_ok() {
        work(Scratch::new(if bytes <= ON_STACK { &mut stack.0 } else { heap.spare_capacity_mut() }, bytes));
    }
}

/// The start of `room` as room for `len` values.
#[inline(always)]
pub(crate) fn cast<T>(room: &mut [MaybeUninit<u8>], len: usize) -> &mut [MaybeUninit<T>] {
    let start = room.as_mut_ptr().cast::<MaybeUninit<T>>();
    assert!(start.is_aligned() && len <= room.len() / size_of::<T>());
    // SAFETY: they fit, they are aligned, and `MaybeUninit` asks nothing of its bytes.
    unsafe { std::slice::from_raw_parts_mut(start, len) }
}

/// The first `len` places of `room`, each set to `value`.
#[inline(always)]
pub(crate) fn filled<T: Copy>(room: &mut [MaybeUninit<T>], len: usize, value: T) -> &mut [T] {
    let room = &mut room[..len];
    room.fill(MaybeUninit::new(value));
    // SAFETY: just initialised.
    unsafe { std::slice::from_raw_parts_mut(room.as_mut_ptr().cast(), len) }
}
