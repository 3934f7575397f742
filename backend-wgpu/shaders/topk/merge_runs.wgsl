// Merging pairs of sorted runs in the workspace: a pass of a merge sort, or the merge of two shards' results.
//
// A thread fills `PLACES` neighbouring places, and finds by bisection where in the two runs they come from. So every place is
// written once, even if a caller's lists are not sorted.
//
// Shards' lists are first copied to the workspace. Their indices have 64 bits, and so have the ranks of their entries.

// As in `choose/topk.rs`.
const PLACES = 4u;

// `p.code`, as in `launch/topk.rs`.
const MERGE_RUNS = 0u;
const COPY_SHARD = 1u;
const MERGE_SHARDS = 2u;

// The entry of one place of a shard's list. Its index is where a mask would be.
fn shard_entry(place: Place) -> vec4u {
    let index = vec2(second_words[2u * place.second], second_words[2u * place.second + 1u]);
    let rank = select(~index, add64(index, vec2(1u, 0u)), has(LAST));
    return select(vec4(normalized(vec4(load(INPUT, place.input), 0u, 0u)).xy, rank), vec4(0u), i32(index.y) < 0);
}

fn award_shard(slice: Place, slot: u32, entry: vec4u) {
    put(slice, slot, select(~entry.zw, sub64(entry.zw, vec2(1u, 0u)), has(LAST)));
    if has(VALUES) {
        put_value(slice, slot, vec4(entry.xy, entry.z | entry.w, 0u));
    }
}

fn key_of(entry: vec4u) -> vec2u {
    return select(lane_of(keys_of(entry), 0u), vec2(0u), (entry.z | entry.w) == 0u);
}

fn precedes(a: vec4u, b: vec4u) -> bool {
    return less64(key_of(b), key_of(a)) | (all(key_of(a) == key_of(b)) & less64(b.zw, a.zw));
}

// Fills the places from `first` on. A slice has `p.total_len` entries, in runs of `p.part_stride`.
fn merge_places(slice: Place, first: u32) {
    let run = p.part_stride;
    let pair = first / (2u * run) * (2u * run);
    let left = p.read_at + slice.number * p.slice_stride + pair;
    let right = left + run;
    let left_len = min(run, p.total_len - pair);
    let right_len = min(run, p.total_len - pair - left_len);

    // How many of the places before these are filled from the left.
    let before = first - pair;
    var taken = max(before, right_len) - right_len;
    var most = min(before, left_len);
    while taken < most {
        let middle = (taken + most) / 2u;
        let too_many = precedes(spilled[right + before - 1u - middle], spilled[left + middle]);
        most = select(most, middle, too_many);
        taken = select(middle + 1u, taken, too_many);
    }
    for (var slot = first; slot < min(first + PLACES, p.k); slot++) {
        let from_right = slot - pair - taken;
        var entry = spilled[left + min(taken, left_len - 1u)];
        let other = spilled[select(left, right + from_right, from_right < right_len)];
        if from_right < right_len && (taken == left_len || precedes(other, entry)) {
            entry = other;
        } else {
            taken++;
        }
        if p.code == MERGE_SHARDS {
            award_shard(slice, slot, entry);
        } else {
            award(slice, 0u, slot, entry);
        }
    }
}

fn traverse(group: u32, part: u32, thread: u32) {
    let team = team_of(group, part, thread);
    let slice = locate(team.item);
    if p.code == COPY_SHARD {
        for (var step = 0u; step < share(team, team.len); step++) {
            let place = moved(slice, p.along, team.start + dealt(team, step));
            spilled[spill_address(slice, 0u) + place.index] = shard_entry(place);
        }
    } else if team.member * PLACES < team.len {
        merge_places(slice, team.start + team.member * PLACES);
    }
}
