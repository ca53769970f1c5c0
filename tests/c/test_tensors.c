/* What only C callers of the tensor operations and graphs meet. */
#include "allocations.h"

static bmx_tensor matrix(double *data, size_t n, size_t d)
{
    return (bmx_tensor){.size = sizeof(bmx_tensor), .data = data, .rank = 2, .shape = {n, d}};
}

/* Element i of memory in that layout, as its indices in the order b, f, z, y, x. */
static void indices_of(bmx_layout layout, const size_t shape[5], size_t i, size_t indices[5])
{
    const int *fastest_first = layout == BMX_YXFB ? (int[]){0, 1, 4, 3, 2} : (int[]){4, 3, 2, 1, 0};
    for (int place = 0; place < 5; place++) {
        indices[fastest_first[place]] = i % shape[fastest_first[place]];
        i /= shape[fastest_first[place]];
    }
}

static void named_layouts_and_modes(void **state)
{
    (void)state;
    static const bmx_axes modes[] = {BMX_AXIS_F, BMX_AXIS_X,   BMX_AXIS_Y,
                                     BMX_AXIS_Z, BMX_AXES_FYX, BMX_ALL_AXES};
    for (bmx_layout layout = BMX_BFYX; layout <= BMX_BFZYX; layout++) {
        const size_t shape[] = {2, 3, layout == BMX_BFZYX ? 2 : 1, 4, 5}, count = 120 * shape[2];
        double x[240], y[240];
        size_t indices[240][5];
        for (size_t i = 0; i < count; i++) {
            x[i] = 5 * sin((double)(i * i));
            indices_of(layout, shape, i, indices[i]);
        }
        bmx_tensor in = {.size = sizeof in, .data = x};
        assert_ok(bmx_tensor_layout(&in, layout, shape[0], shape[1], shape[2], shape[3], shape[4]));
        bmx_tensor out = in;
        out.data = y;
        for (size_t m = 0; m < COUNT(modes); m++) {
            assert_ok(bmx_softmax(&in, modes[m], NULL, &out));
            for (size_t i = 0; i < count; i++) {
                double sum = 0;
                for (size_t j = 0; j < count; j++) {
                    bool together = true;
                    for (int a = 0; a < 5; a++)
                        together &= modes[m] & BMX_AXIS(a) || indices[i][a] == indices[j][a];
                    sum += together ? exp(x[j]) : 0;
                }
                assert_near(y[i], exp(x[i]) / sum, 1e-14);
            }
        }
    }
    bmx_tensor t = {.size = sizeof t};
    assert_refused(bmx_tensor_layout(&t, BMX_BFYX, 1, 1, 2, 1, 1), BMX_ERR_ARGUMENT, "z is 2");
    assert_refused(bmx_tensor_layout(&t, BMX_BFYX, SIZE_MAX, 2, 1, 1, 1), BMX_ERR_LIMIT,
                   "overflows");
    assert_int_equal(t.rank, 0);
}

static void offsets_and_reversed_axes(void **state)
{
    (void)state;
    double memory[] = {9, 0, log(3), 9, 9};
    bmx_tensor x = matrix(memory, 1, 2),
               total = {.size = sizeof total, .data = memory, .offset = 4};
    x.offset = 2;
    x.strided = true;
    x.strides[1] = -1;
    assert_ok(bmx_logsumexp(&x, BMX_ALL_AXES, NULL, &total));
    assert_ok(bmx_softmax(&x, BMX_AXIS(-1), NULL, &x));
    assert_all_near(memory, ((double[]){9, 0.25, 0.75, 9, log(4)}), 5, 1e-15);
}

