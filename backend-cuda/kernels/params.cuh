// The arguments of every kernel. src/params.rs mirrors this file, field for field.
#pragma once

#include "base.cuh"

// A walk over nested loops. The outermost needs only its stride; the others lie in `Params::dims`, innermost
// first, and a walk with no others has both bounds 0. Strides are in bytes, except those of `Params::indices`.
struct Walk {
    i64 stride;
    u32 first_dim, end_dim;

    INLINE bool linear() const { return end_dim == 0; }
};

struct Dim {
    u64 len;
    i64 stride;
};

struct Operand {
    u64 address;  // 0 if the launch has no such operand
    Walk across, along;
};

enum Flag : u32 {
    MERGING = 1 << 0,         // the launch merges the parts that the one before it has left in the workspace
    FLAT = 1 << 1,            // columns, top-k by insertion: a block's elements are one contiguous run
    BIT_MASK = 1 << 2,        // the mask has a bit for each index, not a byte for each position
    PERMUTED = 1 << 3,        // positions are not indices
    EXTRAS = 1 << 4,          // an argmax writes more than an index
    PACKED = 1 << 5,          // it writes the packed format of a shard
    IGNORE_NAN = 1 << 6,      // NaNs are left out
    TRUTH = 1 << 7,           // elements and results count only as zero or not
    WIDE_LENGTHS = 1 << 8,    // lengths and offsets have 64 bits
    SIGNED_LENGTHS = 1 << 9,  // they may be negative
    ALIGNED = 1 << 10,        // columns: every vector is one load at a multiple of 16
    ABREAST = 1 << 11,        // neighbouring threads take neighbouring slices, and not neighbouring positions
    UNSORTED = 1 << 12,       // a top-k is written in the order of its indices
};

struct Fields {
    // The launch's shape. A slice is split into `parts` of `part_len` positions, and `team` threads share one.
    u64 slices, len, part_len;
    u32 parts, team, flags, output_size;
    u64 workspace;

    // The operator's constants. A user's has its own in the first four.
    u64 flip;      // makes the element's bits an unsigned number in the right order
    u64 tie;       // all ones if the first of equals wins, else 0
    u64 infinity;  // a greater magnitude is a NaN
    union {
        u64 scalar;         // the right side of an elementwise operation
        u64 kept_bits;      // those of an element that count, such as all but a float's sign
        u64 filler;         // the value of a place that has no element
        double correction;  // what a variance takes from the count
    };
    union {
        u32 op;            // which of the operator's operations this is
        u32 shard_offset;  // what a packed shard adds to its index
    };
    u32 step;  // which of a run's launches of this kernel it is

    Operand input, output;
    Operand other;  // values, or the right side
    Operand lengths;  // or the offsets of segments
    Operand mask;
    u64 status;
    u64 segments;
    i64 segment_stride;  // in the output

    u64 first_index;
    Walk indices;

    // An exact sum has a word at `alarms` for each `alarm_results` results; see traversals/digits.cuh.
    u64 alarms, alarm_results;

    // Columns and planes have `width` slices side by side, and a block of the scan has as many rows. A block of columns
    // loads `block_rows` by `block_columns` at each step.
    u64 width, block_rows, block_columns;
    // The input's bytes, and the addresses at which a wide load stays within them.
    u64 span_start, span_len, wide_start, wide_len;
};

// Where the results of a slice, or of one of its segments, go.
struct Output {
    u64 slice, segment, address;
};

// A kernel argument of its own: once an argument's address is taken, all of it is read through slower loads.
template <u32 COUNT> struct Dims {
    Dim at[COUNT];
};

OUTLINE i64 nested_offset(const Dim* dims, Walk walk, u64 step) {
    i64 offset = 0;
#pragma unroll 1
    for (u32 d = walk.first_dim; d != walk.end_dim; ++d) {
        const u64 outer = step / dims[d].len;
        offset += i64(step - outer * dims[d].len) * dims[d].stride;
        step = outer;
    }
    return offset + i64(step) * walk.stride;
}

// Whatever takes this must be inlined, so that its fields stay operands in the constant bank.
struct Params : Fields {
    const Dim* dims;

    INLINE bool has(Flag flag) const { return flags & flag; }

    INLINE u32 team_shift() const { return 31 - __clz(team); }

    INLINE i64 offset(const Walk& walk, u64 step) const {
        return walk.linear() ? i64(step) * walk.stride : nested_offset(dims, walk, step);
    }

    INLINE u64 address(const Operand& operand, u64 slice) const {
        return operand.address + offset(operand.across, slice);
    }

    INLINE Output output_of(u64 slice) const { return {slice, 0, address(output, slice)}; }

    // A split launch has its parts along x, so that they tend to start together, and its groups of slices along y.
    INLINE u32 group() const { return parts > 1 ? blockIdx.y : blockIdx.x; }

    // The length or offset at `address`, clamped to the slice.
    INLINE u64 clamped(u64 address) const {
        const u64 value = has(WIDE_LENGTHS) ? read<u64>(address) : read<u32>(address);
        const bool negative = has(SIGNED_LENGTHS) && value >> (has(WIDE_LENGTHS) ? 63 : 31);
        return negative ? 0 : least(len, value);
    }

    // The number of elements that lengths leave in `slice`.
    INLINE u64 limit(u64 slice) const {
        if (!lengths.address) return len;
        const u64 length = address(lengths, slice);
        await_previous_kernel();
        return clamped(length);
    }
};
