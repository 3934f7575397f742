// Tiles: the traversal for any strides, masks and lengths.
//
// A tile is a box of the loops, arranged as *slots* by *steps*. Each thread has a slot, and all take the same steps, so an
// element lies at its slot's offset plus its step's. The slots cover whole cache lines, so although each thread loads its own
// elements, the workgroup reads every line once. A workgroup takes `p.turns` items, each the tiles of a part of some slices.
// Where slices are short, a slot takes `SLICES` of them at once, so that it has enough loads under way.
//
// Then the totals meet in the workgroup's memory, if slots share a slice or the output is in another order than the input.
// Each thread has a second slot for that, numbered in the order of the output.

// The offset and the index of each step. Only the winners of argmax are looked up here.
var<workgroup> step_places: array<vec2u, select(1u, STEPS, INDEXED)>;

fn element_at(first: Place, ordinal: u32) -> Place {
    let step = step_places[ordinal % select(1u, STEPS, INDEXED)];
    var place = first;
    place.input += step.x;
    place.index += step.y;
    return place;
}

// Gives each writing slot the merge of the totals of its slice. The whole workgroup must call it.
fn regroup(own: Total, reader: Slot, thread: u32) -> Total {
    workgroupBarrier();
    if reader.exists {
        passed[reader.cell] = own;
    }
    workgroupBarrier();
    // Each level merges the upper half of the shares into the lower.
    for (var shares = p.shares; shares > 1u; shares -= shares / 2u) {
        if thread < shares / 2u * p.tile_slices {
            passed[thread] = merge_totals(passed[thread], passed[thread + (shares - shares / 2u) * p.tile_slices]);
        }
        workgroupBarrier();
    }
    return passed[thread];
}

fn traverse(group: u32, part: u32, thread: u32) {
    if INDEXED {
        if thread < STEPS {
            step_places[thread] = vec2(p.steps[thread].input, p.steps[thread].index);
        }
        workgroupBarrier();
    }
    let reader = slot_of(thread, 0u, p.reading_sides);
    var writer = reader;
    if p.regroups != 0u {
        writer = slot_of(thread, p.reading_sides, p.writing_sides);
    }
    let first_tile = part * p.chunk;
    let tiles = min(p.chunk, p.len - min(first_tile, p.len));

    for (var turn = 0u; turn < p.turns; turn++) {
        let item = group * p.turns + turn;
        let kept = corner_of(p.origin, p.reduced_cuts, p.all_cuts, item, vec2(reader.longer, writer.longer));
        let slices = select(vec2(0u), kept.live & vec2(p.live_slices), vec2(reader.exists, writer.exists) & vec2(item < p.items));
        let start = added(kept.place, reader.place);

        var lengths: array<u32, SLICES>;
        var totals: array<Total, SLICES>;
        var aside = no_total();
        for (var slice = 0u; slice < SLICES; slice++) {
            totals[slice] = no_total();
            if MASKED && has(LENGTHS) && (slices.x & (1u << slice)) != 0u {
                lengths[slice] = length_at(start.lengths + slice * p.column.lengths);
            } else {
                lengths[slice] = 0u;
            }
        }

        for (var tile = 0u; tile < tiles; tile++) {
            let corner = corner_of(start, 0u, p.reduced_cuts, first_tile + tile, vec2(reader.longer));
            var live: array<u32, SLICES>;
            var elements: array<vec2u, TILE_STEPS>;
            for (var slice = 0u; slice < SLICES; slice++) {
                let first = moved(corner.place, p.column, slice);
                live[slice] = select(0u, corner.live.x & p.live_steps, (slices.x & (1u << slice)) != 0u);
                for (var step = 0u; step < STEPS; step++) {
                    elements[slice * STEPS + step] = load_step(first, step, live[slice]);
                }
            }
            for (var slice = 0u; slice < SLICES; slice++) {
                let first = moved(corner.place, p.column, slice);
                var included = live[slice];
                if MASKED {
                    included = included_steps(first, lengths[slice], included);
                }
                var partial = identity();
                for (var step = 0u; step < STEPS; step++) {
                    if (included & (1u << step)) != 0u {
                        let place = select(step, first.index + p.steps[step].index, LIFTS_INDICES);
                        append_element(&partial, elements[slice * STEPS + step], place);
                    }
                }
                let total = total_of(widen(partial, first), countOneBits(included));
                // Several slices at once are each one tile.
                if SLICES > 1u {
                    totals[slice] = total;
                } else {
                    totals[slice] = merge_totals(totals[slice], total);
                }
            }
            if SLICES == 1u && time_to_set_aside(tile + 1u) {
                aside = merge_totals(aside, totals[0]);
                totals[0] = no_total();
            }
        }
        if SLICES == 1u && ROUNDS {
            totals[0] = merge_totals(aside, totals[0]);
        }

        for (var slice = 0u; slice < SLICES; slice++) {
            var total = totals[slice];
            if p.regroups != 0u {
                total = regroup(total, reader, thread);
            }
            if (slices.y & (1u << slice)) != 0u {
                deliver(moved(added(kept.place, writer.place), p.column, slice), part, total);
            }
        }
    }
}
