// Lengths and masks.

// How many of the `len` positions from `place` on lie inside the row's length. Indices must rise by 1.
fn clipped(place: Place, len: u32) -> u32 {
    if !has(LENGTHS) || len == 0u {
        return len;
    }
    return min(len, max(extra[place.lengths], place.index) - place.index);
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
        return ((second_words[place.second / 4u] >> (place.second % 4u * 8u)) & 0xffu) != 0u;
    }
    if has(BIT_MASK) {
        return ((second_words[place.second + place.index / 32u * p.word_stride] >> (place.index % 32u)) & 1u) != 0u;
    }
    return true;
}
