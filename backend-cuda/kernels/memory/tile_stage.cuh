// Copying a tile to shared memory in aligned 16-byte loads, whatever its strides.
//
// An operand's part of a tile is some *rows*: contiguous runs, with any small gaps in them. Each row is loaded from the
// multiple of 16 at or before it. In shared memory the rows lie close together, but at pitches that equal their global
// strides modulo 16. So each vector lands aligned, and the copy is again a strided view.
//
// A thread holds its vectors of the next tile in registers, so that they travel while the block works on this one.
#pragma once

#include "tiling.cuh"

// The vectors that a thread holds. Eight make 16 KiB for the block, and the ninth is for unaligned rows.
constexpr u32 HELD = 9;

template <class T> INLINE T& shared_at(i32 address) { return *reinterpret_cast<T*>(__cvta_shared_to_generic(u32(address))); }

// With two operands, the first rounds of vectors are the input's, and the rest the second operand's. Unless they are
// `CACHED`, they pass L1 by.
template <u32 OPERANDS, bool CACHED = false> struct TileStage {
    const Tiling& t;
    // The address of dynamic shared memory. Without the shuffle, ptxas for sm_90 would work it out again at each use.
    const i32 base = __shfl_xor_sync(~0u, u32(__cvta_generic_to_shared(dynamic_shared)), 1);
    // For each vector: where it is from the operand's lowest byte, and where in shared memory. Bits 16 to 20 of `to` are how
    // far past a multiple of 16 the row must start for the vector to hold any of it, and those above continue `from`.
    u32 from[HELD], to[HELD];
    Vector held[HELD] = {};
    // The address of each operand's lowest byte, in the tile that was fetched.
    u64 lowest[OPERANDS];
    // A bit for each vector of that tile that is only partly within its operand's span. Those are read last, by bytes.
    u32 clipped;

    static constexpr u32 ABSENT = 17;

    INLINE explicit TileStage(const Tiling& t) : t(t) {
        u64 offsets[HELD];
#pragma unroll
        for (u32 n = 0; n < HELD; ++n) offsets[n] = 0, to[n] = ABSENT << 16;
#pragma unroll
        for (u32 operand = 0; operand < OPERANDS; ++operand) {
            const Staged& staged = t.staged[operand];
            u32 rows[HELD];
            bool own[HELD];
#pragma unroll
            for (u32 n = 0; n < HELD; ++n) {
                rows[n] = threadIdx.x + (n - staged.first_round) * TILE_THREADS;
                own[n] = rows[n] < staged.vectors;
                const u32 byte = 16 * staged.row_vectors.take_digit(rows[n]);
                if (own[n]) offsets[n] = byte, to[n] = staged.start + byte | most<i32>(byte + 1 - staged.row_bytes, 0) << 16;
            }
#pragma unroll 1
            for (u32 which = 0; which < staged.loop_count; ++which) {
                const RowLoop& loop = staged.loops[which];
#pragma unroll
                for (u32 n = 0; n < HELD; ++n) {
                    const u32 row = own[n] ? loop.rows.take_digit(rows[n]) : 0;
                    offsets[n] += row * loop.stride;
                    to[n] += row * loop.pitch;
                }
            }
        }
#pragma unroll
        for (u32 n = 0; n < HELD; ++n) from[n] = offsets[n], to[n] |= u32(offsets[n] >> 32) << 21;
    }

    // Starts loading the tile at `corner`.
    INLINE void fetch(const Offsets& corner) {
#pragma unroll
        for (u32 operand = 0; operand < OPERANDS; ++operand) {
            lowest[operand] = (operand ? corner.second + corner.index / 32 * t.word_stride : corner.input) + t.staged[operand].lowest;
        }
        forget();
        clipped = 0;
        if (is_inside()) return each([&](u32 n, u64 address) { held[n] = load(address); });
        each([&](u32 n, u64 address) {
            const Staged& staged = t.staged[is_second(n)];
            const u64 offset = address - staged.span_start;
            if (offset < staged.span_len & offset + 16 <= staged.span_len) held[n] = load(address);
            else if (offset + 15 < staged.span_len + 15) clipped |= 1 << n;
        });
    }

    // Writes that tile to shared memory, and gives the address of its corner there in each operand.
    INLINE void commit(i32 (&corners)[OPERANDS]) {
        forget();
#pragma unroll
        for (u32 n = 0; n < HELD; ++n) {
            if (least_skew(n) != ABSENT) shared_at<Vector>(place(n)) = held[n];
        }
        if (clipped) {
            each([&](u32 n, u64 address) {
                const Staged& staged = t.staged[is_second(n)];
                if (clipped >> n & 1) shared_at<Vector>(place(n)) = read_clipped(address, staged.span_start, staged.span_len);
            });
        }
#pragma unroll
        for (u32 operand = 0; operand < OPERANDS; ++operand) corners[operand] = base + t.staged[operand].corner + lowest[operand] % 16;
    }

  private:
    static INLINE Vector load(u64 address) { return CACHED ? read<Vector>(address) : read_once(address); }

    INLINE void forget() {
#pragma unroll
        for (u32 n = 0; n < HELD; ++n) from[n] = opaque(from[n]), to[n] = opaque(to[n]);
    }

    INLINE bool is_second(u32 round) const { return OPERANDS > 1 && round >= t.staged[0].end_round; }
    INLINE u64 lowest_of(u32 round) const { return is_second(round) ? lowest[OPERANDS - 1] : lowest[0]; }
    INLINE i32 place(u32 round) const { return base + (to[round] + u32(lowest_of(round)) % 16 & 0xfff0); }
    INLINE u32 least_skew(u32 round) const { return to[round] >> 16 & 31; }

    // Whether all vectors of the tile lie within their operands' spans.
    INLINE bool is_inside() const {
        bool inside = true;
#pragma unroll
        for (u32 operand = 0; operand < OPERANDS; ++operand) {
            const Staged& staged = t.staged[operand];
            const u64 start = lowest[operand] & ~15ull, end = lowest[operand] + staged.reach + 15 & ~15ull;
            inside &= !staged.vectors || start - staged.span_start < staged.span_len && end <= staged.span_start + staged.span_len;
        }
        return inside;
    }

    // Calls `visit` with the round and the address of each of this thread's vectors that holds any of the tile.
    template <class Visit> INLINE void each(Visit visit) const {
#pragma unroll
        for (u32 n = 0; n < HELD; ++n) {
            const u64 address = lowest_of(n) + (u64(to[n] >> 21) << 32 | from[n]);
            if (u32(address) % 16 >= least_skew(n)) visit(n, address & ~15ull);
        }
    }
};
