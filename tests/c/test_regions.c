/* The E-step with candidate lists, beside the exact one. */
#include "allocations.h"
#include "core/memory.h"
#include "core/random.h"
#include "mixture/em/regions.h"

enum { K = 400, D = 3, N = 24000 };

static const double LOSS = 0.01;

/* Clusters on a jittered grid, whose neighbours are `spacing` deviations apart. */
static bmx_model *grid(bmx_covariance layout, size_t k, double spacing, double unit)
{
    static double weights[K], means[K * D], covariances[K * D * D];
    bmx_random random = bmx_random_stream(1, 0);
    memset(covariances, 0, sizeof covariances);
    for (size_t j = 0; j < k; j++) {
        weights[j] = (j % 2 ? 0.5 : 1.5) / (double)k;
        const size_t place[D] = {j * 7 % 20, j / 20, 0};
        for (size_t a = 0; a < D; a++) {
            const double scale = a == 1 ? unit : 1;
            means[j * D + a] = scale * spacing * ((double)place[a] + bmx_uniform(&random) / 4);
            covariances[bmx_covariance_offset(layout, D, j) + a * bmx_diagonal_step(layout, D)] =
                scale * scale * (1 + (double)(j % 3) / 4);
        }
    }
    const bmx_parameters parameters = {.size = sizeof parameters,
                                       .covariance = layout,
                                       .n_components = k,
                                       .n_columns = D,
                                       .weights = weights,
                                       .means = means,
                                       .spread = covariances};
    bmx_model *model = NULL;
    assert_ok(bmx_model_create(&parameters, &model));
    return model;
}

static bmx_rows draw(const bmx_model *model, size_t n)
{
    static double values[N * D], weights[N];
    assert_ok(bmx_sample(model, 2, 0, n, values, NULL));
    for (size_t i = 0; i < n; i++)
        weights[i] = (double)(i % 4);
    bmx_rows rows = rows_of(values, n, D);
    rows.weights = weights;
    return rows;
}

static bmx_status sum(const bmx_model *model, const bmx_rows *rows, size_t threads, bool hard,
                      bmx_stats *stats, bool *pays)
{
    BMX_SCOPED(bmx_job_close) bmx_job job;
    const bmx_compute compute = {sizeof compute, .n_threads = threads};
    bmx_status status = bmx_job_init(&job, rows, &compute, 0);
    status = status ? status : bmx_job_open(&job, true);
    BMX_OWNED bmx_candidates lists = {0};
    status = status ? status : bmx_list_candidates(&job, model, hard, LOSS, &lists);
    const bmx_e_step_mode mode = {.hard = hard};
    return status ? status : bmx_e_step_by_regions(&job, model, mode, &lists, stats, pays);
}

/* Returns whether lists paid. */
static bool compare_with_exact(bmx_model *model)
{
    const bmx_rows rows = draw(model, N);
    bmx_stats *stats[3];
    bmx_model *next[2];
    bool pays = false;
    for (size_t i = 0; i < 3; i++)
        assert_ok(bmx_stats_create(model, stats + i));
    assert_ok(bmx_accumulate(model, &rows, NULL, stats[0]));
    assert_ok(sum(model, &rows, 1, false, stats[1], &pays));
    assert_ok(sum(model, &rows, 3, false, stats[2], &pays));
    assert_memory_equal(stats[1]->sums.centres, stats[2]->sums.centres,
                        bmx_stats_count(model->covariance, K, D) * sizeof(double));

    const double total = stats[0]->total_weight;
    const double lost = (stats[0]->sums.log_likelihood - stats[1]->sums.log_likelihood) / total;
    assert_near(stats[1]->total_weight, total, 1e-6);
    assert_near(lost, LOSS, LOSS + 1e-12);
    double likelihoods[2];
    for (size_t i = 0; i < 2; i++) {
        assert_ok(bmx_update(model, stats[i], NULL, NULL, next + i, NULL));
        assert_ok(bmx_log_likelihood(next[i], &rows, NULL, likelihoods + i, NULL));
        bmx_model_free(next[i]);
    }
    assert_near(likelihoods[1] / total, likelihoods[0] / total, LOSS);
    for (size_t i = 0; i < 3; i++)
        bmx_stats_free(stats[i]);
    bmx_model_free(model);
    return pays;
}

static void lists_lose_little_in_any_layout(void **state)
{
    (void)state;
    const bmx_covariance layouts[] = {BMX_FULL, BMX_TIED, BMX_DIAG, BMX_SPHERICAL};
    for (size_t i = 0; i < COUNT(layouts); i++) {
        assert_true(compare_with_exact(grid(layouts[i], K, 2, 1)));
        assert_true(compare_with_exact(grid(layouts[i], K, 10, 1)));
    }
}

static void a_columns_unit_does_not_matter(void **state)
{
    (void)state;
    assert_true(compare_with_exact(grid(BMX_DIAG, K, 2, 1e9)));
}

static void lists_are_given_up_where_all_components_overlap(void **state)
{
    (void)state;
    assert_false(compare_with_exact(grid(BMX_DIAG, K, 0.05, 1)));
}

static void groups_are_nearly_as_tight_at_any_spacing(void **state)
{
    (void)state;
    const double spacings[] = {2, 10, 1e4};
    for (size_t i = 0; i < COUNT(spacings); i++) {
        bmx_model *model = grid(BMX_SPHERICAL, K, spacings[i], 1);
        const bmx_rows rows = draw(model, N);
        /* A start's outline has equal weights, and the variance of all the rows. */
        double scratch[D], nearest = 0, found = 0;
        for (size_t j = 0; j < K; j++) {
            model->weights[j] = 1;
            model->covariances[j] = 25 * spacings[i] * spacings[i];
        }
        assert_true(bmx_model_complete(model, scratch));
        for (size_t row = 0; row < N; row++) {
            double least = INFINITY;
            for (size_t j = 0; j < K; j++) {
                double sum = 0;
                for (size_t a = 0; a < D; a++)
                    sum +=
                        pow(((const double *)rows.data)[row * D + a] - model->means[j * D + a], 2);
                least = fmin(least, sum);
            }
            nearest += rows.weights[row] * least;
        }
        bmx_stats *stats = NULL;
        bool pays = false;
        assert_ok(bmx_stats_create(model, &stats));
        assert_ok(sum(model, &rows, 2, true, stats, &pays));
        for (size_t x = 0; x < (size_t)K * D; x++)
            found += stats->sums.second[x];
        assert_true(pays);
        assert_near(found / nearest, 1 + LOSS, LOSS + 1e-9);
        bmx_stats_free(stats);
        bmx_model_free(model);
    }
}

static void every_failure_is_reported(void **state)
{
    (void)state;
    bmx_model *model = grid(BMX_DIAG, 20, 10, 1);
    const bmx_rows rows = draw(model, 4000);
    bmx_stats *stats = NULL;
    bool pays = false;
    assert_ok(bmx_stats_create(model, &stats));
    assert_each_failure_reported(sum(model, &rows, 1, false, stats, &pays), 50);
    assert_true(pays);
    bmx_stats_free(stats);
    bmx_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_lose_little_in_any_layout),
        cmocka_unit_test(a_columns_unit_does_not_matter),
        cmocka_unit_test(lists_are_given_up_where_all_components_overlap),
        cmocka_unit_test(groups_are_nearly_as_tight_at_any_spacing),
        cmocka_unit_test(every_failure_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
