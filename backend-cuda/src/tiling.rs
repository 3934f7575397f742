//! A launch's tiles, as the kernels are told of them. `kernels/tiling.cuh` mirrors the structs, and says what each field
//! means.
//!
//! Tiles are planned at each launch, since only then are the strides of the output and of a mask known.

use argreduce_core::backend::{self, Budget, Nest, Sizes, Tile};
use argreduce_core::{Error, MAX_RANK, Result};
use arrayvec::ArrayVec;

use crate::tuning;

/// `TILE_THREADS`, `MOST_SLOTS` and `MOST_STEPS` of `kernels/tiling.cuh`.
pub(crate) const TILE_THREADS: usize = 128;
pub(crate) const MOST_SLOTS: usize = 4 * TILE_THREADS;
pub(crate) const MOST_STEPS: usize = 32;

/// Kernels count tiles in 32 bits, and some past the last.
const MOST_TILES: u64 = 1 << 31;

/// `HELD` of `kernels/memory/tile_stage.cuh`.
const HELD: usize = 9;

/// The most dynamic shared memory of a block. With its tables, that stays under the 48 KiB that any block may have.
pub(crate) const SHARED_BYTES: usize = 26_112;

/// The most of that for a staged tile. The rest is for the totals that segments carry.
pub(crate) const STAGED_BYTES: usize = 20 << 10;

type Sides = ArrayVec<backend::Side, { MAX_RANK + 1 }>;

#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Offsets([i64; 5]);

#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Radix {
    value: u32,
    magic: u32,
}

