// How both top-k kernels read their candidates and write their winners.
//
// A candidate is a run of `arg.wgsl` whose ordinal is its position in the part, so no two are equal. With
// `MERGING`, the positions are the sorted lists of earlier dispatches, laid end to end in order of precedence.
// A large k takes several rounds, each of which admits only what is below the last one's *ceiling*.

struct Part {
    first: Place,
    len: u32,
    ceiling: State,
}

struct Candidates {
    keys: vec4u,
    // A bit for each lane that holds one.
    keep: u32,
}

fn open_part(team: Team, slice: Place) -> Part {
    if MERGING {
        var first = slice;
        first.input = p.merge_at + slice.number * p.slice_stride;
        return Part(first, team.len, State(0u));
    }
    let first = moved(slice, p.along, team.start);
    var ceiling = State(0u);
    if p.old_ceilings != NOWHERE && team.live {
        ceiling = restore(partials[p.old_ceilings + slice.number], 0u);
    }
    return Part(first, clipped(first, team.len), ceiling);
}

// The vector of elements from position `start` on, which is inside the part.
fn gather(part: Part, start: u32) -> vec4u {
    let count = min(LANES, part.len - start);
    let at = part.first.input + start * select(p.along.input, 1u, MERGING);
    var vector = vec4u();
    if MERGING {
        for (var lane = 0u; lane < LANES; lane++) {
            vector |= in_lane(partials[at + min(lane, count - 1u)].xy, lane);
        }
    } else if p.along.input != 1u {
        for (var lane = 0u; lane < count; lane++) {
            vector |= in_lane(load(INPUT, at + lane * p.along.input), lane);
        }
    } else if at % LANES == 0u && count == LANES {
        vector = input_vectors[at / LANES];
    } else {
        vector = load_unaligned(INPUT, at);
    }
    return vector;
}

// The candidates among those elements.
fn admit(part: Part, start: u32, vector: vec4u) -> Candidates {
    let count = min(LANES, part.len - start);
    let keys = prepare(vector);
    var keep = first_lanes(count);
    if MERGING {
        for (var lane = 0u; lane < LANES; lane++) {
            keep &= ~(u32(partials[part.first.input + start + min(lane, count - 1u)].z == 0u) << lane);
        }
        return Candidates(keys, keep);
    }

    let place = moved(part.first, p.along, start);
    if has(BIT_MASK) {
        keep &= mask_bits(place, place.index, false);
    } else if has(BOOL_MASK) {
        for (var lane = 0u; lane < count; lane++) {
            keep &= ~(u32(!unmasked(moved(place, p.along, lane))) << lane);
        }
    }
    if p.old_ceilings != NOWHERE {
        for (var lane = 0u; lane < count; lane++) {
            let candidate = State(lane_of(keys, lane), rank_of(place.index + lane), 0u);
            keep &= ~(u32(!outranks(part.ceiling, candidate)) << lane);
        }
    }
    return Candidates(keys, keep);
}

fn fetch(part: Part, start: u32) -> Candidates {
    return admit(part, start, gather(part, start));
}

// A winner as a partial.
fn resolve(part: Part, run: Run) -> vec4u {
    if MERGING {
        return save(settle(run, 0u, part.first.input + ordinal(run)));
    }
    let place = moved(part.first, p.along, ordinal(run));
    return save(settle(run, place.index, place.input));
}

fn award(team: Team, slice: Place, slot: u32, winner: vec4u) {
    if p.spills != 0u {
        partials[spill_address(slice, team.part) + slot] = winner;
        return;
    }
    put_index(slice, slot, winner.z);
    if has(VALUES) {
        put_value(slice, slot, winner);
    }
    if slot == p.k - 1u && p.new_ceilings != NOWHERE {
        partials[p.new_ceilings + slice.number] = winner;
    }
}
