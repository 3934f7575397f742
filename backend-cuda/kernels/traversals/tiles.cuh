// Tiles: the traversal for any strides, masks and lengths.
//
// A block stays on its multiprocessor, and takes one *item* after another: the tiles that cover some slices. It stages
// each tile in shared memory, and each thread takes its four slots through the tile's steps. After an item's last tile,
// slots that share a slice are merged through shared memory.
//
// Where items are too few to fill the device, each is split into `parts`, which take its tiles in turn. Their totals go
// to the workspace, and a second launch merges them.
#pragma once

#include "memory/tile_stage.cuh"
#include "traversals/totals.cuh"

// What a block does in one turn of its loop.
struct Turn {
    Offsets corner;
    u32 edges;  // a bit for each side along which the tile reaches past its loop
    u16 part;
    // Every item takes as many turns. A part that has a tile fewer fetches its last again, and takes nothing from it.
    bool idle;

    static INLINE Turn of(const Params& p, const Tiling& t, u32 number) {
        const u32 items = number / u32(p.part_len), item = blockIdx.x + items * gridDim.x;
        const u32 part = p.parts > 1 ? item / t.kept_tiles : 0;
        const u32 tile = part + (number - items * u32(p.part_len)) * p.parts;
        Corner corner{t.origin, ~0u};
#pragma unroll 1
        for (u32 reduced = 0; reduced < 2; ++reduced) {
            const u32 along = !reduced ? item - part * t.kept_tiles : tile < t.reduced_tiles ? tile : tile - p.parts;
            corner.move(t, t.cuts & (reduced ? t.reduced_sides : ~t.reduced_sides), along);
        }
        return {corner.at, corner.last & t.ragged, u16(part), tile >= t.reduced_tiles};
    }
};

// The turns that a warp works out at once, for the whole block.
constexpr u32 PLANNED_TURNS = 16;

// The steps that a slot folds at once.
constexpr u32 GROUP_STEPS = 4;

// Clears the bits of those of a slice's steps that lengths or the mask exclude. Step 0 of them is step `first`.
INLINE void exclude(const Params& p, const Tiling& t, const Slots& slots, const Steps& steps, const Offsets& corner,
                    i32 staged_mask, u32 first, bool starts_item, u32 (&live)[THREAD_SLOTS]) {
    if (p.lengths.address) {
        // What each slot has of its slice's length, which is read at the first tile of an item.
        __shared__ i64 lengths[MOST_SLOTS];
        if (starts_item) {
            // All addresses come first, so that the loads travel together. A slot with no steps reads the corner's length.
            u64 addresses[THREAD_SLOTS];
#pragma unroll
            for (u32 n = 0; n < THREAD_SLOTS; ++n) {
                const i64 slice = live[n] ? slots.slice[threadIdx.x + n * TILE_THREADS] + steps.slice[first] : 0;
                addresses[n] = p.address(p.lengths, corner.slice + slice);
            }
#pragma unroll
            for (u32 n = 0; n < THREAD_SLOTS; ++n) {
                const u32 slot = threadIdx.x + n * TILE_THREADS;
                lengths[slot] = p.clamped(addresses[n]) - slots.index[slot];
            }
        }
#pragma unroll
        for (u32 n = 0; n < THREAD_SLOTS; ++n) {
            // With lengths there is one reduced loop, so a step adds `shares` to the index.
            const i64 left = lengths[threadIdx.x + n * TILE_THREADS] - corner.index;
            u32 count = u32(least<i64>(most<i64>(left, 0), MOST_STEPS * t.shares.value)) + t.shares.value - 1;
            t.shares.take_digit(count);
            live[n] &= u32((1ull << count) - 1);
        }
    }
    if (!p.mask.address) return;
    u32 kept[THREAD_SLOTS] = {};
    i32 mask[THREAD_SLOTS];
#pragma unroll
    for (u32 n = 0; n < THREAD_SLOTS; ++n) mask[n] = opaque(staged_mask + t.staged_steps[1][first] + slots.second[threadIdx.x + n * TILE_THREADS]);
    // From the last step down, so that each shifts its bit in: the top one of `word_of`.
    const auto each = [&](auto word_of) {
#pragma unroll 2
        for (u32 step = t.slice_steps; step-- > 0;) {
            const i32 offset = t.staged_steps[1][step];
#pragma unroll
            for (u32 n = 0; n < THREAD_SLOTS; ++n) kept[n] = __funnelshift_l(word_of(n, mask[n] + offset, step), kept[n], 1);
        }
    };
    if (p.has(BIT_MASK)) {
        u32 bits[THREAD_SLOTS];
#pragma unroll
        for (u32 n = 0; n < THREAD_SLOTS; ++n) bits[n] = u32(corner.index) % 32 + u32(slots.index[threadIdx.x + n * TILE_THREADS]);
        each([&](u32 n, i32 byte, u32 step) {
            const u32 bit = bits[n] + step * t.shares.value;
            return shared_at<u32>(byte + i32(bit / 32) * t.word_pitch) << ~bit % 32;
        });
    } else {
        each([&](u32, i32 byte, u32) { return -u32(shared_at<u8>(byte)); });
    }
#pragma unroll
    for (u32 n = 0; n < THREAD_SLOTS; ++n) live[n] &= kept[n];
}

