// log_softmax_at: (x - reference) - log Σ exp(x - reference), from the two results of `logsumexp.wgsl` for the slice.

// They are in a workspace, which is bound where values would be.
fn logsumexp_result(place: Place, slot: u32) -> vec2u {
    let at = place.values + slot * p.slots.values;
    if WIDTH == 8u {
        return vec2(atomicLoad(&values_words[2u * at]), atomicLoad(&values_words[2u * at + 1u]));
    }
    return vec2(atomicLoad(&values_words[at]), 0u);
}

fn gathered(element: vec2u, place: Place) -> vec2u {
    let minus_infinity = with_sign(output_infinity(), true);
    if clipped(place, 1u) == 0u || !unmasked(place) || is_skipped(element) {
        return minus_infinity;
    }
    let reference = logsumexp_result(place, 0u);
    if (head_of(reference) & ~SIGN) >= REAL_INFINITY {
        return select(output_nan(), minus_infinity, head_of(reference) == REAL_INFINITY && head(element) != p.infinity);
    }
    // Beside a finite reference, the only element that is not finite is -∞.
    if magnitude_of(element) >= p.infinity {
        return minus_infinity;
    }
    // Halves, because the whole difference may overflow.
    let apart = pinned(pinned(Real(0.5) * decode(element)) - pinned(Real(0.5) * from_words(reference)));
    let half = apart - Real(0.5) * from_words(logsumexp_result(place, 1u));
    return select(vec2(0u), scaled_output(half, 1), half < Real(0));
}
