/* Three starts race. The first is the blind model, with its components renumbered to suit the
 * labels, which is best where those are few. In the second, a labelled component is the Gaussian of
 * its rows. In the third it has their mean and the whole table's variances, since a few rows give a
 * covariance that no other row would join. */
#include "mixture/search/labels.h"

#include "core/assignment.h"
#include "core/error.h"
#include "core/memory.h"
#include "mixture/em/e_step.h"
#include "mixture/init/start.h"
#include "mixture/m_step/max_likelihood.h"
#include "mixture/rows/groups.h"
#include "mixture/search/draft.h"
#include "mixture/search/race.h"

enum { N_STARTS = 3 };

/* Sets [k] `places` to the blind component that suits each label, for the most agreement in all. */
static bmx_status match(const bmx_groups *groups, const bmx_model *blind, size_t *places)
{
    const size_t k = blind->k;
    const bmx_mixture mixture = bmx_model_view(blind);
    BMX_OWNED double *costs = bmx_alloc_zero(bmx_mul(k, k), sizeof *costs);
    bmx_stats *stats = NULL;
    bmx_status status = costs ? bmx_stats_create(blind, &stats) : bmx_fail_memory("the start");
    for (size_t j = 0; status == BMX_OK && j < k; j++) {
        if (!groups->jobs[j].n_positive)
            continue;
        status = bmx_e_step(groups->jobs + j, &mixture, (bmx_e_step_mode){0}, stats);
        for (size_t c = 0; c < k; c++)
            costs[j * k + c] = -bmx_count_of(&stats->sums, c);
    }
    bmx_stats_free(stats);
    return status == BMX_OK ? bmx_assign(costs, k, places) : status;
}

/* The Gaussians of the groups' rows. With `broad`, they have the columns' variances. Close `em`
 * whatever this returns. */
static bmx_status estimate(const bmx_track *track, const bmx_columns *columns,
                           const bmx_form_entry *form, bool broad, bmx_em *em)
{
    const size_t k = track->job->groups->k, d = columns->d;
    bmx_start_plan plan = {broad ? bmx_find_form(BMX_DIAG) : form, .k = k};
    const bmx_m_step m_step =
        bmx_max_likelihood(bmx_limits_safe_reg(track->limits, plan.form->layout), 0);
    BMX_OWNED double *variances = bmx_alloc(k * d, sizeof *variances);
    if (!variances)
        return bmx_fail_memory("the start");
    for (size_t i = 0; i < k * d; i++)
        variances[i] = fmax(columns->variances[i % d] + m_step.reg.floors[i % d], DBL_MIN);
    plan.given.spread = broad ? variances : NULL;
    return bmx_start_em(em, track->job, &m_step, columns, &plan);
}

/* Takes the components that have labelled rows from `known`, unless that is null. */
static bmx_status assemble(const bmx_groups *groups, const bmx_model *blind, const size_t *places,
                           const bmx_model *known, bmx_model **model)
{
    bmx_draft draft;
    BMX_TRY(bmx_draft_begin(&draft, blind->form, blind->k, blind->d));
    for (size_t j = 0; j < blind->k; j++) {
        const bool is_known = known && groups->jobs[j].n_positive;
        const double weight = known ? 1 : blind->weights[places[j]];
        bmx_draft_add(&draft, (bmx_draft_part){is_known ? known : blind, is_known ? j : places[j],
                                               weight, 1, NULL});
    }
    return bmx_draft_finish(&draft, model);
}

bmx_status bmx_heed_labels(const bmx_track *track, const bmx_columns *columns, bmx_model **model)
{
    const bmx_groups *groups = track->job->groups;
    BMX_OWNED size_t *places = bmx_alloc(groups->k, sizeof *places);
    bmx_status status = places ? match(groups, *model, places) : bmx_fail_memory("the start");
    bmx_trial trials[N_STARTS], best = bmx_trial_from(NULL);
    size_t count = 0;
    for (size_t i = 0; status == BMX_OK && i < N_STARTS; i++) {
        BMX_SCOPED(bmx_em_close) bmx_em em = {0};
        bmx_model *start = NULL;
        if (i > 0)
            status = estimate(track, columns, (*model)->form, i == 2, &em);
        if (status == BMX_OK)
            status = assemble(groups, *model, places, em.model, &start);
        if (start)
            trials[count++] = bmx_trial_from(start);
    }
    bmx_race_rules rules = {*track, .margin = track->stopping.remaining, .heat = 4,
                            .finalists = N_STARTS, .hope = BMX_USUAL_HOPE};
    if (status == BMX_OK)
        status = bmx_race(&rules, trials, count, &best);
    if (status == BMX_OK && best.model)
        bmx_model_swap(model, &best.model);
    bmx_model_free(best.model);
    for (size_t i = 0; i < count; i++)
        bmx_model_free(trials[i].model);
    return status;
}
