//! Naming axes, and resolving the names against a rank.

use smallvec::SmallVec;

use crate::{Error, Result};

mod sealed {
    pub trait Sealed {
        fn number(self) -> i128;
    }
}

/// An axis number: an integer of 32 or 64 bits, an `isize` or a `usize`. Negative ones count from the end.
pub trait Axis: sealed::Sealed + Copy {}

macro_rules! axis_types {
    ($($type:ty),*) => {$(
        impl Axis for $type {}

        impl sealed::Sealed for $type {
            #[inline]
            fn number(self) -> i128 {
                self as i128
            }
        }
    )*};
}

axis_types!(i32, i64, isize, u32, u64, usize);

#[inline]
pub(crate) fn resolve(axis: impl Axis, rank: usize) -> Result<usize> {
    resolve_number(axis.number(), rank, rank)
}

/// Which of `count` axes `number` names, in a layout of this `rank`.
#[inline]
fn resolve_number(number: i128, count: usize, rank: usize) -> Result<usize> {
    let from_start = if number < 0 { number + count as i128 } else { number };
    if (0..count as i128).contains(&from_start) {
        Ok(from_start as usize)
    } else {
        Err(Error::InvalidAxis(format!("axis {number} is out of range for rank {rank}")))
    }
}

/// The axes to reduce, as the caller named them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Axes {
    All,
    /// Those of an elementwise operation.
    None,
    Listed(SmallVec<[i128; 2]>),
}

impl Axes {
    #[inline]
    pub(crate) fn one(axis: impl Axis) -> Self {
        Self::Listed(SmallVec::from_buf_and_len([axis.number(), 0], 1))
    }

    pub(crate) fn listed<A: Axis>(axes: &[A]) -> Self {
        Self::Listed(axes.iter().map(|axis| axis.number()).collect())
    }

    /// Rank 0 is reduced as if it had one axis, of length 1, so it takes axis 0 and -1.
    #[inline]
    pub(crate) fn resolve(&self, rank: usize) -> Result<AxisSet> {
        let count = rank.max(1);
        let numbers = match self {
            Self::All => return Ok(AxisSet((1 << count) - 1)),
            Self::None => return Ok(AxisSet::EMPTY),
            Self::Listed(numbers) => numbers,
        };
        if numbers.is_empty() {
            return Err(Error::InvalidAxis("the list of axes is empty".into()));
        }
        let mut set = AxisSet::EMPTY;
        for &number in numbers {
            let axis = resolve_number(number, count, rank)?;
            if set.contains(axis) {
                return Err(Error::InvalidAxis(format!("axis {axis} is given twice")));
            }
            set.0 |= 1 << axis;
        }
        Ok(set)
    }
}

/// Resolved axes, one bit each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct AxisSet(u32);

impl AxisSet {
    pub(crate) const EMPTY: Self = Self(0);

    #[inline]
    pub(crate) fn contains(self, axis: usize) -> bool {
        self.0 >> axis & 1 == 1
    }

    /// The number that `axis` has once the axes of this set are removed.
    #[inline]
    pub(crate) fn renumber(self, axis: usize) -> usize {
        axis - (self.0 & ((1 << axis) - 1)).count_ones() as usize
    }

    /// The lowest axis of a set that is not empty.
    #[inline]
    pub(crate) fn first(self) -> usize {
        self.0.trailing_zeros() as usize
    }

    /// The one axis of this set, which `what` needs.
    pub(crate) fn single(self, what: impl std::fmt::Display) -> Result<usize> {
        match self.0.count_ones() {
            1 => Ok(self.first()),
            count => Err(Error::InvalidAxis(format!("{what} needs exactly one axis, not {count}"))),
        }
    }
}
