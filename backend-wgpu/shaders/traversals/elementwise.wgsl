// Elementwise operations: a thread for each vector of results along the innermost loop. A workgroup takes a tile of those,
// which covers whole cache lines of each operand.

@group(0) @binding(4) var<storage, read> second_vectors: array<vec4u>;
// Bound in place of `output_words` where every vector is whole and aligned.
@group(0) @binding(6) var<storage, read_write> output_vectors: array<vec4u>;

fn splat(element: vec2u) -> vec4u {
    return select(vec4(element.x * ONES), element.xyxy, WIDTH == 8u);
}

fn gather(source: u32, at: u32, stride: u32, count: u32) -> vec4u {
    if stride == 1u && at % LANES == 0u && count == LANES {
        if source == INPUT {
            return input_vectors[at / LANES];
        }
        return second_vectors[at / LANES];
    }
    if stride == 1u {
        return load_unaligned(source, at);
    }
    if stride == 0u {
        return splat(load(source, at));
    }
    var vector = vec4u();
    for (var lane = 0u; lane < count; lane++) {
        vector |= in_lane(load(source, at + lane * stride), lane);
    }
    return vector;
}

fn traverse(group: u32, part: u32, thread: u32) {
    let slot = slot_of(thread, 0u, p.reading_sides);
    let corner = corner_of(p.origin, 0u, p.all_cuts, group, vec2(slot.longer));
    if group >= p.items || !slot.exists || (corner.live.x & 1u) == 0u {
        return;
    }
    let place = added(corner.place, slot.place);
    // The index counts along the innermost loop.
    let count = min(p.column.len - place.index, LANES);
    let left = gather(INPUT, place.input, p.column.input, count);
    var right = splat(p.scalar);
    if !has(SCALAR) {
        right = gather(SECOND, place.second, p.column.second, count);
    }
    let result = apply(left, right);
    if has(DENSE) {
        output_vectors[place.output / LANES] = result;
        return;
    }
    for (var lane = 0u; lane < count; lane++) {
        store(TO_OUTPUT, place.output + lane * p.column.output, WIDTH, lane_of(result, lane));
    }
}
