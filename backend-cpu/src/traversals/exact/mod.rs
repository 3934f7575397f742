//! The second pass of an exact sum: it adds the [digits] of each result that the first left [`UNPROVEN`]. A shard has only
//! this pass, for all results.
//!
//! The outputs are searched a [batch](crate::memory::panel) of slices and a segment at a time, which is a *unit*. If several
//! unproven slices lie side by side, they are read together. Threads share the units, and then the parts of each long one.

mod read;

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use argreduce_core::backend::{Capability, Operation, Problem};
use argreduce_core::{DType, ExactSum, Float, NanPolicy, ReduceOp, bf16, f16};

use crate::memory::mask::Exclusions;
use crate::memory::operand::{Sink, Source, runs};
use crate::memory::output::{Outputs, UNPROVEN};
use crate::memory::panel::Batches;
use crate::memory::scratch::Scratch;
use crate::operators::exact::digits;
use crate::simd::scan::GROUP;
use crate::simd::{Word, with_word};
use crate::threads::{Sharing, spread};
use crate::tuning::{THREADS_FROM, TILE_SLICES};
pub(crate) use read::Buffers;
use read::{batches, by_panels};

struct SecondPass<'a> {
    outputs: Outputs<'a>,
    input: Source<'a>,
    exclusions: Exclusions<'a>,
    batches: Batches,
    /// The words of a sum.
    words: usize,
}

/// Some slices, as a batch and a bit for each of its own.
#[derive(Clone)]
struct Chosen(Range<usize>, u64);

impl Chosen {
    /// Each slice, after its place among them.
    fn slices(&self) -> impl Iterator<Item = (usize, usize)> {
        let (first, later) = (self.0.start, |&bits: &u64| Some(bits & (bits - 1)).filter(|&bits| bits != 0));
        std::iter::successors(Some(self.1), later)
            .map(move |bits| first + bits.trailing_zeros() as usize)
            .enumerate()
    }
}

/// # Safety
///
/// The outputs are those of a launch, whose first pass has written them unless it is a shard. `scratch` has its [`Buffers`].
#[inline(never)]
pub(crate) unsafe fn run(outputs: Outputs<'_>, sharing: Sharing, mut scratch: Scratch<'_>) {
    let (Outputs { isa, problem, operands, .. }, geometry) = (outputs, outputs.problem.geometry());
    // SAFETY: the caller's contract.
    let (input, exclusions) = unsafe {
        (
            Source::new(operands.input(), problem.dtype().size(), geometry.slices(), geometry.len()),
            Exclusions::new(isa, problem, operands),
        )
    };
    let pass = SecondPass {
        outputs,
        input,
        exclusions,
        batches: batches(problem),
        words: ExactSum::word_count(problem.dtype()),
    };
    let (threads, segments, count) =
        (sharing.threads(), problem.segments().unwrap_or(1), pass.batches.count());
    // A unit is long if it is worth calling helpers for, and more than half of a thread's share.
    let long = match sharing {
        _ if threads == 1 => usize::MAX,
        Sharing::Forced => GROUP,
        _ => (THREADS_FROM / 4 / input.size / pass.batches.width)
            .max((input.len / (2 * threads)).saturating_mul(count)),
    };

    spread(threads, count * segments, scratch.lend(), &|jobs, mut scratch| {
        let mut buffers = Buffers::new(&mut scratch, isa, problem);
        for units in jobs {
            // SAFETY: the caller's contract, and each unit comes once.
            unsafe {
                pass.each(
                    units,
                    |len| len < long,
                    |chosen, segment, span| {
                        let words = pass.add(chosen, &mut std::iter::once(span), &mut buffers);
                        pass.write(chosen, segment, words);
                    },
                );
            }
        }
    });
    if long <= input.len {
        // SAFETY: the caller's contract, and the other threads have finished.
        unsafe {
            pass.each(
                0..count * segments,
                |len| len >= long,
                |chosen, segment, span| pass.share(chosen, segment, span, threads, scratch.lend()),
            )
        };
    }
}

