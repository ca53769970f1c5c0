/* Making models, scoring and sampling, against published values. */
#include "support.h"

static const double POINTS[] = {1, 1, 0, 0.5, 3, 2};

static void posteriors_match_yael(void **state)
{
    (void)state;
    bmx_model *model = known_model();
    const bmx_rows rows = rows_of(POINTS, 3, 2);
    double resps[6], densities[3];
    bmx_outputs out = {.size = sizeof out, .responsibilities = resps, .log_density = densities};
    assert_ok(bmx_evaluate(model, &rows, NULL, &out));
    const double weighted[] = {.122001, .877999, .444329, .555671, .004179, .995821};
    const double logs[] = {-2.120449, -2.537981, -4.246372};
    assert_all_near(resps, weighted, 6, 1e-6);
    assert_all_near(densities, logs, 3, 1e-6);

    out.ignore_weights = true;
    assert_ok(bmx_evaluate(model, &rows, NULL, &out));
    const double unweighted[] = {.294215, .705785, .705785, .294215, .012432, .987568};
    assert_all_near(resps, unweighted, 6, 1e-6);

    double total, weight;
    assert_ok(bmx_log_likelihood(model, &rows, NULL, &total, &weight));
    assert_near(bmx_bic(model, total, weight), 2 * 8.904802 + 9 * log(3), 1e-5);
    assert_near(bmx_aic(model, total), 2 * 8.904802 + 18, 1e-5);
    assert_true(isnan(bmx_bic(model, total, 0.5)));

    bmx_criteria criteria = {.size = sizeof criteria};
    const size_t n_free = bmx_free_parameters(BMX_DIAG, 2, 2, BMX_FREEZE_MEANS);
    assert_ok(bmx_information_criteria(model, n_free, &rows, NULL, &criteria));
    assert_near(criteria.bic, 2 * 8.904802 + 5 * log(3), 1e-5);
    assert_near(criteria.aic, 2 * 8.904802 + 10, 1e-5);
    bmx_rows proportions = rows;
    proportions.weights = (const double[]){0.6, 0.3, 0.1};
    assert_refused(bmx_information_criteria(model, n_free, &proportions, NULL, &criteria),
                   BMX_ERR_DATA, "counts of rows");
    bmx_model_free(model);
}

static void inverses_and_determinants_make_a_model(void **state)
{
    (void)state;
    const double inverses[] = {2. / 3, -1. / 3, -1. / 3, 2. / 3, 0.25, 0, 0, 4};
    const double determinants[] = {3, 1}, logs[] = {log(3), 0}, want[] = {-2.001440, -.145188};
    const float point[] = {1, 1};
    const bmx_rows rows = {
        .size = sizeof rows, .data = point, .dtype = BMX_FLOAT32, .n_rows = 1, .n_columns = 2};
    for (int logged = 0; logged < 2; logged++) {
        bmx_parameters given = known_parameters();
        given.covariance = BMX_FULL;
        given.form = BMX_PRECISIONS;
        given.spread = inverses;
        given.determinants = logged ? NULL : determinants;
        given.log_determinants = logged ? logs : NULL;
        bmx_model *model = NULL;
        assert_ok(bmx_model_create(&given, &model));
        float density, resps[2];
        const bmx_outputs out = {
            .size = sizeof out, .log_density = &density, .log_responsibilities = resps};
        assert_ok(bmx_evaluate(model, &rows, NULL, &out));
        assert_near(density, -2.105371, 2e-6);
        assert_near(resps[0], want[0], 2e-6);
        assert_near(resps[1], want[1], 2e-6);
        const double covariances[] = {2, 1, 1, 2, 4, 0, 0, 0.25};
        assert_all_near(parameters_of(model).spread, covariances, 8, 1e-14);
        bmx_model_free(model);
    }
}

static void bytes_with_a_stride_score_as_their_values(void **state)
{
    (void)state;
    bmx_model *model = known_model();
    const uint8_t bytes[] = {1, 1, 99, 3, 2};
    const bmx_rows rows = {.size = sizeof rows,
                           .data = bytes,
                           .dtype = BMX_UINT8,
                           .n_rows = 2,
                           .n_columns = 2,
                           .stride = 3};
    float distances[4], joint[2];
    int64_t top[2];
    const bmx_outputs out = {.size = sizeof out,
                             .mahalanobis = distances,
                             .n_top = 1,
                             .top_components = top,
                             .top_log_joint = joint};
    assert_ok(bmx_evaluate(model, &rows, NULL, &out));
    const double squares[] = {2, 0.25, 13, 4.25};
    for (size_t i = 0; i < 4; i++)
        assert_near(distances[i], sqrt(squares[i]), 1e-6);
    assert_true(top[0] == 1 && top[1] == 1);
    assert_near(joint[1], log(0.75 / (2 * M_PI)) - 4.25 / 2, 1e-5);
    bmx_model_free(model);
}

