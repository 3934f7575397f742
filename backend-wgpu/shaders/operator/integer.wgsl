// The sum or, with `PRODUCT`, the product of integers, in 64 bits. A narrower result is the low bytes of that.

const ROUNDS = false;
// One thread's sum of narrow elements fits in an `i32`.
const SHORT = WIDTH <= 2u && !PRODUCT;

alias Run = vec2u;

fn empty() -> Run {
    return Run(u32(PRODUCT), 0u);
}

fn prepare(vector: vec4u) -> vec4u {
    return normalized(vector);
}

fn lift(element: vec2u, ordinal: u32) -> Run {
    if WIDTH == 8u {
        return element;
    }
    let low = (element.x ^ p.sign) - p.sign;
    return Run(low, select(0u, NOWHERE, !SHORT && (element.x & p.sign) != 0u));
}

fn apply(a: vec2u, b: vec2u) -> vec2u {
    if PRODUCT {
        return mul64(a, b);
    }
    return add64(a, b);
}

fn join(a: Run, b: Run) -> Run {
    return select(apply(a, b), a + b, SHORT);
}

fn settle(run: Run, index: u32, at: u32) -> State {
    return State(run.x, select(run.y, spread(run.x), SHORT), 0u, 0u);
}

fn merge(a: State, b: State) -> State {
    return State(apply(a.xy, b.xy), 0u, 0u);
}

fn finish(place: Place, state: State) {
    put(place, 0u, state.xy);
}
