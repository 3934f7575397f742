// The sum or mean of floats, rounded once: the fast way, which proves its own result. Where it can't, it raises a flag, and
// `exact_sum.wgsl` then does the run again.
//
// A sum is held as three floats. What an addition to `high` loses is found exactly, and added to `middle`, and what that loses is
// added to `low`. Only `low` rounds, and `bound` limits by how much. On short slices, which often land on a tie, the bound stays 0.
// The result is proven if both ends of the interval round to the same number.

// No grouping changes a proven result.
const ROUNDS = false;

struct Cascade {
    @align(16) high: Real,
    middle: Real,
    low: Real,
    // `low` is off by at most this times the unit roundoff.
    bound: Real,
    // The extremes of the elements' heads, as signed and as unsigned integers. The first stays `SIGN` while all are -0.
    most_positive: i32,
    most_negative: u32,
    // Twice the least magnitude, less 1, which puts zeros last.
    least: u32,
    skipped: u32,
}

alias Partial = Cascade;
alias Accumulator = Cascade;

struct TwoSum {
    sum: Real,
    error: Real,
}

// The rounded sum, and exactly what it lacks (Dekker's fast two-sum).
fn two_sum(a: Real, b: Real) -> TwoSum {
    let in_order = abs(a) >= abs(b);
    let sum = pinned(a + b);
    return TwoSum(sum, pinned(select(a, b, in_order) - pinned(sum - select(b, a, in_order))));
}

fn identity() -> Partial {
    return Cascade(Real(0), Real(0), Real(0), Real(0), bitcast<i32>(SIGN), 0u, NOWHERE, 0u);
}

// A NaN that is left out becomes -0, which changes no sum.
fn lift(vector: vec4u, lane: u32, ordinal: u32) -> Partial {
    let element = lane_of(vector, lane);
    let skip = is_skipped(element);
    let bits = select(head(element), SIGN, skip);
    return Cascade(select(decode(element), Real(0), skip), Real(0), Real(0), Real(0), i32(bits), bits, 2u * bits - 1u, u32(skip));
}

// Adds all of `other` but its floats.
fn note(partial: ptr<function, Partial>, other: Partial) {
    (*partial).most_positive = max((*partial).most_positive, other.most_positive);
    (*partial).most_negative = max((*partial).most_negative, other.most_negative);
    (*partial).least = min((*partial).least, other.least);
    (*partial).skipped += other.skipped;
}

fn add_term(partial: ptr<function, Partial>, term: Real) {
    let high = two_sum((*partial).high, term);
    (*partial).high = high.sum;
    // A term of 16 bits nearly always fits.
    if WIDTH > 2u || high.error != Real(0) {
        let middle = two_sum((*partial).middle, high.error);
        (*partial).middle = middle.sum;
        (*partial).low = pinned((*partial).low + middle.error);
        (*partial).bound += abs((*partial).low);
    }
}

fn append(partial: ptr<function, Partial>, vector: vec4u, lane: u32, ordinal: u32) {
    let next = lift(vector, lane, ordinal);
    note(partial, next);
    add_term(partial, next.high);
}

fn combine(a: Partial, b: Partial) -> Partial {
    var both = a;
    note(&both, b);
    let middle = two_sum(a.middle, b.middle);
    both.middle = middle.sum;
    both.low = pinned(a.low + b.low + middle.error);
    both.bound += b.bound + Real(2) * (abs(a.low) + abs(b.low) + abs(middle.error));
    add_term(&both, b.high);
    return both;
}

// The exponents' fields of the greatest magnitude, and of the least that is not 0.
fn fields_of(partial: Partial) -> vec2u {
    let greatest = max(u32(max(partial.most_positive, 0)), partial.most_negative & ~SIGN);
    return vec2(greatest, partial.least / 2u + (partial.least & 1u)) >> vec2(FRACTION_BITS);
}

// Eight terms of 16 bits add up exactly in an f32, unless their exponents are far apart.
fn combine_vector(partial: Partial, vector: vec4u, keep: u32, first: u32) -> Partial {
    var both = partial;
    if WIDTH > 2u {
        for (var lane = 0u; lane < LANES; lane++) {
            if (keep & (1u << lane)) != 0u {
                append(&both, vector, lane, lane);
            }
        }
        return both;
    }
    var own = identity();
    for (var lane = 0u; lane < LANES; lane++) {
        let next = lift(vector, lane, lane);
        note(&own, next);
        own.high += next.high;
    }
    let fields = fields_of(own);
    if keep == ALL_LANES && fields.x + WHOLE_FRACTION_BITS + 4u <= fields.y + PRECISION {
        note(&both, own);
        add_term(&both, pinned(own.high));
    } else {
        for (var waiting = keep; waiting != 0u; waiting &= waiting - 1u) {
            append(&both, vector, firstTrailingBit(waiting), 0u);
        }
    }
    return both;
}

