// Gathers: a thread for each given index. The operator's `gathered(element, place)` makes a result of the element that it names.
//
// A slice that doesn't fit a binding goes in stretches. Each writes the results whose indices lie in it, and the first also those
// that are out of range.

// Each has `p.index_size` bytes, and is at `Place::number`.
@group(0) @binding(2) var<storage, read> index_words: array<u32>;

// An index that is negative or past 32 bits gives `NOWHERE`.
fn given_index(at: u32) -> u32 {
    if p.index_size == 8u {
        return select(index_words[2u * at], NOWHERE, index_words[2u * at + 1u] != 0u);
    }
    let byte = at * p.index_size;
    let index = (index_words[byte / 4u] >> (byte % 4u * 8u)) & (NOWHERE >> (32u - 8u * p.index_size));
    return select(index, NOWHERE, (index & p.sign) != 0u);
}

fn traverse(group: u32, part: u32, thread: u32) {
    let item = group * THREADS + thread;
    if item >= p.items {
        return;
    }
    let first = locate(item);
    let index = given_index(first.number);
    var result = p.scalar;
    if index - first.index < p.len {
        let place = moved(first, p.along, index - first.index);
        result = gathered(load(INPUT, place.input), place);
    } else if index < p.total_len || first.index > 0u {
        return;
    }
    store(TO_OUTPUT, first.output, p.output_size, result);
}
