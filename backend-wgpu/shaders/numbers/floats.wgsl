// Floats as bits. A shader's arithmetic needn't honour NaNs, infinities, signed zeros or subnormals, so operators find those here.

const SIGN = 0x80000000u;

// The bits of an element's fraction, those of them that are in its `head`, and the bias of its exponent.
const WHOLE_FRACTION_BITS = select(select(23u, 52u, WIDTH == 8u), select(10u, 7u, BRAIN), WIDTH == 2u);
const FRACTION_BITS = select(WHOLE_FRACTION_BITS % 32u, WHOLE_FRACTION_BITS + 16u, WIDTH == 2u);
const BIAS = (1u << (30u - FRACTION_BITS)) - 1u;

// The top 32 bits of a float. The lowest of them stands for all that don't fit.
fn head(element: vec2u) -> u32 {
    return select(element.x << (32u - BITS), element.y | u32(element.x != 0u), WIDTH == 8u);
}

// The head without its sign. It rises with the magnitude, and a NaN's is above `p.infinity`.
fn magnitude_of(element: vec2u) -> u32 {
    return head(element) & ~SIGN;
}

// The greatest magnitude in a vector.
fn greatest_magnitude(vector: vec4u) -> u32 {
    if WIDTH == 8u {
        return max(magnitude_of(vector.xy), magnitude_of(vector.zw));
    }
    var words = vector & vec4((FULL >> 1u) * ONES);
    if WIDTH == 2u {
        words = max(words, words << vec4(16u));
    }
    return max(max(words.x, words.y), max(words.z, words.w)) & (FULL << (32u - BITS));
}

// Whether the element is a NaN that the policy leaves out.
fn is_skipped(element: vec2u) -> bool {
    return MAY_SKIP && magnitude_of(element) > select(SIGN, p.infinity, has(SKIP_NAN));
}

// The magnitude `digits * 2^exponent`.
struct Digits {
    digits: vec2u,
    exponent: i32,
}

// Takes apart a finite float of any format, whose bits have no sign.
fn take_apart(bits: vec2u, fraction_bits: u32, bias: u32) -> Digits {
    // A subnormal has the exponent of the least normal number, and no leading 1.
    let field = max(shr64(bits, fraction_bits).x, 1u);
    return Digits(bits - shl64(vec2(field - 1u, 0u), fraction_bits), i32(field) - i32(bias + fraction_bits));
}

fn digits_of(element: vec2u) -> Digits {
    let bits = element & select(vec2(FULL >> 1u, 0u), vec2(FULL, ~SIGN), WIDTH == 8u);
    return take_apart(bits, WHOLE_FRACTION_BITS, BIAS);
}

// The rest of this file makes the bits of results, whose format is known only at run time.

fn output_bias() -> u32 {
    return (1u << (8u * p.output_size - 2u - p.fraction_bits)) - 1u;
}

fn output_infinity() -> vec2u {
    return shl64(vec2(2u * output_bias() + 1u, 0u), p.fraction_bits);
}

fn output_nan() -> vec2u {
    return output_infinity() | shr64(output_infinity(), 1u);
}

fn with_sign(magnitude: vec2u, negative: bool) -> vec2u {
    return magnitude | shl64(vec2(u32(negative), 0u), 8u * p.output_size - 1u);
}

// The nearest magnitude, with ties to even. The digits are below 2^63.
fn rounded(number: Digits) -> vec2u {
    let zeros = leading_zeros64(number.digits);
    let field = number.exponent + 63 - i32(zeros) + i32(output_bias());
    let dropped = 62u - p.fraction_bits + u32(max(1 - field, 0));
    if zeros == 64u || dropped > 63u {
        return vec2(0u);
    }
    if field > i32(2u * output_bias()) {
        return output_infinity();
    }
    let digits = shl64(number.digits, zeros - 1u);
    let odd = shr64(digits, dropped).x & 1u;
    let half = sub64(shl64(vec2(1u, 0u), dropped - 1u), vec2(1u - odd, 0u));
    // The leading 1 lands in the lowest bit of the exponent's field.
    return add64(shr64(add64(digits, half), dropped), shl64(vec2(u32(max(field, 1) - 1), 0u), p.fraction_bits));
}
