/* What only C callers can do with missing values, inference and priors. */
#include "support.h"

static bmx_rows incomplete_rows(const double *data, size_t n, size_t d)
{
    bmx_rows rows = rows_of(data, n, d);
    rows.missing = BMX_MISSING_MARGINALIZE;
    return rows;
}

/* The second half has nothing in its last column, which only a whole fit refuses. */
static void batches_merge_to_the_whole(void **state)
{
    (void)state;
    enum { N = 2000 };
    double *data = known_rows(N);
    for (size_t i = 0; i < N; i++)
        data[2 * i + (i >= N / 2)] = i >= N / 2 || i % 7 == 0 ? NAN : data[2 * i];
    const bmx_rows all = incomplete_rows(data, N, 2);
    const bmx_rows halves[] = {incomplete_rows(data, N / 2, 2),
                               incomplete_rows(data + N, N / 2, 2)};
    bmx_fit_options options = options_for(2, BMX_FULL);
    bmx_model *start = NULL, *want = NULL, *got = NULL;
    bmx_stats *stats = NULL;
    options.max_iter = 0;
    assert_ok(bmx_fit(&all, &options, NULL, &start, NULL));
    options.max_iter = 1;
    assert_ok(bmx_fit(&all, &options, NULL, &want, NULL));
    assert_ok(bmx_stats_create(start, &stats));
    for (size_t i = 0; i < COUNT(halves); i++)
        assert_ok(bmx_accumulate(start, &halves[i], NULL, stats));
    assert_ok(bmx_update(start, stats, NULL, NULL, &got, NULL));
    assert_same_model(got, want, 1e-12);
    assert_refused(bmx_fit(&halves[1], &options, NULL, &got, NULL), BMX_ERR_DATA, "column 1");
    bmx_stats_free(stats);
    bmx_model_free(start);
    bmx_model_free(want);
    bmx_model_free(got);
    free(data);
}

static void imputing_works_in_place_and_with_a_stride(void **state)
{
    (void)state;
    bmx_model *model = known_model();
    double data[] = {NAN, NAN, 1, 2}, variances[4];
    const double strided[] = {NAN, NAN, INFINITY, 1, 2};
    bmx_rows rows = rows_of(data, 2, 2);
    assert_ok(bmx_impute(model, &rows, NULL, data, NULL));
    assert_all_near(data, ((double[]){1.5, 0.75, 1, 2}), 4, 1e-15);
    rows.data = strided;
    rows.stride = 3;
    assert_ok(bmx_impute(model, &rows, NULL, NULL, variances));
    assert_all_near(variances, ((double[]){4, 0.625, 0, 0}), 4, 1e-15);
    rows.stride = 2;
    assert_refused(bmx_impute(model, &rows, NULL, data, NULL), BMX_ERR_DATA, "row 1, column 0");
    assert_near(data[0], 1.5, 1e-15);
    bmx_model_free(model);
}

static void bytes_regress_to_floats(void **state)
{
    (void)state;
    bmx_model *model = known_model(), *rest = NULL;
    const bmx_rows rows = {sizeof rows, (uint8_t[]){1}, BMX_UINT8, .n_rows = 1, .n_columns = 1};
    float mean;
    assert_ok(bmx_regress(model, (size_t[]){0}, 1, &rows, NULL, &mean, NULL));
    assert_ok(bmx_condition(model, (size_t[]){1}, (double[]){1}, 1, &rest));
    const double resp = 1.5 / (1.5 + 0.25 * exp(-0.5));
    assert_near(parameters_of(rest).weights[1], resp, 1e-14);
    assert_near(mean, 2 * resp, 1e-6);
    bmx_model_free(rest);
    bmx_model_free(model);
}

static void bad_arguments_are_refused(void **state)
{
    (void)state;
    bmx_model *model = known_model(), *made = NULL;
    bmx_rows rows = rows_of((double[]){0, 1, 2}, 1, 3);
    assert_refused(bmx_marginal(model, NULL, 1, &made), BMX_ERR_ARGUMENT, "at least one");
    assert_refused(bmx_marginal(model, (size_t[]){2}, 1, &made), BMX_ERR_ARGUMENT, "no column 2");
    assert_refused(bmx_condition(model, (size_t[]){0}, NULL, 1, &made), BMX_ERR_ARGUMENT, "null");
    assert_refused(bmx_regress(model, (size_t[]){0, 1, 1}, 3, &rows, NULL, NULL, NULL),
                   BMX_ERR_ARGUMENT, "twice");
    assert_refused(bmx_impute(model, &rows, NULL, NULL, NULL), BMX_ERR_ARGUMENT, "3 columns");
    assert_refused(bmx_impute(NULL, &rows, NULL, NULL, NULL), BMX_ERR_ARGUMENT, "null");
    rows.missing = (bmx_missing)2;
    assert_refused(bmx_fit(&rows, NULL, NULL, &made, NULL), BMX_ERR_ARGUMENT, "bmx_missing");
    assert_refused(
        bmx_variational_model(model, &(bmx_posterior){.size = sizeof(bmx_posterior)}, &made),
        BMX_ERR_ARGUMENT, "concentrations");
    assert_null(made);
    bmx_model_free(model);
}

static void the_variational_model_carries_a_fit_on(void **state)
{
    (void)state;
    enum { N = 300 };
    double *data = known_rows(N);
    const bmx_rows rows = rows_of(data, N, 2);
    bmx_fit_options options = options_for(4, BMX_FULL);
    options.prior = &(bmx_prior){.size = sizeof(bmx_prior)};
    bmx_model *half = NULL, *variational = NULL, *want = NULL, *got = NULL;
    bmx_fit_report *report = NULL;
    options.max_iter = 6;
    assert_ok(bmx_fit(&rows, &options, NULL, &want, NULL));
    options.max_iter = 3;
    assert_ok(bmx_fit(&rows, &options, NULL, &half, &report));
    assert_near(report->prior->weight_concentration, 0.25, 0);
    assert_ok(bmx_variational_model(half, report->posterior, &variational));
    const bmx_parameters init = parameters_of(variational);
    options.init = &init;
    assert_ok(bmx_fit(&rows, &options, NULL, &got, NULL));
    assert_same_model(got, want, 1e-11);

    bmx_online online;
    bmx_online_init(&online, sizeof online);
    assert_refused(bmx_partial_fit(half, &rows, &options, NULL, &online, &got), BMX_ERR_ARGUMENT,
                   "prior");
    bmx_fit_report_free(report);
    bmx_model_free(half);
    bmx_model_free(variational);
    bmx_model_free(want);
    bmx_model_free(got);
    free(data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(batches_merge_to_the_whole),
        cmocka_unit_test(imputing_works_in_place_and_with_a_stride),
        cmocka_unit_test(bytes_regress_to_floats),
        cmocka_unit_test(bad_arguments_are_refused),
        cmocka_unit_test(the_variational_model_carries_a_fit_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
