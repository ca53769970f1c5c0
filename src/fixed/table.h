/* Making tables. */
#ifndef BMX_FIXED_TABLE_H
#define BMX_FIXED_TABLE_H

#include "backend/pwl.h"

/* Fills a table from valid segments. */
void bmx_pwl_fill(bmx_pwl *table, const bmx_segment *segments, size_t count);

bmx_status bmx_check_scales(double scale_in, double scale_out);

/* A slope, in output steps for each input, that is rounded by `to_whole` at the largest shift where
 * it fits. One that fits none becomes the steepest of its sign. */
bmx_segment bmx_make_segment(int64_t start, int y_base, double slope, double (*to_whole)(double));

/* The gap between the slopes that the format holds, around one that is not negative. */
static inline double bmx_slope_grain(double slope)
{
    return slope > 0x1p-1 ? 0x1p-8 : slope > 0x1p-9 ? 0x1p-16 : slope > 0x1p-17 ? 0x1p-24 : 0x1p-32;
}

static inline double bmx_steepest_slope(double sign)
{
    return (sign > 0 ? INT16_MAX : -INT16_MIN) / 256.0;
}

/* In output steps for each input. */
double bmx_segment_slope(const bmx_segment *segment);

#endif
