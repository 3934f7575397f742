// The inf-norm: the greatest magnitude. The bits of magnitudes are in their order, with the NaNs above infinity.

const ROUNDS = false;
const IDEMPOTENT = true;

// An element without its sign.
alias Partial = vec2u;
alias Accumulator = vec4u;

fn identity() -> Partial {
    return Partial(0u);
}

fn lift(vector: vec4u, lane: u32, ordinal: u32) -> Partial {
    let element = lane_of(vector & vec2(p.keying.keep_low, p.keying.keep).xyxy, lane);
    return select(element, identity(), is_skipped(element));
}

fn combine(a: Partial, b: Partial) -> Partial {
    return select(vec2(max(a.x, b.x), 0u), select(a, b, less64(a, b)), WIDTH == 8u);
}

fn combine_vector(partial: Partial, vector: vec4u, keep: u32, first: u32) -> Partial {
    let top = greatest_magnitude(vector);
    if WIDTH == 8u || keep != ALL_LANES || top > p.infinity {
        return combine(partial, fold(vector, keep));
    }
    return combine(partial, Partial(top >> (32u - BITS), 0u));
}

fn widen(partial: Partial, first: Place) -> Accumulator {
    return Accumulator(partial, 0u, 0u);
}

fn merge(a: Accumulator, b: Accumulator) -> Accumulator {
    return Accumulator(combine(a.xy, b.xy), 0u, 0u);
}

fn finish(place: Place, accumulator: Accumulator, count: u32) {
    var norm = accumulator.xy;
    if magnitude_of(norm) >= p.infinity {
        norm = select(output_nan(), output_infinity(), magnitude_of(norm) == p.infinity);
    } else if WIDTH == 2u && p.output_size == 4u {
        norm = rounded(digits_of(norm));
    }
    put(place, 0u, norm);
}
