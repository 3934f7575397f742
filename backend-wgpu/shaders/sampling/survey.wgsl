// A *survey* of some tokens: which of them wins, and about how much mass they have.
//
// Floats decide wherever they are clear by a margin. The integers of `draw.wgsl` are worked out only for a near tie.

// In octaves, several times the error of a difference between two scores in floats.
const SCORE_MARGIN = 0x1p-12f;

const LOWEST = -0x1.fffffep127f;

struct Candidate {
    key: u32,
    index: u32,
    noise: f32,
}

struct Survey {
    winner: Candidate,
    // The greatest key, and the probabilities over that token's.
    greatest: u32,
    mass: f32,
}

// A logit that, with no noise, some token of the workgroup is sure to beat. It is held as an integer of the same order.
var<workgroup> bar: atomic<u32>;

fn ordered(logit: f32) -> u32 {
    let bits = bitcast<u32>(logit);
    return bits ^ (spread(bits) | SIGN);
}

fn unordered(bits: u32) -> f32 {
    return bitcast<f32>(bits ^ (spread(~bits) | SIGN));
}

fn no_survey() -> Survey {
    return Survey(Candidate(NO_KEY, 0u, 0.0), NO_KEY, 0.0);
}

// Floats are not trusted at an extreme temperature.
fn is_trusted(rule: Rule) -> bool {
    return abs(rule.exponent) < 40;
}

// The octaves for each unit of a logit.
fn octaves_of(rule: Rule) -> f32 {
    return f32(rule.scale) * bitcast<f32>(u32(select(0, rule.exponent, is_trusted(rule)) + 127 - 24) << 23u);
}

// That of a finite logit. Any other key gives some finite number.
fn logit_of(key: u32) -> f32 {
    return bitcast<f32>(single_of(clamp(key, LOWEST_KEY, ZERO_KEY + INFINITE - 1u)));
}

// About how many octaves the first logit is above the second. Nothing overflows on the way.
fn octaves_between(rule: Rule, a: u32, b: u32) -> f32 {
    return clamp(0.5 * logit_of(a) - 0.5 * logit_of(b), -0x1p64f, 0x1p64f) * (2.0 * octaves_of(rule));
}

// The same from the integers, up to 64 either way.
fn exact_octaves(rule: Rule, a: u32, b: u32) -> f32 {
    return f32(gap_between(rule, a, b)) * 0x1p-24f;
}

// The probability of a token over that of a `greatest` one.
fn ratio(rule: Rule, key: u32, greatest: u32) -> f32 {
    return select(exp2(max(octaves_between(rule, key, greatest), -100.0)), 0.0, key == NO_KEY);
}

// The noise of some bits in octaves, less 8. Near 0 a logarithm has too few digits, so there it is a series.
fn rough_noise(bits: u32) -> f32 {
    let u = f32(bits | 1u) * 0x1p-32f;
    let series = u * (1.44269504 + u * (0.72134752 + u * 0.48089835));
    return -log2(select(-log2(f32(0u - (bits | 1u)) * 0x1p-32f), series, u < 0x1p-5f));
}

fn better(rule: Rule, a: Candidate, b: Candidate) -> Candidate {
    var octaves = octaves_between(rule, a.key, b.key);
    if !is_trusted(rule) {
        octaves = exact_octaves(rule, a.key, b.key);
    }
    let rough_lead = octaves + (a.noise - b.noise);
    var wins = rough_lead > 0.0;
    if a.key == NO_KEY || b.key == NO_KEY {
        wins = b.key == NO_KEY;
    } else if abs(rough_lead) < SCORE_MARGIN {
        let bits = random_bits(rule, vec4(a.index, b.index, 0u, 0u));
        let lead = gap_between(rule, a.key, b.key) + (noise_of(bits.x) - noise_of(bits.y));
        wins = lead > 0 || (lead == 0 && a.index < b.index);
    }
    if wins {
        return a;
    }
    return b;
}

fn merge_surveys(rule: Rule, a: Survey, b: Survey) -> Survey {
    let greatest = max(a.greatest, b.greatest);
    let mass = a.mass * ratio(rule, a.greatest, greatest) + b.mass * ratio(rule, b.greatest, greatest);
    return Survey(better(rule, a.winner, b.winner), greatest, mass);
}

// The probabilities of some tokens over that of a `greatest` one.
fn weigh(rule: Rule, own: OwnKeys, greatest: u32) -> f32 {
    var sums = vec4(0.0);
    for (var group = 0u; group < 4u; group++) {
        let keys = own.groups[group];
        sums += vec4(ratio(rule, keys.x, greatest), ratio(rule, keys.y, greatest), ratio(rule, keys.z, greatest), ratio(rule, keys.w, greatest));
    }
    return (sums.x + sums.y) + (sums.z + sums.w);
}

// Lets some tokens compete with the `winner` so far.
fn race(rule: Rule, own: OwnKeys, winner: Candidate) -> Candidate {
    let per_octave = 1.0 / octaves_of(rule);
    let needed = unordered(atomicLoad(&bar));
    var hopeful = 0u;
    for (var group = 0u; group < 4u; group++) {
        let bits = random_bits(rule, indices_of(own.first, group));
        // For bits that are a fraction u, the noise is below -log2(u) by half an octave.
        let most_noise = 32.0 - log2(f32(min(min(bits.x, bits.y), min(bits.z, bits.w)) | 1u));
        let greatest = greatest_of(own.groups[group]);
        var may_win = logit_of(greatest) + max(most_noise, 0.0) * per_octave >= needed;
        if !is_trusted(rule) && winner.key != NO_KEY {
            // There is no bar then, and to try every token would use up the trips that lavapipe allows a thread.
            may_win = exact_octaves(rule, greatest, winner.key) + most_noise >= winner.noise;
        }
        if may_win {
            hopeful |= bits_of(own.groups[group] != vec4(NO_KEY)) << (4u * group);
        }
    }
    if hopeful == 0u {
        return winner;
    }
    var best = winner;
    for (; hopeful != 0u; hopeful &= hopeful - 1u) {
        let index = index_among(own, firstTrailingBit(hopeful));
        let noise = rough_noise(random_bits(rule, vec4(index)).x);
        best = better(rule, Candidate(key_among(own, firstTrailingBit(hopeful)), index, noise), best);
    }
    // The last term covers the rounding, here and above.
    let logit = logit_of(best.key);
    if is_trusted(rule) && logit > 0.5 * LOWEST {
        atomicMax(&bar, ordered(logit + (best.noise - 0.25) * per_octave - abs(logit) * 0x1p-20f));
    }
    return best;
}

var<workgroup> surveys: array<Survey, THREADS>;

// Gives every thread the merge of the surveys of the first `count`. The whole workgroup must call it.
fn merge_workgroup(rule: Rule, own: Survey, count: u32, thread: u32) -> Survey {
    surveys[thread] = own;
    for (var left = count; left > 1u; left -= left / 2u) {
        workgroupBarrier();
        if thread < left / 2u {
            surveys[thread] = merge_surveys(rule, surveys[thread], surveys[thread + left - left / 2u]);
        }
    }
    return workgroupUniformLoad(&surveys[0]);
}
