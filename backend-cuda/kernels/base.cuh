// Types and single instructions. NVRTC has no headers, so nothing is included.
//
// SM90 is defined in the kernels that are built to overlap the one before them, which takes sm_90.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i32 = int;
using i64 = long long;

#define INLINE __device__ __forceinline__
#define OUTLINE __device__ __noinline__

template <bool FIRST, class A, class B> struct Choose {
    using Type = A;
};
template <class A, class B> struct Choose<false, A, B> {
    using Type = B;
};

// The register that holds an element.
template <class Bits> using Word = typename Choose<sizeof(Bits) <= 4, u32, u64>::Type;

template <class Bits> constexpr Word<Bits> ONES = Bits(~0ull);
template <class Bits> constexpr Word<Bits> SIGN = ONES<Bits> ^ ONES<Bits> >> 1;

// The elements in a 16-byte vector.
template <class Bits> constexpr u32 LANES = 16 / sizeof(Bits);

// The vectors that a thread has in flight.
constexpr u32 BATCH = 4;

template <class T> INLINE T least(T a, T b) { return b < a ? b : a; }
template <class T> INLINE T most(T a, T b) { return a < b ? b : a; }

template <class To, class From> INLINE To bit_cast(const From& from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    memcpy(&to, &from, sizeof(To));
    return to;
}

// The same value, hidden from the optimiser. What a loop derives from it is then worked out anew, and takes no registers between.
INLINE u32 opaque(u32 value) {
    asm volatile("" : "+r"(value));
    return value;
}

// Any value as the 32-bit words that shuffles and mailboxes carry.
template <class T> struct Words {
    static constexpr int COUNT = sizeof(T) / 4;
    u32 at[COUNT];

    // For an integer.
    INLINE T joined() const { return T(u64(at[COUNT - 1]) << 32 * (COUNT - 1) | at[0]); }
};

struct alignas(16) Vector {
    u32 words[4];

    // A vector with `element` in lane 0.
    template <class Bits> static INLINE Vector of(Bits element) {
        return {{u32(element), u32(u64(element) >> 32), 0, 0}};
    }

    template <class Bits> INLINE Word<Bits> get(u32 lane) const {
        if constexpr (sizeof(Bits) == 8) {
            return u64(words[2 * lane + 1]) << 32 | words[2 * lane];
        } else {
            return words[lane * sizeof(Bits) / 4] >> lane * sizeof(Bits) % 4 * 8 & ONES<Bits>;
        }
    }

    // Fills a lane that holds zero.
    template <class Bits> INLINE void put(u32 lane, Bits element) {
        words[lane * sizeof(Bits) / 4] |= u32(element) << lane * sizeof(Bits) % 4 * 8;
        if constexpr (sizeof(Bits) == 8) words[2 * lane + 1] = u32(element >> 32);
    }
};

extern __shared__ Vector dynamic_shared[];

// A load from memory that no thread of this launch writes. From sm_90 on, the kernel before may still be writing
// it when this one starts, which rules out the non-coherent load.
#ifdef SM90
template <class T> INLINE T read(u64 address) { return __ldca(reinterpret_cast<const T*>(address)); }
template <> INLINE Vector read<Vector>(u64 address) {
    Vector v;
    asm volatile("ld.global.L2::256B.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.words[0]), "=r"(v.words[1]), "=r"(v.words[2]), "=r"(v.words[3])
                 : "l"(address));
    return v;
}
#else
template <class T> INLINE T read(u64 address) { return __ldg(reinterpret_cast<const T*>(address)); }
template <> INLINE Vector read<Vector>(u64 address) { return bit_cast<Vector>(read<uint4>(address)); }
#endif

// A load that takes no room in L1. That keeps spilled registers there, which would otherwise queue behind the input. It is
// the non-coherent load, so no kernel that is built for sm_90 may use it.
INLINE Vector read_once(u64 address) {
    Vector v;
    asm volatile("ld.global.nc.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.words[0]), "=r"(v.words[1]), "=r"(v.words[2]), "=r"(v.words[3])
                 : "l"(address));
    return v;
}