// Takes the slots that start at `from` through one slice's steps. Unless they are `whole`, only the `live` ones count.
// `index_of` takes the number of one of those slots, and a step.
template <class Op, class IndexOf>
INLINE void take_steps(const Op& op, const Tiling& t, const i32 (&from)[THREAD_SLOTS], IndexOf index_of, bool whole,
                       const u32 (&live)[THREAD_SLOTS], typename Op::Partial (&partials)[THREAD_SLOTS]) {
    const auto lift = [&](u32 n, u32 step) {
        const auto element = shared_at<typename Op::Bits>(from[n] + t.staged_steps[0][step]);
        return op.lift(Vector::of(element), 0, place_for<Op>(step, index_of(n, step)));
    };
    u32 step = 0;
#pragma unroll 1
    for (; step + GROUP_STEPS <= t.slice_steps; step += GROUP_STEPS) {
#pragma unroll
        for (u32 n = 0; n < THREAD_SLOTS; ++n) {
            partials[n] = fold<GROUP_STEPS>(op, partials[n], [&](u32 more) { return lift(n, step + more); }, whole, live[n] >> step);
        }
    }
#pragma unroll 1
    for (; step < t.slice_steps; ++step) {
#pragma unroll
        for (u32 n = 0; n < THREAD_SLOTS; ++n) {
            const auto combined = op.combine(partials[n], lift(n, step));
            if (whole || live[n] >> step & 1) partials[n] = combined;
        }
    }
}

// Merges the totals of the slots that share a slice into that of the first. The others are then not `in_output`.
template <class Op, class T>
INLINE void merge_shares(const Op& op, const Tiling& t, const Slots& slots, T (&totals)[THREAD_SLOTS], u32 (&in_output)[THREAD_SLOTS]) {
    // The cells take the staged tile's place.
    T* const cells = reinterpret_cast<T*>(dynamic_shared);
    __syncthreads();
#pragma unroll
    for (u32 n = 0; n < THREAD_SLOTS; ++n) {
        const u32 slot = threadIdx.x + n * TILE_THREADS;
        if (slot < t.slots) cells[slots.cell[slot]] = totals[n];
    }
    merge_rows(op, cells, t.shares.value, t.cell_pitch);
#pragma unroll
    for (u32 n = 0; n < THREAD_SLOTS; ++n) {
        const u32 cell = slots.cell[threadIdx.x + n * TILE_THREADS];
        if (cell < t.cell_pitch) totals[n] = cells[cell];
        else in_output[n] = 0;
    }
}

