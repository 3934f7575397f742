//! Adding any floats exactly, as the words of an [`ExactSum`]: digits of 24 bits, and then five counts.
//!
//! An element's significand is shifted to its place within a *bin*, and added to that bin, which has bits to spare. A bin of
//! `f64` is a digit. One of `f32` is a third of a digit, so that the shifted significand still has 32 bits. A NaN, an infinity
//! or -0 adds 1 to the bin of its count instead. Vectors work out what goes to which bin, and a scalar loop adds it.

use std::mem::MaybeUninit;

use argreduce_core::{DType, ExactSum};
use fearless_simd::prelude::*;

use crate::operators::formats::{Brain, Double, Format, Half, Real, Single};
use crate::operators::or_else;
use crate::simd::isa::{Isa, dispatch};
use crate::simd::prefetch::prefetch_all;
use crate::simd::scan::{GROUP, Groups};
use crate::simd::{Mask, Word, lanes, nth};
use crate::tuning::lead;

const DIGIT_BITS: u32 = 24;
const COUNTS: usize = 5;

/// The most terms that are added between two carries. Each adds less than 2^53 to a word.
const TERMS: i64 = 1024 - GROUP as i64;

/// Adds the `included` elements of `run` to `words`.
#[inline(never)]
pub(crate) fn add(isa: Isa, dtype: DType, run: &[u8], included: Option<&[u64]>, words: &mut [i64]) {
    match dtype {
        DType::F16 => dispatch!(isa, kernel::<_, _, _, 64, 4>(Half, run, included, words)),
        DType::Bf16 => dispatch!(isa, kernel::<_, _, _, 64, 4>(Brain, run, included, words)),
        DType::F32 => dispatch!(isa, kernel::<_, _, _, 64, 4>(Single, run, included, words)),
        _ => dispatch!(isa, kernel::<_, _, _, 128, 2>(Double, run, included, words)),
    }
}

/// The bins that make one word of the sum, for elements that are worked on as `R`.
const fn bins_per_word<R>() -> usize {
    if size_of::<R>() == 4 { 3 } else { 1 }
}

/// `BINS` is a power of two, and no less than there are. Neighbouring elements take `COPIES` of the bins in turn, so that
/// none waits for the addition before it.
#[inline(always)]
fn kernel<S: Simd, F: Format<N>, const N: usize, const BINS: usize, const COPIES: usize>(
    simd: S,
    format: F,
    run: &[u8],
    included: Option<&[u64]>,
    words: &mut [i64],
) {
    let (is_double, per_word) = (size_of::<F::Real>() == 8, bins_per_word::<F::Real>());
    let len = ExactSum::word_count(if is_double { DType::F64 } else { DType::F32 });
    let (words, digits, elements) = (&mut words[..len], len - COUNTS, run.len() / size_of::<F::Word>());
    let (groups, lanes) = (Groups::<F::Word>::new(run, included), lanes::<F::Word, S>());
    let (mut floats, mut places) = ([F::Real::of(0.0); GROUP], [0_u8; GROUP]);
    let mut parts = [[<F::Real as Real>::Word::ZERO; GROUP]; 2];
    // A short run is not worth clearing the copies for.
    let mut memory = MaybeUninit::uninit();
    let mut copies = (elements >= GROUP).then(|| memory.write([[0_i64; BINS]; COPIES]));
    for number in 0..groups.len() {
        let ((group, bits), count) = (groups.get(number), GROUP.min(elements - number * GROUP));
        prefetch_all(group.as_ptr().wrapping_byte_add(lead()), size_of_val(group));
        for (vector, floats) in floats.chunks_exact_mut(lanes).enumerate() {
            let raw = or_else(
                simd,
                nth(simd, group, vector),
                Some(<Mask<F::Word, S>>::from_bitmask(simd, bits >> (vector * lanes))),
                F::Word::ZERO,
            );
            for (values, floats) in format.decode(simd, raw).iter().zip(floats.chunks_exact_mut(lanes / N)) {
                values.store_slice(floats);
            }
        }
        for lane in 0..GROUP {
            (places[lane], [parts[0][lane], parts[1][lane]]) = split(floats[lane], digits);
        }
        match &mut copies {
            Some(copies) => {
                for first in (0..GROUP).step_by(COPIES) {
                    for (lane, copy) in (first..).zip(copies.iter_mut()) {
                        let place = usize::from(places[lane]);
                        copy[place % BINS] += parts[0][lane].into();
                        if is_double {
                            copy[(place + 1) % BINS] += parts[1][lane].into();
                        }
                    }
                }
            }
            None => {
                for (lane, place) in places[..count].iter().map(|&place| usize::from(place)).enumerate() {
                    words[place / per_word] += parts[0][lane].into() << (8 * (place % per_word));
                    if is_double {
                        words[(place + 1).min(len - 1)] += parts[1][lane].into();
                    }
                }
            }
        }

        let before = words[digits];
        words[digits] += i64::from(bits.count_ones());
        let is_full = before / TERMS != words[digits] / TERMS;
        if let Some(copies) = copies.as_mut().filter(|_| is_full || number + 1 == groups.len()) {
            for (number, word) in words.iter_mut().enumerate() {
                for bin in 0..per_word {
                    let total: i64 = copies
                        .iter_mut()
                        .map(|copy| std::mem::take(&mut copy[number * per_word + bin]))
                        .sum();
                    *word += total << (8 * bin);
                }
            }
        }
        if is_full {
            carry(words);
        }
    }
}

