// Segments: each slice is cut at offsets that are read on the device, and each segment has a result.
//
// The work is shared out along the *merge path*: the positions and the ends of the segments in one sequence, where an
// end weighs as much as `END_WEIGHT` positions. Each of `p.parts` parts takes an equal stretch of that, so one giant
// segment is split among many blocks, and so are a million empty ones.
//
// A block stages tiles of some slices by some positions. It reads the next ends, one a thread, and deals the segments
// that lie in the tile out to teams, which are the smaller the more segments there are. The total of the one that goes
// on past the tile is *carried*. What a part carries at its end is its *tail*, and the first segment that it ends is
// its *head*. Both go to the workspace, where a second launch merges each head with the tails before it.
#pragma once

#include "memory/tile_stage.cuh"
#include "traversals/totals.cuh"

// On an H100, `ragged-giant` takes 612 µs with 4, 238 with 16, 214 with 24 and 253 with 48.
constexpr u64 END_WEIGHT = 24;

// A team has about this many positions for each of its threads, unless that would leave others idle.
constexpr u32 TEAM_STEPS = 8;

// The most elements of a partial.
constexpr u32 PARTIAL_STEPS = 32;

INLINE u64 offset_at(const Params& p, u64 number) { return p.clamped(p.lengths.address + number * p.lengths.along.stride); }

// A point on the merge path: the segments that have ended, and the position.
struct PathPoint {
    u64 segment, position;

    // Where `part` starts. Every thread of the block probes one end in each round of the search. Even if offsets
    // descend, a later part never starts at an earlier segment.
    INLINE PathPoint(const Params& p, u32 part) {
        const u64 distance = part * ((p.len + END_WEIGHT * p.segments) / p.parts + 1);
        u64 low = part == p.parts ? p.segments : 0, high = part == 0 ? 0 : p.segments;
#pragma unroll 1
        while (low < high) {
            const u64 apart = (high - low + TILE_THREADS - 1) / TILE_THREADS, probe = low + (threadIdx.x + 1) * apart;
            const u32 passed = __syncthreads_count(probe <= high && offset_at(p, probe) + END_WEIGHT * probe <= distance);
            low += passed * apart;
            high = least(high, low + apart - 1);
        }
        segment = low;
        const u64 wanted = distance - least(distance, END_WEIGHT * segment);
        position = least(most(wanted, offset_at(p, segment)), offset_at(p, least(segment + 1, p.segments)));
    }
};

// What the parts leave in the workspace.
template <class T> struct Carries {
    T *heads, *tails;
    u64* first_segments;

    INLINE explicit Carries(const Params& p)
        : heads(reinterpret_cast<T*>(p.workspace + (p.parts + 2) / 2 * 16)),
          tails(heads + p.parts * p.slices),
          first_segments(reinterpret_cast<u64*>(p.workspace)) {}
};

// The second launch. Its grid has the parts along y.
template <class Op> INLINE void merge_carries(const Params& p, const Op& op) {
    using T = Total<Op, true>;
    const Carries<T> carries(p);
    const u32 part = blockIdx.y;
    const u64 segment = carries.first_segments[part];
    if (carries.first_segments[part + 1] == segment) return;
    // The earliest part that starts in this segment. The one before that has a tail in it too.
    u32 low = part > 0 && carries.first_segments[part - 1] == segment ? 0 : part;
#pragma unroll 1
    for (u32 high = part; low < high;) {
        const u32 middle = (low + high) / 2;
        if (carries.first_segments[middle] < segment) low = middle + 1;
        else high = middle;
    }
    const MergeTeam team(p);
    const T tails = team.merge(p, op, carries.tails, most(low, 1u) - 1, part);
    if (!team.finishes(p)) return;
    const Output output{team.slice, segment, p.address(p.output, team.slice) + segment * p.segment_stride};
    tails.merged(op, carries.heads[part * p.slices + team.slice]).finish(op, output);
}

