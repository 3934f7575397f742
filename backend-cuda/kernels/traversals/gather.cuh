// The gather: each thread reads one index and the element that it names, and its operator writes what becomes of that.
#pragma once

#include "lists.cuh"
#include "memory/mask.cuh"

template <class Op> INLINE void gather(const Params& p, const Lists& l) {
    const ListPlace own(p, l);
    if (!own.exists) return;
    const u64 index = l.index_at(p.address(l.indices, own.slice) + own.place * l.indices.along.stride);
    const u64 output = p.address(p.output, own.slice) + own.place * p.output.along.stride;
    // `part_len` is the end of the indices that are in range, and not negative in their type.
    if (index >= p.part_len) return write_sized(output, p.output_size, p.filler);
    const bool kept = index < p.limit(own.slice) && (!p.mask.address || is_kept(p, p.address(p.mask, own.slice), index));
    const auto element = read<typename Op::Bits>(p.address(p.input, own.slice) + index * p.input.along.stride);
    Op::put(p, l, own.slice, output, element, kept);
}