impl SecondPass<'_> {
    /// Calls `work(slices, segment, span)` for what is unproven in those `units` whose length `suits`.
    ///
    /// # Safety
    ///
    /// As for [`run`], and no other thread is writing the results of those units.
    unsafe fn each(
        &self,
        units: Range<usize>,
        suits: impl Fn(usize) -> bool,
        mut work: impl FnMut(&Chosen, usize, Range<usize>),
    ) {
        let (segments, together, mut reached) =
            (self.outputs.problem.segments().unwrap_or(1), by_panels(self.outputs.problem), 0);
        for (batch, segment) in units.map(|unit| (unit / segments, unit % segments)) {
            let (slices, span) = (
                self.batches.get(batch),
                self.exclusions.offset(segment)..self.exclusions.offset(segment + 1),
            );
            // Offsets that descend are raised, so that a thread reads no element twice.
            let start = if segment == 0 { span.start } else { span.start.max(reached) };
            reached = start.max(span.end);
            if !suits(span.len()) {
                continue;
            }
            // SAFETY: the caller's contract.
            let all = Chosen(slices.clone(), unsafe { self.unproven(slices, segment) });
            match all.1 {
                0 => {}
                _ if together => work(&all, segment, start..reached),
                _ => all
                    .slices()
                    .for_each(|(_, slice)| work(&Chosen(slice..slice + 1, 1), segment, start..reached)),
            }
        }
    }

    /// A bit for each of `slices` whose result for `segment` is yet to be found.
    ///
    /// # Safety
    ///
    /// As for [`each`](Self::each).
    unsafe fn unproven(&self, slices: Range<usize>, segment: usize) -> u64 {
        let (output, size, mut bits) =
            (self.outputs.operands.output(), self.outputs.problem.output_dtype().size(), 0);
        if self.outputs.problem.needs(Capability::SumShard) {
            return !0 >> (GROUP - slices.len());
        }
        let (offset, stride) = (self.outputs.offset_of(segment, 0), output.across().inner().stride());
        with_word!(size, W => for run in runs(output.across(), slices.clone()) {
            let first = Sink::new(output, size).address(run.offset + offset).cast::<W>();
            // SAFETY: the caller's contract.
            let is_unproven = |step: usize| unsafe { *first.offset(step as isize * stride) } == W::wrap(UNPROVEN);
            if stride != 1 || (0..run.steps.len()).fold(false, |any, step| any | is_unproven(step)) {
                (0..run.steps.len()).for_each(|step| bits |= u64::from(is_unproven(step)) << (run.steps.start - slices.start + step));
            }
        });
        bits
    }

    /// Adds a long `span` on several threads, and writes the results.
    ///
    /// # Safety
    ///
    /// As for [`write`](Self::write).
    #[inline(never)]
    unsafe fn share(
        &self,
        chosen: &Chosen,
        segment: usize,
        span: Range<usize>,
        threads: usize,
        scratch: Scratch<'_>,
    ) {
        let totals = Mutex::new(vec![0; chosen.1.count_ones() as usize * self.words]);
        let part = (span.len() / (8 * threads)).clamp(1, TILE_SLICES).next_power_of_two();
        spread(threads, span.len().div_ceil(part), scratch, &|jobs, mut scratch| {
            let mut buffers = Buffers::new(&mut scratch, self.outputs.isa, self.outputs.problem);
            let spans = &mut jobs
                .map(|parts| span.start + parts.start * part..span.start + span.len().min(parts.end * part));
            let words = self.add(chosen, spans, &mut buffers);
            words.chunks_mut(self.words).for_each(digits::carry);
            let mut totals = totals.lock().unwrap_or_else(PoisonError::into_inner);
            totals.iter_mut().zip(words).for_each(|(total, word)| *total += *word);
        });
        // SAFETY: the caller's contract.
        unsafe {
            self.write(chosen, segment, &mut totals.into_inner().unwrap_or_else(PoisonError::into_inner))
        }
    }

    /// # Safety
    ///
    /// No other thread is writing those results.
    unsafe fn write(&self, chosen: &Chosen, segment: usize, words: &mut [i64]) {
        fn round<O: Float>(sum: ExactSum<'_>, problem: &Problem) -> u64 {
            if problem.operation() == Operation::Reduce(ReduceOp::Mean) {
                sum.mean::<O>()
            } else {
                sum.sum::<O>()
            }
            .to_raw()
        }
        let problem = self.outputs.problem;
        let output = Sink::new(self.outputs.operands.output(), problem.output_dtype().size());
        for ((_, slice), words) in chosen.slices().zip(words.chunks_mut(self.words)) {
            if problem.nan() == NanPolicy::Ignore {
                digits::forget_nans(words);
            }
            if problem.needs(Capability::SumShard) {
                digits::carry(words);
                for (position, word) in (segment * self.words..).zip(words) {
                    // SAFETY: the caller's contract.
                    unsafe { output.put(slice, position, word.cast_unsigned()) };
                }
                continue;
            }
            let sum = ExactSum::from_words(words).expect("these are the words of a sum");
            let bits = match problem.output_dtype() {
                DType::F16 => round::<f16>(sum, problem),
                DType::Bf16 => round::<bf16>(sum, problem),
                DType::F32 => round::<f32>(sum, problem),
                _ => round::<f64>(sum, problem),
            };
            // SAFETY: the caller's contract.
            unsafe { output.put(slice, segment, bits) };
        }
    }
}
