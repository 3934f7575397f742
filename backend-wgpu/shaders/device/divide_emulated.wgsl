// The quotient and remainder of unsigned 64-bit integers, by long division. `b` is not 0.
fn divide64(a: vec2u, b: vec2u) -> vec4u {
    if (a.y | b.y) == 0u {
        return vec4(a.x / b.x, 0u, a.x % b.x, 0u);
    }
    var quotient = vec2(0u);
    var rest = a;
    for (var bit = i32(leading_zeros64(b)) - i32(leading_zeros64(a)); bit >= 0; bit--) {
        let multiple = shl64(b, u32(bit));
        quotient = shl64(quotient, 1u);
        if !less64(rest, multiple) {
            rest = sub64(rest, multiple);
            quotient.x |= 1u;
        }
    }
    return vec4(quotient, rest);
}
