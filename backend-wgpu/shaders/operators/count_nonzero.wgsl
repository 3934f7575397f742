// The number of elements that differ from 0. A float's sign doesn't count, so -0 is 0 and a NaN is not.

const ROUNDS = false;

alias Partial = u32;
alias Accumulator = vec4u;

fn identity() -> Partial {
    return 0u;
}

// Only a float has an infinity.
fn without_signs(vector: vec4u) -> vec4u {
    let kept = select(NOWHERE, (FULL >> 1u) * ONES, p.infinity != 0u);
    return vector & vec2(select(kept, NOWHERE, WIDTH == 8u), kept).xyxy;
}

fn lift(vector: vec4u, lane: u32, ordinal: u32) -> Partial {
    return u32(any(lane_of(without_signs(vector), lane) != vec2(0u)));
}

fn combine(a: Partial, b: Partial) -> Partial {
    return a + b;
}

// A word of narrow elements at a time: adding all ones to an element's low bits carries into its top bit unless they are 0.
fn combine_vector(partial: Partial, vector: vec4u, keep: u32, first: u32) -> Partial {
    if WIDTH > 2u || keep != ALL_LANES {
        return partial + fold(vector, keep);
    }
    let low = vec4((FULL >> 1u) * ONES);
    let counts = countOneBits((((vector & low) + low) | without_signs(vector)) & ~low);
    return partial + counts.x + counts.y + counts.z + counts.w;
}

fn widen(partial: Partial, first: Place) -> Accumulator {
    return Accumulator(partial, 0u, 0u, 0u);
}

fn merge(a: Accumulator, b: Accumulator) -> Accumulator {
    return a + b;
}

fn finish(place: Place, accumulator: Accumulator, count: u32) {
    put(place, 0u, vec2(accumulator.x, 0u));
}
