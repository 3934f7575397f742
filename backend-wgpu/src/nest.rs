//! Loops over all operands at once, and cutting them into pieces that fit a binding.
//!
//! Core gives each operand a walk of its own. Here they become one [`Nest`] whose loops have a stride for
//! every operand, so that a piece of it is a box in all of them, whatever their layouts. Halving the loop that
//! reaches farthest then makes any operand fit, in few pieces.

use std::ops::{Add, Index, IndexMut};

use argreduce_core::backend::Walk;

use crate::params::Place;

/// What a loop steps through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    Input,
    Output,
    Values,
    /// A mask, or the right side of an elementwise operation.
    Second,
    Lengths,
    /// A slice's number in its batch, or a result's in its slice. In a gather, where the given index is.
    Number,
    /// The index that a position has for the caller.
    Index,
}

/// An offset, or a stride, for each [`Field`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Offsets([i64; 7]);

impl Offsets {
    pub(crate) fn times(self, steps: i64) -> Self {
        Self(self.0.map(|stride| stride * steps))
    }

    /// Shaders compute modulo 2<sup>32</sup>, which is exact for whatever lands in a binding.
    pub(crate) fn place(self, len: u64) -> Place {
        Place { offsets: self.0.map(|offset| offset as u32), len: len as u32 }
    }
}

impl Add for Offsets {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|field| self.0[field] + other.0[field]))
    }
}

impl Index<Field> for Offsets {
    type Output = i64;

    fn index(&self, field: Field) -> &i64 {
        &self.0[field as usize]
    }
}

impl IndexMut<Field> for Offsets {
    fn index_mut(&mut self, field: Field) -> &mut i64 {
        &mut self.0[field as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Loop {
    pub(crate) len: u64,
    pub(crate) strides: Offsets,
}

impl Loop {
    pub(crate) fn place(self) -> Place {
        self.strides.place(self.len)
    }

    /// From the first step to the last.
    fn travel(self, field: Field) -> i64 {
        self.strides[field] * self.len.saturating_sub(1) as i64
    }
}

/// How far a piece may reach: its last step is at most `room` from its first in `field`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limit {
    pub(crate) field: Field,
    pub(crate) room: u64,
}

/// One or more nested loops, outermost first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Nest {
    pub(crate) origin: Offsets,
    pub(crate) loops: Vec<Loop>,
}

impl Nest {
    /// The fewest loops that make all of these walks over `steps` steps.
    pub(crate) fn new<'a>(steps: usize, walks: impl Iterator<Item = (Field, Walk<'a>)> + Clone) -> Self {
        let loops = Walk::common(steps, walks.clone().map(|(_, walk)| walk)).map(|(len, seam)| {
            let mut strides = Offsets::default();
            for (field, walk) in walks.clone().filter(|_| seam < steps) {
                strides[field] = walk.at(seam) as i64;
            }
            Loop { len: len as u64, strides }
        });
        Self { origin: Offsets::default(), loops: loops.collect() }
    }

    pub(crate) fn single(len: u64, strides: Offsets) -> Self {
        Self { origin: Offsets::default(), loops: vec![Loop { len, strides }] }
    }

    pub(crate) fn steps(&self) -> u64 {
        self.loops.iter().map(|each| each.len).product()
    }

    pub(crate) fn inner(&self) -> Loop {
        self.loops[self.loops.len() - 1]
    }

    /// The lowest offset that a step has in `field`.
    pub(crate) fn lowest(&self, field: Field) -> i64 {
        self.origin[field] + self.loops.iter().map(|each| each.travel(field).min(0)).sum::<i64>()
    }

    /// From the lowest offset to the highest.
    pub(crate) fn reach(&self, field: Field) -> u64 {
        self.loops.iter().map(|each| each.travel(field).unsigned_abs()).sum()
    }

    /// Makes [`Field::Number`] count the steps.
    pub(crate) fn numbered(mut self) -> Self {
        self.origin[Field::Number] = 0;
        self.loops.iter_mut().rfold(1, |inside, each| {
            each.strides[Field::Number] = inside;
            inside * each.len as i64
        });
        self
    }

    /// The same loops with only some fields, each of which moves from the first of a pair to the second.
    pub(crate) fn renamed(&self, fields: &[(Field, Field)]) -> Self {
        let rename = |old: Offsets| {
            let mut new = Offsets::default();
            fields.iter().for_each(|&(from, to)| new[to] = old[from]);
            new
        };
        let loops = self.loops.iter().map(|each| Loop { strides: rename(each.strides), ..*each });
        Self { origin: rename(self.origin), loops: loops.collect() }
    }

    /// The first `len` steps of one loop, and the rest.
    pub(crate) fn split(&self, level: usize, len: u64) -> [Self; 2] {
        let (mut first, mut rest) = (self.clone(), self.clone());
        first.loops[level].len = len;
        rest.loops[level].len -= len;
        rest.origin = rest.origin + self.loops[level].strides.times(len as i64);
        [first, rest]
    }

    /// Pieces, in order, that have at most `max_steps` steps and keep every limit.
    pub(crate) fn cut(&self, max_steps: u64, limits: &[Limit]) -> Vec<Self> {
        self.pieces(max_steps, limits).collect()
    }

    /// The pieces of [`cut`](Self::cut), one at a time.
    pub(crate) fn pieces(&self, max_steps: u64, limits: &[Limit]) -> impl Iterator<Item = Self> {
        let mut waiting = vec![self.clone()];
        std::iter::from_fn(move || {
            let mut piece = waiting.pop()?;
            while let Some(level) = piece.level_to_halve(max_steps, limits) {
                // Long loops are cut between vectors.
                let half = piece.loops[level].len.div_ceil(2);
                let [first, rest] =
                    piece.split(level, if half > 16 { half.next_multiple_of(16) } else { half });
                waiting.push(rest);
                piece = first;
            }
            Some(piece)
        })
    }

    fn level_to_halve(&self, max_steps: u64, limits: &[Limit]) -> Option<usize> {
        if let Some(limit) = limits.iter().find(|limit| self.reach(limit.field) > limit.room) {
            return (0..self.loops.len())
                .max_by_key(|&level| self.loops[level].travel(limit.field).unsigned_abs());
        }
        self.loops.iter().position(|each| each.len > 1).filter(|_| self.steps() > max_steps)
    }
}
