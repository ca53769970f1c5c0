/* bmx_fit(): checks, and the choice of path and M-step. */
#include "mixture/fit/fit.h"

#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/modes.h"
#include "core/sized.h"
#include "mixture/fit/prior.h"
#include "mixture/fit/restarts.h"
#include "mixture/init/inliers.h"
#include "mixture/init/start.h"
#include "mixture/m_step/max_likelihood.h"
#include "mixture/rows/blocks/source.h"
#include "mixture/search/exchange.h"

void bmx_fit_options_init(bmx_fit_options *options, size_t size)
{
    const bmx_fit_options defaults = {.n_components = 1,
                                      .restarts = 1,
                                      .max_iter = BMX_MAX_ITER_AUTO,
                                      .tol = BMX_TOL_AUTO,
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
    const double models =
        14 * sizeof(double) *
        ((2 + 2 * (double)options->n_factors) * (double)k * (double)d + 1.5 * second);
    const double n_sampled = options->init || k == 1 ? 0 : (double)bmx_centres_sample_size(k);
    const double row = (double)d * (double)(bmx_dtype_size(rows->dtype) + 8) + 100;
    const bool exchanges = n_sampled > 0 && options->algorithm == BMX_ALGORITHM_AUTO;
    return (size_t)fmin(models + n_sampled * row + (exchanges ? bmx_exchange_memory(k) : 0),
                        0x1p62);
}

/* The M-steps beside maximum likelihood, of which a fit takes the first that it asks for. `open`
 * changes the maximum-likelihood one into its own, with a state in one allocation, which the report
 * then keeps. `finish` makes the result an ordinary model. */
static const struct estimator {
    bool (*is_wanted)(const bmx_problem *problem);
    bmx_status (*open)(const bmx_problem *problem, const bmx_columns *columns, bmx_limits *limits,
                       bmx_m_step *m_step, void **state);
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

/* Leaves the result in r->best. */
static bmx_status solve(bmx_restarts *r)
{
    const bmx_problem *p = r->problem;
    const bmx_fit_options *o = &p->options;
    const bmx_covariance layout = bmx_find_form(o->covariance)->layout;
    const struct estimator *estimator = find_estimator(p);
    void *state = NULL;
    BMX_SCOPED(bmx_inliers_close) bmx_inliers inliers = {0};
    const bool robust = bmx_is_robust(&p->family);
    r->measured = (bmx_given_parameters(&p->init) != BMX_ALL_PARAMETERS && !p->searches) ||
                  p->job.rows.missing || estimator || o->labels || robust;
    bmx_status status = bmx_columns_alloc(p->job.rows.n_columns, &r->columns);
    if (status == BMX_OK && r->measured && !robust)
        status = bmx_measure_columns(&p->job, o->column_names, &r->columns);
    if (status == BMX_OK)
        status = bmx_find_family_limits(&p->job, bmx_is_matrix(layout), o->reg_covar, p->family,
                                        o->n_components, &inliers, &r->limits);
    if (status == BMX_OK && robust)
        status = bmx_measure_columns(r->limits.inliers, o->column_names, &r->columns);
    r->m_step = bmx_max_likelihood(bmx_limits_reg(&r->limits, layout), o->freeze);
    r->m_step.freeze_each = r->limits.freeze_each = o->freeze_each;
    r->m_step.rough = p->accelerates;
    if (status == BMX_OK && estimator)
        status = estimator->open(p, &r->columns, &r->limits, &r->m_step, &state);
    if (status == BMX_OK)
        status = bmx_run_restarts(r);
    free(r->limits.columns);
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

/* What the caller fixes is kept: a start is not replaced, and with a number for tol or max_iter as
 * well, its steps are plain EM's. */
static void plan(bmx_problem *p)
{
    const bmx_fit_options *o = &p->options;
    const bool automatic = o->algorithm == BMX_ALGORITHM_AUTO,
               grouped = o->start_labels || o->start_responsibilities,
               given = bmx_given_parameters(&p->init) || grouped;
    const bool has_number = o->tol != BMX_TOL_AUTO || o->max_iter != BMX_MAX_ITER_AUTO;
    /* On a small budget, a search is one start in standardised columns, which knows no prior. */
    p->searches = automatic && !given && !o->freeze && !o->freeze_each && o->n_components > 1 &&
                  (o->max_iter > BMX_SMALL_BUDGET || !find_estimator(p));
    p->accelerates = automatic && !(given && has_number) && o->max_iter > BMX_SMALL_BUDGET;
    p->job.aligned = p->accelerates;
    /* Batches' noise would undo a finished model. */
    p->sweeps =
        p->accelerates && bmx_given_parameters(&p->init) != BMX_ALL_PARAMETERS && !o->labels;
    /* Only the choice of centres is random. */
    p->n_restarts = p->init.means || grouped || o->n_components == 1 ? 1 : o->restarts;
}

static bmx_status check_noise(const bmx_problem *p)
{
    const bmx_fit_options *o = &p->options;
    const bmx_parameters *init = &p->init;
    if (init->noise_weight != 0 && !o->noise)
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "the starting model has a noise component, but the fit is to have none");
    if (init->noise_weight != 0)
        BMX_TRY(bmx_check_noise(init->noise_weight, init->noise_box, init->n_columns));
    if (!o->noise || !init->weights)
        return BMX_OK;
    double sum = 0;
    bool frozen = o->freeze & BMX_FREEZE_WEIGHTS;
    for (size_t j = 0; j < o->n_components; j++) {
        sum += init->weights[j];
        frozen |= o->freeze_each && o->freeze_each[j] & BMX_FREEZE_WEIGHTS;
    }
    if (sum + init->noise_weight > 1 + BMX_WEIGHT_SUM_SLACK)
        return bmx_fail(BMX_ERR_DATA, "the starting weights sum to %.9g, which is over 1",
                        sum + init->noise_weight);
    if (frozen && init->noise_weight == 0 && sum >= 1 - BMX_WEIGHT_SUM_SLACK)
        return bmx_fail(BMX_ERR_DATA, "frozen weights that sum to 1 leave none for the noise");
    return BMX_OK;
}

/* From here on, the options' form includes the number of factors. */
static bmx_status check_factors(bmx_problem *p)
{
    bmx_fit_options *o = &p->options;
    BMX_TRY(bmx_join_factors(&o->covariance, o->n_factors, p->job.rows.n_columns));
    if (p->init.loadings && p->init.n_factors != o->n_factors)
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "the starting model has %zu factors, but the fit is to have %zu",
                        p->init.n_factors, o->n_factors);
    if (p->init.loadings && bmx_given_parameters(&p->init) != BMX_ALL_PARAMETERS)
        return bmx_fail(BMX_ERR_ARGUMENT, "starting loadings need a whole starting model");
    unsigned frozen = o->freeze;
    for (size_t j = 0; o->freeze_each && j < o->n_components; j++)
        frozen |= o->freeze_each[j];
    if (o->n_factors && !p->init.loadings && frozen & BMX_FREEZE_COVARIANCES)
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "frozen factor covariances need a starting model with loadings");
    return BMX_OK;
}

