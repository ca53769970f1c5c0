#include "mixture/fit/restarts.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/threads.h"
#include "mixture/em/accelerate.h"
#include "mixture/em/surrogate.h"
#include "mixture/fit/approach.h"
#include "mixture/init/start.h"
#include "mixture/init/subset.h"
#include "mixture/search/draft.h"
#include "mixture/search/labels.h"
#include "mixture/search/single.h"

/* scikit-learn's limits, for plain EM; and one that an automatic fit is not expected to reach. */
enum { EM_MAX_ITER = 100, AUTO_MAX_ITER = 10000 };
static const double EM_TOL = 1e-3;

static const double CLOSE_NATS = 0.1; /* between the starts of a fit with labels */

enum { SWEEPS_WORTH = 16 }; /* in iterations */
enum { SPARE_SWEEPS = 2 };  /* a hurried schedule leaves no more of its budget */

void bmx_restart_free(bmx_restart *restart)
{
    bmx_fit_report_free((bmx_fit_report *)restart->record);
    bmx_model_free(restart->model);
    bmx_model_free(restart->earlier[0]);
    bmx_model_free(restart->earlier[1]);
    *restart = (bmx_restart){0};
}

static bmx_stopping stopping_of(const bmx_problem *p, const bmx_model *model,
                                const bmx_record *record)
{
    const bmx_fit_options *o = &p->options;
    const bool plain = o->algorithm == BMX_ALGORITHM_EM;
    const size_t n = p->job.n_positive;
    bmx_stopping stopping = {o->max_iter - bmx_min(record->n_spent, bmx_spendable_passes(o)),
                             .tol = o->tol};
    /* Sweeps leave only the slowest directions, and few components leave those slower still, as do
     * estimates of df. */
    const bool slow = model->k < BMX_MANY_COMPONENTS || o->df == BMX_DF_AUTO;
    stopping.head_start = slow ? SWEEPS_WORTH * record->schedule.n_made : 0;
    if (o->max_iter == BMX_MAX_ITER_AUTO)
        stopping.max_iter = plain || o->tol == 0 ? EM_MAX_ITER : AUTO_MAX_ITER;
    if (o->tol == BMX_TOL_AUTO) {
        stopping.tol = plain ? EM_TOL : 0;
        stopping.remaining = plain ? 0
                                   : bmx_negligible_nats(bmx_model_n_parameters(model), n) *
                                         fmin(1, p->job.total_weight / (double)n);
    }
    if (!record->schedule.n_made || slow || o->tol != BMX_TOL_AUTO)
        return stopping;
    /* A budget may have cut the sweeps short. Anything else that is hidden makes EM slow in ways
     * that they do not measure. */
    const bool unhurried = record->n_spent + SPARE_SWEEPS < bmx_spendable_passes(o);
    stopping.is_swept = unhurried && bmx_is_large(model) && !o->prior && !model->n_factors &&
                        !model->has_df && !p->job.rows.missing && !p->job.rows.error_kind;
    /* Among many components some small one jumps in every pass, which only the last must mend. */
    stopping.min_iter = bmx_min(stopping.is_swept ? 2 : BMX_ITERATIONS_TO_TELL, stopping.max_iter);
    return stopping;
}

/* Brings the record's account of the columns and the M-step's conditions up to date. */
static void describe(const bmx_restarts *r, const bmx_em *em)
{
    bmx_record *record = r->current.record;
    const bmx_columns *columns = &r->columns;
    if (!r->measured)
        bmx_stats_columns(em->stats, columns->means, columns->variances);
    record->report.column_variances =
        memcpy(record->column_variances, columns->variances, columns->d * sizeof(double));
    memcpy(record->conditions, em->conditions, em->model->k);
}

typedef struct {
    const bmx_restarts *restarts;
    const bmx_acceleration *acceleration;
} watcher;

/* Records the restart's course, saves a checkpoint, and tells the caller. */
static bmx_status observe(void *context, const bmx_em *em, bmx_event event)
{
    const watcher *w = context;
    const bmx_restarts *r = w->restarts;
    bmx_record *record = r->current.record;
    bmx_status status =
        event == BMX_EVENT_ITERATION ? bmx_record_iteration(record, em->course.objective) : BMX_OK;
    record->report.converged = em->course.converged;
    if (em->has_stats && r->checkpointer)
        describe(r, em);
    record->change = em->course.change;
    record->reach = w->acceleration->reach;
    bmx_restart now = {record, em->model, {NULL}};
    for (size_t i = 0; i < w->acceleration->n_earlier; i++)
        now.earlier[i] = w->acceleration->earlier[i];
    if (status == BMX_OK && r->checkpointer && event != BMX_EVENT_FINISHED)
        status = r->checkpointer->save(r->checkpointer->path, r->problem, now, r->best);
    const bmx_progress progress = {.event = event,
                                   .restart = record->report.restart,
                                   .n_iter = em->course.n_iter,
                                   .lower_bound = em->course.objective,
                                   .change = em->course.change,
                                   .converged = em->course.converged};
    return status == BMX_OK ? bmx_report(&em->job->compute, &progress) : status;
}

