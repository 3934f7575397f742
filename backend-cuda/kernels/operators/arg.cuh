// Argmax, argmin and the order of top-k.
//
// An element is a key above a rank. Its rank is `(index + 1) ^ tie`, so no two elements of a slice compare
// equal, the tie rule is part of the order, and zero is left to mean no element. The winner is then a plain
// maximum, whichever way the elements are grouped.
#pragma once

#include "operators/formats.cuh"
#include "operators/operator.cuh"

// A key and a rank that fit one integer together.
template <class Integer, u32 RANK_BITS> struct Fused {
    Integer bits;

    static constexpr Integer RANKS = (Integer(1) << RANK_BITS) - 1;
    static INLINE Fused of(Integer key, Integer rank) { return {key << RANK_BITS | rank & RANKS}; }
    INLINE Integer key() const { return bits >> RANK_BITS; }
    INLINE Integer untied(u64 tie) const { return (bits ^ Integer(tie)) & RANKS; }
    INLINE bool exists() const { return bits != 0; }
    INLINE bool operator<(Fused other) const { return bits < other.bits; }
};

// A key and a rank that don't. They are held as words so that there is no padding between them.
template <class Key, class Rank> struct Unfused {
    Words<Rank> low;
    Words<Key> high;

    static INLINE Unfused of(Key key, Rank rank) { return {bit_cast<Words<Rank>>(rank), bit_cast<Words<Key>>(key)}; }
    INLINE Key key() const { return high.joined(); }
    INLINE Rank untied(u64 tie) const { return low.joined() ^ Rank(tie); }
    INLINE bool exists() const { return low.joined() != 0; }
    INLINE bool operator<(Unfused other) const {
        return key() < other.key() | key() == other.key() & low.joined() < other.low.joined();
    }
};

// The inverse of the walk `indices`, whose loops each give one digit of the index.
OUTLINE u64 position_of(const Dim* dims, Walk indices, u64 len, u64 index) {
    u64 position = 0, weight = 1;
#pragma unroll 1
    for (u32 d = indices.first_dim; d <= indices.end_dim; ++d) {
        const Dim dim = d < indices.end_dim ? dims[d] : Dim{len / weight, indices.stride};
        const u64 digit = index / most(dim.stride, -dim.stride) % dim.len;
        position += (dim.stride < 0 ? dim.len - 1 - digit : digit) * weight;
        weight *= dim.len;
    }
    return position;
}

