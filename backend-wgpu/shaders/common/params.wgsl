// What one dispatch is told. `params.rs` has the same structs, and describes each field.
//
// Offsets count elements from the start of a binding. They wrap, which is how strides can be negative.

// The offset of one element in every operand or, as a loop, `len` steps of these strides.
struct Place {
    input: u32,
    output: u32,
    values: u32,
    second: u32,
    lengths: u32,
    number: u32,
    index: u32,
    len: u32,
}

struct Keying {
    flip: u32,
    flip_low: u32,
    smallest: u32,
    signs: u32,
    nan_bias: u32,
    nan_key: u32,
    keep: u32,
    keep_low: u32,
}

struct Side {
    strides: Place,
    reciprocal: u32,
    longer: u32,
    cut_bit: u32,
    cell_stride: u32,
}

struct Cut {
    strides: Place,
    live: u32,
    longer_live: u32,
    padding: vec2u,
}

struct Step {
    input: u32,
    second: u32,
    index: u32,
    padding: u32,
}

struct Params {
    origin: Place,
    across: Place,
    along: Place,
    column: Place,
    slots: Place,
    keying: Keying,
    second_keying: Keying,

    inner_across: u32,
    live_slices: u32,
    items: u32,
    len: u32,
    lanes_log2: u32,
    gap_log2: u32,
    chunk: u32,
    first_slot: u32,

    spills: u32,
    spill_at: u32,
    read_at: u32,
    part_stride: u32,
    slice_stride: u32,
    k: u32,
    wanted: u32,
    notes_at: u32,

    options: u32,
    output_size: u32,
    tie: u32,
    word_stride: u32,
    status_at: u32,
    sign: u32,
    code: u32,
    total_len: u32,

    scalar: vec2u,
    shard_offset: vec2u,
    infinity: u32,
    fraction_bits: u32,
    correction: u32,
    index_size: u32,

    length_words: u32,
    length_sign: u32,
    zero: u32,
    turns: u32,
    reading_sides: u32,
    writing_sides: u32,
    reduced_cuts: u32,
    all_cuts: u32,
    shares: u32,
    tile_slices: u32,
    regroups: u32,
    live_steps: u32,

    parts: u32,
    cells: u32,
    cell_shift: u32,
    sources: u32,
    constants: array<vec4u, 2>,

    inner: array<Place, 16>,
    sides: array<Side, 16>,
    cuts: array<Cut, 18>,
    steps: array<Step, 16>,
}

@group(0) @binding(0) var<uniform> p: Params;

// The bits of `p.options`.
const LAST = 1u;
const LENGTHS = 2u;
const BOOL_MASK = 4u;
const BIT_MASK = 8u;
const STATUS = 16u;
const PACKED = 32u;
const VALUES = 64u;
const SKIP_NAN = 128u;
const MEAN = 256u;
const TRUTH = 512u;
const SCALAR = 1024u;
const DENSE = 2048u;
const BELOW_CEILING = 4096u;
const MORE_ROUNDS = 8192u;
const VARIANCE = 16384u;
const ROOT = 32768u;
const APART = 65536u;
const SUM_SHARD = 131072u;
const AFTER_PROOF = 262144u;
const LOWERS_FLAG = 524288u;

const NOWHERE = 0xffffffffu;

fn has(option: u32) -> bool {
    return (p.options & option) != 0u;
}

fn moved(place: Place, by: Place, steps: u32) -> Place {
    return Place(
        place.input + steps * by.input,
        place.output + steps * by.output,
        place.values + steps * by.values,
        place.second + steps * by.second,
        place.lengths + steps * by.lengths,
        place.number + steps * by.number,
        place.index + steps * by.index,
        0u,
    );
}

// Position 0 of a slice.
fn locate(slice: u32) -> Place {
    var place = p.origin;
    var rest = slice;
    for (var level = p.inner_across; level > 0u; level--) {
        let inner = p.inner[level - 1u];
        let above = rest / inner.len;
        place = moved(place, inner, rest - above * inner.len);
        rest = above;
    }
    return moved(place, p.across, rest);
}

// The first of the up to `SLICES` neighbouring slices that make an item; `len` counts it and those after it
// in its row.
fn locate_columns(item: u32) -> Place {
    let per_row = (p.column.len + SLICES - 1u) / SLICES;
    var row = 0u;
    if p.items > per_row {
        row = item / per_row;
    }
    let column = (item - row * per_row) * SLICES;
    var place = moved(locate(row), p.column, column);
    place.len = p.column.len - column;
    return place;
}
