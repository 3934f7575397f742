// The sum or mean of floats, rounded once: the sure way, for any data and with no arithmetic on floats.
//
// A sum is one long integer in units of the least subnormal, as digits of 24 bits. An element adds to the two or four digits that
// it touches. Each digit has an i32, so it can take the 32 elements that come between two `combine`s before it is carried. After the
// digits come the counts of special elements. These are the words of `ExactSum`, which a shard writes as they are.
//
// After `proven_sum.wgsl`, it runs only if that has raised its flag.

// Its results don't round, but this makes traversals `combine` every 32 steps.
const ROUNDS = true;

const DIGIT_BITS = 24u;
const DIGIT_MASK = (1u << DIGIT_BITS) - 1u;
const DIGITS = select(13u, 89u, WIDTH == 8u);
const UNIT = select(-149, -1074, WIDTH == 8u);

const SKIPPED = DIGITS;
const NANS = DIGITS + 1u;
const PLUS_INFINITIES = DIGITS + 2u;
const MINUS_INFINITIES = DIGITS + 3u;
const MINUS_ZEROS = DIGITS + 4u;
const WORDS = DIGITS + 5u;

// FXC can't write to a varying place of an array that is inside a struct.
alias Partial = array<i32, ACCUMULATOR_BYTES / 4u>;
alias Accumulator = Partial;

var<workgroup> flag: u32;

fn is_needed(thread: u32) -> bool {
    if thread == 0u {
        if has(LOWERS_FLAG) {
            atomicStore(&values_words[0], 0u);
        }
        flag = 1u;
        if has(AFTER_PROOF) {
            flag = atomicLoad(&values_words[0]);
        }
    }
    return workgroupUniformLoad(&flag) != 0u;
}

// The same count, but a loop up to it is not unrolled, which spares compilers much time.
fn hidden(count: u32) -> u32 {
    return count + p.zero;
}

fn identity() -> Partial {
    var zeros: Partial;
    return zeros;
}

// What an element adds to a few words, from the `first` on: its digits, or 1 to one of the counts.
struct Addend {
    first: u32,
    words: vec4i,
}

const ADDEND_WORDS = select(2u, 4u, WIDTH == 8u);

fn addend_of(element: vec2u) -> Addend {
    let negative = head(element) >= SIGN;
    let magnitude = magnitude_of(element);
    if magnitude >= p.infinity || head(element) == SIGN {
        let not_finite = select(select(NANS, SKIPPED, is_skipped(element)), PLUS_INFINITIES + u32(negative), magnitude == p.infinity);
        let count = select(not_finite, MINUS_ZEROS, magnitude == 0u);
        return Addend(count + 1u - ADDEND_WORDS, vec4i(vec4(1u, 2u, 3u, 4u) == vec4(ADDEND_WORDS)));
    }
    let number = digits_of(element);
    let bit = u32(number.exponent - UNIT);
    let higher = shr64(number.digits, DIGIT_BITS - bit % DIGIT_BITS);
    let digits = vec4(number.digits.x << (bit % DIGIT_BITS), higher.x, shr64(higher, DIGIT_BITS).x, shr64(higher, 2u * DIGIT_BITS).x);
    return Addend(bit / DIGIT_BITS, select(1, -1, negative) * vec4i(digits & vec4(DIGIT_MASK)));
}

fn append(partial: ptr<function, Partial>, vector: vec4u, lane: u32, ordinal: u32) {
    let addend = addend_of(lane_of(vector, lane));
    if WIDTH == 8u {
        for (var i = 0u; i < ADDEND_WORDS; i++) {
            (*partial)[addend.first + i] += addend.words[i];
        }
    } else {
        // With constant indices, these few words stay in registers.
        for (var i = 0u; i < WORDS; i++) {
            (*partial)[i] += select(select(0, addend.words.y, i == addend.first + 1u), addend.words.x, i == addend.first);
        }
    }
}

