//! Sums, products and means of floats.
//!
//! A leaf is summed in `f32` (`f64` for `f64`), where no element passes through more than 70 additions.
//! Leaves are summed in a pair of `f64`, which adds nothing to speak of, so the error doesn't grow with the
//! length.

use argreduce_core::backend::ReduceProblem;
use argreduce_core::{DType, NanPolicy, ReduceOp, bf16, f16};
use fearless_simd::prelude::*;

use super::Operator;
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
    problem: &'a ReduceProblem,
    product: bool,
    output: Sink<'a>,
}

impl<'a> FloatTotal<'a> {
    pub(crate) fn new(isa: Isa, problem: &'a ReduceProblem, output: Sink<'a>) -> Self {
        Self { isa, problem, product: problem.op() == ReduceOp::Prod, output }
    }

    fn lanes<F: Format<N>, const N: usize, const PRODUCT: bool, const SKIPS: bool>(
        &self,
        format: F,
    ) -> FloatLanes<F, N, PRODUCT, SKIPS> {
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
        match ($total.problem.dtype(), $total.product, $total.problem.nan() == NanPolicy::Ignore) {
            $(($dtype, false, false) => {
                let $lanes = $total.lanes::<_, _, false, false>($format);
                $body
            }
            ($dtype, false, true) => {
                let $lanes = $total.lanes::<_, _, false, true>($format);
                $body
            }
            ($dtype, true, _) => {
                let $lanes = $total.lanes::<_, _, true, true>($format);
                $body
            })*
        }
    };
}

impl Operator for FloatTotal<'_> {
    type State = Total;

    const ROUNDS: bool = true;

    fn identity(&self) -> Total {
        Total { value: f64::from(u8::from(self.product)), error: 0.0, skipped: 0 }
    }

    #[inline]
    fn merge(&self, a: Total, b: Total) -> Total {
        let skipped = a.skipped + b.skipped;
        if self.product {
            return Total { value: a.value * b.value, error: 0.0, skipped };
        }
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
        (self.problem.op() == ReduceOp::Sum && self.problem.dtype().size() >= 4).then_some(self.output)
    }

    unsafe fn finish(&self, first: usize, states: &[Total]) {
        let (mean, len) = (self.problem.op() == ReduceOp::Mean, self.problem.geometry().len() as u64);
        let result = |&Total { value, error, skipped }: &Total| {
            // Beside an infinity, the error is NaN.
            let total = if error.is_finite() { value + error } else { value };
            if mean { total / (len - skipped) as f64 } else { total }
        };
        let output = &self.output;
        // SAFETY: the caller's contract.
        unsafe {
            match self.problem.output_dtype() {
                DType::F64 => output.put(first, 0, states, |_, total| result(total).to_bits()),
                DType::F32 => {
                    output.put(first, 0, states, |_, total| (result(total) as f32).to_bits().into())
                }
                dtype => output.put(first, 0, states, |_, total| narrow(dtype, result(total) as f32).into()),
            }
        }
    }
}

#[inline(never)]
fn narrow(dtype: DType, value: f32) -> u16 {
    if dtype == DType::F16 { f16::from_f32(value).to_bits() } else { bf16::from_f32(value).to_bits() }
}

/// A type of float, a vector of which makes `N` vectors of the type that it is summed in. Lane `l` goes to
/// vector `l % N`.
trait Format<const N: usize>: Copy {
    type Word: Word;
    type Float: SimdFloatElement + Into<f64>;

    /// The bits of 1.
    const ONE: Self::Word;

    fn decode<S: Simd>(self, simd: S, raw: Vector<Self::Word, S>) -> [Floats<Self::Float, S>; N];

    /// The bits of `floats`, if those are of this type.
    fn encode<S: Simd>(floats: Floats<Self::Float, S>) -> Option<Vector<Self::Word, S>>;
}

type Floats<F, S> = <F as SimdFloatElement>::Native<S>;

macro_rules! formats {
    ($(
        $name:ident: $word:ty => [$float:ty; $n:literal], $one:expr,
        |$simd:pat_param, $raw:ident| $decode:expr, |$floats:pat_param| $encode:expr;
    )*) => {$(
        #[derive(Clone, Copy)]
        struct $name;

        impl Format<$n> for $name {
            type Word = $word;
            type Float = $float;

            const ONE: $word = $one.to_bits().cast_signed();

            #[inline(always)]
            fn decode<S: Simd>(self, $simd: S, $raw: Vector<$word, S>) -> [Floats<$float, S>; $n] {
                $decode
            }

            #[inline(always)]
            fn encode<S: Simd>($floats: Floats<$float, S>) -> Option<Vector<$word, S>> {
                $encode
            }
        }
    )*};
}

