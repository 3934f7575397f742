// The product of floats.
//
// A product is held as a positive *significand* and an integer *exponent*, whose value is significand * 2^exponent.
// After each multiplication the significand is brought back between 1 and 2, so nothing overflows or underflows on
// the way. A shader's arithmetic needn't honour NaNs, infinities, signed zeros or subnormals. So factors are taken
// apart, and the result put together, by their bits, and flags say what kinds of factor were seen.
//
// An accumulator is (significand, its high word, exponent, the exponent's high word above the flags). That leaves the
// exponent 60 bits, and a slice has fewer than 2^32 factors, each of which adds less than 2^11.

const SAW_NAN = 1u;
const SAW_INFINITY = 2u;
const SAW_ZERO = 4u;
// An odd number of sign bits.
const NEGATIVE = 8u;
const FLAG_BITS = 4u;

// The bits of the fraction in an element's `head`, and the bias of its exponent.
const FRACTION_BITS = select(select(23u, 20u, WIDTH == 8u), 26u, WIDTH == 2u && !BRAIN);
const BIAS = (1u << (30u - FRACTION_BITS)) - 1u;
// The same for a `Real`, and the bits of its whole fraction.
const REAL_FRACTION_BITS = select(23u, 20u, WIDTH == 8u);
const REAL_BIAS = (1u << (30u - REAL_FRACTION_BITS)) - 1u;
const WHOLE_FRACTION_BITS = select(23u, 52u, WIDTH == 8u);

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

// The significand is left as a large integer, and any low word as its fraction. Beside a flag it means nothing.
fn lift(vector: vec4u, lane: u32, ordinal: u32) -> Partial {
    let element = lane_of(vector, lane);
    let magnitude = head(element) & ~SIGN;
    let flags = SAW_NAN * u32(magnitude > p.infinity) + SAW_INFINITY * u32(magnitude == p.infinity)
        + SAW_ZERO * u32(magnitude == 0u) + NEGATIVE * (head(element) >> 31u);

    // A subnormal has the exponent of the least normal number, and no leading 1.
    let field = max(magnitude >> FRACTION_BITS, 1u);
    let top = select(magnitude, element.y & ~SIGN, WIDTH == 8u);
    var significand = Real(top - ((field - 1u) << FRACTION_BITS));
    if WIDTH == 8u {
        significand += Real(element.x) * Real(0x1p-32f);
    }
    let exponent = i32(field) - i32(BIAS + FRACTION_BITS);

    let skip = is_skipped(element);
    return Partial(select(significand, Real(1), skip), select(exponent, 0, skip), select(flags, 0u, skip));
}

fn combine(a: Partial, b: Partial) -> Partial {
    let words = to_words(a.significand * b.significand);
    let field = select(words.x, words.y, WIDTH == 8u) >> REAL_FRACTION_BITS;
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

fn exponent_of(accumulator: Accumulator) -> vec2u {
    return vec2(accumulator.z, u32(i32(accumulator.w) >> FLAG_BITS));
}

fn widen(partial: Partial, first: Place) -> Accumulator {
    return scaled(combine(partial, identity()), vec2u());
}

fn merge(a: Accumulator, b: Accumulator) -> Accumulator {
    return scaled(combine(unscaled(a), unscaled(b)), add64(exponent_of(a), exponent_of(b)));
}

// The bits of the `Real` that is nearest to an accumulator's magnitude, with ties to even.
fn nearest(accumulator: Accumulator) -> vec2u {
    // An exponent beyond 4096, either way, gives the same result as 4096 does.
    let wide = exponent_of(accumulator);
    let far = select(4096, -4096, i32(wide.y) < 0);
    let field = select(far, clamp(i32(wide.x), -4096, 4096), wide.y == spread(wide.x)) + i32(REAL_BIAS);
    if field > i32(2u * REAL_BIAS) {
        return from_head(REAL_INFINITY);
    }
    // The significand as an integer. Its leading 1 lies in the lowest bit of the exponent's field.
    let digits = accumulator.xy - from_head((REAL_BIAS - 1u) << REAL_FRACTION_BITS);
    if field > 0 {
        return digits + from_head(u32(field - 1) << REAL_FRACTION_BITS);
    }
    let dropped = min(u32(1 - field), WHOLE_FRACTION_BITS + 2u);
    let odd = shr64(digits, dropped).x & 1u;
    let half = sub64(shl64(vec2(1u, 0u), dropped - 1u), vec2(1u - odd, 0u));
    return shr64(add64(digits, half), dropped);
}

fn finish(place: Place, accumulator: Accumulator, count: u32) {
    let flags = unscaled(accumulator).flags;
    let infinite = (flags & SAW_INFINITY) != 0u;
    let zero = (flags & SAW_ZERO) != 0u;
    let magnitude = select(select(nearest(accumulator), vec2u(), zero), from_head(REAL_INFINITY), infinite);
    let number = magnitude | from_head(select(0u, SIGN, (flags & NEGATIVE) != 0u));
    let nan = from_head(REAL_INFINITY | (REAL_INFINITY >> 1u));
    put(place, 0u, narrow(select(number, nan, (flags & SAW_NAN) != 0u || (infinite && zero))));
}
