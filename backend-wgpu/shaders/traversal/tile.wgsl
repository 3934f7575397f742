// Short rows that follow each other in memory, wherever they start. The workgroup copies a run of them into its
// own memory by aligned vectors, and a thread then folds one row after another from there, a word at a time.
//
// Here `p.chunk` is the number of rows in a tile.

// In vectors, as in `strategy.rs`.
const TILE = 960u;
// The elements in a word or, for 64-bit ones, in two.
const CELL = PER_WORD;

var<workgroup> tile: array<u32, 4u * TILE * 33u / 32u>;

// Rows of whole vectors would start in the same few banks, so for them every 32 words are followed by a gap.
fn slot_of(word: u32) -> u32 {
    return word + (word >> select(31u, 5u, p.len % LANES == 0u));
}

fn stage(first: u32, end: u32, thread: u32) {
    let vectors = (end - first + LANES - 1u) / LANES;
    // The caller's buffer may end inside a vector.
    let whole = first / LANES + vectors <= arrayLength(&input_words) / 4u;
    for (var start = thread; start < vectors; start += BURST * THREADS) {
        let count = (vectors - start + THREADS - 1u) / THREADS;
        var burst = load_burst(first + start * LANES, THREADS * LANES, count, whole);
        for (var i = 0u; i < BURST; i++) {
            if i < count {
                let vector = prepare(burst[i]);
                let slot = slot_of(4u * (start + i * THREADS));
                for (var word = 0u; word < 4u; word++) {
                    tile[slot + word] = vector[word];
                }
            }
        }
    }
}

// The run of the row that starts at element `at` of the tile.
fn fold_row(at: u32) -> Run {
    let first = select(at / PER_WORD, 2u * at, WIDTH == 8u);
    let shift = at % PER_WORD * BITS;
    let cells = p.len / CELL;
    var low = tile[slot_of(first)];
    var run = empty();
    var aside = empty();
    for (var cell = 0u; cell < cells; cell++) {
        let word = first + select(cell, 2u * cell, WIDTH == 8u);
        run = join(run, advance(fold(next_cell(&low, word, shift), (1u << CELL) - 1u), cell * CELL));
        if time_to_set_aside(cell + 1u) {
            aside = join(aside, run);
            run = empty();
        }
    }
    if p.len % CELL != 0u {
        let rest = next_cell(&low, first + cells, shift);
        run = join(run, advance(fold(rest, (1u << (p.len % CELL)) - 1u), cells * CELL));
    }
    if ROUNDS {
        run = join(aside, run);
    }
    return run;
}

// The cell that starts `shift` bits into `word`. `low` holds that word, and is left holding the next.
fn next_cell(low: ptr<function, u32>, word: u32, shift: u32) -> vec4u {
    if WIDTH >= 4u {
        let slot = slot_of(word);
        return vec4(tile[slot], tile[slot + u32(WIDTH == 8u)], 0u, 0u);
    }
    let high = tile[slot_of(word + 1u)];
    let cell = (*low >> shift) | ((high << 1u) << (31u - shift));
    *low = high;
    return vec4(cell, 0u, 0u, 0u);
}

fn traverse(group: u32, part: u32, thread: u32) {
    let start = group * p.chunk;
    if start >= p.items {
        return;
    }
    let end = min(start + p.chunk, p.items);
    let first = locate(start).input / LANES * LANES;
    stage(first, locate(end - 1u).input + p.len, thread);
    workgroupBarrier();
    for (var slice = start + thread; slice < end; slice += THREADS) {
        let place = locate(slice);
        let run = fold_row(place.input - first);
        let state = settle(run, place.index + ordinal(run), place.input + ordinal(run));
        deliver(Team(slice, true, 0u, 0u, 0u, p.len), place, state);
    }
}
