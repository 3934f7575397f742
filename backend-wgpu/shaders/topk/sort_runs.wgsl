// *Radix*, the second half: a merge sort of the survivors. Here a team sorts one *run* of them in the workgroup's memory.
// If a slice has several runs, `merge_runs.wgsl` goes on from there.
//
// Each thread sorts `ITEMS` candidates in its registers. Then each pass merges pairs of sorted stretches, and a thread finds by
// bisection where in the two its own `ITEMS` places come from. Where a slice is short, or all of it survives, there is no
// selection, and the runs are those of the input.
//
// This is also the last step of every unsorted top-k.

// As in `choose/topk.rs`.
const ITEMS = select(8u, 4u, WIDTH == 8u);
const POOL = THREADS * ITEMS;

// The bits of `p.code`, as in `launch/topk.rs`: where the run comes from, whether it is sorted, and whether its first k are then
// put in index order.
const FROM_INPUT = 1u;
const BY_KEY = 2u;
const BY_INDEX = 4u;

// Shuffles the pool, so that threads which are `ITEMS` apart use different banks.
fn shuffled(at: u32) -> u32 {
    return at ^ (at / 32u % 32u);
}

// The candidate at one place of the pool, or none from `end` on.
fn head_at(at: u32, end: u32) -> Partial {
    return select(identity(), pooled(shuffled(min(at, end - 1u))), at < end);
}

fn entry_of(team: Team, slice: Place, ordinal: u32) -> vec4u {
    let position = team.start + ordinal;
    var entry = vec4(0u);
    if ordinal < team.len {
        let place = moved(slice, p.along, position);
        if (p.code & FROM_INPUT) == 0u {
            entry = spilled[p.read_at + slice.number * p.slice_stride + position];
        } else if position < p.total_len && clipped(place, 1u) == 1u && unmasked(place) {
            entry = vec4(normalized(vec4(load(INPUT, place.input), 0u, 0u)).xy, rank_of(place.index), 0u);
        }
    }
    return entry;
}

// Leaves the team's run in the pool from `base` on, best first. The whole workgroup must call it.
fn sort_run(team: Team, slice: Place, base: u32) {
    var items: array<vec4u, ITEMS>;
    for (var i = 0u; i < ITEMS; i++) {
        let entry = entry_of(team, slice, dealt(team, i));
        items[i] = select(identity(), lift_element(entry.xy, dealt(team, i)), entry.z != 0u);
    }
    // An odd-even transposition sort.
    for (var round = 0u; round < ITEMS / 2u; round++) {
        for (var pair = 0u; pair < ITEMS - 1u; pair++) {
            let i = 2u * pair % (ITEMS - 1u);
            let swaps = beats(items[i + 1u], items[i]);
            let better = select(items[i], items[i + 1u], swaps);
            items[i + 1u] = select(items[i + 1u], items[i], swaps);
            items[i] = better;
        }
    }

    let own = base + team.member * ITEMS;
    for (var level = 0u; level <= p.lanes_log2; level++) {
        for (var i = 0u; i < ITEMS; i++) {
            pool(shuffled(own + i), items[i]);
        }
        workgroupBarrier();
        if level < p.lanes_log2 {
            let half = ITEMS << level;
            let left = own & ~(2u * half - 1u);
            let right = left + half;
            // How many of the places before this thread's are filled from the left.
            let before = own - left;
            var taken = max(before, half) - half;
            var most = min(before, half);
            while taken < most {
                let middle = (taken + most) / 2u;
                let too_many = beats(pooled(shuffled(right + before - 1u - middle)), pooled(shuffled(left + middle)));
                most = select(most, middle, too_many);
                taken = select(middle + 1u, taken, too_many);
            }
            var next = vec2(left + taken, right + before - taken);
            var a = head_at(next.x, right);
            var b = head_at(next.y, right + half);
            for (var i = 0u; i < ITEMS; i++) {
                let from_right = beats(b, a);
                items[i] = select(a, b, from_right);
                next += vec2(u32(!from_right), u32(from_right));
                let follower = head_at(select(next.x, next.y, from_right), select(right, right + half, from_right));
                a = select(follower, a, from_right);
                b = select(b, follower, from_right);
            }
        }
        workgroupBarrier();
    }
}

// The ordinal of what is at one place of the run, or `NOWHERE`.
fn ordinal_at(base: u32, place: u32) -> u32 {
    if (p.code & BY_KEY) == 0u {
        return place;
    }
    let partial = pooled(shuffled(base + place));
    return select(NOWHERE, ordinal(partial), is_present(partial));
}

// A number that rises with the index of what is at one place, and is greatest for an unfilled one.
fn index_at(slice: Place, base: u32, place: u32) -> u32 {
    if (p.code & FROM_INPUT) != 0u {
        return ordinal_at(base, place);
    }
    return index_of(spilled[p.read_at + slice.number * p.slice_stride + place].z);
}

fn traverse(group: u32, part: u32, thread: u32) {
    let team = team_of(group, part, thread);
    let slice = locate(team.item);
    let base = ((team.item - group * (THREADS >> p.lanes_log2)) * ITEMS) << p.lanes_log2;
    if (p.code & BY_KEY) != 0u {
        sort_run(team, slice, base);
    }
    for (var step = 0u; step < share(team, min(team.len, p.k)); step++) {
        let place = dealt(team, step);
        var slot = team.start + place;
        if (p.code & BY_INDEX) != 0u {
            // Its slot is the number of those that go before it. They are few enough to count.
            let index = index_at(slice, base, place);
            slot = 0u;
            for (var other = 0u; other < p.k; other++) {
                slot += u32(less64(vec2(other, index_at(slice, base, other)), vec2(place, index)));
            }
        }
        award(slice, 0u, slot, entry_of(team, slice, ordinal_at(base, place)));
    }
}
