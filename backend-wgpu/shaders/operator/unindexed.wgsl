// The rest of an operator whose result doesn't say where an element was.

fn advance(run: Run, by: u32) -> Run {
    return run;
}

fn ordinal(run: Run) -> u32 {
    return 0u;
}

fn save(state: State) -> vec4u {
    return state;
}

fn restore(partial: vec4u, at: u32) -> State {
    return partial;
}
