// Top-k for a k that is large, or most of a short slice: a merge sort of whole slices in the workspace.
//
// `p.code` says which step a dispatch is. Each pass merges pairs of sorted runs from one half of the workspace
// into the other, and drops whatever is past the k-th place of a run.

const GATHER = 0u;
const PASS = 1u;
const EMIT = 2u;

// The most entries that a thread merges at a time.
const SEGMENT = 8u;

fn element_at(first: Place, ordinal: u32) -> Place {
    return first;
}

// Writes one segment of a merged run. Where its entries come from is found by bisection.
fn merge_segment(source: u32, to: u32, segment: u32) {
    let run = p.part_stride;
    let size = min(SEGMENT, 2u * run);
    let pair = segment * size / (2u * run) * (2u * run);
    let start = segment * size - pair;
    let left = source + pair;
    let right = left + run;
    let left_len = min(min(run, p.k), p.total_len - pair);
    let right_len = min(min(run, p.k), max(p.total_len - pair, run) - run);
    let end = min(min(start + size, p.k), left_len + right_len);
    if start >= end {
        return;
    }

    // How many of the `start` entries before the segment are from the left run.
    var taken = max(start, right_len) - right_len;
    var most = min(start, left_len);
    while taken < most {
        let middle = (taken + most) / 2u;
        if outranks(restored(right + start - 1u - middle), restored(left + middle)) {
            most = middle;
        } else {
            taken = middle + 1u;
        }
    }
    for (var at = start; at < end; at++) {
        let a = left + taken;
        let b = right + at - taken;
        let from_right = taken == left_len || (at - taken < right_len && outranks(restored(b), restored(a)));
        spilled[to + pair + at] = spilled[select(a, b, from_right)];
        taken += u32(!from_right);
    }
}

fn traverse(group: u32, part: u32, thread: u32) {
    let team = team_of(group, part, thread);
    let slice = locate(team.item);
    let source = p.merge_at + slice.number * p.total_len;
    let to = p.spill_at + slice.number * p.total_len;
    for (var step = 0u; step < share(team, team.len); step++) {
        let number = team.start + dealt(team, step);
        if p.code == GATHER {
            let place = moved(slice, p.along, number);
            var entry = vec4u();
            if clipped(place, 1u) == 1u && unmasked(place) {
                entry = save(widen(lift_element(load(INPUT, place.input), 0u), place));
            }
            spilled[to + place.index] = entry;
        } else if p.code == PASS {
            merge_segment(source, to, number);
        } else {
            let slot = p.first_slot + number;
            let winner = spilled[source + slot];
            put_index(slice, slot, winner.z);
            if has(VALUES) {
                put_value(slice, slot, winner);
            }
        }
    }
}
