//! Writing results: from the words that an operator gives to the launch's outputs.

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, Ordering};

use argreduce_core::backend::{Capability, Operands, Operation, Problem};
use argreduce_core::{DType, Element, bf16, f16};
use half::slice::{HalfBitsSliceExt, HalfFloatSliceExt};

use super::buffer::Handle;
use super::operand::{Sink, Source};
use super::places::Runs;
use super::resize::{resize, widen_halves};
use super::scratch::{Scratch, Uninit, cast, filled};
use crate::simd::isa::Isa;
use crate::simd::key::Keying;
use crate::simd::prefetch::prefetch_all;
use crate::simd::{Word, with_word};
use crate::tuning::OUTPUT_LEAD;

/// The bits of an exact sum that is yet to be found, in any width. It is a NaN that no sum gives, and rounding keeps it.
pub(crate) const UNPROVEN: i64 = !0;

/// Whether a problem is an argmax or an argmin. So is a top-1, unless it is a shard's.
#[inline]
pub(crate) fn is_arg(problem: &Problem) -> bool {
    match problem.operation() {
        Operation::TopK { k: 1 } => !problem.needs(Capability::TopKShard),
        operation => operation == Operation::Arg,
    }
}

/// The results of some slices or segments, as an operator's kernels leave them.
pub(crate) struct Results<'s> {
    /// `len` words of `size` bytes for the first result of each, and if there are `pairs`, as many for the second.
    pub(crate) memory: [&'s mut Uninit; 2],
    pub(crate) len: usize,
    pub(crate) size: usize,
    pub(crate) pairs: bool,
}

impl Results<'_> {
    /// The memory of the first and of the second results, for `len` words each.
    #[inline]
    pub(crate) fn words<W>(&mut self, len: usize) -> [&mut [MaybeUninit<W>]; 2] {
        let [first, second] = &mut self.memory;
        [cast(first, len), cast(second, len)]
    }
}

/// Where some words go in the output. Offsets count elements.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub(crate) offset: isize,
    pub(crate) runs: Runs<'a>,
    /// Which word goes to each place of the runs. It is empty if they go in turn.
    pub(crate) order: &'a [u16],
    /// How much further on the next words are likely to go.
    pub(crate) ahead: isize,
}

/// What some results are of: the slices from `slice` on, and in those `segment`. Or else segments in turn, of one slice.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'a> {
    pub(crate) slice: usize,
    pub(crate) slices: Runs<'a>,
    pub(crate) segment: usize,
    pub(crate) segments_in_turn: bool,
}

/// Writes the results of one thread.
pub(crate) struct Writer<'s> {
    pub(crate) results: Results<'s>,
    spare: [&'s mut Uninit; 2],
}

/// The outputs of a launch.
#[derive(Clone, Copy)]
pub(crate) struct Outputs<'a> {
    pub(crate) isa: Isa,
    pub(crate) problem: &'a Problem,
    pub(crate) operands: &'a Operands<'a, Handle>,
    /// It is set once a result of an exact sum is left [`UNPROVEN`].
    pub(crate) unproven: &'a AtomicBool,
}

impl Outputs<'_> {
    /// Whether the second result of an operator is needed. For argmax it is the winner's key.
    #[inline]
    pub(crate) fn need_pairs(&self) -> bool {
        match is_arg(self.problem) {
            true => self.operands.values().is_some() || self.problem.needs(Capability::Packed),
            false => self.problem.results() == 2,
        }
    }

    /// From the first result of a slice to result `number` of one of its segments.
    #[inline]
    pub(crate) fn offset_of(&self, segment: usize, number: usize) -> isize {
        self.operands.output().along().at(segment * self.problem.results() + number)
    }
}

impl<'s> Writer<'s> {
    /// For up to `len` results at once.
    #[inline]
    pub(crate) fn new(scratch: &mut Scratch<'s>, len: usize) -> Self {
        let [first, second, converted, ordered] = std::array::from_fn(|_| scratch.take(8 * len));
        Self {
            results: Results { memory: [first, second], len: 0, size: 0, pairs: false },
            spare: [converted, ordered],
        }
    }

