// The further arguments of a draw. src/params.rs mirrors the structs.
#pragma once

#include "params.cuh"

#define SAMPLED

struct Setting {
    u64 value;  // the bits of a scalar, or the address of row 0's element
    Walk across;
    u32 size, is_signed;  // of an element; the size is 0 for a scalar

    INLINE u64 of(const Params& p, u64 row) const {
        if (size == 0) return value;
        const u64 address = value + p.offset(across, row);
        await_previous_kernel();
        if (size == 8) return read<u64>(address);
        const u32 word = read<u32>(address);
        return is_signed ? i64(i32(word)) : word;
    }
};

struct Settings {
    Setting seed, step, top_k, temperature, min_p, top_p;
    // A row has `cells` maxima, each of 2^`cell_shift` pieces. Those of a row with several parts meet at `maxima`.
    u32 cells, cell_shift;
    u64 maxima;
};
