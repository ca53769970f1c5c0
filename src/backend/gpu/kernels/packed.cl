/* Softmax of a dense [slabs][run][columns] tensor whose groups are short. The tile is a copy of
 * whole slabs, so memory is read and written in order however the groups lie in it. Teams within a
 * warp take the groups; without warps, a team is one thread. */

#define SHORT BY_PRECISION(16, 8) /* the most elements that a member holds in registers */

/* A member's `n` elements of a group. */
typedef struct {
    LOCAL element *first;
    uint32_t n, step;
} portion;

/* These two leave the results in place of the values, and return the log sum if `logs`. */
FUNCTION real normalise_short(team m, portion own, bool logs)
{
    real x[SHORT];
    part p = {-INFINITY, 0, 0};
    UNROLL
    for (uint32_t i = 0; i < SHORT && (i % 2 || i < own.n); i++) {
        x[i] = i < own.n ? value_of(own.first[i * own.step]) : -INFINITY;
        p.peak = higher(p.peak, x[i]);
    }
    join_peaks(m, &p, 1);
    const scaling f = scaling_of(p.peak);
    open_sum(&p, logs);
    UNROLL
    for (uint32_t i = 0; i < SHORT && (i % 2 || i < own.n); i++) {
        const real term = exp_in(f, x[i]);
        add_term(&p, term, logs);
        x[i] = logs ? x[i] : term;
    }
    close_sum(&p, logs);
    join_sums(m, &p, 1);
    const norm total = conclude(p, logs);
    UNROLL
    for (uint32_t i = 0; i < SHORT && (i % 2 || i < own.n); i++)
        if (i < own.n)
            own.first[i * own.step] =
                element_of(logs ? (x[i] - p.peak) - total.high : probability_of(x[i], total));
    return log_sum_of(p, total);
}

FUNCTION real normalise_longer(team m, portion own, bool logs)
{
    part p = {-INFINITY, 0, 0};
    UNROLL_BY(4)
    for (uint32_t i = 0; i < own.n; i++)
        p.peak = higher(p.peak, value_of(own.first[i * own.step]));
    if (HAS_WARPS)
        join_peaks(m, &p, 1);
    const scaling f = scaling_of(p.peak);
    open_sum(&p, logs);
    UNROLL_BY(4)
    for (uint32_t i = 0; i < own.n; i++)
        add_term(&p, exp_in(f, value_of(own.first[i * own.step])), logs);
    close_sum(&p, logs);
    if (HAS_WARPS)
        join_sums(m, &p, 1);
    const norm total = conclude(p, logs);
    UNROLL_BY(4)
    for (uint32_t i = 0; i < own.n; i++) {
        const real x = value_of(own.first[i * own.step]);
        own.first[i * own.step] =
            element_of(logs ? (x - p.peak) - total.high : probability_of(exp_in(f, x), total));
    }
    return log_sum_of(p, total);
}

FUNCTION real normalise_portion(const bmx_softmax_task *t, team m, portion own, bool logs)
{
    return HAS_WARPS && (uint32_t)t->run <= SHORT * m.end ? normalise_short(m, own, logs)
                                                          : normalise_longer(m, own, logs);
}

SOFTMAX_KERNEL softmax_packed(SOFTMAX_ARGUMENTS)
{
    const bmx_softmax_task *t = &task;
    const uint32_t n = (uint32_t)t->run, columns = (uint32_t)t->columns;
    const uint64_t first = (uint64_t)BLOCK * t->tile_groups;
    const uint32_t groups = (uint32_t)min(t->lanes.count - first, (uint64_t)t->tile_groups);
    const uint32_t lead = (uint32_t)(t->origins[BMX_FROM] + first * n) & t->lead_mask;
    const int64_t start = (int64_t)(THREAD * PER_ITEM) - lead;
    item_range s;
    s.gap = 1;
    clip_to_line(&s, start, groups * n, t->items, t->weave_bits + ITEM_BITS, t->vectors);
    UNROLL
    for (uint32_t o = 0; o < 2; o++) {
        s.offsets[o] = t->origins[o] + (int64_t)(first * n) + start;
        s.item_steps[o] = s.advance;
        s.inner_steps[o] = 1;
    }
    load_range(&s, in, tile + THREAD);
    finish_copies();
    BARRIER();
    const team m = team_of(t, 0, tile);
    UNROLL_BY(1)
    for (uint32_t done = 0; done < groups; done += THREADS >> t->team_bits) {
        const uint32_t g = done + m.lane, column = columns == 1 ? 0 : g % columns;
        const portion own = {
            (LOCAL element *)tile + lead + (g - column) * n + column + m.member * columns,
            g < groups ? (n + m.end - 1 - m.member) >> t->team_bits : 0, m.end * columns};
        if (t->result == BMX_PROBABILITIES) {
            normalise_portion(t, m, own, false);
            continue;
        }
        const real log_sum = normalise_portion(t, m, own, true);
        if (t->result == BMX_LOG_SUMS && g < groups && m.member == 0)
            out[t->origins[BMX_TO] + locate(&t->lanes, first + g).offsets[BMX_TO]] =
                element_of(log_sum);
    }
    BARRIER();
    UNROLL_BY(1)
    for (uint32_t i = 0; t->result != BMX_LOG_SUMS && i < s.count; i++)
        store_item(&s, out, i, tile[i * THREADS + THREAD]);
}
