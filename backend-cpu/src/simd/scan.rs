//! A close look at a block: its greatest key, and the places where a key is reached.
//!
//! These kernels take elements in *groups* of 64, so that a group's mask, or its result, is one `u64`.

use fearless_simd::prelude::*;

use super::isa::{Isa, dispatch};
use super::key::{Key, Keying, with_key};
use super::prefetch::prefetch_all;
use super::{Mask, Vector, Word, lanes, nth, splat};
use crate::tuning::FILTERED;

pub(crate) const GROUP: usize = 64;

/// The groups of a run, each with the bits of those of its elements that exist and are included.
pub(crate) struct Groups<'a, W> {
    whole: &'a [[W; GROUP]],
    rest: usize,
    padded: Option<[W; GROUP]>,
    included: Option<&'a [u64]>,
}

impl<'a, W: Word> Groups<'a, W> {
    #[inline(always)]
    pub(crate) fn new(run: &'a [u8], included: Option<&'a [u64]>) -> Self {
        let (whole, rest) = bytemuck::cast_slice::<u8, W>(run).as_chunks();
        let mut groups = Self { whole, rest: rest.len(), padded: None, included };
        if !rest.is_empty() {
            groups.padded.insert([W::ZERO; GROUP])[..rest.len()].copy_from_slice(rest);
        }
        groups
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.whole.len() + usize::from(self.rest > 0)
    }

    #[inline(always)]
    pub(crate) fn get(&self, number: usize) -> (&[W; GROUP], u64) {
        let included = self.included.map_or(!0, |words| words[number]);
        match &self.padded {
            Some(padded) if number == self.whole.len() => (padded, included & !(!0 << self.rest)),
            _ => (&self.whole[number], included),
        }
    }
}

/// The keys of vector `number` of a group, and the lowest key in place of those that are not `included`.
#[inline(always)]
pub(crate) fn included_keys<S: Simd, W: Word, const FLOAT: bool>(
    simd: S,
    key: Key<W, FLOAT>,
    (group, included): (&[W; GROUP], u64),
    number: usize,
) -> Vector<W, S> {
    let keys = key.of(simd, nth(simd, group, number));
    if included == !0 {
        return keys;
    }
    let included = <Mask<W, S>>::from_bitmask(simd, included >> (number * lanes::<W, S>()));
    included.select(keys, splat(simd, W::MIN))
}

/// The greatest key among the `included` elements of `run`, or the lowest key if there are none.
pub(crate) fn peak(isa: Isa, keying: &Keying, run: &[u8], included: Option<&[u64]>) -> i64 {
    with_key!(keying, key => dispatch!(isa, peak_kernel(key, run, included)))
}

#[inline(always)]
fn peak_kernel<S: Simd, W: Word, const FLOAT: bool>(
    simd: S,
    key: Key<W, FLOAT>,
    run: &[u8],
    included: Option<&[u64]>,
) -> i64 {
    let groups = Groups::<W>::new(run, included);
    let mut peak = splat(simd, W::MIN);
    for number in 0..groups.len() {
        let group = groups.get(number);
        if group.1 == 0 {
            continue;
        }
        for vector in 0..GROUP / lanes::<W, S>() {
            peak = peak.max(included_keys(simd, key, group, vector));
        }
    }
    peak.reduce_max().into()
}

/// Sets a bit of `found` for each `included` element of `run` whose key is at least `threshold`.
pub(crate) fn filter(
    isa: Isa,
    keying: &Keying,
    run: &[u8],
    included: Option<&[u64]>,
    threshold: i64,
    found: &mut [u64],
) {
    with_key!(keying, key => dispatch!(isa, filter_kernel(key, run, included, threshold, found)));
}

#[inline(always)]
fn filter_kernel<S: Simd, W: Word, const FLOAT: bool>(
    simd: S,
    key: Key<W, FLOAT>,
    run: &[u8],
    included: Option<&[u64]>,
    threshold: i64,
    found: &mut [u64],
) {
    let (groups, lanes) = (Groups::<W>::new(run, included), lanes::<W, S>());
    for (number, found) in found[..groups.len()].iter_mut().enumerate() {
        let (group, included) = groups.get(number);
        // A filter is often followed by one of the next block, or the next slice.
        prefetch_all(group.as_ptr().wrapping_byte_add(FILTERED), size_of_val(group));
        let mut below = 0;
        for vector in 0..GROUP / lanes {
            let keys = key.of(simd, nth(simd, group, vector));
            below |= keys.simd_lt(W::wrap(threshold)).to_bitmask() << (vector * lanes);
        }
        *found = included & !below;
    }
}
