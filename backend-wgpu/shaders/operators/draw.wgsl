// The integer arithmetic that defines a draw, for one row's settings. docs/sampling.md has the same steps, and they never change.
//
// A logit is held as its *key*: `ZERO_KEY` plus or minus the bits of its magnitude.

const ZERO_KEY = 1u << (BITS - 1u);
const INFINITE = (2u * BIAS + 1u) << WHOLE_FRACTION_BITS;
const LOWEST_KEY = ZERO_KEY - INFINITE + 1u;

// A factor of two in probability, in the unit of gaps and noise.
const OCTAVE = 1i << 24u;

// The greatest gap. A token that is so far behind has no weight, and no noise can make it win.
const FAR = 64i * OCTAVE;

// log2(e) * 2^30, and ln(2) * 2^32.
const LOG2_E = 1549082004u;
const LN_2 = 2977044471u;

const GOLDEN = vec2(0x7f4a7c15u, 0x9e3779b9u);

struct Rule {
    stream: vec2u,
    // What takes a logit to its level is `scale * 2^exponent`.
    scale: u32,
    exponent: i32,
    // Each is 0 if it is off. A greedy row has a k of 1. Shares are over 2^32.
    top_k: u32,
    min_p: u32,
    // All ones if it is off.
    top_p: u32,
}

fn high_product(a: u32, b: u32) -> u32 {
    return mul64(vec2(a, 0u), vec2(b, 0u)).y;
}

// The finaliser of SplitMix64.
fn mix64(bits: vec2u) -> vec2u {
    let once = mul64(bits ^ shr64(bits, 30u), vec2(0x1ce4e5b9u, 0xbf58476du));
    let twice = mul64(once ^ shr64(once, 27u), vec2(0x133111ebu, 0x94d049bbu));
    return twice ^ shr64(twice, 31u);
}

fn single_digits(bits: u32) -> Digits {
    return take_apart(vec2(bits & ~SIGN, 0u), 23u, 127u);
}

// 2^32 times an f32, cut to an integer and clamped. A NaN gives `if_nan`.
fn share_of(bits: u32, if_nan: u32) -> u32 {
    let number = single_digits(bits);
    let share = shr64(vec2(0u, number.digits.x), u32(clamp(-number.exponent, 0, 63))).x;
    return select(select(select(share, NOWHERE, bits >= 0x3f800000u), 0u, bits >= SIGN), if_nan, (bits & ~SIGN) > 0x7f800000u);
}

// `reals` are the bits of the temperature, min-p and top-p.
fn new_rule(seed: vec2u, step: vec2u, k: vec2u, reals: vec3u) -> Rule {
    let stream = mix64(add64(mix64(add64(seed, GOLDEN)), mul64(step, GOLDEN)));
    if reals.x == 0u || reals.x > 0x7f800000u || all(k == vec2(1u, 0u)) {
        return Rule(stream, 1u << 23u, 0, 1u, 0u, NOWHERE);
    }
    // 2^24 * log2(e) over the temperature, cut to 24 bits by long division.
    let temperature = single_digits(min(reals.x, 0x7f7fffffu));
    let spare = countLeadingZeros(temperature.digits.x) - 8u;
    let divisor = temperature.digits.x << spare;
    let second = (LOG2_E % divisor) << 8u;
    let scale = ((LOG2_E / divisor) << 16u) + ((second / divisor) << 8u) + ((second % divisor) << 8u) / divisor;
    let top_k = select(0u, k.x, k.y == 0u && k.x < p.total_len);
    return Rule(stream, scale, i32(spare) - 22 - temperature.exponent, top_k, share_of(reals.y, 0u), share_of(reals.z, NOWHERE));
}

// The bits of a logit as an f32.
fn single_of(key: u32) -> u32 {
    let magnitude = max(key, ZERO_KEY) - min(key, ZERO_KEY);
    var bits = magnitude << (32u - BITS);
    if WIDTH == 2u && !BRAIN {
        bits = select((magnitude << 13u) + (112u << 23u), bitcast<u32>(f32(magnitude) * 0x1p-24f), magnitude < 1024u);
    }
    return bits | select(0u, SIGN, key < ZERO_KEY);
}

// The level of a logit in two's complement, and then 1 if it is too large for that. Such a logit is FAR from every other.
fn level_of(rule: Rule, key: u32) -> vec3u {
    let number = single_digits(single_of(key));
    let product = mul64(number.digits, vec2(rule.scale, 0u));
    let shift = number.exponent + rule.exponent;
    let magnitude = shr64(shl64(product, u32(clamp(shift, 0, 14))), u32(clamp(-shift, 0, 63)));
    return vec3(select(magnitude, sub64(vec2(0u), magnitude), key < ZERO_KEY), u32(shift > 14));
}

// How far the level of the logit `low` is below that of `high`, up to FAR either way.
fn gap_between(rule: Rule, high: u32, low: u32) -> i32 {
    let a = level_of(rule, high);
    let b = level_of(rule, low);
    let raised = add64(sub64(a.xy, b.xy), vec2(u32(FAR), 0u));
    let is_near = high == low || ((a.z | b.z | raised.y) == 0u && raised.x < 2u * u32(FAR));
    return select(select(-FAR, FAR, high > low), i32(raised.x) - FAR, is_near);
}

// The random bits of four tokens.
fn random_bits(rule: Rule, indices: vec4u) -> vec4u {
    let first = indices * 0x9e3779b9u + rule.stream.x;
    let second = (first ^ (first >> vec4(16u))) * 0x21f0aaadu;
    return (second ^ (second >> vec4(15u)) ^ vec4(rule.stream.y)) * 0x735a2d97u;
}

// -2^56 * log2(`fraction` / 2^32), for a fraction that is not 0.
fn minus_log2(fraction: u32) -> vec2u {
    let halvings = countLeadingZeros(fraction);
    let shortfall = 0u - (fraction << halvings);
    var series = 0u;
    for (var term = 24u; term > 0u; term--) {
        series = LOG2_E / term + high_product(series, shortfall);
    }
    return add64(vec2(0u, halvings << 24u), shr64(mul64(vec2(series, 0u), vec2(shortfall, 0u)), 6u));
}

// The Gumbel noise of a token: 8 - log2(-log2(1 - u)) octaves, for its random bits as a fraction u.
fn noise_of(bits: u32) -> i32 {
    let wait = minus_log2(0u - (bits | 1u));
    let zeros = leading_zeros64(wait);
    return i32(zeros) * OCTAVE + i32(minus_log2(shl64(wait, zeros).y).y);
}

// 2^39 times a token's probability over that of the best.
fn weight_of(gap: i32) -> vec2u {
    let power = high_product(u32(gap) << 8u, LN_2);
    // The terms are written out. A loop for each token would use up the trips that lavapipe allows a thread.
    var series = SIGN - high_product(SIGN, power) / 10u;
    series = SIGN - high_product(series, power) / 9u;
    series = SIGN - high_product(series, power) / 8u;
    series = SIGN - high_product(series, power) / 7u;
    series = SIGN - high_product(series, power) / 6u;
    series = SIGN - high_product(series, power) / 5u;
    series = SIGN - high_product(series, power) / 4u;
    series = SIGN - high_product(series, power) / 3u;
    series = SIGN - high_product(series, power) / 2u;
    series = SIGN - high_product(series, power);
    return shr64(shl64(vec2(series, 0u), 8u), min(u32(gap) >> 24u, 63u));
}
