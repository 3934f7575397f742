//! Merging the results of an axis that is split over devices or processes.

use std::ops::Range;

use crate::{Element, Error, IndexType, Order, Result, TieBreak};

/// The winner of part of an axis, with its index in the whole axis.
///
/// Partials [`merge`](Self::merge), in any order and grouping, to exactly the unsharded answer.
///
/// ```
/// use argreduce_core::{ArgOptions, Direction, Partial};
///
/// let order = ArgOptions::axis(-1).order(Direction::Max);
/// let low = Partial::new(0..1000, 17_u32, 2.5_f32)?;
/// let high = Partial::new(1000..2000, 3_u32, 2.5_f32)?;
/// let all_masked = Partial::new(2000..3000, u32::MAX, f32::NEG_INFINITY)?;
/// assert_eq!(high.merge(all_masked, order).merge(low, order).index(), Some(17));
/// # Ok::<(), argreduce_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Partial<T>(Option<(u64, T)>);

impl<T: Element> Partial<T> {
    /// The result of a shard with no element, which loses every merge.
    pub const EMPTY: Self = Self(None);

    /// The `index` and `value` that an argmax or a top-k gave for the `shard` of the whole axis.
    ///
    /// `index` counts from the start of the shard. Outside the shard, [`NONE`](IndexType::NONE) means that a
    /// mask left no element, and gives [`EMPTY`](Self::EMPTY). Any other index outside it is an error.
    pub fn new<I: IndexType>(shard: Range<u64>, index: I, value: T) -> Result<Self> {
        let Some(len) = shard.end.checked_sub(shard.start) else {
            return Err(Error::InvalidArgument(format!("the shard {shard:?} ends before it starts")));
        };
        match index.to_u64() {
            Some(local) if local < len => Ok(Self(Some((shard.start + local, value)))),
            _ if index == I::NONE => Ok(Self::EMPTY),
            _ => Err(Error::InvalidArgument(format!(
                "index {index:?} is outside the shard {shard:?}, which has {len} elements"
            ))),
        }
    }

    /// The winner's index in the whole axis.
    pub fn index(&self) -> Option<u64> {
        self.0.map(|(index, _)| index)
    }

    /// The winner's value.
    pub fn value(&self) -> Option<T> {
        self.0.map(|(_, value)| value)
    }

    /// The better of two partials.
    #[must_use]
    pub fn merge(self, other: Self, order: Order) -> Self {
        std::cmp::max_by_key(self, other, |partial| {
            let (index, value) = partial.0?;
            let rank = if order.tie == TieBreak::First { !index } else { index };
            Some((order.key(T::DTYPE, value.to_raw()), rank))
        })
    }

    /// This partial in the [packed format](crate::ArgPlan::packed).
    pub fn pack(&self, order: Order) -> Result<i64> {
        check_packable(T::DTYPE, self.index().map_or(0, |index| index.saturating_add(1)))?;
        Ok(self.0.map_or(i64::MIN, |(index, value)| {
            order.pack(order.key(T::DTYPE, value.to_raw()) as u32, index as u32)
        }))
    }
}

impl Order {
    /// The [packed format](crate::ArgPlan::packed) of a [`key`](Self::key) and an index below `u32::MAX`.
    #[inline]
    pub fn pack(self, key: u32, index: u32) -> i64 {
        let rank = if self.tie == TieBreak::First { !index } else { index.wrapping_add(1) };
        (u64::from(key) << 32 | u64::from(rank)).cast_signed() ^ i64::MIN
    }

    /// The index in a [packed](crate::ArgPlan::packed) result, or `None` if it holds no element.
    ///
    /// It also reads a word of the format's version 1, a `u64`, once that is cast to `i64`.
    #[inline]
    pub fn unpack(self, packed: i64) -> Option<u32> {
        let rank = packed as u32;
        (rank != 0).then(|| if self.tie == TieBreak::First { !rank } else { rank - 1 })
    }
}

/// Refuses what the packed format has no room for. `end` is one past the highest global index.
pub(crate) fn check_packable(dtype: crate::DType, end: u64) -> Result<()> {
    if dtype.size() > 4 {
        return Err(Error::InvalidArgument(format!(
            "{dtype} is too wide for the packed format, which holds 32 bits; merge `Partial`s instead"
        )));
    }
    if end > u64::from(u32::MAX) {
        return Err(Error::IndexTooNarrow { index: crate::DType::U32, len: end });
    }
    Ok(())
}
