// Segments: each slice is cut at offsets that are read on the device, and each segment has a result.
//
// A team takes one segment of one slice. So that a long segment takes no longer than a short one, earlier dispatches leave a
// *pyramid* of totals in the workspace: of each block of `p.chunk` positions, of each `FAN` of those, and so on. A segment is
// then a few loose elements at either end, and a few totals of each level. Blocks that an offset cuts are never used, so they
// are skipped, and no element is read twice.
//
// A slice that is too long for one dispatch goes in stretches. Each hands on the total of the segment that is still open.

const FAN = 64u;
const AHEAD = 8u;

// `p.code` is the level of the pyramid that a dispatch fills, or else this.
const FINISHING = NOWHERE;

fn element_at(first: Place, ordinal: u32) -> Place {
    return moved(first, p.along, ordinal << p.lanes_log2);
}

// This member's share of the positions from `start` to `end`, which are at most two blocks.
fn loose_elements(team: Team, slice: Place, start: u32, end: u32) -> Total {
    let first = moved(slice, p.along, start + team.member);
    let steps = share(team, end - start);
    var partial = identity();
    var aside = identity();
    var count = 0u;
    for (var step = 0u; step < steps; step += AHEAD) {
        var elements: array<vec2u, AHEAD>;
        var included = (1u << min(steps - step, AHEAD)) - 1u;
        for (var i = 0u; i < AHEAD; i++) {
            elements[i] = load(INPUT, element_at(first, min(step + i, steps - 1u)).input);
        }
        if has(BOOL_MASK | BIT_MASK) {
            for (var i = 0u; i < AHEAD; i++) {
                included &= ~(u32(!unmasked(element_at(first, min(step + i, steps - 1u)))) << i);
            }
        }
        for (var i = 0u; i < AHEAD; i++) {
            if (included & (1u << i)) != 0u {
                append_element(&partial, elements[i], place_for(first, step + i));
            }
        }
        count += countOneBits(included);
        if time_to_set_aside(step + AHEAD) {
            aside = combine(aside, partial);
            partial = identity();
        }
    }
    if ROUNDS {
        partial = combine(aside, partial);
    }
    return total_of(widen(partial, first), count);
}

// Where an entry of a slice is in the workspace.
fn entry_at(slice: Place, number: u32) -> u32 {
    return p.spill_at + number * p.part_stride + slice.number;
}

// This member's share of some entries.
fn loose_entries(team: Team, slice: Place, start: u32, end: u32) -> Total {
    var total = no_total();
    for (var step = 0u; step < share(team, end - start); step++) {
        total = merge_totals(total, restored(entry_at(slice, start + dealt(team, step))));
    }
    return total;
}

// The whole units of `size` in a span. If there are none, it gives none at the span's start.
fn whole_units(span: vec2u, size: u32) -> vec2u {
    let units = vec2(span.x + size - 1u, span.y) / size;
    return select(vec2(0u), units, units.x < units.y);
}

// What a span has before and after its whole `units`.
fn loose_end(span: vec2u, units: vec2u, size: u32, end: u32) -> vec2u {
    let inner = select(span.yy, units * size, units.y > 0u);
    return select(vec2(inner.y, span.y), vec2(span.x, inner.x), end == 0u);
}

// Whether an offset lies strictly between two indices.
fn is_cut(start: u32, end: u32) -> bool {
    var low = 0u;
    var high = p.k;
    while low < high {
        let middle = low + (high - low) / 2u;
        if length_at(p.status_at + middle * p.column.lengths) <= start {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    let offset = length_at(p.status_at + low * p.column.lengths);
    return start < offset && offset < end;
}

fn traverse(group: u32, part: u32, thread: u32) {
    let team = team_of(group, part, thread);
    // Whichever of slices and segments lie nearer each other are numbered first.
    let item = min(team.item, p.items - 1u);
    let inner_count = select(p.column.len, p.tile_slices, p.regroups != 0u);
    let numbers = vec2(item % inner_count, item / inner_count);
    let slice = locate(select(numbers.y, numbers.x, p.regroups != 0u));
    let number = select(numbers.x, numbers.y, p.regroups != 0u);
    let place = moved(slice, p.column, number);

    // The positions of this stretch that the team reads, by way of the pyramid or not, and the entries that it merges.
    var span = vec2(0u);
    var units = vec2(0u);
    var ends = vec2(0u);
    let stretch = vec2(slice.index, slice.index + p.len);
    if p.code == FINISHING {
        ends = min(vec2(length_at(place.lengths), length_at(place.lengths + p.column.lengths)), vec2(p.total_len));
        ends.x = min(ends.x, ends.y);
        span = clamp(ends, stretch.xx, stretch.yy) - stretch.xx;
        units = whole_units(span, p.chunk);
    } else if p.code == 0u && !is_cut(stretch.x + number * p.chunk, stretch.x + (number + 1u) * p.chunk) {
        span = vec2(number, number + 1u) * p.chunk;
    }

    var total = no_total();
    for (var end = 0u; end < select(1u, 2u, units.y > 0u); end++) {
        let loose = loose_end(span, units, p.chunk, end);
        total = merge_totals(total, loose_elements(team, slice, loose.x, select(loose.x, loose.y, team.live)));
    }
    // The first two entries are what stretches hand on. The levels follow.
    var level = vec2(2u, p.len / p.chunk);
    if p.code != FINISHING && p.code > 0u {
        for (var below = 1u; below < p.code; below++) {
            level = vec2(level.x + level.y, level.y / FAN);
        }
        total = loose_entries(team, slice, level.x + number * FAN, level.x + (number + 1u) * FAN);
        level.x += level.y;
    }
    while units.y > 0u {
        let above = whole_units(units, FAN);
        for (var end = 0u; end < 2u; end++) {
            let loose = loose_end(units, above, FAN, end) + level.xx;
            total = merge_totals(total, loose_entries(team, slice, loose.x, loose.y));
        }
        level = vec2(level.x + level.y, level.y / FAN);
        units = above;
    }

    total = merge_team(team, total, thread);
    if !team.live || team.member != 0u {
        return;
    }
    if p.code != FINISHING {
        spill(entry_at(slice, level.x + number), total);
        return;
    }
    if ends.x < stretch.x && ends.y > stretch.x {
        total = merge_totals(restored(entry_at(slice, p.read_at)), total);
    }
    if ends.y > stretch.y {
        if ends.x < stretch.y {
            spill(entry_at(slice, 1u - p.read_at), total);
        }
    } else if ends.y > stretch.x || stretch.x == 0u {
        finish(place, accumulator_of(total), count_of(total));
    }
}
