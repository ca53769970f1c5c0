#include "fixed/corridor.h"

#include <math.h>

#include "core/error.h"
#include "core/memory.h"

enum { MAX_CROSSINGS = 1 << 22, OUTER_BANDS = 6 };

bmx_status bmx_corridor_open(bmx_corridor *corridor, const bmx_outline *outline)
{
    const bmx_knot *knots = outline->knots;
    /* A tail keeps only whole groups of four inputs, since segments start at no others. */
    const int64_t from = (outline->left.edge + 1) & ~3, to = (outline->right.edge + 3) & ~3;
    *corridor = (bmx_corridor){outline, .free_from = from, .free_to = to > from ? to : from};
    const bool clamps = outline->right.value == INT16_MIN || outline->right.value == INT16_MAX;
    corridor->sloped_to = clamps ? BMX_PAST_INT32 : corridor->free_to;

    double crossings = 0;
    for (size_t i = 1; i < outline->n_knots; i++)
        crossings += fmin(knots[i].x - knots[i - 1].x, 2 * fabs(knots[i].y - knots[i - 1].y));
    if (crossings > MAX_CROSSINGS)
        return bmx_fail_irregular();
    corridor->bands =
        bmx_alloc((size_t)crossings + 3 * outline->n_knots + OUTER_BANDS, sizeof(bmx_band));
    return corridor->bands ? BMX_OK : bmx_fail_memory("the design");
}

static void add_band(bmx_corridor *corridor, double start, double low, double high)
{
    const bmx_outline *outline = corridor->outline;
    if (outline->direction) {
        const bmx_tail *bottom = outline->direction > 0 ? &outline->left : &outline->right;
        const bmx_tail *top = outline->direction > 0 ? &outline->right : &outline->left;
        low = low > bottom->value ? low : bottom->value;
        high = high < top->value ? high : top->value;
    }
    const bmx_band band = {start, low > INT16_MIN ? (float)low : -INFINITY,
                           high < INT16_MAX ? (float)high : INFINITY};
    bmx_band *next = &corridor->bands[corridor->n_bands];
    if (corridor->n_bands == 0 || next[-1].low != band.low || next[-1].high != band.high) {
        *next = band;
        corridor->n_bands++;
    }
}

/* Adds the inputs from x up to `end`, which lie under a chord. A falling one is turned over. */
static void add_chord(bmx_corridor *corridor, const bmx_knot *chord, double x, double end,
                      double error)
{
    const double sign = chord->y < chord[-1].y ? -1 : 1, x0 = chord[-1].x, y0 = sign * chord[-1].y;
    const double slope = (sign * chord->y - y0) / (chord->x - x0), run = 1 / slope;
    double low = -INFINITY, high = -INFINITY;
    while (x < end) {
        const double y = y0 + (x - x0) * slope;
        const double least = ceil(y - error), most = floor(y + error);
        low = least > low ? least : low;
        high = most > high ? most : high;
        add_band(corridor, x, sign > 0 ? low : -high, sign > 0 ? high : -low);
        if (!isfinite(run))
            return;
        /* A bound that is due to rise does so, whatever rounding makes of y there. */
        const double low_rises = x0 + floor((low + error - y0) * run) + 1;
        const double high_rises = x0 + ceil((high + 1 - error - y0) * run);
        const double next = low_rises < high_rises ? low_rises : high_rises;
        x = next > x ? next : x + 1;
        low += low_rises <= x;
        high += high_rises <= x;
    }
}

void bmx_corridor_set(bmx_corridor *corridor, double error)
{
    const bmx_outline *outline = corridor->outline;
    const bmx_knot *first = outline->knots, *last = first + outline->n_knots - 1;
    const double from = (double)corridor->free_from, to = (double)corridor->free_to;
    corridor->n_bands = 0;
    if (from > INT32_MIN)
        add_band(corridor, INT32_MIN, outline->left.value, outline->left.value);
    if (from < fmin(first->x, to))
        add_band(corridor, from, -INFINITY, INFINITY);
    for (const bmx_knot *chord = first + 1; chord <= last; chord++)
        if (chord->x > from && chord[-1].x < to)
            add_chord(corridor, chord, fmax(chord[-1].x, from), fmin(chord->x, to), error);
    if (last->x >= from && last->x < to)
        add_band(corridor, last->x, ceil(last->y - error), floor(last->y + error));
    if (fmax(last->x + 1, from) < to)
        add_band(corridor, fmax(last->x + 1, from), -INFINITY, INFINITY);
    if (to <= INT32_MAX)
        add_band(corridor, to, outline->right.value, outline->right.value);
    corridor->bands[corridor->n_bands] = (bmx_band){.start = (double)BMX_PAST_INT32};
}
