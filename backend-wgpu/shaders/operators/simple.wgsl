// An operator that is made of four scalar functions, as a user's is. README.md says what those are.

const LIFTS_INDICES = true;

alias Partial = SimpleState;

struct Accumulator {
    @align(16) state: SimpleState,
}

fn identity() -> Partial {
    return simple_identity();
}

fn lift(vector: vec4u, lane: u32, index: u32) -> Partial {
    return simple_lift(lane_of(normalized(vector), lane), index);
}

fn combine(a: Partial, b: Partial) -> Partial {
    return simple_merge(a, b);
}

fn widen(partial: Partial, first: Place) -> Accumulator {
    return Accumulator(partial);
}

fn merge(a: Accumulator, b: Accumulator) -> Accumulator {
    return Accumulator(simple_merge(a.state, b.state));
}

fn finish(place: Place, accumulator: Accumulator, count: u32) {
    put(place, 0u, simple_finish(accumulator.state, count));
}
