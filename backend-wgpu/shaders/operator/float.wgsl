// The sum, mean or, with `PRODUCT`, product of floats.
//
// A shader's arithmetic needn't honour NaNs, infinities or signed zeros. So those are found by their bits,
// beside the arithmetic, and where they decide the result the arithmetic's total is not used.
//
// A state is (total, total's high word, what was seen, NaNs skipped). `real32.wgsl` or `real64.wgsl` says what a
// `Real` is.

const ROUNDS = true;
const SIGN = 0x80000000u;

const SAW_NAN = 1u;
const SAW_PLUS_INFINITY = 2u;
const SAW_MINUS_INFINITY = 4u;
const SAW_ZERO = 8u;
// An odd number of sign bits.
const NEGATIVE = SIGN;

// Beside the total, the extremes of the elements' `head`s, which is cheaper than classing each one.
struct Run {
    total: Real,
    most_positive: i32,
    most_negative: u32,
    least_magnitude: u32,
    signs: u32,
    skipped: u32,
}

// The top 32 bits of a float. The lowest of them stands for all that don't fit.
fn head(element: vec2u) -> u32 {
    return select(element.x << (32u - BITS), element.y | u32(element.x != 0u), WIDTH == 8u);
}

fn empty() -> Run {
    return Run(Real(u32(PRODUCT)), 0, 0u, SIGN, 0u, 0u);
}

fn prepare(vector: vec4u) -> vec4u {
    return vector;
}

fn lift(element: vec2u, ordinal: u32) -> Run {
    let skip = MAY_SKIP && (head(element) & ~SIGN) > select(SIGN, p.infinity, has(SKIP_NAN));
    let bits = select(head(element), 0u, skip);
    let least = select(bits & ~SIGN, SIGN, skip);
    return Run(select(widen(element), empty().total, skip), i32(bits), bits, least, bits, u32(skip));
}

fn apply(a: Real, b: Real) -> Real {
    return select(a + b, a * b, PRODUCT);
}

fn join(a: Run, b: Run) -> Run {
    return Run(
        apply(a.total, b.total),
        max(a.most_positive, b.most_positive),
        max(a.most_negative, b.most_negative),
        min(a.least_magnitude, b.least_magnitude),
        a.signs ^ b.signs,
        a.skipped + b.skipped,
    );
}

fn settle(run: Run, index: u32, at: u32) -> State {
    let plus = i32(p.infinity);
    let minus = p.infinity | SIGN;
    var seen = SAW_NAN * u32(run.most_positive > plus || run.most_negative > minus)
        + SAW_PLUS_INFINITY * u32(run.most_positive == plus)
        + SAW_MINUS_INFINITY * u32(run.most_negative == minus);
    if PRODUCT {
        seen += SAW_ZERO * u32(run.least_magnitude == 0u) + (run.signs & NEGATIVE);
    }
    return State(to_words(run.total), seen, run.skipped);
}

fn merge(a: State, b: State) -> State {
    let total = apply(from_words(a.xy), from_words(b.xy));
    return State(to_words(total), (a.z | b.z) ^ (a.z & b.z & NEGATIVE), a.w + b.w);
}

fn finish(place: Place, state: State) {
    let seen = state.z;
    let count = p.total_len - state.w;
    let infinities = seen & (SAW_PLUS_INFINITY | SAW_MINUS_INFINITY);
    let zero = (seen & SAW_ZERO) != 0u;
    let clash = select(infinities == (SAW_PLUS_INFINITY | SAW_MINUS_INFINITY), infinities != 0u && zero, PRODUCT);
    let sign = select(SIGN * u32(infinities == SAW_MINUS_INFINITY), seen & NEGATIVE, PRODUCT);

    var result = state.xy;
    if (seen & SAW_NAN) != 0u || clash || (has(MEAN) && count == 0u) {
        result = from_head(REAL_INFINITY | (REAL_INFINITY >> 1u));
    } else if infinities != 0u {
        result = from_head(REAL_INFINITY | sign);
    } else if zero {
        result = from_head(sign);
    } else if has(MEAN) {
        result = to_words(from_words(result) / Real(count));
    }
    put(place, 0u, narrow(result));
}
