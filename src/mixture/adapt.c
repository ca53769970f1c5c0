/* Kaldi's MAP update, taken about the statistics' centres so that nothing cancels. */
#include "bellmix/adapt.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/sized.h"
#include "mixture/accumulate.h"
#include "mixture/spread.h"

static const bmx_adapt_options DEFAULTS = {.update = BMX_ADAPT_WEIGHTS | BMX_ADAPT_MEANS,
                                           .tau_weights = 10,
                                           .tau_means = 10,
                                           .tau_covariances = 50};

void bmx_adapt_options_init(bmx_adapt_options *options, size_t size)
{
    bmx_fill_defaults(options, size, &DEFAULTS, sizeof DEFAULTS);
}

static bmx_status check_options(const bmx_adapt_options *o)
{
    static const char *const names[] = {"tau_weights", "tau_means", "tau_covariances"};
    const double taus[] = {o->tau_weights, o->tau_means, o->tau_covariances};
    for (size_t i = 0; i < 3; i++)
        if (!(taus[i] >= 0 && isfinite(taus[i])))
            return bmx_fail(BMX_ERR_ARGUMENT, "%s is %g; it must be finite and not negative",
                            names[i], taus[i]);
    if (o->update > (BMX_ADAPT_WEIGHTS | BMX_ADAPT_MEANS | BMX_ADAPT_COVARIANCES))
        return bmx_fail(BMX_ERR_ARGUMENT, "update has unknown bits: %u", o->update);
    return BMX_OK;
}

/* The background model steadies every component, so few need a second pass. */
static bmx_status gather(const bmx_job *job, const bmx_model *model, const bmx_adapt_options *o,
                         bmx_stats *stats)
{
    double *held = bmx_alloc(model->k, sizeof *held);
    if (!held)
        return bmx_fail_memory("adapting");
    for (size_t j = 0; j < model->k; j++)
        held[j] = o->update & BMX_ADAPT_COVARIANCES ? fmin(o->tau_means, o->tau_covariances)
                                                    : o->tau_means;
    const bmx_mixture mixture = bmx_model_view(model);
    const bmx_status status = bmx_job_accumulate(
        job, &mixture, (bmx_accumulate_mode){.reg = model->reg, .held = held}, stats);
    free(held);
    return status;
}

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

static bmx_status move(const bmx_stats *stats, const bmx_adapt_options *o, bmx_model *m)
{
    if (o->update & BMX_ADAPT_WEIGHTS)
        move_weights(&stats->sums, o->tau_weights, m);
    for (size_t j = 0; o->update & BMX_ADAPT_MEANS && j < m->k; j++)
        if (stats->sums.counts[j] >= bmx_empty_count(stats))
            move_mean(&stats->sums, j, o->tau_means, m->means);
    return o->update & BMX_ADAPT_COVARIANCES ? move_covariances(stats, o->tau_covariances, m)
                                             : BMX_OK;
}

bmx_status bmx_adapt(const bmx_model *model, const bmx_rows *rows, const bmx_adapt_options *options,
                     const bmx_compute *compute, bmx_model **adapted)
{
    if (!model || !adapted)
        return bmx_fail(BMX_ERR_ARGUMENT, "model and adapted must not be null");
    bmx_job job;
    bmx_adapt_options o = DEFAULTS;
    bmx_stats *stats = NULL;
    bmx_model *made = NULL;
    bmx_status status = bmx_job_init_summing(&job, rows, compute, model->d);
    if (status == BMX_OK)
        status = bmx_import(&o, sizeof o, options, "bmx_adapt_options");
    if (status == BMX_OK)
        status = check_options(&o);
    if (status == BMX_OK)
        status = bmx_job_open(&job, true);
    if (status == BMX_OK)
        status = bmx_model_copy(model, &made);
    if (status == BMX_OK && job.n_positive) {
        status = bmx_stats_create(model, &stats);
        if (status == BMX_OK)
            status = gather(&job, model, &o, stats);
        if (status == BMX_OK)
            status = move(stats, &o, made);
    }
    if (status == BMX_OK) {
        bmx_model_derive(made);
        *adapted = made;
    } else {
        bmx_model_free(made);
    }
    bmx_stats_free(stats);
    bmx_job_close(&job);
    return status;
}
