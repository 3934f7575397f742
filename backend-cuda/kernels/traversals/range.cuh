// One part of one slice, as whole vectors and the few elements before and after them, and a team's pass over it.
#pragma once

#include "memory/mask.cuh"
#include "operators/operator.cuh"
#include "memory/ticket.cuh"

// Offsets count elements from the first vector. They have 32 bits, since a part has fewer than 2^30 elements.
//
// Unaligned elements at the start are peeled off, so that every vector is one load. Where that would change a
// rounded result, or the slice has a stride, a vector is loaded element by element.
template <class Op, bool MASKED, bool STRIDED> struct Range {
    using Bits = typename Op::Bits;
    static constexpr u32 V = LANES<Bits>;

    const Params& p;
    u64 address = 0, position = 0;  // of offset 0
    u32 head = 0, vectors = 0, tail = 0;
    u64 mask = 0;

    // A slice past the last has no elements.
    INLINE Range(const Params& p, u64 slice, u32 part) : p(p) {
        if (slice >= p.slices) return;
        const u64 start = p.address(p.input, slice), len = MASKED ? p.limit(slice) : p.len;
        if (MASKED && p.mask.address) mask = p.address(p.mask, slice);
        const u32 peeled = !Op::ROUNDS && contiguous() ? least<u64>(-u32(start) % 16 / sizeof(Bits), len) : 0;
        position = part * p.part_len + peeled;
        address = start + position * stride();
        const u32 count = position < len ? least(len - position, p.part_len) : 0;
        head = part == 0 ? peeled : 0;
        vectors = count / V;
        tail = count % V;
    }

    INLINE bool contiguous() const { return !STRIDED || p.input.along.stride == sizeof(Bits); }
    INLINE i64 stride() const { return STRIDED ? p.input.along.stride : sizeof(Bits); }

    // The offset of one of the `head + tail` elements outside the vectors.
    INLINE i32 edge(u32 n) const { return n - head + (n < head ? 0 : vectors * V); }

    INLINE Vector element(i32 offset) const { return Vector::of(read<Bits>(address + offset * stride())); }

    INLINE bool kept(i32 offset) const { return !mask || is_kept(p, mask, position + offset); }

    // Reduces every `team`-th vector and edge element, from the `member`-th on. A partial is a batch of vectors or, where
    // no index is needed, as many batches as it can take.
    INLINE typename Op::Accumulator reduce(const Op& op, u32 member, u32 team, const Ticket<Op>& ticket) const {
        constexpr u32 BATCHES = Op::INDEXED ? 1 : Op::PARTIAL_LEN / (BATCH * V);
        auto acc = no_elements(op);
        auto partial = op.identity();
        MaskCursor<V> cursor(p, mask, position + member * V, team * V);
        await_previous_kernel();
        if (vectors == 0 || p.parts == 1) ticket.release();
#pragma unroll 1
        for (u32 first = member, batches = 1; first < vectors; first += BATCH * team, ++batches) {
            const u32 count = least(BATCH, (vectors - first - 1 >> p.team_shift()) + 1);
            // Under a mask the first load is conditional too, or ptxas would put it off until the mask has come.
            const auto present = [&](u32 n) { return MASKED ? n < count : n == 0 || first + n * team < vectors; };
            Vector batch[BATCH] = {};
            const auto load = [&] {
                const auto each = [&](auto read_one) {
#pragma unroll
                    for (u32 n = 0; n < BATCH; ++n) {
                        if (present(n)) batch[n] = read_one(first + n * team);
                    }
                };
                if (contiguous() && (!Op::ROUNDS || address % 16 == 0)) {
                    each([&](u32 vector) { return read<Vector>(address + u64(vector) * 16); });
                } else {
                    each([&](u32 vector) { return read_spaced<Bits>(address + vector * V * stride(), stride()); });
                }
            };
            u32 lanes[BATCH] = {};
            if constexpr (MASKED) cursor.next(lanes, mask, position + first * V, count, load);
            else load();
            // Any earlier, the loads would wait for the ticket.
            if (first == 0 && p.parts > 1) ticket.release();

#pragma unroll
            for (u32 n = 0; n < BATCH; ++n) {
                if (MASKED ? !lanes[n] : !present(n)) continue;
                const u64 index = position + (first + n * team) * V;
                const auto lift = [&](u32 lane) { return op.lift(batch[n], lane, place_for<Op>(n * V + lane, index + lane)); };
                if (MASKED || Op::FOLDS && p.has(IGNORE_NAN)) partial = fold<V>(op, partial, lift, false, MASKED ? lanes[n] : ~0u);
                else partial = fold<V>(op, partial, lift);
            }
            if (batches % BATCHES != 0 && first + BATCH * team < vectors) continue;
            acc = op.merge(acc, op.widen(partial, [&](u32 ordinal) {
                return position + ((first + ordinal / V * team) * V + ordinal % V);
            }));
            partial = op.identity();
        }

        // The edges are one more partial. They go to the last members, which have the fewest vectors.
        if (team - 1 - member >= head + tail) return acc;
        // Rows of whole vectors of bytes would all meet on a few banks, so each team takes its edges in another order.
        const u32 turn = V == 16 && head + tail == V ? (threadIdx.x >> p.team_shift()) * 2 & 12 : 0;
#pragma unroll 1
        for (u32 n = team - 1 - member; n < head + tail; n += team) {
            const i32 offset = edge(n ^ turn);
            const auto combined = op.combine(partial, op.lift(element(offset), 0, place_for<Op>(n ^ turn, position + offset)));
            if (kept(offset)) partial = combined;
        }
        return op.merge(acc, op.widen(partial, [&](u32 n) { return position + edge(n); }));
    }
};
