/* The three steps, the EM loop, and its report. */
#include "support.h"

static bmx_model *fit(const bmx_rows *rows, const bmx_fit_options *options, bmx_fit_report **report)
{
    bmx_model *model = NULL;
    assert_ok(bmx_fit(rows, options, NULL, &model, report));
    return model;
}

static bmx_stats *through_bytes(bmx_stats *stats)
{
    const size_t size = bmx_stats_size(stats);
    char *bytes = malloc(size);
    assert_ok(bmx_stats_serialize(stats, bytes, size));
    bmx_stats_free(stats);
    assert_refused(bmx_stats_deserialize(bytes, size - 1, &stats), BMX_ERR_FORMAT, "cut short");
    assert_ok(bmx_stats_deserialize(bytes, size, &stats));
    free(bytes);
    return stats;
}

/* Far from zero, where raw moments would cancel. */
static void merged_batches_equal_one_iteration(void **state)
{
    (void)state;
    enum { N = 3000, BATCH = 999 };
    double *data = known_rows(N);
    for (size_t i = 0; i < 2 * (size_t)N; i++)
        data[i] += 1e6;
    const bmx_rows rows = rows_of(data, N, 2);
    for (bmx_covariance type = BMX_FULL; type <= BMX_SPHERICAL; type++) {
        bmx_fit_options options = options_for(3, type);
        options.max_iter = 0;
        bmx_model *start = fit(&rows, &options, NULL), *merged = NULL;
        const bmx_parameters init = parameters_of(start);
        options.init = &init;
        options.max_iter = 1;
        bmx_fit_report *report = NULL;
        bmx_model *whole = fit(&rows, &options, &report);

        bmx_stats *total = NULL, *part = NULL;
        assert_ok(bmx_stats_create(start, &total));
        assert_refused(bmx_update(start, total, NULL, NULL, &merged, NULL), BMX_ERR_DATA,
                       "no rows");
        for (size_t at = 0; at < N; at += BATCH) {
            const bmx_rows batch = rows_of(data + 2 * at, at + BATCH < N ? BATCH : N - at, 2);
            assert_ok(bmx_stats_create(start, &part));
            assert_ok(bmx_accumulate(start, &batch, NULL, part));
            part = through_bytes(part);
            assert_ok(bmx_merge(total, part));
            bmx_stats_free(part);
        }
        assert_ok(bmx_update(start, total, NULL, NULL, &merged, NULL));
        assert_same_model(merged, whole, 1e-9);
        double likelihood, weight;
        assert_ok(bmx_stats_totals(total, &likelihood, &weight, NULL));
        assert_near(likelihood / weight, report->lower_bound, 1e-12);
        bmx_stats_free(total);
        bmx_fit_report_free(report);
        bmx_model_free(start);
        bmx_model_free(merged);
        bmx_model_free(whole);
    }
    free(data);
}

/* A rounded column's floor is the variance of its rounding. A constant one goes by its size. */
static void the_automatic_floor_follows_each_column(void **state)
{
    (void)state;
    const double data[] = {-1e-4, -30, 0.1, 1e-4, 30, 0.1, 3e-4, 0, 0.1, 7e-4, 120, 0.1};
    const double want[] = {4e-8 / 12, 900.0 / 12, 1e-8};
    const bmx_rows rows = rows_of(data, 4, 3);
    const bmx_fit_options options = options_for(1, BMX_DIAG);
    bmx_model *models[2] = {fit(&rows, &options, NULL)};
    bmx_stats *stats = NULL;
    assert_ok(bmx_stats_create(models[0], &stats));
    assert_ok(bmx_accumulate(models[0], &rows, NULL, stats));
    assert_ok(bmx_update(models[0], stats, NULL, NULL, &models[1], NULL));
    for (size_t m = 0; m < 2; m++) {
        const bmx_parameters got = parameters_of(models[m]);
        for (size_t a = 0; a < 3; a++)
            assert_near(got.reg_covar[a] / want[a], 1, 1e-9);
        assert_near(got.spread[1], 3150, 1e-9); /* nothing is added to a sound variance */
        assert_near(got.spread[2], 1e-8, 1e-20);
        bmx_model_free(models[m]);
    }
    bmx_stats_free(stats);
}

static void the_automatic_floor_holds_where_a_number_fails(void **state)
{
    (void)state;
    const double line[] = {-0x1p30, -0x1p30, 0x1p30, 0x1p30};
    const bmx_rows rows = rows_of(line, 2, 2);
    bmx_fit_options options = options_for(1, BMX_FULL);
    bmx_fit_report *report = NULL;
    bmx_model *model = fit(&rows, &options, &report);
    assert_true(report->conditions[0] == BMX_COLLAPSED &&
                report->collapse_cause == BMX_CAUSE_FEW_ROWS);
    assert_near(parameters_of(model).spread[0] / 0x1p60, 1, 1e-10);
    bmx_fit_report_free(report);
    options.reg_covar = 1e-6;
    assert_refused(bmx_fit(&rows, &options, NULL, &model, NULL), BMX_ERR_NOT_POSITIVE_DEFINITE,
                   "reg_covar");
    bmx_model_free(model);
}

