// What the operators without an index share.
#pragma once

#include "params.cuh"

// Mirrored in src/operator.rs.
enum ReduceOp : u32 { SUM, MEAN, MIN, MAX, MIN_MAX };

// Completes an operator whose `Acc` is its `Part`.
template <class Op, class Value> struct ValueOperator {
    using Part = Value;
    using Acc = Value;
    static constexpr u32 RUN = 1 << 30;
    static constexpr bool INDEXED = false, ROUNDS = false;

    INLINE Value identity() const { return static_cast<const Op*>(this)->none(); }
    template <class IndexOf> INLINE Value close(Value part, IndexOf) const { return part; }
    INLINE Value merge(Value a, Value b) const { return static_cast<const Op*>(this)->join(a, b); }
};
