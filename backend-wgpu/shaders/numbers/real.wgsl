// What the operators that do arithmetic on floats share. `real32.wgsl` or `real64.wgsl` says what a `Real` is.

// The bits of the fraction in a `Real`'s head, the bias of its exponent, and the head of its infinity.
const REAL_FRACTION_BITS = (PRECISION - 1u) % 32u;
const REAL_BIAS = (1u << (30u - REAL_FRACTION_BITS)) - 1u;
const REAL_INFINITY = (2u * REAL_BIAS + 1u) << REAL_FRACTION_BITS;

// The same number, but the compiler can't see that. So it can't regroup the operation that made it with those that use it.
fn pinned(real: Real) -> Real {
    return from_words(to_words(real) + vec2(p.zero, 0u));
}

// The exponent is that of a normal number.
fn power_of_two(exponent: i32) -> Real {
    return from_words(from_head(u32(exponent + i32(REAL_BIAS)) << REAL_FRACTION_BITS));
}

// The exponent of a normal number.
fn exponent_of(real: Real) -> i32 {
    return i32((head_of(to_words(real)) & ~SIGN) >> REAL_FRACTION_BITS) - i32(REAL_BIAS);
}

fn is_negative(real: Real) -> bool {
    return head_of(to_words(real)) >= SIGN;
}

fn real_digits(real: Real) -> Digits {
    return take_apart(to_words(real) & ~from_head(SIGN), PRECISION - 1u, REAL_BIAS);
}

// The output's bits for `real * 2^exponent`, which may lie outside the range of a `Real`.
fn scaled_output(real: Real, exponent: i32) -> vec2u {
    let number = real_digits(real);
    return with_sign(rounded(Digits(number.digits, number.exponent + exponent)), is_negative(real));
}

// An element's magnitude is this, times 2^`significand_exponent`. It is a large integer, with any low word as its fraction.
fn significand_of(element: vec2u) -> Real {
    let top = select(magnitude_of(element), element.y & ~SIGN, WIDTH == 8u);
    let whole = Real(top - ((max(top >> FRACTION_BITS, 1u) - 1u) << FRACTION_BITS));
    return select(whole, whole + Real(element.x) * Real(0x1p-32f), WIDTH == 8u);
}

fn significand_exponent(element: vec2u) -> i32 {
    return i32(max(magnitude_of(element) >> FRACTION_BITS, 1u)) - i32(BIAS + FRACTION_BITS);
}
