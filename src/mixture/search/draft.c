#include "mixture/search/draft.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "mixture/model/covariance.h"
#include "mixture/model/loadings.h"

bmx_status bmx_draft_begin(bmx_draft *draft, const bmx_form_entry *form, size_t k, size_t d)
{
    *draft = (bmx_draft){0};
    const bmx_status status = bmx_model_alloc_as(form, k, d, &draft->model);
    if (status == BMX_OK)
        memset(draft->model->covariances, 0,
               bmx_covariance_count(form->layout, k, d) * sizeof(double));
    return status;
}

/* Of the part's covariance: the `whole` one, or else without its factors. */
static double entry(const bmx_draft_part *part, size_t a, size_t b, bool whole)
{
    const bmx_model *m = part->model;
    const double *covariance =
        m->covariances + bmx_covariance_offset(m->covariance, m->d, part->index);
    const double units =
        part->source ? part->source->deviations[a] * part->source->deviations[b] : 1;
    if (bmx_is_matrix(m->covariance))
        return part->scale * units * covariance[a * m->d + b];
    const bmx_mixture view = {.d = m->d, .n_factors = m->n_factors, .loadings = m->loadings};
    const double own = a == b ? covariance[a * bmx_diagonal_step(m->covariance, m->d)] : 0;
    return part->scale * units *
           (own + (whole ? bmx_loaded_covariance(&view, part->index, a, b) : 0));
}

/* Component j takes the part's loadings, if that has any. */
static void add_loadings(bmx_model *m, size_t j, const bmx_draft_part *part)
{
    const size_t count = bmx_loading_count(m);
    for (size_t i = 0; part->model->n_factors && i < count; i++)
        m->loadings[j * count + i] =
            sqrt(part->scale) * part->model->loadings[part->index * count + i];
    if (!part->model->n_factors)
        bmx_seed_loadings(m, j);
}

void bmx_draft_add(bmx_draft *draft, bmx_draft_part part)
{
    bmx_model *m = draft->model;
    const size_t j = draft->count++, d = m->d;
    const double *mean = part.model->means + part.index * d;
    double *covariance = m->covariances + bmx_covariance_offset(m->covariance, d, j);
    m->weights[j] = part.weight;
    draft->weight += part.weight;
    if (j == 0) {
        m->has_df = part.model->has_df;
        m->fixed_df = part.model->fixed_df;
    }
    if (m->has_df)
        m->df[j] = part.model->has_df ? part.model->df[part.index] : m->df[0];
    /* Running means, which leave a covariance that all the parts share exactly as it is. */
    const double fraction =
        m->covariance == BMX_TIED && draft->weight > 0 ? part.weight / draft->weight : 1;
    for (size_t a = 0; a < d; a++) {
        m->means[j * d + a] =
            part.source ? part.source->means[a] + part.source->deviations[a] * mean[a] : mean[a];
        if (m->covariance == BMX_DIAG)
            covariance[a] = entry(&part, a, a, !m->n_factors);
        else if (m->covariance == BMX_SPHERICAL)
            *covariance += (entry(&part, a, a, true) - *covariance) / (double)(a + 1);
        else
            for (size_t b = 0; b < d; b++)
                covariance[a * d + b] +=
                    fraction * (entry(&part, a, b, true) - covariance[a * d + b]);
    }
    if (m->n_factors)
        add_loadings(m, j, &part);
}

void bmx_draft_add_others(bmx_draft *draft, const bmx_model *model, size_t except, size_t nor,
                          const bmx_search_sample *source)
{
    bmx_model_copy_noise(draft->model, model);
    for (size_t j = 0; j < model->k; j++)
        if (j != except && j != nor)
            bmx_draft_add(draft, (bmx_draft_part){model, j, model->weights[j], 1, source});
}

void bmx_draft_move(bmx_draft *draft, const double *direction, double shift, double stretch)
{
    bmx_model *m = draft->model;
    const size_t j = draft->count - 1, d = m->d;
    double *covariance = m->covariances + bmx_covariance_offset(m->covariance, d, j);
    for (size_t a = 0; a < d; a++) {
        const double along = stretch * direction[a];
        m->means[j * d + a] += shift * direction[a];
        for (size_t b = 0; m->covariance == BMX_FULL && b < d; b++)
            covariance[a * d + b] += stretch * (direction[a] * direction[b]);
        if (m->covariance == BMX_DIAG && (stretch > 0 || !m->n_factors))
            covariance[a] += along * direction[a];
        if (m->covariance == BMX_SPHERICAL)
            *covariance += along * direction[a] / (double)d;
    }
}

