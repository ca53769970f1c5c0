/* Completing a row: each component's mean and covariance of what is missing, given the rest.
 *
 * With P the precision and M the missing columns, the covariance is P[M][M]^-1, and the mean is
 * the point of least Mahalanobis distance. That distance is the marginal's. So m of them cost about
 * m d + m^3 / 6 operations, where factoring the observed block would cost d^3 / 6. */
#ifndef BMX_MISSING_COMPLETE_H
#define BMX_MISSING_COMPLETE_H

#include "backend/cpu/missing/plan.h"

/* A pivot this many times less than its diagonal entry has lost too many digits to cancellation. */
static const double MAX_CANCELLING = 1e4;

INLINE vec dot(const vec *a, const vec *b, size_t count)
{
    vec sums[4] = {0};
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        UNROLL
        for (size_t s = 0; s < 4; s++)
            sums[s] = v_fma(a[i + s], b[i + s], sums[s]);
    }
    for (; i < count; i++)
        sums[0] = v_fma(a[i], b[i], sums[0]);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* Takes from `v` its part along one of the orthogonal columns, and returns the multiple. */
INLINE vec project_out(const elimination *e, size_t column, size_t d, vec *v)
{
    const vec *along = e->basis + column * d, multiple = dot(along, v, d) * e->inverses[column];
    for (size_t a = 0; a < d; a++)
        v[a] = v_fma(-multiple, along[a], v[a]);
    return multiple;
}

/* Factors P[M][M] itself. False if those columns are too nearly collinear for that. */
INLINE bool eliminate_quickly(const group *c, const incomplete_row *row, size_t d, elimination *e,
                              vec *pivots, vec *scratch)
{
    const size_t m = row->n_missing;
    unsigned sound = ALL_LANES;
    for (size_t i = 0; i < m; i++) {
        const vec *given = c->precision + row->missing[i] * d;
        vec *lower = e->lower + i * m, pivot = given[row->missing[i]];
        for (size_t j = 0; j < i; j++) {
            vec entry = given[row->missing[j]];
            for (size_t q = 0; q < j; q++)
                entry = v_fma(-scratch[q], e->lower[j * m + q], entry);
            scratch[j] = entry;
            lower[j] = entry * e->inverses[j];
            pivot = v_fma(-entry, lower[j], pivot);
        }
        sound &= ~v_not_below(given[row->missing[i]], pivot * MAX_CANCELLING);
        pivots[i] = pivot;
        e->inverses[i] = 1 / pivot;
    }
    return sound == ALL_LANES;
}

/* The same by Gram-Schmidt on the factor's columns, which does not square their condition. */
static void eliminate_carefully(const group *c, const incomplete_row *row, size_t d, elimination *e,
                                vec *pivots)
{
    const size_t m = row->n_missing;
    for (size_t i = 0; i < m; i++) {
        vec *column = e->basis + i * d;
        for (size_t a = 0; a < d; a++)
            column[a] = c->factor[a * d + row->missing[i]];
        for (size_t j = 0; j < i; j++)
            e->lower[i * m + j] = project_out(e, j, d, column);
        pivots[i] = dot(column, column, d);
        e->inverses[i] = 1 / pivots[i];
    }
}

/* Pivots of a standardised precision are at least 1. */
INLINE vec log_product(const vec *pivots, size_t count)
{
    vec sum = {0}, product = v_set(1);
    for (size_t i = 0; i < count; i++) {
        if (v_not_below(product, v_set(1e100))) {
            sum += v_log(product);
            product = v_set(1);
        }
        product *= pivots[i];
    }
    return sum + v_log(product);
}

/* Sets `steps` to the inverse of L D, times the missing values' part of P u. */
INLINE void solve_forward(const plan *p, worker *w, const incomplete_row *row, const vec *u,
                          vec *steps)
{
    const elimination *e = &w->block;
    const size_t d = p->d, m = row->n_missing;
    vec *rest = w->scratch + d;
    if (e->careful) {
        for (size_t a = 0; a < d; a++)
            rest[a] = dot(e->of->factor + a * d, u, a + 1);
        for (size_t i = 0; i < m; i++)
            steps[i] = project_out(e, i, d, rest);
        return;
    }
    for (size_t i = 0; i < m; i++) {
        vec sum = dot(e->of->precision + row->missing[i] * d, u, d);
        for (size_t j = 0; j < i; j++)
            sum = v_fma(-e->lower[i * m + j], rest[j], sum);
        rest[i] = sum;
        steps[i] = sum * e->inverses[i];
    }
}

