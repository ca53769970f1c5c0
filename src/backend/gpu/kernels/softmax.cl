/* Softmax and its logarithms. A block copies its part of the tensor into a tile in shared memory,
 * and goes over it there for the peaks, for the sums and for the results. */

#define SOFTMAX_ARGUMENTS                                                                          \
    TASK bmx_softmax_task task, GLOBAL element *out, GLOBAL const element *in,                     \
        GLOBAL part *scratch TILE_ARGUMENT
#define ITEM_BITS (BITS == 16 ? 3 : BITS == 32 ? 2 : 1)

/* Which item of a run a member starts at. */
FUNCTION uint64_t first_item(const bmx_softmax_task *t, uint64_t member)
{
    const uint64_t turn = member & ((1u << t->weave_bits) - 1);
    return (member - turn) * t->items + turn;
}

/* An item is part of a run. As vectors, items follow the alignment of memory, so a run's first and
 * last may be partial or empty. Otherwise an item's elements lie apart, and neighbouring threads
 * read neighbouring elements. */
FUNCTION item_range range_along(const bmx_softmax_task *t, spot lane, spot member, bool is_used)
{
    const uint32_t turn = (uint32_t)member.innermost & ((1u << t->weave_bits) - 1);
    const int64_t run = t->origins[BMX_FROM] + lane.offsets[BMX_FROM] + member.offsets[BMX_FROM];
    const int64_t start = (int64_t)first_item(t, member.innermost) * PER_ITEM -
                          (t->vectors ? (uint32_t)run & t->lead_mask : turn * (PER_ITEM - 1));
    item_range s;
    s.gap = t->vectors ? 1 : 1u << t->weave_bits;
    clip_to_line(&s, start, t->run, is_used ? t->items : 0, t->weave_bits + ITEM_BITS, t->vectors);
    UNROLL
    for (uint32_t o = 0; o < 2; o++) {
        s.offsets[o] =
            t->origins[o] + lane.offsets[o] + member.offsets[o] + start * t->run_steps[o];
        s.item_steps[o] = s.advance * t->run_steps[o];
        s.inner_steps[o] = s.gap * t->run_steps[o];
    }
    return s;
}

/* An item has one element from each of several groups. */
FUNCTION item_range range_across(const bmx_softmax_task *t, spot lane, spot member, bool is_used)
{
    const uint32_t turn = (uint32_t)lane.innermost & ((1u << t->adjacent_bits) - 1);
    const uint64_t column = lane.innermost * PER_ITEM - (t->vectors ? 0 : turn * (PER_ITEM - 1));
    const uint64_t first = first_item(t, member.innermost);
    const uint64_t left = (t->run - first + (1u << t->weave_bits) - 1) >> t->weave_bits;
    item_range s;
    s.gap = t->vectors ? 1 : 1u << t->adjacent_bits;
    s.advance = s.skipped = s.first_whole = 0;
    s.end =
        is_used && column < t->columns ? (uint32_t)min(t->columns - column, (uint64_t)1 << 30) : 0;
    s.count = s.end && first < t->run ? (uint32_t)min(left, (uint64_t)t->items) : 0;
    s.end_whole = t->vectors && s.end >= PER_ITEM ? s.count : 0;
    UNROLL
    for (uint32_t o = 0; o < 2; o++) {
        s.offsets[o] = t->origins[o] + lane.offsets[o] + member.offsets[o] +
                       (int64_t)column * t->column_steps[o] + (int64_t)first * t->run_steps[o];
        s.item_steps[o] = t->run_steps[o] * (1 << t->weave_bits);
        s.inner_steps[o] = s.gap * t->column_steps[o];
    }
    return s;
}

/* Starts a later lane's items on their way to the cache, so that memory stays busy while the few
 * blocks that fit on a multiprocessor compute, or wait for their clusters. */
