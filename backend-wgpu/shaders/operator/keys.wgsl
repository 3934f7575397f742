// Order-preserving unsigned keys: `Order::key`, for all the elements of a vector at once.
//
// Shader floats may lose NaNs and flush subnormals, so comparisons never touch them. The type, direction and
// NaN policy are all in the constants of a `Keying`, and one pipeline serves every type of a width.

const MAGNITUDE = FULL >> 1u;

// With `one_zero`, -0 and +0 get the same key.
fn keys(vector: vec4u, by: Keying, one_zero: bool) -> vec4u {
    if WIDTH == 1u {
        return normalized(vector) ^ vec4(by.flip);
    }
    if WIDTH == 8u {
        return vec4(key64(vector.xy, by, one_zero), key64(vector.zw, by, one_zero));
    }
    let top = vec4(BITS - 1u);
    let negative = ((vector >> top) ^ vec4(by.smallest)) & vec4(by.signs);
    let ordered = (vector ^ (negative * MAGNITUDE + by.flip)) + negative * u32(one_zero);
    // The bias carries into the sign bit of exactly those magnitudes that are above infinity's.
    let biased = (vector & vec4(MAGNITUDE * ONES)) + by.nan_bias;
    if WIDTH == 4u {
        return select(ordered, vec4(by.nan_key), biased > vec4(MAGNITUDE));
    }
    let nan = ((biased >> top) & vec4(ONES)) * FULL;
    return (ordered & ~nan) | (vec4(by.nan_key) & nan);
}

fn key64(bits: vec2u, by: Keying, one_zero: bool) -> vec2u {
    let negative = ((bits.y >> 31u) ^ by.smallest) & by.signs;
    let flipped = bits ^ vec2(by.flip_low - negative, negative * MAGNITUDE + by.flip);
    let ordered = add64(flipped, vec2(negative * u32(one_zero), 0u));
    let biased = ((bits.y & MAGNITUDE) | u32(bits.x != 0u)) + by.nan_bias;
    return select(ordered, vec2(by.nan_key), biased > MAGNITUDE);
}
