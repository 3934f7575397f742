//! Adding any floats exactly, as the words of an [`ExactSum`]: digits of 24 bits, and then five counts.
//!
//! An element's significand is shifted to its place within a digit, and added to that digit's word, which has bits to spare.
//! A NaN, an infinity or -0 adds 1 to its count instead. Vectors work out what goes to which word, and a scalar loop adds it.

use argreduce_core::{DType, ExactSum};
use fearless_simd::prelude::*;

use crate::operators::formats::{Brain, Double, Format, Half, Real, Single};
use crate::simd::isa::{Isa, dispatch};
use crate::simd::prefetch::prefetch_all;
use crate::simd::scan::{GROUP, Groups};
use crate::simd::{lanes, nth};
use crate::tuning::lead;

const DIGIT_BITS: u32 = 24;
const COUNTS: usize = 5;

/// The sets of words that neighbouring elements take in turn, so that none waits for the addition before it.
const COPIES: usize = 4;

/// The words of each copy, which any byte below 128 can name.
const WORDS: usize = 128;

/// The most terms that are added between two carries. Each adds less than 2^53 to a word.
const TERMS: i64 = 1024 - GROUP as i64;

/// Adds the `included` elements of `run` to `words`.
#[inline(never)]
pub(crate) fn add(isa: Isa, dtype: DType, run: &[u8], included: Option<&[u64]>, words: &mut [i64]) {
    match dtype {
        DType::F16 => dispatch!(isa, kernel(Half, run, included, words)),
        DType::Bf16 => dispatch!(isa, kernel(Brain, run, included, words)),
        DType::F32 => dispatch!(isa, kernel(Single, run, included, words)),
        _ => dispatch!(isa, kernel(Double, run, included, words)),
    }
}

#[inline(always)]
fn kernel<S: Simd, F: Format<N>, const N: usize>(
    simd: S,
    format: F,
    run: &[u8],
    included: Option<&[u64]>,
    words: &mut [i64],
) {
    let is_double = size_of::<F::Real>() == 8;
    let len = ExactSum::words(if is_double { DType::F64 } else { DType::F32 });
    let (words, digits, elements) = (&mut words[..len], len - COUNTS, run.len() / size_of::<F::Word>());
    let (groups, lanes) = (Groups::<F::Word>::new(run, included), lanes::<F::Word, S>());
    let (mut floats, mut places, mut parts) = ([F::Real::of(0.0); GROUP], [0_u8; GROUP], [[0_i64; GROUP]; 2]);
    // A short run is not worth clearing the copies for.
    let mut copies = if elements >= GROUP { Some([[0_i64; WORDS]; COPIES]) } else { None };
    for number in 0..groups.len() {
        let ((group, bits), count) = (groups.get(number), GROUP.min(elements - number * GROUP));
        prefetch_all(group.as_ptr().wrapping_byte_add(lead()), size_of_val(group));
        for (vector, floats) in floats.chunks_exact_mut(lanes).enumerate() {
            for (values, floats) in
                format.decode(simd, nth(simd, group, vector)).iter().zip(floats.chunks_exact_mut(lanes / N))
            {
                values.store_slice(floats);
            }
        }
        for lane in 0..count.next_multiple_of(16).min(GROUP) {
            let (place, own) = split(floats[lane], digits);
            let counts = (bits >> lane & 1).wrapping_neg().cast_signed();
            (places[lane], parts[0][lane], parts[1][lane]) = (place, own[0] & counts, own[1] & counts);
        }
        match &mut copies {
            Some(copies) => {
                for first in (0..count).step_by(COPIES) {
                    for (lane, copy) in (first..).zip(copies.iter_mut()) {
                        let place = usize::from(places[lane % GROUP]);
                        copy[place % WORDS] += parts[0][lane % GROUP];
                        if is_double {
                            copy[(place + 1) % WORDS] += parts[1][lane % GROUP];
                        }
                    }
                }
            }
            None => {
                for (lane, &place) in places[..count].iter().enumerate() {
                    words[usize::from(place)] += parts[0][lane];
                    words[(usize::from(place) + 1).min(len - 1)] += parts[1][lane];
                }
            }
        }

        let before = words[digits];
        words[digits] += i64::from(bits.count_ones());
        let is_full = before / TERMS != words[digits] / TERMS;
        if let Some(copies) = copies.as_mut().filter(|_| is_full || number + 1 == groups.len()) {
            for copy in copies {
                words.iter_mut().zip(copy).for_each(|(word, own)| *word += std::mem::take(own));
            }
        }
        if is_full {
            carry(words);
        }
    }
}

/// The word that an element goes to, and what it adds to that and to the next.
#[inline(always)]
fn split<R: Real>(value: R, digits: usize) -> (u8, [i64; 2]) {
    let (bits, sign_bit) = (value.raw(), 8 * size_of::<R>() as u32 - 1);
    let (is_negative, fraction) = (bits >> sign_bit == 1, bits & !(!0 << R::FRACTION_BITS));
    let field = (bits >> R::FRACTION_BITS) as u32 & (2 * R::BIAS + 1);
    let (significand, position) = (fraction | u64::from(field > 0) << R::FRACTION_BITS, field.max(1) - 1);
    // This is a division by 24, for any position that there is.
    let digit = (position * 2731) >> 16;
    let part = |piece: u64| {
        let part = (piece << (position - digit * DIGIT_BITS)).cast_signed();
        if is_negative { -part } else { part }
    };
    let count = match field == 2 * R::BIAS + 1 {
        true if fraction > 0 => 1,
        true => 2 + u32::from(is_negative),
        false => 4 * u32::from(bits == 1 << sign_bit),
    };
    match count {
        0 => (digit as u8, [part(significand % (1 << DIGIT_BITS)), part(significand >> DIGIT_BITS)]),
        _ => ((digits as u32 + count) as u8, [1, 0]),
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