/* `before` is the objective that the first iteration is compared with. */
static bmx_course course_of(const bmx_record *record, double before)
{
    const bmx_fit_report *report = &record->report;
    bmx_course course = BMX_NO_COURSE;
    course.objective = before;
    for (size_t i = 0; i < report->n_iter; i++)
        bmx_course_add(&course, report->lower_bounds[i], false);
    course.change = record->change;
    return course;
}

/* One start of plain Gaussians, unless the caller's is whole. */
static bmx_status start_once(const bmx_restarts *r, const bmx_job *job, size_t restart, bmx_em *em)
{
    const bmx_problem *p = r->problem;
    const bmx_fit_options *o = &p->options;
    bmx_start_plan plan = {
        bmx_find_form(o->covariance), o->n_components, {o->start, o->seed, restart, 0}, p->init};
    const bool whole = bmx_given_parameters(&p->init) == BMX_ALL_PARAMETERS;
    plan.given.noise_weight = whole && p->init.noise_box ? p->init.noise_weight : 0;
    plan.given.df = whole ? p->init.df : NULL;
    plan.given.unnormalized |= o->noise;
    const bmx_job *rows = r->limits.inliers && !job->groups ? r->limits.inliers : job;
    return bmx_start_em(em, rows, &r->m_step, &r->columns, &plan);
}

/* `spent` gets the passes that a search took. */
static bmx_status start_on(const bmx_restarts *r, const bmx_job *job, size_t restart, bmx_em *em,
                           size_t *spent)
{
    const bmx_problem *p = r->problem;
    const bmx_fit_options *o = &p->options;
    if (!p->searches || job->groups)
        return start_once(r, job, restart, em);
    bmx_random random = bmx_random_stream(o->seed, restart);
    const size_t budget = o->max_iter > BMX_SMALL_BUDGET ? bmx_spendable_passes(o) : 0;
    const bmx_search_plan plan = {&o->n_components,
                                  1,
                                  1U << bmx_public_form(o->covariance),
                                  o->start,
                                  (uint64_t)(bmx_uniform(&random) * 0x1p52),
                                  .restarts = 1,
                                  .max_iter = bmx_min(budget, AUTO_MAX_ITER),
                                  .max_passes = budget,
                                  .m_step = r->m_step.adopt ? &r->m_step : NULL,
                                  .n_factors = o->n_factors};
    bmx_model *model = NULL;
    bmx_status status = bmx_search_single(&plan, job, &r->limits, &model, spent);
    *spent = budget ? *spent : 0;
    if (status == BMX_OK && !model)
        return bmx_fail(BMX_ERR_DATA, "the columns' variances are out of range");
    if (status == BMX_OK)
        return bmx_em_open(em, job, &r->m_step, model);
    bmx_model_free(model);
    return status;
}

/* The groups that the start comes from, or null if it does not heed any labels. */
static const bmx_groups *starting_groups(const bmx_problem *p)
{
    if (p->first.k)
        return &p->first;
    if (!p->job.groups || p->init.means)
        return NULL;
    const bool all_known = p->known.jobs[p->known.k].n_positive == 0;
    return all_known || bmx_given_parameters(&p->init) ? &p->known : NULL;
}

/* Statistics are made anew if the model gains latent sums. */
static bmx_status join_family(const bmx_restarts *r, bmx_em *em)
{
    const bmx_fit_options *o = &r->problem->options;
    bmx_model *model = em->model;
    bmx_join_family(model, &r->limits.family);
    if (o->n_factors > model->n_factors) {
        BMX_TRY(bmx_recast(em->model, bmx_find_form(o->covariance), model->k, NULL, &model));
        if (!model)
            return bmx_fail(BMX_ERR_DATA, "the columns' variances are out of range");
        bmx_model_free(em->model);
    }
    const bmx_mixture mixture = bmx_model_view(model);
    if (bmx_latent_count(&mixture) == em->stats->sums.n_latent)
        return BMX_OK;
    em->model = NULL;
    bmx_em_close(em);
    return bmx_em_open(em, &r->problem->job, &r->m_step, model);
}

static bmx_status start(const bmx_restarts *r, size_t restart, bmx_em *em, size_t *spent)
{
    const bmx_problem *p = r->problem;
    bmx_job view = p->job;
    view.groups = starting_groups(p);
    BMX_TRY(start_on(r, &view, restart, em, spent));
    em->job = &p->job;
    BMX_TRY(join_family(r, em));
    if (!p->job.groups || view.groups || p->init.means)
        return BMX_OK;
    const size_t steps = p->searches && p->accelerates
                             ? bmx_min(bmx_spendable_passes(&p->options) / 4, AUTO_MAX_ITER)
                             : 1;
    const bmx_track track = {&p->job, &r->limits, .stopping = {steps, .remaining = CLOSE_NATS}};
    return bmx_heed_labels(&track, &r->columns, &em->model);
}

