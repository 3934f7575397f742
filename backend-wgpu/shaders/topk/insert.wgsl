// *Insert*: top-k for a small k and short slices.
//
// Each thread keeps its `KEPT` best in registers, by insertion, and the team then pops the best head of those lists k times.
// A thread whose list runs out sweeps its elements again, for those below the last winner. In a large team that is rare.

alias List = array<Partial, KEPT>;

fn insert(list: ptr<function, List>, newcomer: Partial) {
    var partial = newcomer;
    for (var i = 0u; i < KEPT; i++) {
        let loser = select(partial, (*list)[i], beats(partial, (*list)[i]));
        (*list)[i] = combine((*list)[i], partial);
        partial = loser;
    }
}

fn pop(list: ptr<function, List>) -> Partial {
    let head = (*list)[0];
    for (var i = 1u; i < KEPT; i++) {
        (*list)[i - 1u] = (*list)[i];
    }
    (*list)[KEPT - 1u] = identity();
    return head;
}

// A thread's best elements lie in the `KEPT` of its vectors whose own best are, and finding those takes one insertion
// a vector. The part is contiguous and has no mask, and the thread's first `steps` vectors are whole.
fn shortlist(team: Team, part: Part, steps: u32) -> List {
    var list = List();
    let first = part.first.input + team.member * LANES;
    let stride = LANES << p.lanes_log2;
    for (var step = 0u; step < steps; step += BURST) {
        var burst = load_burst(first + step * stride, stride, steps - step, first % LANES == 0u);
        for (var i = 0u; i < BURST; i++) {
            if step + i < steps {
                insert(&list, advance(lift_greatest(burst[i], ALL_LANES), dealt(team, step + i) * LANES));
            }
        }
    }
    return list;
}

// This thread's best elements below `last`, which in its first sweep is no element.
fn sweep(team: Team, part: Part, last: Partial) -> List {
    // If the caller's loop counter said this, FXC would take the barriers of that loop for divergent.
    let first = !is_present(last);
    let steps = share(team, (part.len + LANES - 1u) / LANES);
    // The last vector may not be whole, so it is always visited.
    let shortlists = first && p.along.input == 1u && !has(BOOL_MASK | BIT_MASK) && steps > 2u * KEPT;
    let visits = select(steps, KEPT + 1u, shortlists);
    var vectors = shortlist(team, part, select(0u, steps - 1u, shortlists));
    var best = List();
    for (var visit = 0u; visit < visits; visit++) {
        var start = dealt(team, steps - visits + visit) * LANES;
        if shortlists && visit < KEPT {
            start = ordinal(pop(&vectors)) / LANES * LANES;
        }
        let candidates = fetch(part, start);
        for (var lane = 0u; lane < LANES; lane++) {
            let partial = lift_key(lane_of(candidates.keys, lane), start + lane);
            let eligible = (candidates.keep & (1u << lane)) != 0u && (first || beats(last, partial));
            insert(&best, select(identity(), partial, eligible));
        }
    }
    return best;
}

fn traverse(group: u32, part_number: u32, thread: u32) {
    let team = team_of(group, part_number, thread);
    let slice = locate(team.item);
    let part = open_part(team, slice);
    var best = List();
    var left = 0u;
    var last = identity();
    for (var slot = 0u; slot < p.k; slot++) {
        if left == 0u {
            best = sweep(team, part, last);
            left = KEPT;
        }
        last = merge_team_for_all(team, best[0], thread);
        if tag_of(last) == tag_of(best[0]) {
            pop(&best);
            left -= u32(is_present(last));
            // With no element left, every member's head is as good, and one of them writes.
            if team.live && (is_present(last) || team.member == 0u) {
                award(slice, team.part, slot, resolve(part, last));
            }
        }
    }
}
