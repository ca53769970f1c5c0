/* The bootstrap likelihood-ratio test (McLachlan, 1987). The rows and every replicate get the same
 * search, so one that finds better optima raises the statistic and its threshold alike. */
#include <math.h>

#include "bellmix/bootstrap.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/modes.h"
#include "core/random.h"
#include "core/sized.h"
#include "mixture/bootstrap/replicates.h"
#include "mixture/model/forms.h"

static const bmx_ratio_test_options DEFAULTS = {
    .max_components = 9, .n_replicates = 199, .alpha = 0.05, .reg_covar = BMX_REG_AUTO};

typedef struct {
    bmx_ratio_test_options options;
    bmx_replicator replicator;
    size_t k;
    bmx_model *null;    /* the fit of k components to the rows */
    double *statistics; /* [n_replicates] */
} tester;

static void close_tester(tester *t)
{
    bmx_replicator_close(&t->replicator);
    bmx_model_free(t->null);
    free(t->statistics);
}

/* The likelihood is NaN if a component collapses. `model` may be null. */
static bmx_status fit(const tester *t, const bmx_job *job, const double *data, size_t k,
                      double *likelihood, bmx_model **model)
{
    const bmx_rows rows = {.size = sizeof rows,
                           .data = data,
                           .n_rows = job->rows.n_rows,
                           .n_columns = job->rows.n_columns,
                           .missing = job->rows.missing};
    const bmx_compute compute = bmx_compute_for_copy(job);
    bmx_fit_options options;
    bmx_fit_options_init(&options, sizeof options);
    options.n_components = k;
    options.covariance = t->options.covariance;
    options.seed = t->options.seed;
    options.reg_covar = t->options.reg_covar;
    *likelihood = NAN;
    if (k > rows.n_rows)
        return BMX_OK;
    bmx_model *made = NULL;
    bmx_fit_report *report = NULL;
    BMX_TRY(bmx_fit(&rows, &options, &compute, &made, &report));
    if (!report->collapse_message)
        *likelihood = report->lower_bound * report->total_weight;
    bmx_fit_report_free(report);
    bmx_model_free(model ? *model : made);
    if (model)
        *model = made;
    return BMX_OK;
}

/* `null` may be null, or gets the fit of k components in place of what it held. */
static bmx_status find_statistic(const tester *t, const bmx_job *job, const double *data,
                                 double *statistic, bmx_model **null)
{
    double fewer = 0, more = 0;
    BMX_TRY(fit(t, job, data, t->k, &fewer, null));
    BMX_TRY(fit(t, job, data, t->k + 1, &more, NULL));
    *statistic = more < fewer ? 0 : 2 * (more - fewer);
    return BMX_OK;
}

/* A replicate lacks the same values as the rows. */
static bmx_status replicate(void *context, size_t index, const bmx_job *job)
{
    const tester *t = context;
    const size_t n = job->rows.n_rows, count = n * job->rows.n_columns;
    BMX_OWNED double *data = bmx_alloc(count, sizeof *data);
    if (!data)
        return bmx_fail_memory("a replicate");
    BMX_TRY(bmx_sample(t->null, bmx_random_stream(t->options.seed, t->k).state, index * n, n, data,
                       NULL));
    for (size_t i = 0; i < count; i++)
        data[i] = isnan(t->replicator.rows[i]) ? NAN : data[i];
    return find_statistic(t, job, data, t->statistics + index, NULL);
}

static bmx_status find_p_value(tester *t, double statistic, double *p_value, size_t *n_dropped)
{
    const size_t count = t->options.n_replicates;
    const double until = (1 + t->replicator.watch.done) / 2; /* how many tests follow is unknown */
    BMX_TRY(bmx_workers_run(&t->replicator.workers, replicate, t, count, until));
    size_t as_large = 0;
    *n_dropped = 0;
    for (size_t i = 0; i < count; i++) {
        as_large += t->statistics[i] >= statistic;
        *n_dropped += isnan(t->statistics[i]) != 0;
    }
    *p_value = (double)(1 + as_large) / (double)(1 + count - *n_dropped);
    return BMX_OK;
}

static bmx_status check_options(const bmx_ratio_test_options *o)
{
    if (o->max_components < 2)
        return bmx_fail(BMX_ERR_ARGUMENT, "a test needs room for at least 2 components");
    if (!(o->alpha > 0 && o->alpha <= 1))
        return bmx_fail(BMX_ERR_ARGUMENT, "alpha is %g; it must be above 0 and at most 1",
                        o->alpha);
    if (o->n_replicates == 0 || 1 / (1 + (double)o->n_replicates) > o->alpha)
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "%zu replicates cannot give a p-value as low as alpha, %g", o->n_replicates,
                        o->alpha);
    return bmx_check_shape(o->covariance, o->max_components, 1);
}

void bmx_ratio_test_options_init(bmx_ratio_test_options *options, size_t size)
{
    bmx_fill_defaults(options, size, &DEFAULTS, sizeof DEFAULTS);
}

bmx_status bmx_likelihood_ratio_test(const bmx_rows *rows, const bmx_ratio_test_options *options,
                                     const bmx_compute *compute, bmx_ratio_test_result **result)
{
    BMX_DEFAULT_MODES;
    BMX_REQUIRE(result, "result");
    BMX_SCOPED(close_tester) tester t = {.options = DEFAULTS};
    const bmx_ratio_test_options *o = &t.options;
    BMX_TRY(bmx_import(&t.options, sizeof t.options, options, "bmx_ratio_test_options"));
    BMX_TRY(check_options(o));
    BMX_TRY(bmx_replicator_open(&t.replicator, rows, compute, 0, o->n_replicates));
    if (t.replicator.job->rows.weights)
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "the likelihood-ratio test takes no row weights; repeat the rows");
    const size_t most = o->max_components - 1;
    BMX_OWNED bmx_ratio_test_result *made =
        bmx_alloc_zero(sizeof *made + most * (2 * sizeof(double) + sizeof(size_t)), 1);
    t.statistics = bmx_alloc(o->n_replicates, sizeof *t.statistics);
    if (!made || !t.statistics)
        return bmx_fail_memory("the test");
    double *statistics = (double *)(made + 1), *p_values = statistics + most;
    size_t *n_dropped = (size_t *)(p_values + most);
    *made = (bmx_ratio_test_result){
        .statistics = statistics, .p_values = p_values, .n_dropped = n_dropped};
    for (t.k = 1; t.k <= most; t.k++) {
        const size_t i = t.k - 1;
        BMX_TRY(find_statistic(&t, t.replicator.job, t.replicator.rows, statistics + i, &t.null));
        made->collapsed = isnan(statistics[i]);
        if (made->collapsed)
            break;
        BMX_TRY(find_p_value(&t, statistics[i], p_values + i, n_dropped + i));
        made->n_tests++;
        if (p_values[i] > o->alpha)
            break;
    }
    made->n_components = t.k;
    *result = made;
    made = NULL;
    return BMX_OK;
}

void bmx_ratio_test_free(bmx_ratio_test_result *result)
{
    free(result);
}
