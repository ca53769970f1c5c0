/* From a batch's scores to its per-row results. */

/* A rough score matters within this many nats of the peak, plus |peak| over this. */
#define NEAR_NATS 8
#define NEAR_DIVISOR 1024

#define LEAST_RIVAL_CUT 20      /* nats */
#define FARTHEST_IN_PAIRS 2e10f /* the squared distance that two floats hold to about 1e-3 */

#define SUMMED_AT_ONCE 64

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
    const real peak = find_peak(PASS, row, label, &rough);
    const real near =
        t.refines_all ? (real)-INFINITY : peak - NEAR_NATS - fabs(peak) / NEAR_DIVISOR;
    if (!(rough > near))
        return peak;
    for (uint32_t j = 0; j < t.k; j++)
        if (SCORE(j) > near && is_rough(PASS, j, SCORE(j)))
            SCORE(j) = fmax(rounded(exact_score(PASS, row, j, 1)), (real)-INFINITY);
    return find_peak(PASS, row, label, &rough);
}

/* What a score must pass, less its cut, to matter in a far row: float32's error is allowed for many
 * times. Logs and ranks show every component, so a very far row has them all as rivals. */
FUNCTION real lowest_rival(CONTEXT, real peak, real distance)
{
    return t.refines_all && distance > 4 * t.d ? (real)-INFINITY
                                               : peak - fabs(peak) / NEAR_DIVISOR - 1;
}

FUNCTION bool is_rival(CONTEXT, uint32_t row, uint32_t j, real lowest)
{
    return SCORE(j) > lowest - (t.hard ? 0 : fmax(AREA(real, cuts)[j], (real)LEAST_RIVAL_CUT));
}

/* If the row is far and its best component has rivals, scores them again and makes all its scores
 * relative to the best, which moves from the peak to the base. */
FUNCTION void rank_far_row(CONTEXT, uint32_t row, uint32_t *label, real *peak, precise *base)
{
    const real distance = 2 * (AREA(real, constants)[*label] - *peak);
    if (!(distance > t.far_for_few && *peak > -INFINITY))
        return;
    const real lowest = lowest_rival(PASS, *peak, distance);
    uint32_t rivals = 0;
    bool has_few_rows = false;
    for (uint32_t j = 0; j < t.k; j++) {
        const bool rival = is_rival(PASS, row, j, lowest);
        rivals += rival;
        has_few_rows |= rival && AREA(real, cuts)[j] > t.few_cut;
    }
    const bool far = distance > t.far || (has_few_rows && rivals <= t.few_rivals);
    if (far && rivals > t.most_rivals)
        AREA(uint32_t, alarm)[1] = 1;
    if (!far || rivals < 2 || rivals > t.most_rivals ||
        !can_rescore(PASS, HAS_FLOAT64 || distance < FARTHEST_IN_PAIRS))
        return;
    precise best = to_precise(-INFINITY);
    UNROLL_BY(1)
    for (uint32_t i = 0; i < 2 * t.k; i++) { /* one round finds the best, and one subtracts it */
        const uint32_t j = i < t.k ? i : i - t.k;
        const precise score =
            is_rival(PASS, row, j, lowest) ? exact_score(PASS, row, j, 1) : to_precise(SCORE(j));
        const real gap = rounded(plus(score, -best));
        if (i >= t.k) {
            SCORE(j) = gap;
        } else if (gap > 0) {
            best = score;
            *label = j;
        }
    }
    *base = plus(*base, best);
    *peak = 0;
}

FUNCTION real sum_below_peak(CONTEXT, uint32_t row, real peak)
{
    /* Two levels, so that many small terms are not lost beside the peak's 1. */
    real sum = 0;
    for (uint32_t first = 0; first < t.k; first += SUMMED_AT_ONCE) {
        real part = 0;
        UNROLL_BY(8)
        for (uint32_t j = first; j < min(first + SUMMED_AT_ONCE, t.k); j++)
            part += exp(SCORE(j) - peak);
        sum += part;
    }
    return sum;
}

/* Whether the offset cancels so much of the peak that its error would pass the density's tolerance.
 * The dense kernels' longer sums also err by up to 1e-6 of half the squared distance. */
