// Sampling. docs/sampling.md defines the draw, and says how all backends find it quickly.
//
// A workgroup surveys a row or, after a dispatch that has surveyed its parts, merges those. With no filter, that is the token. Otherwise the
// first pass has noted the maxima of the row's cells, and the workgroup goes on with the few that matter: it finds the floor of min-p
// and top-k, and surveys the tokens above it. Top-p needs no floor of its own. While too much mass outranks the winner, the next
// survey is of just those tokens.

var<workgroup> shared_rule: Rule;

fn has_floor(rule: Rule) -> bool {
    return rule.top_k != 0u || rule.min_p != 0u;
}

fn has_top_p(rule: Rule) -> bool {
    return rule.top_p != NOWHERE;
}

fn is_filtered(rule: Rule) -> bool {
    return has_floor(rule) || has_top_p(rule);
}

// This thread's share of a survey: the first, of a part of the row, or a later one of the listed cells.
fn survey(rule: Rule, floor: Floor, is_first: bool, part: u32, thread: u32) -> Survey {
    let start = select(0u, part * p.chunk, is_first);
    let end = select(listed_pieces(), min((row.len + row.skew + PIECE - 1u) / PIECE, start + p.chunk), is_first);
    let races = !is_first || !has_floor(rule);
    var found = no_survey();
    for (var number = start + thread / PIECE_TEAM; number < end; number += TEAMS) {
        var piece = number;
        if !is_first {
            piece = listed_piece(number);
        }
        let own = load_piece(piece, floor, thread);
        let own_greatest = greatest_of(max(max(own.groups[0], own.groups[1]), max(own.groups[2], own.groups[3])));
        if own_greatest == NO_KEY {
            continue;
        }
        let greatest = max(found.greatest, own_greatest);
        if races && has_top_p(rule) {
            found.mass = found.mass * ratio(rule, found.greatest, greatest) + weigh(rule, own, greatest);
        }
        if races {
            found.winner = race(rule, own, found.winner);
        }
        found.greatest = greatest;
        if is_first && is_filtered(rule) {
            atomicMax(&maxima[piece >> p.cell_shift], own_greatest);
        }
    }
    return found;
}

// Where the survey of a part is in the records. The maxima follow the last.
fn survey_at(part: u32) -> u32 {
    return row.place.number + SETTING_WORDS + part * SURVEY_WORDS;
}

fn save_part(rule: Rule, found: Survey, part: u32, thread: u32) {
    if thread < SURVEY_WORDS {
        let words = vec4(found.winner.key, found.winner.index, bitcast<u32>(found.winner.noise), found.greatest);
        records[survey_at(part) + thread] = select(words[thread % 4u], bitcast<u32>(found.mass), thread == 4u);
    }
    let end = select(0u, min(((part + 1u) * p.chunk) >> p.cell_shift, p.cells), is_filtered(rule));
    for (var cell = ((part * p.chunk) >> p.cell_shift) + thread; cell < end; cell += THREADS) {
        records[survey_at(p.parts) + cell] = atomicLoad(&maxima[cell]);
    }
}

// Reads the maxima back, and gives each thread the survey of a part.
fn restore_parts(rule: Rule, thread: u32) -> Survey {
    for (var cell = thread; cell < select(0u, p.cells, is_filtered(rule)); cell += THREADS) {
        atomicStore(&maxima[cell], records[survey_at(p.parts) + cell]);
    }
    let at = survey_at(min(thread, p.parts - 1u));
    let winner = Candidate(records[at], records[at + 1u], bitcast<f32>(records[at + 2u]));
    return Survey(winner, records[at + 3u], bitcast<f32>(records[at + 4u]));
}

// The argmax of a row that is broken, or has no finite logit.
fn broken_token(thread: u32) -> u32 {
    var best = vec2(0u);
    for (var index = thread; index < row.len; index += THREADS) {
        let place = moved(row.place, p.along, index);
        let key = keys_of(vec4(load(INPUT, place.input).x), select(NOWHERE, 1u, has(SKIP_NAN))).x;
        best = select(best, vec2(~index, key), unmasked(place) && key > best.y);
    }
    atomicStore(&bins[thread], 0u);
    workgroupBarrier();
    atomicMax(&bins[0], best.y);
    workgroupBarrier();
    atomicMax(&bins[1], select(0u, best.x, best.y == atomicLoad(&bins[0])));
    workgroupBarrier();
    return ~atomicLoad(&bins[1]);
}

