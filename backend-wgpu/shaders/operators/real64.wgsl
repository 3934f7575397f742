// f64 accumulates in f64, which needs a device that has it.

alias Real = f64;

const REAL_INFINITY = 0x7ff00000u;

fn decode(element: vec2u) -> Real {
    return from_words(element);
}

fn to_words(real: Real) -> vec2u {
    let bits = bitcast<u64>(real);
    return vec2(u32(bits), u32(bits >> 32u));
}

fn from_words(words: vec2u) -> Real {
    return bitcast<f64>((u64(words.y) << 32u) | u64(words.x));
}

fn from_head(bits: u32) -> vec2u {
    return vec2(0u, bits);
}

fn narrow(words: vec2u) -> vec2u {
    return words;
}
