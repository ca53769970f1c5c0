/* Each segment in turn is the one that reaches farthest, on the grid itself: its start is a
 * multiple of 4, its base is whole, its slope is one that the format holds, and its results are
 * floored. A falling segment is found as a rising one, with the corridor turned over.
 *
 * Doubles hold every bound here exactly, and every product of a slope and a distance. */
#include "fixed/cover.h"

#include <math.h>

/* With this many bands, each start that is tried lies twice as far back as the one before. */
enum { DOUBLING_BANDS = 8192 };

/* Where a segment would start, and the bases open to it. */
typedef struct {
    const bmx_band *band; /* the one that holds the start */
    double start;
    double sign;
    double least_base, greatest_base; /* times the sign */
    double sloped_to;
} origin;

typedef struct {
    bmx_segment segment;
    int64_t reach; /* where the next must start, at the latest */
} choice;

static inline bool is_end(const bmx_band *band)
{
    return band->start > INT32_MAX;
}

/* The first input of the band at which a line that is too high somewhere in it is so. */
static double first_above(const origin *from, const bmx_band *band, double base, double slope)
{
    const double room = bmx_band_top(band, from->sign) - base;
    return room < 0 ? band->start : fmax(band->start, from->start + floor(room / slope) + 1);
}

/* The best that any real slope does from one base. */
typedef struct {
    double reach, slope;
    bool wants_higher; /* a higher base would reach farther, and not a lower one */
} cone;

static cone cone_from(const origin *from, double base)
{
    const double sign = from->sign, start = from->start;
    double least = 0, greatest = bmx_steepest_slope(sign);
    const double range = from->greatest_base - from->least_base + 2;
    for (const bmx_band *band = from->band; !is_end(band); band++) {
        const double needed = (bmx_band_bottom(band, sign) - base) / (band->start - start);
        const double allowed = (bmx_band_top(band, sign) - base) / (band[1].start - 1 - start);
        if (band > from->band) {
            if (needed > greatest)
                return (cone){band->start, greatest, greatest == bmx_steepest_slope(sign)};
            least = needed > least ? needed : least;
        }
        if (allowed < least)
            return (cone){first_above(from, band, base, least), least, least > 0};
        greatest = allowed < greatest ? allowed : greatest;
        /* From here on, no slope but this one's two neighbours could fit, from any base. */
        if ((band->start - start) * bmx_slope_grain(least) > range + band->high - band->low)
            break;
    }
    return (cone){(double)BMX_PAST_INT32, least, false};
}

/* Gives a segment the lowest base that takes its slope farthest, and keeps it if it is the best. */
static void try_slope(const origin *from, bmx_segment segment, choice *best)
{
    const double sign = from->sign, slope = sign * bmx_segment_slope(&segment);
    double least = from->least_base, greatest = from->greatest_base;
    double reach = (double)BMX_PAST_INT32;
    for (const bmx_band *band = from->band; !is_end(band); band++) {
        const double needed = bmx_band_bottom(band, sign) - slope * (band->start - from->start);
        const double allowed = bmx_band_top(band, sign) - slope * (band[1].start - 1 - from->start);
        if (band > from->band && needed > least) {
            if (needed > greatest) {
                reach = band->start;
                break;
            }
            least = ceil(needed);
        }
        if (allowed < least) {
            reach = first_above(from, band, least, slope);
            break;
        }
        if (allowed < greatest)
            greatest = floor(allowed);
    }
    segment.y_base = (int16_t)(sign * least);
    reach = slope > 0 ? fmin(reach, from->sloped_to) : reach;
    if (((int64_t)reach & ~3) > best->reach)
        *best = (choice){segment, (int64_t)reach & ~3};
}

/* Reach falls away on both sides of the best real slope, so only its two neighbours matter. */
static void try_cone(const origin *from, cone found, choice *best)
{
    if (found.reach < (double)(best->reach + 4))
        return;
    const int64_t start = (int64_t)from->start;
    const double slope = from->sign * found.slope;
    try_slope(from, bmx_make_segment(start, 0, slope, trunc), best);
    try_slope(from, bmx_make_segment(start, 0, slope, from->sign > 0 ? ceil : floor), best);
}

/* Reach falls away on both sides of the best base too, and each cone tells which side it is on. */
static void try_origin(const origin *from, choice *best)
{
    double low = from->least_base, high = from->greatest_base;
    cone below = cone_from(from, low);
    if (below.wants_higher && high > low) {
        cone above = cone_from(from, high);
        while (!above.wants_higher && high - low > 1) {
            const double middle = floor((low + high) / 2);
            const cone found = cone_from(from, middle);
            *(found.wants_higher ? &low : &high) = middle;
            *(found.wants_higher ? &below : &above) = found;
        }
        try_cone(from, above, best);
    }
    try_cone(from, below, best);
}

/* `band` is the one that holds the start, or any before it. `previous` may be null. */
static void try_start(const bmx_corridor *corridor, const bmx_band *band, int64_t start,
                      const bmx_segment *previous, choice *best)
{
    while (band[1].start <= (double)start)
        band++;
    const int direction = corridor->outline->direction;
    const double low = fmax(band->low, INT16_MIN), high = fmin(band->high, INT16_MAX);
    for (int sign = 1; sign >= -1; sign -= 2) {
        if (sign == -direction)
            continue;
        origin from = {band,
                       (double)start,
                       sign,
                       sign > 0 ? low : -high,
                       sign > 0 ? high : -low,
                       (double)corridor->sloped_to};
        if (direction && previous)
            from.least_base =
                fmax(from.least_base, sign * bmx_clamp16(bmx_segment_value(previous, start - 1)));
        if (from.least_base > from.greatest_base)
            continue;
        try_slope(&from, bmx_make_segment(start, 0, 0, trunc), best);
        if (previous || corridor->free_from == INT32_MIN) /* the left tail is flat too */
            try_origin(&from, best);
    }
}

/* Starting as late as possible is not always best: the base must be whole, and in a monotone table
 * it must not go back on the segment before. So earlier starts are tried too, more thinly where
 * there are many bands to walk. */
static choice next_segment(const bmx_corridor *corridor, const bmx_band *band, const choice *last)
{
    choice best = {.reach = last->reach};
    try_start(corridor, band, last->reach, &last->segment, &best);
    const double growth = 1 + (double)corridor->n_bands / DOUBLING_BANDS;
    int64_t tried = last->reach;
    for (ptrdiff_t back = 0; back <= band - corridor->bands && best.reach <= INT32_MAX;
         back = (ptrdiff_t)((double)back * growth) + 1) {
        const int64_t start = ((int64_t)band[-back].start + 3) & ~3;
        if (start <= bmx_segment_start(&last->segment))
            break;
        if (start < tried)
            try_start(corridor, band - back, tried = start, &last->segment, &best);
    }
    return best;
}

bool bmx_cover(const bmx_corridor *corridor, size_t most, bmx_pwl *table)
{
    bmx_segment segments[BMX_MAX_SEGMENTS];
    const bmx_band *band = corridor->bands;
    choice last = {.reach = INT32_MIN};
    try_start(corridor, band, INT32_MIN, NULL, &last);
    int64_t reached = INT32_MIN;
    for (size_t count = 0; last.reach > reached;) {
        segments[count++] = last.segment;
        reached = last.reach;
        if (reached > INT32_MAX) {
            bmx_pwl_fill(table, segments, count);
            return true;
        }
        if (count == most)
            break;
        while (band[1].start <= (double)reached)
            band++;
        last = next_segment(corridor, band, &last);
    }
    return false;
}
