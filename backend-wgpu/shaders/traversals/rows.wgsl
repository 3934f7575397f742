// Contiguous slices, a vector at a time, and then the loose elements at either end. This is how the argmax of a long row
// runs: a team takes a part of it, and its members take that part's vectors in turn.
//
// The vectors start at the first aligned element, unless the operator rounds: then its order of additions
// must not depend on the address, so they start with the row and are loaded unaligned if need be.

// Ordinals count the lanes of a thread's own vectors.
fn element_at(first: Place, ordinal: u32) -> Place {
    return moved(first, p.along, ((ordinal / LANES * LANES) << p.lanes_log2) + ordinal % LANES);
}

// The accumulator of `count` elements from `place` on, which are less than a vector.
fn loose(place: Place, count: u32) -> Accumulator {
    var keep = first_lanes(count);
    if MASKED {
        keep &= mask_bits(place, place.index, false);
    }
    return widen(fold_from(load_unaligned(INPUT, place.input), keep, place_for(place, 0u)), place);
}

fn traverse(group: u32, part: u32, thread: u32) {
    let team = team_of(group, part, thread);
    let place = locate(team.item);
    let first = moved(place, p.along, team.start);
    let len = clipped(first, team.len);
    let head = select(min((0u - first.input) % LANES, len), 0u, ROUNDS);
    let vectors = (len - head) / LANES;
    let body = moved(first, p.along, head + team.member * LANES);
    let aligned = !ROUNDS || body.input % LANES == 0u;
    let stride = LANES << p.lanes_log2;
    let steps = share(team, vectors);

    var recent = no_vectors();
    var aside = identity();
    for (var step = 0u; step < steps; step += BURST) {
        var burst = load_burst(body.input + step * stride, stride, steps - step, aligned);
        var kept: array<u32, BURST>;
        if MASKED {
            kept = mask_burst(place, body.index + step * stride, stride, steps - step);
        }
        for (var i = 0u; i < BURST; i++) {
            if step + i < steps {
                recent = combine_vector(recent, burst[i], select(ALL_LANES, kept[i], MASKED), place_for(body, (step + i) * LANES));
            }
        }
        if time_to_set_aside(step + BURST) {
            aside = combine(aside, partial_of(recent));
            recent = no_vectors();
        }
    }
    var partial = partial_of(recent);
    if ROUNDS {
        partial = combine(aside, partial);
    }
    var accumulator = widen(partial, body);

    let tail = head + vectors * LANES;
    for (var end = team.member; end < 2u; end += 1u << p.lanes_log2) {
        let count = select(len - tail, head, end == 0u);
        if count > 0u {
            accumulator = merge(accumulator, loose(moved(first, p.along, select(tail, 0u, end == 0u)), count));
        }
    }
    conclude(team, place, accumulator, thread);
}
