// A *total* is what threads and dispatches hand each other. Under masks, lengths or segments, it has the count of the
// accumulator's elements too.

struct Total {
    accumulator: Accumulator,
    @align(16) count: u32,
}

fn total_of(accumulator: Accumulator, count: u32) -> Total {
    return Total(accumulator, count);
}

fn accumulator_of(total: Total) -> Accumulator {
    return total.accumulator;
}

fn count_of(total: Total) -> u32 {
    return total.count;
}
