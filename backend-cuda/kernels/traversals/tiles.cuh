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

// A point on a block's way through its items. One thread works these out for all, two tiles ahead, in shared memory.
struct TileWalk {
    u64 item, tile;
    u32 part;
    bool done, ends_item;
    Corner first, corner;  // of the item's first tile along the reduced loops, and of this tile

    INLINE void open(const Params& p, const Tiling& t, u64 own_item) {
        item = own_item, done = own_item >= t.kept_tiles * p.parts;
        part = p.parts > 1 ? own_item / t.kept_tiles : 0;
        Corner start{t.origin, ~0u};
        start.move(t, t.cuts & ~t.reduced_sides, own_item - part * t.kept_tiles);
        first = start;
        locate(p, t, part);
    }

    INLINE void follow(const Params& p, const Tiling& t, const TileWalk& before) {
        if (before.ends_item) return open(p, t, before.item + gridDim.x);
        item = before.item, done = before.done, part = before.part, first = before.first;
        locate(p, t, before.tile + p.parts);
    }

  private:
    INLINE void locate(const Params& p, const Tiling& t, u64 own_tile) {
        tile = own_tile, ends_item = own_tile + p.parts >= t.reduced_tiles;
        Corner moved = first;
        moved.move(t, t.cuts & t.reduced_sides, own_tile);
        corner = moved;
    }
};

// Clears the bits of those of a slice's steps that lengths or the mask exclude. Step 0 of them is step `first`.
INLINE void exclude(const Params& p, const Tiling& t, const Slots& slots, const Steps& steps, const Offsets& corner,
                    i32 staged_mask, u32 first, bool fresh, u32 (&live)[THREAD_SLOTS]) {
    // The length of each slot's slice, which is read at the first tile of an item.
    __shared__ u64 lengths[MOST_SLOTS];
    u32 kept[THREAD_SLOTS] = {};
    i32 mask[THREAD_SLOTS];
    u32 bits[THREAD_SLOTS];
#pragma unroll
    for (u32 n = 0; n < THREAD_SLOTS; ++n) {
        const u32 slot = threadIdx.x + n * TILE_THREADS;
        mask[n] = staged_mask + slots.second[slot];
        bits[n] = u32(corner.index) % 32 + u32(slots.index[slot]);
        // With lengths there is one reduced loop, so a step adds `shares` to the index.
        if (p.lengths.address && live[n]) {
            if (fresh) lengths[slot] = p.limit(corner.slice + slots.slice[slot] + steps.slice[first]);
            const i64 left = lengths[slot] - corner.index - slots.index[slot];
            if (left >= MOST_STEPS * t.shares) continue;
            const u32 count = (u32(most<i64>(left, 0)) + t.shares - 1) / t.shares;
            live[n] &= u32((1ull << count) - 1);
        }
    }
    if (!p.mask.address) return;
    const auto each = [&](auto keeps) {
#pragma unroll 2
        for (u32 step = 0; step < t.slice_steps; ++step) {
            const i32 offset = steps.second[first + step];
#pragma unroll
            for (u32 n = 0; n < THREAD_SLOTS; ++n) kept[n] |= u32(keeps(n, offset, step)) << step;
        }
    };
    if (p.has(BIT_MASK)) {
        each([&](u32 n, i32 offset, u32 step) {
            const u32 bit = bits[n] + step * t.shares;
            return shared_at<u32>(mask[n] + offset + i32(bit / 32) * t.word_pitch) >> bit % 32 & 1;
        });
    } else {
        each([&](u32 n, i32 offset, u32) { return shared_at<u8>(mask[n] + offset) != 0; });
    }
#pragma unroll
    for (u32 n = 0; n < THREAD_SLOTS; ++n) live[n] &= kept[n];
}

