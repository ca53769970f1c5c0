/* The fixed-point calls, where Python does not reach: null pointers, sizes and callbacks. */
#include "support.h"

static bmx_pwl_target target_for(bmx_function function)
{
    bmx_pwl_target target;
    bmx_pwl_target_init(&target, sizeof target);
    target.function = function;
    return target;
}

static void a_default_design_is_evaluated_and_measured(void **state)
{
    (void)state;
    const bmx_pwl_target target = target_for(BMX_FUNCTION_SIGMOID);
    bmx_pwl *table = NULL;
    bmx_pwl_error error = {.size = sizeof error}, again = error;
    assert_ok(bmx_pwl_design(&target, NULL, NULL, &table, &error));
    assert_true(error.max_error <= 0.005 && error.max_error_percent <= 1);
    assert_ok(bmx_pwl_measure(table, &target, NULL, &again));
    assert_true(again.max_error == error.max_error);

    const int32_t x[] = {INT32_MIN, error.worst_input, INT32_MAX};
    int16_t y[COUNT(x)];
    size_t n_saturated = 9;
    assert_ok(bmx_pwl_apply(table, x, COUNT(x), NULL, y, &n_saturated));
    assert_true(y[0] == 0 && y[2] == 2048 && n_saturated == 0);
    assert_near(fabs(y[1] / 2048.0 - 1 / (1 + exp(x[1] / -2048.0))), error.max_error, 1e-15);
    assert_ok(bmx_pwl_apply(table, NULL, 0, NULL, NULL, NULL));

    const bmx_region past = {1, 3, 0, 0, 1, 3}, backward = {3, 1, 2, 1, 0, 0};
    const bmx_compute gpu = {sizeof gpu, .device = "cuda"};
    assert_refused(bmx_pwl_apply_region(table, x, &past, NULL, y, NULL), BMX_ERR_ARGUMENT,
                   "columns 1 to 3");
    assert_refused(bmx_pwl_apply_region(table, x, &backward, NULL, y, NULL), BMX_ERR_ARGUMENT,
                   "rows 2 to 1");
    assert_refused(bmx_pwl_apply(table, x, SIZE_MAX, NULL, y, NULL), BMX_ERR_LIMIT, "overflows");
    assert_refused(bmx_pwl_apply(table, x, 3, &gpu, y, NULL), BMX_ERR_DEVICE, "CPU");
    assert_refused(bmx_pwl_apply(table, NULL, 3, NULL, y, NULL), BMX_ERR_ARGUMENT, "null");
    assert_refused(bmx_pwl_apply(NULL, x, 3, NULL, y, NULL), BMX_ERR_ARGUMENT, "null");
    bmx_pwl_free(table);
}

/* Stops once `context` has counted down to 0. */
static int parabola(const bmx_function_batch *batch, void *context)
{
    for (size_t i = 0; i < batch->n; i++)
        batch->y[i] = batch->x[i] * batch->x[i];
    return --*(int *)context == 0;
}

static int cancel(const bmx_progress *progress, void *context)
{
    (void)context;
    return progress->event == BMX_EVENT_WORKING;
}

static void a_failure_at_any_call_of_the_function_leaves_the_outputs(void **state)
{
    (void)state;
    bmx_pwl_target target = target_for(BMX_FUNCTION_CUSTOM);
    bmx_pwl *table = NULL;
    bmx_pwl_error error = {.size = sizeof error, .max_error = -1};
    assert_refused(bmx_pwl_design(&target, NULL, NULL, &table, &error), BMX_ERR_ARGUMENT, "custom");

    int calls_left = 0;
    target.custom = parabola;
    target.context = &calls_left;
    const bmx_compute compute = {sizeof compute, .progress = cancel};
    assert_refused(bmx_pwl_design(&target, NULL, &compute, &table, &error), BMX_ERR_CANCELLED,
                   NULL);

    target.scale_out = 4;
    target.domain[0] = -5;
    target.domain[1] = 5;
    bmx_pwl_options options;
    bmx_pwl_options_init(&options, sizeof options);
    options.segments = 4;
    for (int limit = 1;
         calls_left = limit, bmx_pwl_design(&target, &options, NULL, &table, &error) != BMX_OK;
         limit++)
        assert_true(calls_left == 0 && !table && error.max_error == -1);
    assert_true(calls_left > 0);
    assert_near(error.max_error, 25.0 / 8, 0.75);
    bmx_pwl_free(table);
}

static void the_float_reference_works_in_place(void **state)
{
    (void)state;
    const bmx_pwl_target target = target_for(BMX_FUNCTION_CLIP);
    float x[] = {-99, -99, 99, 99, 7, 99};
    assert_ok(bmx_pwl_reference(&target, x, &(bmx_region){2, 3, 0, 1, 1, 2}, x));
    assert_memory_equal(x, ((float[]){-99, -50, 50, 99, 7, 50}), sizeof x);
}

static void a_model_is_quantised_and_compared_on_many_blocks(void **state)
{
    (void)state;
    enum { N = 4200, N_STATES = 260 };
    bmx_model *model = known_model();
    const bmx_model *models[N_STATES];
    for (size_t s = 0; s < N_STATES; s++)
        models[s] = model;
    double *x = known_rows(N);
    const bmx_rows rows = rows_of(x, N, 2);
    bmx_integer_mixture *one = NULL, *many = NULL;
    bmx_quantize_report a = {.size = sizeof a}, b = a;
    assert_refused(bmx_quantize(models, 1, BMX_INT8, &one), BMX_ERR_ARGUMENT, "uint8 or uint16");
    assert_ok(bmx_quantize(models, 1, BMX_UINT16, &one));
    assert_ok(bmx_quantize(models, N_STATES, BMX_UINT16, &many));
    assert_ok(bmx_quantize_compare(one, models, 1, &rows, NULL, &a));
    assert_ok(bmx_quantize_compare(many, models, N_STATES, &rows, NULL, &b));
    assert_true(a.same_label > 0.99 && a.mean_error < 0.05);
    assert_near(b.same_label, a.same_label, 1e-12);
    assert_near(b.mean_error, a.mean_error, 1e-9);

    const bmx_rows none = rows_of(NULL, 0, 2);
    assert_refused(bmx_quantize_compare(one, models, 1, &none, NULL, &a), BMX_ERR_DATA, "no rows");
    assert_refused(bmx_integer_score(one, &rows, 0, NULL, NULL, NULL), BMX_ERR_ARGUMENT, "uint8");
    assert_refused(bmx_integer_score(NULL, &rows, 0, NULL, NULL, NULL), BMX_ERR_ARGUMENT, "null");
    bmx_integer_mixture_free(one);
    bmx_integer_mixture_free(many);
    bmx_model_free(model);
    free(x);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_default_design_is_evaluated_and_measured),
        cmocka_unit_test(a_failure_at_any_call_of_the_function_leaves_the_outputs),
        cmocka_unit_test(the_float_reference_works_in_place),
        cmocka_unit_test(a_model_is_quantised_and_compared_on_many_blocks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
