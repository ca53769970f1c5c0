#include "mixture/search/trial.h"

#include "core/memory.h"
#include "core/threads.h"
#include "mixture/em/squarem.h"
#include "mixture/m_step/max_likelihood.h"

/* Float32 sums make the mean log density about this uncertain. */
static const double FLOAT32_NOISE = 2e-7;

bmx_trial bmx_trial_from(bmx_model *model)
{
    return (bmx_trial){model, BMX_NO_COURSE, .pace = INFINITY,
                       .longest_step = BMX_FIRST_LONGEST_STEP};
}

static bmx_status allow_cancelling(void *context, const bmx_em *em, bmx_event event)
{
    (void)context, (void)event;
    return bmx_report(&em->job->compute, NULL);
}

bmx_status bmx_advance(const bmx_job *job, bmx_reg reg, size_t steps, double tol, bmx_trial *trial)
{
    const bmx_course before = trial->course;
    const bmx_m_step m_step = bmx_max_likelihood(reg, 0);
    const bmx_stopping stopping = {
        bmx_add(before.n_iter, steps),
        job->rows.dtype != BMX_FLOAT64 && tol > 0 ? fmax(tol, FLOAT32_NOISE) : tol};
    bmx_em em;
    bmx_squarem squarem = {0};
    bmx_status status = bmx_em_open(&em, job, &m_step, trial->model);
    em.course = before;
    if (status == BMX_OK)
        status = bmx_squarem_open(&squarem, em.model, trial->longest_step);
    if (status == BMX_OK)
        status = bmx_em_run(&em, stopping, &squarem.accelerator,
                            &(bmx_observer){allow_cancelling, NULL});
    if (em.course.n_iter > before.n_iter)
        trial->pace = fabs(em.course.objective - before.objective) /
                      (double)(em.course.n_iter - before.n_iter);
    trial->model = em.model;
    trial->course = em.course;
    trial->longest_step = squarem.longest_step;
    em.model = NULL;
    bmx_squarem_close(&squarem);
    bmx_em_close(&em);
    return status;
}
