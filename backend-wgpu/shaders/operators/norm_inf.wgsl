// The inf-norm: the greatest magnitude. The bits of magnitudes are in their order, with the NaNs above infinity.

const ROUNDS = false;
const IDEMPOTENT = true;

// An element without its sign.
alias SimpleState = vec2u;

fn simple_identity() -> vec2u {
    return vec2(0u);
}

fn simple_lift(element: vec2u, index: u32) -> vec2u {
    return select(element & vec2(p.keying.keep_low, p.keying.keep), vec2(0u), is_skipped(element));
}

fn simple_merge(a: vec2u, b: vec2u) -> vec2u {
    return select(vec2(max(a.x, b.x), 0u), select(a, b, less64(a, b)), WIDTH == 8u);
}

fn combine_vector(partial: Partial, vector: vec4u, keep: u32, first: u32) -> Partial {
    let top = greatest_magnitude(vector);
    if WIDTH == 8u || keep != ALL_LANES || top > p.infinity {
        return combine(partial, fold(vector, keep));
    }
    return combine(partial, Partial(top >> (32u - BITS), 0u));
}

fn simple_finish(greatest: vec2u, count: u32) -> vec2u {
    var norm = greatest;
    if magnitude_of(norm) >= p.infinity {
        norm = select(output_nan(), output_infinity(), magnitude_of(norm) == p.infinity);
    } else if WIDTH == 2u && p.output_size == 4u {
        norm = rounded(digits_of(norm));
    }
    return norm;
}