    /// Writes the results, for which `target` has the places as they would be in segment 0.
    ///
    /// # Safety
    ///
    /// The operands are those of a launch, whose operator filled the results, with the pairs that it
    /// [needs](Outputs::need_pairs). The places are theirs, and no other thread is writing them.
    pub(crate) unsafe fn write(&mut self, outputs: &Outputs<'_>, origin: Origin<'_>, target: Target<'_>) {
        let (len, size, problem) = (self.results.len, self.results.size, outputs.problem);
        // SAFETY: the caller's contract.
        unsafe {
            if is_arg(problem) && (outputs.need_pairs() || problem.results() == 2) {
                self.complete_winners(outputs, origin);
            }
            for number in 0..problem.results() {
                let words =
                    std::slice::from_raw_parts(self.results.memory[number].as_ptr().cast(), len * size);
                if problem.needs(Capability::ExactSum)
                    && with_word!(size, W => bytemuck::cast_slice::<u8, W>(words).contains(&W::wrap(UNPROVEN)))
                {
                    outputs.unproven.store(true, Ordering::Relaxed);
                }
                let target =
                    Target { offset: target.offset + outputs.offset_of(origin.segment, number), ..target };
                put(outputs, target, words, size, &mut self.spare);
            }
        }
    }

    /// Writes the values of an argmax, and turns its indices and keys into what the output holds.
    ///
    /// # Safety
    ///
    /// As for [`write`](Self::write).
    #[inline(never)]
    unsafe fn complete_winners(
        &mut self,
        &Outputs { problem, operands, .. }: &Outputs<'_>,
        origin: Origin<'_>,
    ) {
        let (len, dtype, order) = (self.results.len, problem.dtype(), problem.order());
        let keying = Keying::new(dtype, order.direction(), order.nan());
        let [indices, keys] = self.results.words::<i64>(len);
        // SAFETY: the caller's contract. Keys are read only where pairs are needed, and a status is one `u32`.
        unsafe {
            if let Some(values) = operands.values() {
                let (geometry, values) = (problem.geometry(), Sink::new(values, dtype.size()));
                let input = Source::new(operands.input(), dtype.size(), geometry.slices(), geometry.len());
                for (number, offset) in origin.slices.offsets().enumerate() {
                    let (slice, index) =
                        (origin.slice.wrapping_add_signed(offset), indices[number].assume_init());
                    let bits = match keying.bits(keys[number].assume_init()) {
                        _ if index < 0 => order.direction().worst(dtype),
                        Some(bits) => bits.cast_unsigned(),
                        None if dtype == DType::Bool => {
                            input.get(slice, geometry.position(index as usize)).min(1)
                        }
                        None => input.get(slice, geometry.position(index as usize)),
                    };
                    values.put(
                        slice,
                        origin.segment + if origin.segments_in_turn { number } else { 0 },
                        bits,
                    );
                }
            }
            if problem.needs(Capability::Packed) {
                for (index, key) in indices.iter_mut().zip(&*keys) {
                    let (global, key) =
                        (index.assume_init() + problem.shard_offset() as i64, key.assume_init());
                    let packed = order.pack(key.wrapping_sub(keying.lowest()) as u32, global as u32);
                    index.write(if index.assume_init() < 0 { i64::MIN } else { packed });
                }
            }
            if let Some(status) = operands.status() {
                filled(keys, len, Source::new(status, 4, 1, 1).get(0, 0).cast_signed());
            }
        }
    }
}

