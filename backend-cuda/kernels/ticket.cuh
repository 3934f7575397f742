// The order in which the blocks that share a tile have started.
//
// CUDA promises no such order, and a block that waits for one that has not started may be holding the room that
// the other needs. So each block draws a ticket, from 0 to `parts - 1`, from a counter of its tile, and waits only
// for blocks with lower tickets. Those have started, and the one with ticket 0 waits for nobody.
//
// Drawing is a trip to L2. Most operators give the same result in any order, so a block reads the part that its
// place in the grid names, and looks at its ticket only afterwards. Where the order changes the rounding, a block
// waits for its ticket and reads the part of that number, so that the parts always merge in their own order.
#pragma once

#include "params.cuh"

// The workspace starts with a counter for each tile, in this many bytes each. Mirrored in src/shape/mod.rs.
constexpr u32 COUNTER_BYTES = 32;

// Every thread of the block calls every method, in this order.
template <class Op> struct Ticket {
    const Params& p;
    u32 drawn = 0;  // in thread 0, or once it is shared, in all

    // The part that this block reads.
    INLINE u32 part() {
        if (!Op::ROUNDS) return p.parts > 1 ? blockIdx.x : 0;
        await_previous_kernel();
        take();
        return share();
    }

    // Starts drawing, and doesn't wait for the answer. It comes after `await_previous_kernel`.
    INLINE void draw() {
        if (!Op::ROUNDS) take();
    }

    INLINE u32 number() { return Op::ROUNDS ? drawn : share(); }

  private:
    // The last block to draw wraps the counter to zero, for the next launch.
    INLINE void take() {
        if (p.parts > 1 && threadIdx.x == 0) drawn = increment(p.workspace + p.tile() * COUNTER_BYTES, p.parts - 1);
    }

    INLINE u32 share() {
        __shared__ u32 shared;
        if (p.parts == 1) return 0;
        if (threadIdx.x == 0) shared = drawn;
        __syncthreads();
        return drawn = shared;
    }
};