static void bad_views_are_refused(void **state)
{
    (void)state;
    double data[7] = {0}, results[6] = {0};
    const bmx_tensor good = matrix(data, 2, 3), out = matrix(results, 2, 3);
    bmx_tensor x[9];
    for (size_t i = 0; i < COUNT(x); i++)
        x[i] = good;
    x[0].size = 0;
    x[1].data = NULL;
    x[2].data = (char *)data + 4;
    x[3].rank = 9;
    x[4].strides[0] = 3;
    x[5].strided = true;
    x[5].strides[0] = INT64_MIN;
    x[6].shape[0] = SIZE_MAX / 2;
    x[7].on_device = true;
    x[8].offset = SIZE_MAX;
    static const char *const causes[] = {"bmx_tensor.size", "null",         "aligned",
                                         "9 axes",          "`strided`",    "overflow",
                                         "overflows",       "GPU's memory", "overflow"};
    for (size_t i = 0; i < COUNT(x); i++)
        assert_refused(bmx_softmax(&x[i], BMX_AXIS(1), NULL, &out),
                       i == 3 || strstr(causes[i], "overflow") ? BMX_ERR_LIMIT : BMX_ERR_ARGUMENT,
                       causes[i]);
    assert_refused(bmx_softmax(NULL, BMX_AXIS(1), NULL, &out), BMX_ERR_ARGUMENT,
                   "x must not be null");
    assert_refused(bmx_softmax(&good, 0, NULL, &out), BMX_ERR_ARGUMENT, "axes is empty");
    assert_refused(bmx_softmax(&good, BMX_AXIS(-3), NULL, &out), BMX_ERR_ARGUMENT, "axis -3");
    assert_refused(bmx_logsumexp(&good, BMX_AXIS(1), NULL, &out), BMX_ERR_ARGUMENT, "shape (2, 1)");
    assert_all_near(results, (double[6]){0}, 6, 0);
}

static int stop(const bmx_progress *progress, void *context)
{
    (void)progress;
    return ++*(int *)context;
}

/* The input repeats one value, so it takes no memory and far longer than a pulse. */
static void a_long_call_can_be_cancelled(void **state)
{
    (void)state;
    double value = 0, totals[4096];
    int calls = 0;
    bmx_tensor x = matrix(&value, COUNT(totals), 1 << 19);
    x.strided = true;
    const bmx_tensor out = matrix(totals, COUNT(totals), 1);
    const bmx_compute compute = {
        .size = sizeof compute, .n_threads = 1, .progress = stop, .context = &calls};
    assert_refused(bmx_logsumexp(&x, BMX_AXIS(1), &compute, &out), BMX_ERR_CANCELLED, "cancelled");
    assert_int_equal(calls, 1);
}

enum { N = 5000 };

static bmx_status compile_posteriors(const bmx_model *model, bmx_program **program)
{
    bmx_graph *graph = NULL;
    const bmx_tensor like = matrix(NULL, BMX_BATCH, 2);
    bmx_status status = bmx_graph_create(&graph);
    status = status ? status : bmx_graph_input(graph, "x", &like);
    status = status ? status : bmx_graph_mixture(graph, "joint", "x", model);
    status = status ? status : bmx_graph_softmax(graph, "p", "joint", BMX_AXIS(-1));
    status = status ? status : bmx_graph_output(graph, "p");
    status = status ? status : bmx_graph_compile(graph, N, NULL, program);
    bmx_graph_free(graph);
    return status;
}

static void a_program_allocates_only_when_compiled(void **state)
{
    (void)state;
    const bmx_parameters parameters = {.size = sizeof parameters,
                                       .covariance = BMX_DIAG,
                                       .n_components = 2,
                                       .n_columns = 2,
                                       .weights = (double[]){0.25, 0.75},
                                       .means = (double[]){0, 0, 2, 1},
                                       .spread = (double[]){1, 1, 4, 0.25}};
    bmx_model *model = NULL;
    bmx_program *program = NULL;
    assert_ok(bmx_model_create(&parameters, &model));
    assert_each_failure_reported(compile_posteriors(model, &program), 10);

    static double x[N][2] = {{1, 1}, {0, 0.5}, {3, 2}}, p[N][2];
    bmx_tensor in = matrix(*x, N, 2), out = {.size = sizeof out};
    assert_ok(bmx_program_tensor(program, "p", &out));
    out.data = p;
    const char *const names[] = {"p", "x", "x"};
    const bmx_tensor *const tensors[] = {&out, &in, &in};
    assert_refused(bmx_program_run(program, 1, names, tensors), BMX_ERR_ARGUMENT, "input \"x\"");
    assert_refused(bmx_program_run(program, 3, names, tensors), BMX_ERR_ARGUMENT, "given twice");
    countdown = 0;
    assert_ok(bmx_program_run(program, 2, names, tensors));
    assert_int_equal(countdown, 0);
    countdown = -1;
    assert_all_near(((double[]){p[0][0], p[1][0], p[2][0]}),
                    ((double[]){0.122001, 0.444329, 0.004179}), 3, 1e-6);
    bmx_program_free(program);
    bmx_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(named_layouts_and_modes), cmocka_unit_test(offsets_and_reversed_axes),
        cmocka_unit_test(bad_views_are_refused), cmocka_unit_test(a_long_call_can_be_cancelled),
        cmocka_unit_test(a_program_allocates_only_when_compiled)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
