/* The Hungarian method, against trying every assignment. */
#include "core/assignment.h"
#include "core/random.h"
#include "support.h"

enum { MOST = 6 };

/* Of the rows from `row` on, with the columns whose bits are not `taken`. */
static double least_total(const double *costs, size_t k, size_t row, unsigned taken)
{
    double least = row == k ? 0 : INFINITY;
    for (size_t c = 0; row < k && c < k; c++)
        if (!(taken >> c & 1))
            least =
                fmin(least, costs[row * k + c] + least_total(costs, k, row + 1, taken | 1U << c));
    return least;
}

static void the_total_is_the_least(void **state)
{
    (void)state;
    for (size_t trial = 0; trial < 300; trial++) {
        const size_t k = 1 + trial % MOST;
        bmx_random random = bmx_random_stream(0, trial);
        double costs[MOST * MOST], total = 0;
        for (size_t i = 0; i < k * k; i++)
            costs[i] = floor(bmx_uniform(&random) * (1 + (double)trial / 4)) - 9; /* with ties */
        size_t columns[MOST];
        unsigned taken = 0;
        assert_ok(bmx_assign(costs, k, columns));
        for (size_t row = 0; row < k; row++) {
            total += costs[row * k + columns[row]];
            taken |= 1U << columns[row];
        }
        assert_int_equal(taken, (1U << k) - 1);
        assert_near(total, least_total(costs, k, 0, 0), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_total_is_the_least)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
