// The shape of a launch's tiles, and where their slots and steps are. src/tiling.rs mirrors the structs.
//
// A tile is a box of the view, arranged as slots by steps; core's `backend::Tile` explains how it is chosen. An element's
// offset in any operand is the sum of three: its tile's `Corner`, its slot's place and its step's.
#pragma once

#include "params.cuh"

#define TILED

constexpr u32 TILE_THREADS = 128;
constexpr u32 THREAD_SLOTS = 4;
constexpr u32 MOST_SLOTS = TILE_THREADS * THREAD_SLOTS;
// A step is a bit of a word.
constexpr u32 MOST_STEPS = 32;

// The first three count bytes. The second operand is a mask, or the right side of an elementwise operation.
struct Offsets {
    i64 input, second, output, slice, index;
};

// A number below 2^15, and what divides by it.
struct Radix {
    u32 value, magic;

    // Takes the lowest digit from `number`, which is below 2^16.
    INLINE u32 take_digit(u32& number) const {
        const u32 whole = number;
        number = __umulhi(2 * whole, magic);
        return whole - number * value;
    }
};

// A tile's share of one loop. Sides are in the order of the slots, innermost first.
struct Side {
    Offsets strides;
    u32 tiles, unused;
    i32 input_pitch, second_pitch;  // the strides in shared memory
    Radix slots;
    u16 steps;
    u16 step_weight;  // the steps inside this side's. Those of reduced sides are innermost, in the order of the indices.
    u32 cell_weight;  // what a slot adds to the cell in which it is merged
    u32 digit_shift;  // where a slot's digit is in `Slots::digits`
    // In the last tile, the first `edge_slots` slots have the steps `longer` within the loop, and the others `shorter`.
    u32 edge_slots, longer, shorter;
};

// A loop over the rows of an operand's part of a tile.
struct RowLoop {
    i64 stride;
    Radix rows;
    u32 pitch, unused;
};

// How an operand's part of a tile is copied to shared memory; see memory/tile_stage.cuh.
struct Staged {
    u64 span_start, span_len;  // the bytes that may be read
    i64 lowest;                // from the tile's corner to its lowest byte
    u64 reach;                 // from there to past its highest
    u32 row_bytes;
    Radix row_vectors;
    u32 vectors, first_round, end_round;
    u32 start, corner;  // where its lowest byte and its corner are in shared memory
    u32 loop_count, unused;
    RowLoop loops[11];
};

struct Tiling {
    Offsets origin;
    u32 kept_tiles, reduced_tiles;  // their product is below 2^31
    // Of a bit mask: from word to word, in global and in shared memory.
    i64 word_stride;
    i32 word_pitch;
    u32 slots, steps;
    u32 slice_steps;  // the steps that a slot takes along one slice
    Radix shares;     // the slots of one slice
    u32 cell_pitch;   // from one share's cells to the next one's
    u32 carried;      // where the totals that segments carry are, in shared memory
    // A bit for each side: the reduced ones, those with several tiles, and those whose last tile reaches past the loop.
    u32 reduced_sides, cuts, ragged;
    u32 side_count, shared_bytes, unused;
    // Each step's offset in the staged input and second operand. As arguments, they are added to an address for free.
    short staged_steps[2][MOST_STEPS];
    Staged staged[2];
    Side sides[17];
};

// Where a tile starts, and a bit for each side along which it is the last.
struct Corner {
    Offsets at;
    u32 last;

    // Goes to tile `number` along the sides `cuts`.
    INLINE void move(const Tiling& t, u32 cuts, u32 number) {
#pragma unroll 1
        for (last &= ~cuts; cuts; cuts &= cuts - 1) {
            const u32 which = __ffs(cuts) - 1;
            const Side& side = t.sides[which];
            const u32 outer = cuts & cuts - 1 ? number / side.tiles : 0, tile = number - outer * side.tiles;
            const i64 start = u64(tile) * (side.slots.value * side.steps);
            at.input += start * side.strides.input;
            at.second += start * side.strides.second;
            at.output += start * side.strides.output;
            at.slice += start * side.strides.slice;
            at.index += start * side.strides.index;
            last |= u32(tile + 1 == side.tiles) << which;
            number = outer;
        }
    }
};

