// The steps that a slot of a tile takes along one slice: which of them count, and their elements.

const STEPS = TILE_STEPS / SLICES;

// The element at one of the steps from `first` on. One that is not `live` reads element 0 of the binding instead, since a branch
// would cost more.
fn load_step(first: Place, step: u32, live: u32) -> vec2u {
    return load(INPUT, select(0u, first.input + p.steps[step].input, (live & (1u << step)) != 0u));
}

// The steps from `first` on that `live` has, and that neither the `length` nor the mask excludes.
fn included_steps(first: Place, length: u32, live: u32) -> u32 {
    var included = live;
    if has(LENGTHS) {
        for (var step = 0u; step < STEPS; step++) {
            included &= ~(u32(first.index + p.steps[step].index >= length) << step);
        }
    }
    if has(BOOL_MASK) {
        var kept = 0u;
        for (var step = 0u; step < STEPS; step++) {
            let at = select(0u, first.second + p.steps[step].second, (included & (1u << step)) != 0u);
            kept |= u32(bool_at(at)) << step;
        }
        included &= kept;
    } else if has(BIT_MASK) {
        var kept = 0u;
        for (var step = 0u; step < STEPS; step++) {
            let index = first.index + p.steps[step].index;
            let at = select(0u, first.second + index / 32u * p.word_stride, (included & (1u << step)) != 0u);
            kept |= ((second_words[at] >> (index % 32u)) & 1u) << step;
        }
        included &= kept;
    }
    return included;
}
