// Slices that lie side by side: a thread loads a vector across them, and keeps a run for each lane.
// With fewer `COLUMNS` than lanes, the compiler drops the loads of the words that hold none.

fn traverse(group: u32, part: u32, thread: u32) {
    let team = team_of(group, part, thread);
    let place = locate_columns(team.item);
    let first = moved(place, p.along, team.start + team.member);
    let stride = p.along.input << p.lanes_log2;
    let aligned = (first.input | stride) % LANES == 0u && place.len == LANES && COLUMNS == LANES;
    let steps = share(team, team.len);

    var runs: array<Run, COLUMNS>;
    var aside: array<Run, COLUMNS>;
    for (var lane = 0u; lane < COLUMNS; lane++) {
        runs[lane] = empty();
        aside[lane] = empty();
    }
    for (var step = 0u; step < steps; step += BURST) {
        var burst = load_burst(first.input + step * stride, stride, steps - step, aligned);
        for (var i = 0u; i < BURST; i++) {
            if step + i < steps {
                let vector = prepare(burst[i]);
                for (var lane = 0u; lane < COLUMNS; lane++) {
                    runs[lane] = join(runs[lane], lift(lane_of(vector, lane), step + i));
                }
            }
        }
        if time_to_set_aside(step + BURST) {
            for (var lane = 0u; lane < COLUMNS; lane++) {
                aside[lane] = join(aside[lane], runs[lane]);
                runs[lane] = empty();
            }
        }
    }
    if ROUNDS {
        for (var lane = 0u; lane < COLUMNS; lane++) {
            runs[lane] = join(aside[lane], runs[lane]);
        }
    }

    // The runs file past element 0, since an index that is not constant would take them out of registers.
    for (var lane = 0u; lane < min(COLUMNS, p.column.len); lane++) {
        let winner = moved(first, p.along, ordinal(runs[0]) << p.lanes_log2);
        let state = combine(settle(runs[0], winner.index, winner.input + lane), thread);
        if lane < place.len {
            deliver(team, moved(place, p.column, lane), state);
        }
        for (var next = 1u; next < COLUMNS; next++) {
            runs[next - 1u] = runs[next];
        }
    }
}
