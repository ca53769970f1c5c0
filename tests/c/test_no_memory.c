/* Fails each allocation in turn, in the calls that fit, use and store mixtures. */
#include <unistd.h>

#include "allocations.h"

static bmx_status read_again(size_t block, bmx_rows *rows, void *context)
{
    (void)block;
    *rows = *(const bmx_rows *)context;
    return BMX_OK;
}

/* Saves a fit to two blocks, resumes it, and takes an online step. */
static bmx_status use_a_source(const bmx_rows *block, const bmx_fit_options *options,
                               const char *path)
{
    const bmx_source source = {sizeof source, 2, read_again, .context = (void *)block};
    const bmx_rows rows = {.size = sizeof rows, .n_columns = 2, .source = &source};
    bmx_model *fitted = NULL, *resumed = NULL, *next = NULL;
    bmx_online online;
    bmx_online_init(&online, sizeof online);
    unlink(path);
    bmx_status status = bmx_fit_with_checkpoint(&rows, options, NULL, path, &fitted, NULL);
    status = status ? status : bmx_fit_with_checkpoint(&rows, options, NULL, path, &resumed, NULL);
    status = status ? status : bmx_partial_fit(resumed, block, options, NULL, &online, &next);
    bmx_model_free(fitted);
    bmx_model_free(resumed);
    bmx_model_free(next);
    return status;
}

static bmx_status use_everything(const bmx_rows *rows, const bmx_fit_options *options,
                                 const char *path)
{
    bmx_model *fitted = NULL, *loaded = NULL, *next = NULL;
    bmx_fit_report *report = NULL;
    bmx_stats *stats = NULL;
    double values[64];
    const bmx_outputs out = {.size = sizeof out, .log_density = values, .ignore_weights = true};
    bmx_status status = bmx_fit(rows, options, NULL, &fitted, &report);
    status = status ? status : bmx_model_save(fitted, path);
    status = status ? status : bmx_model_load(path, &loaded);
    status = status ? status : bmx_evaluate(loaded, rows, NULL, &out);
    status = status ? status : bmx_sample(loaded, 0, 0, 4, values, NULL);
    status = status ? status : bmx_stats_create(loaded, &stats);
    status = status ? status : bmx_accumulate(loaded, rows, NULL, stats);
    status = status ? status : bmx_update(loaded, stats, NULL, NULL, &next, NULL);
    bmx_model_free(fitted);
    bmx_model_free(loaded);
    bmx_model_free(next);
    bmx_fit_report_free(report);
    bmx_stats_free(stats);
    return status || options->start != BMX_START_KMEANS_PP ? status
                                                           : use_a_source(rows, options, path);
}

static void every_failure_is_reported(void **state)
{
    (void)state;
    enum { N = 40 };
    char path[] = "/tmp/bellmix-test-XXXXXX";
    close(mkstemp(path));
    double *data = known_rows(N), weights[N];
    for (size_t i = 0; i < N; i++)
        weights[i] = (double)(i % 3);
    bmx_rows rows = rows_of(data, N, 2);
    rows.weights = weights;
    for (bmx_form form = 0; form < bmx_form_count(); form++) {
        bmx_fit_options options = options_for(2, (bmx_covariance)form);
        options.start = (bmx_start)(form % 4);
        options.restarts = options.max_iter = 2;
        options.column_names = (const char *[]){"a", "b"};
        assert_each_failure_reported(use_everything(&rows, &options, path), 50);
    }
    unlink(path);
    free(data);
}

static bmx_status fit_only(const bmx_rows *rows, const bmx_fit_options *options)
{
    bmx_model *model = NULL;
    const bmx_status status =
        bmx_fit(rows, options, &(bmx_compute){sizeof(bmx_compute), .n_threads = 1}, &model, NULL);
    bmx_model_free(model);
    return status;
}