FUNCTION void prefetch_later(const bmx_softmax_task *t, const item_range *s,
                             GLOBAL const element *in, spot at, uint64_t lane, uint32_t width)
{
    const spot next = locate(&t->lanes, lane + t->ahead);
    const int64_t columns = width == 1 ? 0 : (int64_t)(next.innermost - at.innermost) * PER_ITEM;
    in += s->offsets[BMX_FROM] + next.offsets[BMX_FROM] - at.offsets[BMX_FROM] + columns;
    UNROLL_BY(4)
    for (uint32_t i = s->first_whole; i < s->end_whole; i++)
        PREFETCH(in + i * s->item_steps[BMX_FROM]);
}

FUNCTION void find_peaks(part *parts, uint32_t width, LOCAL const uint4 *own, uint32_t count)
{
    UNROLL
    for (uint32_t k = 0; k < width; k++)
        parts[k].peak = -INFINITY;
    UNROLL_BY(2)
    for (uint32_t i = 0; i < count; i++) {
        real x[PER_ITEM];
        unpack(x, own[i * THREADS]);
        UNROLL
        for (uint32_t e = 0; e < PER_ITEM; e++)
            parts[e % width].peak = higher(parts[e % width].peak, x[e]);
    }
}

/* For probabilities, float32 and float64 leave their exponentials in the tile. */
FUNCTION void find_sums(part *parts, uint32_t width, LOCAL uint4 *own, uint32_t count, bool logs)
{
    scaling scalings[PER_ITEM];
    UNROLL
    for (uint32_t k = 0; k < width; k++) {
        scalings[k] = scaling_of(parts[k].peak);
        open_sum(parts + k, logs);
    }
    UNROLL_BY(1)
    for (uint32_t i = 0; i < count; i++) {
        real x[PER_ITEM];
        unpack(x, own[i * THREADS]);
        UNROLL
        for (uint32_t e = 0; e < PER_ITEM; e++) {
            x[e] = exp_in(scalings[e % width], x[e]);
            add_term(parts + e % width, x[e], logs);
        }
        if (BITS > 16 && !logs)
            own[i * THREADS] = pack(x);
    }
    UNROLL
    for (uint32_t k = 0; k < width; k++)
        close_sum(parts + k, logs);
}

/* `peaks` are those that find_sums() had. */
FUNCTION void write_results(const item_range *s, GLOBAL element *out, const part *parts,
                            const real *peaks, uint32_t width, LOCAL const uint4 *own,
                            uint32_t result, bool leads)
{
    scaling scalings[PER_ITEM];
    norm norms[PER_ITEM];
    real factors[PER_ITEM];
    UNROLL
    for (uint32_t k = 0; k < width; k++) {
        scalings[k] = scaling_of(parts[k].peak);
        factors[k] = rescaling(peaks[k], scalings[k]);
        norms[k] = conclude(parts[k], result != BMX_PROBABILITIES);
        if (result == BMX_LOG_SUMS && leads && (width == 1 || exists(s, 0, k)))
            out[s->offsets[BMX_TO] + k * s->inner_steps[BMX_TO]] =
                element_of(log_sum_of(parts[k], norms[k]));
    }
    UNROLL_BY(1)
    for (uint32_t i = 0; result != BMX_LOG_SUMS && i < s->count; i++) {
        real x[PER_ITEM];
        unpack(x, own[i * THREADS]);
        if (result == BMX_PROBABILITIES) {
            UNROLL
            for (uint32_t e = 0; e < PER_ITEM; e++)
                x[e] = probability_of(BITS > 16 ? x[e] * factors[e % width]
                                                : exp_in(scalings[e % width], x[e]),
                                      norms[e % width]);
        } else {
            UNROLL
            for (uint32_t e = 0; e < PER_ITEM; e++)
                x[e] = (x[e] - parts[e % width].peak) - norms[e % width].high;
        }
        store_item(s, out, i, pack(x));
    }
}