FUNCTION bool offset_cancels(CONTEXT, uint32_t label, real peak, real density)
{
    const real limit = t.far + 4 * fabs(density);
    return -peak > 4 * limit ||
           (t.scores && peak < 0 && t.offset > 0 && AREA(real, constants)[label] - peak > limit);
}

/* Adds the noise to a log density, and returns how much that raises it. */
FUNCTION real join_noise(CONTEXT, precise *density)
{
    const precise noise = plus(to_precise(t.offset), to_precise(AREA(real, constants)[t.k]));
    const real gap = rounded(plus(noise, -*density)), lesser = log1p(exp(-fabs(gap)));
    if (gap > 0)
        *density = noise;
    *density = plus(*density, to_precise(lesser));
    return fmax(gap, (real)0) + lesser;
}

/* Returns the row's weighted log density. */
FUNCTION precise finish_row(CONTEXT, uint32_t row, precise weight)
{
    /* A screened batch has no table of scores, and comes with its peaks, sums and any labels.
     * Its far rows' sums are negated. */
    uint32_t label = t.scores || !t.labels ? 0 : (uint32_t)AREA(int64_t, labels)[row];
    real peak = t.scores ? settle_peak(PASS, row, &label) : AREA(real, peaks)[row];
    real sum = t.scores || (peak == -INFINITY && !t.ranks_far) ? 1 : AREA(real, norms)[row];
    precise base = to_precise(t.offset);
    if (sizeof(real) == 4 && t.ranks_far && t.scores)
        rank_far_row(PASS, row, &label, &peak, &base);
    if (peak == -INFINITY && can_rescore(PASS, HAS_FLOAT64)) {
        base = plus(base, rescue(PASS, row, &label));
        peak = 0;
    }
    if (t.scores && !t.hard && peak > -INFINITY)
        sum = sum_below_peak(PASS, row, peak);

    const real log_sum = log(fabs(sum));
    precise density = plus(base, plus(to_precise(peak), to_precise(log_sum)));
    if (sizeof(real) == 4 && !t.hard && offset_cancels(PASS, label, peak, rounded(density)) &&
        can_rescore(PASS, true))
        density = plus(to_precise(t.offset), exact_density(PASS, row));
    real norm = t.partials ? rounded(weight) / sum : log_sum;
    int64_t likeliest = label;
    if (t.noisy) {
        /* The best component's responsibility is exp(-rise) / sum, and the noise's 1 - exp(-rise).
         */
        const real rise = join_noise(PASS, &density);
        norm = t.partials ? norm * exp(-rise) : norm + rise;
        likeliest = rise > log1p(1 / sum) ? -1 : likeliest;
    }
    AREA(real, peaks)[row] = peak;
    AREA(real, norms)[row] = norm;
    if (t.labels)
        AREA(int64_t, labels)[row] = likeliest;
    if (t.bases)
        AREA(real, bases)[row] = rounded(base);
    if (t.densities)
        put_result(t, AREA(char, densities), row, rounded(density));
    return t.weighted && rounded(weight) == 0 ? to_precise(0) : times(weight, density);
}

/* The whole block finishes these BMX_THREADS rows. `room` is as for fold(). */
FUNCTION void finish_block(CONTEXT, GLOBAL const precise *weights, LOCAL precise *room,
                           uint32_t block)
{
    const uint32_t row = block * BMX_THREADS + THREAD;
    precise term = to_precise(0);
    if (row < t.n)
        term = finish_row(PASS, row, t.weighted ? weights[stored_row(PASS, row)] : to_precise(1));
    else
        AREA(real, peaks)[row] = 0; /* sums read whole quads */
    term = fold(room, term, 1);
    if (THREAD == 0)
        AREA(precise, likelihoods)[block] = term;
}

KERNEL_FITTING(12) finish_rows(ARGUMENTS)
{
    SHARED precise room[BMX_THREADS];
    /* Backwards, since the scores written last are the ones still in cache. */
    finish_block(PASS, weights, room, ceil_div(t.n, BMX_THREADS) - 1 - BLOCK);
}