// The total of every `apart`-th position of one slice of the staged tile, from `first` to `end`. Unless they are `whole`, only
// those count that it `keeps`.
template <class Op, class Keeps>
INLINE Total<Op, true> reduce_staged(const Op& op, i32 from, i32 pitch, u64 index, u32 first, u32 end, u32 apart, bool whole, Keeps keeps) {
    using T = Total<Op, true>;
    T total = T::of(no_elements(op), 0);
#pragma unroll 1
    for (u32 start = first; start < end; start += PARTIAL_STEPS * apart) {
        const u32 stop = least(end, start + PARTIAL_STEPS * apart);
        auto partial = op.identity();
        u32 position = start, ordinal = 0;
        const auto lift = [&](u32 n, u32 at) {
            const Vector element = Vector::of(shared_at<typename Op::Bits>(from + i32(at) * pitch));
            return op.lift(element, 0, place_for<Op>(ordinal + n, index + at));
        };
#pragma unroll 1
        for (; whole && position + (BATCH - 1) * apart < stop; position += BATCH * apart, ordinal += BATCH) {
            partial = fold<BATCH>(op, partial, [&](u32 n) { return lift(n, position + n * apart); });
        }
        u32 count = ordinal;
#pragma unroll 1
        for (; position < stop; position += BATCH * apart, ordinal += BATCH) {
#pragma unroll
            for (u32 n = 0; n < BATCH; ++n) {
                const u32 wanted = position + n * apart, at = least(wanted, stop - 1);
                const auto next = op.combine(partial, lift(n, at));
                if (wanted < stop & keeps(at)) partial = next, ++count;
            }
        }
        const T more = T::of(op.widen(partial, [&](u32 ordinal) { return index + start + ordinal * apart; }), count);
        total = start == first ? more : total.merged(op, more);
    }
    return total;
}

// Gives the first member of each team the merge of its totals. If a team is several warps, every thread of the block calls it.
template <class Op, class T> INLINE T merge_team(const Op& op, T total, u32 team) {
#pragma unroll 1
    for (u32 distance = least(team, 32u) / 2; distance > 0; distance /= 2) total = total.merged(op, shuffled(total, distance));
    if (team <= 32) return total;
    __shared__ T of_warps[TILE_THREADS / 32];
    if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = total;
    __syncthreads();
    if (threadIdx.x & team - 1) return total;
#pragma unroll 1
    for (u32 warp = 1; warp < team / 32; ++warp) total = total.merged(op, of_warps[threadIdx.x / 32 + warp]);
    return total;
}

