// What every traversal of a reduction shares, and what it needs from an operator.
//
// A *team* of threads reduces one part of one item, which is a slice or a vector of neighbouring slices.
// Each thread folds its own elements into a `Run`, as cheaply as the operator can, and settles that into a
// `State`. The team merges its states, and either finishes the slice or spills a partial for a later dispatch.
//
// An operator defines:
//
//   ROUNDS                    whether the order of joins and merges changes the result
//   Run, empty()              a thread's result so far
//   prepare(vector)           the work that can be done on whole words
//   lift(element, ordinal)    the run of one prepared element; ordinals rise with the index, below 2^15
//   join(a, b)                two runs as one
//   advance(run, by)          adds to the ordinals; `by` shares no bit with them
//   ordinal(run)              that of the winner
//   skim(vector, keep)        `fold` of a vector not yet prepared, except that the ordinal may be left at 0
//   beats(a, b)               whether `a` has the winner of the two
//   pinpoint(run, vector, keep)
//                             the run with its ordinal complete, given the skimmed vector that won
//   settle(run, index, at)    a run as a state, given the index and offset of that ordinal
//   merge(a, b)               two states as one
//   save(state), restore(partial, at)
//                             a state as a partial that doesn't refer to this dispatch's input, and back
//   finish(place, state)      writes the result

alias State = vec4u;

// The lengths or, in a dispatch that needs none, the status word.
@group(0) @binding(4) var<storage, read> extra: array<u32>;
@group(0) @binding(6) var<storage, read_write> output_pairs: array<vec2u>;
@group(0) @binding(8) var<storage, read_write> partials: array<vec4u>;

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

fn nothing() -> State {
    return settle(empty(), 0u, 0u);
}

fn prepare_one(element: vec2u) -> vec2u {
    return lane_of(prepare(vec4(element, 0u, 0u)), 0u);
}

// The state of the one element at `place`.
fn single(place: Place) -> State {
    return settle(lift(prepare_one(load(INPUT, place.input)), 0u), place.index, place.input);
}

// The run of those lanes of a prepared vector whose bits are set in `keep`.
fn fold(vector: vec4u, keep: u32) -> Run {
    var run = empty();
    for (var lane = 0u; lane < LANES; lane++) {
        if (keep & (1u << lane)) != 0u {
            let next = lift(lane_of(vector, lane), lane);
            if lane == 0u {
                run = next;
            } else {
                run = join(run, next);
            }
        }
    }
    return run;
}

// Rounding errors grow with the length of a chain of additions, so a thread sets its recent total aside
// every 32 steps. It takes at most 1024, which makes the longest chain 64.
fn time_to_set_aside(steps_done: u32) -> bool {
    return ROUNDS && steps_done % 32u == 0u;
}

// A place for each thread's state, through which the members of a team pass theirs on.
var<workgroup> passed: array<State, THREADS>;

// Gives member 0 the merge of all members' states. The whole workgroup must call it.
//
// At each level, the upper half of the members that are left pass their states to the lower half. Each member
// passes once, so one barrier a level is enough.
fn combine(team: Team, own: State, thread: u32) -> State {
    var state = own;
    for (var half = (1u << p.lanes_log2) / 2u; half > 0u; half /= 2u) {
        if team.member >= half && team.member < 2u * half {
            passed[thread] = state;
        }
        workgroupBarrier();
        if team.member < half {
            state = merge(state, passed[thread + (half << p.gap_log2)]);
        }
    }
    return state;
}

// Gives every member that merge. The whole workgroup must call it, and may do so again at once.
fn combine_for_all(team: Team, own: State, thread: u32) -> State {
    var state = combine(team, own, thread);
    if p.lanes_log2 > 0u {
        if team.member == 0u {
            passed[thread] = state;
        }
        workgroupBarrier();
        state = passed[thread - (team.member << p.gap_log2)];
    }
    return state;
}

fn spill_address(place: Place, part: u32) -> u32 {
    return p.spill_at + place.number * p.slice_stride + part * p.part_stride;
}

fn deliver(place: Place, part: u32, state: State) {
    if p.spills != 0u {
        partials[spill_address(place, part)] = save(state);
    } else {
        finish(place, state);
    }
}

// Merges the members' states and delivers the result. The whole workgroup must call it.
fn conclude(team: Team, place: Place, own: State, thread: u32) {
    let state = combine(team, own, thread);
    if team.live && team.member == 0u {
        deliver(place, team.part, state);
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