void bmx_draft_add_merged(bmx_draft *draft, const bmx_model *from, size_t i, size_t j,
                          double *apart)
{
    const size_t d = from->d, count = bmx_covariance_count(from->covariance, 1, d);
    const double weight = from->weights[i] + from->weights[j];
    const double fraction = weight > 0 ? from->weights[j] / weight : 0;
    double *covariance =
        draft->model->covariances + bmx_covariance_offset(from->covariance, d, draft->count);
    const double *other = from->covariances + bmx_covariance_offset(from->covariance, d, j);
    bmx_draft_add(draft, (bmx_draft_part){from, i, weight, 1, NULL});
    for (size_t c = 0; from->covariance != BMX_TIED && c < count; c++)
        covariance[c] += fraction * (other[c] - covariance[c]);
    for (size_t a = 0; a < d; a++)
        apart[a] = from->means[j * d + a] - from->means[i * d + a];
    bmx_draft_move(draft, apart, fraction, fraction * (1 - fraction));
}

bmx_status bmx_draft_finish(bmx_draft *draft, bmx_model **model)
{
    bmx_model *m = draft->model;
    while (draft->count > 0 && draft->count < m->k)
        bmx_draft_add(draft, (bmx_draft_part){m, 0, 0, 1, NULL});
    double *scratch = bmx_alloc(bmx_covariance_scratch(m), sizeof *scratch);
    const bmx_status status = scratch ? BMX_OK : bmx_fail_memory("the start");
    const bool sound = scratch && draft->count > 0 && bmx_model_complete(m, scratch);
    free(scratch);
    if (!sound)
        bmx_model_free(m);
    *model = sound ? m : NULL;
    return status;
}

bmx_status bmx_recast(const bmx_model *from, const bmx_form_entry *form, size_t k,
                      const bmx_search_sample *source, bmx_model **model)
{
    bmx_draft draft;
    const bmx_status status = bmx_draft_begin(&draft, form, k, from->d);
    if (status != BMX_OK)
        return status;
    bmx_draft_add_others(&draft, from, SIZE_MAX, SIZE_MAX, source);
    return bmx_draft_finish(&draft, model);
}

/* Weights that agree in float32 tie, and the first column in which the means differ decides. */
static int compare_parts(const void *first, const void *second)
{
    const bmx_draft_part *a = first, *b = second;
    const size_t d = a->model->d;
    const double *x = a->model->means + a->index * d, *y = a->model->means + b->index * d;
    if ((float)a->weight != (float)b->weight)
        return a->weight > b->weight ? -1 : 1;
    for (size_t c = 0; c < d; c++)
        if (x[c] != y[c])
            return x[c] < y[c] ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

bmx_status bmx_sort_components(bmx_model **model)
{
    return bmx_sort_marked(model, NULL);
}

bmx_status bmx_sort_marked(bmx_model **model, uint8_t *marks)
{
    const bmx_model *from = *model;
    const size_t d = from->d, size = bmx_covariance_count(from->covariance, 1, d) * sizeof(double);
    bmx_model *to = NULL;
    bmx_draft_part *parts = bmx_alloc(from->k, sizeof *parts + 1);
    const uint8_t *unsorted = parts && marks ? memcpy(parts + from->k, marks, from->k) : NULL;
    const bmx_status status = parts ? bmx_model_copy(from, &to) : bmx_fail_memory("the model");
    for (size_t j = 0; status == BMX_OK && j < from->k; j++)
        parts[j] = (bmx_draft_part){from, j, from->weights[j], 1, NULL};
    if (status == BMX_OK)
        qsort(parts, from->k, sizeof *parts, compare_parts);
    for (size_t j = 0; status == BMX_OK && j < from->k; j++) {
        const size_t i = parts[j].index, here = bmx_covariance_offset(from->covariance, d, j),
                     there = bmx_covariance_offset(from->covariance, d, i);
        if (unsorted)
            marks[j] = unsorted[i];
        to->weights[j] = from->weights[i];
        to->df[j] = from->has_df ? from->df[i] : 0;
        to->log_dets[j] = from->log_dets[i];
        to->condition_numbers[j] = from->condition_numbers[i];
        memcpy(to->means + j * d, from->means + i * d, d * sizeof(double));
        memcpy(to->covariances + here, from->covariances + there, size);
        memcpy(to->factors + here, from->factors + there, size);
        bmx_copy_loadings(from, i, to, j);
    }
    if (status == BMX_OK) {
        bmx_model_derive(to);
        bmx_model_swap(model, &to);
    }
    bmx_model_free(to);
    free(parts);
    return status;
}