// An item takes `p.part_len` turns.
template <class Op, bool MASKED = false> INLINE void tiles(const Params& p, const Tiling& t) {
    using T = Total<Op, MASKED>;
    const Op op(p);
    T* const parts = reinterpret_cast<T*>(p.workspace);
    if (p.has(MERGING)) {
        const MergeTeam team(p);
        const T total = team.merge(p, op, parts, 0, p.parts);
        if (team.finishes(p)) total.finish(op, p.output_of(team.slice));
        return;
    }

    __shared__ Turn turns[2 * PLANNED_TURNS];
    __shared__ Slots slots;
    __shared__ Steps steps;
    const auto plan_turns = [&](u32 first) {
        if (threadIdx.x < PLANNED_TURNS) turns[(first + threadIdx.x) % (2 * PLANNED_TURNS)] = Turn::of(p, t, first + threadIdx.x);
    };
    plan_turns(0);
    TileStage<1 + MASKED> stage(t);
    __syncthreads();
    stage.fetch(turns[0].corner);
    slots.fill(t);
    steps.fill(t);

    T totals[THREAD_SLOTS];
    typename Op::Partial partials[THREAD_SLOTS];
    u32 counts[THREAD_SLOTS] = {};
#pragma unroll
    for (auto& partial : partials) partial = op.identity();
    // The steps that the partials have taken, and whether the totals have nothing yet.
    u32 taken = 0;
    bool fresh = true;
    const u32 item_turns = p.part_len, turn_count = ((t.kept_tiles * p.parts - 1 - blockIdx.x) / gridDim.x + 1) * item_turns;
#pragma unroll 1
    for (u32 number = 0, item_end = item_turns; number < turn_count; ++number) {
        i32 staged[1 + MASKED];
        stage.commit(staged);
        if (number + 1 < turn_count) stage.fetch(turns[(number + 1) % (2 * PLANNED_TURNS)].corner);
        if (number % PLANNED_TURNS == PLANNED_TURNS - 2) plan_turns(number + 2);
        __syncthreads();

        const Turn& turn = turns[number % (2 * PLANNED_TURNS)];
        const bool starts_item = number + item_turns == item_end, ends_item = number + 1 == item_end;
        const u32 edges = turn.edges;
        if (ends_item) item_end += item_turns;
        u32 in_output[THREAD_SLOTS], in_slice[THREAD_SLOTS];
        slots.within(t, MASKED || ends_item ? edges : edges & t.reduced_sides, threadIdx.x, in_output, in_slice);

        const auto index_of = [&](u32 n, u32 step) {
            return turn.corner.index + slots.index[threadIdx.x + n * TILE_THREADS] + steps.index[step];
        };

        // Each pass of this loop is another slice for every slot. Only a tile of whole slices has more than one.
#pragma unroll 1
        for (u32 first = 0; first < t.steps; first += t.slice_steps) {
            if (!turn.idle) {
                i32 from[THREAD_SLOTS];
                u32 live[THREAD_SLOTS];
#pragma unroll
                for (u32 n = 0; n < THREAD_SLOTS; ++n) {
                    from[n] = opaque(staged[0] + t.staged_steps[0][first] + slots.input[threadIdx.x + n * TILE_THREADS]);
                    live[n] = (in_output[n] & in_slice[n]) >> first & ~0u >> 32 - t.slice_steps;
                }
                if constexpr (MASKED) exclude(p, t, slots, steps, turn.corner, staged[1], first, starts_item, live);
                // What a slot outside the kept loops makes of its steps is never written.
                if (MASKED || edges & t.reduced_sides || p.has(IGNORE_NAN)) take_steps(op, t, from, index_of, false, live, partials);
                else take_steps(op, t, from, index_of, true, live, partials);
#pragma unroll
                for (u32 n = 0; n < THREAD_SLOTS; ++n) counts[n] += __popc(live[n]);
            }
            // Where no index is needed, a partial goes on into the next tile.
            taken += t.slice_steps;
            if (!Op::INDEXED && !ends_item && taken + t.slice_steps <= Op::PARTIAL_LEN) break;

            // One branch serves all slots. With one for each, the compiler would merge even what is fresh, and drop the result.
            const auto widen_each = [&](auto add) {
#pragma unroll
                for (u32 n = 0; n < THREAD_SLOTS; ++n) {
                    totals[n] = add(totals[n], T::of(op.widen(partials[n], [&](u32 step) { return index_of(n, step); }), counts[n]));
                    partials[n] = op.identity(), counts[n] = 0;
                }
            };
            if (fresh) widen_each([](const T&, const T& more) { return more; });
            else widen_each([&](const T& total, const T& more) { return total.merged(op, more); });
            taken = 0, fresh = ends_item;
            if (!ends_item) break;

            if (t.shares.value > 1) merge_shares(op, t, slots, totals, in_output);
#pragma unroll
            for (u32 n = 0; n < THREAD_SLOTS; ++n) {
                if (!(in_output[n] >> first & 1)) continue;
                const u32 slot = threadIdx.x + n * TILE_THREADS;
                const u64 slice = turn.corner.slice + slots.slice[slot] + steps.slice[first];
                if (p.parts > 1) parts[turn.part * p.slices + slice] = totals[n];
                else totals[n].finish(op, {slice, 0, u64(turn.corner.output + slots.output[slot] + steps.output[first])});
            }
        }
        __syncthreads();
    }
}

template <class Op> INLINE void masked_tiles(const Params& p, const Tiling& t) { tiles<Op, true>(p, t); }
