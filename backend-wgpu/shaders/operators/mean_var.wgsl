// The mean and the variance of floats, from one pass.
//
// Groups of elements are merged by the formula of Chan, Golub and LeVeque. Each has a count, a mean, and the sum of the
// squared differences from that mean. The mean is held as an offset from one of the group's elements. Differences of
// means are then as accurate as the spread, so a mean far from zero costs no digits.

struct Moments {
    @align(16) origin: Real,
    offset: Real,
    squares: Real,
    count: u32,
    // 1 if there was a NaN or an infinity, which a shader's arithmetic needn't honour.
    undefined: u32,
}

alias Partial = Moments;
alias Accumulator = Moments;

fn identity() -> Partial {
    return Moments(Real(0), Real(0), Real(0), 0u, 0u);
}

fn lift(vector: vec4u, lane: u32, ordinal: u32) -> Partial {
    let element = lane_of(vector, lane);
    let counts = !is_skipped(element);
    let finite = (head(element) & ~SIGN) < p.infinity;
    return Moments(select(Real(0), decode(element), finite), Real(0), Real(0), u32(counts), u32(counts && !finite));
}

// `a - b`, which the compiler can't regroup with the additions around it.
fn difference(a: Real, b: Real) -> Real {
    return from_words(to_words(a - b) ^ vec2(p.zero));
}

fn combine(a: Partial, b: Partial) -> Partial {
    let origin = select(a.origin, b.origin, a.count == 0u);
    let apart = select(difference(b.origin, origin) + (b.offset - a.offset), Real(0), b.count == 0u);
    let count = a.count + b.count;
    let shift = apart * (Real(b.count) / Real(max(count, 1u)));
    let squares = a.squares + b.squares + shift * Real(a.count) * apart;
    return Moments(origin, a.offset + shift, squares, count, a.undefined | b.undefined);
}

fn widen(partial: Partial, first: Place) -> Accumulator {
    return partial;
}

fn merge(a: Accumulator, b: Accumulator) -> Accumulator {
    return combine(a, b);
}

fn finish(place: Place, accumulator: Accumulator, count: u32) {
    let nan = from_head(REAL_INFINITY | (REAL_INFINITY >> 1u));
    let defined = accumulator.count > 0u && accumulator.undefined == 0u;
    let divisor = Real(accumulator.count) - from_words(p.scalar);
    put(place, 0u, select(nan, to_words(accumulator.origin + accumulator.offset), defined));
    put(place, 1u, select(nan, to_words(accumulator.squares / divisor), defined && divisor > Real(0)));
}
