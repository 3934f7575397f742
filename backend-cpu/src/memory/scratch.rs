//! Scratch memory: the buffers that a thread works in, of which only what is used is initialised.
//!
//! A call stays under 32 KiB of stack, and a tile can need ten times that. So *prepare* adds up the buffers of a
//! problem. If they fit in [`ON_STACK`] bytes, they lie on the stack, and a small call allocates nothing for them.
//! Otherwise the caller's lie in the plan's workspace, and each helper thread allocates its own for that call.

use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};

use argreduce_core::backend::Operands;

use super::buffer::Handle;
use crate::simd::LINE;
use crate::tuning::ON_STACK;

/// Bytes that may not be initialised.
pub(crate) type Uninit = [MaybeUninit<u8>];

/// Memory for elements or vectors of any type.
#[repr(align(64))]
pub(crate) struct Aligned<const N: usize>(pub(crate) [MaybeUninit<u8>; N]);

impl<const N: usize> Aligned<N> {
    /// A constant and not a function, whose result an unoptimised build would copy on the stack.
    pub(crate) const UNINIT: Self = Self([MaybeUninit::uninit(); N]);
}

/// The bytes that [`Scratch::take`] uses up for `len` values of `T`.
#[inline]
fn bytes_for<T>(len: usize) -> usize {
    len.saturating_mul(size_of::<T>()).saturating_add(LINE - 1) & !(LINE - 1)
}

/// The bytes of the workspace of a plan that needs `bytes` of scratch memory. They have space to align it.
#[inline]
pub(crate) fn workspace_size(bytes: usize) -> usize {
    if bytes <= ON_STACK { 0 } else { bytes.saturating_add(LINE) }
}

/// Memory that buffers are taken from, one after the other. It starts at a cache line, and so does each buffer.
#[derive(Default)]
pub(crate) struct Scratch<'a> {
    memory: &'a mut Uninit,
    /// While buffers are only [measured](Self::measure): the bytes that they have asked for.
    measured: Option<usize>,
}

impl<'a> Scratch<'a> {
    /// `bytes` of `memory`, from its first cache line on.
    #[inline(always)]
    pub(crate) fn new(memory: &'a mut Uninit, bytes: usize) -> Self {
        let padding = memory.as_ptr().addr().wrapping_neg() % LINE;
        Self { memory: &mut memory[padding..][..bytes], measured: None }
    }

    /// The bytes that `take` takes. Each buffer that it gets is empty.
    #[inline]
    pub(crate) fn measure(take: impl FnOnce(&mut Self)) -> usize {
        let mut scratch = Self { memory: &mut [], measured: Some(0) };
        take(&mut scratch);
        scratch.measured.unwrap_or(0)
    }

    /// `bytes` of the workspace of a launch, if it has one.
    ///
    /// # Safety
    ///
    /// The operands are those of a launch, whose plan asked for the [`workspace_size`] of `bytes`.
    #[inline]
    pub(crate) unsafe fn of_workspace(operands: &Operands<'a, Handle>, bytes: usize) -> Option<Self> {
        let workspace = operands.workspace()?;
        // SAFETY: the workspace has that size, and a launch has sole use of it.
        let memory = unsafe {
            let start = workspace.handle().address().add(workspace.base());
            std::slice::from_raw_parts_mut(start.cast(), workspace_size(bytes))
        };
        Some(Self::new(memory, bytes))
    }

    /// The bytes that are left.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.memory.len()
    }

    /// What is left, for a function that takes buffers only until it returns.
    #[inline]
    pub(crate) fn lend(&mut self) -> Scratch<'_> {
        Scratch { memory: self.memory, measured: None }
    }

    /// Memory for `len` values. It panics if *prepare* did not count them.
    #[inline]
    pub(crate) fn take<T>(&mut self, len: usize) -> &'a mut [MaybeUninit<T>] {
        if let Some(measured) = &mut self.measured {
            *measured = measured.saturating_add(bytes_for::<T>(len));
            return &mut [];
        }
        let (taken, rest) = std::mem::take(&mut self.memory).split_at_mut(bytes_for::<T>(len));
        self.memory = rest;
        cast(taken, len)
    }

    /// An empty table for up to `capacity` values.
    #[inline]
    pub(crate) fn table<T: Copy>(&mut self, capacity: usize) -> Table<'a, T> {
        Table::new(self.take(capacity))
    }
}

