// The product of floats.
//
// A product is held as a positive *significand* and an integer *exponent*, whose value is significand * 2^exponent.
// After each multiplication the significand is brought back between 1 and 2, so nothing overflows or underflows on
// the way. A shader's arithmetic needn't honour NaNs, infinities, signed zeros or subnormals. So factors are taken
// apart, and the result put together, by their bits, and flags say what kinds of factor were seen.
//
// An accumulator is (significand, its high word, exponent, the exponent's high word above the flags). That leaves the
// exponent 60 bits, and a slice has fewer than 2^32 factors, each of which adds less than 2^11.

const ROUNDS = true;

const SAW_NAN = 1u;
const SAW_INFINITY = 2u;
const SAW_ZERO = 4u;
// An odd number of sign bits.
const NEGATIVE = 8u;
const FLAG_BITS = 4u;

// It has fewer than 2^15 factors, so 32 bits hold its exponent.
struct Partial {
    significand: Real,
    exponent: i32,
    flags: u32,
}

alias Accumulator = vec4u;

fn identity() -> Partial {
    return Partial(Real(1), 0, 0u);
}

// Beside a flag, the significand means nothing.
fn lift(vector: vec4u, lane: u32, ordinal: u32) -> Partial {
    let element = lane_of(vector, lane);
    let magnitude = magnitude_of(element);
    let flags = SAW_NAN * u32(magnitude > p.infinity) + SAW_INFINITY * u32(magnitude == p.infinity)
        + SAW_ZERO * u32(magnitude == 0u) + NEGATIVE * (head(element) >> 31u);

    let skip = is_skipped(element);
    let significand = select(significand_of(element), Real(1), skip);
    return Partial(significand, select(significand_exponent(element), 0, skip), select(flags, 0u, skip));
}

fn combine(a: Partial, b: Partial) -> Partial {
    let words = to_words(a.significand * b.significand);
    let field = head_of(words) >> REAL_FRACTION_BITS;
    let significand = from_words(words ^ from_head((field ^ REAL_BIAS) << REAL_FRACTION_BITS));
    let flags = (a.flags | b.flags) ^ (a.flags & b.flags & NEGATIVE);
    return Partial(significand, a.exponent + b.exponent + i32(field) - i32(REAL_BIAS), flags);
}

// The accumulator of a partial times 2^scale.
fn scaled(partial: Partial, scale: vec2u) -> Accumulator {
    let exponent = add64(scale, vec2(u32(partial.exponent), spread(u32(partial.exponent))));
    return Accumulator(to_words(partial.significand), exponent.x, (exponent.y << FLAG_BITS) | partial.flags);
}

// All of an accumulator but its exponent.
fn unscaled(accumulator: Accumulator) -> Partial {
    return Partial(from_words(accumulator.xy), 0, accumulator.w & ((1u << FLAG_BITS) - 1u));
}

fn wide_exponent(accumulator: Accumulator) -> vec2u {
    return vec2(accumulator.z, u32(i32(accumulator.w) >> FLAG_BITS));
}

fn widen(partial: Partial, first: Place) -> Accumulator {
    return scaled(combine(partial, identity()), vec2u());
}

fn merge(a: Accumulator, b: Accumulator) -> Accumulator {
    return scaled(combine(unscaled(a), unscaled(b)), add64(wide_exponent(a), wide_exponent(b)));
}

fn finish(place: Place, accumulator: Accumulator, count: u32) {
    // An exponent beyond 4096, either way, gives the same result as 4096 does.
    let wide = wide_exponent(accumulator);
    let far = select(4096, -4096, i32(wide.y) < 0);
    let exponent = select(far, clamp(i32(wide.x), -4096, 4096), wide.y == spread(wide.x));

    let flags = unscaled(accumulator).flags;
    let infinite = (flags & SAW_INFINITY) != 0u;
    let zero = (flags & SAW_ZERO) != 0u;
    let finite = select(scaled_output(from_words(accumulator.xy), exponent), vec2(0u), zero);
    let number = with_sign(select(finite, output_infinity(), infinite), (flags & NEGATIVE) != 0u);
    put(place, 0u, select(number, output_nan(), (flags & SAW_NAN) != 0u || (infinite && zero)));
}
