//! The second pass of an exact sum: it adds the [digits] of each result that the first left [`UNPROVEN`]. A shard has only
//! this pass, for all results.
//!
//! The outputs are searched a [batch](crate::memory::panel) of slices and a segment at a time, which is a *unit*. If several
//! unproven slices lie side by side, they are read together. Threads share the units, and then the parts of each long one.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use argreduce_core::backend::{Capability, Operation, Problem};
use argreduce_core::{DType, ExactSum, Float, NanPolicy, ReduceOp, bf16, f16};

use crate::memory::mask::Exclusions;
use crate::memory::operand::{Sink, Source, pieces, runs};
use crate::memory::output::Outputs;
use crate::memory::panel::{Batches, Panel, RowIs, lie_side_by_side};
use crate::memory::scratch::{Scratch, Uninit, filled};
use crate::operators::exact::{UNPROVEN, digits};
use crate::simd::isa::Isa;
use crate::simd::scan::GROUP;
use crate::simd::{Word, with_word};
use crate::threads::{Sharing, spread};
use crate::tuning::{CHUNK_BYTES, FILTERED_WIDTH, GATHERED_BYTES, THREADS_FROM, TILE_SLICES};

/// Whether the slices of a batch are read by panels. A few short ones are not worth planning those for.
fn by_panels(problem: &Problem) -> bool {
    let geometry = problem.geometry();
    let is_large = geometry.len() >= GROUP && geometry.slices().saturating_mul(geometry.len()) >= TILE_SLICES;
    is_large && lie_side_by_side(geometry) && geometry.along().linear().is_some()
}

fn batches(problem: &Problem) -> Batches {
    let (geometry, size) = (problem.geometry(), problem.dtype().size());
    let most = if by_panels(problem) { FILTERED_WIDTH / size } else { CHUNK_BYTES / geometry.len().max(1) };
    Batches::new(geometry, most.clamp(1, GROUP))
}

/// The buffers of one thread.
pub(crate) struct Buffers<'s> {
    /// The positions that are read at a time: into the panel, or for one slice into `copy`.
    height: usize,
    panel: Option<Panel<'s>>,
    copy: &'s mut Uninit,
    included: &'s mut [MaybeUninit<u64>],
    /// The words of each slice that is read at once.
    words: &'s mut [MaybeUninit<i64>],
}

impl<'s> Buffers<'s> {
    pub(crate) fn new(scratch: &mut Scratch<'s>, isa: Isa, problem: &Problem) -> Self {
        let (geometry, size, by_panels) = (problem.geometry(), problem.dtype().size(), by_panels(problem));
        let width = if by_panels { batches(problem).width } else { 1 };
        let height = (GATHERED_BYTES / (width * size)).min(TILE_SLICES).min(geometry.len()).max(1);
        Self {
            height,
            panel: by_panels.then(|| Panel::new(scratch, isa, size, (width, height), RowIs::Slice)),
            copy: scratch.take(if geometry.along().linear() == Some(1) { 0 } else { height * size }),
            included: scratch.take(if problem.is_masked() { height.div_ceil(GROUP) } else { 0 }),
            words: scratch.take(width * ExactSum::words(problem.dtype())),
        }
    }
}

struct Pass<'a> {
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
    let pass = Pass {
        outputs,
        input,
        exclusions,
        batches: batches(problem),
        words: ExactSum::words(problem.dtype()),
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

impl Pass<'_> {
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

    /// The words of each chosen slice, of its elements in some `spans`.
    fn add<'b>(
        &self,
        chosen: &Chosen,
        spans: &mut dyn Iterator<Item = Range<usize>>,
        buffers: &'b mut Buffers<'_>,
    ) -> &'b mut [i64] {
        let (Buffers { height, panel, copy, included, words }, Self { input, exclusions, .. }) =
            (buffers, self);
        let (words, count) =
            (filled(words, chosen.1.count_ones() as usize * self.words, 0), chosen.1.count_ones() as usize);
        for piece in spans.flat_map(|span| pieces(span, *height)) {
            // A panel costs as much as a few of its slices do alone.
            let gathered =
                panel.as_mut().filter(|_| 8 * count * piece.len() > chosen.0.len() * *height).map(|panel| {
                    // SAFETY: that is a batch, and there are panels only where a slice is one loop.
                    unsafe { panel.read(input, chosen.0.clone(), piece.clone(), (chosen.0.start, piece.end)) }
                });
            for (number, slice) in chosen.slices() {
                let own = exclusions.admitted(slice, piece.clone());
                if own.is_empty() {
                    continue;
                }
                let run = match gathered {
                    Some(rows) => {
                        &rows.bytes
                            [(slice - chosen.0.start) * rows.pitch + (own.start - piece.start) * input.size..]
                            [..own.len() * input.size]
                    }
                    None => input.along(slice, own.clone(), copy),
                };
                let included = exclusions.has_mask().then(|| {
                    let bits = filled(included, own.len().div_ceil(GROUP), 0);
                    exclusions.included(slice, own.clone(), bits);
                    &*bits
                });
                digits::add(
                    self.outputs.isa,
                    self.outputs.problem.dtype(),
                    run,
                    included,
                    &mut words[number * self.words..],
                );
            }
        }
        words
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
