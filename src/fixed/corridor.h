/* The outputs that a table may give at each int32, if it is to stay within some error. */
#ifndef BMX_FIXED_CORRIDOR_H
#define BMX_FIXED_CORRIDOR_H

#include "fixed/outline.h"

#define BMX_PAST_INT32 ((int64_t)INT32_MAX + 1)

/* Inputs from `start` to the next band's. A bound at the end of int16 is infinite, since clamping
 * meets it. */
typedef struct {
    double start;
    float low, high;
} bmx_band;

/* The least and greatest height of a line whose floor lies in the band. With a sign of -1 both are
 * turned over. Heights are multiples of 2^-32. */
static inline double bmx_band_bottom(const bmx_band *band, double sign)
{
    return sign > 0 ? band->low : -(double)band->high - 1 + 0x1p-32;
}

static inline double bmx_band_top(const bmx_band *band, double sign)
{
    return sign > 0 ? (double)band->high + 1 - 0x1p-32 : -band->low;
}

typedef struct {
    const bmx_outline *outline;
    bmx_band *bands; /* then one more, which starts at BMX_PAST_INT32 */
    size_t n_bands;
    /* Before the first and from the second, the table must give its tails' values. */
    int64_t free_from, free_to;
    /* Where a sloped segment must end: the right tail is flat, unless clamping gives it. */
    int64_t sloped_to;
} bmx_corridor;

/* Makes room for the bands of any error. Release `bands` with free(), whatever this returns. */
bmx_status bmx_corridor_open(bmx_corridor *corridor, const bmx_outline *outline);

/* `error` is in output steps. */
void bmx_corridor_set(bmx_corridor *corridor, double error);

#endif
