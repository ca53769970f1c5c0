/* Kaldi's MAP update, taken about the statistics' centres so that nothing cancels. */
#include "mixture/m_step/map.h"

#include <math.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "mixture/model/covariance.h"

static void move_weights(const bmx_sums *sums, double tau, bmx_model *m)
{
    double total = tau;
    for (size_t j = 0; j < m->k; j++)
        total += sums->counts[j];
    for (size_t j = 0; j < m->k; j++)
        m->weights[j] = (sums->counts[j] + tau * m->weights[j]) / total;
}

static void move_mean(const bmx_sums *sums, size_t j, double tau, double *means)
{
    const double count = sums->counts[j];
    for (size_t i = j * sums->d; i < (j + 1) * sums->d; i++)
        means[i] += (sums->first[i] + count * (sums->centres[i] - means[i])) / (count + tau);
}

/* Blends covariance j with second moments about the new means. */
static bmx_status move_covariance(const bmx_sums *sums, size_t j, double count, double tau,
                                  bmx_model *m, double *scratch)
{
    const size_t d = m->d;
    const double *second = bmx_second(sums, j), kept = tau / (count + tau);
    double *covariance = m->covariances + bmx_covariance_offset(m->covariance, d, j), trace = 0;
    for (size_t a = 0; a < d; a++) {
        if (m->covariance == BMX_DIAG)
            covariance[a] = second[a] / (count + tau) + kept * covariance[a];
        if (m->covariance == BMX_SPHERICAL)
            trace += second[a];
        for (size_t b = 0; bmx_is_matrix(m->covariance) && b <= a; b++)
            covariance[b * d + a] = covariance[a * d + b] =
                second[a * d + b] / (count + tau) + kept * covariance[a * d + b];
    }
    if (m->covariance == BMX_SPHERICAL)
        *covariance = trace / (double)d / (count + tau) + kept * *covariance;
    if (bmx_covariance_factor(m, j, scratch))
        return BMX_OK;
    return bmx_fail(BMX_ERR_NOT_POSITIVE_DEFINITE,
                    "the adapted covariance of component %zu, which has %.3g rows, is not positive "
                    "definite; raise tau_covariances",
                    j, count);
}

static bmx_status move_covariances(const bmx_stats *stats, double tau, bmx_model *m)
{
    bmx_stats *about_means = NULL;
    double *scratch = bmx_alloc(bmx_covariance_scratch(m), sizeof *scratch);
    bmx_status status = scratch ? bmx_stats_create(m, &about_means) : bmx_fail_memory("adapting");
    if (status == BMX_OK) {
        memcpy(about_means->sums.centres, m->means, m->k * m->d * sizeof *m->means);
        status = bmx_sums_add(&about_means->sums, &stats->sums);
    }
    for (size_t j = 0; status == BMX_OK && j < bmx_n_covariances(m); j++) {
        const double count =
            m->covariance == BMX_TIED ? stats->total_weight : stats->sums.counts[j];
        if (count >= bmx_empty_count(stats))
            status = move_covariance(&about_means->sums, j, count, tau, m, scratch);
    }
    bmx_stats_free(about_means);
    free(scratch);
    return status;
}

static bmx_status estimate(const bmx_m_step *self, bmx_step *step)
{
    const bmx_adapt_options *o = self->state;
    const bmx_stats *stats = step->stats;
    bmx_model *m = step->next;
    bmx_model_assign(m, step->model);
    memset(step->conditions, 0, m->k);
    if (o->update & BMX_ADAPT_WEIGHTS)
        move_weights(&stats->sums, o->tau_weights, m);
    for (size_t j = 0; o->update & BMX_ADAPT_MEANS && j < m->k; j++)
        if (stats->sums.counts[j] >= bmx_empty_count(stats))
            move_mean(&stats->sums, j, o->tau_means, m->means);
    const bmx_status status =
        o->update & BMX_ADAPT_COVARIANCES ? move_covariances(stats, o->tau_covariances, m) : BMX_OK;
    bmx_model_derive(m);
    step->objective = stats->sums.log_likelihood / stats->total_weight;
    return status;
}

bmx_m_step bmx_map(const bmx_adapt_options *o, const bmx_model *background, double *counts)
{
    for (size_t j = 0; j < background->k; j++)
        counts[j] = o->update & BMX_ADAPT_COVARIANCES ? fmin(o->tau_means, o->tau_covariances)
                                                      : o->tau_means;
    return (bmx_m_step){.estimate = estimate,
                        .reg.added = background->reg,
                        .pseudo_counts.history_counts = counts,
                        .state = o};
}
