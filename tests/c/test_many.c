/* bmx_fit_many(), against separate fits. */
#include <pthread.h>

#include "allocations.h"

enum { N_SETS = 12, N_ROWS = 40000, K = 2, D = 2 };

static double *values;
static bmx_rows *sets; /* [N_SETS] */

/* One set is large enough to take all the threads. */
static int make_sets(void **state)
{
    (void)state;
    for (size_t i = 0; i < N_SETS; i++)
        sets[i] =
            i == 5 ? rows_of(values, N_ROWS, D) : rows_of(values + 500 * i, 30 + i * 77 % 200, D);
    return 0;
}

static bmx_outcome outcome_of(const bmx_fits *fits, size_t set)
{
    bmx_outcome outcome = {.size = sizeof outcome};
    assert_ok(bmx_fits_outcome(fits, set, &outcome));
    return outcome;
}

static void assert_as_separate(const bmx_fits *fits, size_t set, const bmx_fit_options *options)
{
    const bmx_outcome got = outcome_of(fits, set);
    bmx_model *model = NULL;
    bmx_fit_report *report = NULL;
    const bmx_status status = bmx_fit(sets + set, options, NULL, &model, &report);
    assert_int_equal(got.status, status);
    if (status != BMX_OK) {
        assert_string_equal(got.message, bmx_last_error());
        assert_true(!got.model && !got.report && isnan(got.log_likelihood) && isnan(got.bic));
        return;
    }
    bmx_criteria want = {.size = sizeof want};
    assert_ok(
        bmx_information_criteria(model, bmx_model_n_parameters(model), sets + set, NULL, &want));
    assert_null(got.message);
    assert_same_model(got.model, model, 0);
    assert_int_equal(got.report->n_iter, report->n_iter);
    assert_all_near(got.report->lower_bounds, report->lower_bounds, report->n_iter, 0);
    assert_true(got.log_likelihood == want.log_likelihood && got.bic == want.bic &&
                got.aic == want.aic);
    bmx_fit_report_free(report);
    bmx_model_free(model);
}

static void spoil_sets(void)
{
    static const double bad[] = {1, 2, 3, NAN, 5, 6};
    sets[2] = rows_of(bad, 3, D);
    sets[7].n_rows = 1;
    sets[8] = rows_of(NULL, 0, D);
}

static void any_threads_give_separate_fits(void **state)
{
    (void)state;
    static const uint8_t bytes[] = {1, 2, 2, 1, 3, 3, 0, 2, 90, 80, 92, 81, 91, 85, 88, 83};
    spoil_sets();
    sets[10] = rows_of((const void *)bytes, sizeof bytes / D, D);
    sets[10].dtype = BMX_UINT8;
    for (size_t kind = 0; kind < 4; kind++) {
        bmx_fit_options options = options_for(K, kind % 2 ? BMX_DIAG : BMX_FULL);
        options.seed = kind;
        options.algorithm = kind == 0 ? BMX_ALGORITHM_AUTO : BMX_ALGORITHM_EM;
        options.df = kind == 2 ? BMX_DF_AUTO : 0;
        options.prior = kind == 3 ? &(bmx_prior){.size = sizeof(bmx_prior)} : NULL;
        for (size_t threads = 1; threads < 8; threads += 3) {
            const bmx_compute compute = {sizeof compute, .n_threads = threads};
            bmx_fits *fits = NULL;
            assert_ok(bmx_fit_many(sets, N_SETS, &options, &compute, &fits));
            for (size_t i = 0; i < N_SETS; i++) {
                assert_as_separate(fits, i, &options);
                assert_int_equal(outcome_of(fits, i).status != BMX_OK, i == 2 || i == 7 || i == 8);
            }
            bmx_fits_free(fits);
        }
    }
}

