//! Which of two elements wins.

use crate::DType;

/// Whether the largest or the smallest element wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// The largest wins, as in argmax.
    Max,
    /// The smallest wins, as in argmin.
    Min,
}

impl Direction {
    /// The bits of the value that beats no number, which fills a place that no element is left for.
    ///
    /// | Element | [`Max`](Self::Max) | [`Min`](Self::Min) |
    /// |---|---|---|
    /// | float | -∞ | +∞ |
    /// | integer | the type's least value | its greatest |
    /// | `bool` | false | true |
    pub fn worst(self, dtype: DType) -> u64 {
        let ones = dtype.ones();
        let sign = ones ^ ones >> 1;
        let (least, greatest) = match dtype.infinity() {
            Some(infinity) => (sign | infinity, infinity),
            None if dtype == DType::Bool => (0, 1),
            None if dtype.is_signed_integer() => (sign, sign - 1),
            None => (0, ones),
        };
        if self == Self::Max { least } else { greatest }
    }
}

/// How NaNs compare with numbers. Among themselves they are all equal, whatever their sign or payload.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum NanPolicy {
    /// A NaN beats every number, in both directions, and makes a sum, product or mean NaN.
    #[default]
    Propagate,
    /// A NaN loses to every number, infinities too, and is left out of a sum, product or mean.
    Ignore,
}

/// Which of several equal elements wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum TieBreak {
    /// The one with the lowest index.
    #[default]
    First,
    /// The one with the highest index.
    Last,
}

/// A total order on the elements of a slice: by value and [`NanPolicy`], then by [`TieBreak`].
///
/// Get one from [`ArgOptions::order`](crate::ArgOptions::order).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Order {
    pub(crate) direction: Direction,
    pub(crate) nan: NanPolicy,
    pub(crate) tie: TieBreak,
}

impl Order {
    /// Whether the largest or the smallest element wins.
    #[inline]
    pub fn direction(self) -> Direction {
        self.direction
    }

    /// How NaNs compare with numbers.
    #[inline]
    pub fn nan(self) -> NanPolicy {
        self.nan
    }

    /// Which of several equal elements wins.
    #[inline]
    pub fn tie(self) -> TieBreak {
        self.tie
    }

    /// The key of the element with the bits `raw`: the greater key wins, and equal keys tie.
    ///
    /// Keys are part of the [packed format](crate::ArgPlan::packed), so their values are stable. A key has
    /// the element's width, `w` bits. For [`Direction::Max`] it is:
    ///
    /// | Element | Key |
    /// |---|---|
    /// | unsigned integer, `bool` | the value (0 or 1 for a `bool`) |
    /// | signed integer | the value + 2<sup>w-1</sup> |
    /// | float other than NaN | 2<sup>w-1</sup> ± the bits of the magnitude, by the sign |
    /// | NaN | 2<sup>w</sup> - 1 to propagate, 0 to ignore |
    ///
    /// For [`Direction::Min`], an integer's or a `bool`'s key has its `w` bits inverted, and a float is
    /// negated first.
    #[inline]
    pub fn key(self, dtype: DType, raw: u64) -> u64 {
        let ones = dtype.ones();
        let (raw, sign) = (raw & ones, ones ^ ones >> 1);
        let smallest = self.direction == Direction::Min;
        let Some(infinity) = dtype.infinity() else {
            let key = match dtype {
                DType::Bool => u64::from(raw != 0),
                _ if dtype.is_signed_integer() => raw ^ sign,
                _ => raw,
            };
            return if smallest { key ^ ones } else { key };
        };
        let magnitude = raw & !sign;
        match self.nan {
            NanPolicy::Propagate if magnitude > infinity => ones,
            NanPolicy::Ignore if magnitude > infinity => 0,
            _ if (raw & sign != 0) == smallest => sign + magnitude,
            _ => sign - magnitude,
        }
    }
}
