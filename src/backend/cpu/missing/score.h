/* Scoring a chunk's rows by the marginals of their observed columns. */
#ifndef BMX_MISSING_SCORE_H
#define BMX_MISSING_SCORE_H

#include "backend/cpu/missing/complete.h"

/* Mixture weights whose sum is this near 1 are taken to sum to 1. */
static const double WEIGHT_SUM_SLACK = 2e-5;

#define EACH_ROW(r)                                                                                \
    UNROLL                                                                                         \
    for (size_t r = 0; (r) < TILE; (r)++)

/* The squared lengths of the rows of worker.tile, once whitened. */
INLINE void measure_tile(const plan *p, const worker *w, const group *c, vec *lengths)
{
    const size_t d = p->d, height = p->height;
    const vec *u = w->tile;
    EACH_ROW (r)
        lengths[r] = v_set(0);
    for (size_t a = 0; !p->matrix && a < d; a++)
        EACH_ROW (r)
            lengths[r] = v_fma(u[r * height + a], u[r * height + a], lengths[r]);
    for (size_t top = 0; p->matrix && top < d; top += BLOCK) {
        const vec *factor = c->factor + top * d;
        vec z[TILE][BLOCK];
        EACH_ROW (r) {
            UNROLL
            for (size_t i = 0; i < BLOCK; i++)
                z[r][i] = v_set(0);
        }
        for (size_t b = 0, end = bmx_min(top + BLOCK, d); b < end; b++) {
            EACH_ROW (r) {
                UNROLL
                for (size_t i = 0; i < BLOCK; i++)
                    z[r][i] = v_fma(factor[i * d + b], u[r * height + b], z[r][i]);
            }
        }
        EACH_ROW (r) {
            UNROLL
            for (size_t i = 0; i < BLOCK; i++)
                lengths[r] = v_fma(z[r][i], z[r][i], lengths[r]);
        }
    }
}

/* Sets group g's distances and log normalisers. */
static void score_group(const plan *p, worker *w, size_t g)
{
    const group *c = &p->groups[g];
    for (size_t at = 0; at < w->n; at += TILE) {
        for (size_t r = 0; r < TILE; r++) {
            const incomplete_row *row = &w->rows[bmx_min(at + r, w->n - 1)];
            complete(p, w, c, row, 1, w->tile + r * p->height);
            vec log_norm = p->log_norms[g] + w->block.log_correction;
            /* With nothing observed, what is left is rounding, or an offset that was given. */
            if (row->n_missing == p->d)
                log_norm = v_select(log_norm * log_norm < 1e-14, v_set(0), log_norm);
            w->log_norms[(at + r) * p->n_groups + g] = log_norm;
        }
        vec lengths[TILE];
        measure_tile(p, w, c, lengths);
        EACH_ROW (r)
            w->distances[(at + r) * p->n_groups + g] = lengths[r];
    }
}

/* The squared distance of a row so far from component j that it overflowed. */
static long double far_distance(const plan *p, worker *w, const incomplete_row *row, size_t j)
{
    const group *c = &p->groups[j / LANES];
    for (double shrink = 0x1p-350;; shrink *= 0x1p-350) {
        vec lengths[TILE];
        complete(p, w, c, row, shrink, w->tile);
        measure_tile(p, w, c, lengths);
        if (isfinite(lengths[0][j % LANES]) || shrink < 0x1p-1000)
            return (long double)lengths[0][j % LANES] / shrink / shrink;
    }
}

/* The noise's log joint density at row i's observed values, or -INFINITY. */
static double log_noise_at(const plan *p, const worker *w, size_t i)
{
    const bmx_mixture *m = p->task->mixture;
    double sum = m->log_sides ? m->log_noise : -INFINITY;
    for (size_t c = 0; m->log_sides && c < w->rows[i].n_missing; c++)
        sum += m->log_sides[w->rows[i].missing[c]];
    return sum;
}

