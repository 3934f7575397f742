//! Cutting the kept loops of a launch into tiles.
//!
//! A tile is a box, with some *slots* along each loop. Where they don't divide the loop, its last tile is shorter. Tiles
//! of one shape are numbered in turn, so that a thread seldom has to list a tile's places again.

use argreduce_core::MAX_RANK;
use argreduce_core::backend::{Loop, Nest, Offsets};
use arrayvec::ArrayVec;

use crate::memory::places::{Dims, sort_by_key};

/// A loop that is cut into at most this many pieces is cut evenly. A longer one keeps its round pieces.
const FEW_PIECES: usize = 8;

/// A loop, and the slots that a tile has along it.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub(super) along: Loop,
    pub(super) slots: usize,
}

/// Which tiles are alike: bit `n` is set in those that are the shorter last one along side `n`.
pub(super) type Shape = u32;

pub(super) struct Grid {
    pub(super) origin: Offsets,
    pub(super) sides: ArrayVec<Side, { MAX_RANK + 1 }>,
}

/// Orders strides by size, with 0 as the largest.
#[inline]
pub(super) fn distance(stride: isize) -> usize {
    stride.unsigned_abs().wrapping_sub(1)
}

/// The length of the pieces, of at most `most`, that `len` is cut into.
pub(super) fn piece(len: usize, most: usize) -> usize {
    let pieces = len.div_ceil(most.max(1)).max(1);
    if pieces <= FEW_PIECES { len.div_ceil(pieces) } else { most }.max(1)
}

impl Grid {
    /// Tiles of one element, with sides in the order of some operand's strides.
    #[inline]
    pub(super) fn new(nest: &Nest, stride: impl Fn(&Offsets) -> isize) -> Self {
        let mut sides: ArrayVec<_, { MAX_RANK + 1 }> =
            nest.loops().iter().map(|&along| Side { along, slots: 1 }).collect();
        sort_by_key(&mut sides, |side| distance(stride(&side.along.strides)));
        Self { origin: nest.origin, sides }
    }

    /// The slots of a whole tile.
    pub(super) fn slots(&self) -> usize {
        self.sides.iter().map(|side| side.slots).product()
    }

    /// Gives a side the `wanted` slots, as far as the tile stays within `budget`. It never takes any away.
    pub(super) fn widen(&mut self, number: usize, wanted: usize, budget: usize) {
        let Side { along, slots } = self.sides[number];
        let most = wanted.min(budget / (self.slots() / slots));
        self.sides[number].slots = piece(along.len, most).max(slots);
    }

    /// Adds slots along kept loops, until they span `run` elements of an operand. `budget` is asked for each side.
    pub(super) fn cover(
        &mut self,
        run: usize,
        stride: impl Fn(&Offsets) -> isize,
        budget: impl Fn(&Self, usize) -> usize,
    ) {
        let apart = |side: &Side| stride(&side.along.strides).unsigned_abs();
        let near = |side: &Side| !side.along.reduced && (1..run).contains(&apart(side));
        let mut order: ArrayVec<_, { MAX_RANK + 1 }> =
            (0..self.sides.len()).filter(|&number| near(&self.sides[number])).collect();
        sort_by_key(&mut order, |&number| apart(&self.sides[number]));
        for number in order {
            self.widen(number, run.div_ceil(apart(&self.sides[number])), budget(self, number));
        }
    }

    fn kept(&self) -> impl DoubleEndedIterator<Item = (usize, &Side)> {
        self.sides.iter().enumerate().filter(|(_, side)| !side.along.reduced)
    }

    pub(super) fn tiles(&self) -> usize {
        self.kept().map(|(_, side)| side.along.len.div_ceil(side.slots)).product()
    }

    /// The shape of a tile, which is one of `tiles`, and where it starts.
    pub(super) fn locate(&self, mut tile: usize, mut tiles: usize) -> (Shape, Offsets) {
        let (mut shape, mut origin) = (0, self.origin);
        for (number, side) in self.kept().filter(|(_, side)| !side.along.len.is_multiple_of(side.slots)) {
            let whole = side.along.len / side.slots;
            let short = tiles / (whole + 1);
            if tile < tiles - short {
                tiles -= short;
            } else {
                (tile, tiles, shape) = (tile - (tiles - short), short, shape | 1 << number);
                origin = origin.moved(side.along.strides, (whole * side.slots) as isize);
            }
        }
        for (_, side) in
            self.kept().filter(|(number, side)| shape >> number & 1 == 0 && side.slots < side.along.len)
        {
            let whole = side.along.len / side.slots;
            origin = origin.moved(side.along.strides, (tile % whole * side.slots) as isize);
            tile /= whole;
        }
        (shape, origin)
    }

    /// The slots that a tile of `shape` has along a side.
    pub(super) fn extent(&self, shape: Shape, number: usize) -> usize {
        let Side { along, slots } = self.sides[number];
        if shape >> number & 1 == 1 { along.len % slots } else { slots }
    }

    /// The slots along some `sides` of a tile, in an operand that has `stride(side)`. They are numbered to follow the
    /// input's memory along reduced loops.
    pub(super) fn dims(
        &self,
        shape: Shape,
        sides: impl IntoIterator<Item = usize>,
        stride: impl Fn(usize) -> isize,
    ) -> Dims {
        let mut dims = Dims::default();
        for number in sides {
            let (len, along) = (self.extent(shape, number), self.sides[number].along);
            let backwards = along.reduced && along.strides.input < 0;
            dims.origin += if backwards { stride(number).wrapping_mul(len as isize - 1) } else { 0 };
            dims.push(len, if backwards { stride(number).wrapping_neg() } else { stride(number) });
        }
        dims
    }

    /// If an operand has no gaps: how many elements it has from the nest's start on.
    pub(super) fn dense_end(&self, stride: impl Fn(&Offsets) -> isize) -> Option<isize> {
        let each = self.sides.iter().map(|side| (stride(&side.along.strides), side.along.len));
        let mut loops: ArrayVec<_, { MAX_RANK + 1 }> =
            each.filter(|&(stride, len)| stride != 0 && len > 1).collect();
        sort_by_key(&mut loops, |&(stride, _)| stride.unsigned_abs());
        let (mut inside, mut end) = (1, stride(&self.origin) + 1);
        for (stride, len) in loops {
            if stride.unsigned_abs() != inside {
                return None;
            }
            (inside, end) = (inside * len, end + (stride * (len as isize - 1)).max(0));
        }
        Some(end)
    }
}
