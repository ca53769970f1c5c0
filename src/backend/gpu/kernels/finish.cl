/* From a batch's scores to its per-row results. */

#define SCORE(j) AREA(real, scores)[(uint64_t)(j)*t.pitch + row]
#define TOP_AT_ONCE 8
#define LINES_AT_ONCE 4

FUNCTION precise exact_gap(CONTEXT, uint32_t row, uint32_t c, GLOBAL const precise *mean,
                           real shrink)
{
    return plus(widen(shrink * element(PASS, row, c)), -shrink * mean[c]);
}

/* A row's squared distance to a component, from the parameters as the host has them, after
 * multiplying the row and the mean by `shrink`. */
FUNCTION precise exact_distance(CONTEXT, uint32_t row, uint32_t j, real shrink)
{
    GLOBAL const precise *mean = AREA(precise, exact) + (uint64_t)j * t.d;
    GLOBAL const precise *factor =
        AREA(precise, exact) + (uint64_t)t.k * t.d + (uint64_t)j * t.factor_step;
    precise q = widen(0);
    for (uint32_t c = 0; !t.triangular && c < t.d; c++) {
        const precise z = times(factor[c * t.diagonal_step], exact_gap(PASS, row, c, mean, shrink));
        q = plus(q, times(z, z));
    }
    /* One thread does it all, so it takes several lines of the factor at once. */
    for (uint32_t first = 0; t.triangular && first < t.d; first += LINES_AT_ONCE) {
        precise z[LINES_AT_ONCE];
        UNROLL
        for (uint32_t i = 0; i < LINES_AT_ONCE; i++)
            z[i] = widen(0);
        UNROLL_BY(2)
        for (uint32_t c = 0; c < min(first + LINES_AT_ONCE, t.d); c++) {
            const precise e = exact_gap(PASS, row, c, mean, shrink);
            UNROLL
            for (uint32_t i = 0; i < LINES_AT_ONCE; i++)
                z[i] = plus(z[i], times(factor[min(first + i, t.d - 1) * t.d + c], e));
        }
        UNROLL
        for (uint32_t i = 0; i < LINES_AT_ONCE; i++)
            q = first + i < t.d ? plus(q, times(z[i], z[i])) : q;
    }
    return q;
}

FUNCTION precise exact_score(CONTEXT, uint32_t row, uint32_t j, real shrink)
{
    return plus(widen(AREA(real, constants)[j] * shrink * shrink),
                times(widen(-0.5f), exact_distance(PASS, row, j, shrink)));
}

/* Whether a row that overflowed can be scored again. If not, the host hears of it. */
FUNCTION bool can_rescue(CONTEXT)
{
    if (!HAS_FLOAT64 || !t.exact)
        *AREA(uint32_t, alarm) = 1;
    return HAS_FLOAT64 && t.exact;
}

/* What overflowed in float32 fits in float64. What overflowed in float64 fits once shrunk. */
FUNCTION real rescue_shrink(void)
{
    real shrink = 1;
    for (uint32_t i = 0; sizeof(real) == 8 && i < 8; i++)
        shrink *= 0x1p-100f;
    return shrink;
}

/* Rescores a row whose every score overflowed, and returns the best score as its new base. */
FUNCTION precise rescue(CONTEXT, uint32_t row, uint32_t *label)
{
    precise best = widen(-INFINITY);
#if HAS_FLOAT64
    const real shrink = rescue_shrink();
    for (uint32_t j = 0; j < t.k; j++) {
        const precise score = exact_score(PASS, row, j, shrink);
        *label = score > best ? j : *label;
        best = fmax(best, score);
    }
    for (uint32_t j = 0; t.scores && j < t.k; j++)
        SCORE(j) = rounded((exact_score(PASS, row, j, shrink) - best) / shrink / shrink);
    best = best / shrink / shrink;
#endif
    return best;
}

FUNCTION bool is_rough(CONTEXT, uint32_t j, real score)
{
    return score < constant_of(PASS, j) - AREA(real, limits)[j];
}

