// Slices with one stride, an element at a time. With teams of one, this is the serial scan.

fn traverse(group: u32, part: u32, thread: u32) {
    let team = team_of(group, part, thread);
    let place = locate(team.item);
    let first = moved(place, p.along, team.start + team.member);
    let stride = p.along.input << p.lanes_log2;
    let steps = share(team, team.len);

    var run = empty();
    var aside = empty();
    for (var step = 0u; step < steps; step += BURST) {
        var burst: array<vec2u, BURST>;
        for (var i = 0u; i < BURST; i++) {
            burst[i] = load(INPUT, first.input + min(step + i, steps - 1u) * stride);
        }
        for (var i = 0u; i < BURST; i++) {
            if step + i < steps {
                run = join(run, lift(prepare_one(burst[i]), step + i));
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

    let winner = moved(first, p.along, ordinal(run) << p.lanes_log2);
    conclude(team, place, settle(run, winner.index, winner.input), thread);
}
