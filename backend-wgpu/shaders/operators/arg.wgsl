// Argmax and argmin, and the order of top-k: the greatest key wins, and among equals the greatest rank.
//
// A partial is (key, key's high word, tag, 0). A tag is the ordinal xor `p.tie`, which orders it by the tie rule and
// sets its bit 15, to tell it from no element. Narrow keys share one word with the tag, so a combine is a `max`.
// An accumulator is (key, key's high word, rank, the winner's offset), and an entry is (bits, high bits, rank, 0).
// A rank is that of the packed format, 0 for no element.

const ROUNDS = false;
const IDEMPOTENT = true;
const INDEXED = true;
const NARROW = WIDTH <= 2u;
const PRESENT = 0x8000u;
// Set in the offset of a winner that is an entry of the workspace, and not an element of the input.
const RESTORED = 0x80000000u;

alias Partial = vec4u;
alias Accumulator = vec4u;

fn identity() -> Partial {
    return Partial(0u);
}

fn keys_of(vector: vec4u) -> vec4u {
    return keys(vector, p.keying, true);
}

fn lift_key(key: vec2u, ordinal: u32) -> Partial {
    let tag = ordinal ^ p.tie;
    return select(Partial(key, tag, 0u), Partial((key.x << 16u) | tag, 0u, 0u, 0u), NARROW);
}

fn lift(vector: vec4u, lane: u32, ordinal: u32) -> Partial {
    return lift_key(lane_of(keys_of(vector), lane), ordinal);
}

fn tag_of(partial: Partial) -> u32 {
    return select(partial.z, partial.x & 0xffffu, NARROW);
}

fn is_present(partial: Partial) -> bool {
    return (tag_of(partial) & PRESENT) != 0u;
}

// Compares two accumulators, or two partials.
fn outranks(a: vec4u, b: vec4u) -> bool {
    let low = less64(b.zx, a.zx);
    return select(low, (a.y > b.y) | ((a.y == b.y) & low), WIDTH == 8u);
}

fn beats(a: Partial, b: Partial) -> bool {
    return select(outranks(a, b), a.x > b.x, NARROW);
}

fn combine(a: Partial, b: Partial) -> Partial {
    return select(select(a, b, beats(b, a)), Partial(max(a.x, b.x), 0u, 0u, 0u), NARROW);
}

// Adds to the ordinal. `by` shares no bit with it.
fn advance(partial: Partial, by: u32) -> Partial {
    return partial ^ select(Partial(0u, 0u, by, 0u), Partial(by, 0u, 0u, 0u), NARROW);
}

fn ordinal(partial: Partial) -> u32 {
    return tag_of(partial) ^ p.tie;
}

// The winner among the lanes in `keep`, except that its ordinal may be left at 0. That is much cheaper than finding its
// lane, unless there are only two.
fn lift_greatest(vector: vec4u, keep: u32) -> Partial {
    if WIDTH == 8u {
        return fold(vector, keep);
    }
    return select(identity(), lift_key(vec2(greatest_key(vector, keep, p.keying), 0u), 0u), keep != 0u);
}

// Along a row, a thread keeps the vector that has its winner, and looks for the winner's lane only at the end.
struct VectorPartial {
    partial: Partial,
    vector: vec4u,
    keep: u32,
}

fn no_vectors() -> VectorPartial {
    return VectorPartial(identity(), vec4(0u), ALL_LANES);
}

fn combine_vector(best: VectorPartial, vector: vec4u, keep: u32, first: u32) -> VectorPartial {
    let next = advance(lift_greatest(vector, keep), first);
    let wins = beats(next, best.partial);
    return VectorPartial(combine(best.partial, next), select(best.vector, vector, wins), select(best.keep, keep, wins));
}

fn partial_of(best: VectorPartial) -> Partial {
    if WIDTH == 8u || !is_present(best.partial) {
        return best.partial;
    }
    return advance(fold(best.vector, best.keep), ordinal(best.partial));
}

fn rank_of(index: u32) -> u32 {
    return select(~index, index + 1u, has(LAST));
}

// All ones for no element, under either tie rule.
fn index_of(rank: u32) -> u32 {
    return select(~rank, rank - 1u, has(LAST));
}

// The accumulator of a partial whose winner has this index and offset.
fn widen_at(partial: Partial, index: u32, at: u32) -> Accumulator {
    let key = select(partial.xy, vec2(partial.x >> 16u, 0u), NARROW);
    return select(Accumulator(0u), Accumulator(key, rank_of(index), at), is_present(partial));
}

fn widen(partial: Partial, first: Place) -> Accumulator {
    let winner = element_at(first, ordinal(partial));
    return widen_at(partial, winner.index, winner.input);
}

fn merge(a: Accumulator, b: Accumulator) -> Accumulator {
    return select(a, b, outranks(b, a));
}

// A key doesn't keep a NaN's payload or a zero's sign, so the winner is read again.
fn save(accumulator: Accumulator) -> vec4u {
    if accumulator.z == 0u {
        return vec4u();
    }
    if accumulator.w >= RESTORED {
        return spilled[accumulator.w - RESTORED];
    }
    return vec4(normalized(vec4(load(INPUT, accumulator.w), 0u, 0u)).xy, accumulator.z, 0u);
}

fn restore(entry: vec4u, at: u32) -> Accumulator {
    return select(Accumulator(lane_of(keys_of(vec4(entry.xy, 0u, 0u)), 0u), entry.z, RESTORED | at), Accumulator(0u), entry.z == 0u);
}

fn put_index(place: Place, slot: u32, rank: u32) {
    put(place, slot, select(add64(vec2(index_of(rank), 0u), p.shard_offset), vec2(NOWHERE), rank == 0u));
}

// Writes the value of an entry, or the worst value if it has no element.
fn put_value(place: Place, slot: u32, entry: vec4u) {
    let bits = select(entry.xy, p.scalar, entry.z == 0u);
    let step = slot - p.first_slot;
    if step < p.slots.len {
        store(TO_VALUES, place.values + step * p.slots.values, WIDTH, bits);
    }
}

fn finish(place: Place, accumulator: Accumulator, count: u32) {
    if has(PACKED) {
        let rank = rank_of(index_of(accumulator.z) + p.shard_offset.x);
        // Flipping the top bit takes away 2^63, which makes an i64 of the same order.
        put(place, 0u, select(vec2(rank, accumulator.x), vec2u(), accumulator.z == 0u) ^ vec2(0u, 0x80000000u));
    } else {
        put_index(place, 0u, accumulator.z);
    }
    if has(STATUS) {
        put(place, 1u, vec2(extra[p.status_at], 0u));
    }
    if has(VALUES) {
        put_value(place, 0u, save(accumulator));
    }
}