/* Marks the restart's collapsed components, and says what they should be worth. */
static bmx_status judge(const bmx_restarts *r, bmx_restart restart, double *penalty)
{
    bmx_record *record = restart.record;
    bmx_verdict verdict = {0};
    bmx_status status = BMX_OK;
    if (record->report.column_variances && !(r->m_step.freeze & BMX_FREEZE_COVARIANCES))
        status = bmx_find_collapses(&r->limits, restart.model, record->conditions, &verdict);
    *penalty =
        (verdict.aliasing + verdict.penalty) * (r->problem->job.total_weight / r->limits.n_rows);
    if (verdict.count) {
        const char *const *names = r->problem->options.column_names;
        bmx_explain_collapse(&r->limits, restart.model, &verdict,
                             names ? names : r->problem->init.column_names, record->message,
                             sizeof record->message);
        record->report.collapse_cause = verdict.cause;
        record->report.collapse_column = verdict.column;
        record->report.collapse_message = record->message;
    }
    return status;
}

/* A later restart must be likelier. In an automatic fit, that must not come of a collapse, and must
 * be by more than either has left to come. */
static bmx_status keep_the_better(bmx_restarts *r, double remaining)
{
    double ours = 0, theirs = 0;
    bmx_status status = judge(r, r->current, &ours);
    bool better = !r->best.record;
    if (status == BMX_OK && !better) {
        status = judge(r, r->best, &theirs);
        const double lead =
            r->current.record->report.lower_bound - r->best.record->report.lower_bound;
        const bool plain = r->problem->options.algorithm == BMX_ALGORITHM_EM;
        better = lead * bmx_nats_per_unit(&r->m_step, &r->problem->job) >
                 (plain ? 0 : remaining + fmax(ours - theirs, 0));
    }
    if (better) {
        const bmx_restart loser = r->best;
        r->best = r->current;
        r->current = loser;
    }
    return status;
}

/* Takes the current restart from its start, or from where it had got to, to its end. `remaining`
 * gets the nats that it may leave. */
static bmx_status climb(const bmx_restarts *r, bool is_new, bmx_em *em, double *remaining)
{
    const bmx_problem *p = r->problem;
    bmx_record *record = r->current.record;
    BMX_SCOPED(bmx_acceleration_close) bmx_acceleration a = {0};
    const bmx_observer observer = {observe, &(watcher){r, &a}};
    BMX_TRY(bmx_approach(r, is_new, em, record, &observer));
    if (p->accelerates)
        BMX_TRY(bmx_acceleration_open(&a, em->model, record->reach));
    BMX_SCOPED(bmx_subset_close) bmx_subset sample = {0};
    if (record->schedule.n_made && bmx_allows_surrogate(&p->options) && bmx_surrogate_size(em)) {
        bmx_random random = bmx_random_stream(~p->options.seed, record->report.restart);
        BMX_TRY(bmx_subset_open(&sample, &p->job, bmx_surrogate_size(em), (bmx_extent){0}, &random,
                                BMX_WITH_ERRORS));
        bmx_use_surrogate(&a, &sample.job);
    }
    for (size_t i = 0; p->accelerates && i < 2 && r->current.earlier[i]; i++)
        bmx_model_assign(a.earlier[a.n_earlier++], r->current.earlier[i]);
    const bmx_stopping stopping = stopping_of(p, em->model, record);
    *remaining = stopping.remaining;
    em->course = course_of(record, p->options.previous_lower_bound);
    return bmx_em_run(em, stopping, p->accelerates ? &a.accelerator : NULL, &observer);
}

/* Runs one restart, or what a checkpoint left of it, and keeps it if it is the best. */
static bmx_status run_restart(bmx_restarts *r, size_t restart)
{
    const bmx_problem *p = r->problem;
    bmx_em em = {0};
    const bool is_new = !r->current.model;
    size_t spent = 0;
    double remaining = 0;
    bmx_status status = r->current.model ? bmx_em_open(&em, &p->job, &r->m_step, r->current.model)
                                         : start(r, restart, &em, &spent);
    if (status == BMX_OK && is_new)
        status = bmx_record_alloc(em.model->k, em.model->d, restart, &r->current.record);
    if (status == BMX_OK) {
        r->current.record->n_spent += spent;
        status = climb(r, is_new, &em, &remaining);
    }
    if (r->current.record && em.has_stats)
        describe(r, &em);
    r->current.model = em.model;
    em.model = NULL;
    bmx_em_close(&em);
    for (size_t i = 0; i < 2; i++) {
        bmx_model_free(r->current.earlier[i]);
        r->current.earlier[i] = NULL;
    }
    /* The search's order was that of its sample. Any other start's order is the caller's. */
    if (status == BMX_OK && p->searches && !p->job.groups && !r->m_step.adopt)
        status = bmx_sort_marked(&r->current.model, r->current.record->conditions);
    if (r->current.record && (status == BMX_OK || status == BMX_ERR_CANCELLED)) {
        const bmx_status kept = keep_the_better(r, remaining);
        status = kept == BMX_OK ? status : kept;
    }
    bmx_restart_free(&r->current);
    return status;
}

bmx_status bmx_run_restarts(bmx_restarts *r)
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
