//! From the keys of top-k's winners back to their bits, which spares reading the input again.

use fearless_simd::prelude::*;

use crate::simd::Word;
use crate::simd::isa::{Isa, dispatch};
use crate::simd::key::Keying;

/// Replaces each key by its element's bits, or by `worst` if its tag is that of no element. It says whether it could: the
/// key of a float's zero or NaN doesn't tell its bits, and becomes 0.
pub(crate) fn restore<K: Word>(isa: Isa, keying: &Keying, keys: &mut [K], tags: &[K], worst: K) -> bool {
    let keying = *keying;
    dispatch!(isa, kernel(keying, keys, tags, worst))
}

/// Plain loops, which the compiler vectorises for the instruction set.
#[inline(always)]
fn kernel<K: Word>(_: impl Simd, keying: Keying, keys: &mut [K], tags: &[K], worst: K) -> bool {
    let ([flip, limit, sign], mut is_complete) =
        ([keying.flip, keying.limit, keying.lowest()].map(K::wrap), true);
    for (key, &tag) in keys.iter_mut().zip(tags) {
        let magnitude = K::wrap((*key).into().wrapping_abs());
        let is_known = (magnitude > K::ZERO) & (magnitude <= limit);
        let float = if is_known { magnitude | (*key ^ flip) & sign } else { K::ZERO };
        let bits = if keying.float { float } else { *key ^ flip };
        is_complete &= is_known | (tag == K::MIN);
        *key = if tag == K::MIN { worst } else { bits };
    }
    is_complete || !keying.float
}
