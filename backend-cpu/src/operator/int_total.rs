//! Sums and products of integers and `bool`. Both wrap in 64 bits, and the output keeps as many as it has.

use argreduce_core::backend::Problem;
use argreduce_core::{DType, ReduceOp};
use fearless_simd::prelude::*;

use super::Operator;
use crate::operand::Sink;
use crate::simd::fold::{self, Lanes, Results, Spare};
use crate::simd::isa::Isa;
use crate::simd::matrix::Matrix;
use crate::simd::{Vector, Word, lanes, splat, with_word, zero_extend};

pub(crate) struct IntTotal<'a> {
    isa: Isa,
    dtype: DType,
    product: bool,
    widened: bool,
    output: Sink<'a>,
}

impl<'a> IntTotal<'a> {
    pub(crate) fn new(isa: Isa, op: ReduceOp, problem: &Problem, output: Sink<'a>) -> Self {
        let (dtype, product) = (problem.dtype(), matches!(op, ReduceOp::Prod | ReduceOp::WrappingProd));
        Self { isa, dtype, product, widened: problem.output_dtype().size() > dtype.size(), output }
    }

    /// The values of the elements of `row`. Few processors multiply 64-bit lanes, so products use no vectors.
    fn factors<'r, W: Word>(&self, row: &'r [u8]) -> impl Iterator<Item = i64> + use<'r, W> {
        let (signed, truth) = (self.dtype.is_signed_integer(), self.dtype == DType::Bool);
        bytemuck::cast_slice::<u8, W>(row).iter().map(move |&raw| match (signed, truth) {
            (true, _) => raw.into(),
            (_, true) => i64::from(raw != W::ZERO),
            _ => zero_extend(raw) as i64,
        })
    }

    fn wide_sum<W: Word>(&self) -> WideSum<W> {
        WideSum {
            limit: W::wrap(if self.dtype == DType::Bool { 1 } else { !0 }),
            signed: W::wrap(-i64::from(self.dtype.is_signed_integer())),
        }
    }
}

/// Evaluates `$body` with `$lanes` as the sum that `$total` calls for.
macro_rules! with_sum {
    ($total:ident, $lanes:ident => $body:expr) => {
        with_sum!(@ $total, $lanes, $body;
            (1, true) => $total.wide_sum::<i8>(), (2, true) => $total.wide_sum::<i16>(),
            (4, true) => $total.wide_sum::<i32>(),
            (1, _) => Sum(0_i8), (2, _) => Sum(0_i16), (4, _) => Sum(0_i32), _ => Sum(0_i64))
    };
    (@ $total:ident, $lanes:ident, $body:expr; $($kind:pat => $sum:expr),*) => {
        match ($total.dtype.size(), $total.widened) {
            $($kind => {
                let $lanes = $sum;
                $body
            })*
        }
    };
}

impl Operator for IntTotal<'_> {
    type State = i64;

    fn identity(&self) -> i64 {
        i64::from(self.product)
    }

    #[inline]
    fn merge(&self, a: i64, b: i64) -> i64 {
        if self.product { a.wrapping_mul(b) } else { a.wrapping_add(b) }
    }

    fn isa(&self) -> Isa {
        self.isa
    }

    fn rows(&self, matrix: Matrix<'_>, states: &mut [i64]) {
        if !self.product {
            return with_sum!(self, sum => fold::rows(self.isa, sum, matrix, states));
        }
        with_word!(self.dtype.size(), W => for (row, state) in states.iter_mut().enumerate() {
            *state = self.factors::<W>(matrix.row_bytes(row)).fold(1, i64::wrapping_mul);
        });
    }

    fn columns(&self, matrix: Matrix<'_>, results: Results<'_, i64>, spare: &mut Spare) {
        if !self.product {
            return with_sum!(self, sum => fold::columns(self.isa, sum, matrix, results, spare));
        }
        let Results::States(states) = results else { unreachable!("a product has no words") };
        states.fill(1);
        with_word!(self.dtype.size(), W => for row in 0..matrix.rows() {
            for (state, factor) in states.iter_mut().zip(self.factors::<W>(matrix.row_bytes(row))) {
                *state = state.wrapping_mul(factor);
            }
        });
    }

    fn words(&self) -> Option<Sink<'_>> {
        (!self.product && !self.widened).then_some(self.output)
    }

    unsafe fn finish(&self, first: usize, states: &[i64]) {
        // SAFETY: the caller's contract.
        unsafe { self.output.put(first, 0, states, |_, &total| total as u64) }
    }
}

