#include "mixture/em/driver.h"

#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/threads.h"
#include "mixture/em/labelled.h"
#include "mixture/em/regions.h"
#include "mixture/model/precision.h"

/* A lenient hard step may leave its groups' scatter larger by the first fraction. It then scores
 * under the columns' variances, so its centres' spacing must be at least the second of those. */
static const double GROUPING_LOSS = 0.01, FINEST_GROUPING = 1e-4;

bmx_status bmx_em_open(bmx_em *em, const bmx_job *job, const bmx_m_step *m_step, bmx_model *model)
{
    *em = (bmx_em){job, m_step, model, .conditions = bmx_alloc_zero(model->k, 2),
                   .course = BMX_NO_COURSE};
    const bmx_status status = em->conditions
                                  ? bmx_model_alloc_as(model->form, model->k, model->d, &em->spare)
                                  : bmx_fail_memory("the fit");
    return status == BMX_OK ? bmx_stats_create(model, &em->stats) : status;
}

void bmx_em_close(bmx_em *em)
{
    bmx_model_free(em->model);
    bmx_model_free(em->spare);
    bmx_model_free(em->fallback);
    bmx_stats_free(em->stats);
    free(em->conditions);
    *em = (bmx_em){0};
}

/* One factorisation of thousands of columns takes seconds. */
static bmx_status estimate(const bmx_m_step *m_step, bmx_step *io)
{
    bmx_interruptible stretch;
    bmx_begin_interruptible(&stretch, io->compute);
    return bmx_end_interruptible(&stretch, m_step->estimate(m_step, io));
}

static bmx_status group_rows(bmx_em *em, double typical, bmx_e_step_mode mode)
{
    const bmx_model *m = em->model;
    if (!em->lenient || !bmx_may_list_candidates(m, em->job) ||
        bmx_centres_resolution(m->means, m->k, m->d, typical) < FINEST_GROUPING * typical)
        return bmx_group_rows(em->job, em->model->means, typical, mode, em->stats);
    BMX_OWNED bmx_candidates lists = {0};
    BMX_TRY(bmx_list_candidates(em->job, em->model, true, GROUPING_LOSS, &lists));
    return bmx_e_step_by_regions(em->job, em->model, mode, &lists, em->stats, &(bool){0});
}

/* An E-step and an M-step, made again in float64 if float32 proves too coarse. `typical` is for a
 * hard one, as in bmx_group_rows(). */
static bmx_status step(bmx_em *em, const bmx_m_step *m_step, bmx_e_step_mode mode, double typical,
                       double *objective)
{
    const bmx_mixture mixture = bmx_model_view(em->model);
    bmx_step io = {&em->job->compute,          em->model, em->stats, mode.hard, em->spare,
                   em->conditions + mixture.k, 0};
    mode.reg = bmx_reg_values(m_step->reg);
    mode.pseudo_counts = m_step->pseudo_counts;
    mode.lenient = em->lenient;
    for (mode.float64 = em->float64 || bmx_model_needs_float64(em->model);; mode.float64 = true) {
        bmx_status status = em->job->groups
                                ? bmx_labelled_e_step(em->job, &mixture, typical, mode, em->stats)
                            : mode.hard ? group_rows(em, typical, mode)
                                        : bmx_e_step(em->job, &mixture, mode, em->stats);
        if (status == BMX_OK)
            status = estimate(m_step, &io);
        if (!mode.float64 && em->job->rows.dtype != BMX_FLOAT64 &&
            bmx_m_step_needs_float64(status, em->spare, io.conditions))
            continue;
        if (status == BMX_OK) {
            bmx_model_swap(&em->model, &em->spare);
            em->has_stats = true;
            *objective = io.objective;
        }
        return status;
    }
}

bmx_status bmx_em_maximize(bmx_em *em, bmx_stats *stats)
{
    bmx_step io = {&em->job->compute, em->model, stats, .next = em->spare,
                   .conditions = em->conditions + em->model->k};
    BMX_TRY(estimate(em->m_step, &io));
    bmx_model_swap(&em->model, &em->spare);
    return BMX_OK;
}

