// The second dispatch of a split reduction, whose positions are the totals that the first one spilled.

// A merge has few threads, and would wait on each load in turn. A large total is many loads by itself.
const AHEAD = select(1u, 8u, ACCUMULATOR_BYTES <= 48u);

fn element_at(first: Place, ordinal: u32) -> Place {
    return first;
}

fn traverse(group: u32, part: u32, thread: u32) {
    let team = team_of(group, part, thread);
    let place = locate(team.item);
    let first = p.read_at + place.number * p.slice_stride;
    var total = no_total();
    var aside = no_total();
    let steps = share(team, team.len);
    for (var step = 0u; step < steps; step += AHEAD) {
        var loaded: array<Total, AHEAD>;
        for (var i = 0u; i < AHEAD; i++) {
            loaded[i] = restored(first + (team.start + dealt(team, min(step + i, steps - 1u))) * p.part_stride);
        }
        for (var i = 0u; i < AHEAD; i++) {
            if step + i < steps {
                total = merge_totals(total, loaded[i]);
            }
        }
        if time_to_set_aside(step + AHEAD) {
            aside = merge_totals(aside, total);
            total = no_total();
        }
    }
    if ROUNDS {
        total = merge_totals(aside, total);
    }
    conclude(team, place, total, thread);
}
