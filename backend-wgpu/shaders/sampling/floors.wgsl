// The tokens above a floor, and finding the floors of min-p and top-k.
//
// A token's *rank* is its key above its inverted index, and each filter keeps the tokens from some rank up: its *floor*. A row is cut
// into *cells* of one or more pieces. The workgroup knows the greatest key of each, and lists those that reach the floor, so a pass reads
// no others. The whole workgroup must call a function that takes `thread`.

const MOST_CELLS = 4u * THREADS;

var<workgroup> maxima: array<atomic<u32>, MOST_CELLS>;
var<workgroup> listed: array<u32, MOST_CELLS>;
var<workgroup> listed_count: atomic<u32>;
var<workgroup> bins: array<atomic<u32>, THREADS>;
var<workgroup> agreement: vec4u;

// Gives every thread the `value` of the one that is the source.
fn agreed(value: vec4u, is_source: bool) -> vec4u {
    if is_source {
        agreement = value;
    }
    return workgroupUniformLoad(&agreement);
}

fn index_bits() -> u32 {
    return 32u - countLeadingZeros(p.total_len);
}

fn last_index() -> u32 {
    return (1u << index_bits()) - 1u;
}

fn rank_of(key: u32, index: u32) -> vec2u {
    return shl64(vec2(key, 0u), index_bits()) | vec2(last_index() - index, 0u);
}

fn floor_of(rank: vec2u) -> Floor {
    return Floor(shr64(rank, index_bits()).x, ~rank.x & last_index());
}

// Lists the cells that reach a key, in any order.
fn list_cells(key: u32, thread: u32) {
    workgroupBarrier();
    if thread == 0u {
        atomicStore(&listed_count, 0u);
    }
    workgroupBarrier();
    for (var cell = thread; cell < p.cells; cell += THREADS) {
        if atomicLoad(&maxima[cell]) >= key {
            let place = atomicAdd(&listed_count, 1u);
            listed[place] = cell;
        }
    }
    workgroupBarrier();
}

// The pieces of the listed cells.
fn listed_pieces() -> u32 {
    return atomicLoad(&listed_count) << p.cell_shift;
}

fn listed_piece(number: u32) -> u32 {
    return (listed[number >> p.cell_shift] << p.cell_shift) | (number & ((1u << p.cell_shift) - 1u));
}

// A bit for each of a thread's tokens that has a key.
fn present(own: OwnKeys) -> u32 {
    var bits = 0u;
    for (var group = 0u; group < 4u; group++) {
        bits |= bits_of(own.groups[group] != vec4(NO_KEY)) << (4u * group);
    }
    return bits;
}

// The lowest key of a finite logit whose gap to `greatest` is within what min-p keeps.
fn min_p_key(rule: Rule, greatest: u32) -> u32 {
    let reach = i32(minus_log2(rule.min_p).y);
    var key = greatest;
    for (var down = ZERO_KEY; down > 0u; down /= 2u) {
        if key - LOWEST_KEY >= down && gap_between(rule, greatest, key - down) <= reach {
            key -= down;
        }
    }
    return key;
}

// The ranks from `low` to `high`, in bins of 2^`shift` from the top.
struct Range {
    low: vec2u,
    high: vec2u,
    shift: u32,
}

fn count_rank(range: Range, rank: vec2u) {
    if !less64(rank, range.low) && !less64(range.high, rank) {
        atomicAdd(&bins[shr64(sub64(range.high, rank), range.shift).x], 1u);
    }
}

fn count_ranks(range: Range, of_cells: bool, thread: u32) {
    if of_cells {
        for (var cell = thread; cell < p.cells; cell += THREADS) {
            count_rank(range, rank_of(atomicLoad(&maxima[cell]), min(cell, last_index())));
        }
        return;
    }
    for (var number = thread / PIECE_TEAM; number < listed_pieces(); number += TEAMS) {
        let own = load_piece(listed_piece(number), floor_of(range.low), thread);
        for (var left = present(own); left != 0u; left &= left - 1u) {
            count_rank(range, rank_of(key_among(own, firstTrailingBit(left)), index_among(own, firstTrailingBit(left))));
        }
    }
}