static void starved_and_collapsed_components_are_reported(void **state)
{
    (void)state;
    const double data[] = {0, 0, 0, 9, 10, 12};
    const bmx_rows rows = rows_of(data, 6, 1);
    const bmx_parameters init = {.size = sizeof init,
                                 .n_components = 3,
                                 .n_columns = 1,
                                 .weights = (double[]){0.4, 0.4, 0.2},
                                 .means = (double[]){0, 10, 1e4},
                                 .spread = (double[]){1, 1, 2}};
    bmx_fit_options options = options_for(3, BMX_FULL);
    options.init = &init;
    bmx_fit_report *report = NULL;
    bmx_model *model = fit(&rows, &options, &report);
    const uint8_t conditions[] = {BMX_COLLAPSED, 0, BMX_STARVED};
    assert_memory_equal(report->conditions, conditions, 3);
    const bmx_parameters got = parameters_of(model);
    assert_true(got.means[2] == 1e4 && got.spread[2] == 2 && got.weights[2] < 1e-14);
    assert_near(got.spread[0], 1.0 / 12, 1e-12);
    bmx_fit_report_free(report);
    bmx_model_free(model);
}

static void frozen_means_widen_the_covariance(void **state)
{
    (void)state;
    const double data[] = {0, 4};
    bmx_rows rows = rows_of(data, 2, 1);
    rows.weights = (double[]){3, 1};
    const bmx_parameters init = {
        .size = sizeof init, .n_components = 1, .n_columns = 1, .means = (double[]){-1}};
    bmx_fit_options options = options_for(1, BMX_FULL);
    options.init = &init;
    options.freeze = BMX_FREEZE_MEANS;
    options.reg_covar = 0;
    bmx_model *model = fit(&rows, &options, NULL);
    assert_near(parameters_of(model).means[0], -1, 0);
    assert_near(parameters_of(model).spread[0], (3 * 1 + 25) / 4.0, 1e-12);
    bmx_model_free(model);
}

static int stop_at_third_iteration(const bmx_progress *progress, void *context)
{
    ((size_t *)context)[progress->event]++;
    return progress->n_iter == 3;
}

static void the_callback_can_cancel(void **state)
{
    (void)state;
    double *data = known_rows(500);
    const bmx_rows rows = rows_of(data, 500, 2);
    bmx_fit_options options = options_for(2, BMX_FULL);
    options.tol = 0;
    size_t events[4] = {0};
    const bmx_compute compute = {
        .size = sizeof compute, .progress = stop_at_third_iteration, .context = events};
    bmx_model *model = NULL;
    assert_refused(bmx_fit(&rows, &options, &compute, &model, NULL), BMX_ERR_CANCELLED, "cancel");
    assert_null(model);
    assert_true(events[BMX_EVENT_STARTED] == 1 && events[BMX_EVENT_ITERATION] == 3);
    free(data);
}

static void bad_fits_are_refused(void **state)
{
    (void)state;
    bmx_rows rows = rows_of((double[]){1, 2, 3}, 3, 1);
    bmx_fit_options options = options_for(4, BMX_DIAG);
    bmx_model *model = NULL;
    assert_refused(bmx_fit(&rows, &options, NULL, &model, NULL), BMX_ERR_DATA, "4 components to 3");
    options.n_components = 3;
    rows.weights = (double[]){1, 0, 1};
    assert_refused(bmx_fit(&rows, &options, NULL, &model, NULL), BMX_ERR_DATA, "not zero");
    rows.weights = (double[]){1, 1, -2};
    assert_refused(bmx_fit(&rows, &options, NULL, &model, NULL), BMX_ERR_DATA, "row 2 is -2");
    rows = rows_of((double[]){1e300, 2, -1e300}, 3, 1);
    assert_refused(bmx_fit(&rows, NULL, NULL, &model, NULL), BMX_ERR_DATA, "variance overflows");
    options.tol = NAN;
    assert_refused(bmx_fit(&rows, &options, NULL, &model, NULL), BMX_ERR_ARGUMENT, "tol");
    assert_null(model);
}

/* A program built against a header with fewer members gets defaults for the rest. */
static void shorter_structs_are_accepted(void **state)
{
    (void)state;
    bmx_fit_options options;
    memset(&options, 0xff, sizeof options);
    bmx_fit_options_init(&options, offsetof(bmx_fit_options, init));
    assert_true(options.restarts == SIZE_MAX);
    const bmx_rows rows = rows_of((double[]){1, 2, 3}, 3, 1);
    bmx_model *model = fit(&rows, &options, NULL);
    assert_near(parameters_of(model).means[0], 2, 1e-15);
    bmx_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merged_batches_equal_one_iteration),
        cmocka_unit_test(the_automatic_floor_follows_each_column),
        cmocka_unit_test(the_automatic_floor_holds_where_a_number_fails),
        cmocka_unit_test(starved_and_collapsed_components_are_reported),
        cmocka_unit_test(frozen_means_widen_the_covariance),
        cmocka_unit_test(the_callback_can_cancel),
        cmocka_unit_test(bad_fits_are_refused),
        cmocka_unit_test(shorter_structs_are_accepted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