static void so_is_every_failure_in_a_search_in_regions_and_in_sweeps(void **state)
{
    (void)state;
    enum { N = 4200 };
    double *data = known_rows(N);
    const bmx_rows few = rows_of(data, 40, 2), many = rows_of(data, N, 2);
    bmx_fit_options options = options_for(2, BMX_DIAG);
    options.algorithm = BMX_ALGORITHM_AUTO;
    options.max_iter = 31;
    assert_each_failure_reported(fit_only(&few, &options), 500);
    options.n_components = 16;
    options.max_iter = 1;
    assert_each_failure_reported(fit_only(&few, &options), 50);
    options.n_components = 5;
    options.max_iter = 31;
    options.tol = 1;
    assert_each_failure_reported(fit_only(&many, &options), 100);
    free(data);
}

static void so_is_every_failure_with_labels(void **state)
{
    (void)state;
    enum { N = 40 };
    double *data = known_rows(N), fractions[2 * N];
    int64_t labels[N];
    for (size_t i = 0; i < N; i++) {
        labels[i] = (int64_t)(i % 3) - 1;
        fractions[2 * i + 1] = 1 - (fractions[2 * i] = (double)i / N);
    }
    const bmx_rows rows = rows_of(data, N, 2);
    bmx_fit_options options = options_for(2, BMX_FULL);
    options.max_iter = 2;
    options.labels = labels;
    assert_each_failure_reported(fit_only(&rows, &options), 50);
    options.start_responsibilities = fractions;
    options.freeze_each = (uint8_t[]){0, BMX_FREEZE_MEANS};
    assert_each_failure_reported(fit_only(&rows, &options), 50);
    free(data);
}

static bmx_status resample(const bmx_model *model, const bmx_rows *rows)
{
    const bmx_compute alone = {.size = sizeof alone, .n_threads = 1};
    const bmx_bootstrap_options twice = {sizeof twice, 2, 0.9, 0, BMX_REG_AUTO, NULL};
    const bmx_ratio_test_options once = {sizeof once, BMX_EII, 2, 1, 1, 0, BMX_REG_AUTO};
    bmx_bootstrap_result *errors = NULL;
    bmx_ratio_test_result *test = NULL;
    const bmx_status status = model ? bmx_bootstrap(model, rows, &twice, &alone, &errors)
                                    : bmx_likelihood_ratio_test(rows, &once, &alone, &test);
    bmx_bootstrap_free(errors);
    bmx_ratio_test_free(test);
    return status;
}

static void so_is_every_failure_of_a_bootstrap(void **state)
{
    (void)state;
    double *data = known_rows(100);
    bmx_model *model = known_model();
    const bmx_rows rows = rows_of(data, 100, 2), few = rows_of(data, 3, 2);
    assert_each_failure_reported(resample(model, &rows), 50);
    assert_each_failure_reported(resample(NULL, &few), 50);
    bmx_model_free(model);
    free(data);
}

static bmx_status display(const bmx_model *model, const bmx_rows *rows, bool contours)
{
    double sizes[8], limits[] = {NAN, NAN, NAN, NAN};
    size_t columns[2];
    bmx_summary summary = {sizeof summary, .sizes = sizes};
    const bmx_scene scene = {
        sizeof scene,       model,   2, columns, 2, rows->data, (double[]){1, 2},
        (int64_t[]){0, -1}, contours};
    bmx_status status = bmx_summarize(
        model, rows, &(bmx_compute){.size = sizeof(bmx_compute), .n_threads = 1}, &summary);
    status = status ? status : bmx_telling_columns(model, 2, columns);
    status = status ? status : bmx_scene_limits(&scene, limits);
    for (size_t b = 0; b < 2 && status == BMX_OK; b++) {
        bmx_drawing *drawing = NULL;
        status = bmx_draw_panel(&scene, limits, 0, b, &drawing);
        bmx_drawing_free(drawing);
    }
    return status;
}

static void so_is_every_failure_of_a_summary_or_picture(void **state)
{
    (void)state;
    double *data = known_rows(100);
    bmx_model *model = known_model();
    const bmx_rows rows = rows_of(data, 100, 2);
    assert_each_failure_reported(display(model, &rows, false), 20);
    assert_each_failure_reported(display(model, &rows, true), 20);
    bmx_model_free(model);
    free(data);
}