static void bad_rows_leave_outputs_alone(void **state)
{
    (void)state;
    bmx_model *model = known_model();
    double data[] = {1, 1, 0, 0.5, 3, NAN}, densities[] = {7, 7, 7};
    const double untouched[] = {7, 7, 7};
    bmx_outputs out = {.size = sizeof out, .log_density = densities};
    bmx_rows rows = rows_of(NULL, 0, 2);
    assert_ok(bmx_evaluate(model, &rows, NULL, &out));
    rows = rows_of(data, 3, 2);
    assert_refused(bmx_evaluate(model, &rows, NULL, &out), BMX_ERR_DATA, "NaN at row 2, column 1");
    data[2] = -INFINITY;
    assert_refused(bmx_evaluate(model, &rows, NULL, &out), BMX_ERR_DATA, "infinity at row 1");
    rows = rows_of(POINTS, 2, 3);
    assert_refused(bmx_evaluate(model, &rows, NULL, &out), BMX_ERR_ARGUMENT, "3 columns");
    rows = rows_of(POINTS, SIZE_MAX / 4, 2);
    assert_refused(bmx_evaluate(model, &rows, NULL, &out), BMX_ERR_LIMIT, "overflows");
    rows = rows_of(POINTS, 3, 2);
    const bmx_compute nowhere = {.size = sizeof nowhere, .device = "abacus"};
    assert_refused(bmx_evaluate(model, &rows, &nowhere, &out), BMX_ERR_DEVICE, "abacus");
    out.size = 0;
    assert_refused(bmx_evaluate(model, &rows, NULL, &out), BMX_ERR_ARGUMENT, "bmx_outputs.size");
    assert_all_near(densities, untouched, 3, 0);
    out = (bmx_outputs){.size = sizeof out, .log_density = densities, .check_late = true};
    rows = rows_of(data, 3, 2);
    assert_refused(bmx_evaluate(model, &rows, NULL, &out), BMX_ERR_DATA, "infinity at row 1");
    bmx_model_free(model);
}

static void bad_parameters_are_named(void **state)
{
    (void)state;
    bmx_model *model = NULL;
    bmx_parameters given = known_parameters();
    given.weights = (double[]){1.5, -0.5};
    assert_refused(bmx_model_create(&given, &model), BMX_ERR_DATA, "weight of component 1");
    given.weights = (double[]){0.5, 0.6};
    assert_refused(bmx_model_create(&given, &model), BMX_ERR_DATA, "sum to 1.1");
    given = known_parameters();
    given.determinants = (double[]){1, 0};
    assert_refused(bmx_model_create(&given, &model), BMX_ERR_DATA, "determinant of component 1");
    given = known_parameters();
    given.covariance = BMX_TIED;
    given.spread = (double[]){1, 2, 2, 1};
    assert_refused(bmx_model_create(&given, &model), BMX_ERR_NOT_POSITIVE_DEFINITE, "definite");
    given.spread = (double[]){1, 0.5, 0, 1};
    assert_refused(bmx_model_create(&given, &model), BMX_ERR_NOT_POSITIVE_DEFINITE, "symmetric");
    given.n_columns = 46341;
    assert_refused(bmx_model_create(&given, &model), BMX_ERR_LIMIT, "46341 columns");
    assert_null(model);
}

static void samples_have_the_moments_and_come_in_pieces(void **state)
{
    (void)state;
    enum { N = 100000 };
    bmx_parameters given = known_parameters();
    given.covariance = BMX_TIED;
    given.spread = (double[]){2, -1, -1, 1};
    bmx_model *model = NULL;
    assert_ok(bmx_model_create(&given, &model));
    static double rows[2 * N];
    static int64_t labels[N];
    assert_ok(bmx_sample(model, 1, 0, N, rows, labels));
    double second = 0, scatter[4] = {0}, piece[4];
    for (size_t i = 0; i < N; i++) {
        const double *mean = given.means + 2 * labels[i];
        second += (double)labels[i] / N;
        for (size_t e = 0; e < 4; e++)
            scatter[e] +=
                (rows[2 * i + e / 2] - mean[e / 2]) * (rows[2 * i + e % 2] - mean[e % 2]) / N;
    }
    assert_near(second, 0.75, 0.006); /* each about four standard errors */
    assert_all_near(scatter, given.spread, 4, 0.036);
    assert_ok(bmx_sample(model, 1, 500, 2, piece, NULL));
    assert_all_near(piece, rows + 1000, 4, 0);
    bmx_model_free(model);
}

/* At (1, 1), the components' slopes are (-1, -1) and (1/4, 0). */
static void the_gradient_weighs_slopes_by_posteriors(void **state)
{
    (void)state;
    bmx_model *model = known_model();
    bmx_rows rows = rows_of(NULL, 0, 2);
    assert_ok(bmx_log_density_gradient(model, &rows, NULL, NULL));
    rows.data = (const uint8_t[]){1, 1};
    rows.dtype = BMX_UINT8;
    rows.n_rows = 1;
    float gradient[2];
    assert_ok(bmx_log_density_gradient(model, &rows, NULL, gradient));
    assert_near(gradient[0], .877999 / 4 - .122001, 1e-6);
    assert_near(gradient[1], -.122001, 1e-6);
    assert_refused(bmx_log_density_gradient(model, &rows, NULL, NULL), BMX_ERR_ARGUMENT,
                   "gradient must not be null");
    bmx_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(posteriors_match_yael),
        cmocka_unit_test(inverses_and_determinants_make_a_model),
        cmocka_unit_test(bytes_with_a_stride_score_as_their_values),
        cmocka_unit_test(the_gradient_weighs_slopes_by_posteriors),
        cmocka_unit_test(bad_rows_leave_outputs_alone),
        cmocka_unit_test(bad_parameters_are_named),
        cmocka_unit_test(samples_have_the_moments_and_come_in_pieces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
