// A *total* is what threads and dispatches hand each other. Where no element is excluded, or an index shows whether any was
// left, that is the accumulator alone.

alias Total = Accumulator;

fn total_of(accumulator: Accumulator, count: u32) -> Total {
    return accumulator;
}

fn accumulator_of(total: Total) -> Accumulator {
    return total;
}

fn count_of(total: Total) -> u32 {
    return p.total_len;
}
