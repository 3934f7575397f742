//! The gathers: the elements that some indices name, as they are or as log-probabilities.
//!
//! A job is a few slices by a few of their indices. Its inner loop follows the output's memory.

use std::mem::MaybeUninit;
use std::ops::Range;

use argreduce_core::backend::{Operation, Walk};
use argreduce_core::{DType, Element, NanPolicy, bf16, f16};

use crate::memory::mask::Exclusions;
use crate::memory::operand::{Sink, Source, runs};
use crate::memory::output::Outputs;
use crate::memory::scratch::{Scratch, Table};
use crate::simd::{Word, with_word, zero_extend};
use crate::threads::{Sharing, spread};

/// The slices of a job, and the indices that it takes for each.
const SLICES: usize = 64;
const INDICES: usize = 1024;

struct Take<'a> {
    outputs: Outputs<'a>,
    input: Source<'a>,
    indices: Source<'a>,
}

/// # Safety
///
/// The outputs are those of the launch of a gather.
#[inline(never)]
pub(crate) unsafe fn run(outputs: Outputs<'_>, sharing: Sharing) {
    let Outputs { isa, problem, operands, .. } = outputs;
    let (slices, len, count, dtype) =
        (problem.geometry().slices(), problem.geometry().len(), problem.k(), problem.dtype());
    let indices = operands.indices().expect("a gather has indices");
    // SAFETY: the caller's contract. The right side has two floats for each slice.
    let (take, exclusions, normalizers) = unsafe {
        let input = Source::new(operands.input(), dtype.size(), slices, len);
        let indices = Source::new(indices, operands.index_dtype().size(), slices, count);
        let normalizers = operands.rhs().map(|rhs| Source::new(rhs, dtype.wide().size(), slices, 2));
        (Take { outputs, input, indices }, Exclusions::new(isa, problem, operands), normalizers)
    };
    let missing = problem.output_dtype().canonical_nan().unwrap_or(if dtype == DType::Bool { 0 } else { !0 });
    let log_probability = |slice: usize, index: usize, bits: u64| {
        let normalizers = normalizers.expect("log_softmax_at has a right side");
        let [reference, log] = [0, 1].map(|position| decode(dtype.wide(), normalizers.get(slice, position)));
        let x = decode(dtype, bits);
        let counts = exclusions.includes(slice, index) && !(x.is_nan() && problem.nan() == NanPolicy::Ignore);
        let result = if counts { (x - reference) - log } else { f64::NEG_INFINITY };
        encode(problem.output_dtype(), if result > 0.0 { 0.0 } else { result })
    };

    let across = count.div_ceil(INDICES);
    spread(sharing.threads(), slices.div_ceil(SLICES) * across, Scratch::default(), &|jobs, _| {
        for job in jobs.flatten() {
            let (slice, place) = (job / across * SLICES, job % across * INDICES);
            let (slices, places) = (slice..slices.min(slice + SLICES), place..count.min(place + INDICES));
            // SAFETY: the caller's contract, and each job comes once.
            unsafe {
                match problem.operation() {
                    Operation::LogSoftmaxAt { .. } => take.job(slices, places, missing, log_probability),
                    _ => take.job(slices, places, missing, |_, _, bits| {
                        if dtype == DType::Bool { bits.min(1) } else { bits }
                    }),
                }
            }
        }
    });
}

impl Take<'_> {
    /// Writes `result(slice, index, bits)` to some `places` of some `slices`, or `missing` for an index out of range.
    ///
    /// # Safety
    ///
    /// The output has those, and no other thread is writing them.
    unsafe fn job(
        &self,
        slices: Range<usize>,
        places: Range<usize>,
        missing: u64,
        result: impl Fn(usize, usize, u64) -> u64,
    ) {
        let Self { outputs: Outputs { problem, operands, .. }, input, indices } = self;
        let (output, size) = (operands.output(), problem.output_dtype().size());
        let [first, second, third] = &mut [[MaybeUninit::uninit(); SLICES]; 3];
        let starts = [(input.across, first), (indices.across, second), (output.across(), third)].map(
            |(walk, memory)| {
                let mut table = Table::new(memory);
                runs(walk, slices.clone()).for_each(|run| {
                    table.extend(run.steps.len(), |step| run.offset + step as isize * walk.inner().stride())
                });
                table
            },
        );
        let strides = [input.along, indices.along, output.along()].map(|walk| walk.inner().stride());
        // A negative index is beyond this as an unsigned one.
        let sign =
            if operands.index_dtype().is_signed_integer() { 1 << (8 * indices.size - 1) } else { u64::MAX };
        let end = sign.min(input.len as u64);
        let one = |number: usize, place: usize| {
            let offset = |operand: usize, position: usize| {
                starts[operand][number] + position as isize * strides[operand]
            };
            // SAFETY: the caller's contract, and an index is used only if it is in range.
            unsafe {
                let index = with_word!(indices.size, W => zero_extend(*indices.address(offset(1, place)).cast::<W>()));
                let bits = match index < end {
                    true => {
                        let from = input.address(offset(0, index as usize));
                        result(
                            slices.start + number,
                            index as usize,
                            with_word!(input.size, W => zero_extend(*from.cast::<W>())),
                        )
                    }
                    false => missing,
                };
                with_word!(size, W => *Sink::new(output, size).address(offset(2, place)).cast() = W::wrap(bits as i64));
            }
        };
        let apart = |walk: Walk<'_>| walk.inner().stride().unsigned_abs();
        let by_slice = apart(output.along()) <= apart(output.across());
        let (outer, inner) = if by_slice { (0..slices.len(), places) } else { (places, 0..slices.len()) };
        for outer in outer {
            for inner in inner.clone() {
                let (number, place) = if by_slice { (outer, inner) } else { (inner, outer) };
                one(number, place);
            }
        }
    }
}

fn decode(dtype: DType, bits: u64) -> f64 {
    match dtype {
        DType::F16 => f16::from_raw(bits).as_f64(),
        DType::Bf16 => bf16::from_raw(bits).as_f64(),
        DType::F32 => f32::from_raw(bits).as_f64(),
        _ => f64::from_raw(bits),
    }
}

fn encode(dtype: DType, value: f64) -> u64 {
    match dtype {
        DType::F16 => f16::from_f32(value as f32).to_raw(),
        DType::Bf16 => bf16::from_f32(value as f32).to_raw(),
        DType::F32 => (value as f32).to_raw(),
        _ => value.to_raw(),
    }
}
