// How every top-k reads its candidates.
//
// A candidate is a partial of `arg.wgsl` whose ordinal is its position in the part, so no two are equal. With
// `MERGING`, the positions are the sorted lists of earlier dispatches, laid end to end in order of precedence.

struct Part {
    first: Place,
    len: u32,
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
        first.input = p.read_at + slice.number * p.slice_stride;
        return Part(first, team.len);
    }
    let first = moved(slice, p.along, team.start);
    return Part(first, clipped(first, team.len));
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

// Up to `BURST` such vectors, `stride` positions apart. The last that is inside the part is repeated to fill the burst.
fn gather_burst(part: Part, start: u32, stride: u32) -> array<vec4u, BURST> {
    let count = min(BURST, (part.len - start + stride - 1u) / stride);
    if !MERGING && p.along.input == 1u {
        let at = part.first.input + start;
        let whole = start + (count - 1u) * stride + LANES <= part.len;
        return load_burst(at, stride, count, whole && at % LANES == 0u);
    }
    var burst: array<vec4u, BURST>;
    for (var i = 0u; i < BURST; i++) {
        burst[i] = gather(part, start + min(i, count - 1u) * stride);
    }
    return burst;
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

// Writes an entry to one place of the results or, if a later dispatch goes on from there, of a list in the workspace.
fn award(slice: Place, part: u32, slot: u32, winner: vec4u) {
    if p.spills != 0u {
        spilled[spill_address(slice, part) + slot] = winner;
        return;
    }
    put_index(slice, slot, winner.z);
    if has(VALUES) {
        put_value(slice, slot, winner);
    }
    if has(MORE_ROUNDS) && slot == p.k - 1u {
        spilled[notes_of(slice) + CEILING] = winner;
    }
}

// Radix selection keeps some notes on each slice in the workspace. The first is the last winner of the round before.
const CEILING = 0u;

fn notes_of(slice: Place) -> u32 {
    return p.notes_at + slice.number * p.slice_stride;
}