template <class Op, bool MASKED = false> INLINE void tiles(const Params& p, const Tiling& t) {
    using Bits = typename Op::Bits;
    using T = Total<Op, MASKED>;
    const Op op(p);
    T* const parts = reinterpret_cast<T*>(p.workspace);
    if (p.has(MERGING)) {
        const MergeTeam team(p);
        const T total = team.merge(p, op, parts, 0, p.parts);
        if (team.finishes(p)) total.finish(op, p.output_of(team.slice));
        return;
    }

    TileStage<1 + MASKED> stage(t);
    __shared__ TileWalk walks[4];
    __shared__ Slots slots;
    __shared__ Steps steps;
    if (threadIdx.x == 0) walks[0].open(p, t, blockIdx.x), walks[1].follow(p, t, walks[0]);
    __syncthreads();
    stage.fetch(walks[0].corner.at);
    slots.fill(t);
    steps.fill(t);

    T totals[THREAD_SLOTS];
    bool fresh = true;
#pragma unroll 1
    for (u32 turn = 0; !walks[turn % 4].done; ++turn) {
        const TileWalk &walk = walks[turn % 4], &next = walks[(turn + 1) % 4];
        const Offsets& corner = walk.corner.at;
        const u32 edges = walk.corner.last & t.ragged;
        const bool ends_item = walk.ends_item;
        if (threadIdx.x == 0) walks[(turn + 2) % 4].follow(p, t, next);
        i32 staged[1 + MASKED];
        stage.commit(staged);
        if (!next.done) stage.fetch(next.corner.at);
        __syncthreads();

        u32 in_output[THREAD_SLOTS], in_slice[THREAD_SLOTS];
        slots.within(t, edges, threadIdx.x, in_output, in_slice);
        i32 from[THREAD_SLOTS];
#pragma unroll
        for (u32 n = 0; n < THREAD_SLOTS; ++n) from[n] = staged[0] + slots.input[threadIdx.x + n * TILE_THREADS];

        // Each turn of this loop is another slice for every slot. Only a tile of whole slices has more than one.
#pragma unroll 1
        for (u32 first = 0; first < t.steps; first += t.slice_steps) {
            u32 live[THREAD_SLOTS];
            typename Op::Partial partials[THREAD_SLOTS];
#pragma unroll
            for (u32 n = 0; n < THREAD_SLOTS; ++n) {
                live[n] = (in_output[n] & in_slice[n]) >> first & ~0u >> 32 - t.slice_steps;
                partials[n] = op.identity();
            }
            if constexpr (MASKED) exclude(p, t, slots, steps, corner, staged[1], first, fresh, live);
            const auto take_steps = [&](bool checked) {
#pragma unroll 4
                for (u32 step = 0; step < t.slice_steps; ++step) {
                    const i32 offset = steps.input[first + step];
#pragma unroll
                    for (u32 n = 0; n < THREAD_SLOTS; ++n) {
                        const auto next = op.combine(partials[n], op.lift(Vector::of(shared_at<Bits>(from[n] + offset)), 0, step));
                        if (!checked || live[n] & 1 << step) partials[n] = next;
                    }
                }
            };
            // What a slot outside the kept loops makes of its steps is never written.
            if (MASKED || edges & t.reduced_sides) take_steps(true);
            else take_steps(false);

#pragma unroll
            for (u32 n = 0; n < THREAD_SLOTS; ++n) {
                const auto index_of = [&](u32 step) {
                    return corner.index + slots.index[threadIdx.x + n * TILE_THREADS] + steps.index[step];
                };
                const T total = T::of(op.widen(partials[n], index_of), __popc(live[n]));
                totals[n] = fresh ? total : totals[n].merged(op, total);
            }
            fresh = ends_item;
            if (!ends_item) break;

            if (t.shares > 1) {
                // The cells take the staged tile's place.
                T* const cells = reinterpret_cast<T*>(dynamic_shared);
                __syncthreads();
#pragma unroll
                for (u32 n = 0; n < THREAD_SLOTS; ++n) {
                    const u32 slot = threadIdx.x + n * TILE_THREADS;
                    if (slot < t.slots) cells[slots.cell[slot]] = totals[n];
                }
                merge_rows(op, cells, t.shares, t.cell_pitch);
#pragma unroll
                for (u32 n = 0; n < THREAD_SLOTS; ++n) {
                    const u32 cell = slots.cell[threadIdx.x + n * TILE_THREADS];
                    if (cell < t.cell_pitch) totals[n] = cells[cell];
                    else in_output[n] = 0;
                }
            }
#pragma unroll
            for (u32 n = 0; n < THREAD_SLOTS; ++n) {
                if (!(in_output[n] >> first & 1)) continue;
                const u32 slot = threadIdx.x + n * TILE_THREADS;
                const u64 slice = corner.slice + slots.slice[slot] + steps.slice[first];
                if (p.parts > 1) parts[walk.part * p.slices + slice] = totals[n];
                else totals[n].finish(op, {slice, 0, u64(corner.output + slots.output[slot] + steps.output[first])});
            }
        }
        __syncthreads();
    }
}

template <class Op> INLINE void masked_tiles(const Params& p, const Tiling& t) { tiles<Op, true>(p, t); }
