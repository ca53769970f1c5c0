/* The mean and variance of each missing value under the mixture, given the rest of its row. */
#ifndef BMX_MISSING_IMPUTE_H
#define BMX_MISSING_IMPUTE_H

#include "backend/cpu/missing/score.h"

/* Values are taken about the mean of the row's likeliest component, to keep their digits. */
INLINE double origin_of(const plan *p, const worker *w, size_t i, size_t column)
{
    return p->task->mixture->means[w->labels[i] * p->d + column];
}

/* Merges a group's components into row i's running means and scatters. */
static void add_guesses(const plan *p, worker *w, const group *c, size_t i, vec resp)
{
    const incomplete_row *row = &w->rows[i];
    const bool with_variances = p->task->imputation->variances != NULL;
    const double mass = v_sum(resp), before = w->masses[i], total = before + mass;
    const vec parts = resp / mass;
    w->masses[i] = total;
    complete(p, w, c, row, 1, w->tile);
    if (with_variances && p->matrix)
        invert_block(w, row->n_missing);
    double *moments = w->moments + 2 * i * p->d;
    for (size_t h = 0; h < row->n_missing; h++, moments += 2) {
        const size_t a = row->missing[h];
        vec guess = v_fma(w->tile[a], c->deviations[a], c->means[a] - origin_of(p, w, i, a));
        guess = v_select(resp > 0, guess, v_set(0));
        const double mean = v_sum(parts * guess), apart = mean - moments[0];
        moments[0] += apart * (mass / total);
        if (!with_variances)
            continue;
        const vec own =
            p->matrix ? missing_covariance(w, row, h, h) : c->deviations[a] * c->deviations[a];
        moments[1] += v_sum(v_fma(resp * (guess - mean), guess - mean, resp * own)) +
                      before * (mass / total) * apart * apart;
    }
}

/* Starts a row's outputs as the row itself, known for certain. */
static void echo_row(const plan *p, size_t row, const double *x)
{
    const bmx_imputation *out = p->task->imputation;
    const bmx_dtype type = p->task->rows->dtype;
    for (size_t a = 0; out->means && a < p->d; a++)
        bmx_set_element(out->means, type, row * p->d + a, x[a]);
    for (size_t a = 0; out->variances && a < p->d; a++)
        bmx_set_element(out->variances, type, row * p->d + a, 0);
}

static void impute_chunk(const plan *p, worker *w)
{
    const bmx_imputation *out = p->task->imputation;
    const bmx_dtype type = p->task->rows->dtype;
    for (size_t i = 0; i < w->n; i++) {
        w->masses[i] = 0;
        memset(w->moments + 2 * i * p->d, 0, 2 * w->rows[i].n_missing * sizeof(double));
    }
    for (size_t g = 0; g < p->n_groups; g++) {
        for (size_t i = 0; i < w->n; i++) {
            const vec resp = w->responsibilities[i * p->n_groups + g];
            if (v_not_below(resp, v_set(BMX_LOWEST_FLOOR)))
                add_guesses(p, w, &p->groups[g], i, resp);
        }
    }
    for (size_t i = 0; i < w->n; i++) {
        const incomplete_row *row = &w->rows[i];
        const double *moments = w->moments + 2 * i * p->d;
        for (size_t h = 0; h < row->n_missing; h++, moments += 2) {
            const size_t a = row->missing[h], target = out->targets ? out->targets[a] : a;
            const size_t at = row->row * out->width + target;
            if (target == BMX_NO_COLUMN)
                continue;
            if (out->means)
                bmx_set_element(out->means, type, at, origin_of(p, w, i, a) + moments[0]);
            if (out->variances)
                bmx_set_element(out->variances, type, at, moments[1] / w->masses[i]);
        }
    }
}

#endif
