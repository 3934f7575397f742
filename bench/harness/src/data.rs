//! Seeded input data.

use std::mem::MaybeUninit;

use argreduce_core::{DType, Element, bf16, f16};
use rayon::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pattern {
    /// Floats close to the standard normal distribution; integers uniform over the whole type.
    Random,
    /// Never falling from the first element to the last.
    Ascending,
    /// The same within each stretch of so many elements.
    Sawtooth(usize),
    Constant,
    /// Floats from 8 to 8.001.
    Narrow,
    /// Finite floats of every exponent.
    Exponents,
    /// The same, where each stretch of so many elements is followed by their opposites.
    Cancelling(usize),
    /// Floats, half of them NaN.
    NanHeavy,
    /// Floats with 16 distinct values.
    TieHeavy,
    /// Integers from the first to the second.
    Between(usize, usize),
    /// Rows of [real logits](crate::logits).
    Logits,
}

/// Elements of any type, aligned for it.
#[derive(Debug)]
pub struct Data {
    words: Vec<u64>,
    dtype: DType,
    len: usize,
}

impl Data {
    pub fn new(dtype: DType, len: usize, pattern: Pattern, seed: u64) -> Self {
        Self::from_fn(dtype, len, |index| {
            let random = hash(index as u64 ^ seed << 48);
            let value = match pattern {
                Pattern::Random if !dtype.is_float() => return random >> (64 - 8 * dtype.size()),
                Pattern::Random => normal(random),
                Pattern::Ascending => index as f64 / len as f64 * 100.0,
                Pattern::Sawtooth(period) => (index % period) as f64 / period as f64 * 100.0,
                Pattern::Constant => 1.0,
                Pattern::Narrow => 8.0 + 0.001 * random as f64 / u64::MAX as f64,
                Pattern::Exponents => return any_finite(dtype, random),
                Pattern::Cancelling(stretch) => {
                    let half = index / stretch % 2;
                    let opposite = (half as u64) << (8 * dtype.size() - 1);
                    return any_finite(dtype, hash((index - half * stretch) as u64 ^ seed << 48)) ^ opposite;
                }
                Pattern::NanHeavy if random & 1 == 0 => f64::NAN,
                Pattern::NanHeavy => normal(random),
                Pattern::TieHeavy => (random % 16) as f64,
                Pattern::Between(least, most) => (least as u64 + random % (most - least + 1) as u64) as f64,
                Pattern::Logits => crate::logits::at(index).into(),
            };
            encode(dtype, value)
        })
    }

    /// The `u32` offsets of `count` segments of `len` elements: at random cuts, or else all of length 1 but one `giant`.
    pub(crate) fn offsets(count: usize, len: usize, giant: bool) -> Self {
        let cut = |number: usize| if giant { number as u64 } else { hash(number as u64) % len as u64 };
        let mut offsets: Vec<_> = [0, len as u64].into_iter().chain((1..count).map(cut)).collect();
        offsets.sort_unstable();
        Self::from_fn(DType::U32, offsets.len(), |number| offsets.get(number).copied().unwrap_or(0))
    }

    /// `element` is also asked for the bits that pad the last word.
    fn from_fn(dtype: DType, len: usize, element: impl Fn(usize) -> u64 + Sync) -> Self {
        let per_word = 8 / dtype.size();
        let word = |number: usize| {
            (0..per_word)
                .fold(0, |word, lane| word | element(number * per_word + lane) << (8 * dtype.size() * lane))
        };
        let mut words = Vec::with_capacity(len.div_ceil(per_word));
        ask_for_huge_pages(words.spare_capacity_mut());
        (0..len.div_ceil(per_word)).into_par_iter().map(word).collect_into_vec(&mut words);
        Self { words, dtype, len }
    }

    #[expect(clippy::len_without_is_empty, reason = "no case is empty")]
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.len * self.dtype.size()]
    }

    /// The bits of one element.
    pub fn raw(&self, index: usize) -> u64 {
        let bit = index * 8 * self.dtype.size();
        self.words[bit / 64] >> (bit % 64) & u64::MAX >> (64 - 8 * self.dtype.size())
    }
}

/// Asks for huge pages under memory of 4 MiB and more that is not yet written, as NumPy does for its arrays.
pub fn ask_for_huge_pages<T>(memory: &mut [MaybeUninit<T>]) {
    const HUGE_PAGE: usize = 2 << 20;
    let (start, bytes) = (memory.as_mut_ptr().cast::<u8>(), size_of_val(memory));
    #[cfg(target_os = "linux")]
    if bytes >= 2 * HUGE_PAGE {
        let skipped = start.addr().wrapping_neg() % HUGE_PAGE;
        let pages = (bytes - skipped) / HUGE_PAGE;
        // SAFETY: the range lies within `memory`, and the advice changes no contents.
        unsafe { libc::madvise(start.add(skipped).cast(), pages * HUGE_PAGE, libc::MADV_HUGEPAGE) };
    }
}

/// The finaliser of SplitMix64.
pub(crate) fn hash(x: u64) -> u64 {
    let x = x.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

/// The sum of four uniform numbers, scaled to mean 0 and variance 1.
fn normal(random: u64) -> f64 {
    let sum: u64 = (0..4).map(|part| random >> (16 * part) & 0xffff).sum();
    (sum as f64 / 65_536.0 - 2.0) * 3f64.sqrt()
}

/// The bits of a float that is finite and not 0.
fn any_finite(dtype: DType, random: u64) -> u64 {
    let infinity = dtype.infinity().expect("the pattern is of floats");
    (1 + (random >> 1) % (infinity - 1)) | (random & 1) << (8 * dtype.size() - 1)
}

/// The bits of the element nearest to `value`.
pub fn encode(dtype: DType, value: f64) -> u64 {
    match dtype {
        DType::F16 => f16::from_f32(value as f32).to_raw(),
        DType::Bf16 => bf16::from_f32(value as f32).to_raw(),
        DType::F32 => (value as f32).to_raw(),
        DType::F64 => value.to_raw(),
        _ => value as u64 & u64::MAX >> (64 - 8 * dtype.size()),
    }
}

pub(crate) fn decode(dtype: DType, raw: u64) -> f64 {
    match dtype {
        DType::F16 => f16::from_raw(raw).into(),
        DType::Bf16 => bf16::from_raw(raw).into(),
        DType::F32 => f32::from_raw(raw).into(),
        DType::F64 => f64::from_raw(raw),
        _ if dtype.is_signed_integer() => {
            let unused = 64 - 8 * dtype.size();
            ((raw << unused).cast_signed() >> unused) as f64
        }
        _ => raw as f64,
    }
}
