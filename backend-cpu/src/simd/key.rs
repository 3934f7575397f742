//! Elements as order-preserving integer keys.
//!
//! A key is [`Order::key`] less half its range, so that signed comparisons order it. Direction, signedness
//! and NaN policy are run-time constants, which leaves seven kinds of key: four integer widths and three
//! float widths.

use argreduce_core::{DType, Direction, NanPolicy};
use fearless_simd::prelude::*;

use super::x86::with_sign;
use super::{Mask, Vector, Word, splat};

/// The constants of a [`Key`] of any width.
#[derive(Clone, Copy)]
pub(crate) struct Keying {
    pub(crate) size: usize,
    pub(crate) float: bool,
    /// For an integer, the bits that count; for a byte, its greatest value. For a float, +∞.
    pub(crate) limit: i64,
    /// The bits to invert.
    pub(crate) flip: i64,
    /// The key of a NaN.
    pub(crate) nan: i64,
}

impl Keying {
    #[inline]
    pub(crate) fn new(dtype: DType, direction: Direction, nan: NanPolicy) -> Self {
        let size = dtype.size();
        let sign = i64::MIN >> (64 - 8 * size);
        let reverse = -i64::from(direction == Direction::Min);
        let (limit, flip) = match dtype.infinity() {
            Some(infinity) => (infinity as i64, reverse),
            None if dtype.is_signed_integer() => (!0, reverse),
            None => (if dtype == DType::Bool { 1 } else { !0 }, sign ^ reverse),
        };
        Self {
            size,
            float: dtype.is_float(),
            limit,
            flip,
            nan: if nan == NanPolicy::Ignore { sign } else { !sign },
        }
    }

    /// Keys that are [`lowest`](Self::lowest) just for the elements that equal 0.
    pub(crate) fn nonzero(dtype: DType) -> Self {
        let sign = i64::MIN >> (64 - 8 * dtype.size());
        Self {
            size: dtype.size(),
            float: false,
            limit: if dtype.is_float() { !sign } else { !0 },
            flip: sign,
            nan: 0,
        }
    }

    /// The lowest key of this width. Its inverse is the highest.
    #[inline]
    pub(crate) fn lowest(&self) -> i64 {
        i64::MIN >> (64 - 8 * self.size)
    }

    /// The bits that an element with `key` has, if it can have no others. A zero, a NaN and `true` can.
    #[inline]
    pub(crate) fn bits(&self, key: i64) -> Option<i64> {
        if !self.float {
            return (self.limit == !0).then_some(key ^ self.flip);
        }
        let sign = (key ^ self.flip) & self.lowest();
        (1..=self.limit).contains(&key.wrapping_abs()).then(|| key.abs() | sign)
    }

    #[inline(always)]
    pub(crate) fn typed<W: Word, const FLOAT: bool>(&self) -> Key<W, FLOAT> {
        Key { limit: W::wrap(self.limit), flip: W::wrap(self.flip), nan: W::wrap(self.nan) }
    }
}

/// Evaluates `$body` with `$key` as the [`Key`] of a [`Keying`].
macro_rules! with_key {
    ($keying:expr, $key:ident => $body:expr) => {
        with_key!(@ $keying, $key, $body;
            (1, _) => i8, false; (2, false) => i16, false; (4, false) => i32, false; (_, false) => i64, false;
            (2, true) => i16, true; (4, true) => i32, true; (_, true) => i64, true)
    };
    (@ $keying:expr, $key:ident, $body:expr; $($kind:pat => $word:ty, $float:literal);*) => {
        match ($keying.size, $keying.float) {
            $($kind => {
                let $key = $keying.typed::<$word, $float>();
                $body
            })*
        }
    };
}

pub(crate) use with_key;

/// Turns vectors of elements into vectors of keys.
#[derive(Clone, Copy)]
pub(crate) struct Key<W, const FLOAT: bool> {
    limit: W,
    pub(crate) flip: W,
    pub(crate) nan: W,
}

impl<W: Word, const FLOAT: bool> Key<W, FLOAT> {
    #[inline(always)]
    pub(crate) fn of<S: Simd>(self, simd: S, raw: Vector<W, S>) -> Vector<W, S> {
        if FLOAT {
            let (magnitude, sign) = (raw & W::MAX, raw ^ self.flip);
            // If `sign` is 0, the element is a zero or a NaN.
            let negative = Self::negative(simd, sign);
            let signed = with_sign::<W, S>(magnitude, sign).unwrap_or((magnitude ^ negative) - negative);
            self.is_nan::<S>(raw).select(splat(simd, self.nan), signed)
        } else if W::BITS == 8 {
            let limit = splat(simd, self.limit).cast_unsigned();
            raw.cast_unsigned().min(limit).cast_signed() ^ self.flip
        } else {
            (raw & self.limit) ^ self.flip
        }
    }

    #[inline(always)]
    pub(crate) fn is_nan<S: Simd>(self, raw: Vector<W, S>) -> Mask<W, S> {
        (raw & W::MAX).simd_gt(self.limit)
    }

    /// Negative in the lanes that hold a NaN, since only there the sum carries into the sign.
    #[inline(always)]
    pub(crate) fn nan_signs<S: Simd>(self, simd: S, raw: Vector<W, S>) -> Vector<W, S> {
        raw ^ (raw + (splat(simd, self.limit) ^ W::MAX))
    }

    /// All bits set in the lanes whose sign bit is.
    #[inline(always)]
    pub(crate) fn negative<S: Simd>(simd: S, raw: Vector<W, S>) -> Vector<W, S> {
        raw.simd_lt(W::ZERO).select(splat(simd, !W::ZERO), splat(simd, W::ZERO))
    }
}