// The offsets of N slots or steps from a tile's corner.
template <u32 N> struct Places {
    i64 output[N], slice[N], index[N];

    INLINE void set(u32 n, const Offsets& offsets) { output[n] = offsets.output, slice[n] = offsets.slice, index[n] = offsets.index; }
};

// Goes `count` elements along a side. The offsets of the input and the second operand are in shared memory.
INLINE void advance(Offsets& offsets, const Side& side, u32 count) {
    offsets.input += i32(count) * side.input_pitch;
    offsets.second += i32(count) * side.second_pitch;
    offsets.output += count * side.strides.output;
    offsets.slice += count * side.strides.slice;
    offsets.index += count * side.strides.index;
}

struct Steps : Places<MOST_STEPS> {
    // The last warp does it, since the first has other work.
    INLINE void fill(const Tiling& t) {
        const u32 step = TILE_THREADS - 1 - threadIdx.x;
        if (step >= t.steps) return;
        Offsets sum{};
#pragma unroll 1
        for (u32 which = 0; which < t.side_count; ++which) {
            const Side& side = t.sides[which];
            if (side.steps > 1) advance(sum, side, step / side.step_weight % side.steps * side.slots.value);
        }
        set(step, sum);
    }
};

struct Slots : Places<MOST_SLOTS> {
    short input[MOST_SLOTS], second[MOST_SLOTS];
    u16 cell[MOST_SLOTS];
    u16 digits[MOST_SLOTS];  // the slot's coordinate along each side

    // Each thread fills in N. A slot past the last is a copy of it, which has no steps.
    template <u32 N = THREAD_SLOTS> INLINE void fill(const Tiling& t) {
        Offsets sums[N] = {};
        u32 rest[N], own_cells[N] = {}, own_digits[N] = {};
#pragma unroll
        for (u32 n = 0; n < N; ++n) rest[n] = least(threadIdx.x + n * TILE_THREADS, t.slots - 1);
#pragma unroll 1
        for (u32 which = 0; which < t.side_count; ++which) {
            const Side& side = t.sides[which];
            if (side.slots.value == 1) continue;
#pragma unroll
            for (u32 n = 0; n < N; ++n) {
                const u32 digit = side.slots.take_digit(rest[n]);
                own_cells[n] += digit * side.cell_weight;
                own_digits[n] |= digit << side.digit_shift;
                advance(sums[n], side, digit);
            }
        }
#pragma unroll
        for (u32 n = 0; n < N; ++n) {
            const u32 slot = threadIdx.x + n * TILE_THREADS;
            set(slot, sums[n]);
            input[slot] = sums[n].input, second[slot] = sums[n].second, cell[slot] = own_cells[n], digits[slot] = own_digits[n];
        }
    }

    // For some slots, a bit for each step that lies within the kept loops, or within the reduced ones.
    template <u32 N> INLINE void within(const Tiling& t, u32 edges, u32 first_slot, u32 (&kept)[N], u32 (&reduced)[N]) const {
#pragma unroll
        for (u32 n = 0; n < N; ++n) kept[n] = reduced[n] = first_slot + n * TILE_THREADS < t.slots ? ~0u : 0;
#pragma unroll 1
        for (; edges; edges &= edges - 1) {
            const Side& side = t.sides[__ffs(edges) - 1];
            const u32 digit_mask = (1 << 32 - __clz(side.slots.value - 1)) - 1, longer = side.longer, shorter = side.shorter;
            const u32 if_reduced = t.reduced_sides & edges & -edges ? ~0u : 0;
#pragma unroll
            for (u32 n = 0; n < N; ++n) {
                const u32 digit = digits[first_slot + n * TILE_THREADS] >> side.digit_shift & digit_mask;
                const u32 steps = digit < side.edge_slots ? longer : shorter;
                kept[n] &= steps | if_reduced;
                reduced[n] &= steps | ~if_reduced;
            }
        }
    }
};
