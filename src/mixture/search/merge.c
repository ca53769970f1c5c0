/* Starts with one component fewer. */
#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "mixture/model/covariance.h"
#include "mixture/search/draft.h"
#include "mixture/search/moves.h"

size_t bmx_find_partner(const bmx_model *m, size_t j, double *scratch)
{
    size_t partner = j == 0;
    double most = -INFINITY;
    for (size_t i = 0; i < m->k; i++) {
        for (size_t a = 0; a < m->d; a++)
            scratch[a] = m->means[j * m->d + a] - m->means[i * m->d + a];
        const double score = m->log_weights[i] + m->log_norms[i] - bmx_whiten(m, i, scratch) / 2;
        if (i != j && score > most) {
            most = score;
            partner = i;
        }
    }
    return partner;
}

double bmx_merging_loss(const bmx_model *m, size_t i, size_t j, bmx_model *one, double *scratch)
{
    const double u = m->weights[i], v = m->weights[j];
    if (!(u > 0 && v > 0))
        return 0;
    bmx_draft draft = {.model = one};
    memset(one->covariances, 0, bmx_covariance_count(one->covariance, 1, one->d) * sizeof(double));
    bmx_draft_add_merged(&draft, m, i, j, scratch);
    if (m->covariance == BMX_TIED)
        return log1p(u * v / (u + v) * bmx_whiten(m, 0, scratch)) / 2;
    if (!bmx_covariance_factor(one, 0, scratch))
        return INFINITY;
    return ((u + v) * one->log_dets[0] - u * m->log_dets[i] - v * m->log_dets[j]) / 2;
}

static bmx_status add_merged(bmx_starts *s, const bmx_model *from, bmx_move move, double *scratch)
{
    bmx_draft draft;
    bmx_model *model = NULL;
    bmx_status status = bmx_draft_begin(&draft, s->form, s->k, from->d);
    if (status != BMX_OK)
        return status;
    bmx_draft_add_others(&draft, from, move.j, move.how, NULL);
    if (move.how != SIZE_MAX)
        bmx_draft_add_merged(&draft, from, move.j, move.how, scratch);
    status = bmx_draft_finish(&draft, &model);
    return status == BMX_OK ? bmx_starts_add(s, model) : status;
}

/* A move's `how` is the partner, or SIZE_MAX to drop the component. That is for one on so few rows
 * that its determinant says nothing, which is tried early, and for the lighter of two that choose
 * each other, which is tried late. */
bmx_status bmx_start_by_merging(bmx_starts *s, const bmx_model *from, size_t most)
{
    const size_t k = from->k;
    const double needed = 2 * s->limits->rows_needed[bmx_has_own_matrices(from->form)];
    bmx_model *one = NULL;
    bmx_move *moves = bmx_alloc(k, sizeof *moves);
    double *scratch = bmx_alloc(bmx_covariance_scratch(from) + from->d, sizeof *scratch);
    bmx_status status = moves && scratch ? bmx_model_alloc_as(from->form, 1, from->d, &one)
                                         : bmx_fail_memory("the starts");
    for (size_t j = 0; status == BMX_OK && j < k; j++) {
        const size_t i = bmx_find_partner(from, j, scratch);
        moves[j] = (bmx_move){-bmx_merging_loss(from, i, j, one, scratch), j, i};
        if (from->weights[j] * s->limits->n_rows < needed)
            moves[j] = (bmx_move){moves[j].promise / 4, j, SIZE_MAX};
        else if (i < j && moves[i].how == j)
            moves[j] = (bmx_move){moves[j].promise * 3, from->weights[i] < from->weights[j] ? i : j,
                                  SIZE_MAX};
    }
    if (status == BMX_OK)
        qsort(moves, k, sizeof *moves, bmx_compare_moves);
    for (size_t i = 0; status == BMX_OK && i < bmx_min(most, k); i++)
        status = add_merged(s, from, moves[i], scratch);
    bmx_model_free(one);
    free(scratch);
    free(moves);
    return status;
}
