/* What the tests of the public calls share. */
#ifndef BMX_TEST_SUPPORT_H
#define BMX_TEST_SUPPORT_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bellmix/bellmix.h"

#include <cmocka.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static inline void check_status(bmx_status got, bmx_status want, const char *cause, int line)
{
    if (got != want || (cause && !strstr(bmx_last_error(), cause))) {
        fail_msg("line %d: status %d, not %d: %s", line, got, want, bmx_last_error());
        abort();
    }
}

#define assert_ok(call) check_status(call, BMX_OK, NULL, __LINE__)
#define assert_refused(call, status, cause) check_status(call, status, cause, __LINE__)

static inline void check_near(const double *got, const double *want, size_t count, double tolerance,
                              int line)
{
    for (size_t i = 0; i < count; i++)
        if (!(fabs(got[i] - want[i]) <= tolerance))
            fail_msg("line %d: value %zu is %.17g, not %.17g", line, i, got[i], want[i]);
}

#define assert_all_near(got, want, count, tolerance)                                               \
    check_near(got, want, count, tolerance, __LINE__)
#define assert_near(got, want, tolerance)                                                          \
    check_near(&(double){got}, &(double){want}, 1, tolerance, __LINE__)

static inline bmx_rows rows_of(const double *data, size_t n, size_t d)
{
    return (bmx_rows){.size = sizeof(bmx_rows), .data = data, .n_rows = n, .n_columns = d};
}

static inline bmx_parameters parameters_of(const bmx_model *model)
{
    bmx_parameters parameters = {.size = sizeof parameters};
    assert_ok(bmx_model_parameters(model, &parameters));
    return parameters;
}

static inline bmx_fit_options options_for(size_t k, bmx_covariance covariance)
{
    bmx_fit_options options;
    bmx_fit_options_init(&options, sizeof options);
    options.n_components = k;
    options.covariance = covariance;
    return options;
}

/* A small model whose densities have been computed by other systems. */
static inline bmx_parameters known_parameters(void)
{
    static const double weights[] = {0.25, 0.75}, means[] = {0, 0, 2, 1};
    static const double variances[] = {1, 1, 4, 0.25};
    return (bmx_parameters){.size = sizeof(bmx_parameters),
                            .covariance = BMX_DIAG,
                            .n_components = 2,
                            .n_columns = 2,
                            .weights = weights,
                            .means = means,
                            .spread = variances};
}

static inline bmx_model *known_model(void)
{
    const bmx_parameters parameters = known_parameters();
    bmx_model *model = NULL;
    assert_ok(bmx_model_create(&parameters, &model));
    return model;
}

/* [n][2] rows drawn from it. Free them. */
static inline double *known_rows(size_t n)
{
    bmx_model *model = known_model();
    double *rows = malloc(2 * n * sizeof *rows);
    assert_ok(bmx_sample(model, 7, 0, n, rows, NULL));
    bmx_model_free(model);
    return rows;
}

static inline void check_same_model(const bmx_model *got, const bmx_model *want, double tolerance,
                                    int line)
{
    const bmx_parameters a = parameters_of(got), b = parameters_of(want);
    const size_t k = b.n_components, d = b.n_columns;
    const size_t counts[] = {k * d * d, k * d, d * d, k};
    assert_true(a.covariance == b.covariance && a.n_components == k && a.n_columns == d);
    check_near(a.weights, b.weights, k, tolerance, line);
    check_near(a.means, b.means, k * d, tolerance, line);
    check_near(a.spread, b.spread, counts[b.covariance], tolerance, line);
}

#define assert_same_model(got, want, tolerance) check_same_model(got, want, tolerance, __LINE__)

#endif
