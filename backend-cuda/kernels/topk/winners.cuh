// Writing the winners of one slice of a top-k.
#pragma once

#include "lists.cuh"

template <class Op> struct Winners {
    using Bits = typename Op::Bits;

    const Op& op;
    const Lists& l;
    const u64 input, indices, output, values;

    INLINE Winners(const Op& op, const Lists& l, u64 slice)
        : op(op),
          l(l),
          input(op.p.address(op.p.input, slice)),
          indices(l.indices.address ? op.p.address(l.indices, slice) : 0),
          output(op.p.address(op.p.output, slice)),
          values(op.p.other.address ? op.p.address(op.p.other, slice) : 0) {}

    // Gives a place the element at `position`, which may be NOWHERE. A key doesn't keep a NaN's payload or a zero's sign, so
    // the element is read again.
    INLINE void put(u64 place, u64 position) const {
        const Params& p = op.p;
        u64 index = NOWHERE;
        Bits bits = Bits(p.scalar);
        if (position != NOWHERE) {
            index = l.offset + (indices ? l.index_at(indices + position * l.indices.along.stride) : position);
            if (values) bits = op.element(input + position * p.input.along.stride);
        }
        write_sized(output + place * p.output.along.stride, p.output_size, index);
        if (values) write(values + place * p.other.along.stride, bits);
    }
};

// Where the winner at `place` of a few goes in an unsorted result: after those that `position_of` puts before it.
template <class PositionOf> INLINE u32 place_by_position(u32 place, u64 position, u32 k, PositionOf position_of) {
    u32 before = 0;
#pragma unroll 1
    for (u32 other = 0; other < k; ++other) before += position_of(other) < position;
    return position == NOWHERE ? place : before;
}
