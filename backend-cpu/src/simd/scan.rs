//! Searching long runs: the greatest key of each block, and the places where a key is reached.
//!
//! These kernels take elements in *groups* of 64, so that a group's mask, or its result, is one `u64`.

use fearless_simd::prelude::*;

use super::isa::{Isa, dispatch};
use super::key::{Key, Keying, with_key};
use super::{Mask, Vector, Word, lanes, load, nth, splat};
use crate::tuning::STREAMS;

pub(crate) const GROUP: usize = 64;

/// The groups of a run, each with the bits of those of its elements that exist and are included.
pub(super) struct Groups<'a, W> {
    whole: &'a [[W; GROUP]],
    rest: usize,
    padded: Option<[W; GROUP]>,
    included: Option<&'a [u64]>,
}

impl<'a, W: Word> Groups<'a, W> {
    #[inline(always)]
    pub(super) fn new(run: &'a [u8], included: Option<&'a [u64]>) -> Self {
        let (whole, rest) = bytemuck::cast_slice::<u8, W>(run).as_chunks();
        let mut groups = Self { whole, rest: rest.len(), padded: None, included };
        if !rest.is_empty() {
            groups.padded.insert([W::ZERO; GROUP])[..rest.len()].copy_from_slice(rest);
        }
        groups
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.whole.len() + usize::from(self.rest > 0)
    }

    #[inline(always)]
    pub(super) fn get(&self, number: usize) -> (&[W; GROUP], u64) {
        let included = self.included.map_or(!0, |words| words[number]);
        match &self.padded {
            Some(padded) if number == self.whole.len() => (padded, included & !(!0 << self.rest)),
            _ => (&self.whole[number], included),
        }
    }
}

/// The keys of vector `number` of a group, and the lowest key in place of those that are not `included`.
#[inline(always)]
pub(super) fn included_keys<S: Simd, W: Word, const FLOAT: bool>(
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
        for vector in 0..GROUP / lanes::<W, S>() {
            peak = peak.max(included_keys(simd, key, group, vector));
        }
    }
    peak.reduce_max().into()
}

/// The [`peak`] of each of the equal blocks that make up `run`, or `None` where that takes a closer look.
///
/// The blocks are whole groups, and their number is a multiple of [`STREAMS`].
///
/// A float's key costs seven instructions, too many to keep up with a cache. But whichever the direction,
/// the winner's bits are the signed maximum, the signed minimum or the unsigned maximum of all the bits, and
/// so are a NaN's. The loop keeps just those three, which settles all but a block with a NaN to ignore. An
/// excluded element is replaced by an included one of its block.
pub(crate) fn peaks(
    isa: Isa,
    keying: &Keying,
    run: &[u8],
    included: Option<&[u64]>,
    peaks: &mut [Option<i64>],
) {
    with_key!(keying, key => match included {
        None => dispatch!(isa, peaks_kernel(key, run, None, peaks)),
        Some(words) => dispatch!(isa, peaks_kernel(key, run, Some(words), peaks)),
    });
}

#[inline(always)]
fn peaks_kernel<S: Simd, W: Word, const FLOAT: bool>(
    simd: S,
    key: Key<W, FLOAT>,
    run: &[u8],
    included: Option<&[u64]>,
    peaks: &mut [Option<i64>],
) {
    let words = bytemuck::cast_slice::<u8, W>(run);
    let (lanes, apart, groups) = (lanes::<W, S>(), peaks.len() / STREAMS, words.len() / GROUP / peaks.len());
    assert!(groups > 0 && included.is_none_or(|included| included.len() >= groups * peaks.len()));
    for first in 0..apart {
        let starts: [usize; STREAMS] = std::array::from_fn(|stream| (first + stream * apart) * groups);
        let mut fillers = [splat(simd, W::ZERO); STREAMS];
        let mut extremes = [Extremes::<W, S>([fillers[0]; 3]); STREAMS];
        let mut empty = [false; STREAMS];
        for (stream, &start) in starts.iter().enumerate() {
            let member = included.map_or(Some(0), |included| first_bit(&included[start..][..groups]));
            empty[stream] = member.is_none();
            fillers[stream] = splat(simd, words[start * GROUP + member.unwrap_or(0)]);
            extremes[stream] = Extremes::of(simd, key, fillers[stream]);
        }
        // A cache line of each stream at a time, or a byte of the mask if that is more.
        let stride = (64 / size_of::<W>()).max(8);
        for at in (0..groups * GROUP).step_by(stride) {
            for (stream, &start) in starts.iter().enumerate() {
                for vector in 0..stride / lanes {
                    let at = at + vector * lanes;
                    // SAFETY: the vector lies in a block.
                    let mut raw = unsafe { load(simd, words.as_ptr().add(start * GROUP + at)) };
                    if let Some(included) = included {
                        // SAFETY: the mask has a word for each group.
                        let bits = unsafe { bits_at(included.as_ptr().add(start), at, lanes) };
                        raw = <Mask<W, S>>::from_bitmask(simd, bits).select(raw, fillers[stream]);
                    }
                    extremes[stream].widen::<FLOAT>(Extremes::of(simd, key, raw));
                }
            }
        }
        for stream in 0..STREAMS {
            let peak = extremes[stream].peak(simd, key);
            peaks[first + stream * apart] = if empty[stream] { Some(W::MIN.into()) } else { peak };
        }
    }
}