fn widen(partial: Partial, first: Place) -> Accumulator {
    return partial;
}

fn merge(a: Accumulator, b: Accumulator) -> Accumulator {
    return combine(a, b);
}

// WGSL lets an addition round either way, and a subnormal f16 be read as 0.
fn device_can_prove() -> bool {
    let one = pinned(Real(1));
    let half = power_of_two(-i32(PRECISION));
    let ties_to_even = pinned(one + half) == one && pinned(-one - half) == -one;
    let to_nearest = pinned(one + Real(1.5) * half) > one;
    return ties_to_even && to_nearest && (WIDTH > 2u || BRAIN || decode(vec2(1u + p.zero, 0u)) > Real(0));
}

// The output's bits for a sum of finite `terms` over `divisor`, or `UNPROVEN`.
fn proven_quotient(total: Cascade, terms: u32, divisor: u32) -> vec2u {
    let exponents = vec2i(fields_of(total)) - vec2(i32(BIAS));
    // The total is `sum.sum + sum.error`, give or take the doubt, which is doubled to cover its own rounding.
    var sum = two_sum(total.high, total.middle);
    var doubt = Real(0);
    if total.bound != Real(0) {
        let errors = two_sum(sum.error, total.low);
        sum = two_sum(sum.sum, errors.sum);
        doubt = total.bound * power_of_two(1 - i32(PRECISION)) + Real(2) * abs(errors.error);
    }
    // With elements this small, each operation may have lost a subnormal.
    if exponents.y <= i32(PRECISION + 32u) - i32(REAL_BIAS) {
        doubt += Real(terms) * power_of_two(9 - i32(REAL_BIAS));
    }
    let may_overflow = exponents.x >= i32(REAL_BIAS) - 34;
    if may_overflow || !device_can_prove() || doubt > abs(sum.sum) * power_of_two(1 - i32(PRECISION)) {
        return UNPROVEN;
    }
    if sum.sum == Real(0) {
        return with_sign(vec2(0u), terms > 0u && u32(total.most_positive) == SIGN);
    }

    let excess = select(sum.error, -sum.error, is_negative(sum.sum));
    let narrows = p.fraction_bits < PRECISION - 1u;
    if doubt == Real(0) && countOneBits(divisor) == 1u {
        // The division is exact. Rounding to odd keeps what a second rounding needs to know.
        let bits = to_words(sum.sum * power_of_two(-i32(countTrailingZeros(divisor))));
        return narrow(select(bits, vec2((bits.x - u32(excess < Real(0))) | 1u, 0u), narrows && excess != Real(0)));
    }
    if narrows {
        // A float division is off by a few places, which seldom matters to 16 bits.
        let bits = to_words(sum.sum / Real(divisor));
        let nearest = narrow(bits - vec2(16u, 0u));
        if all(nearest == narrow(bits + vec2(16u, 0u))) {
            return nearest;
        }
    }
    var margin = select(doubt + abs(excess) * power_of_two(2 - i32(PRECISION)), Real(0), doubt == Real(0));
    var result = vec2(0u);
    for (var end = 0u; end < select(2u, 1u, doubt == Real(0)); end++) {
        let bits = rounded_quotient(abs(sum.sum), pinned(excess + pinned(margin)), divisor);
        result = select(UNPROVEN, bits, end == 0u || all(bits == result));
        margin = -margin;
    }
    return with_sign(result, is_negative(sum.sum));
}

fn finish(place: Place, accumulator: Accumulator, count: u32) {
    let terms = count - accumulator.skipped;
    let plus = accumulator.most_positive == i32(p.infinity);
    let minus = accumulator.most_negative == (p.infinity | SIGN);
    let saw_nan = accumulator.most_positive > i32(p.infinity) || accumulator.most_negative > (p.infinity | SIGN);
    var result = with_sign(output_infinity(), minus);
    if saw_nan || (plus && minus) || (has(MEAN) && terms == 0u) {
        result = output_nan();
    } else if !plus && !minus {
        result = proven_quotient(accumulator, terms, select(1u, terms, has(MEAN)));
    }
    if all(result == UNPROVEN) {
        atomicStore(&values_words[0], 1u);
    }
    put(place, 0u, result);
}