/* Returns a row's highest score, and sets `rough` to the highest that is rough. */
FUNCTION real find_peak(CONTEXT, uint32_t row, uint32_t *label, real *rough)
{
    real peak = -INFINITY;
    UNROLL_BY(8)
    for (uint32_t j = 0; j < t.k; j++) {
        const real score = SCORE(j);
        *label = score > peak ? j : *label;
        peak = fmax(peak, score);
        if (t.limits && is_rough(PASS, j, score))
            *rough = fmax(*rough, score);
    }
    return peak;
}

/* The same, after rescoring the rough scores that are near enough to the top to matter. */
FUNCTION real settle_peak(CONTEXT, uint32_t row, uint32_t *label)
{
    real rough = -INFINITY;
    const real peak = find_peak(PASS, row, label, &rough),
               near = t.refines_all ? (real)-INFINITY : peak - 8 - fabs(peak) / 1024;
    if (!(rough > near))
        return peak;
    for (uint32_t j = 0; j < t.k; j++)
        if (SCORE(j) > near && is_rough(PASS, j, SCORE(j)))
            SCORE(j) = fmax(rounded(exact_score(PASS, row, j, 1)), (real)-INFINITY);
    return find_peak(PASS, row, label, &rough);
}

FUNCTION real sum_below_peak(CONTEXT, uint32_t row, real peak)
{
    /* Two levels, so that many small terms are not lost beside the peak's 1. */
    real sum = 0;
    for (uint32_t first = 0; first < t.k; first += 64) {
        real part = 0;
        UNROLL_BY(8)
        for (uint32_t j = first; j < min(first + 64, t.k); j++)
            part += exp(SCORE(j) - peak);
        sum += part;
    }
    return sum;
}

/* Returns the row's share of the log-likelihood. */
FUNCTION precise finish_row(CONTEXT, uint32_t row, precise weight)
{
    /* A screened batch has no table of scores, and comes with its peaks, sums and any labels. */
    uint32_t label = t.scores || !t.labels ? 0 : (uint32_t)AREA(int64_t, labels)[row];
    real peak = t.scores ? settle_peak(PASS, row, &label) : AREA(real, peaks)[row];
    real sum = t.scores || peak == -INFINITY ? 1 : AREA(real, norms)[row];
    precise base = widen(t.offset);
    if (peak == -INFINITY && can_rescue(PASS)) {
        base = plus(base, rescue(PASS, row, &label));
        peak = 0;
    }
    if (t.scores && !t.hard && peak > -INFINITY)
        sum = sum_below_peak(PASS, row, peak);

    const real log_sum = log(sum);
    const precise density = plus(base, plus(widen(peak), widen(log_sum)));
    AREA(real, peaks)[row] = peak;
    AREA(real, norms)[row] = t.partials ? rounded(weight) / sum : log_sum;
    if (t.labels)
        AREA(int64_t, labels)[row] = label;
    if (t.bases)
        AREA(real, bases)[row] = rounded(base);
    if (t.densities)
        put_result(t, AREA(char, densities), row, rounded(density));
    return t.weighted && rounded(weight) == 0 ? widen(0) : times(weight, density);
}

KERNEL_FITTING(12) finish_rows(ARGUMENTS)
{
    SHARED precise room[BMX_THREADS];
    /* Backwards, since the scores written last are the ones still in cache. */
    const uint32_t block = ceil_div(t.n, BMX_THREADS) - 1 - BLOCK,
                   row = block * BMX_THREADS + THREAD;
    precise share = widen(0);
    if (row < t.n)
        share = finish_row(PASS, row, t.weighted ? weights[t.first_weight + row] : widen(1));
    else
        AREA(real, peaks)[row] = 0; /* sums read whole quads */
    share = fold(room, share, 1);
    if (THREAD == 0)
        AREA(precise, likelihoods)[block] = share;
}

FUNCTION real table_entry(CONTEXT, uint32_t row, uint32_t j)
{
    const real score = SCORE(j);
    if (t.emit == BMX_EMIT_JOINTS)
        return score + AREA(real, bases)[row];
    if (t.emit != BMX_EMIT_DISTANCES) {
        const real log_share = score - AREA(real, peaks)[row] - AREA(real, norms)[row];
        return t.emit == BMX_EMIT_LOGS ? log_share : exp(log_share);
    }
    if (score == -INFINITY && can_rescue(PASS))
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
