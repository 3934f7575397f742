// The plain sum or mean of floats, and their 1-norm, for which `p.keying` takes away the signs.
//
// A shader's arithmetic needn't honour NaNs, infinities or signed zeros. So those are found by their bits,
// beside the arithmetic, and where they decide the result the arithmetic's total is not used.
//
// An accumulator is (total, total's high word, what was seen, NaNs skipped).

const ROUNDS = true;

const SAW_NAN = 1u;
const SAW_PLUS_INFINITY = 2u;
const SAW_MINUS_INFINITY = 4u;

// Beside the total, the extremes of the elements' `head`s, which is cheaper than classing each one.
struct Partial {
    total: Real,
    most_positive: i32,
    most_negative: u32,
    skipped: u32,
}

alias Accumulator = vec4u;

fn identity() -> Partial {
    return Partial(Real(0), 0, 0u, 0u);
}

fn lift(vector: vec4u, lane: u32, ordinal: u32) -> Partial {
    let element = lane_of(vector & vec2(p.keying.keep_low, p.keying.keep).xyxy, lane);
    let skip = is_skipped(element);
    let bits = select(head(element), 0u, skip);
    return Partial(select(decode(element), identity().total, skip), i32(bits), bits, u32(skip));
}

fn combine(a: Partial, b: Partial) -> Partial {
    return Partial(
        a.total + b.total,
        max(a.most_positive, b.most_positive),
        max(a.most_negative, b.most_negative),
        a.skipped + b.skipped,
    );
}

fn widen(partial: Partial, first: Place) -> Accumulator {
    let plus = i32(p.infinity);
    let minus = p.infinity | SIGN;
    let seen = SAW_NAN * u32(partial.most_positive > plus || partial.most_negative > minus)
        + SAW_PLUS_INFINITY * u32(partial.most_positive == plus)
        + SAW_MINUS_INFINITY * u32(partial.most_negative == minus);
    return Accumulator(to_words(partial.total), seen, partial.skipped);
}

fn merge(a: Accumulator, b: Accumulator) -> Accumulator {
    let total = from_words(a.xy) + from_words(b.xy);
    return Accumulator(to_words(total), a.z | b.z, a.w + b.w);
}

fn finish(place: Place, accumulator: Accumulator, count: u32) {
    let seen = accumulator.z;
    let terms = count - accumulator.w;
    let infinities = seen & (SAW_PLUS_INFINITY | SAW_MINUS_INFINITY);
    let clash = infinities == (SAW_PLUS_INFINITY | SAW_MINUS_INFINITY);
    let sign = SIGN * u32(infinities == SAW_MINUS_INFINITY);

    var result = accumulator.xy;
    if (seen & SAW_NAN) != 0u || clash || (has(MEAN) && terms == 0u) {
        result = from_head(REAL_INFINITY | (REAL_INFINITY >> 1u));
    } else if infinities != 0u {
        result = from_head(REAL_INFINITY | sign);
    } else if has(MEAN) {
        result = to_words(from_words(result) / Real(terms));
    }
    put(place, 0u, narrow(result));
}
