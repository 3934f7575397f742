// Rows of a few words, wherever they start. A thread folds `SLICES` of them side by side, a *cell* at a time: a
// word's worth of elements, or one element of 64 bits. The cache turns the threads' words into whole lines.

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
    var runs: array<Run, SLICES>;
    for (var row = 0u; row < SLICES; row++) {
        places[row] = locate(min(first + row * THREADS, p.items - 1u));
    }
    for (var row = 0u; row < SLICES; row++) {
        lows[row] = word_or_last(INPUT, places[row].input / PER_WORD);
        runs[row] = empty();
    }
    for (var cell = 0u; cell < (p.len + PER_WORD - 1u) / PER_WORD; cell++) {
        let position = cell * PER_WORD;
        // The first lane is always kept, and it helps the compiler to be told so.
        let keep = (first_lanes(p.len - position) & first_lanes(PER_WORD)) | 1u;
        var cells: array<vec4u, SLICES>;
        for (var row = 0u; row < SLICES; row++) {
            var low = lows[row];
            cells[row] = next_cell(places[row].input + position, &low);
            lows[row] = low;
        }
        for (var row = 0u; row < SLICES; row++) {
            runs[row] = join(runs[row], advance(fold(prepare(cells[row]), keep), position));
        }
    }
    for (var row = 0u; row < SLICES; row++) {
        let place = places[row];
        if first + row * THREADS < p.items {
            let winner = ordinal(runs[row]);
            deliver(place, 0u, settle(runs[row], place.index + winner, place.input + winner));
        }
    }
}
