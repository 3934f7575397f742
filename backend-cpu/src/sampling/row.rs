//! A row of logits, read a piece at a time as keys.
//!
//! A number's *key* is the bits of its magnitude as an `f32`, negated if it is negative. So keys have the order of the logits,
//! and both zeros have the same.

use std::mem::MaybeUninit;
use std::ops::RangeInclusive;

use argreduce_core::backend::Problem;
use argreduce_core::{DType, NanPolicy, f16};
use fearless_simd::Simd;
use half::slice::{HalfBitsSliceExt, HalfFloatSliceExt};

use crate::memory::mask::Exclusions;
use crate::memory::operand::Source;
use crate::memory::scratch::Aligned;
use crate::simd::isa::{Isa, dispatch};
use crate::simd::prefetch::prefetch_all;
use crate::simd::scan::GROUP;
use crate::tuning::{SAMPLED_PIECE, lead};

/// The key of an element that is excluded, or past the end of the row.
pub(super) const EXCLUDED: i32 = i32::MIN;

const LARGEST: i32 = f32::MAX.to_bits().cast_signed();

/// The keys of finite logits.
pub(super) const FINITE: RangeInclusive<i32> = -LARGEST..=LARGEST;

pub(super) type Keys = [i32; SAMPLED_PIECE];

/// The logit that has a key.
#[inline(always)]
pub(super) fn logit_of(key: i32) -> f32 {
    f32::from_bits(key.unsigned_abs() | (key & i32::MIN).cast_unsigned())
}

/// A token's place in the order of top-k: its key, and then its inverted index.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank(i64);

impl Rank {
    pub(super) fn new(key: i32, index: usize) -> Self {
        Self(i64::from(key) << 32 | i64::from(!(index as u32)))
    }

    /// One that every token with this key reaches.
    pub(super) fn lowest_of(key: i32) -> Self {
        Self(i64::from(key) << 32)
    }

    /// The lowest that is above this one.
    pub(super) fn next(self) -> Self {
        Self(self.0 + 1)
    }

    pub(super) fn key(self) -> i32 {
        (self.0 >> 32) as i32
    }

    pub(super) fn index(self) -> usize {
        !(self.0 as u32) as usize
    }
}

pub(super) struct Row<'a> {
    pub(super) isa: Isa,
    /// What the row's length leaves of it.
    pub(super) len: usize,
    input: &'a Source<'a>,
    exclusions: &'a Exclusions<'a>,
    slice: usize,
    dtype: DType,
    nan_key: i32,
}

impl<'a> Row<'a> {
    pub(super) fn new(
        isa: Isa,
        problem: &Problem,
        input: &'a Source<'a>,
        exclusions: &'a Exclusions<'a>,
        slice: usize,
    ) -> Self {
        let nan_key = if problem.nan() == NanPolicy::Ignore { EXCLUDED + 1 } else { i32::MAX };
        Self { isa, len: exclusions.length(slice), input, exclusions, slice, dtype: problem.dtype(), nan_key }
    }

    pub(super) fn pieces(&self) -> usize {
        self.len.div_ceil(SAMPLED_PIECE)
    }

    pub(super) fn greatest_key(&self, piece: usize) -> i32 {
        dispatch!(self.isa, greatest_kernel(self, piece))
    }

    /// The ranks from `floor` up, in the order of their indices. `maxima` has the greatest key of each piece.
    pub(super) fn ranks(&self, maxima: &[i32], floor: Rank) -> impl Iterator<Item = Rank> {
        pieces_reaching(maxima, floor).flat_map(move |piece| {
            let keys = dispatch!(self.isa, keys_kernel(self, piece));
            let ranks =
                (0..SAMPLED_PIECE).map(move |lane| Rank::new(keys[lane], piece * SAMPLED_PIECE + lane));
            ranks.filter(move |&rank| rank >= floor)
        })
    }

    /// The keys of a piece. It is inlined into kernels, which vectorise it.
    #[inline(always)]
    pub(super) fn keys(&self, piece: usize) -> Keys {
        let positions = piece * SAMPLED_PIECE..self.len.min((piece + 1) * SAMPLED_PIECE);
        let mut memory = Aligned::<{ 4 * SAMPLED_PIECE }>([MaybeUninit::uninit(); _]);
        let bytes = self.input.along(self.slice, positions.clone(), &mut memory.0);
        prefetch_all(bytes.as_ptr().wrapping_add(lead()), bytes.len());

        let mut keys = [EXCLUDED; SAMPLED_PIECE];
        // A load of the field in the loop would keep that scalar.
        let nan_key = self.nan_key;
        let key_of = move |bits: i32| {
            let magnitude = bits & i32::MAX;
            let key = if bits < 0 { -magnitude } else { magnitude };
            if magnitude > LARGEST + 1 { nan_key } else { key }
        };
        match self.dtype {
            DType::F32 => {
                keys.iter_mut().zip(bytemuck::cast_slice(bytes)).for_each(|(key, &bits)| *key = key_of(bits))
            }
            DType::Bf16 => {
                let halves = bytemuck::cast_slice::<u8, i16>(bytes);
                keys.iter_mut().zip(halves).for_each(|(key, &bits)| *key = key_of(i32::from(bits) << 16));
            }
            _ => {
                let own = &mut keys[..positions.len()];
                let halves = bytemuck::cast_slice::<u8, u16>(bytes).reinterpret_cast::<f16>();
                halves.convert_to_f32_slice(bytemuck::cast_slice_mut(own));
                own.iter_mut().for_each(|key| *key = key_of(*key));
            }
        }
        if self.exclusions.has_mask() {
            let mut words = [0; SAMPLED_PIECE / GROUP];
            self.exclusions.included(self.slice, positions, &mut words);
            for (number, keys) in keys.as_chunks_mut::<32>().0.iter_mut().enumerate() {
                let bits = (words[number / 2] >> (number % 2 * 32)) as u32;
                for (lane, key) in keys.iter_mut().enumerate() {
                    *key = if bits & 1 << lane == 0 { EXCLUDED } else { *key };
                }
            }
        }
        keys
    }
}

/// The pieces that may have a token from `floor` up.
pub(super) fn pieces_reaching(maxima: &[i32], floor: Rank) -> impl Iterator<Item = usize> {
    (0..maxima.len()).filter(move |&piece| Rank::new(maxima[piece], piece * SAMPLED_PIECE) >= floor)
}

#[inline(always)]
fn keys_kernel(_: impl Simd, row: &Row<'_>, piece: usize) -> Keys {
    row.keys(piece)
}

#[inline(always)]
fn greatest_kernel(_: impl Simd, row: &Row<'_>, piece: usize) -> i32 {
    let mut greatest = EXCLUDED;
    for key in row.keys(piece) {
        greatest = greatest.max(key);
    }
    greatest
}
