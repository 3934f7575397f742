// Fills the start of each row's record, from up to four tensors. The first such dispatch, whose `p.code` is 0, writes the scalars too.
//
// A byte of `p.sources` has the place in the record that its tensor goes to, and above that the kind of its elements.

@group(0) @binding(2) var<storage, read> third_words: array<u32>;
@group(0) @binding(4) var<storage, read> fourth_words: array<u32>;

const NO_TENSOR = 0u;
const SIGNED_WORD = 2u;
const TWO_WORDS = 3u;

fn source_word(source: u32, at: u32) -> u32 {
    if source == 0u {
        return input_words[at];
    } else if source == 1u {
        return third_words[at];
    } else if source == 2u {
        return second_words[at];
    }
    return fourth_words[at];
}

fn collect(row: Place, source: u32, at: u32) {
    let kind = extractBits(p.sources, 8u * source + 4u, 4u);
    let which = extractBits(p.sources, 8u * source, 4u);
    if kind == TWO_WORDS {
        record(row, which, vec2(source_word(source, 2u * at), source_word(source, 2u * at + 1u)));
    } else if kind != NO_TENSOR {
        let low = source_word(source, at);
        record(row, which, vec2(low, select(0u, spread(low), kind == SIGNED_WORD)));
    }
}

fn traverse(group: u32, part: u32, thread: u32) {
    if group * THREADS + thread >= p.items {
        return;
    }
    let row = locate(group * THREADS + thread);
    if p.code == 0u {
        record(row, SEED, p.constants[0].xy ^ mix64(vec2(row.index, 0u)));
        record(row, STEP, p.constants[0].zw);
        for (var which = TOP_K; which <= TOP_P; which++) {
            record(row, which, vec2(p.constants[1][which - TOP_K], 0u));
        }
        record(row, LENGTH, vec2(p.total_len, 0u));
    }
    collect(row, 0u, row.input);
    collect(row, 1u, row.values);
    collect(row, 2u, row.second);
    collect(row, 3u, row.lengths);
}
