#include "mixture/search/trial.h"

#include "core/memory.h"
#include "core/threads.h"
#include "mixture/em/accelerate.h"
#include "mixture/m_step/max_likelihood.h"

enum { DOUBT_STEPS = 30 };

double bmx_pass_cost(const bmx_form_entry *form, size_t k, size_t d, size_t n)
{
    const bmx_covariance layout = form->layout;
    const size_t q = bmx_n_factors(form);
    const double matrices = layout == BMX_FULL ? (double)k : layout == BMX_TIED ? 2 : 0;
    const double rows =
        (double)(n + 60 + 4 * (q ? q : d)); /* the M-step costs as much as these few */
    return rows * (matrices * (double)(d * d) + (double)(k * ((4 + 2 * q) * d + 30))) + 3e4;
}

bmx_trial bmx_trial_from(bmx_model *model)
{
    return (bmx_trial){model, BMX_NO_COURSE, .score = -INFINITY, .pace = INFINITY};
}

static bmx_status allow_cancelling(void *context, const bmx_em *em, bmx_event event)
{
    (void)context, (void)event;
    return bmx_report(&em->job->compute, &(bmx_progress){.event = BMX_EVENT_WORKING});
}

bmx_status bmx_advance(bmx_track *track, size_t steps, bmx_trial *trial)
{
    const bmx_job *job = track->job;
    const size_t before = trial->course.n_iter;
    const bool blurred = job->rows.dtype == BMX_FLOAT32 && track->limits->epsilon < FLT_EPSILON;
    bmx_limits limits = *track->limits;
    limits.epsilon = blurred ? FLT_EPSILON : limits.epsilon;
    bmx_m_step likelihood =
        bmx_max_likelihood(bmx_limits_safe_reg(&limits, trial->model->covariance), 0);
    likelihood.reg.blurred = blurred;
    likelihood.rough = true;
    const bmx_m_step *m_step = track->m_step ? track->m_step : &likelihood;
    bmx_stopping stopping = track->stopping;
    stopping.max_iter = bmx_min(stopping.max_iter, bmx_add(before, steps));
    /* Rows that weigh less than 1 on average still count as rows. */
    const double nats = m_step->totals ? 1 : track->limits->n_rows;
    stopping.remaining *= bmx_nats_per_unit(m_step, job) / nats;
    bmx_join_family(trial->model, &limits.family);
    bmx_em em;
    bmx_acceleration acceleration = {0};
    bmx_status status = bmx_em_open(&em, job, m_step, trial->model);
    em.course = trial->course;
    if (status == BMX_OK && before == 0 && m_step->adopt)
        status = m_step->adopt(m_step, job->total_weight, em.model);
    if (status == BMX_OK)
        status = bmx_acceleration_open(&acceleration, em.model, trial->reach);
    if (status == BMX_OK)
        status = bmx_em_run(&em, stopping, &acceleration.accelerator,
                            &(bmx_observer){allow_cancelling, NULL});
    const size_t taken = em.course.n_iter - before;
    if (status == BMX_OK && taken) {
        if (!track->m_step)
            status = bmx_find_collapses(&limits, em.model, em.conditions, &trial->verdict);
        const double score =
            em.course.objective * nats - trial->verdict.aliasing - trial->verdict.penalty;
        trial->pace =
            before ? fabs(score - trial->score) / (double)taken : fabs(em.course.change) * nats;
        trial->score = score;
    }
    track->n_passes += taken;
    trial->model = em.model;
    trial->course = em.course;
    trial->reach = acceleration.reach;
    em.model = NULL;
    bmx_acceleration_close(&acceleration);
    bmx_em_close(&em);
    return status;
}

bmx_status bmx_settle_doubt(const bmx_track *track, bmx_trial *trial)
{
    if (!trial->verdict.doubtful || trial->verdict.count || trial->model->k == 1)
        return BMX_OK;
    bmx_limits bare = *track->limits;
    bare.added = NULL;
    bmx_track aside = {track->job, &bare, .stopping = {DOUBT_STEPS, .remaining = 0.1}};
    bmx_trial probe = bmx_trial_from(NULL);
    bmx_status status = bmx_model_copy(trial->model, &probe.model);
    if (status == BMX_OK)
        status = bmx_advance(&aside, DOUBT_STEPS, &probe);
    if (probe.verdict.count)
        trial->verdict = probe.verdict;
    trial->verdict.doubtful = false;
    bmx_model_free(probe.model);
    return status;
}
