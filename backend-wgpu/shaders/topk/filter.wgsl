// *Filter*: top-k for a small k and long slices. A workgroup collects the candidates that reach a threshold, and sorts them.
//
// The threshold is the k-th best of the threads' own best candidates, so at least k reach it, and rarely many
// more: sorted and constant data too, because threads take turns along the slice. If the pool does fill up,
// it is sorted and cut down to k, the threshold rises, and the threads carry on from where they stopped.

const POOL = 1024u;

var<workgroup> claimed: atomic<u32>;
var<workgroup> announced: u32;

// Sorts the first `count`, best first. No two may be equal.
fn sort(count: u32, thread: u32) {
    workgroupBarrier();
    if count <= THREADS {
        sort_by_counting(count, thread);
    } else {
        bitonic_sort(count, thread);
    }
}

// A partial's place is the number of those that beat it.
fn sort_by_counting(count: u32, thread: u32) {
    let own = pooled(thread);
    var place = 0u;
    for (var first = 0u; first < select(0u, count, thread < count); first += 8u) {
        for (var i = 0u; i < 8u; i++) {
            place += u32(beats(pooled(first + i), own) & (first + i < count));
        }
    }
    workgroupBarrier();
    if thread < count {
        pool(place, own);
    }
    workgroupBarrier();
}

// Every comparison sends the better one down, so those with a place past `count` can be left out.
fn bitonic_sort(count: u32, thread: u32) {
    for (var half = 1u; half < count; half *= 2u) {
        for (var distance = half; distance > 0u; distance /= 2u) {
            for (var pair = thread; pair < POOL / 2u; pair += THREADS) {
                let low = 2u * pair - (pair & (distance - 1u));
                let high = low ^ select(distance, 2u * half - 1u, distance == half);
                if low >= count {
                    break;
                }
                if high < count {
                    let a = pooled(low);
                    let b = pooled(high);
                    if beats(b, a) {
                        pool(low, b);
                        pool(high, a);
                    }
                }
            }
            workgroupBarrier();
        }
    }
}

// From one of a thread's vectors to its next, and from one burst of them to the next.
const STEP = THREADS * LANES;
const LEAP = BURST * STEP;

// The most bursts that a thread has.
const BURSTS = PRESENT / LEAP;

// The best candidate in each of this thread's bursts, the first of which starts at position `first`.
fn survey(part: Part, first: u32) -> array<vec4u, BURSTS> {
    // Not an array of `Partial`s: naga's HLSL would define the zero of that type twice where `BURSTS` is `BURST`.
    var peaks = array<vec4u, BURSTS>();
    for (var start = first; start < part.len; start += LEAP) {
        var burst = gather_burst(part, start, STEP);
        var peak = identity();
        for (var i = 0u; i < BURST; i++) {
            if start + i * STEP < part.len {
                let candidates = admit(part, start + i * STEP, burst[i]);
                peak = combine(peak, advance(best_key(candidates.keys, candidates.keep), start + i * STEP));
            }
        }
        // An index that is not constant would take the array out of registers.
        for (var i = 0u; i < BURSTS; i++) {
            peaks[i] = select(peaks[i], peak, i == start / LEAP);
        }
    }
    return peaks;
}

// The k-th best of the threads' `best`, or for a small k that of pairs of threads, which sorts in half the time.
fn kth_best(best: Partial, thread: u32) -> Partial {
    // Threads that have no candidate must differ too.
    let own = select(advance(identity(), thread), best, is_present(best));
    let count = select(THREADS, THREADS / 2u, p.k <= THREADS / 4u);
    pool(thread, own);
    workgroupBarrier();
    if thread + count < THREADS {
        pool(thread, combine(own, pooled(thread + count)));
    }
    sort(count, thread);
    return pooled(p.k - 1u);
}

// Pools the candidates that reach `threshold`, from position `cursor` on, and returns the position of the first
// that found no room, or one past the part. `promising` has a bit for each burst that may hold one.
fn collect(part: Part, threshold: Partial, cursor: u32, promising: u32) -> u32 {
    var first_lane = cursor % LANES;
    for (var start = cursor - first_lane; start < part.len; start += STEP) {
        // In a loop of its own, so that threads which have work in different bursts do it at the same time.
        while start < part.len && (promising & (1u << (start / LEAP))) == 0u {
            start += LEAP - start % LEAP / STEP * STEP;
            first_lane = 0u;
        }
        if start >= part.len {
            break;
        }
        let candidates = fetch(part, start);
        var waiting = (candidates.keep >> first_lane) << first_lane;
        first_lane = 0u;
        if beats(threshold, advance(best_key(candidates.keys, waiting), start)) {
            continue;
        }
        for (; waiting != 0u; waiting &= waiting - 1u) {
            let lane = firstTrailingBit(waiting);
            let partial = lift_key(lane_of(candidates.keys, lane), start + lane);
            if !beats(threshold, partial) {
                let at = atomicAdd(&claimed, 1u);
                if at >= POOL {
                    return start + lane;
                }
                pool(at, partial);
            }
        }
    }
    return PAST_THE_PART;
}

const PAST_THE_PART = 0x10000u;

fn traverse(group: u32, part_number: u32, thread: u32) {
    let team = team_of(group, part_number, thread);
    let slice = locate(team.item);
    let part = open_part(team, slice);

    var threshold = identity();
    var cursor = thread * LANES;
    var promising = 0xffffffffu;
    if min(p.chunk, p.len) > 2u * THREADS {
        var peaks = survey(part, cursor);
        var best = identity();
        for (var i = 0u; i < BURSTS; i++) {
            best = combine(best, peaks[i]);
        }
        threshold = kth_best(best, thread);
        for (var i = 0u; i < BURSTS; i++) {
            promising ^= u32(beats(threshold, peaks[i])) << i;
        }
    }

    var count = 0u;
    loop {
        if thread == 0u {
            atomicStore(&claimed, count);
        }
        workgroupBarrier();
        cursor = collect(part, threshold, cursor, promising);
        workgroupBarrier();
        if thread == 0u {
            announced = atomicLoad(&claimed);
        }
        count = workgroupUniformLoad(&announced);
        sort(min(count, POOL), thread);
        if count <= POOL {
            break;
        }
        count = p.k;
        threshold = pooled(p.k - 1u);
    }

    // A merge may spill over the lists that it reads, so all winners are read before any is written.
    var winner = vec4(0u);
    if thread < min(count, p.k) {
        winner = resolve(part, pooled(thread));
    }
    storageBarrier();
    if team.live && thread < p.k {
        award(slice, team.part, thread, winner);
    }
}
