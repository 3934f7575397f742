// Any slices at all, a state at a time: nested loops, indices out of order, masks.
//
// With `MERGING` it is the second dispatch of a split reduction, whose positions are the first one's partials.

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
    for (var step = 0u; step < share(team, team.len); step++) {
        state = merge(state, visit(place, team.start + dealt(team, step)));
        if time_to_set_aside(step + 1u) {
            aside = merge(aside, state);
            state = nothing();
        }
    }
    if ROUNDS {
        state = merge(aside, state);
    }
    deliver(team, place, combine(state, thread));
}
