// 64-bit integers as `vec2u`, low word first. Everything wraps.

fn add64(a: vec2u, b: vec2u) -> vec2u {
    let low = a.x + b.x;
    return vec2(low, a.y + b.y + u32(low < a.x));
}

fn sub64(a: vec2u, b: vec2u) -> vec2u {
    return vec2(a.x - b.x, a.y - b.y - u32(a.x < b.x));
}

fn mul64(a: vec2u, b: vec2u) -> vec2u {
    let low = vec2(a.x, b.x) & vec2(0xffffu);
    let high = vec2(a.x, b.x) >> vec2(16u);
    let middle = high.x * low.y + ((low.x * low.y) >> 16u);
    let carry = (middle >> 16u) + ((low.x * high.y + (middle & 0xffffu)) >> 16u);
    return vec2(a.x * b.x, high.x * high.y + carry + a.x * b.y + a.y * b.x);
}

fn less64(a: vec2u, b: vec2u) -> bool {
    return (a.y < b.y) | ((a.y == b.y) & (a.x < b.x));
}

// All ones if the top bit of `bits` is set.
fn spread(bits: u32) -> u32 {
    return u32(i32(bits) >> 31u);
}

// `count` is below 64.
fn shl64(a: vec2u, count: u32) -> vec2u {
    let by = count % 32u;
    let near = vec2(a.x << by, (a.y << by) | ((a.x >> 1u) >> (31u - by)));
    return select(near, vec2(0u, near.x), count >= 32u);
}

// A logical shift. `count` is below 64.
fn shr64(a: vec2u, count: u32) -> vec2u {
    let by = count % 32u;
    let near = vec2((a.x >> by) | ((a.y << 1u) << (31u - by)), a.y >> by);
    return select(near, vec2(near.y, 0u), count >= 32u);
}

fn leading_zeros64(a: vec2u) -> u32 {
    return select(countLeadingZeros(a.y), 32u + countLeadingZeros(a.x), a.y == 0u);
}
