/* Tests of the caller's own memory and queue. The including file says how its kind of device makes
 * them, with the functions declared here. */
#ifndef BMX_TEST_DEVICE_MEMORY_H
#define BMX_TEST_DEVICE_MEMORY_H

#include "support.h"

static void *new_buffer(size_t bytes);
static void free_buffer(void *buffer);
static void write_later(void *buffer, const void *from, size_t bytes);
static void read_now(void *to, void *buffer, size_t bytes);

/* Nothing enqueued after hold_queue() runs until release_queue(). */
static void hold_queue(void);
static void release_queue(void);

static bmx_compute compute = {.size = sizeof compute};

static bmx_rows rows_on_device(void *buffer, bmx_dtype dtype, size_t n)
{
    return (bmx_rows){.size = sizeof(bmx_rows),
                      .data = buffer,
                      .dtype = dtype,
                      .n_rows = n,
                      .n_columns = 2,
                      .on_device = true};
}

/* Inverse covariances and determinants in; log responsibilities and log-likelihoods out. */
static void evaluation_is_only_enqueued(void **state)
{
    (void)state;
    const double inverses[] = {2. / 3, -1. / 3, -1. / 3, 2. / 3, 0.25, 0, 0, 4};
    bmx_parameters given = known_parameters();
    given.covariance = BMX_FULL;
    given.form = BMX_PRECISIONS;
    given.spread = inverses;
    given.determinants = (const double[]){3, 1};
    const float points[2][2] = {{0, 0}, {1, 1}};
    float density, resps[2];
    void *x = new_buffer(sizeof *points);
    const bmx_rows rows = rows_on_device(x, BMX_FLOAT32, 1);
    const bmx_outputs out = {.size = sizeof out,
                             .log_density = new_buffer(sizeof density),
                             .log_responsibilities = new_buffer(sizeof resps)};
    /* The first round loads the kernels. In the second, a call that waited would never return. */
    for (int held = 0; held < 2; held++) {
        bmx_model *model = NULL;
        assert_ok(bmx_model_create(&given, &model));
        write_later(x, points[held], sizeof *points);
        if (held)
            hold_queue();
        assert_ok(bmx_evaluate(model, &rows, &compute, &out));
        bmx_model_free(model);
        if (held)
            release_queue();
        read_now(&density, out.log_density, sizeof density);
    }
    read_now(resps, out.log_responsibilities, sizeof resps);
    assert_near(density, -2.105371, 2e-6);
    assert_near(resps[0], -2.001440, 2e-6);
    assert_near(resps[1], -.145188, 2e-6);
    free_buffer(x);
    free_buffer(out.log_density);
    free_buffer(out.log_responsibilities);
}

/* `x` holds the rows, with a missing value. They go to the host, and their results come back. */
static void check_missing_values(const bmx_model *model, void *x, const double *data, size_t n)
{
    bmx_rows here = rows_of(data, n, 2), there = rows_on_device(x, BMX_FLOAT64, n);
    here.missing = there.missing = BMX_MISSING_MARGINALIZE;
    double *want = malloc(2 * n * sizeof *want), *got = want + n;
    const bmx_outputs out = {.size = sizeof out, .log_density = new_buffer(n * sizeof *got)};
    assert_ok(bmx_evaluate(model, &there, &compute, &out));
    assert_ok(bmx_evaluate(model, &here, NULL, &(bmx_outputs){sizeof out, .log_density = want}));
    read_now(got, out.log_density, n * sizeof *got);
    assert_all_near(got, want, n, 1e-9);
    free_buffer(out.log_density);
    free(want);
}

static void check_gradient(const bmx_model *model, const bmx_rows *here, const bmx_rows *there)
{
    const size_t count = 2 * here->n_rows;
    double *want = malloc(2 * count * sizeof *want), *got = want + count;
    void *out = new_buffer(count * sizeof *got);
    setenv("BELLMIX_DEVICE_MEMORY", "0.25", 1); /* so that there are several batches */
    assert_ok(bmx_log_density_gradient(model, there, &compute, out));
    unsetenv("BELLMIX_DEVICE_MEMORY");
    assert_ok(bmx_log_density_gradient(model, here, NULL, want));
    read_now(got, out, count * sizeof *got);
    assert_all_near(got, want, count, 1e-9);
    free_buffer(out);
    free(want);
}

static void a_fit_reads_rows_on_the_device(void **state)
{
    (void)state;
    enum { N = 3000 };
    double *data = known_rows(N);
    void *x = new_buffer(sizeof(double[N][2]));
    write_later(x, data, sizeof(double[N][2]));
    const bmx_rows here = rows_of(data, N, 2), there = rows_on_device(x, BMX_FLOAT64, N);
    const bmx_fit_options options = options_for(2, BMX_FULL);
    bmx_model *want = NULL, *got = NULL;
    assert_ok(bmx_fit(&here, &options, &compute, &want, NULL));
    assert_ok(bmx_fit(&there, &options, &compute, &got, NULL));
    assert_same_model(got, want, 0);
    check_gradient(got, &here, &there);

    data[2 * 1234 + 1] = NAN;
    write_later(x, data, sizeof(double[N][2]));
    assert_refused(bmx_log_likelihood(got, &there, &compute, NULL, NULL), BMX_ERR_DATA,
                   "NaN at row 1234, column 1");
    assert_refused(bmx_log_likelihood(got, &there, NULL, NULL, NULL), BMX_ERR_ARGUMENT,
                   "the rows are in a GPU's memory");
    check_missing_values(got, x, data, N);
    bmx_model_free(want);
    bmx_model_free(got);
    free_buffer(x);
    free(data);
}

/* `unfit` cannot hold the labels of 8 rows. */
static void check_unfit_buffer(void *unfit, const char *cause)
{
    const float zeros[8][2] = {{0}};
    bmx_model *model = known_model();
    void *x = new_buffer(sizeof zeros);
    write_later(x, zeros, sizeof zeros);
    const bmx_rows rows = rows_on_device(x, BMX_FLOAT32, 8);
    const bmx_outputs out = {.size = sizeof out, .labels = unfit};
    assert_refused(bmx_evaluate(model, &rows, &compute, &out), BMX_ERR_ARGUMENT, cause);
    read_now(&(float){0}, x, sizeof(float));
    bmx_model_free(model);
    free_buffer(x);
}

/* What ctest takes to mean that there is no such device here. */
enum { SKIPPED = 77 };

#endif
