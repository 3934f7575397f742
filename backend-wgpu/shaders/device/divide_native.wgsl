// The quotient and remainder of unsigned 64-bit integers, on a device that has them. `b` is not 0.
fn divide64(a: vec2u, b: vec2u) -> vec4u {
    let dividend = (u64(a.y) << 32u) | u64(a.x);
    let divisor = (u64(b.y) << 32u) | u64(b.x);
    let quotient = dividend / divisor;
    let rest = dividend - quotient * divisor;
    return vec4(u32(quotient), u32(quotient >> 32u), u32(rest), u32(rest >> 32u));
}
