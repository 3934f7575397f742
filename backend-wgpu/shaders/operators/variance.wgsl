// The variance of floats, its root and their mean, from one pass.
//
// Groups of elements are merged by the formula of Chan, Golub and LeVeque. Each has a count, a mean, and the sum of the
// squared differences from that mean, in the unit of `units.wgsl`. The mean is held as an offset from a number near it. Differences
// of means are then as accurate as the spread, so a mean far from zero costs no digits.

const ROUNDS = true;

struct Moments {
    @align(16) origin: Real,
    offset: Real,
    squares: Real,
    count: u32,
    top: u32,
}

alias Partial = Moments;
alias Accumulator = Moments;

fn identity() -> Partial {
    return Moments(Real(0), Real(0), Real(0), 0u, 0u);
}

fn value_in_unit_of(element: vec2u, top: u32) -> Real {
    return from_words(to_words(in_unit_of(element, top)) | from_head(head(element) & SIGN));
}

fn lift(vector: vec4u, lane: u32, ordinal: u32) -> Partial {
    let counts = !is_skipped(lane_of(vector, lane));
    let element = select(vec2(0u), lane_of(vector, lane), counts);
    return Moments(value_in_unit_of(element, magnitude_of(element)), Real(0), Real(0), u32(counts), magnitude_of(element));
}

fn rescaled(group: Moments, top: u32) -> Moments {
    let ratio = unit_ratio(group.top, top);
    return Moments(group.origin * ratio, group.offset * ratio, rescaled_squares(group.squares, ratio), group.count, top);
}

// Both are in one unit.
fn joined(a: Moments, b: Moments) -> Moments {
    let origin = select(a.origin, b.origin, a.count == 0u);
    let apart = select(pinned(b.origin - origin) + pinned(b.offset - a.offset), Real(0), b.count == 0u);
    let count = a.count + b.count;
    let shift = apart * (Real(b.count) / Real(max(count, 1u)));
    let squares = a.squares + b.squares + shift * Real(a.count) * apart;
    return Moments(origin, a.offset + shift, squares, count, max(a.top, b.top));
}

fn combine(a: Partial, b: Partial) -> Partial {
    var left = a;
    var right = b;
    if !is_ordinary(a.top) || !is_ordinary(b.top) {
        left = rescaled(a, max(a.top, b.top));
        right = rescaled(b, max(a.top, b.top));
    }
    return joined(left, right);
}

// Welford's update.
fn append(partial: ptr<function, Partial>, vector: vec4u, lane: u32, ordinal: u32) {
    let element = lane_of(vector, lane);
    var old = *partial;
    let top = max(old.top, magnitude_of(element));
    if unit_of(top) != unit_of(old.top) {
        old = rescaled(old, top);
    }
    let value = value_in_unit_of(element, top);
    let origin = select(old.origin, value, old.count == 0u);
    let apart = pinned(value - origin) - old.offset;
    let shift = apart / Real(old.count + 1u);
    if !is_skipped(element) {
        *partial = Moments(origin, old.offset + shift, old.squares + apart * (apart - shift), old.count + 1u, top);
    }
}

// Two passes over the vector, where no scaling is needed.
fn combine_vector(partial: Partial, vector: vec4u, keep: u32, first: u32) -> Partial {
    let top = max(partial.top, greatest_magnitude(vector));
    if keep != ALL_LANES || !is_ordinary(top) || !is_ordinary(partial.top) {
        return combine(partial, fold_rarely(vector, keep));
    }
    let origin = decode(lane_of(vector, 0u));
    var offset = Real(0);
    for (var lane = 1u; lane < LANES; lane++) {
        offset += pinned(decode(lane_of(vector, lane)) - origin);
    }
    offset *= Real(1) / Real(LANES);
    var squares = offset * offset;
    for (var lane = 1u; lane < LANES; lane++) {
        let apart = pinned(decode(lane_of(vector, lane)) - origin) - offset;
        squares += apart * apart;
    }
    return joined(partial, Moments(origin, offset, squares, LANES, top));
}

fn widen(partial: Partial, first: Place) -> Accumulator {
    return partial;
}

// The origin moves to the mean, or an outlier would stay the origin of ever more elements.
fn merge(a: Accumulator, b: Accumulator) -> Accumulator {
    var both = combine(a, b);
    let mean = pinned(both.origin + both.offset);
    both.offset -= pinned(mean - both.origin);
    both.origin = mean;
    return both;
}

fn finish(place: Place, accumulator: Accumulator, count: u32) {
    let unit = unit_of(accumulator.top);
    let mean = scaled_output(accumulator.origin + accumulator.offset, unit);
    put_moments(place, mean, accumulator.squares, 2 * unit, select(0u, accumulator.count, accumulator.top < p.infinity));
}
