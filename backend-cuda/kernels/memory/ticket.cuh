// The order in which the blocks that share a slice have started.
//
// CUDA promises no such order, and a block that waits for one that has not started may be holding the room that
// the other needs. So each block draws a ticket, from 0 to `parts - 1`, from a counter of its slice, and waits only
// for blocks with lower tickets. Those have started, and the one with ticket 0 waits for nobody.
//
// Drawing is a trip to L2. Most operators give the same result in any order, so a block reads the part that its
// place in the grid names, and looks at its ticket only afterwards. Where the order changes the rounding, a block
// waits for its ticket and reads the part of that number, so that the parts always merge in their own order.
//
// Where launches overlap, a block draws before the kernel ahead of it has ended. That kernel may have the same
// workspace, but it lets this one start only when all of its own tickets are drawn.
#pragma once

#include "params.cuh"

// The workspace starts with a counter for each slice, in this many bytes each. Mirrored in src/choose/mod.rs.
constexpr u32 COUNTER_BYTES = 32;

// Every workspace has room for this many counters, so no other kernel of a plan keeps anything else there.
constexpr u32 FEWEST_COUNTERS = 128;

// Every thread of the block makes one, and calls its methods in this order.
template <class Op> struct Ticket {
    const Params& p;
    u32 drawn = 0;  // in thread 0, or once it is shared, in all

    // The last block to draw wraps the counter to zero, for the next launch.
    INLINE explicit Ticket(const Params& p) : p(p) {
        if (p.parts == 1) return;
        if (gridDim.y > FEWEST_COUNTERS) await_previous_kernel();
        if (threadIdx.x == 0) drawn = increment(p.workspace + p.group() * COUNTER_BYTES, p.parts - 1);
    }

    // The part that this block reads.
    INLINE u32 part() { return Op::ROUNDS ? share() : p.parts > 1 ? blockIdx.x : 0; }

    // Lets the next kernel start. The condition always holds in thread 0, but makes it wait for its ticket.
    INLINE void release() const {
        if (threadIdx.x == 0 && drawn < p.parts) allow_next_kernel();
    }

    INLINE u32 number() { return Op::ROUNDS ? drawn : share(); }

  private:
    INLINE u32 share() {
        __shared__ u32 shared;
        if (p.parts == 1) return 0;
        if (threadIdx.x == 0) shared = drawn;
        __syncthreads();
        return drawn = shared;
    }
};
