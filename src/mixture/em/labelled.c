#include "mixture/em/labelled.h"

#include "core/error.h"
#include "mixture/rows/groups.h"

/* Component j as a mixture of its own. */
static bmx_mixture component_of(const bmx_mixture *m, size_t j)
{
    static const double certain = 0;
    const size_t at = bmx_covariance_offset(m->covariance, m->d, j);
    return (bmx_mixture){.covariance = m->covariance,
                         .k = 1,
                         .d = m->d,
                         .log_weights = &certain,
                         .log_norms = m->log_norms + j,
                         .means = m->means + j * m->d,
                         .covariances = m->covariances + at,
                         .factors = m->factors + at,
                         .condition_numbers = m->condition_numbers + j,
                         .df = m->df ? m->df + j : NULL,
                         .n_factors = m->n_factors,
                         .loadings = m->loadings + j * m->n_factors * m->d,
                         .projections = m->projections + j * m->n_factors * m->d};
}

bmx_status bmx_labelled_e_step(const bmx_job *job, const bmx_mixture *mixture, double variance,
                               bmx_e_step_mode mode, bmx_stats *stats)
{
    const size_t k = mixture->k, d = mixture->d;
    const bmx_job *groups = job->groups->jobs;
    if (!mode.hard && groups[k].n_positive) {
        BMX_TRY(bmx_e_step(groups + k, mixture, mode, stats));
    } else {
        bmx_clear_stats(stats);
        memcpy(stats->sums.centres, mixture->means, k * d * sizeof(double));
    }
    bmx_stats *one = NULL;
    bmx_status status =
        bmx_stats_alloc_latent(stats->sums.covariance, 1, d, stats->sums.n_latent, &one);
    for (size_t j = 0; status == BMX_OK && j < k; j++) {
        if (!groups[j].n_positive)
            continue;
        const bmx_mixture alone = component_of(mixture, j);
        status = mode.hard ? bmx_group_rows(groups + j, alone.means, variance, mode, one)
                           : bmx_e_step(groups + j, &alone, mode, one);
        one->sums.log_likelihood += groups[j].total_weight * mixture->log_weights[j];
        if (status == BMX_OK)
            status = bmx_merge_picked(stats, one, &j);
    }
    /* With responsibilities, a row is in several groups. */
    stats->n_rows = fmin(stats->n_rows, (double)job->n_positive);
    bmx_stats_free(one);
    return status;
}
