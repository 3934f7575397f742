// *Radix*, the first half: top-k for any k. It lists the k *survivors* of each slice in the workspace, in index order.
//
// `threshold.wgsl` finds the range of keys that has the k-th best. All candidates before that range survive, and as many of
// the *ties* within it as make k: the first of them or the last, by the tie rule. A survivor's place follows from the numbers
// of both kinds that come earlier in the slice.
//
// A workgroup that has a whole slice does all of this at once. A slice in parts takes a dispatch for each step: to start, for
// each digit to add up its histogram in the workspace and to narrow the search, to count both kinds in each part, and to write
// the survivors.
//
// A list that would not fit in a binding is made in *rounds*. A sorted round admits only what is below the last winner of the
// round before. An unsorted one keeps its own stretch of the places.

// `p.code`, as in `launch/topk.rs`.
const START = 0u;
const TALLY = 1u;
const NARROW_DOWN = 2u;
const COUNT = 3u;
const COMPACT = 4u;
const WHOLE = 5u;

// After its ceiling, a slice's notes have two places for its search, two for the counts that stretches hand on, and one for
// the counts of each part.
const SEARCH = 1u;
const HANDED_ON = 3u;
const PART_COUNTS = 5u;

var<private> ceiling: vec4u;

fn weight(key: vec2u) -> u32 {
    return 1u;
}

// The candidates of this round among a vector, which may lie past the part.
fn eligible(part: Part, start: u32, vector: vec4u) -> Candidates {
    var candidates = Candidates(vector, 0u);
    if start < part.len {
        candidates = admit(part, start, vector);
    }
    if has(BELOW_CEILING) {
        for (var lane = 0u; lane < LANES; lane++) {
            let candidate = Accumulator(lane_of(candidates.keys, lane), rank_of(part.first.index + start + lane), 0u);
            candidates.keep &= ~(u32(!outranks(ceiling, candidate)) << lane);
        }
    }
    return candidates;
}

// Where a bin of a slice's histogram is among the counters.
fn counter_at(slice: Place, bin: u32) -> u32 {
    return slice.number * BINS + bin;
}

fn keep_search(slice: Place, search: Search) {
    spilled[notes_of(slice) + SEARCH] = vec4(search.first, search.bits, search.wanted);
    spilled[notes_of(slice) + SEARCH + 1u] = vec4(search.within);
}

fn kept_search(slice: Place) -> Search {
    let most = spilled[notes_of(slice) + SEARCH];
    return Search(most.xy, most.z, most.w, spilled[notes_of(slice) + SEARCH + 1u].x);
}

// The survivors among `counts.x` candidates before the range and the first `counts.y` ties.
fn survivors(search: Search, counts: vec2u) -> u32 {
    let passed_over = select(0u, max(search.within, search.wanted) - search.wanted, has(LAST));
    return counts.x + min(max(counts.y, passed_over) - passed_over, search.wanted);
}

fn list(slice: Place, place: u32, entry: vec4u) {
    if place - p.first_slot < p.k {
        spilled[spill_address(slice, 0u) + place - p.first_slot] = entry;
    }
}

// Goes through the `len` positions of a part, a burst of neighbouring vectors to each thread, and lists the survivors unless
// it only counts. It returns `earlier` with the part's own counts added. The whole workgroup must call it.
fn compact(slice: Place, part: Part, len: u32, search: Search, earlier: vec2u, thread: u32) -> vec2u {
    var counts = earlier;
    for (var first = 0u; first < len; first += THREADS * BURST * LANES) {
        let start = first + thread * BURST * LANES;
        var burst: array<vec4u, BURST>;
        if start < part.len {
            burst = gather_burst(part, start, LANES);
        }
        // A bit for each lane, and then the number of such lanes: before the range in the low half, and ties in the high.
        var kinds: array<u32, BURST>;
        var own = 0u;
        for (var i = 0u; i < BURST; i++) {
            let candidates = eligible(part, start + i * LANES, burst[i]);
            var kind = 0u;
            for (var lane = 0u; lane < LANES; lane++) {
                let key = lane_of(candidates.keys, lane);
                kind |= select(select(0u, 0x10000u << lane, is_within(search, key)), 1u << lane, is_before(search, key));
            }
            kinds[i] = kind & (candidates.keep * 0x10001u);
            own += countOneBits(kinds[i] & 0xffffu) + (countOneBits(kinds[i] >> 16u) << 16u);
        }
        let sum = prefix_sum(own, thread);
        var passed = counts + vec2(sum.before & 0xffffu, sum.before >> 16u);
        counts += vec2(sum.all & 0xffffu, sum.all >> 16u);
        for (var i = 0u; i < BURST; i++) {
            var waiting = select((kinds[i] | (kinds[i] >> 16u)) & 0xffffu, 0u, p.code == COUNT);
            for (; waiting != 0u; waiting &= waiting - 1u) {
                let lane = firstTrailingBit(waiting);
                let place = survivors(search, passed);
                passed += (vec2(kinds[i] >> lane) >> vec2(0u, 16u)) & vec2(1u);
                if survivors(search, passed) > place {
                    let rank = rank_of(part.first.index + start + i * LANES + lane);
                    list(slice, place, vec4(lane_of(normalized(burst[i]), lane), rank, 0u));
                }
            }
        }
    }
    return counts;
}

