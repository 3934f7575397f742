// The sum or mean of floats.
//
// A shader's arithmetic needn't honour NaNs, infinities or signed zeros. So those are found by their bits,
// beside the arithmetic, and where they decide the result the arithmetic's total is not used.
//
// A state is (total, total's high word, what was seen, NaNs skipped).

const SAW_NAN = 1u;
const SAW_PLUS_INFINITY = 2u;
const SAW_MINUS_INFINITY = 4u;

// Beside the total, the extremes of the elements' `head`s, which is cheaper than classing each one.
struct Run {
    total: Real,
    most_positive: i32,
    most_negative: u32,
    skipped: u32,
}

fn empty() -> Run {
    return Run(Real(0), 0, 0u, 0u);
}

fn prepare(vector: vec4u) -> vec4u {
    return vector;
}

fn lift(element: vec2u, ordinal: u32) -> Run {
    let skip = is_skipped(element);
    let bits = select(head(element), 0u, skip);
    return Run(select(widen(element), empty().total, skip), i32(bits), bits, u32(skip));
}

fn join(a: Run, b: Run) -> Run {
    return Run(
        a.total + b.total,
        max(a.most_positive, b.most_positive),
        max(a.most_negative, b.most_negative),
        a.skipped + b.skipped,
    );
}

fn settle(run: Run, index: u32, at: u32) -> State {
    let plus = i32(p.infinity);
    let minus = p.infinity | SIGN;
    let seen = SAW_NAN * u32(run.most_positive > plus || run.most_negative > minus)
        + SAW_PLUS_INFINITY * u32(run.most_positive == plus)
        + SAW_MINUS_INFINITY * u32(run.most_negative == minus);
    return State(to_words(run.total), seen, run.skipped);
}

fn merge(a: State, b: State) -> State {
    let total = from_words(a.xy) + from_words(b.xy);
    return State(to_words(total), a.z | b.z, a.w + b.w);
}

fn finish(place: Place, state: State) {
    let seen = state.z;
    let count = p.total_len - state.w;
    let infinities = seen & (SAW_PLUS_INFINITY | SAW_MINUS_INFINITY);
    let clash = infinities == (SAW_PLUS_INFINITY | SAW_MINUS_INFINITY);
    let sign = SIGN * u32(infinities == SAW_MINUS_INFINITY);

    var result = state.xy;
    if (seen & SAW_NAN) != 0u || clash || (has(MEAN) && count == 0u) {
        result = from_head(REAL_INFINITY | (REAL_INFINITY >> 1u));
    } else if infinities != 0u {
        result = from_head(REAL_INFINITY | sign);
    } else if has(MEAN) {
        result = to_words(from_words(result) / Real(count));
    }
    put(place, 0u, narrow(result));
}
