// Order-preserving unsigned keys: `Order::key`, for all the elements of a vector at once.
//
// Shader floats may lose NaNs and flush subnormals, so comparisons never touch them. The type, direction and
// NaN policy are all in the constants of a `Keying`, and one pipeline serves every type of a width.

const MAGNITUDE = FULL >> 1u;

// With `one_zero`, -0 and +0 get the same key.
fn keys(vector: vec4u, by: Keying, one_zero: bool) -> vec4u {
    if WIDTH == 8u {
        return vec4(key64(vector.xy, by, one_zero), key64(vector.zw, by, one_zero));
    }
    let numbers = number_keys(vector, by, one_zero);
    if WIDTH == 1u {
        return numbers;
    }
    if WIDTH == 4u {
        return select(numbers, vec4(by.nan_key), 2u * vector > vec4(~(2u * by.nan_bias)));
    }
    // The bias carries into the sign bit of exactly those magnitudes that are above infinity's.
    let biased = (vector & vec4(MAGNITUDE * ONES)) + by.nan_bias;
    let nan = ((biased >> vec4(BITS - 1u)) & vec4(ONES)) * FULL;
    return (numbers & ~nan) | (vec4(by.nan_key) & nan);
}

// The keys of elements of up to 32 bits, except that a NaN's lies beyond that of the infinity of its sign.
fn number_keys(vector: vec4u, by: Keying, one_zero: bool) -> vec4u {
    if WIDTH == 1u {
        return normalized(vector) ^ vec4(by.flip);
    }
    if WIDTH == 4u {
        let plus = word_keys(vector, by.smallest & by.signs, by, one_zero);
        let minus = word_keys(vector, ~by.smallest & by.signs, by, one_zero);
        return select(plus, minus, vector > vec4(MAGNITUDE));
    }
    let negative = ((vector >> vec4(BITS - 1u)) ^ vec4(by.smallest)) & vec4(by.signs);
    return (vector ^ (negative * MAGNITUDE + by.flip)) + negative * u32(one_zero);
}

// The same for whole words of one sign. To invert is to negate and add, so each takes one multiply-add.
fn word_keys(words: vec4u, negative: u32, by: Keying, one_zero: bool) -> vec4u {
    let inverted = negative * MAGNITUDE + by.flip;
    return words * (1u - 2u * (inverted & 1u)) + (inverted + negative * u32(one_zero));
}

// The greatest of the keys, with one zero, of some lanes of up to 32 bits. This is much cheaper than all of them.
//
// Keys are compared at the top of a word, where they need no masking. They are turned so that the NaNs of both
// signs wrap round to the end where they belong, and only the greatest is then tested.
fn greatest_key(vector: vec4u, keep: u32, by: Keying) -> u32 {
    let numbers = number_keys(vector, by, true);
    let nans = by.nan_bias & FULL;
    let turn = select(0u, nans ^ by.nan_key, by.signs != 0u && WIDTH > 1u) << (32u - BITS);
    var greatest = 0u;
    for (var lane = 0u; lane < LANES; lane++) {
        let key = (numbers[lane / PER_WORD] << (32u - BITS - lane % PER_WORD * BITS)) + turn;
        greatest = max(greatest, select(0u, key, (keep & (1u << lane)) != 0u));
    }
    let key = (greatest - turn) >> (32u - BITS);
    let is_nan = by.signs != 0u && WIDTH > 1u && key - nans - 1u >= FULL - 2u * nans;
    return select(key, by.nan_key & FULL, is_nan);
}

fn key64(bits: vec2u, by: Keying, one_zero: bool) -> vec2u {
    let negative = ((bits.y >> 31u) ^ by.smallest) & by.signs;
    let flipped = bits ^ vec2(by.flip_low - negative, negative * MAGNITUDE + by.flip);
    let ordered = add64(flipped, vec2(negative * u32(one_zero), 0u));
    let biased = ((bits.y & MAGNITUDE) | u32(bits.x != 0u)) + by.nan_bias;
    return select(ordered, vec2(by.nan_key), biased > MAGNITUDE);
}
