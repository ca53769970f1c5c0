/* bmx_fit(): checks, the choice of M-step, restarts, and the report. */
#include "mixture/fit/fit.h"

#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/modes.h"
#include "core/sized.h"
#include "core/threads.h"
#include "mixture/fit/prior.h"
#include "mixture/init/centres.h"
#include "mixture/init/start.h"
#include "mixture/m_step/diagnose.h"
#include "mixture/m_step/max_likelihood.h"
#include "mixture/rows/blocks/source.h"

void bmx_fit_options_init(bmx_fit_options *options, size_t size)
{
    const bmx_fit_options defaults = {.n_components = 1,
                                      .restarts = 1,
                                      .max_iter = 100,
                                      .tol = 1e-3,
                                      .previous_lower_bound = -INFINITY,
                                      .reg_covar = BMX_REG_AUTO};
    bmx_fill_defaults(options, size, &defaults, sizeof defaults);
}

size_t bmx_fit_memory(const bmx_rows *rows, const bmx_fit_options *options)
{
    BMX_DEFAULT_MODES;
    const bmx_form_entry *form = bmx_find_form(options->covariance);
    const size_t k = options->n_components, d = rows->n_columns;
    const double second = (double)bmx_second_count(form ? form->layout : BMX_FULL, k, d);
    const double models = 10 * sizeof(double) * (2 * (double)k * (double)d + 1.5 * second);
    const double n_sampled = options->init || k == 1 ? 0 : (double)bmx_centres_sample_size(k);
    const double row = (double)d * (double)(bmx_dtype_size(rows->dtype) + 8) + 100;
    return (size_t)fmin(models + n_sampled * row, 0x1p62);
}

/* The M-steps beside maximum likelihood, of which a fit takes the first that it asks for. `open`
 * changes the maximum-likelihood one into its own, with a state in one allocation, which the report
 * then keeps. `finish` makes the result an ordinary model. */
static const struct estimator {
    bool (*is_wanted)(const bmx_problem *problem);
    bmx_status (*open)(const bmx_problem *problem, const bmx_columns *columns, bmx_m_step *m_step,
                       void **state);
    void (*finish)(void *state, bmx_model *model, bmx_fit_report *report);
} ESTIMATORS[] = {
    {bmx_has_prior, bmx_prior_open, bmx_prior_finish},
};

static const struct estimator *find_estimator(const bmx_problem *problem)
{
    for (size_t i = 0; i < sizeof ESTIMATORS / sizeof *ESTIMATORS; i++)
        if (ESTIMATORS[i].is_wanted(problem))
            return ESTIMATORS + i;
    return NULL;
}

typedef struct {
    const bmx_problem *problem;
    const bmx_checkpointer *checkpointer;
    bmx_columns columns;
    bool measured; /* by a pass of their own; otherwise they come from the statistics */
    bmx_m_step m_step;
    bmx_restart current, best;
} restarts;

static void free_restart(bmx_restart *restart)
{
    bmx_fit_report_free((bmx_fit_report *)restart->record);
    bmx_model_free(restart->model);
    *restart = (bmx_restart){0};
}

/* Brings the record's account of the components up to date. */
static void describe(const restarts *r, const bmx_em *em)
{
    bmx_record *record = r->current.record;
    const bmx_columns *columns = &r->columns;
    if (!r->measured)
        bmx_stats_columns(em->stats, columns->means, columns->variances);
    record->report.column_variances =
        memcpy(record->column_variances, columns->variances, columns->d * sizeof(double));
    memcpy(record->conditions, em->conditions, em->model->k);
    bmx_diagnose(em->model, em->stats, columns->variances, r->m_step.freeze, record->conditions);
}