fn first_bit(words: &[u64]) -> Option<usize> {
    let word = words.iter().position(|&word| word != 0)?;
    Some(word * GROUP + words[word].trailing_zeros() as usize)
}

/// The `count` bits from bit `at` on, in the low bits of the result. Both are as for the lanes of a vector.
///
/// # Safety
///
/// The word of bit `at` can be read.
#[inline(always)]
unsafe fn bits_at(words: *const u64, at: usize, count: usize) -> u64 {
    // SAFETY: each read is aligned, and lies in that word.
    unsafe {
        // A read of just the bits lets the vector unit load them itself.
        let byte = words.cast::<u8>().add(at / 8);
        match count {
            _ if cfg!(target_endian = "big") => *words.add(at / GROUP) >> (at % GROUP),
            64 => *byte.cast::<u64>(),
            32 => u64::from(*byte.cast::<u32>()),
            16 => u64::from(*byte.cast::<u16>()),
            _ => u64::from(*byte >> (at % 8)),
        }
    }
}

/// For floats, the signed maximum, signed minimum and unsigned maximum of the bits. For integers, the
/// greatest key comes first and the rest is unused.
#[derive(Clone, Copy)]
struct Extremes<W: Word, S: Simd>([Vector<W, S>; 3]);

impl<W: Word, S: Simd> Extremes<W, S> {
    #[inline(always)]
    fn of<const FLOAT: bool>(simd: S, key: Key<W, FLOAT>, raw: Vector<W, S>) -> Self {
        Self([if FLOAT { raw } else { key.of(simd, raw) }; 3])
    }

    #[inline(always)]
    fn widen<const FLOAT: bool>(&mut self, Self(other): Self) {
        self.0[0] = self.0[0].max(other[0]);
        if FLOAT {
            self.0[1] = self.0[1].min(other[1]);
            self.0[2] = self.0[2].cast_unsigned().max(other[2].cast_unsigned()).cast_signed();
        }
    }

    #[inline(always)]
    fn peak<const FLOAT: bool>(self, simd: S, key: Key<W, FLOAT>) -> Option<i64> {
        let [a, b, c] = self.0;
        if !FLOAT {
            return Some(a.reduce_max().into());
        }
        if key.nan == W::MIN && (key.is_nan::<S>(a) | key.is_nan::<S>(c)).any_true() {
            return None;
        }
        Some(key.of(simd, a).max(key.of(simd, b)).max(key.of(simd, c)).reduce_max().into())
    }
}

/// Sets a bit of `found` for each `included` element of `run` whose key is at least `floor`.
pub(crate) fn sieve(
    isa: Isa,
    keying: &Keying,
    run: &[u8],
    included: Option<&[u64]>,
    floor: i64,
    found: &mut [u64],
) {
    with_key!(keying, key => dispatch!(isa, sieve_kernel(key, run, included, floor, found)));
}

#[inline(always)]
fn sieve_kernel<S: Simd, W: Word, const FLOAT: bool>(
    simd: S,
    key: Key<W, FLOAT>,
    run: &[u8],
    included: Option<&[u64]>,
    floor: i64,
    found: &mut [u64],
) {
    let (groups, lanes) = (Groups::<W>::new(run, included), lanes::<W, S>());
    for (number, found) in found[..groups.len()].iter_mut().enumerate() {
        let (group, included) = groups.get(number);
        let mut below = 0;
        for vector in 0..GROUP / lanes {
            let keys = key.of(simd, nth(simd, group, vector));
            below |= keys.simd_lt(W::wrap(floor)).to_bitmask() << (vector * lanes);
        }
        *found = included & !below;
    }
}
