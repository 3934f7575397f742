// min, max, any and all: the greatest key, turned back into its element.
//
// Any and all are the largest and the smallest magnitude, compared with 0. With `BOTH`, a second key finds the
// maximum in the same pass as the minimum. Partials and accumulators are the two keys, side by side.

const ROUNDS = false;
const IDEMPOTENT = true;

alias Partial = vec4u;
alias Accumulator = vec4u;

fn identity() -> Partial {
    return Partial(0u);
}

fn lift(vector: vec4u, lane: u32, ordinal: u32) -> Partial {
    let first = lane_of(keys(vector & vec2(p.keying.keep_low, p.keying.keep).xyxy, p.keying, false), lane);
    return Partial(first, select(vec2u(), lane_of(keys(vector, p.second_keying, false), lane), BOTH));
}

fn greater(a: vec2u, b: vec2u) -> vec2u {
    return select(vec2(max(a.x, b.x), 0u), select(a, b, less64(a, b)), WIDTH == 8u);
}

fn combine(a: Partial, b: Partial) -> Partial {
    return Partial(greater(a.xy, b.xy), select(vec2u(), greater(a.zw, b.zw), BOTH));
}

fn widen(partial: Partial, first: Place) -> Accumulator {
    return partial;
}

fn merge(a: Accumulator, b: Accumulator) -> Accumulator {
    return combine(a, b);
}

// The element that has a key, or the worst value if `count` is 0.
fn element_of(key: vec2u, by: Keying, count: u32) -> vec2u {
    let top = select(key.x, key.y, WIDTH == 8u);
    if by.signs != 0u && count == 0u {
        let infinity = (p.infinity | (~by.smallest << 31u)) >> (32u - BITS);
        return select(vec2(infinity, 0u), vec2(0u, infinity), WIDTH == 8u);
    }
    // No number's key starts as a NaN's does.
    if by.signs != 0u && top == (by.nan_key & FULL) {
        return p.scalar;
    }
    let negative = ~(top >> (BITS - 1u)) & by.signs & 1u;
    let high = min((top ^ (negative * MAGNITUDE + by.flip)) & FULL, select(FULL, 1u, BOOLS));
    return select(vec2(high, 0u), vec2(key.x ^ (by.flip_low - negative), high), WIDTH == 8u);
}

fn finish(place: Place, accumulator: Accumulator, count: u32) {
    let first = element_of(accumulator.xy, p.keying, count);
    put(place, 0u, select(first, vec2(u32((first.x | first.y) != 0u), 0u), has(TRUTH)));
    if BOTH {
        put(place, 1u, element_of(accumulator.zw, p.second_keying, count));
    }
}