fn lift(vector: vec4u, lane: u32, ordinal: u32) -> Partial {
    var partial = identity();
    append(&partial, vector, lane, ordinal);
    return partial;
}

// Every digit of the result but the last is carried.
fn combine(a: Partial, b: Partial) -> Partial {
    var both = a;
    var carry = 0;
    for (var i = 0u; i <= select(MINUS_ZEROS, hidden(MINUS_ZEROS), WIDTH == 8u); i++) {
        let word = both[i] + b[i] + carry;
        carry = select(0, word >> DIGIT_BITS, i < DIGITS - 1u);
        both[i] = word - (carry << DIGIT_BITS);
    }
    return both;
}

fn widen(partial: Partial, first: Place) -> Accumulator {
    return partial;
}

fn merge(a: Accumulator, b: Accumulator) -> Accumulator {
    return combine(a, b);
}

// The output's bits for the digits of a merged total over `divisor`.
fn rounded_quotient(total: Accumulator, divisor: u32) -> vec2u {
    let negative = total[DIGITS - 1u] < 0;
    // The magnitude, and its lowest and highest digits that are not 0.
    var digits = total;
    var used = vec2(DIGITS, 0u);
    var carry = 0;
    for (var i = 0u; i < hidden(DIGITS); i++) {
        let word = select(digits[i], -digits[i], negative) + carry;
        carry = word >> DIGIT_BITS;
        digits[i] = word & i32(DIGIT_MASK);
        used = select(vec2(min(used.x, i), i), used, digits[i] == 0);
    }
    if used.x == DIGITS {
        return vec2(0u);
    }

    // Long division, by as many bits at a time as leave the remainder in a word, until there are two more than the output has.
    let step = select(1u, 8u, divisor < (1u << 24u));
    var bit = i32((used.y + 1u) * DIGIT_BITS);
    var quotient = vec2(0u);
    var rest = 0u;
    var unread = 0u;
    while all(shr64(quotient, p.fraction_bits + 2u) == vec2(0u)) {
        bit -= i32(step);
        let shift = u32(max(bit, 0)) % DIGIT_BITS;
        let digit = select(0u, u32(digits[u32(max(bit, 0)) / DIGIT_BITS]), bit >= 0);
        unread = digit & ((1u << shift) - 1u);
        let dividend = (rest << step) | ((digit >> shift) & ((1u << step) - 1u));
        let times = select(dividend / divisor, 1u, rest >= SIGN);
        rest = dividend - times * divisor;
        quotient = shl64(quotient, step) | vec2(times, 0u);
    }
    let inexact = rest != 0u || unread != 0u || i32((used.x + 1u) * DIGIT_BITS) <= bit;
    return with_sign(rounded(Digits(quotient | vec2(u32(inexact), 0u), bit + UNIT)), negative);
}

fn finish(place: Place, accumulator: Accumulator, count: u32) {
    let terms = count - u32(accumulator[SKIPPED]);
    if has(SUM_SHARD) {
        for (var i = 0u; i <= hidden(MINUS_ZEROS); i++) {
            let word = select(u32(accumulator[i]), terms, i == SKIPPED);
            put(place, i, vec2(word, select(0u, spread(word), i < DIGITS)));
        }
        return;
    }
    let plus = accumulator[PLUS_INFINITIES] != 0;
    let minus = accumulator[MINUS_INFINITIES] != 0;
    var result = with_sign(output_infinity(), minus);
    if accumulator[NANS] != 0 || (plus && minus) || (has(MEAN) && terms == 0u) {
        result = output_nan();
    } else if terms > 0u && u32(accumulator[MINUS_ZEROS]) == terms {
        result = with_sign(vec2(0u), true);
    } else if !plus && !minus {
        result = rounded_quotient(accumulator, select(1u, terms, has(MEAN)));
    }
    put(place, 0u, result);
}
