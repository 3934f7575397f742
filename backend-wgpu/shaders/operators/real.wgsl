// What the operators that do arithmetic on floats share. `real32.wgsl` or `real64.wgsl` says what a `Real` is.

const ROUNDS = true;
const SIGN = 0x80000000u;

// The top 32 bits of a float. The lowest of them stands for all that don't fit.
fn head(element: vec2u) -> u32 {
    return select(element.x << (32u - BITS), element.y | u32(element.x != 0u), WIDTH == 8u);
}

// Whether the element is a NaN that the policy leaves out.
fn is_skipped(element: vec2u) -> bool {
    return MAY_SKIP && (head(element) & ~SIGN) > select(SIGN, p.infinity, has(SKIP_NAN));
}