/// Writes `words` of `size` bytes to the output, as its type. Each of `spare` has as many bytes, where they are needed.
///
/// # Safety
///
/// The target has a place for each, in the output of a launch, and no other thread is writing those.
pub(crate) unsafe fn put(
    outputs: &Outputs<'_>,
    target: Target<'_>,
    words: &[u8],
    size: usize,
    spare: &mut [&mut Uninit; 2],
) {
    let (dtype, Target { runs, order, .. }) = (outputs.problem.output_dtype(), target);
    let (len, [converted, ordered]) = (runs.len * runs.starts.len(), spare);
    assert!(words.len() == len * size);
    let start = Sink::new(outputs.operands.output(), dtype.size()).address(target.offset);
    with_word!(dtype.size(), W => {
        let start = start.cast::<W>();
        if let ([first], true) = (runs.starts, order.is_empty() && (runs.stride == 1 || len == 1)) {
            prefetch_all(start.wrapping_offset(first + target.ahead), (len * size_of::<W>()).min(OUTPUT_LEAD));
            // SAFETY: the caller's contract, and the places are contiguous.
            let memory = unsafe { std::slice::from_raw_parts_mut(start.offset(*first).cast(), len * size_of::<W>()) };
            convert(outputs, words, size, memory);
            return;
        }
        let words = if size == size_of::<W>() { words } else { convert(outputs, words, size, converted) };
        let mut words: &[W] = bytemuck::cast_slice(words);
        if !order.is_empty() {
            let memory = cast(ordered, len);
            memory.iter_mut().zip(&order[..len]).for_each(|(to, &from)| _ = to.write(words[usize::from(from)]));
            // SAFETY: just written.
            words = unsafe { std::slice::from_raw_parts(memory.as_ptr().cast(), len) };
        }
        // SAFETY: the caller's contract.
        unsafe { scatter(words, start, runs, target.ahead) };
    });
}

/// # Safety
///
/// The runs have a place for each word, from `start` on, that can be written.
unsafe fn scatter<W: Copy>(words: &[W], start: *mut W, runs: Runs<'_>, ahead: isize) {
    // SAFETY: the caller's contract.
    unsafe {
        if runs.len == 1 {
            return words
                .iter()
                .zip(runs.starts)
                .for_each(|(&word, &offset)| start.offset(offset).write(word));
        }
        for (words, &offset) in words.chunks_exact(runs.len).zip(runs.starts) {
            let to = start.offset(offset);
            if runs.stride == 1 {
                prefetch_all(to.wrapping_offset(ahead), size_of_val(words));
                to.copy_from_nonoverlapping(words.as_ptr(), words.len());
            } else {
                words
                    .iter()
                    .enumerate()
                    .for_each(|(n, &word)| to.offset(n as isize * runs.stride).write(word));
            }
        }
    }
}

/// Fills the start of `memory` with `words` of `size` bytes as the output's type: the low bits of integers, rounded `f32`,
/// or widened floats of the input's type.
fn convert<'m>(outputs: &Outputs<'_>, words: &[u8], size: usize, memory: &'m mut Uninit) -> &'m [u8] {
    fn round<T: Element>(words: &[u8], memory: &mut Uninit)
    where
        [T]: HalfFloatSliceExt,
    {
        let floats: &[f32] = bytemuck::cast_slice(words);
        filled(cast(memory, floats.len()), floats.len(), T::default()).convert_from_f32_slice(floats);
    }
    let (isa, dtype) = (outputs.isa, outputs.problem.output_dtype());
    let memory = &mut memory[..words.len() / size * dtype.size()];
    match (dtype, size) {
        (DType::F16, 4) => round::<f16>(words, memory),
        (DType::Bf16, 4) => round::<bf16>(words, memory),
        (DType::F32, 2) => {
            let (bits, len) = (bytemuck::cast_slice::<u8, u16>(words), words.len() / 2);
            let floats = filled(cast(memory, len), len, 0.0);
            match outputs.problem.dtype() {
                DType::F16 => widen_halves(isa, bytemuck::cast_slice(bits), floats),
                _ => bits.reinterpret_cast::<bf16>().convert_to_f32_slice(floats),
            }
        }
        _ => with_word!(size, W => resize::<W>(isa, bytemuck::cast_slice(words), dtype.size(), memory)),
    }
    // SAFETY: just filled.
    unsafe { std::slice::from_raw_parts(memory.as_ptr().cast(), memory.len()) }
}
