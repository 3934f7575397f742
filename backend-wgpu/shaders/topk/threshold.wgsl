// Radix selection: finding the key at which the best candidates reach a wanted weight.
//
// The search holds a range of keys that has the threshold in it, at first all of them. A histogram of the next digit of the
// keys in that range shows which part of it has the threshold, and that part becomes the range. No element is stored, so
// any number of them may fall in one bin.
//
// The file that uses this one defines `weight(key)`. With a weight of 1, the threshold is the k-th best key.

const KEY_BITS = 8u * WIDTH;
// As in `choose/topk.rs`.
const DIGIT_BITS = select(8u, 11u, WIDTH >= 4u);
const DIGITS = (KEY_BITS + DIGIT_BITS - 1u) / DIGIT_BITS;
const BINS = 1u << DIGIT_BITS;
const OWN_BINS = BINS / THREADS;

// It goes by *depths*, which are inverted keys, so that the best comes first.
struct Search {
    // The range is the `1 << bits` depths from `first` on.
    first: vec2u,
    bits: u32,
    // The weight that is wanted from the range, after all that lies before it, and the weight that it has.
    wanted: u32,
    within: u32,
}

var<workgroup> histogram: array<atomic<u32>, BINS>;
var<workgroup> narrowed: Search;

fn new_search(wanted: u32) -> Search {
    return Search(vec2(0u), KEY_BITS, wanted, NOWHERE);
}

// The range is one key, or all of it is wanted.
fn is_over(search: Search) -> bool {
    return search.bits == 0u || search.within <= search.wanted;
}

fn depth_of(key: vec2u) -> vec2u {
    return key ^ vec2(FULL, select(0u, FULL, WIDTH == 8u));
}

fn is_before(search: Search, key: vec2u) -> bool {
    return select(depth_of(key).x < search.first.x, less64(depth_of(key), search.first), WIDTH == 8u);
}

fn is_within(search: Search, key: vec2u) -> bool {
    let known = select(shl64(vec2(NOWHERE), search.bits), vec2(0u), search.bits == 64u);
    let differs = (depth_of(key) ^ search.first) & known;
    return (differs.x | select(0u, differs.y, WIDTH == 8u)) == 0u;
}

// The bits below the next digit.
fn digit_shift(search: Search) -> u32 {
    return max(search.bits, DIGIT_BITS) - DIGIT_BITS;
}

// Adds this thread's candidates of a part to the histogram.
fn tally(part: Part, search: Search, thread: u32) {
    let shift = digit_shift(search);
    for (var start = thread * LANES; start < part.len; start += BURST * THREADS * LANES) {
        var burst = gather_burst(part, start, THREADS * LANES);
        for (var i = 0u; i < BURST; i++) {
            let candidates = eligible(part, start + i * THREADS * LANES, burst[i]);
            for (var lane = 0u; lane < LANES; lane++) {
                let key = lane_of(candidates.keys, lane);
                if (candidates.keep & (1u << lane)) != 0u && is_within(search, key) {
                    let inside = depth_of(key) ^ search.first;
                    let bin = select(inside.x >> shift, shr64(inside, shift).x, WIDTH == 8u);
                    atomicAdd(&histogram[bin], weight(key));
                }
            }
        }
    }
}

// Narrows the range to one bin of its complete histogram. The whole workgroup must call it.
fn narrow_down(search: Search, thread: u32) -> Search {
    var own = 0u;
    for (var i = 0u; i < OWN_BINS; i++) {
        own += atomicLoad(&histogram[thread * OWN_BINS + i]);
    }
    let sum = prefix_sum(own, thread);
    var before = sum.before;
    if !is_over(search) && before < search.wanted && search.wanted <= before + own {
        let shift = digit_shift(search);
        for (var bin = thread * OWN_BINS; bin < (thread + 1u) * OWN_BINS; bin++) {
            let within = atomicLoad(&histogram[bin]);
            if before < search.wanted {
                narrowed = Search(search.first | shl64(vec2(bin, 0u), shift), shift, search.wanted - before, within);
            }
            before += within;
        }
    }
    workgroupBarrier();
    var next = search;
    if !is_over(search) {
        next.within = sum.all;
        if sum.all > search.wanted {
            next = narrowed;
        }
    }
    return next;
}
