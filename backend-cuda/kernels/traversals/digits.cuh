// Exact sums in integer digits: the words of a shard, and the results that operators/exact_sum.cuh has marked.
//
// A team of threads takes one result. Each member adds its elements to digits of its own in shared memory, which cover every
// exponent; core's `ExactSum` describes them. The team adds its digits up, and one member rounds them.
//
// An *item* is the `p.alarm_results` results of one block. Whoever marks a result sets its item's *alarm*, so that a block with
// nothing to do reads one word. Where results are few, an item has several parts, a block each. Its alarm then counts them as
// they leave their digits in the workspace, and the last adds those up.
#pragma once

#include "memory/mask.cuh"
#include "operators/exact_sum.cuh"

constexpr u32 DIGIT_BITS = 24;

// The counts that follow the digits.
enum Count : u32 { TERMS, NANS, POSITIVE_INFINITIES, NEGATIVE_INFINITIES, NEGATIVE_ZEROS, COUNTS };

// One thread's words. Mirrored in src/choose/digits.rs.
template <class Real> struct Digits {
    using R = Reals<Real>;
    static constexpr i32 DIGITS = sizeof(Real) == 4 ? 13 : 89, WORDS = DIGITS + COUNTS;
    // The elements that can be added between two calls of `carry`.
    static constexpr u32 HEADROOM = 1024;

    u32 thread;

    INLINE i64& operator[](u32 word) const { return reinterpret_cast<i64*>(dynamic_shared)[word * blockDim.x + thread]; }
    INLINE i64& count(Count which) const { return (*this)[DIGITS + which]; }

    // It doesn't count the term.
    INLINE void add(Real value) const {
        const auto bits = bit_cast<typename R::Bits>(value), sign = SIGN<typename R::Bits>;
        const u32 field = (bits & ~sign) >> R::FRACTION_BITS, place = most(field, 1u) - 1;
        if (field > 2 * R::BIAS || bits == sign) {
            ++count(value != value ? NANS : value == 0 ? NEGATIVE_ZEROS : value > 0 ? POSITIVE_INFINITIES : NEGATIVE_INFINITIES);
            return;
        }
        const i64 magnitude = (bits & ~sign) - (typename R::Bits(place) << R::FRACTION_BITS), significand = bits & sign ? -magnitude : magnitude;
        const u32 digit = place / DIGIT_BITS, shift = place % DIGIT_BITS;
        if constexpr (sizeof(Real) == 4) {
            (*this)[digit] += u64(significand) << shift;
        } else {
            (*this)[digit] += (u32(significand) << shift) % (1 << DIGIT_BITS);
            (*this)[digit + 1] += significand >> DIGIT_BITS - shift;
        }
    }

    // Multiplies by 1 or -1, and brings every digit but the last within its bits.
    INLINE void carry(i64 factor = 1) const {
        i64 carried = 0;
#pragma unroll 4
        for (u32 digit = 0; digit < DIGITS - 1; ++digit, carried >>= DIGIT_BITS) {
            carried += factor * (*this)[digit];
            (*this)[digit] = carried & (1 << DIGIT_BITS) - 1;
        }
        (*this)[DIGITS - 1] = factor * (*this)[DIGITS - 1] + carried;
    }

    // The bits of the sum over `divisor`, which is below 2^40, in the format that has this `infinity` and `sign`. The digits have
    // been carried.
    INLINE u64 quotient(u64 divisor, u64 infinity, u64 sign) const {
        const bool above = count(POSITIVE_INFINITIES), below = count(NEGATIVE_INFINITIES), negative = (*this)[DIGITS - 1] < 0;
        if (count(NANS) || above && below || divisor == 0) return infinity | infinity >> 1;
        if (above || below) return below ? infinity | sign : infinity;
        if (negative) carry(-1);
        i32 digit = DIGITS - 1;
        while (digit >= 0 && (*this)[digit] == 0) --digit;
        if (digit < 0) return count(TERMS) > 0 && count(NEGATIVE_ZEROS) == count(TERMS) ? sign : 0;

        // Long division, until bit 62 of the quotient is set. That bit is worth 2^exponent.
        u64 head = 0, rest = 0, inexact = 0;
        i32 exponent;
#pragma unroll 1
        for (; head >> 62 == 0; --digit) {
            rest = rest << DIGIT_BITS | (digit < 0 ? 0 : (*this)[digit]);
            const u64 next = rest / divisor;
            const u32 taken = least<u32>(DIGIT_BITS, __clzll(head) - 1), left = DIGIT_BITS - taken;
            rest -= next * divisor, head = head << taken | next >> left, inexact = next & (1 << left) - 1;
            exponent = digit * i32(DIGIT_BITS) + i32(left) + 62 + (1 - R::BIAS - R::FRACTION_BITS);
        }
#pragma unroll 1
        for (inexact |= rest; digit >= 0; --digit) inexact |= (*this)[digit];

        // A subnormal number has the spacing of those whose exponent field is 1.
        const i32 fraction_bits = __ffsll(infinity) - 1, highest_field = infinity >> fraction_bits;
        const i32 wanted_field = exponent + highest_field / 2, field = least(most(wanted_field, 1), highest_field);
        const u32 dropped = 62 - fraction_bits + most(1 - wanted_field, 0);
        head |= inexact != 0;
        const u64 significand = dropped > 63 ? 0 : head + (1ull << dropped - 1) - 1 + (head >> dropped & 1) >> dropped;
        return least((u64(field - 1) << fraction_bits) + significand, infinity) | (negative ? sign : 0);
    }
};

