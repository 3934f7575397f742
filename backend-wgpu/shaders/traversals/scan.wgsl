// Slices with one stride, an element at a time. With teams of one, this is the serial scan.

fn element_at(first: Place, ordinal: u32) -> Place {
    return moved(first, p.along, ordinal << p.lanes_log2);
}

fn traverse(group: u32, part: u32, thread: u32) {
    let team = team_of(group, part, thread);
    let place = locate(team.item);
    let first = moved(place, p.along, team.start + team.member);
    let stride = p.along.input << p.lanes_log2;
    let steps = share(team, team.len);

    var partial = identity();
    var aside = identity();
    for (var step = 0u; step < steps; step += BURST) {
        var burst: array<vec2u, BURST>;
        for (var i = 0u; i < BURST; i++) {
            burst[i] = load(INPUT, first.input + min(step + i, steps - 1u) * stride);
        }
        for (var i = 0u; i < BURST; i++) {
            if step + i < steps {
                append_element(&partial, burst[i], place_for(first, step + i));
            }
        }
        if time_to_set_aside(step + BURST) {
            aside = combine(aside, partial);
            partial = identity();
        }
    }
    if ROUNDS {
        partial = combine(aside, partial);
    }

    conclude(team, place, widen(partial, first), thread);
}
