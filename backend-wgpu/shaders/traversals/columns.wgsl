// Slices that lie side by side: a thread loads a vector across them, and keeps a partial for each lane.
// With fewer `SLICES` than lanes, the compiler drops the loads of the words that hold none.

// The workgroup's accumulators meet in its memory, which has room for this many of each thread's.
const STAGED = min(SLICES, 64u / ACCUMULATOR_BYTES);

var<workgroup> stage: array<Accumulator, STAGED * THREADS>;

fn element_at(first: Place, ordinal: u32) -> Place {
    return moved(first, p.along, ordinal << p.lanes_log2);
}

// Shuffles the stage, so that neighbouring threads write to different banks.
fn shuffled(at: u32) -> u32 {
    return at ^ (at / max(SLICES, 8u) % 8u);
}

// Merges the members' `results` accumulators each, which lie one member after another.
fn merge_stage(results: u32, thread: u32) {
    for (var half = STAGED * THREADS / 2u; half >= results; half /= 2u) {
        workgroupBarrier();
        for (var first = 0u; first < half; first += THREADS) {
            let at = first + thread;
            if at < half {
                stage[shuffled(at)] = merge(stage[shuffled(at)], stage[shuffled(at + half)]);
            }
        }
    }
    workgroupBarrier();
}

// The slice that is `column` columns on from the start of an item. `len` counts it and those after it in its row,
// and is 0 if there is none.
fn locate_column(first_item: u32, column: u32) -> Place {
    let item = first_item + column / SLICES;
    let first = locate_columns(item);
    var place = moved(first, p.column, column % SLICES);
    place.len = select(0u, first.len - min(column % SLICES, first.len), item < p.items);
    return place;
}

fn traverse(group: u32, part: u32, thread: u32) {
    let team = team_of(group, part, thread);
    let place = locate_columns(team.item);
    let first = moved(place, p.along, team.start + team.member);
    let stride = p.along.input << p.lanes_log2;
    let aligned = (first.input | p.along.input) % LANES == 0u && place.len >= LANES && SLICES == LANES;
    let steps = share(team, team.len);

    var partials: array<Partial, SLICES>;
    var aside: array<Partial, SLICES>;
    for (var lane = 0u; lane < SLICES; lane++) {
        partials[lane] = identity();
        aside[lane] = identity();
    }
    for (var step = 0u; step < steps; step += BURST) {
        var burst = load_burst(first.input + step * stride, stride, steps - step, aligned);
        for (var i = 0u; i < BURST; i++) {
            // Where it does no harm, to fold the last of a few narrow vectors again costs less than a branch.
            if (IDEMPOTENT && BURST > 4u && SLICES <= 8u && WIDTH <= 2u) || step + i < steps {
                for (var lane = 0u; lane < SLICES; lane++) {
                    var partial = partials[lane];
                    append(&partial, burst[i], lane, place_for(first, min(step + i, steps - 1u)));
                    partials[lane] = partial;
                }
            }
        }
        if time_to_set_aside(step + BURST) {
            for (var lane = 0u; lane < SLICES; lane++) {
                aside[lane] = combine(aside[lane], partials[lane]);
                partials[lane] = identity();
            }
        }
    }
    if ROUNDS {
        for (var lane = 0u; lane < SLICES; lane++) {
            partials[lane] = combine(aside[lane], partials[lane]);
        }
    }

    let first_item = group * (THREADS >> p.lanes_log2);
    let results = (STAGED * THREADS) >> p.lanes_log2;
    let hop = min(results, THREADS);
    var slice = Place();
    for (var turn = 0u; turn < SLICES / STAGED; turn++) {
        if turn > 0u {
            workgroupBarrier();
        }
        for (var column = 0u; column < SLICES; column += STAGED) {
            let at = (team.item - first_item) * SLICES + column - turn * results;
            if at < results {
                for (var i = 0u; i < STAGED; i++) {
                    var own = first;
                    own.input += column + i;
                    stage[shuffled(team.member * results + at + i)] = widen(partials[column + i], own);
                }
            }
        }
        merge_stage(results, thread);
        // Neighbouring threads deliver neighbouring columns, so that their writes fill whole lines.
        for (var at = thread; at < results; at += THREADS) {
            let left = slice.len;
            if left > hop {
                slice = moved(slice, p.column, hop);
                slice.len = left - hop;
            } else {
                slice = locate_column(first_item, turn * results + at);
            }
            if slice.len > 0u {
                deliver(slice, part, stage[shuffled(at)]);
            }
        }
    }
}
