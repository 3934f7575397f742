// Slices that lie side by side: a thread loads a vector across them, and keeps a run for each lane.
// With fewer `SLICES` than lanes, the compiler drops the loads of the words that hold none.

// The workgroup's states meet in its memory, this many columns of each thread at a time.
const STAGED = min(SLICES, 4u);

var<workgroup> stage: array<State, STAGED * THREADS>;

// Shuffles an item's columns, and back, so that neighbouring threads write to different banks.
fn shuffled(item: u32, column: u32) -> u32 {
    return (column ^ (item / 2u)) % STAGED;
}

// Merges the members' states, which lie one member after another. Then neighbouring threads deliver neighbouring
// columns, so that their writes fill whole lines.
fn conclude_stage(first_item: u32, first_column: u32, part: u32, thread: u32) {
    let results = (STAGED * THREADS) >> p.lanes_log2;
    for (var half = STAGED * THREADS / 2u; half >= results; half /= 2u) {
        workgroupBarrier();
        for (var at = thread; at < half; at += THREADS) {
            stage[at] = merge(stage[at], stage[at + half]);
        }
    }
    workgroupBarrier();
    let live = min(p.items - min(first_item, p.items), THREADS);
    for (var at = thread; at < min(results, live * STAGED); at += THREADS) {
        let place = locate_columns(first_item + at / STAGED);
        let column = first_column + shuffled(at / STAGED, at);
        if column < place.len {
            deliver(moved(place, p.column, column), part, stage[at]);
        }
    }
}

fn traverse(group: u32, part: u32, thread: u32) {
    let team = team_of(group, part, thread);
    let place = locate_columns(team.item);
    let first = moved(place, p.along, team.start + team.member);
    let stride = p.along.input << p.lanes_log2;
    let aligned = (first.input | p.along.input) % LANES == 0u && place.len == LANES && SLICES == LANES;
    let steps = share(team, team.len);

    var runs: array<Run, SLICES>;
    var aside: array<Run, SLICES>;
    for (var lane = 0u; lane < SLICES; lane++) {
        runs[lane] = empty();
        aside[lane] = empty();
    }
    for (var step = 0u; step < steps; step += BURST) {
        var burst = load_burst(first.input + step * stride, stride, steps - step, aligned);
        for (var i = 0u; i < BURST; i++) {
            if step + i < steps {
                let vector = prepare(burst[i]);
                for (var lane = 0u; lane < SLICES; lane++) {
                    runs[lane] = join(runs[lane], lift(lane_of(vector, lane), step + i));
                }
            }
        }
        if time_to_set_aside(step + BURST) {
            for (var lane = 0u; lane < SLICES; lane++) {
                aside[lane] = join(aside[lane], runs[lane]);
                runs[lane] = empty();
            }
        }
    }
    if ROUNDS {
        for (var lane = 0u; lane < SLICES; lane++) {
            runs[lane] = join(aside[lane], runs[lane]);
        }
    }

    let items = THREADS >> p.lanes_log2;
    let item = team.item - group * items;
    for (var column = 0u; column < min(SLICES, p.column.len); column += STAGED) {
        if column > 0u {
            workgroupBarrier();
        }
        for (var lane = 0u; lane < STAGED; lane++) {
            let winner = moved(first, p.along, ordinal(runs[lane]) << p.lanes_log2);
            let at = (team.member * items + item) * STAGED + shuffled(item, lane);
            stage[at] = settle(runs[lane], winner.index, winner.input + column + lane);
        }
        conclude_stage(group * items, column, part, thread);
        // The runs move up, since an index that is not constant would take them out of registers.
        for (var lane = STAGED; lane < SLICES; lane++) {
            runs[lane - STAGED] = runs[lane];
        }
    }
}
