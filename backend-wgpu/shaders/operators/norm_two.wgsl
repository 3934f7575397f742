// The 2-norm: the root of a sum of squares, which is held in the unit of `units.wgsl`.

const ROUNDS = true;

struct Squares {
    @align(16) sum: Real,
    top: u32,
}

alias Partial = Squares;
alias Accumulator = Squares;

fn identity() -> Partial {
    return Squares(Real(0), 0u);
}

fn lift(vector: vec4u, lane: u32, ordinal: u32) -> Partial {
    let element = select(lane_of(vector, lane), vec2(0u), is_skipped(lane_of(vector, lane)));
    let value = pinned(in_unit_of(element, magnitude_of(element)));
    return Squares(value * value, magnitude_of(element));
}

fn combine(a: Partial, b: Partial) -> Partial {
    let top = max(a.top, b.top);
    return Squares(rescaled_squares(a.sum, unit_ratio(a.top, top)) + rescaled_squares(b.sum, unit_ratio(b.top, top)), top);
}

fn append(partial: ptr<function, Partial>, vector: vec4u, lane: u32, ordinal: u32) {
    let element = select(lane_of(vector, lane), vec2(0u), is_skipped(lane_of(vector, lane)));
    var sum = (*partial).sum;
    let top = max((*partial).top, magnitude_of(element));
    if unit_of(top) != unit_of((*partial).top) {
        sum = rescaled_squares(sum, unit_ratio((*partial).top, top));
    }
    let value = pinned(in_unit_of(element, top));
    *partial = Squares(sum + value * value, top);
}

fn combine_vector(partial: Partial, vector: vec4u, keep: u32, first: u32) -> Partial {
    let top = max(partial.top, greatest_magnitude(vector));
    if keep != ALL_LANES || !is_ordinary(top) || !is_ordinary(partial.top) {
        return combine(partial, fold_rarely(vector, keep));
    }
    var sum = Real(0);
    for (var lane = 0u; lane < LANES; lane++) {
        let value = decode(lane_of(vector, lane));
        sum += value * value;
    }
    return Squares(partial.sum + pinned(sum), top);
}

fn widen(partial: Partial, first: Place) -> Accumulator {
    return partial;
}

fn merge(a: Accumulator, b: Accumulator) -> Accumulator {
    return combine(a, b);
}

fn finish(place: Place, accumulator: Accumulator, count: u32) {
    let top = accumulator.top;
    let norm = select(scaled_output(sqrt(accumulator.sum), unit_of(top)), vec2(0u), top == 0u);
    put(place, 0u, select(norm, select(output_nan(), output_infinity(), top == p.infinity), top >= p.infinity));
}