fn write_token(token: u32) {
    store(TO_OUTPUT, row.place.output, p.output_size, vec2(token, select(0u, NOWHERE, token == NOWHERE)));
    if has(STATUS) {
        store(TO_OUTPUT, row.place.output + p.slots.output, 4u, recorded(row.place, STATUS_WORD));
    }
    if has(VALUES) {
        var value = vec2(ZERO_KEY | INFINITE, 0u);
        if token != NOWHERE {
            value = load(INPUT, moved(row.place, p.along, token).input);
        }
        store(TO_VALUES, row.place.values, WIDTH, value);
    }
}

fn traverse(group: u32, part: u32, thread: u32) {
    if group >= p.items {
        return;
    }
    let place = locate(group);
    open_row(place);
    if thread == 0u {
        let reals = vec3(recorded(place, TEMPERATURE).x, recorded(place, MIN_P).x, recorded(place, TOP_P).x);
        shared_rule = new_rule(recorded(place, SEED), recorded(place, STEP), recorded(place, TOP_K), reals);
        atomicStore(&listed_count, 0u);
    }
    for (var cell = thread; cell < p.cells; cell += THREADS) {
        atomicStore(&maxima[cell], NO_KEY);
    }
    let rule = workgroupUniformLoad(&shared_rule);

    // Each turn is one survey. The first is of the row, then comes one above the floor if there is any, and then those of top-p.
    var floor = Floor(LOWEST_KEY, last_index());
    var surveyed = floor;
    var token = NOWHERE;
    var limit = 0.0;
    var exact_limit = vec2(NOWHERE);
    for (var turn = 0u; turn <= p.total_len + 1u; turn++) {
        if thread == 0u {
            atomicStore(&bar, ordered(LOWEST));
        }
        workgroupBarrier();
        let merges_parts = turn == 0u && p.parts > 1u && p.spills == 0u;
        var own: Survey;
        if merges_parts {
            own = restore_parts(rule, thread);
        } else {
            own = survey(rule, surveyed, turn == 0u, part, thread);
        }
        let found = merge_workgroup(rule, own, select(THREADS, p.parts, merges_parts), thread);

        if p.spills != 0u {
            save_part(rule, found, part, thread);
            break;
        }
        if turn == 0u && (found.greatest == NO_KEY || found.greatest == ZERO_KEY + INFINITE) {
            token = broken_token(thread);
            break;
        }
        if turn == 0u && has_floor(rule) {
            floor = find_floor(rule, found.greatest, thread);
            surveyed = floor;
            continue;
        }

        let is_total = turn == u32(has_floor(rule));
        if is_total {
            limit = found.mass * (f32(rule.top_p) * 0x1p-32f);
        }
        // Each thread has added up to `chain` masses in a row.
        let chain = f32((p.cells << p.cell_shift) / TEAMS + 1u);
        let doubt = (0x1p-15f + chain * 0x1p-21f) * (found.mass + limit);
        if !is_total {
            // `found` is of the tokens that outrank `token`.
            var is_kept = found.greatest == NO_KEY || found.mass < limit;
            if found.greatest != NO_KEY && !(is_trusted(rule) && abs(found.mass - limit) > doubt) {
                // The first near tie also adds up all that reach the floor.
                for (var stage = u32(exact_limit.y != NOWHERE); stage < 2u; stage++) {
                    var summed = surveyed;
                    if stage == 0u {
                        summed = floor;
                    }
                    let mass = exact_mass(rule, summed, found.greatest, thread);
                    if stage == 0u {
                        exact_limit = add64(mul64(vec2(mass.y, 0u), vec2(rule.top_p, 0u)), vec2(high_product(mass.x, rule.top_p), 0u));
                    }
                    is_kept = less64(mass, exact_limit);
                }
            }
            if is_kept {
                break;
            }
        }
        token = found.winner.index;
        // It is kept for sure if all the others together are within the limit.
        if !has_top_p(rule) || (is_trusted(rule) && found.mass - ratio(rule, found.winner.key, found.greatest) + doubt < limit) {
            break;
        }
        surveyed = floor_of(add64(rank_of(found.winner.key, token), vec2(1u, 0u)));
        list_cells(surveyed.key, thread);
    }
    if thread == 0u && p.spills == 0u {
        write_token(token);
    }
}
