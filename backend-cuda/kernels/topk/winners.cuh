// Writing the winners of one slice of a top-k.
#pragma once

#include "lists.cuh"

template <class Op> struct Winners {
    using Bits = typename Op::Bits;

    const Op& op;
    const Lists& l;
    const u64 input, indices, output, values;

    // Only a stage that reads what another has `selected` has indices that are not positions.
    INLINE Winners(const Op& op, const Lists& l, u64 slice, bool selected = false)
        : op(op),
          l(l),
          input(op.p.address(op.p.input, slice)),
          indices(selected && l.indices.address ? op.p.address(l.indices, slice) : 0),
          output(op.p.address(op.p.output, slice)),
          values(op.p.other.address ? op.p.address(op.p.other, slice) : 0) {}

    // Gives a place the element at `position`, which may be NOWHERE.
    INLINE void put(u64 place, u64 position) const { store(place, load(position)); }

    // The same for every `apart`-th of `count` places after `first`, from the `member`-th on, with N in flight.
    template <u32 N, class PositionOf> INLINE void put_each(u64 first, u32 count, u32 member, u32 apart, PositionOf position_of) const {
#pragma unroll 1
        for (u32 at = member; at < count; at += N * apart) {
            Winner loaded[N];
#pragma unroll
            for (u32 n = 0; n < N; ++n) loaded[n] = load(at + n * apart < count ? position_of(at + n * apart) : NOWHERE);
#pragma unroll
            for (u32 n = 0; n < N; ++n) {
                if (at + n * apart < count) store(first + at + n * apart, loaded[n]);
            }
        }
    }

    // Leaves every `apart`-th place unfilled, from `first` to the last.
    INLINE void pad(u64 first, u32 apart) const {
#pragma unroll 1
        for (; first < l.k; first += apart) put(first, NOWHERE);
    }

  private:
    struct Winner {
        u64 index;
        Bits bits;
        bool exists;
    };

    // A key doesn't keep a NaN's payload or a zero's sign, so the element is read again.
    INLINE Winner load(u64 position) const {
        Winner winner{position, Bits(op.p.filler), position != NOWHERE};
        if (winner.exists && values) winner.bits = read<Bits>(input + position * op.p.input.along.stride);
        if (winner.exists && indices) winner.index = l.index_at(indices + position * l.indices.along.stride);
        return winner;
    }

    INLINE void store(u64 place, Winner winner) const {
        const Params& p = op.p;
        write_sized(output + place * p.output.along.stride, p.output_size, winner.exists ? l.offset + winner.index : NOWHERE);
        if (values) write(values + place * p.other.along.stride, op.written(winner.bits));
    }
};

// Where the winner at `place` of a few goes in an unsorted result: after those that `position_of` puts before it.
template <class PositionOf> INLINE u32 place_by_position(u32 place, u64 position, u32 k, PositionOf position_of) {
    u32 before = 0;
#pragma unroll 1
    for (u32 other = 0; other < k; ++other) before += position_of(other) < position;
    return position == NOWHERE ? place : before;
}
