// Rounding the quotient of a sum of two floats once.
//
// A float division gives the quotient to a few places. What that leaves of the dividend is small, so integers that wrap at 64
// bits give it exactly. It says how far to move the quotient, in eighths of a place, and whether the result is then exact.

// No float's bits: what a result is if it could not be proven.
const UNPROVEN = vec2(NOWHERE);

// The output's bits for `(high + excess) / divisor`. `high` is positive, and `excess` is a few of its last places at most.
fn rounded_quotient(high: Real, excess: Real, divisor: u32) -> vec2u {
    let estimate = real_digits(high / Real(divisor));
    let exponent = estimate.exponent - 3;
    let quotient = shl64(estimate.digits, 3u);

    // The excess is rounded down to that unit.
    let small = real_digits(excess);
    let dropped = u32(clamp(exponent - small.exponent, 0, 63));
    let kept = shr64(small.digits, dropped);
    let inexact = any(shl64(kept, dropped) != small.digits);
    let whole = shl64(kept, u32(max(small.exponent - exponent, 0)));
    let below = select(whole, sub64(vec2(0u), add64(whole, vec2(u32(inexact), 0u))), is_negative(excess));

    let large = real_digits(high);
    let dividend = add64(shl64(large.digits, u32(large.exponent - exponent)), below);
    let residual = sub64(dividend, mul64(quotient, vec2(divisor, 0u)));
    let roughly = f32(i32(residual.y + (residual.x >> 31u))) * 0x1p32f + f32(i32(residual.x));
    let steps = u32(i32(floor(roughly / f32(divisor) + 0.5)));
    let rest = sub64(residual, mul64(vec2(steps, spread(steps)), vec2(divisor, 0u)));

    let digits = sub64(add64(quotient, vec2(steps, spread(steps))), vec2(rest.y >> 31u, 0u));
    let sticky = vec2(u32(inexact || any(rest != vec2(0u))), 0u);
    // Vulkan promises little of a division of f64.
    return select(UNPROVEN, rounded(Digits(digits | sticky, exponent)), steps + 1024u < 2048u);
}
