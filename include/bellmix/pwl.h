/* Piecewise-linear tables from int32 to int16, in the format of Intel's GNA. docs/fixed-point.md
 * gives the rule. */
#ifndef BELLMIX_PWL_H
#define BELLMIX_PWL_H

#include "bellmix/compute.h"

#define BMX_MIN_SEGMENTS 2
#define BMX_MAX_SEGMENTS 128

/* With start = x_base & ~3 and shift = 8 ((x_base & 3) + 1), a segment gives
 * y_base + floor((x - start) slope / 2^shift), clamped to int16. */
typedef struct {
    int32_t x_base;
    int16_t y_base;
    int16_t slope;
} bmx_segment;

/* A valid table: made once, then read-only. */
typedef struct bmx_pwl bmx_pwl;

/* Makes a table from a copy of `size` bytes of segments, at any address. BMX_ERR_FORMAT unless
 * they are whole segments, at least one, with starts that rise; BMX_ERR_LIMIT for too many.
 * GNA takes no fewer than two, so a lone segment gains a flat one that changes no result. */
BMX_API bmx_status bmx_pwl_create(const void *segments, size_t size, bmx_pwl **table);

/* Null is allowed. */
BMX_API void bmx_pwl_free(bmx_pwl *table);

/* Points into the table, for as long as it lives. */
BMX_API bmx_status bmx_pwl_segments(const bmx_pwl *table, const bmx_segment **segments,
                                    size_t *n_segments);

/* The cells to evaluate in two arrays of [n_rows][n_columns]. Last rows and columns are included,
 * as in GNA. Other cells are neither read nor written. */
typedef struct {
    size_t n_rows, n_columns;
    size_t first_row, last_row;
    size_t first_column, last_column;
} bmx_region;

/* Sets y[i] from x[i] for i < n, on the CPU. An input takes the last segment that starts at or
 * before it, and one before them all gives the first y_base. The arrays must not overlap.
 * `n_saturated`, which may be null, gets the number of results that were clamped.
 * Only cancelling can leave y partly written. */
BMX_API bmx_status bmx_pwl_apply(const bmx_pwl *table, const int32_t *x, size_t n,
                                 const bmx_compute *compute, int16_t *y, size_t *n_saturated);

/* The same on a region. */
BMX_API bmx_status bmx_pwl_apply_region(const bmx_pwl *table, const int32_t *x,
                                        const bmx_region *region, const bmx_compute *compute,
                                        int16_t *y, size_t *n_saturated);

/* A segment in real units, where an integer input stands for input / scale_in and an output for
 * output / scale_out. It passes through (x, y), and runs from there to the next one's x. */
typedef struct {
    double x, y, slope;
} bmx_line;

/* Makes a table from lines. Each x goes to the nearest integer input, within int32, and then down
 * to a multiple of 4. Each slope takes the largest shift at which it fits. Halves round away from
 * zero. A slope that does not fit is refused; so is a y, unless its line is flat. */
BMX_API bmx_status bmx_pwl_encode(const bmx_line *lines, size_t n_lines, double scale_in,
                                  double scale_out, bmx_pwl **table);

/* Writes a line for each segment. Encoding them gives a table with the same results. */
BMX_API bmx_status bmx_pwl_lines(const bmx_pwl *table, double scale_in, double scale_out,
                                 bmx_line *lines);

#endif
