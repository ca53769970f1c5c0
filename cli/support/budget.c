#include "support/budget.h"

#include <math.h>
#include <omp.h>

#include "system/resources.h"

static const double MIB = 1024 * 1024;

static double thread_count(const bmx_compute *compute)
{
    return compute->n_threads ? (double)compute->n_threads : omp_get_max_threads();
}

static size_t as_size(double bytes)
{
    return (size_t)fmin(fmax(bytes, 1), 0x1p62);
}

size_t memory_allowed(size_t requested, const bmx_compute *compute)
{
    const double left = memory_left_by_ulimit(thread_count(compute));
    return as_size(fmin(requested ? (double)requested : memory_available() / 2, left));
}

size_t memory_for_whole_array(size_t requested)
{
    const size_t allowed = requested ? requested : memory_allowed(0, &(bmx_compute){0});
    return as_size(fmax((double)allowed, 64 * MIB));
}

size_t memory_of_fit(const bmx_fit_options *fit, const bmx_rows *rows, const bmx_compute *compute)
{
    const double k = (double)fit->n_components, d = (double)rows->n_columns;
    const double lists = fmax(16 * MIB, fmin(2048 * k, 40 * MIB));
    const double scratch = fmin(2048 * (16 * d + 10 * k), lists) + 512 * (k + d);
    return as_size(8 * MIB + (double)bmx_fit_memory(rows, fit) + thread_count(compute) * scratch);
}
