// f64 accumulates in f64, which needs a device that has it.

alias Real = f64;

const PRECISION = 53u;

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

fn head_of(words: vec2u) -> u32 {
    return words.y;
}

// e^x for x up to 1, which Vulkan lacks for f64: a power of two, times Taylor's series for what is left. What would underflow
// gives a number that is too small to matter.
fn exponential(x: Real) -> Real {
    let twos = max(x * 1.4426950408889634, -1000.0);
    let whole = i32(twos + 1024.5) - 1024;
    let rest = pinned(twos - Real(whole)) * 0.6931471805599453;
    var series = Real(1.0 / 6227020800.0);
    series = series * rest + 1.0 / 479001600.0;
    series = series * rest + 1.0 / 39916800.0;
    series = series * rest + 1.0 / 3628800.0;
    series = series * rest + 1.0 / 362880.0;
    series = series * rest + 1.0 / 40320.0;
    series = series * rest + 1.0 / 5040.0;
    series = series * rest + 1.0 / 720.0;
    series = series * rest + 1.0 / 120.0;
    series = series * rest + 1.0 / 24.0;
    series = series * rest + 1.0 / 6.0;
    series = series * rest + 1.0 / 2.0;
    series = series * rest + 1.0;
    series = series * rest + 1.0;
    return series * power_of_two(whole);
}

// The logarithm of a number between 1/√2 and √2, by the series of 2 artanh((x - 1) / (x + 1)).
fn log_near_one(x: Real) -> Real {
    let ratio = (x - 1.0) / (x + 1.0);
    var series = Real(0);
    for (var odd = 21; odd > 0; odd -= 2) {
        series = series * ratio * ratio + 2.0 / Real(odd);
    }
    return series * ratio;
}

fn narrow(words: vec2u) -> vec2u {
    return words;
}
