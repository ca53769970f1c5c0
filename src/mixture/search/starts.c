#include "mixture/search/starts.h"

#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "mixture/init/start.h"
#include "mixture/m_step/max_likelihood.h"
#include "mixture/search/draft.h"

bmx_status bmx_starts_add(bmx_starts *s, bmx_model *model)
{
    bmx_status status = model && s->may_be_empty ? bmx_sort_components(&model) : BMX_OK;
    if (status == BMX_OK && model && s->count == s->capacity) {
        bmx_trial *grown = realloc(s->trials, (2 * s->capacity + 8) * sizeof *grown);
        status = grown ? BMX_OK : bmx_fail_memory("the starts");
        s->trials = grown ? grown : s->trials;
        s->capacity = grown ? 2 * s->capacity + 8 : s->capacity;
    }
    if (status != BMX_OK)
        bmx_model_free(model);
    else if (model)
        s->trials[s->count++] = bmx_trial_from(model);
    return status;
}

void bmx_starts_free(bmx_starts *s)
{
    for (size_t i = 0; i < s->count; i++)
        bmx_model_free(s->trials[i].model);
    free(s->trials);
}

/* Rows are grouped in standardised columns, so that no column's unit matters. A spherical component
 * measures distance in their own units, so its groups do too. */
static bool groups_raw_rows(const bmx_starts *s)
{
    return s->form->layout == BMX_SPHERICAL;
}

/* A start from groups of the rows. `values` holds 3 d. */
static bmx_status add_grouping(bmx_starts *s, const bmx_job *job, size_t k, bmx_seeding seeding,
                               double *values)
{
    const size_t d = s->limits->d;
    const bool raw = groups_raw_rows(s);
    const bmx_columns columns = {d, values, values + d};
    double *floors = values + 2 * d;
    for (size_t a = 0; a < d; a++) {
        const double variance = s->sample->deviations[a] * s->sample->deviations[a];
        const double unit = raw ? 1 : variance;
        columns.means[a] = raw ? s->sample->means[a] : 0;
        columns.variances[a] = s->limits->whole[0][a] / unit;
        floors[a] = bmx_limits_safe_reg(s->limits, s->form->layout).floors[a] / unit;
        floors[a] = fmax(floors[a], 1e-12 * variance / unit);
    }
    const bmx_m_step m_step = bmx_max_likelihood((bmx_reg){.floors = floors}, 0);
    /* A constraint holds in the columns' own units, so it waits for the recast. */
    const bmx_form_entry *layout = bmx_find_form(s->form->layout);
    bmx_em em = {0};
    bmx_model *model = NULL;
    bmx_status status =
        bmx_start_em(&em, job, &m_step, &columns, &(bmx_start_plan){layout, k, .seeding = seeding});
    if (status == BMX_OK)
        status = bmx_recast(em.model, s->form, s->k, raw ? NULL : s->sample, &model);
    bmx_em_close(&em);
    return status == BMX_OK ? bmx_starts_add(s, model) : status;
}

bmx_status bmx_start_afresh(bmx_starts *s, bmx_start first, size_t lloyd_steps, size_t count)
{
    static const bmx_start kinds[] = {BMX_START_RANDOM, BMX_START_KMEANS, BMX_START_RANDOM_ROWS,
                                      BMX_START_KMEANS_PP};
    const size_t d = s->limits->d;
    bmx_job job;
    double *values = bmx_alloc(3 * d, sizeof *values);
    const bmx_search_sample *from = s->sample->inliers ? s->sample->inliers : s->sample;
    bmx_status status =
        bmx_job_init(&job, groups_raw_rows(s) ? &from->rows : &from->standard, &s->compute, d);
    if (status == BMX_OK)
        status = values ? bmx_job_open(&job, true) : bmx_fail_memory("the starts");
    for (size_t i = 0; status == BMX_OK && i < count; i++) {
        const uint64_t seed = (uint64_t)(bmx_uniform(&s->random) * 0x1p52);
        const bool fewer = s->may_be_empty && i > 0;
        const bmx_seeding seeding = {i == 0  ? first
                                     : fewer ? BMX_START_KMEANS
                                             : kinds[i % 4],
                                     seed, .lloyd_steps = lloyd_steps};
        status = add_grouping(s, &job, fewer ? bmx_ceil_div(s->k, (size_t)1 << i % 3) : s->k,
                              seeding, values);
    }
    bmx_job_close(&job);
    free(values);
    return status;
}