// Beside a key of 32 bits, a rank has only 32 unless LONG.
template <class Format, bool LONG = false> struct Arg : Operator<typename Format::Bits> {
    using Bits = typename Format::Bits;
    using Operator<Bits>::p;
    static constexpr u32 SIZE = sizeof(Bits);
    using Partial = typename Choose<SIZE <= 2, Fused<u32, 16>,
                                 typename Choose<SIZE == 4, Fused<u64, 32>, Unfused<u64, u32>>::Type>::Type;
    using Accumulator = typename Choose<SIZE == 8 || LONG, Unfused<Word<Bits>, u64>, Fused<u64, SIZE == 4 ? 32 : 48>>::Type;
    static constexpr bool INDEXED = true;

    // One more on every key wraps a NaN's from the highest to the lowest.
    const u32 bump;

    INLINE explicit Arg(const Params& p) : Operator<Bits>(p), bump(Format::FLOAT && p.has(IGNORE_NAN)) {}

    INLINE Partial identity() const { return {}; }
    INLINE Partial combine(Partial a, Partial b) const { return most(a, b); }
    INLINE Accumulator merge(Accumulator a, Accumulator b) const { return most(a, b); }

    INLINE Partial lift(const Vector& vector, u32 lane, u32 ordinal) const {
        // `ordinal + 1 ^ tie` as a multiplication, which spares the unit that all else here runs on.
        const u32 rank = (ordinal + 1) * (u32(p.tie) | 1) + u32(p.tie);
        if constexpr (SIZE <= 2) {
            const u32 low_byte = lane * SIZE % 4, picks = (low_byte + SIZE - 1) << 12 | low_byte << 8 | 0x54;
            return {permute_bytes(Format::keys(p, vector.words[lane * SIZE / 4]), rank, picks) + (bump << 16)};
        } else {
            return Partial::of(Word<Bits>(Format::keys(p, vector.get<Bits>(lane)) + bump), rank);
        }
    }

    // The ordinal of no element is 0, so that `index_of` can look it up.
    template <class IndexOf> INLINE Accumulator widen(Partial partial, IndexOf index_of) const {
        const u32 ordinal = partial.exists() ? u32(partial.untied(p.tie)) - 1 : 0;
        const Accumulator acc = Accumulator::of(partial.key(), index_of(ordinal) + 1 ^ p.tie);
        return partial.exists() ? acc : Accumulator{};
    }

    // All ones if there is no element.
    INLINE u64 index(Accumulator acc) const { return acc.exists() ? acc.untied(p.tie) - 1 : ~0ull; }

    INLINE void finish(const Output& output, Accumulator acc, u64) const {
        write_sized(output.address, p.output_size, p.has(EXTRAS) ? with_extras(output, index(acc)) : index(acc));
    }

    // What top-k needs besides the contract.

    // The key of an element, in KEY_BITS bits.
    static constexpr u32 KEY_BITS = 8 * SIZE;
    INLINE Word<Bits> key(const Vector& vector, u32 lane) const { return lift(vector, lane, 0).key() >> (SIZE == 1 ? 8 : 0); }

    // All ones if there is no element.
    INLINE u64 ordinal(Partial partial) const { return partial.exists() ? u32(partial.untied(p.tie)) - 1 : ~0ull; }

    // The same element, with a key that is the greater the lower its ordinal is.
    INLINE Partial keyed_by_ordinal(Partial partial) const {
        const u32 untied = partial.untied(p.tie);
        return partial.exists() ? Partial::of(0x10000 - untied, untied ^ u32(p.tie)) : partial;
    }

    // The bits of a winner, as they are written.
    INLINE Bits written(Bits bits) const { return SIZE == 1 && p.has(TRUTH) ? bits != 0 : bits; }

  private:
    // The key of the packed format, which is fixed for good and so differs from the one compared here.
    INLINE u32 stable_key(u32 bits) const {
        if (!Format::FLOAT) return (bits ^ p.flip) & ONES<Bits>;
        const u32 magnitude = bits & ~SIGN<Bits>;
        if (magnitude > p.infinity) return p.has(IGNORE_NAN) ? 0 : u32(ONES<Bits>);
        return (bits ^ p.flip) & SIGN<Bits> ? SIGN<Bits> - magnitude : SIGN<Bits> + magnitude;
    }

    // Writes the status word and the value, and gives what goes in the index's place.
    INLINE u64 with_extras(const Output& output, u64 index) const {
        if (p.status) write(output.address + p.output.along.stride, read<u32>(p.status));
        if (!p.other.address && !p.has(PACKED)) return index;
        Bits bits = Bits(p.filler);
        if (index != ~0ull) {
            const u64 position = p.has(PERMUTED) ? position_of(p.dims, p.indices, p.len, index) : index;
            bits = written(read<Bits>(p.address(p.input, output.slice) + p.offset(p.input.along, position)));
        }
        if (p.other.address) write(p.address(p.other, output.slice) + output.segment * p.other.along.stride, bits);
        if (SIZE > 4 || !p.has(PACKED)) return index;
        const u32 global = u32(index) + p.shard_offset;
        const u64 word = index == ~0ull ? 0 : u64(stable_key(bits)) << 32 | (p.tie ? ~global : global + 1);
        return word ^ SIGN<u64>;  // less 2^63, which makes it an i64 of the same order
    }
};

template <class Format> using LongArg = Arg<Format, true>;
