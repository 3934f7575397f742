// Elements of `WIDTH` bytes, in buffers that WGSL can only see as 32-bit words.
//
// One element travels as a `vec2u`, zero-extended, low word first. A *vector* is 16 bytes of them in a `vec4u`.

@group(0) @binding(1) var<storage, read> input_words: array<u32>;
// A mask, or the right side of an elementwise operation.
@group(0) @binding(3) var<storage, read> second_words: array<u32>;
@group(0) @binding(5) var<storage, read_write> output_words: array<atomic<u32>>;
// The winners' values or, where a dispatch writes none, the workspace's *counters*, which need atomic access.
@group(0) @binding(7) var<storage, read_write> values_words: array<atomic<u32>>;

// Functions can't take a buffer, so they take one of these, which inlining folds away.
const INPUT = 0u;
const SECOND = 1u;
const TO_OUTPUT = 0u;
const TO_VALUES = 1u;

const LANES = 16u / WIDTH;
const ALL_LANES = (1u << LANES) - 1u;
// The part of an element that lies in one word.
const BITS = 8u * min(WIDTH, 4u);
const PER_WORD = 32u / BITS;
const FULL = 0xffffffffu >> (32u - BITS);
// The lowest bit of each element in a word.
const ONES = 0xffffffffu / FULL;

fn word(source: u32, at: u32) -> u32 {
    if source == INPUT {
        return input_words[at];
    }
    return second_words[at];
}

// A word that may lie past the end of the binding, and then holds anything. WGSL lets a read out of bounds end
// the thread, so the last word is read in its place.
fn word_or_last(source: u32, at: u32) -> u32 {
    if source == INPUT {
        return input_words[min(at, arrayLength(&input_words) - 1u)];
    }
    return second_words[min(at, arrayLength(&second_words) - 1u)];
}

fn load(source: u32, at: u32) -> vec2u {
    if WIDTH == 8u {
        return vec2(word(source, 2u * at), word(source, 2u * at + 1u));
    }
    return vec2((word(source, at / PER_WORD) >> (at % PER_WORD * BITS)) & FULL, 0u);
}

// The bits of the first `count` lanes, or of all.
fn first_lanes(count: u32) -> u32 {
    return (1u << min(count, LANES)) - 1u;
}

// The words that start at element `at`, from those that it lies in and those after them. The multiplier wraps to
// 0 if it is the first in its word.
fn realigned(low: vec4u, high: vec4u, at: u32) -> vec4u {
    let shift = at % PER_WORD * BITS;
    return (low >> vec4(shift)) + high * (2u << (31u - shift));
}

// The vector that starts at any element of the binding. Lanes past its end hold anything.
fn load_unaligned(source: u32, at: u32) -> vec4u {
    return load_beyond(source, at, 0u);
}

// The same, some `words` further on.
fn load_beyond(source: u32, at: u32, words: u32) -> vec4u {
    let first = select(at / PER_WORD, 2u * at, WIDTH == 8u) + words;
    let low = vec4(
        word(source, first),
        word_or_last(source, first + 1u),
        word_or_last(source, first + 2u),
        word_or_last(source, first + 3u),
    );
    if WIDTH >= 4u {
        return low;
    }
    return realigned(low, vec4(low.yzw, word_or_last(source, first + 4u)), at);
}

fn lane_of(vector: vec4u, lane: u32) -> vec2u {
    if WIDTH == 8u {
        return select(vector.xy, vector.zw, lane == 1u);
    }
    return vec2((vector[lane / PER_WORD] >> (lane % PER_WORD * BITS)) & FULL, 0u);
}

// A vector that has `element` in one lane and zeros in the others.
fn in_lane(element: vec2u, lane: u32) -> vec4u {
    if WIDTH == 8u {
        return select(vec4(0u), element.xyxy, vec4(0u, 0u, 1u, 1u) == vec4(lane));
    }
    let shifted = element.x << (lane % PER_WORD * BITS);
    return select(vec4(0u), vec4(shifted), vec4(0u, 1u, 2u, 3u) == vec4(lane / PER_WORD));
}

// Makes each byte of `bool`s 0 or 1, and leaves other types as they are.
fn normalized(vector: vec4u) -> vec4u {
    if BOOLS {
        return ((((vector & vec4(0x7f7f7f7fu)) + 0x7f7f7f7fu) | vector) >> vec4(7u)) & vec4(ONES);
    }
    return vector;
}

fn store_word(to: u32, at: u32, bits: u32) {
    if to == TO_OUTPUT {
        atomicStore(&output_words[at], bits);
    } else {
        atomicStore(&values_words[at], bits);
    }
}

// Writes the low `size` bytes of `bits`. The rest of a word may be another thread's or the caller's.
fn store(to: u32, at: u32, size: u32, bits: vec2u) {
    if size == 8u {
        store_word(to, 2u * at, bits.x);
        store_word(to, 2u * at + 1u, bits.y);
    } else if size == 4u {
        store_word(to, at, bits.x);
    } else {
        let byte = at * size;
        let shift = byte % 4u * 8u;
        let own = select(0xffffu, 0xffu, size == 1u) << shift;
        if to == TO_OUTPUT {
            atomicAnd(&output_words[byte / 4u], ~own);
            atomicOr(&output_words[byte / 4u], (bits.x << shift) & own);
        } else {
            atomicAnd(&values_words[byte / 4u], ~own);
            atomicOr(&values_words[byte / 4u], (bits.x << shift) & own);
        }
    }
}
