// The input as aligned vectors.

@group(0) @binding(2) var<storage, read> input_vectors: array<vec4u>;

// A stride, which may be negative, in units of a power of two that divides it.
fn in_units(stride: u32, unit: u32) -> u32 {
    return u32(i32(stride) >> countTrailingZeros(unit));
}

// Up to `count` vectors of the input, `stride` elements apart. The last is repeated to fill the burst.
fn load_burst(at: u32, stride: u32, count: u32, aligned: bool) -> array<vec4u, BURST> {
    var burst: array<vec4u, BURST>;
    if aligned {
        for (var i = 0u; i < BURST; i++) {
            burst[i] = input_vectors[at / LANES + min(i, count - 1u) * in_units(stride, LANES)];
        }
    } else if stride % PER_WORD == 0u {
        let words = in_units(stride, PER_WORD) * max(WIDTH / 4u, 1u);
        for (var i = 0u; i < BURST; i++) {
            burst[i] = load_beyond(INPUT, at, min(i, count - 1u) * words);
        }
    } else {
        for (var i = 0u; i < BURST; i++) {
            burst[i] = load_unaligned(INPUT, at + min(i, count - 1u) * stride);
        }
    }
    return burst;
}
