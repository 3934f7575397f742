// f32, f16 and (with `BRAIN`) bf16 accumulate in f32.

alias Real = f32;

const PRECISION = 24u;

fn decode(element: vec2u) -> Real {
    if WIDTH == 2u && !BRAIN {
        return unpack2x16float(element.x).x;
    }
    return bitcast<f32>(head(element));
}

fn to_words(real: Real) -> vec2u {
    return vec2(bitcast<u32>(real), 0u);
}

fn from_words(words: vec2u) -> Real {
    return bitcast<f32>(words.x);
}

fn from_head(bits: u32) -> vec2u {
    return vec2(bits, 0u);
}

fn head_of(words: vec2u) -> u32 {
    return words.x;
}

// e^x for x up to 1.
fn exponential(x: Real) -> Real {
    return exp2(x * 1.4426950408889634);
}

// The logarithm of a number between 1/√2 and √2.
fn log_near_one(x: Real) -> Real {
    return log(x);
}

// `bits >> count`, rounded to nearest, ties to even.
fn shift_and_round(bits: u32, count: u32) -> u32 {
    return (bits + (1u << (count - 1u)) - 1u + ((bits >> count) & 1u)) >> count;
}

// The output's bits. `pack2x16float` won't do: it may round either way, and overflow to anything.
fn narrow(words: vec2u) -> vec2u {
    if WIDTH == 4u || p.output_size == 4u {
        return words;
    }
    let magnitude = words.x & ~SIGN;
    let exponent = magnitude >> 23u;
    var bits: u32;
    if magnitude > REAL_INFINITY {
        bits = (p.infinity | (p.infinity >> 1u)) >> 16u;
    } else if BRAIN {
        bits = shift_and_round(magnitude, 16u);
    } else if exponent > 112u {
        bits = min(shift_and_round(magnitude - (112u << 23u), 13u), 0x7c00u);
    } else {
        bits = shift_and_round((magnitude & 0x7fffffu) | 0x800000u, min(126u - exponent, 25u));
    }
    return vec2(bits | ((words.x & SIGN) >> 16u), 0u);
}