static void keep_conditions(const bmx_em *em)
{
    memcpy(em->conditions, em->conditions + em->model->k, em->model->k);
}

bmx_status bmx_em_hard_step(bmx_em *em, const double *variances, double typical, unsigned freeze)
{
    bmx_m_step frozen = *em->m_step;
    frozen.freeze = freeze;
    frozen.freeze_each = NULL;
    const bmx_e_step_mode mode = {.hard = true, .fallback_variances = variances};
    const bmx_status status = step(em, &frozen, mode, typical, &(double){0});
    keep_conditions(em);
    return status;
}

static bmx_status plain_step(bmx_em *em)
{
    double objective = 0;
    const bmx_status status = step(em, em->m_step, (bmx_e_step_mode){0}, 0, &objective);
    if (status == BMX_OK) {
        keep_conditions(em);
        bmx_course_add(&em->course, objective, false);
    }
    return status;
}

/* A step from the candidate in em->spare, which is undone unless that is the likelier. */
static bmx_status extrapolated_step(bmx_em *em, bmx_accelerator *accelerator)
{
    const bmx_model *m = em->model;
    const bmx_m_step *m_step = em->m_step;
    const double least = em->course.objective - bmx_objective_noise(em->job, m_step, m);
    double objective = 0;
    bmx_status status =
        em->fallback ? BMX_OK : bmx_model_alloc_as(m->form, m->k, m->d, &em->fallback);
    if (status == BMX_OK && m_step->adopt)
        status = m_step->adopt(m_step, em->job->total_weight, em->spare);
    if (status != BMX_OK)
        return status;
    bmx_model_swap(&em->model, &em->spare);
    bmx_model_swap(&em->spare, &em->fallback);
    status = step(em, m_step, (bmx_e_step_mode){0}, 0, &objective);
    const bool accepted = status == BMX_OK && objective >= least;
    if (accepted)
        keep_conditions(em);
    else
        bmx_model_swap(&em->model, &em->fallback);
    bmx_course_add(&em->course, accepted ? objective : em->course.objective, !accepted);
    accelerator->hear(accelerator, accepted);
    return status == BMX_ERR_NOT_POSITIVE_DEFINITE ? BMX_OK : status;
}

static bool has_converged(const bmx_em *em, bmx_stopping stopping)
{
    return bmx_has_converged(&em->course, stopping, em->job, em->m_step, em->model);
}

static bmx_status notify(const bmx_observer *observer, const bmx_em *em, bmx_event event)
{
    return observer ? observer->notify(observer->context, em, event) : BMX_OK;
}

bmx_status bmx_em_run(bmx_em *em, bmx_stopping stopping, bmx_accelerator *accelerator,
                      const bmx_observer *observer)
{
    bmx_course *course = &em->course;
    course->converged = has_converged(em, stopping);
    bmx_status status = notify(observer, em, BMX_EVENT_STARTED);
    while (status == BMX_OK && course->n_iter < stopping.max_iter && !course->converged) {
        em->lenient = course->n_iter + 1 < stopping.min_iter;
        bool extrapolates = false;
        if (accelerator)
            BMX_TRY(accelerator->propose(accelerator, em, &extrapolates));
        status = extrapolates ? extrapolated_step(em, accelerator) : plain_step(em);
        if (status != BMX_OK)
            return status;
        course->converged = has_converged(em, stopping);
        status = notify(observer, em, BMX_EVENT_ITERATION);
    }
    return status == BMX_OK ? notify(observer, em, BMX_EVENT_FINISHED) : status;
}

bmx_status bmx_em_step_once(const bmx_job *job, const bmx_m_step *m_step, bmx_model **model,
                            double *objective)
{
    bmx_em em;
    bmx_status status = bmx_em_open(&em, job, m_step, *model);
    if (status == BMX_OK)
        status = plain_step(&em);
    if (status == BMX_OK)
        status = bmx_model_set_names(em.model, (const char *const *)em.spare->names);
    if (objective)
        *objective = em.course.objective;
    *model = em.model;
    em.model = NULL;
    bmx_em_close(&em);
    return status;
}