/* Has the reference rank row i's components and write its outputs. Returns its log density. */
static double finish_by_reference(const plan *p, worker *w, size_t i)
{
    const double *distances = (const double *)(w->distances + i * p->n_groups);
    bmx_row_result *r = &w->exact;
    for (size_t j = 0; j < p->k; j++)
        r->distances[j] =
            isfinite(distances[j]) ? distances[j] : far_distance(p, w, &w->rows[i], j);
    bmx_mixture marginal = *p->task->mixture;
    marginal.log_norms = (const double *)(w->log_norms + i * p->n_groups);
    marginal.log_noise = log_noise_at(p, w, i);
    const bmx_task task = {
        .rows = p->task->rows, .mixture = &marginal, .outputs = p->task->outputs};
    bmx_reference_finish(&task, w->rows[i].row, r);
    w->labels[i] = (uint32_t)r->label;
    double *resps = (double *)(w->responsibilities + i * p->n_groups);
    for (size_t j = 0; j < p->n_groups * LANES; j++)
        resps[j] = j < p->k ? exp(r->gaps[j] - r->log_sum) : 0;
    return r->best + r->log_sum;
}

/* Sets row i's label and, unless the pass is hard, its responsibilities. Returns its log density.
 */
static double normalise_row(const plan *p, worker *w, size_t i)
{
    const bmx_outputs *out = p->task->outputs;
    const size_t count = p->n_groups;
    const vec *distances = w->distances + i * count, *log_norms = w->log_norms + i * count;
    const double noise = log_noise_at(p, w, i);
    vec *resps = w->responsibilities + i * count, best = v_set(noise), probe = {0};
    w->labels[i] = UINT32_MAX; /* noise, unless a component is as likely */
    for (size_t g = 0; g < count; g++) {
        resps[g] = v_fma(distances[g], v_set(-0.5), p->log_weights[g] + log_norms[g]);
        best = v_max(best, resps[g]);
        probe += distances[g];
    }
    if (v_not_below(probe, v_set(INFINITY)) || out->log_responsibilities || out->n_top)
        return finish_by_reference(p, w, i);
    for (size_t j = 0; out->mahalanobis && j < p->k; j++)
        bmx_set_element(out->mahalanobis, p->task->rows->dtype, w->rows[i].row * p->k + j,
                        sqrt(((const double *)distances)[j]));
    UNROLL
    for (int width = LANES / 2; width > 0; width /= 2)
        best = v_max(best, v_fold(best, width));
    for (size_t g = count; g-- > 0;) {
        const unsigned tied = v_not_below(resps[g], best);
        const size_t first = g * LANES + (size_t)__builtin_ctz(tied | 1u << LANES);
        w->labels[i] = tied ? (uint32_t)first : w->labels[i];
    }
    if (p->task->pass->hard)
        return 0;
    vec sums = {0};
    for (size_t g = 0; g < count; g++)
        sums += resps[g] = v_exp(resps[g] - best);
    const double total = v_sum(sums) + (noise > -INFINITY ? exp(noise - best[0]) : 0);
    const double inverse = 1 / total;
    for (size_t g = 0; g < count; g++)
        resps[g] *= inverse;
    return best[0] + log(total);
}

/* Sets row i's responsibilities, writes its outputs, and returns its weighted log density. */
static double finish_row(const plan *p, worker *w, size_t i)
{
    const bmx_task *task = p->task;
    const bmx_outputs *out = task->outputs;
    const size_t row = w->rows[i].row;
    const bool empty = w->rows[i].n_missing == p->d;
    double density = normalise_row(p, w, i),
           *resps = (double *)(w->responsibilities + i * p->n_groups);
    if (empty && fabs(density) < WEIGHT_SUM_SLACK)
        density = 0;
    if (out->log_density)
        bmx_set_element(out->log_density, task->rows->dtype, row, density);
    if (out->labels)
        out->labels[row] = (int32_t)w->labels[i];
    for (size_t j = 0; out->responsibilities && j < p->k; j++)
        bmx_set_element(out->responsibilities, task->rows->dtype, row * p->k + j, resps[j]);
    if (task->pass->hard) {
        memset(resps, 0, p->n_groups * sizeof(vec));
        resps[w->labels[i]] = !empty;
    }
    const double weight = bmx_row_weight(task->rows, row);
    return weight > 0 ? weight * density : 0;
}

#endif
