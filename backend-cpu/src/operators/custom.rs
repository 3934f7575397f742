//! A user's [`Reducer`] as the [`Kernels`] of an operator.
//!
//! Only these calls are compiled in the user's crate. The traversals see every such operator as one whose accumulator is
//! [`AnyState`], so they are compiled once, here.

use std::mem::MaybeUninit;
use std::sync::Arc;

use argreduce_core::backend::{Custom, Problem, Version};
use argreduce_core::{Reducer, Result};

use super::loops::columns::{Block, Partials, Slots};
use super::loops::rows::row_leaf;
use super::loops::scalar;
use super::{Class, Counted, Kernels};
use crate::memory::output::Results;
use crate::simd::isa::Isa;
use crate::simd::matrix::Matrix;

/// The CPU's version of a [`Reduction`](argreduce_core::Reduction), which is any [`Reducer`].
///
/// Its loops are compiled for each instruction set. The compiler vectorises them where the functions are plain arithmetic and
/// comparisons.
pub fn version<R: Reducer>(reducer: R) -> Version<R::Element, R::Output> {
    let reducer = Arc::new(reducer);
    let on = |isa| (isa, Box::new(OnIsa { isa, reducer: Arc::clone(&reducer) }) as _);
    let kernels = std::iter::successors(Some(Isa::detect()), |isa| isa.narrower()).map(on).collect();
    Version::new(Code { state_bytes: size_of::<R::State>(), kernels })
}

struct Code {
    state_bytes: usize,
    kernels: Vec<(Isa, Box<dyn CustomKernels>)>,
}

/// The kernels of a problem's reduction.
pub(crate) fn kernels(isa: Isa, problem: &Problem) -> Result<&dyn CustomKernels> {
    let custom = problem.custom().expect("the operation is a user's");
    let code = custom.version::<Code>("the CPU")?;
    custom.check_state(code.state_bytes)?;
    let found = code.kernels.iter().find(|(own, _)| own.bytes() == isa.bytes());
    Ok(&*found.expect("a version has every instruction set of this processor").1)
}

pub(crate) trait CustomKernels: Kernels<AnyState> + Send {
    /// The accumulator of a `run` of any length, whose indices count from `first`.
    fn fold_run(&self, first: usize, run: &[u8]) -> Counted<AnyState>;
}

/// The bytes of a reducer's state.
#[derive(Clone, Copy)]
pub(crate) struct AnyState([MaybeUninit<u64>; Custom::STATE_BYTES / 8]);

struct OnIsa<R> {
    isa: Isa,
    reducer: Arc<R>,
}

impl<R: Reducer> OnIsa<R> {
    #[inline(always)]
    fn erased(state: R::State, count: u64) -> Counted<AnyState> {
        assert!(size_of::<R::State>() <= size_of::<AnyState>());
        let mut accumulator = AnyState([MaybeUninit::uninit(); _]);
        // SAFETY: just checked that it fits.
        unsafe { accumulator.0.as_mut_ptr().cast::<R::State>().write_unaligned(state) };
        Counted { accumulator, count }
    }

    #[inline(always)]
    fn state(counted: &Counted<AnyState>) -> R::State {
        // SAFETY: a traversal gives kernels only the accumulators that they have made, all of which come from `erased`.
        unsafe { counted.accumulator.0.as_ptr().cast::<R::State>().read_unaligned() }
    }

    #[inline(always)]
    fn add(&self, counted: &mut Counted<AnyState>, state: R::State, count: u64) {
        *counted = Self::erased(self.reducer.merge(Self::state(counted), state), counted.count + count);
    }

    #[inline(always)]
    fn fill(results: &mut Results<'_>, len: usize, result: impl Fn(usize) -> R::Output) {
        (results.len, results.size) = (len, size_of::<R::Output>());
        let [words, _] = results.words::<R::Output>(len);
        words.iter_mut().enumerate().for_each(|(number, word)| _ = word.write(result(number)));
    }
}

impl<R: Reducer> CustomKernels for OnIsa<R> {
    fn fold_run(&self, first: usize, run: &[u8]) -> Counted<AnyState> {
        let count = run.len() / size_of::<R::Element>();
        Self::erased(scalar::fold_run(self.isa, &*self.reducer, first as u64, run), count as u64)
    }
}

impl<R: Reducer> Kernels<AnyState> for OnIsa<R> {
    fn class(&self) -> Class {
        Class::Heavy
    }

    fn empty(&self) -> Counted<AnyState> {
        Self::erased(self.reducer.identity(), 0)
    }

    fn merge_each(&self, accumulators: &mut [Counted<AnyState>], others: &[Counted<AnyState>]) {
        for (accumulator, other) in accumulators.iter_mut().zip(others) {
            self.add(accumulator, Self::state(other), other.count);
        }
    }

    fn merge_all(&self, accumulator: &mut Counted<AnyState>, others: &[Counted<AnyState>]) {
        others.iter().for_each(|other| self.add(accumulator, Self::state(other), other.count));
    }

    fn finish(&self, accumulators: &[Counted<AnyState>], results: &mut Results<'_>) {
        Self::fill(results, accumulators.len(), |number| {
            self.reducer.finish(Self::state(&accumulators[number]), accumulators[number].count)
        });
    }

    fn fold_rows(&self, matrix: Matrix<'_>, offsets: &[usize], accumulators: &mut [Counted<AnyState>]) {
        let size = size_of::<R::Element>();
        for (number, accumulator) in accumulators.iter_mut().enumerate() {
            match offsets.get(number..number + 2) {
                None => *accumulator = self.fold_run(0, matrix.row_bytes(number)),
                Some(&[start, end]) if (end - start) * size <= row_leaf(self.isa) => {
                    *accumulator = self.fold_run(start, &matrix.row_bytes(0)[start * size..end * size]);
                }
                Some(_) => {}
            }
        }
    }

    unsafe fn fold_columns(&self, block: &Block<'_>, partials: &mut Partials<'_>) {
        // SAFETY: the caller's contract.
        unsafe { scalar::fold_columns(self.isa, &*self.reducer, block, partials) }
    }

    unsafe fn widen_columns(
        &self,
        partials: &Partials<'_>,
        slots: &Slots<'_>,
        accumulators: &mut [Counted<AnyState>],
    ) {
        for (slot, &slice) in slots.slices[..partials.slots].iter().enumerate() {
            // SAFETY: the caller's contract.
            let (state, count) = unsafe { scalar::state_of::<R>(partials, slot) };
            self.add(&mut accumulators[usize::from(slice)], state, count);
        }
    }

    unsafe fn finish_columns(&self, partials: &Partials<'_>, _: usize, results: &mut Results<'_>) {
        Self::fill(results, partials.slots, |slot| {
            // SAFETY: the caller's contract.
            let (state, count) = unsafe { scalar::state_of::<R>(partials, slot) };
            self.reducer.finish(state, count)
        });
    }
}
