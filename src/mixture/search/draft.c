#include "mixture/search/draft.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "mixture/model/covariance.h"

bmx_status bmx_draft_begin(bmx_draft *draft, const bmx_form_entry *form, size_t k, size_t d)
{
    *draft = (bmx_draft){0};
    const bmx_status status = bmx_model_alloc_as(form, k, d, &draft->model);
    if (status == BMX_OK)
        memset(draft->model->covariances, 0,
               bmx_covariance_count(form->layout, k, d) * sizeof(double));
    return status;
}

static double entry(const bmx_draft_part *part, size_t a, size_t b)
{
    const bmx_model *m = part->model;
    const double *covariance =
        m->covariances + bmx_covariance_offset(m->covariance, m->d, part->index);
    const double units =
        part->source ? part->source->deviations[a] * part->source->deviations[b] : 1;
    if (bmx_is_matrix(m->covariance))
        return part->scale * units * covariance[a * m->d + b];
    return a == b ? part->scale * units * covariance[a * bmx_diagonal_step(m->covariance, m->d)]
                  : 0;
}

void bmx_draft_add(bmx_draft *draft, bmx_draft_part part)
{
    bmx_model *m = draft->model;
    const size_t j = draft->count++, d = m->d;
    const double *mean = part.model->means + part.index * d;
    double *covariance = m->covariances + bmx_covariance_offset(m->covariance, d, j);
    m->weights[j] = part.weight;
    draft->weight += part.weight;
    /* Running means, which leave a covariance that all the parts share exactly as it is. */
    const double fraction =
        m->covariance == BMX_TIED && draft->weight > 0 ? part.weight / draft->weight : 1;
    for (size_t a = 0; a < d; a++) {
        m->means[j * d + a] =
            part.source ? part.source->means[a] + part.source->deviations[a] * mean[a] : mean[a];
        if (m->covariance == BMX_DIAG)
            covariance[a] = entry(&part, a, a);
        else if (m->covariance == BMX_SPHERICAL)
            *covariance += (entry(&part, a, a) - *covariance) / (double)(a + 1);
        else
            for (size_t b = 0; b < d; b++)
                covariance[a * d + b] += fraction * (entry(&part, a, b) - covariance[a * d + b]);
    }
}

void bmx_draft_add_all(bmx_draft *draft, const bmx_model *model, size_t except, double fraction,
                       const bmx_sample_rows *source)
{
    for (size_t j = 0; j < model->k; j++)
        if (j != except)
            bmx_draft_add(draft,
                          (bmx_draft_part){model, j, fraction * model->weights[j], 1, source});
}

bmx_status bmx_draft_finish(bmx_draft *draft, bmx_model **model)
{
    bmx_model *m = draft->model;
    double *scratch = bmx_alloc(bmx_covariance_scratch(m), sizeof *scratch);
    const bmx_status status = scratch ? BMX_OK : bmx_fail_memory("the start");
    const bool sound = scratch && bmx_model_complete(m, scratch);
    free(scratch);
    if (!sound)
        bmx_model_free(m);
    *model = sound ? m : NULL;
    return status;
}

bmx_status bmx_recast(const bmx_model *from, const bmx_form_entry *form,
                      const bmx_sample_rows *source, bmx_model **model)
{
    bmx_draft draft;
    const bmx_status status = bmx_draft_begin(&draft, form, from->k, from->d);
    if (status != BMX_OK)
        return status;
    bmx_draft_add_all(&draft, from, SIZE_MAX, 1, source);
    return bmx_draft_finish(&draft, model);
}
