// The entry point, and how threads swap states, on a device with subgroups.
//
// Threads are numbered by subgroup, because nothing ties `local_invocation_index` to one. The same pairs of
// threads meet whatever the subgroup size, so it never changes a result.

var<workgroup> swapped: array<vec4u, THREADS>;
var<private> subgroup_width: u32;

// The state of thread `thread ^ distance`.
fn exchange(state: vec4u, thread: u32, distance: u32) -> vec4u {
    if distance < subgroup_width {
        return subgroupShuffleXor(state, distance);
    }
    workgroupBarrier();
    swapped[thread] = state;
    workgroupBarrier();
    return swapped[thread ^ distance];
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) id: vec3u,
    @builtin(num_workgroups) grid: vec3u,
    @builtin(subgroup_size) width: u32,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_invocation_id) lane: u32,
) {
    subgroup_width = width;
    traverse(id.x + id.y * grid.x, id.z, subgroup * width + lane);
}