static bmx_status check_family(bmx_problem *p)
{
    const bmx_fit_options *o = &p->options;
    p->family = (bmx_family){o->noise, p->init.noise_box, o->df};
    BMX_TRY(bmx_check_family(&p->family, o->covariance == BMX_FACTOR));
    if (o->prior && (o->noise || o->df != 0))
        return bmx_fail(BMX_ERR_ARGUMENT, "a fit with a prior cannot have %s",
                        o->noise ? "a noise component" : "Student-t components");
    if (o->prior || o->df != 0)
        BMX_TRY(bmx_refuse_errors(&p->job.rows,
                                  o->prior ? "a fit with a prior" : "Student-t components"));
    if (p->init.df && o->df == 0)
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "the starting model has Student-t components, but the fit is of Gaussians");
    BMX_TRY(check_factors(p));
    return check_noise(p);
}

static bmx_status check_options(bmx_problem *p)
{
    const bmx_fit_options *o = &p->options;
    const size_t d = p->job.rows.n_columns;
    bmx_status status = bmx_check_shape(o->covariance, o->n_components, d);
    if (status == BMX_OK)
        status = bmx_check_update_options(o->reg_covar, o->freeze);
    if (status == BMX_OK)
        status =
            bmx_check_freeze_each(bmx_find_form(o->covariance), o->n_components, o->freeze_each);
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
    if ((unsigned)o->algorithm > BMX_ALGORITHM_EM)
        return bmx_fail(BMX_ERR_ARGUMENT, "%d is not a bmx_algorithm", (int)o->algorithm);
    if (!(o->tol >= 0) && o->tol != BMX_TOL_AUTO)
        return bmx_fail(BMX_ERR_ARGUMENT, "tol is %g; it must not be negative", o->tol);
    if (o->prior && o->covariance >= BMX_N_LAYOUTS)
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "a fit with a prior cannot have %s covariance: take full, diag, tied or "
                        "spherical",
                        bmx_form_name(o->covariance));
    if (o->prior && o->labels)
        return bmx_fail(BMX_ERR_ARGUMENT, "a fit with a prior cannot take labels");
    if ((o->start_labels != NULL) + (o->start_responsibilities != NULL) +
            (bmx_given_parameters(&p->init) == BMX_ALL_PARAMETERS) >
        1)
        return bmx_fail(BMX_ERR_ARGUMENT, "give only one of starting labels, starting "
                                          "responsibilities and a whole starting model");
    if (o->init && (p->init.covariance != bmx_find_form(o->covariance)->layout ||
                    p->init.n_components != o->n_components || p->init.n_columns != d))
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "the starting parameters are not those of %zu %s components of %zu columns",
                        o->n_components, bmx_form_name(o->covariance), d);
    return check_family(p);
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