// The reduced side is the last, with one slot and a step for each position of a tile.
template <class Op> INLINE void segments(const Params& p, const Tiling& t) {
    using T = Total<Op, true>;
    const Op op(p);
    if (p.has(MERGING)) return merge_carries(p, op);

    const Side& axis = t.sides[t.side_count - 1];
    const Carries<T> carries(p);
    const u32 thread = threadIdx.x, columns = t.slots;
    TileStage<2> stage(t);
    __shared__ Slots slots;
    __shared__ bool inside[TILE_THREADS];
    // Segment `n` of a round has the tile's positions from `ends[n]` to `ends[n + 1]`.
    __shared__ u32 ends[TILE_THREADS + 1];
    // A round reads one row of carried totals, and writes the other.
    T* const carried = &shared_at<T>(stage.base + t.carried);
    slots.fill<1>(t);

#pragma unroll 1
    for (u32 item = blockIdx.x; item < t.kept_tiles * p.parts; item += gridDim.x) {
        const u32 part = item / t.kept_tiles;
        const PathPoint start(p, part), stop(p, part + 1);
        Corner corner{t.origin, ~0u};
        corner.move(t, t.cuts & ~t.reduced_sides, item - part * t.kept_tiles);
        const auto fetch = [&](u64 position) {
            const Offsets &at = corner.at, &by = axis.strides;
            stage.fetch({at.input + i64(position) * by.input, at.second + i64(position) * by.second, 0, 0, i64(position)});
        };
        const auto next_end = [&](u64 segment) { return segment + thread < stop.segment ? offset_at(p, segment + thread + 1) : ~0ull; };

        u64 segment = start.segment, position = start.position, end = next_end(segment);
        fetch(position);
        u32 in_output[1], unused[1], row = 0;
        slots.within(t, corner.last & t.ragged, thread, in_output, unused);
        inside[thread] = in_output[0] & 1;
        if (thread < columns) carried[thread] = T::of(no_elements(op), 0);

#pragma unroll 1
        for (bool last_tile = false; !last_tile; position += axis.steps) {
            const u32 len = least<u64>(axis.steps, stop.position - least(position, stop.position));
            last_tile = position + len >= stop.position;
            i32 staged[2];
            stage.commit(staged);
            if (!last_tile) fetch(position + len);

            u32 ended, begin = 0;
#pragma unroll 1
            do {
                if (thread == 0) ends[0] = begin;
                ends[thread + 1] = least<u64>(end - least(end, position), len);
                ended = __syncthreads_count(segment + thread < stop.segment && (last_tile || end <= position + len));
                if (ended > 0) end = next_end(segment + ended);
                const bool goes_on = ended < TILE_THREADS;
                const u32 units = (ended + goes_on) * columns, covered = ends[ended + goes_on] - begin;
                begin = ends[ended];

                const u32 for_length = columns < 32 ? covered / (ended + goes_on) / TEAM_STEPS : 0;
                // A team is several warps only for one or two units. The loop below then runs once, as `merge_team` needs.
                const u32 shift = 31 - __clz(most(TILE_THREADS / units, least(for_length, 32u)) | 1), team = 1 << shift;
                const u32 member = thread & team - 1;
#pragma unroll 1
                for (u32 first = 0; first < units; first += TILE_THREADS >> shift) {
                    const u32 unit = first + (thread >> shift), number = least(unit, units - 1) / columns;
                    const u32 column = least(unit, units - 1) - number * columns;
                    const i32 mask = staged[1] + slots.second[column];
                    const auto reduce = [&](bool whole, auto keeps) {
                        const i32 from = staged[0] + slots.input[column];
                        const u32 end = unit < units ? ends[number + 1] : 0;
                        return reduce_staged(op, from, axis.input_pitch, position, ends[number] + member, end, team, whole, keeps);
                    };
                    T total = !p.mask.address ? reduce(!p.has(IGNORE_NAN), [](u32) { return true; }) : reduce(false, [&](u32 at) {
                        if (!p.has(BIT_MASK)) return shared_at<u8>(mask + i32(at) * axis.second_pitch) != 0;
                        const u32 bit = u32(position) % 32 + at;
                        return (shared_at<u32>(mask + i32(bit / 32) * t.word_pitch) >> bit % 32 & 1) != 0;
                    });
                    total = merge_team(op, total, team);
                    if (member != 0 || unit >= units) continue;

                    if (number == 0) total = carried[row * columns + column].merged(op, total);
                    if (number + 1 == ended + goes_on) {
                        carried[(row ^ 1) * columns + column] = goes_on ? total : T::of(no_elements(op), 0);
                    }
                    if (number == ended || !inside[column]) continue;
                    const u64 slice = corner.at.slice + slots.slice[column], own = segment + number;
                    if (p.parts > 1 && own == start.segment) carries.heads[part * p.slices + slice] = total;
                    else total.finish(op, {slice, own, u64(corner.at.output + slots.output[column]) + own * p.segment_stride});
                }
                segment += ended;
                row ^= 1;
                __syncthreads();
            } while (ended == TILE_THREADS);
        }

        if (p.parts > 1 && thread < columns && inside[thread]) {
            const u64 slice = corner.at.slice + slots.slice[thread];
            carries.tails[part * p.slices + slice] = carried[row * columns + thread];
            if (slice == 0) carries.first_segments[part + 1] = stop.segment;
            if (slice == 0 && part == 0) carries.first_segments[0] = 0;
        }
        __syncthreads();
    }
}