/// A list in borrowed memory. It panics if it outgrows that.
pub(crate) struct Table<'a, T> {
    memory: &'a mut [MaybeUninit<T>],
    /// So many at the start are initialised.
    len: usize,
}

impl<'a, T: Copy> Table<'a, T> {
    #[inline]
    pub(crate) fn new(memory: &'a mut [MaybeUninit<T>]) -> Self {
        Self { memory, len: 0 }
    }

    #[inline]
    pub(crate) fn capacity(&self) -> usize {
        self.memory.len()
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        self.len = 0;
    }

    #[inline]
    pub(crate) fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    #[inline]
    pub(crate) fn push(&mut self, value: T) {
        self.memory[self.len].write(value);
        self.len += 1;
    }

    /// Appends `value` until there are at least `len`.
    #[inline(always)]
    pub(crate) fn fill_to(&mut self, len: usize, value: T) {
        if len > self.len {
            self.memory[self.len..len].fill(MaybeUninit::new(value));
            self.len = len;
        }
    }

    /// Appends `value(0)`, `value(1)` and so on: `count` in all.
    #[inline(always)]
    pub(crate) fn extend(&mut self, count: usize, value: impl Fn(usize) -> T) {
        for (number, new) in self.memory[self.len..][..count].iter_mut().enumerate() {
            new.write(value(number));
        }
        self.len += count;
    }

    /// Appends what `map` makes of each of the first `count` values.
    #[inline]
    pub(crate) fn extend_from_start(&mut self, count: usize, map: impl Fn(T) -> T) {
        let (old, new) = self.memory.split_at_mut(self.len);
        for (new, old) in new[..count].iter_mut().zip(&old[..count]) {
            // SAFETY: those before `len` are initialised.
            new.write(map(unsafe { old.assume_init() }));
        }
        self.len += count;
    }
}

impl<T> Deref for Table<'_, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: those before `len` are initialised.
        unsafe { std::slice::from_raw_parts(self.memory.as_ptr().cast(), self.len) }
    }
}

impl<T> DerefMut for Table<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: those before `len` are initialised.
        unsafe { std::slice::from_raw_parts_mut(self.memory.as_mut_ptr().cast(), self.len) }
    }
}

/// Calls `work` with `bytes` of the stack, up to [`ON_STACK`]. It has its own frame, which other calls are spared.
#[inline(never)]
pub(crate) fn on_stack<R>(bytes: usize, work: impl FnOnce(Scratch<'_>) -> R) -> R {
    let mut stack = Aligned::<ON_STACK>::UNINIT;
    work(Scratch::new(&mut stack.0, bytes))
}

/// Calls `work` with `bytes` of scratch memory for a helper thread, or does nothing if there is no memory for it.
pub(crate) fn with_own(bytes: usize, work: impl FnOnce(Scratch<'_>)) {
    let mut heap = Vec::new();
    if bytes <= ON_STACK {
        on_stack(bytes, work);
    } else if heap.try_reserve_exact(workspace_size(bytes)).is_ok() {
        work(Scratch::new(heap.spare_capacity_mut(), bytes));
    }
}

/// The start of `memory` as memory for `len` values.
#[inline(always)]
pub(crate) fn cast<T>(memory: &mut Uninit, len: usize) -> &mut [MaybeUninit<T>] {
    let start = memory.as_mut_ptr().cast::<MaybeUninit<T>>();
    assert!(start.is_aligned() && len <= memory.len() / size_of::<T>());
    // SAFETY: they fit, they are aligned, and `MaybeUninit` asks nothing of its bytes.
    unsafe { std::slice::from_raw_parts_mut(start, len) }
}

/// The first `len` places of `memory`, each set to `value`.
#[inline(always)]
pub(crate) fn filled<T: Copy>(memory: &mut [MaybeUninit<T>], len: usize, value: T) -> &mut [T] {
    let memory = &mut memory[..len];
    memory.fill(MaybeUninit::new(value));
    // SAFETY: just initialised.
    unsafe { std::slice::from_raw_parts_mut(memory.as_mut_ptr().cast(), len) }
}
