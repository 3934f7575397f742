// The mean, the variance and its root, of integers and bools.
//
// The sum S of the elements and the sum Q of their squares are exact. So is n Q - S^2, which is n times the sum of the squared
// differences from the mean, and only the last few operations round. Signed elements are first raised by half of their range.

const ROUNDS = false;

// The 32-bit words of S and Q: in a partial, which has at most 2^15 elements, and in an accumulator.
const PARTIAL_WORDS = vec2(WIDTH / 4u + 1u, WIDTH / 2u + 1u);
const WORDS = max(PARTIAL_WORDS, vec2(2u));

// An unsigned integer, low word first. Constant counts say how many words are in use, and the compiler drops the others.
// It is no struct, since FXC can't write to a varying place of an array that is inside one.
alias Wide = array<u32, 6>;

struct Sums {
    // S, and the fifth word of Q.
    sum: vec4u,
    squares: vec4u,
}

alias Partial = Sums;
alias Accumulator = Sums;

fn wide(low: vec2u) -> Wide {
    return Wide(low.x, low.y, 0u, 0u, 0u, 0u);
}

fn sum_of(sums: Sums) -> Wide {
    return Wide(sums.sum.x, sums.sum.y, sums.sum.z, 0u, 0u, 0u);
}

fn squares_of(sums: Sums) -> Wide {
    return Wide(sums.squares.x, sums.squares.y, sums.squares.z, sums.squares.w, sums.sum.w, 0u);
}

fn sums_of(sum: Wide, squares: Wide) -> Sums {
    return Sums(vec4(sum[0], sum[1], sum[2], squares[4]), vec4(squares[0], squares[1], squares[2], squares[3]));
}

// The low `words` of a + b or, if it `subtracts`, of a - b.
fn add_wide(a: Wide, b: Wide, words: u32, subtracts: bool) -> Wide {
    var result = wide(vec2(0u));
    var carry = u32(subtracts);
    for (var i = 0u; i < 6u; i++) {
        let both = add64(add64(vec2(a[i], 0u), vec2(select(b[i], ~b[i], subtracts), 0u)), vec2(carry, 0u));
        result[i] = select(0u, both.x, i < words);
        carry = both.y;
    }
    return result;
}

// `a` times `factor`, moved up by `shift` words.
fn multiple(a: Wide, factor: u32, shift: u32) -> Wide {
    var result = wide(vec2(0u));
    var carry = 0u;
    for (var i = 0u; i < 6u; i++) {
        let word = select(0u, a[max(i, shift) - shift], i >= shift);
        let both = add64(mul64(vec2(word, 0u), vec2(factor, 0u)), vec2(carry, 0u));
        result[i] = both.x;
        carry = both.y;
    }
    return result;
}

// The square of an integer of `words` words, at most 3.
fn square(a: Wide, words: u32) -> Wide {
    var result = multiple(a, a[0], 0u);
    if words > 1u {
        result = add_wide(result, multiple(a, a[1], 1u), 2u * words, false);
    }
    if words > 2u {
        result = add_wide(result, multiple(a, a[2], 2u), 2u * words, false);
    }
    return result;
}

// What raises a signed element to an unsigned one.
fn raise() -> vec2u {
    return select(vec2(p.sign, 0u), vec2(0u, p.sign), WIDTH == 8u);
}

fn identity() -> Partial {
    return Sums(vec4(0u), vec4(0u));
}

fn lift(vector: vec4u, lane: u32, ordinal: u32) -> Partial {
    let value = lane_of(normalized(vector), lane) ^ raise();
    if WIDTH <= 2u {
        return Sums(vec4(value.x, 0u, 0u, 0u), vec4(value.x * value.x, 0u, 0u, 0u));
    }
    if WIDTH == 4u {
        return Sums(vec4(value.x, 0u, 0u, 0u), vec4(mul64(value, value), 0u, 0u));
    }
    return sums_of(wide(value), square(wide(value), WIDTH / 4u));
}

fn add_sums(a: Sums, b: Sums, words: vec2u) -> Sums {
    if WIDTH <= 2u {
        let kept = select(vec2(0u), vec2(NOWHERE), words > vec2(1u));
        let sum = add64(a.sum.xy, b.sum.xy) & vec2(NOWHERE, kept.x);
        return Sums(vec4(sum, 0u, 0u), vec4(add64(a.squares.xy, b.squares.xy) & vec2(NOWHERE, kept.y), 0u, 0u));
    }
    if WIDTH == 4u {
        let low = add64(a.squares.xy, b.squares.xy);
        let high = a.squares.z + b.squares.z + u32(less64(low, a.squares.xy));
        return Sums(vec4(add64(a.sum.xy, b.sum.xy), 0u, 0u), vec4(low, high, 0u));
    }
    return sums_of(add_wide(sum_of(a), sum_of(b), words.x, false), add_wide(squares_of(a), squares_of(b), words.y, false));
}

fn combine(a: Partial, b: Partial) -> Partial {
    return add_sums(a, b, PARTIAL_WORDS);
}

fn widen(partial: Partial, first: Place) -> Accumulator {
    return partial;
}

fn merge(a: Accumulator, b: Accumulator) -> Accumulator {
    return add_sums(a, b, WORDS);
}

// Integers become floats in units of 2^80, in which the largest and 1 both fit in an f32.
const UNIT = 80;

fn real_of(a: Wide) -> Real {
    var real = Real(0);
    for (var i = 0u; i <= WORDS.y; i++) {
        real += Real(a[i]) * power_of_two(32 * i32(i) - UNIT);
    }
    return pinned(real);
}

fn finish(place: Place, accumulator: Accumulator, count: u32) {
    let sum = sum_of(accumulator);
    let n = Real(max(count, 1u));
    var mean = vec2(0u);
    if has(MEAN) {
        var total = add_wide(sum, multiple(wide(raise()), count, 0u), WORDS.x + 1u, true);
        let negative = total[WORDS.x] != 0u;
        total = add_wide(wide(vec2(0u)), total, WORDS.x, negative);
        mean = with_sign(scaled_output(real_of(total) / n, UNIT), negative);
    }
    var squares = Real(0);
    if has(VARIANCE) {
        squares = real_of(add_wide(multiple(squares_of(accumulator), count, 0u), square(sum, WORDS.x), WORDS.y + 1u, true)) / n;
    }
    put_moments(place, mean, squares, UNIT, count);
}
