// log Σ exp(x), from one pass.
//
// A partial is a *reference*, an element near its greatest, and the sum of exp(x - reference). To combine two, one sum is moved to
// the other's reference, which takes one exponential and brings its error. So where the references are close, the larger sum stays
// as it is: otherwise ascending data would move the whole sum at every step, and those errors would pile up.

const ROUNDS = true;

const SAW_NAN = 1u;
const SAW_INFINITY = 2u;

struct Exponentials {
    @align(16) reference: Real,
    // It is 0 if there is no finite element, and else at least 1.
    sum: Real,
    flags: u32,
}

alias Partial = Exponentials;
alias Accumulator = Exponentials;

// The reference is the least finite number.
fn identity() -> Partial {
    return Exponentials(from_words(sub64(from_head(REAL_INFINITY | SIGN), vec2(1u, 0u))), Real(0), 0u);
}

fn lift(vector: vec4u, lane: u32, ordinal: u32) -> Partial {
    let element = lane_of(vector, lane);
    let finite = magnitude_of(element) < p.infinity;
    let is_nan = magnitude_of(element) > p.infinity && !is_skipped(element);
    let flags = select(select(0u, SAW_INFINITY, head(element) == p.infinity), SAW_NAN, is_nan);
    return Exponentials(select(identity().reference, decode(element), finite), select(Real(0), Real(1), finite), flags);
}

fn combine(a: Partial, b: Partial) -> Partial {
    // Halves, because the whole difference may overflow.
    let half_rise = pinned(Real(0.5) * b.reference) - pinned(Real(0.5) * a.reference);
    let rise = Real(2) * clamp(half_rise, Real(-1000), Real(1000));
    let a_stays = select((rise < Real(0)), (a.sum >= b.sum), abs(rise) <= Real(1));
    let added = select(a.sum, b.sum, a_stays) * exponential(select(-rise, rise, a_stays));
    return Exponentials(select(b.reference, a.reference, a_stays), select(b.sum, a.sum, a_stays) + added, a.flags | b.flags);
}

// The greatest element of a vector is its reference, where all are finite and no difference can overflow.
fn combine_vector(partial: Partial, vector: vec4u, keep: u32, first: u32) -> Partial {
    if keep != ALL_LANES || greatest_magnitude(vector) >= min(BIAS + 100u, 2u * BIAS + 1u) << FRACTION_BITS {
        return combine(partial, fold_rarely(vector, keep));
    }
    var reference = decode(lane_of(vector, 0u));
    for (var lane = 1u; lane < LANES; lane++) {
        reference = max(reference, decode(lane_of(vector, lane)));
    }
    var sum = Real(0);
    for (var lane = 0u; lane < LANES; lane++) {
        sum += exponential(pinned(decode(lane_of(vector, lane)) - reference));
    }
    return combine(partial, Exponentials(reference, sum, 0u));
}

fn widen(partial: Partial, first: Place) -> Accumulator {
    return partial;
}

fn merge(a: Accumulator, b: Accumulator) -> Accumulator {
    return combine(a, b);
}

// A device's own logarithm is less accurate far from 1.
fn logarithm(x: Real) -> Real {
    let twos = exponent_of(x * Real(1.4142135f));
    return Real(twos) * 0.6931471805599453 + log_near_one(x * power_of_two(-twos));
}

fn finish(place: Place, accumulator: Accumulator, count: u32) {
    var reference = to_words(accumulator.reference);
    var log_sum = Real(0);
    if (accumulator.flags & SAW_NAN) != 0u {
        reference = from_head(REAL_INFINITY | (REAL_INFINITY >> 1u));
    } else if accumulator.flags != 0u || accumulator.sum == Real(0) {
        reference = from_head(REAL_INFINITY | select(SIGN, 0u, accumulator.flags != 0u));
    } else if accumulator.sum > Real(1) {
        log_sum = pinned(logarithm(accumulator.sum));
    }
    if has(APART) {
        put(place, 0u, reference);
        put(place, 1u, to_words(log_sum));
    } else {
        put(place, 0u, narrow(select(to_words(accumulator.reference + log_sum), reference, log_sum == Real(0))));
    }
}
