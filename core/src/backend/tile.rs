//! Cutting any view into tiles that a block of GPU threads reads at the speed of memory.
//!
//! A *tile* is a box of a [`Nest`](super::Nest)'s loops, arranged as *slots* by *steps*. Each slot belongs to one thread
//! and has one accumulator, and all slots take the same steps. So an element's address is its slot's plus its step's,
//! whatever the strides. Along one loop, slot `s` is at `s + slots · n` in step `n`.
//!
//! The planner spends a budget of slots and a budget of steps, in this order:
//!
//! 1. Slots go to the innermost loops of each operand, until the tile covers a run of whole cache lines there.
//! 2. The other slots go to reduced loops, and then to kept ones. Slots along reduced loops have to be merged at the
//!    end, so there are only as many as leave each a full number of steps, and no more than the budget's shares.
//! 3. Steps go to reduced loops. If those end first, the rest go to kept loops, and a slot finishes several slices.

use arrayvec::ArrayVec;

use super::Loop;
use crate::MAX_RANK;

/// The runs, in bytes, that a tile covers in its operands, one after the other so that they share the slots evenly.
const RUNS: [usize; 5] = [32, 64, 128, 256, 512];

/// The longest run that is worth covering in an operand other than the input.
const LONGEST_SIDE_RUN: usize = 128;

/// From this many bytes of input for each result, even a result that has a cache line to itself costs little.
const LONG_SLICE: usize = 4096;

/// A loop that is cut into at most this many pieces is cut evenly. A longer one keeps its round pieces.
const FEW_PIECES: usize = 8;

/// The bytes of an element of each operand.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    /// Of the input.
    pub input: usize,
    /// Of the mask or the right side, or 0 if there is none.
    pub second: usize,
    /// Of the output.
    pub output: usize,
}

/// The most that a tile may have. Each is at least 1.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// Slots.
    pub slots: usize,
    /// Steps.
    pub steps: usize,
    /// Slots times steps.
    pub elements: usize,
    /// Slots that share a slice.
    pub shares: usize,
}

/// A tile's share of one loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Side {
    /// The loop.
    pub along: Loop,
    /// The slots that lie side by side along it.
    pub slots: usize,
    /// The steps that they take along it.
    pub steps: usize,
}

impl Side {
    /// The tile's length along the loop. The last tile may reach past the loop's end.
    #[inline]
    pub fn extent(&self) -> usize {
        self.slots * self.steps
    }

    /// The tiles along the loop. An empty loop has one, which lies past its end.
    #[inline]
    pub fn tiles(&self) -> usize {
        self.along.len.div_ceil(self.extent()).max(1)
    }

    /// The steps that would take the slots to the end of the loop.
    fn all_steps(&self) -> usize {
        self.along.len.div_ceil(self.slots).max(1)
    }
}

/// The shape of a launch's tiles.
///
/// If any kept loop has several steps, one slot of one tile covers all of a slice.
#[derive(Clone, Debug)]
pub struct Tile {
    sides: ArrayVec<Side, { MAX_RANK + 1 }>,
}

impl Tile {
    /// Plans the tiles of some `loops`.
    pub fn new(loops: impl IntoIterator<Item = Loop>, sizes: Sizes, budget: Budget) -> Self {
        let mut tile =
            Self { sides: loops.into_iter().map(|along| Side { along, slots: 1, steps: 1 }).collect() };
        tile.sides.sort_unstable_by_key(|side| distance(side.along.strides.input));
        let len = tile.product(true, |side| side.along.len.max(1));

        let full_steps = (budget.elements / budget.slots).clamp(1, budget.steps);
        let shares = (len / full_steps).max(len.div_ceil(budget.steps));
        // A slice that a tile nearly covers is covered, at the price of a few slots.
        let steps = len.div_ceil(shares).max(full_steps);
        let slots = budget.slots.min(budget.elements / steps).max(1);
        let limits = Limits { slots, shares: shares.min(budget.shares) };

        for run in RUNS {
            tile.cover(run / sizes.input, |along| along.strides.input, limits);
            if run <= LONGEST_SIDE_RUN && len.saturating_mul(sizes.input) < LONG_SLICE {
                tile.cover(run / sizes.output, |along| along.strides.output, limits);
            }
            if run <= LONGEST_SIDE_RUN && sizes.second > 0 {
                tile.cover(run / sizes.second, |along| along.strides.second, limits);
            }
        }

        tile.add_slots(true, limits);
        let needed = tile.product(true, Side::all_steps);
        let steps = if needed <= budget.steps.min(2 * full_steps) { needed.max(steps) } else { steps };
        tile.add_slots(false, Limits { slots: limits.slots.min(budget.elements / steps), ..limits });

        let left = tile.add_steps(true, (budget.elements / tile.slots()).clamp(1, budget.steps));
        if tile.shares() == 1 && tile.product(true, Side::tiles) == 1 {
            tile.add_steps(false, left);
        }
        tile
    }

    /// A side for each loop, from the input's smallest stride to its largest. Broadcast loops come last.
    #[inline]
    pub fn sides(&self) -> &[Side] {
        &self.sides
    }

    /// The product of `factor` over the reduced sides, or over the kept ones.
    pub fn product(&self, reduced: bool, factor: impl Fn(&Side) -> usize) -> usize {
        self.sides.iter().filter(|side| side.along.reduced == reduced).map(factor).product()
    }

