/* The results that have several values a row, from a finished batch's scores. */

#define TOP_AT_ONCE 8

FUNCTION real table_entry(CONTEXT, uint32_t row, uint32_t j)
{
    const real score = SCORE(j);
    if (t.emit == BMX_EMIT_JOINTS)
        return score + AREA(real, bases)[row];
    if (t.emit != BMX_EMIT_DISTANCES) {
        const real log_resp = score - AREA(real, peaks)[row] - AREA(real, norms)[row];
        return t.emit == BMX_EMIT_LOGS ? log_resp : exp(log_resp);
    }
    if (score == -INFINITY && can_rescore(PASS, HAS_FLOAT64))
        return rounded(sqrt(exact_distance(PASS, row, j, rescue_shrink()))) / rescue_shrink();
    if (t.limits && is_rough(PASS, j, score))
        return sqrt(rounded(exact_distance(PASS, row, j, 1)));
    return sqrt(fabs(2 * score));
}

/* Turns BMX_PANEL components' scores into their columns of an [n][k] result. */
KERNEL emit_table(ARGUMENTS)
{
    SHARED real tile[BMX_PANEL][BMX_THREADS + 2];
    const uint32_t groups = ceil_div(t.k, BMX_PANEL), base = BLOCK % groups * BMX_PANEL;
    const uint32_t first = BLOCK / groups * BMX_THREADS;
    const uint32_t count = min(t.k - base, (uint32_t)BMX_PANEL);
    for (uint32_t j = 0; j < count && first + THREAD < t.n; j++)
        tile[j][THREAD] = table_entry(PASS, first + THREAD, base + j);
    BARRIER();
    const uint32_t j = THREAD % BMX_PANEL;
    for (uint32_t r = THREAD / BMX_PANEL; r < BMX_THREADS; r += BMX_THREADS / BMX_PANEL)
        if (j < count && first + r < t.n)
            put_result(t, out, t.first_out + (uint64_t)(first + r) * t.k + base + j, tile[j][r]);
}

/* Each sweep over a row's scores finds the next few places, by insertion in registers. */
KERNEL emit_top(ARGUMENTS)
{
    const uint32_t row = BLOCK * BMX_THREADS + THREAD;
    real last_score = INFINITY;
    uint32_t last = 0;
    for (uint32_t done = 0; row < t.n && done < t.n_top; done += TOP_AT_ONCE) {
        real best[TOP_AT_ONCE];
        uint32_t index[TOP_AT_ONCE];
        UNROLL
        for (uint32_t i = 0; i < TOP_AT_ONCE; i++) {
            best[i] = NAN; /* an empty place, which any score takes */
            index[i] = 0;
        }
        for (uint32_t j = 0; j < t.k; j++) {
            const real score = SCORE(j);
            if (score > last_score || (score == last_score && j <= last) ||
                score <= best[TOP_AT_ONCE - 1])
                continue;
            UNROLL
            for (int i = TOP_AT_ONCE - 1; i >= 0; i--) {
                const int above = i > 0 ? i - 1 : 0;
                const bool lands = i == 0 || score <= best[above];
                index[i] = score <= best[i] ? index[i] : lands ? j : index[above];
                best[i] = score <= best[i] ? best[i] : lands ? score : best[above];
            }
        }
        UNROLL
        for (uint32_t i = 0; i < TOP_AT_ONCE; i++) {
            const uint64_t place = (uint64_t)row * t.n_top + done + i;
            if (done + i < t.n_top) {
                AREA(int64_t, top_indices)[place] = index[i];
                put_result(t, AREA(char, top_values), place, best[i] + AREA(real, bases)[row]);
            }
        }
        last_score = best[TOP_AT_ONCE - 1];
        last = index[TOP_AT_ONCE - 1];
    }
}