// The counts of the stretches and parts before this one. `p.read_at` is the stretch's number. The whole workgroup must call it.
fn earlier_counts(slice: Place, part: u32, thread: u32) -> vec2u {
    var own = vec2(0u);
    if thread == 0u && p.read_at > 0u {
        own = spilled[notes_of(slice) + HANDED_ON + p.read_at % 2u].xy;
    }
    for (var earlier = thread; earlier < part; earlier += THREADS) {
        own += spilled[notes_of(slice) + PART_COUNTS + earlier].xy;
    }
    let before = prefix_sum(own.x, thread).all;
    return vec2(before, prefix_sum(own.y, thread).all);
}

// Clears the histogram and the list. Where every candidate survives, the search is over at once.
fn start_search(slice: Place, team: Team) {
    for (var at = team.start + team.member; at < team.start + team.len; at += THREADS) {
        if at == 0u {
            var search = new_search(p.wanted);
            search.within = p.total_len * u32(p.total_len > p.wanted);
            keep_search(slice, search);
        }
        if at < BINS {
            atomicStore(&values_words[counter_at(slice, at)], 0u);
        }
        list(slice, p.first_slot + at, vec4(0u));
    }
}

// Does this dispatch's share of the work on one digit. The whole workgroup must call it.
fn take_digit(slice: Place, part: Part, search: Search, thread: u32) -> Search {
    var found: array<u32, OWN_BINS>;
    for (var i = 0u; i < OWN_BINS; i++) {
        found[i] = 0u;
        if p.code == NARROW_DOWN {
            found[i] = atomicExchange(&values_words[counter_at(slice, i * THREADS + thread)], 0u);
        }
    }
    for (var i = 0u; i < OWN_BINS; i++) {
        atomicStore(&histogram[i * THREADS + thread], found[i]);
    }
    workgroupBarrier();
    if p.code != NARROW_DOWN && !is_over(search) {
        tally(part, search, thread);
    }
    workgroupBarrier();
    var next = search;
    if p.code == TALLY {
        for (var i = 0u; i < OWN_BINS; i++) {
            let own = atomicLoad(&histogram[i * THREADS + thread]);
            if own != 0u {
                atomicAdd(&values_words[counter_at(slice, i * THREADS + thread)], own);
            }
        }
    } else {
        next = narrow_down(search, thread);
    }
    return next;
}

fn traverse(group: u32, part_number: u32, thread: u32) {
    if group >= p.items {
        return;
    }
    let team = team_of(group, part_number, thread);
    let slice = locate(group);
    if p.code == START {
        start_search(slice, team);
        return;
    }
    // To narrow a search down takes no input, so nothing is bound.
    var part = Part(slice, 0u);
    if p.code != NARROW_DOWN {
        part = open_part(team, slice);
    }
    if has(BELOW_CEILING) {
        ceiling = restored(notes_of(slice) + CEILING);
    }

    var search = new_search(p.wanted);
    if p.code != WHOLE {
        search = kept_search(slice);
    }
    for (var digit = 0u; digit < select(u32(p.code < COUNT), DIGITS, p.code == WHOLE); digit++) {
        search = take_digit(slice, part, search, thread);
    }
    if p.code < COUNT {
        storageBarrier();
        if p.code == NARROW_DOWN && thread == 0u {
            keep_search(slice, search);
        }
        return;
    }

    var counts = vec2(0u);
    if p.code == COMPACT {
        counts = earlier_counts(slice, part_number, thread);
    }
    let rest = p.len - part_number * p.chunk;
    counts = compact(slice, part, min(p.chunk, rest), search, counts, thread);
    if p.code == WHOLE {
        for (var place = max(survivors(search, counts), p.first_slot) + thread; place < p.first_slot + p.k; place += THREADS) {
            list(slice, place, vec4(0u));
        }
    } else if thread == 0u && p.code == COUNT {
        spilled[notes_of(slice) + PART_COUNTS + part_number] = vec4(counts, 0u, 0u);
    } else if thread == 0u && rest <= p.chunk {
        spilled[notes_of(slice) + HANDED_ON + (p.read_at + 1u) % 2u] = vec4(counts, 0u, 0u);
    }
}
