/* A sweep whose steps a GPU takes, beside the same sweep with the host's M-step and batches. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "core/random.h"
#include "mixture/em/sweep.h"
#include "mixture/m_step/max_likelihood.h"

enum { N_BATCHES = 5, LAPS = 2, MOST_COLUMNS = 260 };

typedef struct {
    bmx_covariance covariance;
    size_t n, k, d;
    bmx_dtype dtype;
    bool weighted, floored;
    bool screened; /* too large for an imitation of a GPU */
} example;

static const example EXAMPLES[] = {
    {BMX_FULL, 5003, 3, 3, BMX_FLOAT32, .weighted = true},
    {BMX_FULL, 4001, 2, 19, BMX_FLOAT64, .floored = true},
    {BMX_FULL, 6000, 2, 70, BMX_FLOAT32, .floored = false},
    {BMX_DIAG, 5001, 5, 6, BMX_FLOAT32, .floored = true},
    {BMX_DIAG, 3000, 3, 131, BMX_FLOAT64, .weighted = true},
    {BMX_SPHERICAL, 4999, 4, 5, BMX_FLOAT32, .floored = false},
    {BMX_SPHERICAL, 4000, 140, 2, BMX_FLOAT64, .floored = true},
    {BMX_FULL, 60000, 20, 16, BMX_FLOAT32, .screened = true},
    {BMX_FULL, 90001, 20, 50, BMX_FLOAT32, .weighted = true, .screened = true},
    {BMX_DIAG, 60000, 100, 64, BMX_FLOAT32, .weighted = true, .screened = true},
    {BMX_DIAG, 90000, 300, 128, BMX_FLOAT32, .floored = true, .screened = true},
    {BMX_DIAG, 30000, 64, 260, BMX_FLOAT32, .screened = true},
    {BMX_SPHERICAL, 30000, 64, 260, BMX_FLOAT32, .screened = true},
};

/* Sorted clusters of unequal sizes, with correlated columns; and a start that is well off. */
static bmx_model *make_rows(const example *e, bmx_rows *rows)
{
    const size_t k = e->k, d = e->d;
    bmx_random random = bmx_random_stream(e->n, 0);
    void *values = calloc(e->n * d, sizeof(double));
    double *weights = calloc(e->n, sizeof *weights), *means = calloc(k * d, sizeof *means);
    double *spread = calloc(k * d * (e->covariance == BMX_FULL ? d : 1), sizeof *spread);
    double *shares = calloc(k, sizeof *shares), z[MOST_COLUMNS];
    bmx_normals(&random, k * d, means);
    for (size_t i = 0; i < k * d; i++)
        means[i] = 50 + 30 * means[i] * (double)(d < 8 ? k : 1);
    for (size_t i = 0; i < e->n; i++) {
        const size_t j = (size_t)(pow((double)i / (double)e->n, 1.3) * (double)k);
        bmx_normals(&random, d, z);
        for (size_t a = 0; a < d; a++)
            bmx_set_element(values, e->dtype, i * d + a, means[j * d + a] + z[a] + z[0] / 2);
        weights[i] = 1e3 * floor(4 * bmx_uniform(&random));
    }
    for (size_t j = 0; j < k; j++) {
        shares[j] = 1 / (double)k;
        for (size_t a = 0; a < d; a++) {
            means[j * d + a] += bmx_uniform(&random);
            spread[bmx_covariance_offset(e->covariance, d, j) +
                   a * bmx_diagonal_step(e->covariance, d)] = 3;
        }
    }
    *rows = (bmx_rows){.size = sizeof *rows,
                       .data = values,
                       .dtype = e->dtype,
                       .n_rows = e->n,
                       .n_columns = d,
                       .weights = weights};
    bmx_model *model = NULL;
    const bmx_parameters start = {.size = sizeof start,
                                  .covariance = e->covariance,
                                  .n_components = k,
                                  .n_columns = d,
                                  .weights = shares,
                                  .means = means,
                                  .spread = spread};
    assert_int_equal(bmx_model_create(&start, &model), BMX_OK);
    free(means);
    free(spread);
    free(shares);
    return model;
}

static const bmx_backend *real_backend;

static bmx_status must_take_steps(bmx_session *session, const bmx_mixture *mixture,
                                  const bmx_steps *steps, bmx_sums *running, bool *taken)
{
    const bmx_status status = real_backend->take_steps(session, mixture, steps, running, taken);
    assert_true(*taken);
    return status;
}