/// The bin that an element goes to, and what it adds to that and to the next. A sum has so many `digits`.
#[inline(always)]
fn split<R: Real>(value: R, digits: usize) -> (u8, [R::Word; 2]) {
    let (bits, word, fraction_bits) = (value.raw(), R::Word::wrap, R::FRACTION_BITS as usize);
    let (is_negative, fraction) = (bits < word(0), bits & word(!(!0 << fraction_bits)));
    let field = ((bits & R::Word::MAX) >> fraction_bits).into() as u32;
    let (significand, position) = (fraction | word(i64::from(field > 0) << fraction_bits), field.max(1) - 1);
    let (bin, shift, pieces) = match bins_per_word::<R>() {
        3 => (position / 8, position % 8, [significand, word(0)]),
        _ => {
            // This is a division by 24, for any position that there is.
            let digit = (position * 2731) >> 16;
            (
                digit,
                position - digit * DIGIT_BITS,
                [significand & word(!(!0 << DIGIT_BITS)), significand >> DIGIT_BITS as usize],
            )
        }
    };
    let part = |piece: R::Word| {
        if is_negative { word(0) - (piece << shift as usize) } else { piece << shift as usize }
    };
    let count = match field == 2 * R::BIAS + 1 {
        true if fraction > word(0) => 1,
        true => 2 + u32::from(is_negative),
        false => 4 * u32::from(bits == R::Word::MIN),
    };
    match count {
        0 => (bin as u8, [part(pieces[0]), part(pieces[1])]),
        _ => (((digits as u32 + count) * bins_per_word::<R>() as u32) as u8, [word(1), word(0)]),
    }
}

/// Brings each digit but the last between 0 and 2^24.
pub(crate) fn carry(words: &mut [i64]) {
    let (last, mut carried) = (words.len() - COUNTS - 1, 0);
    for digit in &mut words[..last] {
        (*digit, carried) = ((*digit + carried) & !(!0 << DIGIT_BITS), (*digit + carried) >> DIGIT_BITS);
    }
    words[last] += carried;
}

/// Takes the NaNs out of the counts.
pub(crate) fn forget_nans(words: &mut [i64]) {
    let terms = words.len() - COUNTS;
    words[terms] -= std::mem::take(&mut words[terms + 1]);
}
