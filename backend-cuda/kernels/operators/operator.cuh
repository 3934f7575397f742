// The base of every operator, and what traversals do with any. README.md says what an operator has.
#pragma once

#include "params.cuh"

// Which of an operator's operations a launch is for. Mirrored in src/operators.rs.
enum ReduceOp : u32 { SUM, MEAN, MIN, MAX, MIN_MAX, VAR, STD, MEAN_VAR, APART, SHARD };

template <class B> struct Operator {
    // The unsigned integer that is as wide as an element.
    using Bits = B;
    // Whether it needs indices. Its `merge` is then the maximum of an `Accumulator` as one number.
    static constexpr bool INDEXED = false;
    // Whether the grouping changes the result, and so may not depend on an address or on when a block starts.
    static constexpr bool ROUNDS = false;
    // The most elements of a partial. It is at least 128, or 32 of a float type.
    static constexpr u32 PARTIAL_LEN = 1 << 15;
    // Whether it has a `fold`, which takes a `Group` for less than `combine` takes its elements.
    static constexpr bool FOLDS = false;
    // Whether `lift` takes an element's index in place of its ordinal.
    static constexpr bool LIFTS_INDICES = false;

    const Params& p;

    INLINE Operator(const Params& p) : p(p) {}
};

// What `lift` is told of an element's place. The compiler drops the work on the other.
template <class Op> INLINE auto place_for(u32 ordinal, u64 index) {
    if constexpr (Op::LIFTS_INDICES) return index;
    else return ordinal;
}

// The accumulator of no elements.
template <class Op> INLINE typename Op::Accumulator no_elements(const Op& op) {
    return op.widen(op.identity(), [](u32) { return u64(0); });
}

// A few lifted elements of one slice. Unless it is `whole`, only those count that have their bit set in `live`. Where NaNs
// are ignored, an operator that `FOLDS` never gets a whole group.
template <class Lifted, u32 N> struct Group {
    Lifted at[N];
    bool whole;
    u32 live;

    INLINE bool counts(u32 n) const { return whole || live >> n & 1; }
    INLINE u32 count() const { return whole ? N : __popc(live & (1 << N) - 1); }

    // Calls `step` with each element that counts.
    template <class Step> INLINE void for_each(Step step) const {
#pragma unroll
        for (u32 n = 0; n < N; ++n) {
            if (counts(n)) step(at[n]);
        }
    }
};

// Adds a group to a partial. `lift(n)` gives its element `n`.
template <u32 N, class Op, class Lift>
INLINE typename Op::Partial fold(const Op& op, typename Op::Partial partial, Lift lift, bool whole = true, u32 live = 0) {
    Group<decltype(lift(0)), N> group{{}, whole, live};
#pragma unroll
    for (u32 n = 0; n < N; ++n) group.at[n] = lift(n);
    if constexpr (Op::FOLDS) return op.fold(partial, group);
#pragma unroll
    for (u32 n = 0; n < N; ++n) {
        const auto combined = op.combine(partial, group.at[n]);
        if (group.counts(n)) partial = combined;
    }
    return partial;
}

// The element in lane 0 as an accumulator.
template <class Op> INLINE typename Op::Accumulator single(const Op& op, const Vector& element, u64 index) {
    return op.widen(op.combine(op.identity(), op.lift(element, 0, place_for<Op>(0, index))), [&](u32) { return index; });
}

#ifdef SM90
constexpr bool FAST_WARP_MAXIMUM = true;
#else
constexpr bool FAST_WARP_MAXIMUM = false;
#endif

// The value of the lane whose number differs from this one's in the bits `distance`.
template <class T> INLINE T shuffled(const T& value, u32 distance) {
    auto words = bit_cast<Words<T>>(value);
#pragma unroll
    for (u32& word : words.at) word = __shfl_xor_sync(~0u, word, distance);
    return bit_cast<T>(words);
}

// Merges over each aligned group of `team` lanes of a warp.
template <class Op> INLINE typename Op::Accumulator merge_lanes(const Op& op, typename Op::Accumulator acc, u32 team) {
    using Accumulator = typename Op::Accumulator;
#ifdef SM90
    if (Op::INDEXED && team >= 32) {
        // The maximum, word by word from the top, among the lanes that are still level with it.
        auto words = bit_cast<Words<Accumulator>>(acc);
        bool level = true;
#pragma unroll
        for (int w = Words<Accumulator>::COUNT - 1; w >= 0; --w) {
            const u32 highest = __reduce_max_sync(~0u, level ? words.at[w] : 0);
            level &= words.at[w] == highest;
            words.at[w] = highest;
        }
        return bit_cast<Accumulator>(words);
    }
#endif
#pragma unroll 1
    for (u32 distance = least(team, 32u) / 2; distance > 0; distance /= 2) acc = op.merge(acc, shuffled(acc, distance));
    return acc;
}