/* The scratch holds [groups][slices + 1] parts: each slice's, and then the whole group's. */
FUNCTION void normalise(const bmx_softmax_task *t, GLOBAL element *out, GLOBAL const element *in,
                        GLOBAL part *scratch, LOCAL uint4 *memory, uint32_t width)
{
    /* A cluster's blocks have to be adjacent. Otherwise, adjacent blocks take adjacent lanes, and
     * write first what was read last, since that is still in cache. */
    const uint32_t cluster = t->stage == BMX_WHOLE ? t->slices : 1;
    uint32_t block = t->stage == BMX_WRITING ? BLOCKS - 1 - BLOCK : BLOCK, slice = 0;
    if (t->slices > 1) {
        slice = cluster > 1 ? block % cluster : block / t->lane_blocks;
        block = cluster > 1 ? block / cluster : block % t->lane_blocks;
    }
    team m = team_of(t, width == 1 ? 0 : t->adjacent_bits, memory + t->items * THREADS);
    const uint64_t lane = (uint64_t)block * (THREADS >> t->team_bits) + m.lane;
    const uint64_t member = ((uint64_t)slice << t->team_bits) + m.member;
    const bool has_lane = lane < t->lanes.count, is_used = has_lane && member < t->members.count;
    const spot at = locate(&t->lanes, lane), within = locate(&t->members, member);
    const item_range s =
        width == 1 ? range_along(t, at, within, is_used) : range_across(t, at, within, is_used);
    LOCAL uint4 *own = memory + THREAD;
    load_range(&s, in, own);
    if (HAS_WARPS && t->ahead && lane + t->ahead < t->lanes.count)
        prefetch_later(t, &s, in, at, lane, width);
    finish_copies();

    /* In the last stage the sums are known, and these steps give at most the exponentials. */
    const bool keeps_terms = BITS > 16 && t->result == BMX_PROBABILITIES;
    const uint32_t count = t->stage == BMX_WRITING && !keeps_terms ? 0 : s.count;
    m.end = t->stage == BMX_WRITING ? m.first : m.end;
    part parts[PER_ITEM];
    find_peaks(parts, width, own, count);
    join_peaks(m, parts, width);
    real peaks[PER_ITEM];
    UNROLL
    for (uint32_t k = 0; k < width; k++)
        peaks[k] = parts[k].peak;
    if (UNROLLS && t->result == BMX_PROBABILITIES)
        find_sums(parts, width, own, count, false);
    else
        find_sums(parts, width, own, count, UNROLLS || t->result != BMX_PROBABILITIES);
    join_sums(m, parts, width);
    join_subgroups(m, parts, width, cluster);

    if (t->stage != BMX_WHOLE && has_lane) {
        UNROLL
        for (uint32_t k = 0; k < width; k++) {
            GLOBAL part *group = scratch + (lane * width + k) * (t->slices + 1);
            if (t->stage == BMX_WRITING)
                parts[k] = group[t->slices];
            else if (m.member == 0)
                group[slice] = parts[k];
        }
    }
    if (t->stage != BMX_SUMMING)
        write_results(&s, out, parts, peaks, width, own, t->result, has_lane && member == 0);
    leave_cluster(cluster);
}

SOFTMAX_KERNEL softmax_along(SOFTMAX_ARGUMENTS)
{
    normalise(&task, out, in, scratch, tile, 1);
}

SOFTMAX_KERNEL softmax_across(SOFTMAX_ARGUMENTS)
{
    normalise(&task, out, in, scratch, tile, PER_ITEM);
}

/* Here a lane is one group, and its team's members take its slices in turn. */
SOFTMAX_KERNEL merge_slices(SOFTMAX_ARGUMENTS)
{
    const team m = team_of(&task, 0, tile);
    const uint64_t lane = (uint64_t)BLOCK * (THREADS >> task.team_bits) + m.lane;
    const uint32_t count = lane < task.lanes.count ? task.slices : 0;
    GLOBAL part *group = scratch + lane * (task.slices + 1);
    part total = {-INFINITY, 0, 0};
    UNROLL_BY(8)
    for (uint32_t i = m.member; i < count; i += m.end)
        total.peak = higher(total.peak, group[i].peak);
    join_peaks(m, &total, 1);
    const scaling f = scaling_of(total.peak);
    UNROLL_BY(4)
    for (uint32_t i = m.member; i < count; i += m.end)
        add_part(&total, f, group[i]);
    join_sums(m, &total, 1);
    join_subgroups(m, &total, 1, 1);
    if (count && m.member == 0)
        group[count] = total;
}