static bmx_status open_groups(bmx_problem *p)
{
    const bmx_fit_options *o = &p->options;
    const size_t k = o->n_components;
    if (o->start_labels)
        BMX_TRY(bmx_group_by_labels(&p->job, k, o->start_labels, "starting labels", &p->first));
    if (o->start_responsibilities)
        BMX_TRY(bmx_group_by_responsibilities(&p->job, k, o->start_responsibilities,
                                              "starting responsibilities", &p->first));
    for (size_t j = 0; j < p->first.k; j++)
        if (!p->first.jobs[j].n_positive)
            return bmx_fail(BMX_ERR_DATA, "the starting %s give component %zu no row",
                            o->start_labels ? "labels" : "responsibilities", j);
    if (o->labels)
        BMX_TRY(bmx_group_by_labels(&p->job, k, o->labels, "labels", &p->known));
    if (o->labels && p->known.jobs[k].n_positive < p->job.n_positive)
        p->job.groups = &p->known;
    return BMX_OK;
}

/* `p` arrives zeroed. Its job holds nothing yet. */
static bmx_status take_arguments(bmx_problem *p, const bmx_rows *rows,
                                 const bmx_fit_options *options, const bmx_compute *compute)
{
    bmx_fit_options_init(&p->options, sizeof p->options);
    BMX_TRY(bmx_job_init_summing(&p->job, rows, compute, 0));
    BMX_TRY(bmx_import(&p->options, sizeof p->options, options, "bmx_fit_options"));
    return check_options(p);
}

bmx_status bmx_check_fit(const bmx_rows *rows, const bmx_fit_options *options,
                         const bmx_compute *compute)
{
    return take_arguments(&(bmx_problem){0}, rows, options, compute);
}

bmx_status bmx_fit_resumably(const bmx_rows *rows, const bmx_fit_options *options,
                             const bmx_compute *compute, const bmx_checkpointer *checkpointer,
                             bmx_model **model, bmx_fit_report **report)
{
    if (!model)
        return bmx_fail(BMX_ERR_ARGUMENT, "model must not be null");
    bmx_problem p = {0};
    bmx_restarts r = {.problem = &p, .checkpointer = checkpointer};
    bmx_status status = take_arguments(&p, rows, options, compute);
    p.job.wants_digest = checkpointer != NULL;
    plan(&p);
    if (status == BMX_OK)
        status = bmx_job_open_summing(&p.job);
    if (status == BMX_OK)
        status = check_row_count(&p);
    if (status == BMX_OK)
        status = open_groups(&p);
    if (status == BMX_OK)
        status = checkpointer ? checkpointer->resume(checkpointer->path, &p, &r.current, &r.best)
                              : BMX_OK;
    if (status == BMX_OK)
        status = solve(&r);

    if (status == BMX_OK) {
        bmx_model_note_frozen(r.best.model, p.options.freeze, p.options.freeze_each);
        *model = r.best.model;
        r.best.model = NULL;
    }
    if (status == BMX_OK && report) {
        *report = &r.best.record->report;
        r.best.record = NULL;
    }
    bmx_restart_free(&r.current);
    bmx_restart_free(&r.best);
    bmx_groups_close(&p.known);
    bmx_groups_close(&p.first);
    bmx_job_close(&p.job);
    return status;
}

bmx_status bmx_fit(const bmx_rows *rows, const bmx_fit_options *options, const bmx_compute *compute,
                   bmx_model **model, bmx_fit_report **report)
{
    BMX_DEFAULT_MODES;
    return bmx_fit_resumably(rows, options, compute, NULL, model, report);
}
