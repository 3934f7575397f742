// The entry point. A grid's x and y together number the workgroups, and its z is the part of a slice.

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) id: vec3u,
    @builtin(num_workgroups) grid: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    if is_needed(thread) {
        traverse(id.x + id.y * grid.x, id.z, thread);
    }
}
