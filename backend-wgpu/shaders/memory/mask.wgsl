// Lengths and masks.

// The lengths, the offsets of segments or, in a dispatch that needs neither, the status word.
@group(0) @binding(4) var<storage, read> extra: array<u32>;

// A length, or an offset of a segment, of any type. A negative one is 0, and one past 32 bits is the most that has 32.
fn length_at(at: u32) -> u32 {
    let low = extra[at * p.length_words];
    let top = extra[(at + 1u) * p.length_words - 1u];
    let length = select(low, NOWHERE, p.length_words == 2u && top != 0u);
    return select(length, 0u, (top & p.length_sign) != 0u);
}

fn bool_at(at: u32) -> bool {
    return ((second_words[at / 4u] >> (at % 4u * 8u)) & 0xffu) != 0u;
}

// How many of the `len` positions from `place` on lie inside the row's length. Indices must rise by 1.
fn clipped(place: Place, len: u32) -> u32 {
    if !has(LENGTHS) || len == 0u {
        return len;
    }
    return min(len, max(length_at(place.lengths), place.index) - place.index);
}

// The bit mask's bits for a vector of indices from `index` on. Those of an `aligned` index lie in one word.
fn mask_bits(place: Place, index: u32, aligned: bool) -> u32 {
    let at = place.second + index / 32u * p.word_stride;
    let shift = index % 32u;
    var bits = second_words[at] >> shift;
    if !aligned {
        let next = word_or_last(SECOND, at + select(0u, p.word_stride, shift + LANES > 32u));
        bits |= (next << 1u) << (31u - shift);
    }
    return bits & ALL_LANES;
}

// The bits for each vector of a `load_burst`.
fn mask_burst(place: Place, index: u32, stride: u32, count: u32) -> array<u32, BURST> {
    var burst: array<u32, BURST>;
    if index % LANES == 0u {
        for (var i = 0u; i < BURST; i++) {
            burst[i] = mask_bits(place, index + min(i, count - 1u) * stride, true);
        }
    } else {
        for (var i = 0u; i < BURST; i++) {
            burst[i] = mask_bits(place, index + min(i, count - 1u) * stride, false);
        }
    }
    return burst;
}

// Whether the mask, if there is one, keeps the element at `place`.
fn unmasked(place: Place) -> bool {
    if has(BOOL_MASK) {
        return bool_at(place.second);
    }
    if has(BIT_MASK) {
        return ((second_words[place.second + place.index / 32u * p.word_stride] >> (place.index % 32u)) & 1u) != 0u;
    }
    return true;
}
