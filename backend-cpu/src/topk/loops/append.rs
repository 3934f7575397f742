//! The loop of top-k's filter: it adds the elements that reach a threshold to a list.

use fearless_simd::prelude::*;

use crate::simd::isa::{Isa, base, dispatch, outlined};
use crate::simd::key::{Key, Keying, with_key};
use crate::simd::prefetch::Lead;
use crate::simd::scan::{GROUP, Groups};
use crate::simd::{LINE, Vector, Word, lanes, nth, splat};
use crate::topk::radix::{List, SLACK, compress};

/// Contiguous elements. The tag of element `n` is `first_tag - n · step`.
#[derive(Clone, Copy)]
pub(crate) struct TaggedRun<'a> {
    pub(crate) bytes: &'a [u8],
    /// Unless all count: a bit for each.
    pub(crate) included: Option<&'a [u64]>,
    pub(crate) first_tag: i64,
    pub(crate) step: i64,
}

impl TaggedRun<'_> {
    /// What follows the first `groups`, of elements of `size` bytes.
    pub(crate) fn after(self, groups: usize, size: usize) -> Self {
        Self {
            bytes: &self.bytes[self.bytes.len().min(groups * GROUP * size)..],
            included: self.included.map(|words| &words[groups..]),
            first_tag: self.first_tag.wrapping_sub((groups * GROUP) as i64 * self.step),
            ..self
        }
    }
}

/// Appends the included elements whose keys reach `threshold`, a group at a time, for as long as the list has room for one
/// and its [`SLACK`]. It gives the number of groups that it has read.
#[inline(never)]
pub(crate) fn append<K: Word>(
    isa: Isa,
    keying: &Keying,
    run: TaggedRun<'_>,
    threshold: i64,
    list: &mut List<'_, K>,
) -> usize {
    with_key!(keying, key => append_keys(isa, key, run, threshold, list))
}

#[inline(always)]
fn append_keys<W: Word, const FLOAT: bool, K: Word>(
    isa: Isa,
    key: Key<W, FLOAT>,
    run: TaggedRun<'_>,
    threshold: i64,
    list: &mut List<'_, K>,
) -> usize {
    if const { W::BITS > K::BITS } {
        unreachable!("a list's keys are as wide as the elements");
    }
    if const { W::BITS < 64 && K::BITS == 64 } {
        // Only a slice of over 2^32 elements has such a list, which is not worth a kernel for each instruction set.
        return outlined(|| kernel(base(), key, run, W::wrap(threshold), list));
    }
    dispatch!(isa, kernel(key, run, W::wrap(threshold), list))
}

#[inline(always)]
fn kernel<S: Simd, W: Word, const FLOAT: bool, K: Word>(
    simd: S,
    key: Key<W, FLOAT>,
    run: TaggedRun<'_>,
    threshold: W,
    list: &mut List<'_, K>,
) -> usize {
    let (groups, narrow, wide) =
        (Groups::<W>::new(run.bytes, run.included), lanes::<W, S>(), lanes::<K, S>());
    let (mut len, limit) = (list.len, list.keys.len().min(list.tags.len()) - GROUP - SLACK);
    let steps = <Vector<K, S>>::from_fn(simd, |lane| K::wrap(lane as i64)) * K::wrap(run.step);
    let (mut keys, mut number, ahead) = ([W::ZERO; GROUP], 0, Lead::long());
    while number < groups.len() && len <= limit {
        let ((group, included), first) = (groups.get(number), number * GROUP);
        number += 1;
        // A run is often followed by the next one, or by the next slice.
        group.chunks(LINE / size_of::<W>()).for_each(|line| ahead.prefetch(line.as_ptr()));
        let mut peak = splat(simd, W::MIN);
        for vector in 0..GROUP / narrow {
            peak = peak.max(key.of(simd, nth(simd, group, vector)));
        }
        if peak.simd_lt(threshold).all_true() {
            continue;
        }
        let mut found = included;
        for (vector, keys) in keys.chunks_exact_mut(narrow).enumerate() {
            let own = key.of(simd, nth(simd, group, vector));
            found &= !(own.simd_lt(threshold).to_bitmask() << (vector * narrow));
            own.store_slice(keys);
        }
        for (vector, keys) in keys.chunks_exact(wide).enumerate() {
            let (lanes, mut own) = (found >> (vector * wide) & !0 >> (64 - wide), splat(simd, K::ZERO));
            for lane in 0..wide {
                own[lane] = K::wrap(keys[lane].into());
            }
            let tag = run.first_tag.wrapping_sub((first + vector * wide) as i64 * run.step);
            // SAFETY: the list had room for a group, and for a vector after it.
            unsafe {
                compress(simd, own, lanes, list.keys.as_mut_ptr().add(len));
                compress(simd, splat(simd, K::wrap(tag)) - steps, lanes, list.tags.as_mut_ptr().add(len));
            }
            len += lanes.count_ones() as usize;
        }
    }
    list.len = len;
    number
}
