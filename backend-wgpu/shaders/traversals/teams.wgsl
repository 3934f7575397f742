// What every traversal of a reduction shares.
//
// A *team* of threads reduces one part of one item, which is a slice or a vector of neighbouring slices. Each thread
// combines its own elements in a partial, and widens that. The team merges its totals, and either finishes the slice or
// *spills* the total to the workspace, for a later dispatch.
//
// A traversal defines `traverse`, and `element_at(first, ordinal)`: the place of an element of one of its partials.

@group(0) @binding(6) var<storage, read_write> output_pairs: array<vec2u>;
@group(0) @binding(8) var<storage, read_write> spilled: array<Total>;

struct Team {
    item: u32,
    // Whether the item exists. Spare threads can't return early, because of barriers.
    live: bool,
    part: u32,
    member: u32,
    // The positions of the part.
    start: u32,
    len: u32,
}

// Members of a team are `1 << p.gap_log2` threads apart, so that neighbouring threads read neighbouring memory.
fn team_of(group: u32, part: u32, thread: u32) -> Team {
    let below = thread & ((1u << p.gap_log2) - 1u);
    let above = thread >> (p.gap_log2 + p.lanes_log2);
    let item = group * (THREADS >> p.lanes_log2) + (above << p.gap_log2) + below;
    let member = (thread >> p.gap_log2) & ((1u << p.lanes_log2) - 1u);
    let start = part * p.chunk;
    let live = item < p.items;
    return Team(item, live, part, member, start, select(0u, min(p.chunk, p.len - start), live));
}

// How many of `count` things this thread gets, when they are dealt out in turn.
fn share(team: Team, count: u32) -> u32 {
    return (count + (1u << p.lanes_log2) - 1u - team.member) >> p.lanes_log2;
}

// Which of them is this thread's `step`-th.
fn dealt(team: Team, step: u32) -> u32 {
    return team.member + (step << p.lanes_log2);
}

fn no_total() -> Total {
    return total_of(widen(identity(), Place()), 0u);
}

fn merge_totals(a: Total, b: Total) -> Total {
    return total_of(merge(accumulator_of(a), accumulator_of(b)), count_of(a) + count_of(b));
}

// The total of an entry of the workspace.
fn restored(at: u32) -> Total {
    let entry = spilled[at];
    return total_of(restore(accumulator_of(entry), at), count_of(entry));
}

fn spill(at: u32, total: Total) {
    spilled[at] = total_of(save(accumulator_of(total)), count_of(total));
}

// `lift` and `append` for an element that is not in a vector.
fn lift_element(element: vec2u, ordinal: u32) -> Partial {
    return lift(vec4(element, 0u, 0u), 0u, ordinal);
}

fn append_element(partial: ptr<function, Partial>, element: vec2u, ordinal: u32) {
    append(partial, vec4(element, 0u, 0u), 0u, ordinal);
}

// What `lift` is told of the place of an element of the partial that starts at `first`.
fn place_for(first: Place, ordinal: u32) -> u32 {
    if LIFTS_INDICES {
        return element_at(first, ordinal).index;
    }
    return ordinal;
}

// The partial of those lanes of a vector whose bits are set in `keep`. Each lane is its own ordinal.
fn fold(vector: vec4u, keep: u32) -> Partial {
    return fold_from(vector, keep, 0u);
}

// The same where lane 0 has the ordinal `first`.
fn fold_from(vector: vec4u, keep: u32, first: u32) -> Partial {
    var partial = identity();
    for (var lane = 0u; lane < LANES; lane++) {
        if (keep & (1u << lane)) != 0u {
            if lane == 0u {
                partial = lift(vector, lane, first);
            } else {
                append(&partial, vector, lane, first + lane);
            }
        }
    }
    return partial;
}

// The same in a loop that is not unrolled, to keep a rare path short.
fn fold_rarely(vector: vec4u, keep: u32) -> Partial {
    var partial = identity();
    for (var waiting = keep; waiting != 0u; waiting &= waiting - 1u) {
        append(&partial, vector, firstTrailingBit(waiting), firstTrailingBit(waiting));
    }
    return partial;
}

// Rounding errors grow with the length of a chain of additions, so a thread sets its recent total aside
// every 32 steps. It takes at most 1024, which makes the longest chain 64.
fn time_to_set_aside(steps_done: u32) -> bool {
    return ROUNDS && steps_done % 32u == 0u;
}

// A place for each thread's total, through which the members of a team pass theirs on.
var<workgroup> passed: array<Total, THREADS>;

// Gives member 0 the merge of all members' totals. The whole workgroup must call it.
//
// At each level, the upper half of the members that are left pass their totals to the lower half. Each member
// passes once, so one barrier a level is enough.
fn merge_team(team: Team, own: Total, thread: u32) -> Total {
    var total = own;
    for (var half = (1u << p.lanes_log2) / 2u; half > 0u; half /= 2u) {
        if team.member >= half && team.member < 2u * half {
            passed[thread] = total;
        }
        workgroupBarrier();
        if team.member < half {
            total = merge_totals(total, passed[thread + (half << p.gap_log2)]);
        }
    }
    return total;
}

// Gives every member that merge. The whole workgroup must call it, and may do so again at once.
fn merge_team_for_all(team: Team, own: Total, thread: u32) -> Total {
    var total = merge_team(team, own, thread);
    if p.lanes_log2 > 0u {
        if team.member == 0u {
            passed[thread] = total;
        }
        workgroupBarrier();
        total = passed[thread - (team.member << p.gap_log2)];
    }
    return total;
}

fn spill_address(place: Place, part: u32) -> u32 {
    return p.spill_at + place.number * p.slice_stride + part * p.part_stride;
}

fn deliver(place: Place, part: u32, total: Total) {
    if p.spills != 0u {
        spill(spill_address(place, part), total);
    } else {
        finish(place, accumulator_of(total), count_of(total));
    }
}

// Merges the members' totals and delivers the result. The whole workgroup must call it.
fn conclude(team: Team, place: Place, own: Total, thread: u32) {
    let total = merge_team(team, own, thread);
    if team.live && team.member == 0u {
        deliver(place, team.part, total);
    }
}

// Writes one of a slice's results, unless that slot lies in another dispatch's window.
fn put(place: Place, slot: u32, bits: vec2u) {
    let step = slot - p.first_slot;
    if step >= p.slots.len {
        return;
    }
    let at = place.output + step * p.slots.output;
    if p.output_size == 8u {
        output_pairs[at] = bits;
    } else {
        store(TO_OUTPUT, at, p.output_size, bits);
    }
}