// A vector of elements that are `stride` bytes apart.
template <class Bits> INLINE Vector read_spaced(u64 address, i64 stride) {
    Vector vector{};
#pragma unroll
    for (u32 lane = 0; lane < LANES<Bits>; ++lane, address += stride) vector.put(lane, read<Bits>(address));
    return vector;
}

// A vector of which only the bytes within a span are read. The others are zero.
OUTLINE Vector read_clipped(u64 address, u64 span_start, u64 span_len) {
    Vector vector{};
#pragma unroll
    for (u32 byte = 0; byte < 16; ++byte) {
        if (address + byte - span_start < span_len) vector.put(byte, read<u8>(address + byte));
    }
    return vector;
}

template <class T> INLINE void write(u64 address, T value) { __stwb(reinterpret_cast<T*>(address), value); }

// Writes the low `size` bytes of `value`.
INLINE void write_sized(u64 address, u32 size, u64 value) {
    if (size == 8) write<u64>(address, value);
    else if (size == 4) write<u32>(address, u32(value));
    else if (size == 2) write<u16>(address, u16(value));
    else write<u8>(address, u8(value));
}

// Picks four of the eight bytes of `low` and `high`, one for each hex digit of `picks`. Adding 8 to a digit
// fills its byte with the picked byte's top bit.
INLINE u32 permute_bytes(u32 low, u32 high, u32 picks) {
    u32 result;
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(picks));
    return result;
}

// The top bit of each byte that is not zero.
INLINE u32 nonzero_bytes(u32 word) { return ((word & 0x7f7f7f7f) + 0x7f7f7f7f | word) & 0x80808080; }

// `pair * factors + 0.0`, for two f16 at once.
INLINE u32 scale_f16_pair(u32 pair, u32 factors) {
    u32 result;
    asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(pair), "r"(factors), "r"(0));
    return result;
}

// 2^exponent within two units in the last place, and 0 where that is subnormal.
INLINE float fast_exp2(float exponent) {
    float result;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(exponent));
    return result;
}

// log2(`value`) within 2^-22, or relatively so where that is more.
INLINE float fast_log2(float value) {
    float result;
    asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value));
    return result;
}

// 1 / `value` within a unit in the last place, if neither is subnormal.
INLINE float fast_reciprocal(float value) {
    float result;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value));
    return result;
}

// Sums that are rounded toward -∞, and toward +∞.
INLINE float add_down(float a, float b) { return __fadd_rd(a, b); }
INLINE float add_up(float a, float b) { return __fadd_ru(a, b); }
INLINE double add_down(double a, double b) { return __dadd_rd(a, b); }
INLINE double add_up(double a, double b) { return __dadd_ru(a, b); }

INLINE float f16_to_f32(u16 bits) {
    float result;
    asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(bits));
    return result;
}

INLINE u16 f32_to_f16(float value) {
    u16 result;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result) : "f"(value));
    return result;
}

// A load and a store that other blocks of the launch see.
INLINE u64 read_relaxed(u64 address) {
    u64 result;
    asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(result) : "l"(address) : "memory");
    return result;
}

INLINE void write_relaxed(u64 address, u64 value) {
    asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" : : "l"(address), "l"(value) : "memory");
}

// Adds one to a counter, or sets it to zero if it has reached `last`, and gives what it held before.
INLINE u32 increment(u64 address, u32 last) {
    u32 before;
    asm volatile("atom.relaxed.gpu.global.inc.u32 %0, [%1], %2;" : "=r"(before) : "l"(address), "r"(last));
    return before;
}

// From sm_90 on, a kernel may be started while the one before it still runs, which hides the cost of a launch.
// This waits for that kernel's writes. A kernel that is built for sm_90 calls it before it reads an operand, and as
// late as it can.
INLINE void await_previous_kernel() {
#ifdef SM90
    asm volatile("griddepcontrol.wait;" : : : "memory");
#endif
}

// The next kernel may start once a thread of every block has called this, after `await_previous_kernel`.
INLINE void allow_next_kernel() {
#ifdef SM90
    asm volatile("griddepcontrol.launch_dependents;" : : : "memory");
#endif
}