// Adds every `apart`-th element of a slice from `first` to `end`.
template <class Op> INLINE void add_elements(const Op& op, const Digits<typename Op::Real>& own, u64 slice, u64 first, u64 end, u32 apart) {
    using Bits = typename Op::Bits;
    constexpr u32 LOADS = 16;
    const Params& p = op.p;
    const u64 input = p.address(p.input, slice), mask = p.mask.address ? p.address(p.mask, slice) : 0;
    u64 terms = 0;
#pragma unroll 1
    for (u32 added = LOADS; first < end; first += LOADS * apart, added += LOADS) {
        Bits elements[LOADS] = {};
        u32 live = (1 << LOADS) - 1;
        if (mask || first + (LOADS - 1) * apart >= end) {
            live = 0;
#pragma unroll 1
            for (u32 n = 0; n < LOADS && first + n * apart < end; ++n) {
                live |= (mask ? kept_lanes(p.dims, p.mask.along, p.has(BIT_MASK), mask, first + n * apart, 1) : 1) << n;
            }
        }
        const auto load = [&](auto offset) {
#pragma unroll
            for (u32 n = 0; n < LOADS; ++n) {
                if (live >> n & 1) elements[n] = read<Bits>(input + offset(first + n * apart));
            }
        };
        if (p.input.along.linear()) load([&](u64 position) { return position * p.input.along.stride; });
        else load([&](u64 position) { return nested_offset(p.dims, p.input.along, position); });
#pragma unroll
        for (u32 n = 0; n < LOADS; ++n) {
            const auto value = op.lift(Vector::of(elements[n]), 0, 0);
            if (op.is_ignored(value)) live &= ~(1 << n);
            if (live >> n & 1) own.add(value);
        }
        terms += __popc(live);
        if (added % own.HEADROOM == 0) own.carry();
    }
    own.count(TERMS) = terms;
    // Without this, a sum over the team could overflow.
    if (p.team > 1) own.carry();
}

