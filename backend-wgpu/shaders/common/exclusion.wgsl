// Lengths and masks.

// How many of the `len` positions from `place` on lie inside the row's length. Indices must rise by 1.
fn clipped(place: Place, len: u32) -> u32 {
    if !has(LENGTHS) || len == 0u {
        return len;
    }
    return min(len, max(extra[place.lengths], place.index) - place.index);
}

// The bit mask's bits for a vector of indices from `index` on.
fn mask_bits(place: Place, index: u32) -> u32 {
    let at = place.second + index / 32u * p.word_stride;
    let shift = index % 32u;
    var bits = second_words[at] >> shift;
    if shift + LANES > 32u {
        bits |= second_words[at + p.word_stride] << (32u - shift);
    }
    return bits & ALL_LANES;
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