/// A sum that wraps in the width of its elements. It holds their zero.
#[derive(Clone, Copy)]
struct Sum<W>(W);

impl<W: Word> Lanes for Sum<W> {
    type Word = W;
    type Acc<S: Simd> = Vector<W, S>;
    type State = i64;

    #[inline(always)]
    fn neutral(self) -> Option<W> {
        Some(self.0)
    }

    #[inline(always)]
    fn lift<S: Simd>(self, _: S, raw: Vector<W, S>, _: Vector<W, S>) -> Vector<W, S> {
        raw
    }

    #[inline(always)]
    fn join<S: Simd>(self, _: S, a: Vector<W, S>, b: Vector<W, S>) -> Vector<W, S> {
        a + b
    }

    #[inline(always)]
    fn lane<S: Simd>(self, acc: &Vector<W, S>, lane: usize) -> i64 {
        acc[lane].into()
    }

    #[inline(always)]
    fn words<S: Simd>(self, _: S, acc: Vector<W, S>) -> Option<Vector<W, S>> {
        Some(acc)
    }

    #[inline(always)]
    fn total<S: Simd>(self, _: S, acc: Vector<W, S>, _: usize) -> i64 {
        acc.reduce_sum().into()
    }
}

/// A sum in a low and a high word, which hold any leaf's.
#[derive(Clone, Copy)]
struct WideSum<W> {
    /// The greatest value of a byte.
    limit: W,
    /// All bits set if the elements are signed.
    signed: W,
}

impl<W: Word> Lanes for WideSum<W> {
    type Word = W;
    type Acc<S: Simd> = [Vector<W, S>; 2];
    type State = i64;

    #[inline(always)]
    fn neutral(self) -> Option<W> {
        Some(W::ZERO)
    }

    #[inline(always)]
    fn lift<S: Simd>(self, simd: S, raw: Vector<W, S>, _: Vector<W, S>) -> Self::Acc<S> {
        let limit = splat(simd, self.limit).cast_unsigned();
        let low = if W::BITS == 8 { raw.cast_unsigned().min(limit).cast_signed() } else { raw };
        [low, raw.simd_lt(W::ZERO).select(splat(simd, self.signed), splat(simd, W::ZERO))]
    }

    #[inline(always)]
    fn join<S: Simd>(self, simd: S, a: Self::Acc<S>, b: Self::Acc<S>) -> Self::Acc<S> {
        let low = a[0] + b[0];
        let carry = (low ^ W::MIN).simd_lt(b[0] ^ W::MIN).select(splat(simd, !W::ZERO), splat(simd, W::ZERO));
        [low, a[1] + b[1] - carry]
    }

    #[inline(always)]
    fn lane<S: Simd>(self, [low, high]: &Self::Acc<S>, lane: usize) -> i64 {
        let high = if self.signed == W::ZERO { zero_extend(high[lane]) as i64 } else { high[lane].into() };
        high << W::BITS | zero_extend(low[lane]) as i64
    }

    #[inline(always)]
    fn total<S: Simd>(self, _: S, acc: Self::Acc<S>, _: usize) -> i64 {
        let mut total = 0;
        for lane in 0..lanes::<W, S>() {
            total += self.lane::<S>(&acc, lane);
        }
        total
    }
}
