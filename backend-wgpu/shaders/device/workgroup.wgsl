// The entry point, and how threads swap states, on any device.

var<workgroup> swapped: array<vec4u, THREADS>;

// The state of thread `thread ^ distance`.
fn exchange(state: vec4u, thread: u32, distance: u32) -> vec4u {
    workgroupBarrier();
    swapped[thread] = state;
    workgroupBarrier();
    return swapped[thread ^ distance];
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) id: vec3u,
    @builtin(num_workgroups) grid: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    traverse(id.x + id.y * grid.x, id.z, thread);
}