static void stacks_hold_the_outcomes(void **state)
{
    (void)state;
    enum { M = 4, STEPS = 3 };
    spoil_sets();
    bmx_fit_options options = options_for(K, BMX_TIED);
    options.algorithm = BMX_ALGORITHM_EM;
    options.df = 5;
    options.tol = 0;
    options.max_iter = STEPS;
    bmx_fits *fits = NULL;
    assert_ok(bmx_fit_many(sets, M, &options, NULL, &fits));
    double means[M][K * D], covariances[M][D * D], log_dets[M][K], df[M][K], noise[M], bic[M];
    double bounds[(M - 1) * STEPS];
    bmx_status status[M];
    size_t n_iter[M];
    const bmx_stacked stacked = {.size = sizeof stacked,
                                 .status = status,
                                 .means = *means,
                                 .covariances = *covariances,
                                 .log_determinants = *log_dets,
                                 .noise_weight = noise,
                                 .df = *df,
                                 .bic = bic,
                                 .n_iter = n_iter,
                                 .lower_bounds = bounds};
    assert_ok(bmx_fits_stack(fits, &stacked));
    assert_true(status[2] == BMX_ERR_DATA && n_iter[2] == 0 && isnan(bic[2]));
    assert_true(isnan(means[2][K * D - 1]) && isnan(covariances[2][0]));
    for (size_t i = 0; i < M; i += 1 + (i == 1)) {
        const bmx_outcome o = outcome_of(fits, i);
        const bmx_parameters p = parameters_of(o.model);
        assert_true(status[i] == BMX_OK && n_iter[i] == STEPS && bic[i] == o.bic);
        assert_true(df[i][K - 1] == 5 && isnan(noise[i]));
        assert_all_near(means[i], p.means, COUNT(*means), 0);
        assert_all_near(covariances[i], p.spread, COUNT(*covariances), 0);
        assert_all_near(log_dets[i], p.log_determinants, K, 0);
        assert_all_near(bounds + (i - (i > 2)) * STEPS, o.report->lower_bounds, STEPS, 0);
    }
    assert_refused(bmx_fits_outcome(fits, M, &(bmx_outcome){.size = sizeof(bmx_outcome)}),
                   BMX_ERR_ARGUMENT, "no set 4 among 4");
    assert_refused(bmx_fits_stack(fits, NULL), BMX_ERR_ARGUMENT, "null");
    bmx_fits_free(fits);
}

static void mistakes_fail_the_call(void **state)
{
    (void)state;
    bmx_fits *fits = NULL;
    bmx_fit_options options = options_for(0, BMX_FULL);
    assert_refused(bmx_fit_many(NULL, 1, NULL, NULL, &fits), BMX_ERR_ARGUMENT, "null");
    assert_refused(bmx_fit_many(sets, 1, NULL, NULL, NULL), BMX_ERR_ARGUMENT, "null");
    assert_refused(bmx_fit_many(sets, 0, NULL, NULL, &fits), BMX_ERR_ARGUMENT, "no sets");
    assert_refused(bmx_fit_many(sets, 2, &options, NULL, &fits), BMX_ERR_ARGUMENT, "component");
    options.n_components = K;
    options.labels = (int64_t[]){0};
    assert_refused(bmx_fit_many(sets, 2, &options, NULL, &fits), BMX_ERR_ARGUMENT, "labels");
    const bmx_compute nowhere = {sizeof nowhere, .device = "abacus"};
    assert_refused(bmx_fit_many(sets, 2, NULL, &nowhere, &fits), BMX_ERR_DEVICE, "abacus");
    sets[3].n_columns = 1;
    assert_refused(bmx_fit_many(sets, 4, NULL, NULL, &fits), BMX_ERR_ARGUMENT, "set 3: it has 1");
    sets[2].data = NULL;
    assert_refused(bmx_fit_many(sets, 4, NULL, NULL, &fits), BMX_ERR_ARGUMENT, "set 2: the rows'");
    sets[1].size = 0;
    assert_refused(bmx_fit_many(sets, 4, NULL, NULL, &fits), BMX_ERR_ARGUMENT, "set 1: its");
    assert_null(fits);
}

typedef struct {
    pthread_t caller;
    double least, done; /* it cancels once so much is done */
    bool cancelled;
} watcher;

static int cancel(const bmx_progress *progress, void *context)
{
    watcher *w = context;
    assert_true(pthread_equal(pthread_self(), w->caller) && !w->cancelled);
    assert_true(progress->event == BMX_EVENT_WORKING && progress->done >= w->done);
    w->done = progress->done;
    return w->cancelled = w->done >= w->least;
}

