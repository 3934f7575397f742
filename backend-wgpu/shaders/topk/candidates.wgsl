// How both top-k kernels read their candidates and write their winners.
//
// A candidate is a partial of `arg.wgsl` whose ordinal is its position in the part, so no two are equal. With
// `MERGING`, the positions are the sorted lists of earlier dispatches, laid end to end in order of precedence.
// A large k takes several rounds, each of which admits only what is below the last one's *ceiling*.

struct Part {
    first: Place,
    len: u32,
    ceiling: Accumulator,
}

struct Candidates {
    keys: vec4u,
    // A bit for each lane that holds one.
    keep: u32,
}

fn element_at(first: Place, ordinal: u32) -> Place {
    return moved(first, p.along, ordinal);
}

// The best of the lanes of some keys whose bits are set in `keep`. Each lane is its own ordinal.
fn best_key(keys: vec4u, keep: u32) -> Partial {
    var best = identity();
    for (var lane = 0u; lane < LANES; lane++) {
        if (keep & (1u << lane)) != 0u {
            best = combine(best, lift_key(lane_of(keys, lane), lane));
        }
    }
    return best;
}

fn open_part(team: Team, slice: Place) -> Part {
    if MERGING {
        var first = slice;
        first.input = p.merge_at + slice.number * p.slice_stride;
        return Part(first, team.len, Accumulator(0u));
    }
    let first = moved(slice, p.along, team.start);
    var ceiling = Accumulator(0u);
    if p.old_ceilings != NOWHERE && team.live {
        ceiling = restore(spilled[p.old_ceilings + slice.number], 0u);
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
            vector |= in_lane(spilled[at + min(lane, count - 1u)].xy, lane);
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
    let keys = keys_of(vector);
    var keep = first_lanes(count);
    if MERGING {
        for (var lane = 0u; lane < LANES; lane++) {
            keep &= ~(u32(spilled[part.first.input + start + min(lane, count - 1u)].z == 0u) << lane);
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
            let candidate = Accumulator(lane_of(keys, lane), rank_of(place.index + lane), 0u);
            keep &= ~(u32(!outranks(part.ceiling, candidate)) << lane);
        }
    }
    return Candidates(keys, keep);
}

fn fetch(part: Part, start: u32) -> Candidates {
    return admit(part, start, gather(part, start));
}

// A winner as an entry.
fn resolve(part: Part, partial: Partial) -> vec4u {
    if MERGING {
        return save(widen_at(partial, 0u, RESTORED | (part.first.input + ordinal(partial))));
    }
    return save(widen(partial, part.first));
}

fn award(team: Team, slice: Place, slot: u32, winner: vec4u) {
    if p.spills != 0u {
        spilled[spill_address(slice, team.part) + slot] = winner;
        return;
    }
    put_index(slice, slot, winner.z);
    if has(VALUES) {
        put_value(slice, slot, winner);
    }
    if slot == p.k - 1u && p.new_ceilings != NOWHERE {
        spilled[p.new_ceilings + slice.number] = winner;
    }
}
