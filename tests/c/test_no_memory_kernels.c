/* Fails each allocation in turn, in the tensor, gradient and fixed-point calls. */
#include "allocations.h"

static bmx_tensor matrix(void *data, bmx_dtype dtype, size_t n, size_t d)
{
    return (bmx_tensor){
        .size = sizeof(bmx_tensor), .data = data, .dtype = dtype, .rank = 2, .shape = {n, d}};
}

static bmx_status use_tensors(const bmx_tensor *x, bmx_axes axes, const bmx_tensor *sums)
{
    bmx_status status = bmx_softmax(x, axes, NULL, x);
    status = status ? status : bmx_log_softmax(x, axes, NULL, x);
    status = status ? status : bmx_logsumexp(x, axes, NULL, sums);
    return status ? status : bmx_squared_difference(x, sums, NULL, x);
}

static void tensor_operations(void **state)
{
    (void)state;
    enum { N = 1 << 16 };
    static float values[2 * N], results[N];
    /* Long rows, short rows and strided groups. */
    for (int kind = 0; kind < 3; kind++) {
        const size_t n = kind ? N : 2, d = kind ? 2 : N;
        const bmx_tensor x = matrix(values, BMX_FLOAT32, n, d);
        const bmx_tensor sums = matrix(results, BMX_FLOAT32, kind < 2 ? n : 1, kind < 2 ? 1 : d);
        assert_each_failure_reported(use_tensors(&x, BMX_AXIS(kind < 2), &sums), 1);
    }
}

static bmx_status compile_every_operation(const bmx_model *model, const bmx_pwl *table)
{
    const bmx_tensor rows = matrix(NULL, BMX_FLOAT32, BMX_BATCH, 2);
    const bmx_tensor sums = matrix(NULL, BMX_INT32, BMX_BATCH, 3);
    bmx_graph *graph = NULL;
    bmx_program *program = NULL;
    bmx_status status = bmx_graph_create(&graph);
    status = status ? status : bmx_graph_input(graph, "x", &rows);
    status = status ? status : bmx_graph_input(graph, "q", &sums);
    status = status ? status : bmx_graph_mixture(graph, "a", "x", model);
    status = status ? status : bmx_graph_softmax(graph, "b", "a", BMX_AXIS(0));
    status = status ? status : bmx_graph_log_softmax(graph, "c", "b", BMX_AXIS(1));
    status = status ? status : bmx_graph_logsumexp(graph, "d", "c", BMX_AXIS(1), true);
    status = status ? status : bmx_graph_squared_difference(graph, "e", "c", "d", 0, 0);
    status = status ? status : bmx_graph_pwl(graph, "f", "q", table);
    status = status ? status : bmx_graph_output(graph, "e");
    status = status ? status : bmx_graph_output(graph, "f");
    status = status ? status : bmx_graph_compile(graph, 100, NULL, &program);
    bmx_program_free(program);
    bmx_graph_free(graph);
    return status;
}

static void graphs(void **state)
{
    (void)state;
    bmx_model *model = known_model();
    bmx_pwl *table = NULL;
    assert_ok(bmx_pwl_create(&(bmx_segment){0, 0, 256}, sizeof(bmx_segment), &table));
    assert_each_failure_reported(compile_every_operation(model, table), 10);
    bmx_pwl_free(table);
    bmx_model_free(model);
}

static void gradients(void **state)
{
    (void)state;
    bmx_model *model = known_model();
    const bmx_rows rows = rows_of((double[]){1, 1}, 1, 2);
    double gradient[2];
    assert_each_failure_reported(bmx_log_density_gradient(model, &rows, NULL, gradient), 6);
    bmx_model_free(model);
}

static int sine(const bmx_function_batch *batch, void *context)
{
    (void)context;
    for (size_t i = 0; i < batch->n; i++)
        batch->y[i] = sin(batch->x[i]);
    return 0;
}

static bmx_status use_tables(const bmx_pwl_target *target, const bmx_pwl_options *options)
{
    bmx_pwl *designed = NULL, *copy = NULL, *encoded = NULL;
    bmx_pwl_error error = {.size = sizeof error};
    const bmx_segment *segments = NULL;
    size_t count = 0;
    bmx_line lines[BMX_MAX_SEGMENTS];
    const bmx_region cell = {.n_rows = 1, .n_columns = 1};
    int32_t x = 5;
    int16_t y;
    bmx_status status = bmx_pwl_design(target, options, NULL, &designed, &error);
    status = status ? status : bmx_pwl_segments(designed, &segments, &count);
    status = status ? status : bmx_pwl_create(segments, count * sizeof *segments, &copy);
    status = status ? status : bmx_pwl_lines(copy, 1, 1, lines);
    status = status ? status : bmx_pwl_encode(lines, count, 1, 1, &encoded);
    status = status ? status : bmx_pwl_measure(encoded, target, NULL, &error);
    status = status ? status : bmx_pwl_apply(encoded, &x, 1, NULL, &y, NULL);
    status = status ? status : bmx_pwl_apply_region(encoded, &x, &cell, NULL, &y, NULL);
    status = status ? status : bmx_pwl_reference(target, &(float){1}, &cell, &(float){0});
    bmx_pwl_free(designed);
    bmx_pwl_free(copy);
    bmx_pwl_free(encoded);
    return status;
}

static void tables(void **state)
{
    (void)state;
    for (int kind = 0; kind < 6; kind++) {
        bmx_pwl_target target;
        bmx_pwl_target_init(&target, sizeof target);
        target.scale_in = kind % 2 ? 16 : 2048;
        if (kind % 2) {
            target.function = BMX_FUNCTION_CUSTOM;
            target.custom = sine;
            target.domain[0] = 0;
            target.domain[1] = 3;
        }
        bmx_pwl_options options;
        bmx_pwl_options_init(&options, sizeof options);
        options.segments = kind / 2 ? 4 : 0;
        options.uniform = kind / 2 == 2;
        assert_each_failure_reported(use_tables(&target, &options), 4);
    }
}

static bmx_status use_integers(const bmx_model *model, bmx_dtype dtype)
{
    const bmx_model *const models[] = {model, model};
    const bmx_rows rows = rows_of((double[]){1, 1, 0, 0.5}, 2, 2);
    uint8_t bytes[4];
    bmx_rows features = rows;
    features.data = bytes;
    features.dtype = BMX_UINT8;
    bmx_integer_mixture *mixture = NULL, *copy = NULL;
    bmx_integer_parameters parameters = {.size = sizeof parameters};
    bmx_quantize_report report = {.size = sizeof report};
    uint32_t scores[4];
    bmx_status status = bmx_quantize(models, 2, dtype, &mixture);
    status = status ? status : bmx_integer_mixture_parameters(mixture, &parameters);
    status = status ? status : bmx_integer_mixture_create(&parameters, &copy);
    status = status ? status : bmx_quantize_rows(copy, &rows, bytes);
    status = status ? status : bmx_integer_score(copy, &features, UINT32_MAX, NULL, scores, NULL);
    status = status ? status : bmx_quantize_compare(copy, models, 2, &rows, NULL, &report);
    bmx_integer_mixture_free(mixture);
    bmx_integer_mixture_free(copy);
    return status;
}

static void integer_mixtures(void **state)
{
    (void)state;
    bmx_model *model = known_model();
    assert_each_failure_reported(use_integers(model, BMX_UINT8), 5);
    assert_each_failure_reported(use_integers(model, BMX_UINT16), 5);
    bmx_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tensor_operations), cmocka_unit_test(graphs), cmocka_unit_test(gradients),
        cmocka_unit_test(tables), cmocka_unit_test(integer_mixtures)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