formats! {
    Double: i64 => [f64; 1], 1_f64, |_, raw| [raw.bitcast()], |floats| Some(floats.bitcast());
    Single: i32 => [f32; 1], 1_f32, |_, raw| [raw.bitcast()], |floats| Some(floats.bitcast());
    Brain: i16 => [f32; 2], bf16::ONE, |_, raw| {
        let [even, odd] = high_halves::<S>(raw);
        [even.bitcast(), odd.bitcast()]
    }, |_| None;
    Half: i16 => [f32; 2], f16::ONE, |simd, raw| {
        let [even, odd] = high_halves::<S>(raw);
        [from_half(simd, even >> 16), from_half(simd, odd >> 16)]
    }, |_| None;
}

/// The even lanes and the odd lanes, each as the high half of a word twice as wide.
#[inline(always)]
fn high_halves<S: Simd>(raw: S::i16s) -> [S::i32s; 2] {
    let pairs: S::i32s = raw.bitcast();
    let (low, high) = (pairs << 16, pairs & !0xffff);
    if cfg!(target_endian = "little") { [low, high] } else { [high, low] }
}

/// Converts sign-extended `f16`, with no arithmetic on subnormals, which is slow on some processors.
#[inline(always)]
fn from_half<S: Simd>(simd: S, raw: S::i32s) -> S::f32s {
    const REBIAS: i32 = (127 - 15) << 23;
    let magnitude = raw & 0x7fff;
    let rebias = magnitude.simd_gt(0x7bff).select(splat(simd, 2 * REBIAS), splat(simd, REBIAS));
    let subnormal = magnitude.to_float::<S::f32s>() * f16::MIN_POSITIVE_SUBNORMAL.to_f32_const();
    let bits = magnitude.simd_lt(0x400).select(subnormal.bitcast(), (magnitude << 13) + rebias);
    (bits | (raw & i32::MIN)).bitcast()
}

#[derive(Clone, Copy)]
struct FloatLanes<F: Format<N>, const N: usize, const PRODUCT: bool, const SKIPS: bool> {
    format: F,
    /// With `SKIPS`, elements of a greater magnitude are left out.
    limit: F::Word,
}

impl<F: Format<N>, const N: usize, const PRODUCT: bool, const SKIPS: bool> FloatLanes<F, N, PRODUCT, SKIPS> {
    const NEUTRAL: F::Word = if PRODUCT { F::ONE } else { F::Word::ZERO };

    #[inline(always)]
    fn combine<S: Simd>(a: Floats<F::Float, S>, b: Floats<F::Float, S>) -> Floats<F::Float, S> {
        if PRODUCT { a * b } else { a + b }
    }
}

impl<F: Format<N>, const N: usize, const PRODUCT: bool, const SKIPS: bool> Lanes
    for FloatLanes<F, N, PRODUCT, SKIPS>
{
    type Word = F::Word;
    /// The totals, and minus the number of NaNs that were left out.
    type Acc<S: Simd> = ([Floats<F::Float, S>; N], Vector<F::Word, S>);
    type State = Total;

    #[inline(always)]
    fn neutral(self) -> Option<F::Word> {
        Some(Self::NEUTRAL)
    }

    #[inline(always)]
    fn lift<S: Simd>(self, simd: S, raw: Vector<F::Word, S>, _: Vector<F::Word, S>) -> Self::Acc<S> {
        if !SKIPS {
            return (self.format.decode(simd, raw), splat(simd, F::Word::ZERO));
        }
        let skip = (raw & F::Word::MAX).simd_gt(self.limit);
        let kept = skip.select(splat(simd, Self::NEUTRAL), raw);
        (self.format.decode(simd, kept), skip.select(splat(simd, !F::Word::ZERO), splat(simd, F::Word::ZERO)))
    }

    #[inline(always)]
    fn join<S: Simd>(self, _: S, (mut totals, skipped): Self::Acc<S>, later: Self::Acc<S>) -> Self::Acc<S> {
        for (total, later) in totals.iter_mut().zip(later.0) {
            *total = Self::combine::<S>(*total, later);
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
        let all = if N == 1 { totals[0] } else { Self::combine::<S>(totals[0], totals[N - 1]) };
        let value = if PRODUCT { all.reduce_product() } else { all.reduce_sum() };
        Total {
            value: value.into(),
            error: 0.0,
            skipped: if SKIPS { -skipped.reduce_sum().into() as u64 } else { 0 },
        }
    }
}