// The `k`-th highest rank from `lowest` to `highest`, of the cells or of the listed cells' tokens, or some rank that at most `slack` more
// reach. If there are fewer, it is `lowest`. Each round counts them in a bin for each thread, and narrows the range to one bin.
fn kth_rank(k: u32, slack: u32, lowest: vec2u, highest: vec2u, of_cells: bool, thread: u32) -> vec2u {
    var range = Range(lowest, highest, 0u);
    var wanted = k;
    while less64(range.low, range.high) {
        let span = sub64(range.high, range.low);
        range.shift = u32(max(i32(64u - leading_zeros64(span)) - i32(countTrailingZeros(THREADS)), 0));
        atomicStore(&bins[thread], 0u);
        workgroupBarrier();
        count_ranks(range, of_cells, thread);
        workgroupBarrier();
        let count = atomicLoad(&bins[thread]);
        let sum = prefix_sum(count, thread);
        let has_kth = sum.before < wanted && wanted <= sum.before + count;
        let bin = agreed(vec4(thread, wanted - sum.before, count, sum.all), select(has_kth, thread == 0u, sum.all < wanted));
        if bin.w <= wanted + slack {
            break;
        }
        range.high = sub64(range.high, shl64(vec2(bin.x, 0u), range.shift));
        let width = sub64(shl64(vec2(1u, 0u), range.shift), vec2(1u, 0u));
        range.low = select(range.low, sub64(range.high, width), less64(width, sub64(range.high, range.low)));
        wanted = bin.y;
        if bin.z <= wanted + slack {
            break;
        }
    }
    return range.low;
}

// The floor of min-p and top-k, in a row whose best token has the key `greatest`. It lists the cells that reach it, or a few more.
fn find_floor(rule: Rule, greatest: u32, thread: u32) -> Floor {
    var key = select(LOWEST_KEY, greatest, rule.top_k == 1u);
    if rule.min_p != 0u {
        key = min_p_key(rule, greatest);
    }
    // The `k` cells with the greatest maxima have `k` tokens that reach the least of those.
    var floor = Floor(key, last_index());
    for (var stage = 0u; stage < 2u; stage++) {
        let of_cells = stage == 0u;
        if !of_cells {
            list_cells(floor.key, thread);
        }
        if rule.top_k > u32(of_cells) {
            let slack = select(0u, rule.top_k / 4u, of_cells);
            floor = floor_of(kth_rank(rule.top_k, slack, rank_of(floor.key, last_index()), rank_of(greatest, 0u), of_cells, thread));
        }
    }
    return floor;
}

// The sum of the weights of the tokens that reach a floor.
fn exact_mass(rule: Rule, floor: Floor, greatest: u32, thread: u32) -> vec2u {
    atomicStore(&bins[thread], 0u);
    list_cells(floor.key, thread);
    var mass = vec2(0u);
    for (var number = thread / PIECE_TEAM; number < listed_pieces(); number += TEAMS) {
        let own = load_piece(listed_piece(number), floor, thread);
        for (var left = present(own); left != 0u; left &= left - 1u) {
            mass = add64(mass, weight_of(gap_between(rule, greatest, key_among(own, firstTrailingBit(left)))));
        }
    }
    // The threads add theirs up in thirds, each of which has bits to spare.
    for (var third = 0u; third < 3u; third++) {
        atomicAdd(&bins[third], shr64(mass, 22u * third).x & 0x3fffffu);
    }
    workgroupBarrier();
    let thirds = agreed(vec4(atomicLoad(&bins[0]), atomicLoad(&bins[1]), atomicLoad(&bins[2]), 0u), thread == 0u);
    return add64(add64(vec2(thirds.x, 0u), shl64(vec2(thirds.y, 0u), 22u)), shl64(vec2(thirds.z, 0u), 44u));
}
