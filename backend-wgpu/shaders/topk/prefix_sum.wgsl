// Prefix sums over the threads of a workgroup, in two levels: within each group of `SPAN` threads, and over those groups.

const SPAN = 16u;

var<workgroup> thread_terms: array<u32, THREADS>;
var<workgroup> span_terms: array<u32, THREADS / SPAN>;

struct PrefixSum {
    // Of the threads before this one.
    before: u32,
    all: u32,
}

// The whole workgroup must call it, and may do so again at once.
fn prefix_sum(term: u32, thread: u32) -> PrefixSum {
    thread_terms[thread] = term;
    workgroupBarrier();
    var sum = PrefixSum(0u, 0u);
    for (var i = 0u; i < SPAN - 1u; i++) {
        sum.before += select(0u, thread_terms[thread / SPAN * SPAN + i], i < thread % SPAN);
    }
    if thread % SPAN == SPAN - 1u {
        span_terms[thread / SPAN] = sum.before + term;
    }
    workgroupBarrier();
    for (var i = 0u; i < THREADS / SPAN; i++) {
        sum.before += select(0u, span_terms[i], i < thread / SPAN);
        sum.all += span_terms[i];
    }
    return sum;
}