/* Records the restart's course, saves a checkpoint, and tells the caller. */
static bmx_status observe(void *context, const bmx_em *em, bmx_event event)
{
    const restarts *r = context;
    bmx_record *record = r->current.record;
    bmx_status status =
        event == BMX_EVENT_ITERATION ? bmx_record_iteration(record, em->course.objective) : BMX_OK;
    record->report.converged = em->course.converged;
    if (em->has_stats && (r->checkpointer || event == BMX_EVENT_FINISHED))
        describe(r, em);
    if (status == BMX_OK && r->checkpointer && event != BMX_EVENT_FINISHED)
        status = r->checkpointer->save(r->checkpointer->path, r->problem,
                                       (bmx_restart){record, em->model}, r->best);
    const bmx_progress progress = {.event = event,
                                   .restart = record->report.restart,
                                   .n_iter = em->course.n_iter,
                                   .lower_bound = em->course.objective,
                                   .change = em->course.change,
                                   .converged = em->course.converged};
    return status == BMX_OK ? bmx_report(&em->job->compute, &progress) : status;
}

/* `before` is the objective that the first iteration is compared with. */
static bmx_course course_of(const bmx_fit_report *report, double before)
{
    const size_t n = report->n_iter;
    if (n == 0)
        return (bmx_course){.objective = before, .change = INFINITY};
    const double previous = n > 1 ? report->lower_bounds[n - 2] : before;
    return (bmx_course){n, report->lower_bound, report->lower_bound - previous, false};
}

/* Runs one restart, or what a checkpoint left of it, and keeps it if it is the best. */
static bmx_status run_restart(restarts *r, size_t restart)
{
    const bmx_problem *p = r->problem;
    const bmx_fit_options *o = &p->options;
    const bmx_start_plan plan = {
        bmx_find_form(o->covariance), o->n_components, o->start, o->seed, restart, p->init};
    bmx_em em = {0};
    bmx_status status = r->current.model
                            ? bmx_em_open(&em, &p->job, &r->m_step, r->current.model)
                            : bmx_start_em(&em, &p->job, &r->m_step, &r->columns, &plan);
    if (status == BMX_OK && !r->current.record)
        status = bmx_record_alloc(plan.k, r->columns.d, restart, &r->current.record);
    if (status == BMX_OK) {
        em.course = course_of(&r->current.record->report, o->previous_lower_bound);
        status =
            bmx_em_run(&em, (bmx_stopping){o->max_iter, o->tol}, NULL, &(bmx_observer){observe, r});
    }
    r->current.model = em.model;
    em.model = NULL;
    bmx_em_close(&em);
    const bmx_record *ours = r->current.record, *best = r->best.record;
    if (ours && (!best || ours->report.lower_bound > best->report.lower_bound)) {
        const bmx_restart loser = r->best;
        r->best = r->current;
        r->current = loser;
    }
    free_restart(&r->current);
    return status;
}

static bmx_status run_restarts(restarts *r)
{
    bmx_status status = BMX_OK;
    for (size_t restart = r->current.record ? r->current.record->report.restart : 0;
         status == BMX_OK && restart < r->problem->n_restarts; restart++)
        status = run_restart(r, restart);
    if (status != BMX_ERR_CANCELLED || !r->problem->options.keep_if_cancelled || !r->best.record)
        return status;
    r->best.record->report.cancelled = true;
    return BMX_OK;
}

/* Leaves the result in r->best. */
static bmx_status solve(restarts *r)
{
    const bmx_problem *p = r->problem;
    const bmx_fit_options *o = &p->options;
    const size_t d = p->job.rows.n_columns;
    const struct estimator *estimator = find_estimator(p);
    void *state = NULL;
    double *reg = bmx_alloc(d, sizeof *reg);
    r->measured = bmx_given_parameters(&p->init) != BMX_ALL_PARAMETERS || p->job.rows.missing ||
                  estimator || (o->reg_covar == BMX_REG_AUTO && !p->init.reg_covar);
    bmx_status status = reg ? bmx_columns_alloc(d, &r->columns) : bmx_fail_memory("the fit");
    if (status == BMX_OK && r->checkpointer)
        status = r->checkpointer->resume(r->checkpointer->path, p, &r->current, &r->best);
    if (status == BMX_OK && r->measured)
        status = bmx_measure_columns(&p->job, o->column_names, &r->columns);
    if (status == BMX_OK)
        r->m_step = bmx_max_likelihood(
            bmx_resolve_reg(o->reg_covar, p->init.reg_covar, r->columns.variances, d, reg),
            o->freeze);
    if (status == BMX_OK && estimator)
        status = estimator->open(p, &r->columns, &r->m_step, &state);
    if (status == BMX_OK)
        status = run_restarts(r);
    free(reg);
    free(r->columns.means);
    if (status != BMX_OK) {
        free(state);
        return status;
    }
    r->best.record->state = state;
    r->best.record->report.total_weight = p->job.total_weight;
    if (estimator)
        estimator->finish(state, r->best.model, &r->best.record->report);
    return bmx_model_set_names(r->best.model,
                               o->column_names ? o->column_names : p->init.column_names);
}

