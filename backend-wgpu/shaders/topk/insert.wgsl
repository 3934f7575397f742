// *Insert*: top-k for a small k and short slices.
//
// Each thread keeps its `KEPT` best in registers, by insertion, and the team then pops
// the best head of those lists `KEPT` times. A larger k sweeps the slice again, below the last winner.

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

fn traverse(group: u32, part_number: u32, thread: u32) {
    let team = team_of(group, part_number, thread);
    let slice = locate(team.item);
    let part = open_part(team, slice);
    let steps = share(team, (part.len + LANES - 1u) / LANES);
    let plain = p.along.input == 1u && !has(BOOL_MASK | BIT_MASK);

    var last = identity();
    for (var done = 0u; done < p.k; done += KEPT) {
        // The last vector may not be whole, so it is always visited.
        let shortlists = plain && done == 0u && steps > 2u * KEPT;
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
                let eligible = (candidates.keep & (1u << lane)) != 0u && (done == 0u || beats(last, partial));
                insert(&best, select(identity(), partial, eligible));
            }
        }

        for (var slot = done; slot < min(done + KEPT, p.k); slot++) {
            last = merge_team_for_all(team, best[0], thread);
            if tag_of(last) == tag_of(best[0]) {
                pop(&best);
                // With no element left, every member's head is as good, and one of them writes.
                if team.live && (is_present(last) || team.member == 0u) {
                    award(slice, team.part, slot, resolve(part, last));
                }
            }
        }
    }
}
