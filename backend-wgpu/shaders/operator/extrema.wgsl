// min, max, any and all: the greatest key, turned back into its element.
//
// Any and all are the largest and the smallest magnitude, compared with 0. With `BOTH`, a second key finds the
// maximum in the same pass as the minimum. Runs and states are the two keys, side by side.

const ROUNDS = false;

alias Run = vec4u;

fn empty() -> Run {
    return Run(0u);
}

fn prepare(vector: vec4u) -> vec4u {
    if BOTH {
        return vector;
    }
    return keys(vector & vec2(p.keying.keep_low, p.keying.keep).xyxy, p.keying, false);
}

fn key_of(element: vec2u, by: Keying) -> vec2u {
    return lane_of(keys(vec4(element, 0u, 0u), by, false), 0u);
}

fn lift(element: vec2u, ordinal: u32) -> Run {
    if BOTH {
        return Run(key_of(element, p.keying), key_of(element, p.second_keying));
    }
    return Run(element, 0u, 0u);
}

fn greater(a: vec2u, b: vec2u) -> vec2u {
    return select(vec2(max(a.x, b.x), 0u), select(a, b, less64(a, b)), WIDTH == 8u);
}

fn join(a: Run, b: Run) -> Run {
    return Run(greater(a.xy, b.xy), select(vec2u(), greater(a.zw, b.zw), BOTH));
}

fn settle(run: Run, index: u32, at: u32) -> State {
    return run;
}

fn merge(a: State, b: State) -> State {
    return join(a, b);
}

fn element_of(key: vec2u, by: Keying) -> vec2u {
    let top = select(key.x, key.y, WIDTH == 8u);
    // No number's key starts as a NaN's does.
    if by.signs != 0u && top == (by.nan_key & FULL) {
        return p.scalar;
    }
    let negative = ~(top >> (BITS - 1u)) & by.signs & 1u;
    let high = (top ^ (negative * MAGNITUDE + by.flip)) & FULL;
    return select(vec2(high, 0u), vec2(key.x ^ (by.flip_low - negative), high), WIDTH == 8u);
}

fn finish(place: Place, state: State) {
    let first = element_of(state.xy, p.keying);
    put(place, 0u, select(first, vec2(u32((first.x | first.y) != 0u), 0u), has(TRUTH)));
    if BOTH {
        put(place, 1u, element_of(state.zw, p.second_keying));
    }
}
