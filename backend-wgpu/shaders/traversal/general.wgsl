// Any slices at all, a state at a time: nested loops, indices out of order, masks.
//
// With `MERGING` it is the second dispatch of a split reduction, whose positions are the first one's partials.

// A merge has few threads, and would wait on each load in turn.
const AHEAD = select(1u, 8u, MERGING);

fn visit(slice: Place, position: u32) -> State {
    if MERGING {
        let at = p.merge_at + slice.number * p.slice_stride + position * p.part_stride;
        return restore(partials[at], at);
    }
    let place = walk(slice, p.along, p.inner_across, p.inner_along, position);
    if clipped(place, 1u) == 1u && unmasked(place) {
        return single(place);
    }
    return nothing();
}

fn traverse(group: u32, part: u32, thread: u32) {
    let team = team_of(group, part, thread);
    let place = locate(team.item);
    var state = nothing();
    var aside = nothing();
    let steps = share(team, team.len);
    for (var step = 0u; step < steps; step += AHEAD) {
        var visited: array<State, AHEAD>;
        for (var i = 0u; i < AHEAD; i++) {
            visited[i] = visit(place, team.start + dealt(team, min(step + i, steps - 1u)));
        }
        for (var i = 0u; i < AHEAD; i++) {
            state = select(state, merge(state, visited[i]), step + i < steps);
        }
        if time_to_set_aside(step + AHEAD) {
            aside = merge(aside, state);
            state = nothing();
        }
    }
    if ROUNDS {
        state = merge(aside, state);
    }
    conclude(team, place, state, thread);
}
