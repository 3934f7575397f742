// Contiguous slices, a vector at a time, and then the loose elements at either end.
//
// The vectors start at the first aligned element, unless the operator rounds: then its order of additions
// must not depend on the address, so they start with the row and are loaded unaligned if need be.

// The state of `count` elements from `place` on, which are less than a vector.
fn loose(place: Place, count: u32) -> State {
    var keep = first_lanes(count);
    if MASKED {
        keep &= mask_bits(place, place.index, false);
    }
    let run = fold(prepare(load_unaligned(INPUT, place.input)), keep);
    return settle(run, place.index + ordinal(run), place.input + ordinal(run));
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

    var run = empty();
    var aside = empty();
    var best = vec4u();
    var best_keep = ALL_LANES;
    for (var step = 0u; step < steps; step += BURST) {
        var burst = load_burst(body.input + step * stride, stride, steps - step, aligned);
        var kept: array<u32, BURST>;
        if MASKED {
            kept = mask_burst(place, body.index + step * stride, stride, steps - step);
        }
        for (var i = 0u; i < BURST; i++) {
            if step + i < steps {
                let keep = select(ALL_LANES, kept[i], MASKED);
                let next = advance(skim(burst[i], keep), (step + i) * LANES);
                best = select(best, burst[i], beats(next, run));
                best_keep = select(best_keep, keep, beats(next, run));
                run = join(run, next);
            }
        }
        if time_to_set_aside(step + BURST) {
            aside = join(aside, run);
            run = empty();
        }
    }
    if ROUNDS {
        run = join(aside, run);
    }

    run = pinpoint(run, best, best_keep);
    let winner = ordinal(run) / LANES * stride + ordinal(run) % LANES;
    var state = settle(run, body.index + winner, body.input + winner);

    let tail = head + vectors * LANES;
    for (var end = team.member; end < 2u; end += 1u << p.lanes_log2) {
        let count = select(len - tail, head, end == 0u);
        if count > 0u {
            state = merge(state, loose(moved(first, p.along, select(tail, 0u, end == 0u)), count));
        }
    }
    conclude(team, place, state, thread);
}
