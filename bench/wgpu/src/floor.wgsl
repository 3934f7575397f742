// Reads the input and writes the output's bytes, and does nothing else.

override LOADS: u32;

@group(0) @binding(0) var<storage, read> input: array<vec4u>;
@group(0) @binding(1) var<storage, read_write> output: array<vec4u>;

@compute @workgroup_size(256)
fn main(
    @builtin(workgroup_id) id: vec3u,
    @builtin(num_workgroups) grid: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    let group = id.x + id.y * grid.x;
    let last = arrayLength(&input) - 1u;
    var seen = vec4u();
    for (var load = 0u; load < LOADS; load += 4u) {
        let at = (group * LOADS + load) * 256u + thread;
        seen ^= input[min(at, last)] ^ input[min(at + 256u, last)]
            ^ input[min(at + 512u, last)] ^ input[min(at + 768u, last)];
    }
    let share = (arrayLength(&output) - 1u) / (grid.x * grid.y) + 1u;
    for (var at = group * share + thread; at < min((group + 1u) * share, arrayLength(&output)); at += 256u) {
        output[at] = seen;
    }
    // Keeps the loads of the threads that write nothing.
    if all(seen == vec4(0x9e3779b9u)) {
        output[0] = seen;
    }
}
