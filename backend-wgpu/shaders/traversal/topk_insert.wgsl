// Top-k of short slices. Each thread keeps its `KEPT` best in registers, by insertion, and the team then pops
// the best head of those lists `KEPT` times. A larger k sweeps the slice again, below the last winner.

fn traverse(group: u32, part_number: u32, thread: u32) {
    let team = team_of(group, part_number, thread);
    let slice = locate(team.item);
    let part = open_part(team, slice);

    var last = empty();
    for (var done = 0u; done < p.k; done += KEPT) {
        var best = array<Run, KEPT>();
        for (var start = team.member * LANES; start < part.len; start += LANES << p.lanes_log2) {
            let candidates = fetch(part, start);
            for (var lane = 0u; lane < LANES; lane++) {
                var run = lift(lane_of(candidates.keys, lane), start + lane);
                let eligible = (candidates.keep & (1u << lane)) != 0u && (done == 0u || beats(last, run));
                run = select(empty(), run, eligible);
                for (var i = 0u; i < KEPT; i++) {
                    let loser = select(run, best[i], beats(run, best[i]));
                    best[i] = join(best[i], run);
                    run = loser;
                }
            }
        }

        for (var slot = done; slot < min(done + KEPT, p.k); slot++) {
            last = combine(best[0], thread);
            if tag_of(last) == tag_of(best[0]) {
                for (var i = 1u; i < KEPT; i++) {
                    best[i - 1u] = best[i];
                }
                best[KEPT - 1u] = empty();
                // With no element left, every member's head is as good, and one of them writes.
                if team.live && (is_present(last) || team.member == 0u) {
                    award(team, slice, slot, resolve(part, last));
                }
            }
        }
    }
}