    /// The number of slots.
    pub fn slots(&self) -> usize {
        self.sides.iter().map(|side| side.slots).product()
    }

    /// The number of steps.
    pub fn steps(&self) -> usize {
        self.sides.iter().map(|side| side.steps).product()
    }

    /// The slots that share each slice.
    pub fn shares(&self) -> usize {
        self.product(true, |side| side.slots)
    }

    /// Adds slots until they span `run` elements of the operand that has these strides.
    fn cover(&mut self, run: usize, stride: impl Fn(&Loop) -> isize, limits: Limits) {
        let mut order: ArrayVec<_, { MAX_RANK + 1 }> = (0..self.sides.len())
            .map(|number| (distance(stride(&self.sides[number].along)), number))
            .collect();
        order.sort_unstable();
        for (_, number) in order.into_iter().take_while(|&(distance, _)| distance < run - 1) {
            let side = self.sides[number];
            self.widen(number, run.div_ceil(stride(&side.along).unsigned_abs()), limits);
            if self.sides[number].slots < side.along.len {
                return;
            }
        }
    }

    fn add_slots(&mut self, reduced: bool, limits: Limits) {
        for number in 0..self.sides.len() {
            if self.sides[number].along.reduced == reduced {
                self.widen(number, usize::MAX, limits);
            }
        }
    }

    /// Gives a side the `wanted` slots, as far as the limits allow. It never takes any away.
    fn widen(&mut self, number: usize, wanted: usize, limits: Limits) {
        let Side { along, slots, .. } = self.sides[number];
        if slots >= along.len.min(wanted) {
            return;
        }
        let mut most = limits.slots / (self.slots() / slots);
        if along.reduced {
            most = most.min(limits.shares / (self.shares() / slots));
        }
        self.sides[number].slots = piece(along.len, wanted.min(most)).max(slots);
    }

    /// Deals out a budget of steps, and returns what is left of it.
    fn add_steps(&mut self, reduced: bool, mut budget: usize) -> usize {
        for side in self.sides.iter_mut().filter(|side| side.along.reduced == reduced) {
            side.steps = piece(side.all_steps(), budget);
            budget /= side.steps;
        }
        budget
    }
}

/// The most slots that a tile may have: in all, and along its reduced loops.
#[derive(Clone, Copy)]
struct Limits {
    slots: usize,
    shares: usize,
}

/// Orders strides by size, with 0 as the largest.
fn distance(stride: isize) -> usize {
    stride.unsigned_abs().wrapping_sub(1)
}

/// The length of the pieces, of at most `most`, that `len` is cut into.
fn piece(len: usize, most: usize) -> usize {
    let (most, pieces) = (most.max(1), len.div_ceil(most.max(1)));
    if pieces <= FEW_PIECES { len.div_ceil(pieces) } else { most }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::Offsets;

    /// The loops of a contiguous `shape`, where bit `n` of `reduced` is set if axis `n` is reduced.
    fn loops(shape: &[usize], reduced: usize) -> Vec<Loop> {
        let mut next = Offsets { input: 1, output: 1, ..Offsets::default() };
        let each = |(axis, &len): (usize, &usize)| {
            let reduced = reduced >> axis & 1 == 1;
            let strides = Offsets { output: if reduced { 0 } else { next.output }, ..next };
            next.input *= len as isize;
            next.output *= if reduced { 1 } else { len as isize };
            Loop { len, reduced, strides }
        };
        shape.iter().enumerate().rev().map(each).collect()
    }

    #[test]
    fn tiles_keep_their_budget_and_use_much_of_it() {
        let lens = [2, 3, 7, 33, 100, 1009];
        for number in 0..lens.len().pow(3) * 15 {
            let [a, b, c] = [1, 6, 36].map(|weight| lens[number / 15 / weight % 6]);
            let (shape, reduced) = ([20_000, a, b, c], 1 + number % 15);
            for size in [1, 2, 4, 8] {
                let budget = Budget { slots: 512, steps: 32, elements: 16_384 / size, shares: 512 };
                let tile =
                    Tile::new(loops(&shape, reduced), Sizes { input: size, second: 0, output: 8 }, budget);
                let (slots, steps) = (tile.slots(), tile.steps());
                assert!(slots <= 512 && steps <= 32 && slots * steps <= budget.elements, "{tile:?}");
                assert!(
                    slots * steps > budget.elements / 5,
                    "{shape:?} over {reduced:#b} of {size}: {tile:?}"
                );
                let whole = tile.shares() == 1 && tile.product(true, Side::tiles) == 1;
                assert!(whole || tile.product(false, |side| side.steps) == 1, "{tile:?}");
            }
        }
    }

    #[test]
    fn slots_that_shares_may_not_have_go_to_other_slices() {
        let sizes = Sizes { input: 4, second: 0, output: 4 };
        for shares in [1, 4, 32, 512] {
            let budget = Budget { slots: 512, steps: 32, elements: 4096, shares };
            let tile = Tile::new(loops(&[1024, 8192], 0b10), sizes, budget);
            assert_eq!((tile.shares(), tile.slots(), tile.steps()), (shares, 512, 8));
        }
    }
}
