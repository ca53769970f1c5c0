/* Quicksort and quickselect, with few branches to mispredict: those made qsort() take longer than
 * the rest of a small fit. */
#include "core/order.h"

#include <math.h>
#include <string.h>

#include "core/memory.h"

enum { FEW = 16 }; /* values that a sorting network takes */

static double lesser(double a, double b)
{
    return b < a ? b : a;
}

static double greater(double a, double b)
{
    return b > a ? b : a;
}

/* Batcher's odd-even merge network, for FEW values. Each byte holds two places to put in order. */
static void sort_window(double *values)
{
    static const uint8_t pairs[] = {
        0x01, 0x23, 0x45, 0x67, 0x89, 0xAB, 0xCD, 0xEF, 0x02, 0x13, 0x46, 0x57, 0x8A,
        0x9B, 0xCE, 0xDF, 0x12, 0x56, 0x9A, 0xDE, 0x04, 0x15, 0x26, 0x37, 0x8C, 0x9D,
        0xAE, 0xBF, 0x24, 0x35, 0xAC, 0xBD, 0x12, 0x34, 0x56, 0x9A, 0xBC, 0xDE, 0x08,
        0x19, 0x2A, 0x3B, 0x4C, 0x5D, 0x6E, 0x7F, 0x48, 0x59, 0x6A, 0x7B, 0x24, 0x35,
        0x68, 0x79, 0xAC, 0xBD, 0x12, 0x34, 0x56, 0x78, 0x9A, 0xBC, 0xDE};
    double v[FEW];
    memcpy(v, values, sizeof v);
#pragma GCC unroll 64
    for (size_t p = 0; p < sizeof pairs; p++) {
        const double a = v[pairs[p] / FEW], b = v[pairs[p] % FEW];
        v[pairs[p] / FEW] = lesser(a, b);
        v[pairs[p] % FEW] = greater(a, b);
    }
    memcpy(values, v, sizeof v);
}

/* Sorts a part, of up to FEW values from `begin`, of an array of `count`. Its neighbours may fill
 * the window, since the parts are in order already. */
static void sort_part(double *values, size_t count, size_t begin)
{
    if (count >= FEW) {
        sort_window(values + bmx_min(begin, count - FEW));
        return;
    }
    double padded[FEW];
    for (size_t i = 0; i < FEW; i++)
        padded[i] = i < count ? values[i] : INFINITY;
    sort_window(padded);
    for (size_t i = 0; i < count; i++)
        values[i] = padded[i];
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

/* Cuts [begin, end) in two, and returns where. With `*is_sorted`, the first part is all alike. */
static size_t cut(double *values, size_t begin, size_t end, bool *is_sorted)
{
    const double pivot = choose_pivot(values + begin, end - begin);
    const size_t n_below = partition(values + begin, end - begin, pivot, false);
    *is_sorted = n_below == 0;
    return begin + (n_below ? n_below : partition(values + begin, end - begin, pivot, true));
}

static void sort_range(double *values, size_t count, size_t begin, size_t end)
{
    for (bool is_sorted; end - begin > FEW;) {
        const size_t at = cut(values, begin, end, &is_sorted);
        if (!is_sorted && at - begin > end - at) { /* only the shorter part takes a call */
            sort_range(values, count, at, end);
            end = at;
            continue;
        }
        if (!is_sorted)
            sort_range(values, count, begin, at);
        begin = at;
    }
    sort_part(values, count, begin);
}

void bmx_sort(double *values, size_t count)
{
    sort_range(values, count, 0, count);
}

double bmx_select_rank(double *values, size_t count, size_t rank)
{
    size_t begin = 0, end = count;
    for (bool is_sorted; end - begin > FEW;) {
        const size_t at = cut(values, begin, end, &is_sorted);
        if (rank < at && is_sorted)
            return values[rank];
        *(rank < at ? &end : &begin) = at;
    }
    sort_part(values, count, begin);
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

void bmx_order_by_group(const int64_t *groups, size_t count, size_t n_groups, size_t *order,
                        size_t *starts)
{
    memset(starts, 0, (n_groups + 1) * sizeof *starts);
    for (size_t i = 0; i < count; i++)
        starts[bmx_min((size_t)groups[i], n_groups - 1)]++;
    for (size_t g = 0; g < n_groups; g++)
        starts[g + 1] += starts[g];
    for (size_t i = count; i-- > 0;)
        order[--starts[bmx_min((size_t)groups[i], n_groups - 1)]] = i;
}