typedef enum { ON_DEVICE, HOST_STEPS, HOST_DEALS } way;

typedef struct {
    bmx_model *model;
    double likelihood; /* of a row */
} outcome;

static outcome sweep(const example *e, const bmx_rows *rows, const bmx_model *start,
                     const char *device, way how)
{
    double reg[MOST_COLUMNS];
    for (size_t a = 0; a < e->d; a++)
        reg[a] = e->floored ? 0.1 : 0.01;
    const bmx_m_step m_step =
        bmx_max_likelihood(e->floored ? (bmx_reg){.floors = reg} : (bmx_reg){.added = reg}, 0);
    bmx_job job;
    const bmx_compute compute = {.size = sizeof compute, .device = device};
    assert_int_equal(bmx_job_init(&job, rows, &compute, 0), BMX_OK);
    assert_int_equal(bmx_job_open(&job, e->weighted), BMX_OK);
    bmx_backend watched = *(real_backend = job.backend);
    watched.take_steps = how == ON_DEVICE ? must_take_steps : NULL;
    watched.is_resident = how == HOST_DEALS ? NULL : watched.is_resident;
    job.backend = &watched;

    bmx_em em;
    outcome found = {0};
    bmx_schedule schedule = {N_BATCHES, 0, NAN};
    assert_int_equal(bmx_model_copy(start, &found.model), BMX_OK);
    memcpy(found.model->reg, reg, e->d * sizeof *reg);
    assert_int_equal(bmx_em_open(&em, &job, &m_step, found.model), BMX_OK);
    assert_int_equal(bmx_sweep(&em, (bmx_sweep_rows){&job, 7, e->n}, LAPS, 9, &schedule), BMX_OK);
    found = (outcome){em.model, schedule.likelihood / job.total_weight};
    em.model = NULL;
    bmx_em_close(&em);
    bmx_job_close(&job);
    return found;
}

static double distance(const double *a, const double *b, size_t count)
{
    double most = 0;
    for (size_t i = 0; i < count; i++)
        most = fabs(a[i] - b[i]) <= most ? most : fabs(a[i] - b[i]);
    return most;
}

static void assert_alike(outcome a, outcome b, double tolerance)
{
    const size_t k = a.model->k, d = a.model->d;
    const double apart[] = {distance(a.model->weights, b.model->weights, k) * (double)k,
                            distance(a.model->means, b.model->means, k * d),
                            distance(a.model->covariances, b.model->covariances,
                                     bmx_covariance_count(a.model->covariance, k, d)),
                            fabs(a.likelihood - b.likelihood) / (double)d};
    for (size_t i = 0; i < 4; i++)
        if (!(apart[i] < tolerance))
            fail_msg("k = %zu, d = %zu: part %zu differs by %g", k, d, i, apart[i]);
    bmx_model_free(b.model);
}

static void compare_on(const char *name, bool imitated)
{
    for (const example *e = EXAMPLES; e < EXAMPLES + sizeof EXAMPLES / sizeof *e; e++) {
        if (imitated && e->screened)
            continue;
        bmx_rows rows;
        bmx_model *start = make_rows(e, &rows);
        const outcome found = sweep(e, &rows, start, name, ON_DEVICE);
        const double tolerance = e->dtype == BMX_FLOAT64 ? 1e-9 : 1e-4;
        assert_true(distance(found.model->means, start->means, e->k * e->d) > 0.3);
        assert_alike(found, sweep(e, &rows, start, name, HOST_STEPS), tolerance);
        assert_alike(found, sweep(e, &rows, start, name, HOST_DEALS), tolerance);
        bmx_model_free(found.model);
        bmx_model_free(start);
        free((void *)rows.data);
        free((void *)rows.weights);
    }
}

static void a_device_steps_as_the_host_does(void **state)
{
    (void)state;
    bool any = false;
    for (size_t i = 0; i < bmx_device_count(); i++) {
        bmx_device device = {.size = sizeof device};
        assert_int_equal(bmx_device_info(i, &device), BMX_OK);
        if (!device.available || !bmx_names_a_gpu(device.name))
            continue;
        any = true;
        compare_on(device.name, !strstr(device.description, "NVIDIA"));
    }
    if (!any)
        skip();
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_device_steps_as_the_host_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
