//! What top-k selects from, and how its winners are written.
//!
//! A *tag* is an index with all bits but the sign inverted. So tags fall as indices rise, and the least is no element.

use std::ops::Range;

use argreduce_core::TieBreak;
use argreduce_core::backend::{Capability, Operand, Operands, Problem};

use super::loops::restore::restore;
use crate::memory::buffer::Handle;
use crate::memory::mask::Exclusions;
use crate::memory::operand::{Sink, Source, runs};
use crate::memory::output::Outputs;
use crate::simd::isa::Isa;
use crate::simd::key::Keying;
use crate::simd::{Word, keep_rolled, with_word, zero_extend};

pub(super) struct Selection<'a> {
    pub(super) isa: Isa,
    pub(super) problem: &'a Problem,
    pub(super) operands: &'a Operands<'a, Handle>,
    pub(super) input: Source<'a>,
    pub(super) exclusions: Exclusions<'a>,
    pub(super) keying: Keying,
    /// The [places](super::places) of a slice.
    pub(super) k: usize,
    /// What the index gains from one position to the next: 1 or -1.
    pub(super) step: i64,
    /// Whether the later position wins a tie.
    pub(super) later_wins: bool,
    pub(super) sorted: bool,
}

/// The winners of some slices: that for `place` of the `n`-th slice is at `n · apart[0] + place · apart[1]`. One of those
/// two is 1.
pub(super) struct Winners<'a, K> {
    pub(super) keys: &'a mut [K],
    pub(super) tags: &'a [K],
    pub(super) apart: [usize; 2],
}

impl<'a> Selection<'a> {
    /// # Safety
    ///
    /// The outputs are those of a launch.
    #[inline]
    pub(super) unsafe fn new(Outputs { isa, problem, operands, .. }: Outputs<'a>) -> Self {
        let (geometry, order, dtype) = (problem.geometry(), problem.order(), problem.dtype());
        let falling = geometry.indices().is_some_and(|(_, walk)| walk.inner().stride() < 0);
        Self {
            isa,
            problem,
            operands,
            // SAFETY: the caller's contract.
            input: unsafe { Source::new(operands.input(), dtype.size(), geometry.slices(), geometry.len()) },
            // SAFETY: the caller's contract.
            exclusions: unsafe { Exclusions::new(isa, problem, operands) },
            keying: Keying::new(dtype, order.direction(), order.nan()),
            k: super::places(problem),
            step: if falling { -1 } else { 1 },
            later_wins: (order.tie() == TieBreak::Last) != falling,
            sorted: !problem.needs(Capability::Unsorted),
        }
    }

    #[inline]
    pub(super) fn tag<K: Word>(&self, position: usize) -> K {
        K::wrap(self.problem.geometry().index(position) as i64) ^ K::MAX
    }

    /// Writes the results of `slices`.
    ///
    /// # Safety
    ///
    /// There are winners for each of their [`k`](Self::k) places, and no other thread is writing those results.
    #[inline(never)]
    pub(super) unsafe fn write<K: Word>(
        &self,
        slices: Range<usize>,
        Winners { keys, tags, apart }: Winners<'_, K>,
    ) {
        let (problem, k) = (self.problem, self.k);
        let (offset, worst) =
            (problem.shard_offset() as i64, problem.order().direction().worst(problem.dtype()) as i64);
        // SAFETY: the caller's contract.
        with_word!(problem.output_dtype().size(), W => unsafe {
            let index = |tag: K| W::wrap((zero_extend(tag ^ K::MAX) as i64).wrapping_add(offset) | -i64::from(tag == K::MIN));
            self.put(self.operands.output(), slices.clone(), (tags, apart), index, -1);
        });
        let Some(values) = self.operands.values() else { return };

        // Keys turn into bits a contiguous run at a time: the places of a slice, or one place of all slices.
        let by_slice = apart[1] == 1;
        let (runs, len, pitch) =
            if by_slice { (slices.len(), k, apart[0]) } else { (k, slices.len(), apart[1]) };
        for run in 0..runs {
            let (keys, tags) = (&mut keys[run * pitch..][..len], &tags[run * pitch..][..len]);
            if !restore(self.isa, &self.keying, keys, tags, K::wrap(worst)) {
                for (number, (bits, &tag)) in
                    keys.iter_mut().zip(tags).enumerate().filter(|(_, (bits, _))| **bits == K::ZERO)
                {
                    let position = problem.geometry().position(zero_extend(tag ^ K::MAX) as usize);
                    *bits =
                        K::wrap(self.input.get(slices.start + if by_slice { run } else { number }, position)
                            as i64);
                }
            }
        }
        with_word!(self.input.size, W => if const { size_of::<W>() <= size_of::<K>() } {
            // SAFETY: the caller's contract.
            unsafe { self.put(values, slices, (keys, apart), |bits| W::wrap(bits.into()), worst) };
        });
    }

    /// Writes what `map` makes of each of the winners' `words`, and `none` to the places that a short shard leaves.
    ///
    /// # Safety
    ///
    /// As for [`write`](Self::write), and `output` is one of the launch's, with elements of type `W`.
    #[inline(never)]
    unsafe fn put<K: Word, W: Word>(
        &self,
        output: Operand<'_, Handle>,
        slices: Range<usize>,
        (words, apart): (&[K], [usize; 2]),
        map: impl Fn(K) -> W,
        none: i64,
    ) {
        let strides = [output.across(), output.along()].map(|walk| walk.inner().stride());
        for run in runs(output.across(), slices.clone()) {
            let (start, lens) = (
                Sink::new(output, size_of::<W>()).address(run.offset).cast::<W>(),
                [run.steps.len(), self.k],
            );
            // The inner loop follows the output's memory, unless it would be very short.
            let inner = usize::from(
                lens[0] == 1 || strides[1].unsigned_abs() < strides[0].unsigned_abs() && self.k >= 8,
            );
            let (len, step, stride) = (lens[inner], apart[inner], strides[inner]);
            // SAFETY: the caller's contract.
            unsafe {
                for outer in 0..if self.k == 0 { 0 } else { lens[1 - inner] } {
                    let from = &words
                        [(run.steps.start - slices.start) * apart[0] + outer * apart[1 - inner]..]
                        [..=(len - 1) * step];
                    let to = start.offset(outer as isize * strides[1 - inner]);
                    match (step, stride) {
                        (1, 1) => (0..len).for_each(|n| to.add(n).write(map(*from.get_unchecked(n)))),
                        _ => (0..len).for_each(|n| {
                            keep_rolled();
                            to.offset(n as isize * stride).write(map(*from.get_unchecked(n * step)))
                        }),
                    }
                }
                for place in self.k..self.problem.k() {
                    (0..lens[0]).for_each(|n| {
                        keep_rolled();
                        start
                            .offset(n as isize * strides[0] + place as isize * strides[1])
                            .write(W::wrap(none))
                    });
                }
            }
        }
    }
}
