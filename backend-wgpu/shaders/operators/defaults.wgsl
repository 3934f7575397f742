// The optional members of the contract, for an operator whose result doesn't say where an element was.

const INDEXED = false;

// What a thread keeps while it takes a row a vector at a time.
alias VectorPartial = Partial;

fn no_vectors() -> VectorPartial {
    return identity();
}

// Adds the lanes of `vector` that have their bit set in `keep`. Lane 0 has the ordinal `first`.
fn combine_vector(partial: VectorPartial, vector: vec4u, keep: u32, first: u32) -> VectorPartial {
    return combine(partial, fold(vector, keep));
}

fn partial_of(partial: VectorPartial) -> Partial {
    return partial;
}

// An accumulator as an *entry* of the workspace, which doesn't refer to this dispatch's input, and back.
fn save(accumulator: Accumulator) -> Accumulator {
    return accumulator;
}

fn restore(entry: Accumulator, at: u32) -> Accumulator {
    return entry;
}
