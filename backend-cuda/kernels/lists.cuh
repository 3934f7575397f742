// The further arguments of the kernels that have a list of results for each slice: top-k and the gathers. src/params.rs
// mirrors the struct.
#pragma once

#include "params.cuh"

#define LISTED

// The position or index of no element.
constexpr u64 NOWHERE = ~0ull;

struct Lists {
    // What a gather takes. In a top-k, the index of each position, unless that is the position itself.
    Operand indices;
    Operand rhs, rhs_indices;
    u64 index_size;
    u64 k;
    u64 offset;  // of a shard

    // Radix selection may keep up to `room` elements of a slice, and says how many it has kept at `counts`.
    u64 room, counts;
    // A pass of the sort merges pairs of runs of `run` entries, which are at `from`, to `to` or else to the output.
    u64 run, from, to;

    // An index of an unsigned type, or a signed one that is not negative.
    INLINE u64 index_at(u64 address) const {
        if (index_size == 8) return read<u64>(address);
        return index_size == 4 ? read<u32>(address) : index_size == 2 ? read<u16>(address) : read<u8>(address);
    }
};

// The one result of a thread, in a launch that has a thread for each.
struct ListPlace {
    u64 slice, place;
    bool exists;

    INLINE ListPlace(const Params& p, const Lists& l) {
        const u64 number = u64(blockIdx.x) * blockDim.x + threadIdx.x, inner = p.has(ABREAST) ? p.slices : l.k;
        const u64 outer = number / inner, rest = number - outer * inner;
        slice = p.has(ABREAST) ? rest : outer, place = p.has(ABREAST) ? outer : rest;
        exists = number < p.slices * l.k;
    }
};
