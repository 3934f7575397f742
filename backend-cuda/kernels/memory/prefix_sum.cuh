// Prefix sums over the threads of a block.
#pragma once

#include "base.cuh"

// The sum of `value` over this lane of the warp and those before it.
template <class T> INLINE T scan_warp(T value) {
#pragma unroll
    for (u32 distance = 1; distance < 32; distance *= 2) {
        const T below = __shfl_up_sync(~0u, value, distance);
        if (threadIdx.x % 32 >= distance) value += below;
    }
    return value;
}

// Replaces each of `values` by its sum over the threads before this one, and sets `totals` to the sums over all. Every
// thread of the block calls it.
template <class T, u32 N> INLINE void scan_block(T (&values)[N], T (&totals)[N]) {
    __shared__ T warps[N][32];
    const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    __syncthreads();
#pragma unroll
    for (u32 n = 0; n < N; ++n) {
        const T through = scan_warp(values[n]);
        if (lane == 31) warps[n][warp] = through;
        values[n] = through - values[n];
    }
    __syncthreads();
    if (blockDim.x > 32) {
#pragma unroll 1
        for (u32 n = warp; n < N; n += blockDim.x / 32) warps[n][lane] = scan_warp(lane < blockDim.x / 32 ? warps[n][lane] : 0);
        __syncthreads();
    }
#pragma unroll
    for (u32 n = 0; n < N; ++n) {
        if (warp > 0) values[n] += warps[n][warp - 1];
        totals[n] = warps[n][blockDim.x / 32 - 1];
    }
}