static bmx_status use_other_systems(const bmx_model *model, const bmx_rows *rows, const char *path)
{
    bmx_model *loaded = NULL, *adapted = NULL;
    bmx_adapt_options options;
    bmx_adapt_options_init(&options, sizeof options);
    options.update |= BMX_ADAPT_COVARIANCES;
    bmx_status status = BMX_OK;
    for (int format = BMX_MODEL_JSON; !status && format <= BMX_MODEL_YAEL; format++) {
        bmx_model_free(loaded);
        loaded = NULL;
        status = bmx_model_save_as(model, path, (bmx_model_format)format);
        status = status ? status : bmx_model_load(path, &loaded);
    }
    status = status ? status : bmx_adapt(loaded, rows, &options, NULL, &adapted);
    status = status ? status : bmx_fisher_vectors(adapted, rows, 1, NULL, NULL, (double[8]){0});
    bmx_model_free(loaded);
    bmx_model_free(adapted);
    return status;
}

static void so_is_every_failure_with_other_systems_models(void **state)
{
    (void)state;
    char path[] = "/tmp/bellmix-test-XXXXXX";
    close(mkstemp(path));
    bmx_model *model = known_model();
    const bmx_rows rows = rows_of((double[]){1, 1, 0, 0.5}, 2, 2);
    assert_each_failure_reported(use_other_systems(model, &rows, path), 50);
    unlink(path);
    bmx_model_free(model);
}

static void a_selection_reports_every_failure(void **state)
{
    (void)state;
    double *data = known_rows(30);
    const bmx_rows rows = rows_of(data, 30, 2);
    const bmx_compute alone = {.size = sizeof alone, .n_threads = 1};
    bmx_select_options options;
    bmx_select_options_init(&options, sizeof options);
    options.n_components = (size_t[]){1, 2, 3, 5};
    options.n_counts = 4;
    options.covariances = 1 << BMX_FULL;
    options.max_iter = 3;
    options.column_names = (const char *[]){"a", "b"};
    bmx_selection *selection = NULL;
    /* There are thousands of allocations, from a few dozen places. */
    for (long attempt = 0; !selection; attempt += 1 + attempt / 64) {
        countdown = attempt;
        const bmx_status status = bmx_select(&rows, &options, &alone, &selection);
        const bool reached = countdown < 0;
        countdown = -1;
        assert_refused(status, reached ? BMX_ERR_MEMORY : BMX_OK, reached ? "out of memory" : NULL);
    }
    bmx_selection_free(selection);
    free(data);
}

static bmx_status infer_missing_values(const bmx_rows *rows, double *values)
{
    bmx_fit_options options = options_for(2, BMX_FULL);
    options.start = BMX_START_KMEANS_PP;
    options.max_iter = 1;
    options.prior = &(bmx_prior){.size = sizeof(bmx_prior)};
    options.column_names = (const char *[]){"a", "b"};
    const bmx_outputs out = {.size = sizeof out, .log_density = values};
    const bmx_rows given = rows_of(&(double){1}, 1, 1);
    bmx_model *fitted = NULL, *variational = NULL, *marginal = NULL, *conditional = NULL;
    bmx_fit_report *report = NULL;
    bmx_status status = bmx_fit(rows, &options, NULL, &fitted, &report);
    status = status ? status : bmx_variational_model(fitted, report->posterior, &variational);
    status = status ? status : bmx_evaluate(variational, rows, NULL, &out);
    status = status ? status : bmx_impute(fitted, rows, NULL, values, NULL);
    status = status ? status : bmx_regress(fitted, (size_t[]){0}, 1, &given, NULL, values, NULL);
    status = status ? status : bmx_marginal(fitted, (size_t[]){1}, 1, &marginal);
    status = status ? status : bmx_condition(fitted, (size_t[]){1}, given.data, 1, &conditional);
    bmx_fit_report_free(report);
    bmx_model_free(fitted);
    bmx_model_free(variational);
    bmx_model_free(marginal);
    bmx_model_free(conditional);
    return status;
}

