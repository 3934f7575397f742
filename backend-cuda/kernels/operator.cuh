// What traversals do with any operator. operators/README.md says what an operator has.
#pragma once

#include "base.cuh"

// The element in lane 0 as an `Acc`.
template <class Op> INLINE typename Op::Acc single(const Op& op, const Vector& element, u64 index) {
    return op.close(op.lift(element, 0, 0), [&](u32) { return index; });
}

#if __CUDA_ARCH__ >= 900
constexpr bool FAST_WARP_MAXIMUM = true;
#else
constexpr bool FAST_WARP_MAXIMUM = false;
#endif

// Merges over each aligned group of `team` lanes of a warp.
template <class Op> INLINE typename Op::Acc merge_lanes(const Op& op, typename Op::Acc acc, u32 team) {
    using Acc = typename Op::Acc;
#if __CUDA_ARCH__ >= 900
    if (Op::INDEXED && team >= 32) {
        // The maximum, word by word from the top, among the lanes that are still level with it.
        auto words = bit_cast<Words<Acc>>(acc);
        bool level = true;
#pragma unroll
        for (int w = Words<Acc>::COUNT - 1; w >= 0; --w) {
            const u32 highest = __reduce_max_sync(~0u, level ? words.at[w] : 0);
            level &= words.at[w] == highest;
            words.at[w] = highest;
        }
        return bit_cast<Acc>(words);
    }
#endif
#pragma unroll 1
    for (u32 distance = least(team, 32u) / 2; distance > 0; distance /= 2) {
        auto words = bit_cast<Words<Acc>>(acc);
#pragma unroll
        for (u32& word : words.at) word = __shfl_xor_sync(~0u, word, distance);
        acc = op.merge(acc, bit_cast<Acc>(words));
    }
    return acc;
}
