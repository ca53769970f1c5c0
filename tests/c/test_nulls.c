/* Finding null values. */
#include <float.h>

#include "support.h"

enum { N = 2200, D = 300 }; /* more than a tile each way */

static double null_among(double low, double high, double value, bmx_dtype dtype)
{
    const double doubles[] = {low, NAN, value, high};
    const float floats[] = {(float)low, NAN, (float)value, (float)high};
    const int32_t integers[] = {(int32_t)low, 0, dtype == BMX_INT32 ? (int32_t)value : 0,
                                (int32_t)high};
    const void *data[] = {[BMX_FLOAT64] = doubles, [BMX_FLOAT32] = floats, [BMX_INT32] = integers};
    const bmx_rows rows = {sizeof rows, data[dtype], dtype, .n_rows = 4, .n_columns = 1};
    double found = NAN;
    assert_ok(bmx_find_nulls(&rows, NULL, &found));
    return found;
}

static void a_code_far_from_the_rest_is_a_null_value(void **state)
{
    (void)state;
    const double codes[] = {-99,    -999,    -9999,   -99999, 999,   9999,     999.9,     99.999,
                            -99.99, -9999.9, -999.25, -32768, 65535, -FLT_MAX, 9.96921e36};
    for (size_t i = 0; i < sizeof codes / sizeof *codes; i++) {
        assert_true(null_among(-20, 30, codes[i], BMX_FLOAT64) == codes[i]);
        assert_true(null_among(-20, 30, codes[i], BMX_FLOAT32) == (float)codes[i]);
    }
    assert_true(null_among(-20, 30, -9999, BMX_INT32) == -9999);
    assert_true(null_among(0, 1e6, -999, BMX_FLOAT64) == -999);
    assert_true(null_among(0, 360, 999, BMX_FLOAT64) == 999);
}

static void other_values_are_not(void **state)
{
    (void)state;
    assert_true(null_among(-800, 800, -999, BMX_FLOAT64) == 0);
    assert_true(null_among(1005, 1020, 999, BMX_FLOAT64) == 0);
    assert_true(null_among(-999, -999, -999, BMX_FLOAT64) == 0);
    const double others[] = {99, 99.99, -1000, -998, 999.5, 1e8, -1e30};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        assert_true(null_among(0, 1, others[i], BMX_FLOAT64) == 0);
        assert_true(null_among(0, 1, others[i], BMX_FLOAT32) == 0);
    }
}

static void blocks_strides_and_weights(void **unused)
{
    (void)unused;
    static double x[N][D + 1], weights[N], state[D][BMX_NULL_STATE], nulls[D];
    for (size_t i = 0; i < N; i++) {
        weights[i] = i != 5;
        x[i][D] = -999;
    }
    x[5][0] = x[3][1] = x[3][2] = x[N - 1][D - 1] = -999;
    x[N - 2][2] = -500;
    bmx_rows rows = {sizeof rows, .n_rows = N / 2, .n_columns = D, .stride = D + 1};
    for (size_t at = 0; at < N; at += N / 2) {
        rows.data = x[at];
        rows.weights = weights + at;
        assert_ok(bmx_find_nulls(&rows, *state, nulls));
        for (size_t c = 0; c < D; c++)
            assert_true(nulls[c] == (c == 1 || c == (at ? D - 1 : 2) ? -999 : 0));
    }
    rows.on_device = true;
    assert_refused(bmx_find_nulls(&rows, NULL, nulls), BMX_ERR_ARGUMENT, "host");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_code_far_from_the_rest_is_a_null_value),
        cmocka_unit_test(other_values_are_not),
        cmocka_unit_test(blocks_strides_and_weights),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
