// The optional members of the contract. A shader gets each paragraph whose first name its operator doesn't define.

// Whether an element may be combined twice.
const IDEMPOTENT = false;

// Whether `lift` takes an element's index in place of its ordinal.
const LIFTS_INDICES = false;

// Adds an element in place. Its ordinal is above all of the partial's.
fn append(partial: ptr<function, Partial>, vector: vec4u, lane: u32, ordinal: u32) {
    *partial = combine(*partial, lift(vector, lane, ordinal));
}

// Adds the lanes of `vector` that have their bit set in `keep`. Lane 0 has the ordinal `first`.
fn combine_vector(partial: VectorPartial, vector: vec4u, keep: u32, first: u32) -> VectorPartial {
    return combine(partial, fold_from(vector, keep, first));
}

// What a thread keeps while it takes a row a vector at a time.
fn no_vectors() -> VectorPartial {
    return identity();
}
fn partial_of(partial: VectorPartial) -> Partial {
    return partial;
}
alias VectorPartial = Partial;

// Whether a result says where an element was. If so, an accumulator must become an *entry* of the workspace, which doesn't refer
// to this dispatch's input, and back.
const INDEXED = false;
fn save(accumulator: Accumulator) -> Accumulator {
    return accumulator;
}
fn restore(entry: Accumulator, at: u32) -> Accumulator {
    return entry;
}
