// Top-k by a workgroup, which collects the candidates that reach a threshold and sorts them.
//
// The threshold is the k-th best of the threads' own best candidates, so at least k reach it, and rarely many
// more: sorted and constant data too, because threads take turns along the slice. If the pool does fill up,
// it is sorted and cut down to k, the threshold rises, and the threads carry on from where they stopped.

const POOL = 1024u;

var<workgroup> pool_low: array<u32, POOL>;
var<workgroup> pool_high: array<u32, select(1u, POOL, WIDTH == 8u)>;
var<workgroup> pool_tags: array<u32, select(POOL, 1u, NARROW)>;
var<workgroup> claimed: atomic<u32>;
var<workgroup> announced: u32;

fn pooled(at: u32) -> Run {
    var run = Run(pool_low[at], 0u, 0u, 0u);
    if WIDTH == 8u {
        run.y = pool_high[at];
    }
    if !NARROW {
        run.z = pool_tags[at];
    }
    return run;
}

fn pool(at: u32, run: Run) {
    pool_low[at] = run.x;
    if WIDTH == 8u {
        pool_high[at] = run.y;
    }
    if !NARROW {
        pool_tags[at] = run.z;
    }
}

// A bitonic sort of the first `count`, best first. Every comparison sends the better one down, so those with
// a place past `count` can be left out.
fn sort(count: u32, thread: u32) {
    workgroupBarrier();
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

// Pools the candidates that reach `threshold`, from position `cursor` on, and returns the position of the first
// that found no room, or one past the part.
fn collect(part: Part, threshold: Run, cursor: u32) -> u32 {
    var first_lane = cursor % LANES;
    for (var start = cursor - first_lane; start < part.len; start += THREADS * LANES) {
        let candidates = fetch(part, start);
        var waiting = (candidates.keep >> first_lane) << first_lane;
        first_lane = 0u;
        if beats(threshold, advance(fold(candidates.keys, waiting), start)) {
            continue;
        }
        for (; waiting != 0u; waiting &= waiting - 1u) {
            let lane = firstTrailingBit(waiting);
            let run = lift(lane_of(candidates.keys, lane), start + lane);
            if !beats(threshold, run) {
                let at = atomicAdd(&claimed, 1u);
                if at >= POOL {
                    return start + lane;
                }
                pool(at, run);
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

    var threshold = empty();
    var cursor = thread * LANES;
    if p.k <= THREADS && min(p.chunk, p.len) > 2u * THREADS {
        var best = empty();
        for (var start = cursor; start < part.len; start += THREADS * LANES) {
            let candidates = fetch(part, start);
            best = join(best, advance(fold(candidates.keys, candidates.keep), start));
        }
        pool(thread, best);
        sort(THREADS, thread);
        threshold = pooled(p.k - 1u);
        cursor = select(cursor, PAST_THE_PART, beats(threshold, best));
    }

    var count = 0u;
    loop {
        if thread == 0u {
            atomicStore(&claimed, count);
        }
        workgroupBarrier();
        cursor = collect(part, threshold, cursor);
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
    var winners = array<vec4u, POOL / 2u / THREADS>();
    for (var i = 0u; i < POOL / 2u / THREADS; i++) {
        if i * THREADS + thread < min(count, p.k) {
            winners[i] = resolve(part, pooled(i * THREADS + thread));
        }
    }
    storageBarrier();
    for (var i = 0u; i < POOL / 2u / THREADS; i++) {
        if team.live && i * THREADS + thread < p.k {
            award(team, slice, i * THREADS + thread, winners[i]);
        }
    }
}
