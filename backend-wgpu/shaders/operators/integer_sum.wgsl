// The sum of integers, in 64 bits. A narrower result is the low bytes of that.

const ROUNDS = false;
// One thread's sum of narrow elements fits in an `i32`.
const SHORT = WIDTH <= 2u;

alias Partial = vec2u;
alias Accumulator = vec4u;

fn identity() -> Partial {
    return Partial(0u);
}

fn lift(vector: vec4u, lane: u32, ordinal: u32) -> Partial {
    let element = lane_of(normalized(vector), lane);
    if WIDTH == 8u {
        return element;
    }
    let low = (element.x ^ p.sign) - p.sign;
    return Partial(low, select(0u, NOWHERE, !SHORT && (element.x & p.sign) != 0u));
}

fn combine(a: Partial, b: Partial) -> Partial {
    return select(add64(a, b), a + b, SHORT);
}

fn widen(partial: Partial, first: Place) -> Accumulator {
    return Accumulator(partial.x, select(partial.y, spread(partial.x), SHORT), 0u, 0u);
}

fn merge(a: Accumulator, b: Accumulator) -> Accumulator {
    return Accumulator(add64(a.xy, b.xy), 0u, 0u);
}

fn finish(place: Place, accumulator: Accumulator, count: u32) {
    put(place, 0u, accumulator.xy);
}