static bmx_status check_options(bmx_problem *p)
{
    const bmx_fit_options *o = &p->options;
    const size_t d = p->job.rows.n_columns;
    bmx_status status = bmx_check_shape(o->covariance, o->n_components, d);
    if (status == BMX_OK)
        status = bmx_check_update_options(o->reg_covar, o->freeze);
    if (status == BMX_OK)
        status = bmx_import(&p->init, sizeof p->init, o->init, "bmx_parameters");
    if (status == BMX_OK)
        status = bmx_import(&p->prior, sizeof p->prior, o->prior, "bmx_prior");
    if (status != BMX_OK)
        return status;
    if ((unsigned)o->start > BMX_START_RANDOM)
        return bmx_fail(BMX_ERR_ARGUMENT, "%d is not a bmx_start", (int)o->start);
    if (o->restarts == 0)
        return bmx_fail(BMX_ERR_ARGUMENT, "restarts must be at least 1");
    if (!(o->tol >= 0))
        return bmx_fail(BMX_ERR_ARGUMENT, "tol is %g; it must not be negative", o->tol);
    if (o->init && (p->init.covariance != bmx_find_form(o->covariance)->layout ||
                    p->init.n_components != o->n_components || p->init.n_columns != d))
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "the starting parameters are not those of %zu %s components of %zu columns",
                        o->n_components, bmx_form_name(o->covariance), d);
    return BMX_OK;
}

static bmx_status check_row_count(const bmx_problem *p)
{
    const size_t k = p->options.n_components, n = p->job.n_positive;
    if (n >= k)
        return BMX_OK;
    return bmx_fail(BMX_ERR_DATA, "cannot fit %zu component%s to %zu row%s%s", k, k == 1 ? "" : "s",
                    n, n == 1 ? "" : "s",
                    n < p->job.rows.n_rows ? " whose weight is not zero" : "");
}

bmx_status bmx_fit_resumably(const bmx_rows *rows, const bmx_fit_options *options,
                             const bmx_compute *compute, const bmx_checkpointer *checkpointer,
                             bmx_model **model, bmx_fit_report **report)
{
    if (!model)
        return bmx_fail(BMX_ERR_ARGUMENT, "model must not be null");
    bmx_problem p = {0};
    restarts r = {.problem = &p, .checkpointer = checkpointer};
    bmx_fit_options_init(&p.options, sizeof p.options);
    bmx_status status = bmx_job_init_summing(&p.job, rows, compute, 0);
    p.job.wants_digest = checkpointer != NULL;
    if (status == BMX_OK)
        status = bmx_import(&p.options, sizeof p.options, options, "bmx_fit_options");
    if (status == BMX_OK)
        status = check_options(&p);
    if (status == BMX_OK)
        status = bmx_job_open_summing(&p.job);
    if (status == BMX_OK)
        status = check_row_count(&p);
    /* Only the choice of centres is random. */
    p.n_restarts = p.init.means || p.options.n_components == 1 ? 1 : p.options.restarts;
    if (status == BMX_OK)
        status = solve(&r);

    if (status == BMX_OK) {
        r.best.model->frozen = p.options.freeze;
        *model = r.best.model;
        r.best.model = NULL;
    }
    if (status == BMX_OK && report) {
        *report = &r.best.record->report;
        r.best.record = NULL;
    }
    free_restart(&r.current);
    free_restart(&r.best);
    bmx_job_close(&p.job);
    return status;
}

bmx_status bmx_fit(const bmx_rows *rows, const bmx_fit_options *options, const bmx_compute *compute,
                   bmx_model **model, bmx_fit_report **report)
{
    BMX_DEFAULT_MODES;
    return bmx_fit_resumably(rows, options, compute, NULL, model, report);
}
