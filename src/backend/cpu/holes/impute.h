/* The mean and variance of each hole under the whole mixture, given the rest of its row. */
#ifndef BMX_HOLES_IMPUTE_H
#define BMX_HOLES_IMPUTE_H

#include "backend/cpu/holes/score.h"

/* Values are taken about the mean of the row's likeliest component, to keep their digits. */
INLINE double origin_of(const plan *p, const worker *w, size_t i, size_t column)
{
    return p->task->mixture->means[w->labels[i] * p->d + column];
}

/* Merges a group's components into row i's running means and scatters. */
static void add_guesses(const plan *p, worker *w, const group *c, size_t i, vec share)
{
    const holed_row *row = &w->rows[i];
    const bool spread = p->task->imputation->variances != NULL;
    const double mass = v_sum(share), before = w->masses[i], total = before + mass;
    const vec parts = share / mass;
    w->masses[i] = total;
    complete(p, w, c, row, 1, w->tile);
    if (spread && p->matrix)
        invert_block(w, row->n_holes);
    double *moments = w->moments + 2 * i * p->d;
    for (size_t h = 0; h < row->n_holes; h++, moments += 2) {
        const size_t a = row->holes[h];
        vec guess = v_fma(w->tile[a], c->deviations[a], c->means[a] - origin_of(p, w, i, a));
        guess = v_select(share > 0, guess, v_set(0));
        const double mean = v_sum(parts * guess), apart = mean - moments[0];
        moments[0] += apart * (mass / total);
        if (!spread)
            continue;
        const vec own =
            p->matrix ? hole_covariance(w, row, h, h) : c->deviations[a] * c->deviations[a];
        moments[1] += v_sum(v_fma(share * (guess - mean), guess - mean, share * own)) +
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
        memset(w->moments + 2 * i * p->d, 0, 2 * w->rows[i].n_holes * sizeof(double));
    }
    for (size_t g = 0; g < p->n_groups; g++) {
        for (size_t i = 0; i < w->n; i++) {
            const vec share = w->shares[i * p->n_groups + g];
            if (v_not_below(share, v_set(BMX_LOWEST_FLOOR)))
                add_guesses(p, w, &p->groups[g], i, share);
        }
    }
    for (size_t i = 0; i < w->n; i++) {
        const holed_row *row = &w->rows[i];
        const double *moments = w->moments + 2 * i * p->d;
        for (size_t h = 0; h < row->n_holes; h++, moments += 2) {
            const size_t a = row->holes[h], target = out->targets ? out->targets[a] : a;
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