/* The rows are complete, of one large pattern, and of a small one. */
static void so_is_every_failure_with_missing_values_and_a_prior(void **state)
{
    (void)state;
    enum { N = 540 };
    double *data = known_rows(N), values[2 * N];
    for (size_t i = 20; i < N; i++)
        data[2 * i + (i > 24)] = NAN;
    bmx_rows rows = rows_of(data, N, 2);
    rows.missing = BMX_MISSING_MARGINALIZE;
    assert_each_failure_reported(infer_missing_values(&rows, values), 50);
    free(data);
}

static bmx_status ask_twice(const void *request, size_t size, bmx_reply *reply, void *context)
{
    bmx_reply part = {0};
    bmx_status status = bmx_answer(request, size, 0, context, NULL, reply);
    status = status ? status : bmx_answer(request, size, 1, context, NULL, &part);
    status = status ? status : bmx_reply_add(reply, part.bytes, part.size);
    bmx_reply_clear(&part);
    return status;
}

static bmx_status work_elsewhere(const bmx_rows *block, bmx_covariance covariance)
{
    const bmx_source source = {sizeof source, 2, .ask = ask_twice, .context = (void *)block};
    const bmx_rows rows = {.size = sizeof rows,
                           .dtype = block->dtype,
                           .n_columns = 2,
                           .missing = block->missing,
                           .source = &source};
    bmx_fit_options options = options_for(2, covariance);
    options.max_iter = 1;
    bmx_online online;
    bmx_online_init(&online, sizeof online);
    bmx_model *model = NULL, *copy = NULL;
    bmx_stats *stats = NULL, *received = NULL;
    double bytes[128], factors[8];
    bmx_status status = bmx_partial_fit(NULL, &rows, &options, NULL, &online, &model);
    status = status ? status : bmx_log_likelihood(model, &rows, NULL, &(double){0}, NULL);
    status = status ? status : bmx_stats_create(model, &stats);
    status = status ? status : bmx_accumulate(model, &rows, NULL, stats);
    status = status ? status : bmx_stats_serialize(stats, bytes, bmx_stats_size(stats));
    status = status ? status : bmx_stats_deserialize(bytes, bmx_stats_size(stats), &received);
    status = status ? status : bmx_merge(stats, received);
    status = status ? status : bmx_model_spread(model, BMX_PRECISION_FACTORS, factors);
    if (status == BMX_OK) {
        bmx_parameters parameters = parameters_of(model);
        parameters.spread = factors;
        parameters.form = BMX_PRECISION_FACTORS;
        status = bmx_model_create(&parameters, &copy);
    }
    bmx_model_free(model);
    bmx_model_free(copy);
    bmx_stats_free(stats);
    bmx_stats_free(received);
    return status;
}

static void so_is_every_failure_with_rows_elsewhere(void **state)
{
    (void)state;
    float data[] = {0, 1, 1, 0, 2, 2, 8, 9, 9, 7, 7, 8};
    bmx_rows block = rows_of(NULL, 6, 2);
    block.data = data;
    block.dtype = BMX_FLOAT32;
    assert_each_failure_reported(work_elsewhere(&block, BMX_FULL), 50);
    data[0] = NAN;
    block.missing = BMX_MISSING_MARGINALIZE;
    assert_each_failure_reported(work_elsewhere(&block, BMX_DIAG), 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_failure_is_reported),
        cmocka_unit_test(so_is_every_failure_in_a_search_in_regions_and_in_sweeps),
        cmocka_unit_test(so_is_every_failure_of_a_bootstrap),
        cmocka_unit_test(so_is_every_failure_of_a_summary_or_picture),
        cmocka_unit_test(so_is_every_failure_with_labels),
        cmocka_unit_test(so_is_every_failure_with_missing_values_and_a_prior),
        cmocka_unit_test(so_is_every_failure_with_rows_elsewhere),
        cmocka_unit_test(a_selection_reports_every_failure),
        cmocka_unit_test(so_is_every_failure_with_other_systems_models)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
