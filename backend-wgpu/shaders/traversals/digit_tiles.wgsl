// Tiles for `exact_sum.wgsl`. They are walked as in `tiles.wgsl`, but a slot's total stays in the workgroup's memory.
//
// An element's exponent says which digits it adds to. Registers can't be picked so, and a thread's private array would lie in the
// device's memory. So each slot has a *column* of words here, with the count of its elements last. Columns lie side by side,
// and neighbouring threads never meet on a bank.

const COUNT = WORDS;

// The tiles between two carries. With the digit that it starts from, each word then has room for their elements.
const TILES_PER_CARRY = 7u;

var<workgroup> columns: array<i32, (COUNT + 1u) * THREADS>;

fn element_at(first: Place, ordinal: u32) -> Place {
    return first;
}

fn add_to_column(column: u32, element: vec2u) {
    let addend = addend_of(element);
    for (var i = 0u; i < ADDEND_WORDS; i++) {
        columns[(addend.first + i) * THREADS + column] += addend.words[i];
    }
}

// Brings each digit but the last between 0 and 2^24.
fn carry_column(column: u32) {
    var carry = 0;
    for (var digit = 0u; digit < DIGITS - 1u; digit++) {
        let word = columns[digit * THREADS + column] + carry;
        carry = word >> DIGIT_BITS;
        columns[digit * THREADS + column] = word & i32(DIGIT_MASK);
    }
    columns[(DIGITS - 1u) * THREADS + column] += carry;
}

// Adds the carried columns of each slice's shares into the first. Threads take a word each, and start at different shares.
fn merge_shares(thread: u32) {
    for (var item = thread; item < (COUNT + 1u) * p.tile_slices; item += THREADS) {
        let word = item / p.tile_slices;
        let first = word * THREADS + item - word * p.tile_slices;
        var share = word % p.shares;
        var sum = 0;
        for (var left = p.shares; left > 0u; left--) {
            sum += columns[first + share * p.tile_slices];
            share = select(share + 1u, 0u, share + 1u == p.shares);
        }
        columns[first] = sum;
    }
}

fn total_of_column(column: u32) -> Total {
    var words: Accumulator;
    for (var word = 0u; word < WORDS; word++) {
        words[word] = columns[word * THREADS + column];
    }
    return total_of(words, u32(columns[COUNT * THREADS + column]));
}

fn traverse(group: u32, part: u32, thread: u32) {
    let reader = slot_of(thread, 0u, p.reading_sides);
    var writer = reader;
    if p.regroups != 0u {
        writer = slot_of(thread, p.reading_sides, p.writing_sides);
    }
    let first_tile = part * p.chunk;
    let tiles = min(p.chunk, p.len - min(first_tile, p.len));

    for (var turn = 0u; turn < p.turns; turn++) {
        let item = group * p.turns + turn;
        let kept = corner_of(p.origin, p.reduced_cuts, p.all_cuts, item, vec2(reader.longer, writer.longer));
        let reads = reader.exists && item < p.items && (kept.live.x & 1u) != 0u;
        let writes = writer.exists && item < p.items && (kept.live.y & 1u) != 0u;
        let start = added(kept.place, reader.place);
        var length = 0u;
        if has(LENGTHS) && reads {
            length = length_at(start.lengths);
        }
        for (var word = 0u; word <= COUNT; word++) {
            columns[word * THREADS + thread] = 0;
        }
        workgroupBarrier();

        for (var tile = 0u; tile < select(0u, tiles, reads); tile++) {
            let corner = corner_of(start, 0u, p.reduced_cuts, first_tile + tile, vec2(reader.longer));
            let live = corner.live.x & p.live_steps;
            var elements: array<vec2u, STEPS>;
            for (var step = 0u; step < STEPS; step++) {
                elements[step] = load_step(corner.place, step, live);
            }
            let included = included_steps(corner.place, length, live);
            for (var step = 0u; step < STEPS; step++) {
                // +0 changes no word.
                add_to_column(reader.cell, select(vec2(0u), elements[step], (included & (1u << step)) != 0u));
            }
            columns[COUNT * THREADS + reader.cell] += i32(countOneBits(included));
            if (tile + 1u) % TILES_PER_CARRY == 0u || tile + 1u == tiles {
                carry_column(reader.cell);
            }
        }

        workgroupBarrier();
        if p.shares > 1u {
            merge_shares(thread);
        }
        workgroupBarrier();
        if writes {
            if p.shares > 1u {
                carry_column(thread);
            }
            deliver(added(kept.place, writer.place), part, total_of_column(thread));
        }
    }
}
