// The rest of an operator whose result doesn't say where an element was.

fn advance(run: Run, by: u32) -> Run {
    return run;
}

fn ordinal(run: Run) -> u32 {
    return 0u;
}

fn skim(vector: vec4u, keep: u32) -> Run {
    return fold(prepare(vector), keep);
}

fn beats(a: Run, b: Run) -> bool {
    return false;
}

fn pinpoint(run: Run, vector: vec4u, keep: u32) -> Run {
    return run;
}

fn save(state: State) -> vec4u {
    return state;
}

fn restore(partial: vec4u, at: u32) -> State {
    return partial;
}
