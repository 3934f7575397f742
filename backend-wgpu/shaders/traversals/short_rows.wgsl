// Rows of a few words, wherever they start. A thread folds `SLICES` of them side by side, a *cell* at a time: a
// word's worth of elements, or one element of 64 bits. The cache turns the threads' words into whole lines.

fn element_at(first: Place, ordinal: u32) -> Place {
    return moved(first, p.along, ordinal << p.lanes_log2);
}

// The cell that starts at element `at`. `low` holds the word that it starts in, and is left holding the next.
fn next_cell(at: u32, low: ptr<function, u32>) -> vec4u {
    if WIDTH >= 4u {
        return vec4(load(INPUT, at), 0u, 0u);
    }
    let words = vec2(*low, word_or_last(INPUT, at / PER_WORD + 1u));
    *low = words.y;
    return vec4(realigned(vec4(words.x), vec4(words.y), at).x, 0u, 0u, 0u);
}

fn traverse(group: u32, part: u32, thread: u32) {
    let first = group * SLICES * THREADS + thread;
    var places: array<Place, SLICES>;
    var lows: array<u32, SLICES>;
    var partials: array<Partial, SLICES>;
    for (var row = 0u; row < SLICES; row++) {
        places[row] = locate(min(first + row * THREADS, p.items - 1u));
    }
    for (var row = 0u; row < SLICES; row++) {
        lows[row] = word_or_last(INPUT, places[row].input / PER_WORD);
        partials[row] = identity();
    }
    for (var cell = 0u; cell < (p.len + PER_WORD - 1u) / PER_WORD; cell++) {
        let position = cell * PER_WORD;
        var cells: array<vec4u, SLICES>;
        for (var row = 0u; row < SLICES; row++) {
            var low = lows[row];
            cells[row] = next_cell(places[row].input + position, &low);
            lows[row] = low;
        }
        for (var row = 0u; row < SLICES; row++) {
            for (var lane = 0u; lane < PER_WORD; lane++) {
                var next = partials[row];
                append(&next, cells[row], lane, place_for(places[row], position + lane));
                if lane == 0u || position + lane < p.len {
                    partials[row] = next;
                }
            }
        }
    }
    for (var row = 0u; row < SLICES; row++) {
        let place = places[row];
        if first + row * THREADS < p.items {
            deliver(place, 0u, widen(partials[row], place));
        }
    }
}
