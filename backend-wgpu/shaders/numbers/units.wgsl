// Sums of squares that neither overflow nor underflow.
//
// A partial holds its numbers in a *unit*: a power of 2^64 that follows `top`, the greatest magnitude among its elements. In
// that unit `top` is between 2^-20 and 2^44, so its square times any count fits in an f32, and so does the square of its last
// place. Ordinary data have the unit 1, and are used as they are.

// The exponent of the unit.
fn unit_of(top: u32) -> i32 {
    return (i32(top >> FRACTION_BITS) - i32(BIAS) + 20) & -64;
}

// Whether elements up to `top` are finite, and need no scaling.
fn is_ordinary(top: u32) -> bool {
    let least = (max(BIAS, 20u) - 20u) << FRACTION_BITS;
    let end = min(BIAS + 44u, 2u * BIAS + 1u) << FRACTION_BITS;
    return top == 0u || top - least < end - least;
}

// An element's magnitude in the unit of `top`, which is not below it. What would underflow is too small to matter.
fn in_unit_of(element: vec2u, top: u32) -> Real {
    let exponent = significand_exponent(element) - unit_of(top);
    return significand_of(element) * power_of_two(max(exponent, 1 - i32(REAL_BIAS)));
}

// What takes a number from the unit of `top` to that of a `greater` one. Two units down, nothing matters any more.
fn unit_ratio(top: u32, greater: u32) -> Real {
    let apart = unit_of(greater) - unit_of(top);
    return select(select(Real(0), power_of_two(-64), apart == 64), Real(1), apart == 0);
}

// The square of the ratio would underflow.
fn rescaled_squares(squares: Real, ratio: Real) -> Real {
    return pinned(squares * ratio) * ratio;
}
