//! The tiles of one dispatch, as the tables that `shaders/traversals/tile_places.wgsl` reads.
//!
//! Core's [`Tile`] decides how many slots and steps each loop gets.

use argreduce_core::backend::{self, Budget, Sizes, Tile};

use crate::nest::{Field, Loop, Nest, Offsets};
use crate::params::{Cut, Params, Side, Step};

/// A loop, and a tile's share of it.
#[derive(Clone, Copy)]
struct Share {
    along: Loop,
    reduced: bool,
    slots: u64,
    steps: u64,
}

impl Share {
    fn tiles(&self) -> u64 {
        self.along.len.div_ceil(self.slots * self.steps).max(1)
    }

    /// What is left of the loop for the last tile.
    fn rest(&self) -> u64 {
        self.along.len - (self.tiles() - 1) * self.slots * self.steps
    }

    fn is_cut(&self) -> bool {
        self.along.len != self.slots * self.steps
    }
}

/// The shape of a dispatch's tiles, with the loops in the order of the input's memory.
pub(crate) struct Tiling(Vec<Share>);

impl Tiling {
    /// Plans tiles in which a slot takes one slice or, along the first kept loop that has more, up to `slices`.
    pub(crate) fn new(
        across: &Nest,
        along: Option<&Nest>,
        sizes: Sizes,
        budget: Budget,
        slices: u64,
    ) -> Self {
        let reduced = along.into_iter().flat_map(|along| &along.loops).map(|&each| (each, true));
        let loops: Vec<_> = across.loops.iter().map(|&each| (each, false)).chain(reduced).collect();
        // The planner has no use for slices' numbers, so that field says which loop a side is of.
        let for_planner = |(number, &(each, reduced)): (usize, &(Loop, bool))| {
            let [input, second, output] =
                [Field::Input, Field::Second, Field::Output].map(|field| each.strides[field] as isize);
            let strides = backend::Offsets { input, second, output, slice: number as isize, index: 0 };
            backend::Loop { len: each.len as usize, reduced, strides }
        };
        let (tile, mut slices) =
            (Tile::new(loops.iter().enumerate().map(for_planner), sizes, budget), slices);
        let share = |side: &backend::Side| {
            let ((along, reduced), slots) = (loops[side.along.strides.slice as usize], side.slots as u64);
            let steps = match reduced {
                true => side.steps as u64,
                false if slots < along.len => {
                    std::mem::replace(&mut slices, 1).min(along.len.div_ceil(slots))
                }
                false => 1,
            };
            Share { along, reduced, slots, steps }
        };
        Self(tile.sides().iter().map(share).collect())
    }

    fn product(&self, reduced: bool, factor: impl Fn(&Share) -> u64) -> u64 {
        self.0.iter().filter(|share| share.reduced == reduced).map(factor).product()
    }

    /// The tiles along the reduced loops, or along the kept ones.
    pub(crate) fn tiles(&self, reduced: bool) -> u64 {
        self.product(reduced, Share::tiles)
    }

    /// Fills the tables of `params`.
    pub(crate) fn describe(&self, params: &mut Params) {
        let steps = self.steps(true);
        let kept_steps = self.steps(false);
        for (step, (offsets, _)) in params.steps.iter_mut().zip(&steps) {
            let [input, second, index] =
                [Field::Input, Field::Second, Field::Index].map(|field| offsets[field] as u32);
            *step = Step { input, second, index, padding: 0 };
        }
        params.live_steps = (1 << steps.len()) - 1;
        params.column = kept_steps.get(1).map(|(offsets, _)| offsets.place(0)).unwrap_or_default();

        let numbers = || 0..self.0.len();
        let cuts_of = |reduced| {
            numbers().filter(move |&number| self.0[number].reduced == reduced && self.0[number].is_cut())
        };
        let cuts: Vec<_> = cuts_of(true).chain(cuts_of(false)).collect();
        for (cut, &number) in params.cuts.iter_mut().zip(&cuts) {
            let share = self.0[number];
            let live = |count: u64| {
                let steps = if share.reduced { &steps } else { &kept_steps };
                steps
                    .iter()
                    .rfold(0, |bits, (_, coordinates)| bits << 1 | u32::from(coordinates[number] < count))
            };
            let (strides, whole) =
                (share.along.strides.times((share.slots * share.steps) as i64), share.rest() / share.slots);
            *cut = Cut {
                strides: strides.place(share.tiles()),
                live: live(whole),
                longer_live: live(whole + 1),
                padding: [0; 2],
            };
        }
        (params.reduced_cuts, params.all_cuts) = (cuts_of(true).count() as u32, cuts.len() as u32);
        params.live_slices = (1 << kept_steps.len()) - 1;

        // Cells are in the order of the slots that write, with one such row for each share.
        let reading: Vec<_> = numbers().filter(|&number| self.0[number].slots > 1).collect();
        let mut by_cell = reading.clone();
        by_cell.sort_by_key(|&number| {
            (self.0[number].reduced, self.0[number].along.strides[Field::Output].unsigned_abs())
        });
        let writing = by_cell.iter().filter(|&&number| !self.0[number].reduced);
        for (side, &number) in params.sides.iter_mut().zip(reading.iter().chain(writing.clone())) {
            let share = self.0[number];
            *side = Side {
                strides: share.along.strides.place(share.slots),
                reciprocal: (1_u32 << 16).div_ceil(share.slots as u32),
                longer: (share.rest() % share.slots) as u32,
                cut_bit: cuts.iter().position(|&cut| cut == number).map_or(0, |cut| 1 << cut),
                cell_stride: by_cell
                    .iter()
                    .take_while(|&&other| other != number)
                    .map(|&other| self.0[other].slots as u32)
                    .product(),
            };
        }
        (params.reading_sides, params.writing_sides) = (reading.len() as u32, writing.clone().count() as u32);
        [params.shares, params.tile_slices] =
            [true, false].map(|reduced| self.product(reduced, |share| share.slots) as u32);
        params.regroups = u32::from(!writing.eq(&reading));
    }

    /// The offsets of each step along the reduced loops, or the kept ones, and how far along each loop it is. They are in the
    /// order of their indices.
    fn steps(&self, reduced: bool) -> Vec<(Offsets, Vec<u64>)> {
        let mut steps = vec![(Offsets::default(), vec![0; self.0.len()])];
        for (number, share) in self.0.iter().enumerate().filter(|(_, share)| share.reduced == reduced) {
            for (step, earlier) in (1..share.steps)
                .flat_map(|step| (0..steps.len()).map(move |earlier| (step, earlier)))
                .collect::<Vec<_>>()
            {
                let (offsets, mut coordinates) = steps[earlier].clone();
                coordinates[number] = step;
                steps.push((offsets + share.along.strides.times((step * share.slots) as i64), coordinates));
            }
        }
        steps.sort_by_key(|(offsets, _)| if reduced { offsets[Field::Index] } else { 0 });
        steps
    }
}
