#include "core/order.h"

#include "core/memory.h"

static int compare(const void *first, const void *second)
{
    const double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

void bmx_sort(double *values, size_t count)
{
    if (count > 1)
        qsort(values, count, sizeof *values, compare);
}

/* Moves to the front those below the pivot, or with `ties`, those not above it, and counts them.
 * It has no branch to mispredict. */
static size_t partition(double *values, size_t count, double pivot, bool ties)
{
    size_t n_front = 0;
    for (size_t i = 0; i < count; i++) {
        const double value = values[i];
        values[i] = values[n_front];
        values[n_front] = value;
        n_front += ties ? value <= pivot : value < pivot;
    }
    return n_front;
}

/* Hoare's quickselect. It leaves none greater before that rank, and none less after it. */
static double select_rank(double *values, size_t count, size_t rank)
{
    for (;;) {
        const double pivot = values[count / 2];
        size_t passed = partition(values, count, pivot, false);
        if (rank < passed) {
            count = passed;
            continue;
        }
        if (passed == 0 && rank < (passed = partition(values, count, pivot, true)))
            return pivot;
        values += passed;
        count -= passed;
        rank -= passed;
    }
}

double bmx_quantile(double *values, size_t count, double fraction)
{
    const double place = fraction * (double)(count - 1);
    const size_t rank = bmx_min((size_t)place, count - 2);
    const double below = select_rank(values, count, rank);
    const double above = select_rank(values + rank + 1, count - rank - 1, 0);
    return below + (place - (double)rank) * (above - below);
}
