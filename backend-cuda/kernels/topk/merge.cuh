// The merge of the top-ks of two shards. Each thread makes one place, and finds by bisection how many of the places before
// it come from each list.
#pragma once

#include "lists.cuh"
#include "operators/arg.cuh"

template <class Op> INLINE void topk_merge(const Params& p, const Lists& l) {
    using Bits = typename Op::Bits;
    using Entry = Unfused<Word<Bits>, u64>;
    const ListPlace own(p, l);
    if (!own.exists) return;
    const Op op(p);

    struct List {
        u64 values, indices;
        i64 value_stride, index_stride;
    };
    const auto list = [&](const Operand& values, const Operand& indices) {
        return List{p.address(values, own.slice), p.address(indices, own.slice), values.along.stride, indices.along.stride};
    };
    const auto value = [&](const List& list, u64 place) { return op.written(read<typename Op::Bits>(list.values + place * list.value_stride)); };
    const auto entry = [&](const List& list, u64 place) {
        const i64 index = read<u64>(list.indices + place * list.index_stride);
        return index < 0 ? Entry{} : Entry::of(op.key(Vector::of(value(list, place)), 0), u64(index) + 1 ^ p.tie);
    };
    const List left = list(p.input, l.indices), right = list(l.rhs, l.rhs_indices);

    u64 low = 0;
#pragma unroll 1
    for (u64 high = own.place; low < high;) {
        const u64 probe = (low + high) / 2;
        if (entry(left, probe) < entry(right, own.place - probe - 1)) high = probe;
        else low = probe + 1;
    }
    const Entry a = entry(left, low), b = entry(right, own.place - low), winner = most(a, b);
    write<u64>(p.address(p.output, own.slice) + own.place * p.output.along.stride, winner.exists() ? winner.untied(p.tie) - 1 : NOWHERE);
    if (!p.other.address) return;
    const Bits bits = !winner.exists() ? Bits(p.filler) : a < b ? value(right, own.place - low) : value(left, low);
    write(p.address(p.other, own.slice) + own.place * p.other.along.stride, bits);
}
