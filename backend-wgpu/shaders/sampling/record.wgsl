// The *record* of a row in the workspace. `Place.number` is where it starts.
//
// First come two words for each setting, for the row's length and for the status word. If the row has several parts, a survey of each follows,
// and then the maximum of each cell.

@group(0) @binding(8) var<storage, read_write> records: array<u32>;

const SEED = 0u;
const STEP = 1u;
const TOP_K = 2u;
const TEMPERATURE = 3u;
const MIN_P = 4u;
const TOP_P = 5u;
const LENGTH = 6u;
const STATUS_WORD = 7u;

const SETTING_WORDS = 16u;
const SURVEY_WORDS = 5u;

fn recorded(row: Place, which: u32) -> vec2u {
    return vec2(records[row.number + 2u * which], records[row.number + 2u * which + 1u]);
}

fn record(row: Place, which: u32, bits: vec2u) {
    records[row.number + 2u * which] = bits.x;
    records[row.number + 2u * which + 1u] = bits.y;
}
