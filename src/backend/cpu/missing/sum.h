/* The statistics that a chunk's rows are expected to have, given their observed columns. */
#ifndef BMX_MISSING_SUM_H
#define BMX_MISSING_SUM_H

#include "backend/cpu/missing/score.h"

/* Adds the outer products of the first `count` rows of worker.tile to worker.second. */
static void add_outer_products(const plan *p, const worker *w, size_t count)
{
    const size_t height = p->height;
    for (size_t top = 0; top < p->d; top += BLOCK) {
        for (size_t left = 0; left < bmx_min(top + BLOCK, p->d); left += TILE) {
            vec *second = w->second + top * height + left, sums[TILE][BLOCK];
            EACH_ROW (b) {
                UNROLL
                for (size_t a = 0; a < BLOCK; a++)
                    sums[b][a] = second[a * height + b];
            }
            for (const vec *e = w->tile; e < w->tile + count * height; e += height) {
                EACH_ROW (b) {
                    UNROLL
                    for (size_t a = 0; a < BLOCK; a++)
                        sums[b][a] = v_fma(e[top + a], e[left + b], sums[b][a]);
                }
            }
            EACH_ROW (b) {
                UNROLL
                for (size_t a = 0; a < BLOCK; a++)
                    second[a * height + b] = sums[b][a];
            }
        }
    }
}

/* Adds the conditional covariance of a run's missing values, times `mass`, the sum of its rows'
 * responsibilities. worker.block must be the run's. */
static void add_uncertainty(const plan *p, const worker *w, const group *c,
                            const incomplete_row *row, vec mass)
{
    const size_t m = row->n_missing, pitch = p->sums_matrix ? p->height : 0;
    const bool joint = p->matrix && !p->task->pass->hard;
    if (joint)
        invert_block(w, m);
    for (size_t i = 0; i < m; i++) {
        const size_t a = row->missing[i];
        vec *line = w->second + a * pitch;
        if (p->task->pass->hard)
            w->absent[a] += mass;
        else if (!joint)
            line[a] += mass * c->deviations[a] * c->deviations[a];
        for (size_t j = p->sums_matrix ? 0 : i; joint && j <= i; j++)
            line[row->missing[j]] += mass * missing_covariance(w, row, i, j);
    }
}

/* Sets [d] `e` to the completed row less the centres. */
INLINE void centre_row(const plan *p, worker *w, const group *c, const incomplete_row *row,
                       vec *restrict e)
{
    const bool hard = p->task->pass->hard, joint = p->matrix && !hard;
    const size_t d = p->d, m = row->n_missing;
    const vec *centres = w->centres;
    const double *x = row->x;
    vec *filled = w->scratch;
    if (joint)
        complete(p, w, c, row, 1, e);
    for (size_t i = 0; i < m; i++) {
        const size_t a = row->missing[i];
        filled[i] = hard ? v_set(0) : c->means[a] - centres[a];
        if (joint)
            filled[i] = v_fma(e[a], c->deviations[a], filled[i]);
    }
    EACH_COLUMN (a, d)
        e[a] = x[a] - centres[a];
    for (size_t i = 0; i < m; i++)
        e[row->missing[i]] = filled[i];
}

/* Adds a centred row. Outer products wait for a batch, and `e` is scaled for them. */
INLINE void add_row(const plan *p, const worker *w, vec resp, vec *restrict e)
{
    vec *restrict first = w->first, *restrict second = w->second;
    const size_t d = p->d;
    if (p->sums_matrix) {
        const vec root = v_sqrt(resp);
        EACH_COLUMN (a, d) {
            first[a] = v_fma(resp, e[a], first[a]);
            e[a] *= root;
        }
        return;
    }
    EACH_COLUMN (a, d) {
        const vec weighted = resp * e[a];
        first[a] += weighted;
        second[a] = v_fma(weighted, e[a], second[a]);
    }
}

/* Fills the worker's sums for group g, and returns the counts. */
static vec sum_group(const plan *p, worker *w, size_t g)
{
    const bmx_task *task = p->task;
    const group *c = &p->groups[g];
    const vec floors = task->pass->hard ? v_set(1) : across(p, g, task->pass->floors, 1);
    const incomplete_row *leader = NULL; /* of the run that `mass` belongs to */
    vec counts = {0}, mass = {0};
    size_t waiting = 0;
    for (size_t i = 0; i < w->n; i++) {
        const incomplete_row *row = &w->rows[i];
        const double weight = bmx_row_weight(task->rows, row->row);
        vec resp = w->responsibilities[i * p->n_groups + g], *e = w->tile + waiting * p->height;
        if (weight == 0 || !v_not_below(resp, floors))
            continue;
        resp = v_select(resp >= floors, resp * weight, v_set(0));
        if (leader && leader->run != row->run) {
            add_uncertainty(p, w, c, leader, mass);
            counts += mass;
            mass = v_set(0);
        }
        leader = row;
        mass += resp;
        centre_row(p, w, c, row, e);
        add_row(p, w, resp, e);
        if (p->sums_matrix && ++waiting == BATCH) {
            add_outer_products(p, w, waiting);
            waiting = 0;
        }
    }
    if (leader)
        add_uncertainty(p, w, c, leader, mass);
    if (waiting)
        add_outer_products(p, w, waiting);
    return counts + mass;
}

static void deposit_second(const plan *p, const worker *w, size_t lane, double *second)
{
    for (size_t a = 0; a < p->d; a++) {
        if (!p->sums_matrix)
            second[a] += w->second[a][lane];
        for (size_t b = 0; p->sums_matrix && b <= a; b++)
            second[a * p->d + b] += w->second[a * p->height + b][lane];
    }
}

/* Tied second moments gather over the groups, and go in with the last. */
static void sum_chunk(const plan *p, worker *w, size_t chunk)
{
    const bmx_sums *sums = p->task->sums;
    const size_t d = p->d;
    const bool tied = sums->covariance == BMX_TIED;
    double *absent = p->task->pass->absent;
    memset(w->tile, 0, (p->sums_matrix ? BATCH : TILE) * p->height * sizeof(vec));
    for (size_t g = 0; g < p->n_groups; g++) {
        for (size_t a = 0; a < d; a++) {
            w->centres[a] = across(p, g, sums->centres + a, d);
            w->first[a] = w->absent[a] = v_set(0);
        }
        if (!tied || g == 0)
            memset(w->second, 0, (p->sums_matrix ? p->height * p->height : d) * sizeof(vec));
        const vec counts = sum_group(p, w, g);

        bmx_await_turn(p->task, g, chunk);
        for (size_t lane = 0, j = g * LANES; lane < LANES; lane++, j++) {
            if (tied ? g + 1 == p->n_groups : counts[lane] > 0)
                deposit_second(p, w, lane, bmx_second(sums, j));
            if (!(counts[lane] > 0))
                continue;
            sums->counts[j] += counts[lane];
            for (size_t a = 0; a < d; a++)
                sums->first[j * d + a] += w->first[a][lane];
            for (size_t a = 0; absent && a < d; a++)
                absent[j * d + a] += w->absent[a][lane];
        }
        bmx_end_turn(p->task, g, chunk);
    }
}

#endif
