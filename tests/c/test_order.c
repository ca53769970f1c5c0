/* Sorting and selection, against qsort(). */
#include "core/order.h"
#include "core/random.h"
#include "support.h"

enum { MOST = 3000, N_PATTERNS = 7 };

static int compare(const void *first, const void *second)
{
    const double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

static void check_order(const double *values, size_t n, size_t rank)
{
    static double want[MOST], got[MOST];
    qsort(memcpy(want, values, n * sizeof *want), n, sizeof *want, compare);
    bmx_sort(memcpy(got, values, n * sizeof *got), n);
    assert_memory_equal(got, want, n * sizeof *got);

    assert_true(bmx_select_rank(memcpy(got, values, n * sizeof *got), n, rank) == want[rank]);
    for (size_t i = 0; i < n; i++)
        assert_true(i < rank   ? got[i] <= want[rank]
                    : i > rank ? got[i] >= want[rank]
                               : got[i] == want[rank]);
    qsort(got, n, sizeof *got, compare);
    assert_memory_equal(got, want, n * sizeof *got);
}

/* A network that sorts every pattern of zeros and ones sorts anything. */
static void zeros_and_ones(void **state)
{
    (void)state;
    double values[16];
    for (size_t n = 1; n <= COUNT(values); n++) {
        for (size_t bits = 0; bits < 1U << n; bits++) {
            for (size_t i = 0; i < n; i++)
                values[i] = (double)(bits >> i & 1);
            check_order(values, n, bits % n);
        }
    }
}

static void patterns_of_every_length(void **state)
{
    (void)state;
    static double values[MOST];
    bmx_random random = bmx_random_stream(1, 0);
    for (size_t n = 1; n <= MOST; n += 1 + n / 16) {
        for (size_t pattern = 0; pattern < N_PATTERNS; pattern++) {
            for (size_t i = 0; i < n; i++) {
                const double u = bmx_uniform(&random), place = (double)i;
                const double extreme = u < 0.2 ? -INFINITY : INFINITY;
                values[i] = (double[N_PATTERNS]){u,
                                                 floor(4 * u),
                                                 7,
                                                 place,
                                                 1 - place,
                                                 fabs(place - (double)n / 2),
                                                 u < 0.4 ? extreme : u}[pattern];
            }
            check_order(values, n, (size_t)(bmx_uniform(&random) * (double)n));
        }
    }
}

static void groups_keep_their_order(void **state)
{
    (void)state;
    const int64_t groups[] = {2, -1, 0, 2, 3, 0, -1};
    const size_t want_order[] = {2, 5, 0, 3, 1, 4, 6}, want_starts[] = {0, 2, 2, 4, 7};
    size_t order[COUNT(groups)], starts[COUNT(want_starts)];
    bmx_order_by_group(groups, COUNT(groups), 4, order, starts);
    assert_memory_equal(order, want_order, sizeof order);
    assert_memory_equal(starts, want_starts, sizeof starts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(zeros_and_ones),
                                       cmocka_unit_test(patterns_of_every_length),
                                       cmocka_unit_test(groups_keep_their_order)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
