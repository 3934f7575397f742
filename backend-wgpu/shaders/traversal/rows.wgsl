// Contiguous slices, a vector at a time, with the few elements at either end taken singly.
//
// The vectors start at the first aligned element, unless the operator rounds: then its order of additions
// must not depend on the address, so they start with the row and are loaded unaligned if need be.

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
    for (var step = 0u; step < steps; step += BURST) {
        var burst = load_burst(body.input + step * stride, stride, steps - step, aligned);
        var kept: array<u32, BURST>;
        if MASKED {
            kept = mask_burst(place, body.index + step * stride, stride, steps - step);
        }
        for (var i = 0u; i < BURST; i++) {
            if step + i < steps {
                let keep = select(ALL_LANES, kept[i], MASKED);
                run = join(run, advance(fold(prepare(burst[i]), keep), (step + i) * LANES));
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

    let winner = ordinal(run) / LANES * stride + ordinal(run) % LANES;
    var state = settle(run, body.index + winner, body.input + winner);
    for (var edge = team.member; edge < len - vectors * LANES; edge += 1u << p.lanes_log2) {
        let element = moved(first, p.along, select(edge + vectors * LANES, edge, edge < head));
        if !MASKED || unmasked(element) {
            state = merge(state, single(element));
        }
    }
    deliver(team, place, combine(state, thread));
}