template <class Op> INLINE void digits(const Params& p) {
    using Own = Digits<typename Op::Real>;
    const Op op(p);
    const Own own{threadIdx.x};
    const u64 item = p.group(), results = p.slices * most<u64>(p.segments, 1), alarm = p.alarms + 4 * item;
    // Without a first launch that marks results, all are wanted.
    const bool redoes = p.step > 0;
    if (redoes && p.parts == 1) {
        if (!__syncthreads_or(threadIdx.x == 0 && read<u32>(alarm))) return;
        if (threadIdx.x == 0) write<u32>(alarm, 0);
    }

    const u32 teams = blockDim.x >> p.team_shift(), gap = p.has(ABREAST) ? teams : 1, part = p.parts > 1 ? blockIdx.x : 0;
    const u32 team = p.has(ABREAST) ? threadIdx.x & teams - 1 : threadIdx.x >> p.team_shift();
    const u32 member = p.has(ABREAST) ? threadIdx.x / teams : threadIdx.x & p.team - 1;
    const auto add_up_team = [&] {
#pragma unroll 1
        for (u32 half = p.team / 2; half > 0; half /= 2) {
            __syncthreads();
#pragma unroll 4
            for (u32 word = 0; word < Own::WORDS && member < half; ++word) own[word] += Own{threadIdx.x + half * gap}[word];
        }
        __syncthreads();
    };

#pragma unroll 1
    for (u64 first = item * p.alarm_results; first < least(results, (item + 1) * p.alarm_results); first += teams) {
        const u64 number = least(first + team, results - 1), segment = p.segments ? number / p.slices : 0, slice = number - segment * p.slices;
        const u64 output = p.address(p.output, slice) + segment * p.segment_stride;
        const bool wanted = first + team < results && (!redoes || is_marked(output, p.output_size));
        if (!__syncthreads_or(wanted)) continue;

#pragma unroll 4
        for (u32 word = 0; word < Own::WORDS; ++word) own[word] = 0;
        if (wanted) {
            const auto offset = [&](u64 which) { return p.clamped(p.lengths.address + which * p.lengths.along.stride); };
            const u64 start = p.segments ? offset(segment) : 0, end = most(start, p.segments ? offset(segment + 1) : p.limit(slice));
            const u64 each = (end - start + p.parts - 1) / p.parts;
            add_elements(op, own, slice, start + part * each + member, least(end, start + (part + 1) * each), p.team);
        }
        add_up_team();

        if (p.parts > 1) {
            // The last part leaves the workspace and the alarm as zeros. A marked item's alarm starts as all ones.
            const auto cell = [&](u32 part, u32 word) { return p.workspace + (((item * p.parts + part) * Own::WORDS + word) * teams + team) * 8; };
#pragma unroll 1
            for (u32 word = member; word < Own::WORDS; word += p.team) write_relaxed(cell(part, word), Own{threadIdx.x - member * gap}[word]);
            __threadfence();
            __syncthreads();
            const bool is_last = threadIdx.x == 0 && atomicAdd(reinterpret_cast<u32*>(alarm), 1) + 1 + redoes == p.parts;
            if (!__syncthreads_or(is_last)) return;
            __threadfence();
            if (threadIdx.x == 0) write<u32>(alarm, 0);
#pragma unroll 1
            for (u32 word = 0; word < Own::WORDS; ++word) {
                i64 total = 0;
#pragma unroll 4
                for (u32 other = member; other < p.parts; other += p.team) total += __ldcg(reinterpret_cast<const i64*>(cell(other, word)));
                own[word] = total;
            }
#pragma unroll 1
            for (u32 other = member; other < p.parts; other += p.team) {
                for (u32 word = 0; word < Own::WORDS; ++word) write<u64>(cell(other, word), 0);
            }
            add_up_team();
        }

        if (!wanted || member != 0) continue;
        own.carry();
        if (p.op == SHARD) {
#pragma unroll 1
            for (u32 word = 0; word < Own::WORDS; ++word) write(output + word * p.output.along.stride, own[word]);
            continue;
        }
        const u64 infinity = p.output_size == 8 ? F64::INFINITY_BITS : p.output_size == 4 ? F32::INFINITY_BITS : p.infinity;
        write_sized(output, p.output_size, own.quotient(p.op == MEAN ? own.count(TERMS) : 1, infinity, 1ull << 8 * p.output_size - 1));
    }
}