impl Radix {
    fn new(value: usize) -> Self {
        Self { value: value as u32, magic: (1_u32 << 31).div_ceil(value as u32) }
    }
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Side {
    strides: Offsets,
    tiles: u32,
    unused: u32,
    pitches: [i32; 2],
    slots: Radix,
    steps: u16,
    step_weight: u16,
    cell_weight: u32,
    digit_shift: u32,
    edge_slots: u32,
    longer: u32,
    shorter: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
struct RowLoop {
    stride: i64,
    rows: Radix,
    pitch: u32,
    unused: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Staged {
    span_start: u64,
    span_len: u64,
    lowest: i64,
    reach: u64,
    row_bytes: u32,
    row_vectors: Radix,
    vectors: u32,
    first_round: u32,
    end_round: u32,
    start: u32,
    corner: u32,
    loop_count: u32,
    unused: u32,
    /// Each has two rows or more, and there are fewer than 2<sup>11</sup> vectors.
    loops: [RowLoop; 11],
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) struct Tiling {
    origin: Offsets,
    pub(crate) kept_tiles: u32,
    pub(crate) reduced_tiles: u32,
    word_stride: i64,
    word_pitch: i32,
    slots: u32,
    pub(crate) steps: u32,
    slice_steps: u32,
    shares: Radix,
    cell_pitch: u32,
    /// Where the totals that segments carry are, in shared memory.
    carried: u32,
    reduced_sides: u32,
    cuts: u32,
    ragged: u32,
    side_count: u32,
    /// The dynamic shared memory of a block.
    pub(crate) shared_bytes: u32,
    unused: u32,
    staged_steps: [[i16; MOST_STEPS]; 2],
    staged: [Staged; 2],
    sides: [Side; MAX_RANK + 1],
}

impl Tiling {
    pub(crate) fn shares(&self) -> usize {
        self.shares.value as usize
    }

    /// About what fraction of the tiles reach past the end of a reduced loop.
    pub(crate) fn fraction_at_an_edge(&self) -> f32 {
        let ragged = self.ragged & self.reduced_sides;
        let sides = self.sides.iter().enumerate().filter(|(number, _)| ragged >> number & 1 == 1);
        sides.map(|(_, side)| 1.0 / side.tiles as f32).fold(0.0, f32::max)
    }

    /// The bytes of the runs in which the input is read.
    pub(crate) fn run_bytes(&self) -> usize {
        self.staged[0].row_bytes as usize
    }
}

/// What tiles depend on besides the loops.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tiler {
    /// A bit mask's `second` is 0, as it has no bytes for each element.
    pub(crate) sizes: Sizes,
    pub(crate) budget: Budget,
    /// The bytes of an accumulator with its count.
    pub(crate) total_bytes: usize,
    pub(crate) segmented: bool,
}

/// The memory of a launch.
#[derive(Clone, Copy)]
pub(crate) struct Bases {
    /// The addresses of the input, the second operand and the output. That of an absent one is 0.
    pub(crate) addresses: [u64; 3],
    /// Of a bit mask: the words from one along the axis to the next.
    pub(crate) word_stride: Option<isize>,
}

impl Tiler {
    /// The same, for tiles with at most so many `shares`.
    pub(crate) fn with_shares(self, shares: usize) -> Self {
        Self { budget: Budget { shares, ..self.budget }, ..self }
    }

    /// The largest tiles that can be staged.
    pub(crate) fn plan(&self, nest: &Nest, bases: Bases) -> Result<Tiling> {
        let mut budget = self.budget;
        loop {
            let tile = Tile::new(nest.loops().iter().copied(), self.sizes, budget);
            let mut tiling = Tiling::default();
            let sides = self.in_slot_order(&tile);
            let (rounds, bytes) = self.stage(&mut tiling, &sides, nest, bases);
            if rounds <= HELD && bytes <= STAGED_BYTES {
                if sides.iter().map(|side| side.tiles() as u64).product::<u64>() >= MOST_TILES {
                    return Err(Error::Unsupported("a view of 2^31 tiles or more on CUDA".into()));
                }
                self.describe(&mut tiling, &sides, nest, bases, bytes);
                return Ok(tiling);
            }
            let elements = tile.slots() * tile.steps();
            let smaller = (elements * HELD / rounds).min(elements * STAGED_BYTES / bytes);
            budget.elements = smaller.min(elements * 15 / 16).max(1);
        }
    }

    /// Neighbouring threads read neighbouring elements, unless each writes a result for every few that it reads: then
    /// they write neighbouring results.
    fn in_slot_order(&self, tile: &Tile) -> Sides {
        let mut sides: Sides = tile.sides().iter().copied().collect();
        if self.segmented {
            for side in &mut sides {
                (side.slots, side.steps) =
                    if side.along.reduced { (1, side.extent()) } else { (side.slots, 1) };
            }
            let axis = sides.iter().position(|side| side.along.reduced).expect("a nest has a reduced loop");
            sides[axis..].rotate_left(1);
        } else if tile.shares() == 1 && tile.product(true, backend::Side::tiles) == 1 {
            sides.sort_unstable_by_key(|side| side.along.strides.output.unsigned_abs());
        }
        sides
    }

    fn second_size(&self, bases: Bases) -> usize {
        if bases.word_stride.is_some() { size_of::<u32>() } else { self.sizes.second }
    }

    /// Lays both operands out in shared memory. Gives the rounds of vectors, and the bytes, that they take.
    fn stage(&self, tiling: &mut Tiling, sides: &Sides, nest: &Nest, bases: Bases) -> (usize, usize) {
        let (mut rounds, mut bytes) = (0, 0);
        for operand in (0..2).filter(|&operand| operand == 0 || bases.addresses[1] != 0) {
            let size = [self.sizes.input, self.second_size(bases)][operand];
            let extent = |side: &backend::Side| match bases.word_stride {
                Some(stride) if operand == 1 && side.along.reduced => {
                    Extent::of_words(side, stride, self.segmented)
                }
                _ => Extent::of(side, [side.along.strides.input, side.along.strides.second][operand], size),
            };
            let extents: ArrayVec<_, { MAX_RANK + 1 }> = sides.iter().map(extent).collect();
            let mut pitches = [0; MAX_RANK + 1];
            let staged = &mut tiling.staged[operand];
            bytes = staged.lay_out(&extents, size, bytes, &mut pitches);
            staged.first_round = rounds as u32;
            rounds += (staged.vectors as usize).div_ceil(TILE_THREADS);
            staged.end_round = rounds as u32;

            let origin = [nest.origin.input, nest.origin.second][operand] as i64 * size as i64;
            let travels = extents.iter().map(|extent| (extent.loop_len as i64 - 1) * extent.stride);
            let below: i64 = travels.clone().map(|travel| travel.min(0)).sum();
            staged.span_start = bases.addresses[operand].wrapping_add_signed(origin + below);
            let is_empty = extents.iter().any(|extent| extent.loop_len == 0);
            staged.span_len =
                if is_empty { 0 } else { travels.map(i64::unsigned_abs).sum::<u64>() + size as u64 };

            for ((side, planned), pitch) in tiling.sides.iter_mut().zip(sides).zip(pitches) {
                match bases.word_stride {
                    Some(_) if operand == 1 && planned.along.reduced => tiling.word_pitch = pitch,
                    _ => side.pitches[operand] = pitch,
                }
            }
        }
        (rounds, bytes)
    }

    /// Fills in all but the staging, which takes `staged_bytes`.
    fn describe(&self, tiling: &mut Tiling, sides: &Sides, nest: &Nest, bases: Bases, staged_bytes: usize) {
        let scales = [self.sizes.input, self.second_size(bases), self.sizes.output, 1, 1];
        let scaled = |backend::Offsets { input, second, output, slice, index }| {
            let offsets = [input, second, output, slice, index];
            Offsets(std::array::from_fn(|n| offsets[n] as i64 * scales[n] as i64))
        };
        let of_kind = |reduced: bool| sides.iter().filter(move |side| side.along.reduced == reduced);
        let product =
            |reduced, factor: fn(&backend::Side) -> usize| of_kind(reduced).map(factor).product::<usize>();
        let (columns, shares) = (product(false, |side| side.slots), product(true, |side| side.slots));
        let slice_steps = product(true, |side| side.steps);
        // An odd pitch keeps the shares of a slice on different banks.
        let cell_pitch = columns | 1;

        tiling.origin = scaled(nest.origin);
        tiling.origin.0.iter_mut().zip(bases.addresses).for_each(|(offset, base)| *offset += base as i64);
        [tiling.kept_tiles, tiling.reduced_tiles] =
            [false, true].map(|reduced| product(reduced, backend::Side::tiles) as u32);
        tiling.word_stride = 4 * bases.word_stride.unwrap_or(0) as i64;
        (tiling.slots, tiling.shares, tiling.cell_pitch) =
            ((columns * shares) as u32, Radix::new(shares), cell_pitch as u32);
        (tiling.steps, tiling.slice_steps) =
            ((slice_steps * product(false, |side| side.steps)) as u32, slice_steps as u32);
        (tiling.side_count, tiling.carried) = (sides.len() as u32, staged_bytes as u32);
        tiling.shared_bytes = match (self.segmented, shares) {
            (true, _) => staged_bytes + 2 * columns * self.total_bytes,
            (false, 1) => staged_bytes,
            (false, _) => staged_bytes.max(shares * cell_pitch * self.total_bytes),
        } as u32;

        let (mut cell_weights, mut kept_steps, mut digit_shift) = ([1, cell_pitch], slice_steps, 0);
        for (number, (side, planned)) in tiling.sides.iter_mut().zip(sides).enumerate() {
            let backend::Side { along, slots, steps } = *planned;
            let inner = of_kind(true).filter(|other| other.along.strides.index < along.strides.index);
            let step_weight =
                if along.reduced { inner.map(|other| other.steps).product() } else { kept_steps };
            let cell_weight = &mut cell_weights[usize::from(along.reduced)];
            // What the last tile has of the loop, and the steps whose digit along this side is below a count.
            let left = along.len - (planned.tiles() - 1) * planned.extent();
            let below = |count: usize| {
                let turn = ((1_u64 << (count.min(steps) * step_weight).min(MOST_STEPS)) - 1) as u32;
                (0..MOST_STEPS).step_by(steps * step_weight).fold(0, |bits, first| bits | turn << first)
            };
            let is_ragged = left < planned.extent();
            *side = Side {
                tiles: planned.tiles() as u32,
                unused: 0,
                strides: scaled(along.strides),
                pitches: side.pitches,
                slots: Radix::new(slots),
                steps: steps as u16,
                step_weight: step_weight as u16,
                cell_weight: *cell_weight as u32,
                digit_shift,
                edge_slots: (left % slots) as u32,
                longer: if is_ragged { below(left / slots + 1) } else { 0 },
                shorter: if is_ragged { below(left / slots) } else { 0 },
            };
            if steps > 1 {
                for (offsets, pitch) in tiling.staged_steps.iter_mut().zip(side.pitches) {
                    for (chunk, digit) in offsets.chunks_mut(step_weight).zip((0..steps).cycle()) {
                        let more = ((digit * slots) as i32 * pitch) as i16;
                        chunk.iter_mut().for_each(|offset| *offset = offset.wrapping_add(more));
                    }
                }
            }
            *cell_weight *= slots;
            kept_steps *= if along.reduced { 1 } else { steps };
            digit_shift += slots.next_power_of_two().ilog2();
            tiling.reduced_sides |= u32::from(along.reduced) << number;
            tiling.cuts |= u32::from(planned.tiles() > 1) << number;
            tiling.ragged |= u32::from(is_ragged) << number;
        }
    }
}

/// One side of an operand's part of a tile.
#[derive(Clone, Copy)]
struct Extent {
    /// In bytes.
    stride: i64,
    /// The elements along the whole loop, those that are staged, and those that slots and steps can address.
    loop_len: usize,
    staged: usize,
    addressed: usize,
    slots: usize,
}

impl Extent {
    fn of(side: &backend::Side, stride: isize, size: usize) -> Self {
        let (loop_len, addressed) = (side.along.len, side.extent());
        let stride = stride as i64 * size as i64;
        Self { stride, loop_len, staged: addressed.min(loop_len).max(1), addressed, slots: side.slots }
    }

    /// The words of a bit mask along the reduced loop, where a tile may start at any bit.
    fn of_words(side: &backend::Side, stride: isize, segmented: bool) -> Self {
        let starts_at_a_word = !segmented && (side.tiles() == 1 || side.extent().is_multiple_of(32));
        let addressed = (side.extent() + if starts_at_a_word { 0 } else { 31 }).div_ceil(32);
        let loop_len = side.along.len.div_ceil(32);
        // A tile that starts in the last word can still address the one after.
        let staged = if starts_at_a_word { addressed.min(loop_len).max(1) } else { addressed };
        Self { stride: 4 * stride as i64, loop_len, staged, addressed, slots: 1 }
    }
}

impl Staged {
    /// Lays out elements of `size` bytes from byte `first` of shared memory on, sets each side's pitch there, and gives
    /// the end. The `extents` are in the order of the slots.
    fn lay_out(&mut self, extents: &[Extent], size: usize, first: usize, pitches: &mut [i32]) -> usize {
        let mut order: ArrayVec<_, { MAX_RANK + 1 }> =
            (0..extents.len()).filter(|&n| extents[n].stride != 0 && extents[n].staged > 1).collect();
        order.sort_unstable_by_key(|&n| extents[n].stride.unsigned_abs());

        // A row takes in sides for as long as the gaps are small. But where a warp's lanes would be a multiple of 32
        // bytes apart and so meet on a few banks, it ends, and the next side gets a pitch that avoids that.
        let (mut row, mut in_row) = (size, 0);
        for (place, &n) in order.iter().enumerate() {
            let (stride, Extent { staged, slots, .. }) = (extents[n].stride.unsigned_abs(), extents[n]);
            let skipped =
                order[..place].iter().any(|&inner| inner > n || extents[inner].slots < extents[inner].staged);
            if stride > (row + tuning::LARGEST_GAP) as u64
                || (stride.is_multiple_of(32) && slots > 1 && skipped)
            {
                break;
            }
            (pitches[n], row, in_row) = (stride as i32, row + (staged - 1) * stride as usize, place + 1);
        }
        let row_vectors = (row + 16 - size).div_ceil(16);
        let (mut vectors, mut bytes) = (row_vectors, 16 * row_vectors);
        for (number, &n) in order[in_row..].iter().enumerate() {
            let (stride, rows) = (extents[n].stride.unsigned_abs(), extents[n].staged);
            let pitch = bytes + (stride as usize).wrapping_sub(bytes) % 16;
            let pitch = if pitch.is_multiple_of(32) { pitch + 16 } else { pitch };
            // A tile with more loops has too many vectors, and is planned again.
            if let Some(each) = self.loops.get_mut(number) {
                *each =
                    RowLoop { stride: stride as i64, rows: Radix::new(rows), pitch: pitch as u32, unused: 0 };
            }
            (pitches[n], vectors, bytes) =
                (pitch as i32, vectors * rows, (pitch * rows).next_multiple_of(16));
        }

        // A loop that runs backwards has the corner at its far end. Steps past a loop's end are read, but don't count.
        let (mut corner, mut before, mut after) = (0, 0, 0);
        self.reach = size as u64;
        for n in order.iter().copied() {
            let (Extent { stride, staged, addressed, .. }, pitch) = (extents[n], pitches[n] as usize);
            self.reach += (staged as u64 - 1) * stride.unsigned_abs();
            if stride < 0 {
                self.lowest += (staged as i64 - 1) * stride;
                (corner, before, pitches[n]) =
                    (corner + (staged - 1) * pitch, before + (addressed - staged) * pitch, -pitches[n]);
            } else {
                after += (addressed - staged) * pitch;
            }
        }
        let start = first + before.next_multiple_of(16);
        (self.start, self.corner, self.loop_count) =
            (start as u32, (start + corner) as u32, (order.len() - in_row) as u32);
        (self.row_bytes, self.row_vectors, self.vectors) =
            (row as u32, Radix::new(row_vectors), vectors as u32);
        start + (bytes + after).next_multiple_of(16) + 16
    }
}