/* Fills the missing values of `u`, which arrive as 0, with their conditional means. */
INLINE void solve(const plan *p, worker *w, const incomplete_row *row, vec *u)
{
    const size_t m = row->n_missing;
    vec *steps = w->scratch;
    solve_forward(p, w, row, u, steps);
    for (size_t i = m; i-- > 0;) {
        for (size_t j = 0; j < i; j++)
            steps[j] = v_fma(-w->block.lower[i * m + j], steps[i], steps[j]);
        u[row->missing[i]] = -steps[i];
    }
}

/* solve() is linear, so a long run needs it only once for each observed column. */
static void find_slopes(const plan *p, worker *w, const incomplete_row *row)
{
    const size_t m = row->n_missing;
    vec *u = w->scratch + 2 * p->d;
    memset(w->block.slopes + (p->d - m) * m, 0, SLOPE_BLOCK * sizeof(vec));
    for (size_t a = 0, passed = 0; a < p->d; a++) {
        if (passed < m && row->missing[passed] == a) {
            passed++;
            continue;
        }
        memset(u, 0, p->d * sizeof *u);
        u[a] = v_set(1);
        solve(p, w, row, u);
        w->block.observed[a - passed] = (uint32_t)a;
        for (size_t i = 0; i < m; i++)
            w->block.slopes[(a - passed) * m + i] = u[row->missing[i]];
    }
}

/* The last block reads past its own slopes, and drops what it makes of that. */
INLINE void apply_slopes(const elimination *e, const incomplete_row *row, size_t d, vec *u)
{
    const size_t m = row->n_missing;
    for (size_t top = 0; top < m; top += SLOPE_BLOCK) {
        vec sums[SLOPE_BLOCK] = {0};
        for (size_t c = 0; c < d - m; c++) {
            const vec value = u[e->observed[c]], *slopes = e->slopes + c * m + top;
            UNROLL
            for (size_t i = 0; i < SLOPE_BLOCK; i++)
                sums[i] = v_fma(slopes[i], value, sums[i]);
        }
        UNROLL
        for (size_t i = 0; i < SLOPE_BLOCK; i++)
            if (top + i < m)
                u[row->missing[top + i]] = sums[i];
    }
}

/* Makes worker.block that of this group and row, unless it is already. */
INLINE void eliminate(const plan *p, worker *w, const group *c, const incomplete_row *row)
{
    elimination *e = &w->block;
    if (e->of == c && e->run == row->run)
        return;
    e->of = c;
    e->run = row->run;
    vec correction = {0}, *pivots = w->scratch;
    for (size_t i = 0; i < row->n_missing; i++)
        correction += c->log_widths[row->missing[i]];
    if (p->matrix) {
        e->careful = !eliminate_quickly(c, row, p->d, e, pivots, w->scratch + p->d);
        if (e->careful)
            eliminate_carefully(c, row, p->d, e, pivots);
        correction -= 0.5 * log_product(pivots, row->n_missing);
    }
    e->log_correction = correction;
    e->has_slopes = p->matrix && row->rest > 2 * p->d;
    if (e->has_slopes)
        find_slopes(p, w, row);
}

/* Sets [d] `u` to the standardised row times `shrink`, completed with conditional means. */
INLINE void complete(const plan *p, worker *w, const group *c, const incomplete_row *row,
                     double shrink, vec *restrict u)
{
    const size_t d = p->d, m = row->n_missing;
    const vec *means = c->means, *scales = c->scales;
    const double *x = row->x;
    eliminate(p, w, c, row);
    EACH_COLUMN (a, d)
        u[a] = (x[a] * shrink - means[a] * shrink) * scales[a];
    for (size_t i = 0; i < m; i++)
        u[row->missing[i]] = v_set(0);
    if (w->block.has_slopes)
        apply_slopes(&w->block, row, d, u);
    else if (p->matrix)
        solve(p, w, row, u);
}

/* After complete() with matrices, prepares for missing_covariance(): row i of worker.inverse
 * becomes column i of the inverse of L, from its diagonal on. */
INLINE void invert_block(const worker *w, size_t m)
{
    const elimination *e = &w->block;
    for (size_t i = 0; i < m; i++) {
        vec *column = w->inverse + i * m;
        column[i] = v_set(1);
        for (size_t q = i + 1; q < m; q++) {
            vec sum = {0};
            for (size_t j = i; j < q; j++)
                sum = v_fma(e->lower[q * m + j], column[j], sum);
            column[q] = -sum;
        }
    }
}

/* The conditional covariance of missing values i and j <= i, in the columns' own units. */
INLINE vec missing_covariance(const worker *w, const incomplete_row *row, size_t i, size_t j)
{
    const elimination *e = &w->block;
    const size_t m = row->n_missing;
    vec sum = {0};
    for (size_t q = i; q < m; q++)
        sum = v_fma(w->inverse[i * m + q] * e->inverses[q], w->inverse[j * m + q], sum);
    return sum * e->of->deviations[row->missing[i]] * e->of->deviations[row->missing[j]];
}

#endif
