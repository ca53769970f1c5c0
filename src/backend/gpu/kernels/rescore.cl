/* Scoring single pairs again in higher precision, where `real` overflowed or was too rough. */

#define LINES_AT_ONCE 4

FUNCTION precise exact_gap(CONTEXT, uint32_t row, uint32_t c, GLOBAL const precise *mean,
                           real shrink)
{
    const real x = plain_rows(PASS)[row * plain_stride(PASS) + c];
    return plus(to_precise(shrink * x), -shrink * mean[c]);
}

/* A row's squared distance to a component, from the parameters as the host has them, after
 * multiplying the row and the mean by `shrink`. */
FUNCTION precise exact_distance(CONTEXT, uint32_t row, uint32_t j, real shrink)
{
    GLOBAL const precise *mean = AREA(precise, exact) + (uint64_t)j * t.d;
    GLOBAL const precise *factor =
        AREA(precise, exact) + (uint64_t)t.k * t.d + (uint64_t)j * t.factor_step;
    precise q = to_precise(0);
    for (uint32_t c = 0; !t.triangular && c < t.d; c++) {
        const precise z = times(factor[c * t.diagonal_step], exact_gap(PASS, row, c, mean, shrink));
        q = plus(q, times(z, z));
    }
    /* One thread does it all, so it takes several lines of the factor at once. */
    for (uint32_t first = 0; t.triangular && first < t.d; first += LINES_AT_ONCE) {
        precise z[LINES_AT_ONCE];
        UNROLL
        for (uint32_t i = 0; i < LINES_AT_ONCE; i++)
            z[i] = to_precise(0);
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
    const precise constant_term = plus(to_precise(AREA(real, constants)[j] * shrink * shrink),
                                       to_precise(AREA(real, remainders)[j]));
    return plus(constant_term, times(to_precise(-0.5f), exact_distance(PASS, row, j, shrink)));
}

/* Whether a row can be scored again, given whether `precise` would do. If not, the host hears. */
FUNCTION bool can_rescore(CONTEXT, bool precise_enough)
{
    if (!precise_enough || !t.exact)
        *AREA(uint32_t, alarm) = 1;
    return precise_enough && t.exact;
}

/* What overflowed in float32 fits in float64. What overflowed in float64 fits once shrunk. */
FUNCTION real rescue_shrink(void)
{
    /* 2^-800, made so that a device without float64 meets no such literal. */
    real shrink = 1;
    for (uint32_t i = 0; sizeof(real) == 8 && i < 8; i++)
        shrink *= 0x1p-100f;
    return shrink;
}

/* Rescores a row whose every score overflowed, and returns the best score as its new base. */
FUNCTION precise rescue(CONTEXT, uint32_t row, uint32_t *label)
{
    precise best = to_precise(-INFINITY);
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

/* A row's log density, less the offset, from every component's exact score. */
FUNCTION precise exact_density(CONTEXT, uint32_t row)
{
    precise best = to_precise(-INFINITY);
    real sum = 0;
    UNROLL_BY(1)
    for (uint32_t j = 0; j < t.k; j++) {
        const precise score = exact_score(PASS, row, j, 1);
        const real gap = rounded(score) > -INFINITY ? rounded(plus(score, -best)) : (real)-INFINITY;
        sum = gap > 0 ? sum * exp(-gap) + 1 : sum + exp(gap);
        best = gap > 0 ? score : best;
    }
    return plus(best, to_precise(log(sum)));
}

/* Whether the rounding of this score may be past its tolerance: see bmx_rough_distance(). */
FUNCTION bool is_rough(CONTEXT, uint32_t j, real score)
{
    return score < constant_of(PASS, j) - AREA(real, limits)[j];
}
