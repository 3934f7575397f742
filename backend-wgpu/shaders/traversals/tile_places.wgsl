// Where a thread's slot lies in a tile, and where the tile lies. `tiling.rs` fills the tables that these read.

struct Slot {
    // From the tile's corner.
    place: Place,
    // A bit for each cut. It is set if, in the last tile along that cut, the slot has one step more than some others.
    longer: u32,
    // The slot's place among the totals that meet in the workgroup's memory.
    cell: u32,
    exists: bool,
}

// The slot of `thread`, where slots are numbered along the `count` sides from `first` on.
fn slot_of(thread: u32, first: u32, count: u32) -> Slot {
    var slot = Slot(Place(), 0u, 0u, false);
    var rest = thread;
    for (var number = first; number < first + count; number++) {
        let side = p.sides[number];
        let above = (rest * side.reciprocal) >> 16u;
        let coordinate = rest - above * side.strides.len;
        slot.place = moved(slot.place, side.strides, coordinate);
        slot.longer |= select(0u, side.cut_bit, coordinate < side.longer);
        slot.cell += coordinate * side.cell_stride;
        rest = above;
    }
    slot.exists = rest == 0u;
    return slot;
}

struct Corner {
    place: Place,
    // For each of two slots, a bit for each step that stays within the loops.
    live: vec2u,
}

// The corner of the `number`-th tile along the cuts from `first` to `end`. `longer` is that of each of the two slots.
fn corner_of(start: Place, first: u32, end: u32, number: u32, longer: vec2u) -> Corner {
    var corner = Corner(start, vec2(NOWHERE));
    var rest = number;
    for (var cut_number = first; cut_number < end; cut_number++) {
        let cut = p.cuts[cut_number];
        var coordinate = rest;
        if cut_number + 1u < end {
            rest /= cut.strides.len;
            coordinate -= rest * cut.strides.len;
        }
        corner.place = moved(corner.place, cut.strides, coordinate);
        if coordinate + 1u == cut.strides.len {
            corner.live &= select(vec2(cut.live), vec2(cut.longer_live), (longer & vec2(1u << cut_number)) != vec2(0u));
        }
    }
    return corner;
}

fn added(a: Place, b: Place) -> Place {
    return moved(a, b, 1u);
}
