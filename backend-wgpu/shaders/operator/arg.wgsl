// Argmax and argmin, and the order of top-k: the greatest key wins, and among equals the greatest rank.
//
// A run is (key, key's high word, tag, 0). A tag is the ordinal xor `p.tie`, which orders it by the tie rule and
// sets its bit 15, to tell it from no element. Narrow keys share one word with the tag, so a join is a `max`.
// A state is (key, key's high word, rank, the winner's offset), and a partial is (bits, high bits, rank, 0).
// A rank is that of the packed format, 0 for no element.

const ROUNDS = false;
const NARROW = WIDTH <= 2u;
const PRESENT = 0x8000u;

alias Run = vec4u;

fn empty() -> Run {
    return Run(0u);
}

fn prepare(vector: vec4u) -> vec4u {
    return keys(vector, p.keying, true);
}

fn lift(key: vec2u, ordinal: u32) -> Run {
    let tag = ordinal ^ p.tie;
    return select(Run(key, tag, 0u), Run((key.x << 16u) | tag, 0u, 0u, 0u), NARROW);
}

fn tag_of(run: Run) -> u32 {
    return select(run.z, run.x & 0xffffu, NARROW);
}

fn is_present(run: Run) -> bool {
    return (tag_of(run) & PRESENT) != 0u;
}

// Compares two states, or two runs.
fn outranks(a: vec4u, b: vec4u) -> bool {
    let low = less64(b.zx, a.zx);
    return select(low, (a.y > b.y) | ((a.y == b.y) & low), WIDTH == 8u);
}

fn beats(a: Run, b: Run) -> bool {
    return select(outranks(a, b), a.x > b.x, NARROW);
}

fn join(a: Run, b: Run) -> Run {
    return select(select(a, b, beats(b, a)), Run(max(a.x, b.x), 0u, 0u, 0u), NARROW);
}

fn advance(run: Run, by: u32) -> Run {
    return run ^ select(Run(0u, 0u, by, 0u), Run(by, 0u, 0u, 0u), NARROW);
}

fn ordinal(run: Run) -> u32 {
    return tag_of(run) ^ p.tie;
}

// A vector of two elements is as quickly folded.
fn skim(vector: vec4u, keep: u32) -> Run {
    if WIDTH == 8u {
        return fold(prepare(vector), keep);
    }
    return select(empty(), lift(vec2(greatest_key(vector, keep, p.keying), 0u), 0u), keep != 0u);
}

fn pinpoint(run: Run, vector: vec4u, keep: u32) -> Run {
    if WIDTH == 8u || !is_present(run) {
        return run;
    }
    return advance(fold(prepare(vector), keep), ordinal(run));
}

fn rank_of(index: u32) -> u32 {
    return select(~index, index + 1u, has(LAST));
}

// All ones for no element, under either tie rule.
fn index_of(rank: u32) -> u32 {
    return select(~rank, rank - 1u, has(LAST));
}

fn settle(run: Run, index: u32, at: u32) -> State {
    let key = select(run.xy, vec2(run.x >> 16u, 0u), NARROW);
    return select(State(0u), State(key, rank_of(index), at), is_present(run));
}

fn merge(a: State, b: State) -> State {
    return select(a, b, outranks(b, a));
}

// A key doesn't keep a NaN's payload or a zero's sign, so the winner is read again.
fn save(state: State) -> vec4u {
    if state.z == 0u {
        return vec4u();
    }
    if MERGING {
        return partials[state.w];
    }
    return vec4(normalized(vec4(load(INPUT, state.w), 0u, 0u)).xy, state.z, 0u);
}

fn restore(partial: vec4u, at: u32) -> State {
    return select(State(prepare_one(partial.xy), partial.z, at), State(0u), partial.z == 0u);
}

fn put_index(place: Place, slot: u32, rank: u32) {
    put(place, slot, vec2(index_of(rank), select(0u, NOWHERE, rank == 0u)));
}

// Writes the value of a partial, or the worst value if it has no element.
fn put_value(place: Place, slot: u32, partial: vec4u) {
    let bits = select(partial.xy, p.scalar, partial.z == 0u);
    let step = slot - p.first_slot;
    if step < p.slots.len {
        store(TO_VALUES, place.values + step * p.slots.values, WIDTH, bits);
    }
}

fn finish(place: Place, state: State) {
    if has(PACKED) {
        let rank = rank_of(index_of(state.z) + p.shard_offset);
        // Flipping the top bit takes away 2^63, which makes an i64 of the same order.
        put(place, 0u, select(vec2(rank, state.x), vec2u(), state.z == 0u) ^ vec2(0u, 0x80000000u));
    } else {
        put_index(place, 0u, state.z);
    }
    if has(STATUS) {
        put(place, 1u, vec2(extra[p.status_at], 0u));
    }
    if has(VALUES) {
        put_value(place, 0u, save(state));
    }
}