static void cancelling_stops_endless_fits(void **state)
{
    (void)state;
    bmx_fit_options options = options_for(K, BMX_FULL);
    options.algorithm = BMX_ALGORITHM_EM;
    options.tol = 0;
    options.max_iter = SIZE_MAX - 1;
    for (size_t n_sets = 4; n_sets <= N_SETS; n_sets += 8) { /* without the large one, and with */
        watcher w = {pthread_self(), 0, 0, false};
        const bmx_compute compute = {sizeof compute, NULL, 3, cancel, .context = &w};
        bmx_fits *fits = NULL;
        assert_refused(bmx_fit_many(sets, n_sets, &options, &compute, &fits), BMX_ERR_CANCELLED,
                       "cancelled");
        assert_null(fits);
    }
}

static void cancelling_can_keep_whole_fits(void **state)
{
    (void)state;
    enum { MANY = 100000 };
    bmx_rows *same = malloc(MANY * sizeof *same);
    for (size_t i = 0; i < MANY; i++)
        same[i] = sets[0];
    bmx_fit_options options = options_for(K, BMX_FULL);
    options.keep_if_cancelled = true;
    watcher w = {pthread_self(), DBL_MIN, 0, false};
    const bmx_compute compute = {sizeof compute, NULL, 3, cancel, .context = &w};
    bmx_fits *fits = NULL;
    assert_ok(bmx_fit_many(same, MANY, &options, &compute, &fits));
    assert_true(w.cancelled && w.done < 1);
    size_t n_whole = 0;
    bmx_model *want = NULL;
    assert_ok(bmx_fit(sets, &options, NULL, &want, NULL));
    for (size_t i = 0; i < MANY; i++) {
        const bmx_outcome o = outcome_of(fits, i);
        n_whole += o.status == BMX_OK;
        if (o.status == BMX_OK)
            assert_same_model(o.model, want, 0);
        else
            assert_true(o.status == BMX_ERR_CANCELLED && !o.model &&
                        !strcmp(o.message, "cancelled"));
    }
    assert_true(n_whole > 0 && n_whole < MANY);
    bmx_model_free(want);
    bmx_fits_free(fits);
    free(same);
}

/* An allocation that fails costs the call, before any work, or else one fit and no other. */
static void each_allocation_may_fail(void **state)
{
    (void)state;
    enum { M = 3 };
    spoil_sets();
    bmx_fit_options options = options_for(K, BMX_FULL);
    options.algorithm = BMX_ALGORITHM_EM;
    options.column_names = (const char *[]){"a", "b"};
    const bmx_compute compute = {sizeof compute, .n_threads = 2};
    long attempt = 0;
    for (bool reached = true; reached; attempt++) {
        bmx_fits *fits = NULL;
        countdown = attempt;
        const bmx_status status = bmx_fit_many(sets, M, &options, &compute, &fits);
        reached = countdown < 0;
        countdown = -1;
        assert_refused(status, attempt < 2 ? BMX_ERR_MEMORY : BMX_OK, NULL);
        size_t n_lost = status != BMX_OK;
        for (size_t i = 0; status == BMX_OK && i < M; i++) {
            const bmx_outcome o = outcome_of(fits, i);
            n_lost += o.status == BMX_ERR_MEMORY;
            if (o.status == BMX_ERR_MEMORY)
                assert_true(strstr(o.message, "out of memory") && !o.model && isnan(o.aic));
            else
                assert_as_separate(fits, i, &options);
        }
        assert_int_equal(n_lost, reached);
        bmx_fits_free(fits);
    }
    assert_true(attempt > 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(any_threads_give_separate_fits, make_sets),
        cmocka_unit_test_setup(stacks_hold_the_outcomes, make_sets),
        cmocka_unit_test_setup(mistakes_fail_the_call, make_sets),
        cmocka_unit_test_setup(cancelling_stops_endless_fits, make_sets),
        cmocka_unit_test_setup(cancelling_can_keep_whole_fits, make_sets),
        cmocka_unit_test_setup(each_allocation_may_fail, make_sets)};
    values = known_rows(N_ROWS);
    sets = calloc(N_SETS, sizeof *sets);
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    free(sets);
    free(values);
    return failed;
}
