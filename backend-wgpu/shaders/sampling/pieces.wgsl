// A row of logits as *pieces* of 128. A team of 8 threads reads a piece, 128 neighbouring bytes at a time.
//
// Pieces are counted from the multiple of 16 bytes at or before the row, so that a vector is one load.

const PIECE = 128u;
const PIECE_TEAM = 8u;
const TEAMS = THREADS / PIECE_TEAM;
const OWN_VECTORS = PIECE / PIECE_TEAM / LANES;

// The key of a token that is excluded, is below the floor, or can't be drawn.
const NO_KEY = 0u;

struct Row {
    place: Place,
    // What its length leaves of it, and the elements of the first piece that come before it.
    len: u32,
    skew: u32,
}

var<private> row: Row;

fn open_row(place: Place) {
    let length = recorded(place, LENGTH);
    let len = select(min(select(NOWHERE, length.x, length.y == 0u), p.total_len), 0u, (length.y & p.length_sign) != 0u);
    row = Row(place, len, select(0u, place.input % LANES, p.along.input == 1u));
    row.place.index = 0u;
}

// The tokens whose key is above `key`, and those that have it up to the index `last`.
struct Floor {
    key: u32,
    last: u32,
}

// One thread's 16 tokens of a piece, as four *groups* of four neighbours.
struct OwnKeys {
    groups: array<vec4u, 4>,
    // The index of the first. It wraps before the row.
    first: u32,
}

fn indices_of(first: u32, group: u32) -> vec4u {
    return vec4(0u, 1u, 2u, 3u) + (first + 4u * group / LANES * LANES * PIECE_TEAM + 4u * group % LANES);
}

fn greatest_of(keys: vec4u) -> u32 {
    return max(max(keys.x, keys.y), max(keys.z, keys.w));
}

// The key of one of those tokens, by its number among them.
fn key_among(own: OwnKeys, number: u32) -> u32 {
    let is_odd = (number & 4u) != 0u;
    let group = select(select(own.groups[0], own.groups[1], is_odd), select(own.groups[2], own.groups[3], is_odd), number >= 8u);
    let pair = select(group.xy, group.zw, (number & 2u) != 0u);
    return select(pair.x, pair.y, (number & 1u) != 0u);
}

// The index of that token.
fn index_among(own: OwnKeys, number: u32) -> u32 {
    return indices_of(own.first, number / 4u).x + number % 4u;
}

// A bit for each of four conditions.
fn bits_of(conditions: vec4<bool>) -> u32 {
    let bits = select(vec4(0u), vec4(1u, 2u, 4u, 8u), conditions);
    return bits.x | bits.y | bits.z | bits.w;
}

// The keys of four elements. NaNs have `nan_key`.
fn keys_of(elements: vec4u, nan_key: u32) -> vec4u {
    let magnitudes = elements & vec4(ZERO_KEY - 1u);
    let keys = select(ZERO_KEY + magnitudes, ZERO_KEY - magnitudes, elements >= vec4(ZERO_KEY));
    return select(keys, vec4(nan_key), magnitudes > vec4(INFINITE));
}

// The elements at four indices, with -∞ for those that are excluded or outside the row.
fn load_each(indices: vec4u) -> vec4u {
    var elements = vec4(ZERO_KEY | INFINITE);
    for (var lane = 0u; lane < 4u; lane++) {
        let place = moved(row.place, p.along, indices[lane]);
        if indices[lane] < row.len && unmasked(place) {
            elements = select(elements, vec4(load(INPUT, place.input).x), vec4(0u, 1u, 2u, 3u) == vec4(lane));
        }
    }
    return elements;
}

// This thread's tokens of a piece that reach a floor. A NaN that propagates counts as +∞.
fn load_piece(piece: u32, floor: Floor, thread: u32) -> OwnKeys {
    var own: OwnKeys;
    own.first = piece * PIECE + thread % PIECE_TEAM * LANES - row.skew;
    let is_whole = own.first < row.len && indices_of(own.first, 3u).w < row.len;
    if is_whole && p.along.input == 1u && !has(BOOL_MASK) {
        for (var number = 0u; number < OWN_VECTORS; number++) {
            let vector = input_vectors[(row.place.input + own.first) / LANES + number * PIECE_TEAM];
            if WIDTH == 4u {
                own.groups[number] = vector;
            } else {
                own.groups[2u * number] = (vector.xxyy >> vec4(0u, 16u, 0u, 16u)) & vec4(FULL);
                own.groups[2u * number + 1u] = (vector.zzww >> vec4(0u, 16u, 0u, 16u)) & vec4(FULL);
            }
        }
        if has(BIT_MASK) {
            for (var group = 0u; group < 4u; group++) {
                let first = indices_of(own.first, group / (LANES / 4u) * (LANES / 4u)).x;
                let kept = mask_bits(row.place, first, false) >> (4u * group % LANES);
                own.groups[group] = select(own.groups[group], vec4(ZERO_KEY | INFINITE), (vec4(kept) & vec4(1u, 2u, 4u, 8u)) == vec4(0u));
            }
        }
    } else {
        for (var group = 0u; group < 4u; group++) {
            own.groups[group] = load_each(indices_of(own.first, group));
        }
    }
    for (var group = 0u; group < 4u; group++) {
        let keys = keys_of(own.groups[group], select(ZERO_KEY + INFINITE, NO_KEY, has(SKIP_NAN)));
        let reaches = keys >= floor.key + vec4u(indices_of(own.first, group) > vec4(floor.last));
        own.groups[group] = select(vec4(NO_KEY), keys, reaches);
    }
    return own;
}
