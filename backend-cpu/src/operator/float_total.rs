//! Sums and means of floats.
//!
//! A leaf is summed in `f32` (`f64` for `f64`), where no element passes through more than 70 additions.
//! Leaves are summed in a pair of `f64`, which adds nothing to speak of, so the error doesn't grow with the
//! length.

use argreduce_core::backend::{Operation, Problem};
use argreduce_core::{DType, NanPolicy, ReduceOp};
use fearless_simd::prelude::*;

use super::Operator;
use super::float_format::{Brain, Double, Floats, Format, Half, Single, put_floats};
use crate::operand::Sink;
use crate::simd::fold::{self, Lanes, Results, Spare};
use crate::simd::isa::Isa;
use crate::simd::matrix::Matrix;
use crate::simd::{Vector, Word, splat};

#[derive(Clone, Copy)]
pub(crate) struct Total {
    value: f64,
    /// What `value` lacks of a sum.
    error: f64,
    /// The NaNs that were left out.
    skipped: u64,
}

pub(crate) struct FloatTotal<'a> {
    isa: Isa,
    problem: &'a Problem,
    output: Sink<'a>,
}

impl<'a> FloatTotal<'a> {
    pub(crate) fn new(isa: Isa, problem: &'a Problem, output: Sink<'a>) -> Self {
        Self { isa, problem, output }
    }

    fn lanes<F: Format<N>, const N: usize, const SKIPS: bool>(&self, format: F) -> FloatLanes<F, N, SKIPS> {
        let ignored = self.problem.dtype().infinity().filter(|_| self.problem.nan() == NanPolicy::Ignore);
        FloatLanes { format, limit: ignored.map_or(F::Word::MAX, |infinity| F::Word::wrap(infinity as i64)) }
    }
}

/// Evaluates `$body` with `$lanes` as the [`FloatLanes`] that `$total` calls for.
macro_rules! with_lanes {
    ($total:ident, $lanes:ident => $body:expr) => {
        with_lanes!(@ $total, $lanes, $body;
            DType::F16 => Half, DType::Bf16 => Brain, DType::F32 => Single, _ => Double)
    };
    (@ $total:ident, $lanes:ident, $body:expr; $($dtype:pat => $format:ident),*) => {
        match ($total.problem.dtype(), $total.problem.nan() == NanPolicy::Ignore) {
            $(($dtype, false) => {
                let $lanes = $total.lanes::<_, _, false>($format);
                $body
            }
            ($dtype, true) => {
                let $lanes = $total.lanes::<_, _, true>($format);
                $body
            })*
        }
    };
}

impl Operator for FloatTotal<'_> {
    type State = Total;

    const ROUNDS: bool = true;

    fn identity(&self) -> Total {
        Total { value: 0.0, error: 0.0, skipped: 0 }
    }

    #[inline]
    fn merge(&self, a: Total, b: Total) -> Total {
        let skipped = a.skipped + b.skipped;
        // Knuth's two-sum, which gives the rounding error exactly.
        let value = a.value + b.value;
        let from_b = value - a.value;
        let lost = (a.value - (value - from_b)) + (b.value - from_b);
        Total { value, error: a.error + b.error + lost, skipped }
    }

    fn isa(&self) -> Isa {
        self.isa
    }

    fn rows(&self, matrix: Matrix<'_>, states: &mut [Total]) {
        with_lanes!(self, lanes => fold::rows(self.isa, lanes, matrix, states));
    }

    fn columns(&self, matrix: Matrix<'_>, results: Results<'_, Total>, spare: &mut Spare) {
        with_lanes!(self, lanes => fold::columns(self.isa, lanes, matrix, results, spare));
    }

    fn words(&self) -> Option<Sink<'_>> {
        (self.problem.operation() == Operation::Reduce(ReduceOp::Sum) && self.problem.dtype().size() >= 4)
            .then_some(self.output)
    }

    unsafe fn finish(&self, first: usize, states: &[Total]) {
        let (mean, len) = (
            self.problem.operation() == Operation::Reduce(ReduceOp::Mean),
            self.problem.geometry().len() as u64,
        );
        let result = |Total { value, error, skipped }| {
            // Beside an infinity, the error is NaN.
            let total = if error.is_finite() { value + error } else { value };
            if mean { total / (len - skipped) as f64 } else { total }
        };
        // SAFETY: the caller's contract.
        unsafe { put_floats(&self.output, self.problem.output_dtype(), first, states, result) }
    }
}

#[derive(Clone, Copy)]
struct FloatLanes<F: Format<N>, const N: usize, const SKIPS: bool> {
    format: F,
    /// With `SKIPS`, elements of a greater magnitude are left out.
    limit: F::Word,
}

impl<F: Format<N>, const N: usize, const SKIPS: bool> Lanes for FloatLanes<F, N, SKIPS> {
    type Word = F::Word;
    /// The totals, and minus the number of NaNs that were left out.
    type Acc<S: Simd> = ([Floats<F::Float, S>; N], Vector<F::Word, S>);
    type State = Total;

    #[inline(always)]
    fn neutral(self) -> Option<F::Word> {
        Some(F::Word::ZERO)
    }

    #[inline(always)]
    fn lift<S: Simd>(self, simd: S, raw: Vector<F::Word, S>, _: Vector<F::Word, S>) -> Self::Acc<S> {
        if !SKIPS {
            return (self.format.decode(simd, raw), splat(simd, F::Word::ZERO));
        }
        let skip = (raw & F::Word::MAX).simd_gt(self.limit);
        let kept = skip.select(splat(simd, F::Word::ZERO), raw);
        (self.format.decode(simd, kept), skip.select(splat(simd, !F::Word::ZERO), splat(simd, F::Word::ZERO)))
    }

    #[inline(always)]
    fn join<S: Simd>(self, _: S, (mut totals, skipped): Self::Acc<S>, later: Self::Acc<S>) -> Self::Acc<S> {
        for (total, later) in totals.iter_mut().zip(later.0) {
            *total += later;
        }
        (totals, if SKIPS { skipped + later.1 } else { skipped })
    }

    #[inline(always)]
    fn lane<S: Simd>(self, (totals, skipped): &Self::Acc<S>, lane: usize) -> Total {
        let value = totals[lane % N][lane / N].into();
        Total { value, error: 0.0, skipped: if SKIPS { -skipped[lane].into() as u64 } else { 0 } }
    }

    #[inline(always)]
    fn words<S: Simd>(self, _: S, (totals, _): Self::Acc<S>) -> Option<Vector<F::Word, S>> {
        // A sum starts from +0, which turns -0 into +0.
        F::encode::<S>(totals[0] + F::Float::from(0_u8))
    }

    #[inline(always)]
    fn total<S: Simd>(self, _: S, (totals, skipped): Self::Acc<S>, _: usize) -> Total {
        let all = if N == 1 { totals[0] } else { totals[0] + totals[N - 1] };
        let value = all.reduce_sum();
        Total {
            value: value.into(),
            error: 0.0,
            skipped: if SKIPS { -skipped.reduce_sum().into() as u64 } else { 0 },
        }
    }
}
