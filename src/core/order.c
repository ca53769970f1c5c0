/* Quicksort and quickselect, with few branches to mispredict: those made qsort() take longer than
 * the rest of a small fit. */
#include "core/order.h"

#include <math.h>

#include "core/memory.h"

enum { FEW = 8 }; /* values that a sorting network takes */

static double lesser(double a, double b)
{
    return b < a ? b : a;
}

static double greater(double a, double b)
{
    return b > a ? b : a;
}

/* Batcher's odd-even merge network. */
static void sort_few(double *values, size_t count)
{
    static const uint8_t pairs[][2] = {{0, 1}, {2, 3}, {4, 5}, {6, 7}, {0, 2}, {1, 3}, {4, 6},
                                       {5, 7}, {1, 2}, {5, 6}, {0, 4}, {1, 5}, {2, 6}, {3, 7},
                                       {2, 4}, {3, 5}, {1, 2}, {3, 4}, {5, 6}};
    double v[FEW];
    for (size_t i = 0; i < FEW; i++)
        v[i] = i < count ? values[i] : INFINITY;
#pragma GCC unroll 19
    for (size_t p = 0; p < sizeof pairs / sizeof *pairs; p++) {
        const double a = v[pairs[p][0]], b = v[pairs[p][1]];
        v[pairs[p][0]] = lesser(a, b);
        v[pairs[p][1]] = greater(a, b);
    }
    for (size_t i = 0; i < FEW && i < count; i++)
        values[i] = v[i];
}

/* The median of a value from each third. The places are scattered by a hash of the count, so that
 * no natural order makes them bad time after time. */
static double choose_pivot(const double *values, size_t count)
{
    const size_t third = count / 3;
    const size_t at = (size_t)((uint64_t)(uint16_t)(count * 40503) * third >> 16);
    const double a = values[at], b = values[third + at], c = values[2 * third + at];
    return greater(lesser(a, b), lesser(greater(a, b), c));
}

/* Moves to the front those below the pivot, or with `ties`, those not above it, and counts them. */
static size_t partition(double *values, size_t count, double pivot, bool ties)
{
    size_t n_front = 0;
    for (size_t i = 0; i < count; i++) {
        const double value = values[i];
        values[i] = values[n_front];
        values[n_front] = value;
        n_front += ties ? !(value > pivot) : value < pivot;
    }
    return n_front;
}

void bmx_sort(double *values, size_t count)
{
    while (count > FEW) {
        const double pivot = choose_pivot(values, count);
        size_t passed = partition(values, count, pivot, false);
        if (2 * passed > count) { /* only the shorter part takes a call */
            bmx_sort(values + passed, count - passed);
            count = passed;
            continue;
        }
        if (passed)
            bmx_sort(values, passed);
        else
            passed = partition(values, count, pivot, true);
        values += passed;
        count -= passed;
    }
    sort_few(values, count);
}

double bmx_select_rank(double *values, size_t count, size_t rank)
{
    while (count > FEW) {
        const double pivot = choose_pivot(values, count);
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
    sort_few(values, count);
    return values[rank];
}

double bmx_quantile(double *values, size_t count, double fraction)
{
    const double place = fraction * (double)(count - 1);
    const size_t rank = bmx_min((size_t)place, count - 2);
    const double below = bmx_select_rank(values, count, rank);
    const double above = bmx_select_rank(values + rank + 1, count - rank - 1, 0);
    return below + (place - (double)rank) * (above - below);
}
