/* In a monotone table, a segment that ends high holds the next one up, so the one that reaches
 * farthest is not always the best. That matters most where the curve moves many steps in four
 * inputs. This search keeps, for each count of segments and each place where another could start,
 * the lowest value that any table has just before it. */
#include "fixed/exhaust.h"

#include <math.h>
#include <string.h>

/* The allowance is in inputs tried against a base, and is shared evenly among the counts. */
enum { MAX_INPUTS = 8192, ALLOWANCE = 1 << 21, NOT_REACHED = INT32_MAX };

typedef struct {
    const bmx_corridor *corridor;
    size_t n_places;
    bmx_arrival *arrivals; /* [n_places] with the count that is being filled */
    int64_t allowance;
    bool finished;
    bmx_segment final;
} search;

static size_t place_of(const bmx_corridor *corridor, int64_t x)
{
    return (size_t)(x - corridor->free_from) / 4;
}

size_t bmx_exhaust_room(const bmx_corridor *corridor, size_t most)
{
    if (corridor->free_to - corridor->free_from > MAX_INPUTS)
        return 0;
    return (most + 1) * (place_of(corridor, corridor->free_to) + 1);
}

/* A segment before it is encoded. Its base and slope are times its sign. */
typedef struct {
    int64_t start;
    int sign, base;
    double slope;
} line;

static bmx_segment encoded(const line *l)
{
    return bmx_make_segment(l->start, l->sign * l->base, l->sign * l->slope, trunc);
}

static int value_at(const line *l, int64_t x)
{
    return bmx_clamp16(l->sign * l->base +
                       (int64_t)floor(l->sign * l->slope * (double)(x - l->start)));
}

/* The line keeps to the corridor up to and including x. */
static void arrive(search *s, const line *l, int64_t x)
{
    const bmx_outline *outline = s->corridor->outline;
    const bool runs_on = l->slope == 0 || s->corridor->sloped_to > INT32_MAX;
    if (x == INT32_MAX ||
        (x == s->corridor->free_to && runs_on && value_at(l, INT32_MAX) == outline->right.value)) {
        s->finished = true;
        s->final = encoded(l);
    } else if ((x & 3) == 3) {
        const int value = outline->direction * value_at(l, x);
        bmx_arrival *best = &s->arrivals[place_of(s->corridor, x + 1)];
        if (value < best->value)
            *best = (bmx_arrival){value, encoded(l)};
    }
}

/* Follows the gentlest slope that keeps to the corridor, as far as one does. */
static void follow(search *s, const bmx_band *band, line l)
{
    const int64_t last = s->corridor->free_to < INT32_MAX ? s->corridor->free_to : INT32_MAX;
    double greatest = bmx_steepest_slope(l.sign);
    for (int64_t x = l.start; x <= last; x++, s->allowance--) {
        while (band[1].start <= (double)x)
            band++;
        const double run = (double)(x - l.start);
        const double needed = (bmx_band_bottom(band, l.sign) - l.base) / run;
        const double allowed = (bmx_band_top(band, l.sign) - l.base) / run;
        greatest = allowed < greatest ? allowed : greatest;
        if (needed > l.slope)
            l.slope = ceil(needed / bmx_slope_grain(needed)) * bmx_slope_grain(needed);
        if (l.slope > greatest)
            return;
        arrive(s, &l, x);
    }
}

/* Tries every segment from a place that was reached with that value. */
static void leave(search *s, const bmx_band *band, int64_t start, int value)
{
    const int direction = s->corridor->outline->direction;
    const int low = (int)fmax(band->low, INT16_MIN), high = (int)fmin(band->high, INT16_MAX);
    for (int sign = 1; sign >= -1; sign -= 2) {
        const int least = sign > 0 ? low : -high, greatest = sign > 0 ? high : -low;
        for (int base = direction && value > least ? value : least;
             sign != -direction && base <= greatest && s->allowance > 0 && !s->finished; base++)
            follow(s, band, (line){start, sign, base, 0});
    }
}

/* The first segment: flat along the left tail, and then as far as the corridor lets it. */
static void begin_flat(search *s)
{
    const bmx_corridor *corridor = s->corridor;
    const int value = corridor->outline->left.value;
    const bmx_band *band = corridor->bands;
    while (band->start <= INT32_MAX && band->low <= (float)value && band->high >= (float)value)
        band++;
    for (size_t place = 0; place < s->n_places; place++)
        if ((double)(corridor->free_from + 4 * (int64_t)place) <= band->start)
            s->arrivals[place] = (bmx_arrival){corridor->outline->direction * value,
                                               bmx_make_segment(INT32_MIN, value, 0, trunc)};
}

/* Adds a segment to each table that the last count improved on, the farthest first. */
static void extend(search *s, const bmx_arrival *before, const bmx_arrival *earlier)
{
    const bmx_corridor *corridor = s->corridor;
    const bmx_band *band = corridor->bands + corridor->n_bands - 1;
    for (size_t place = s->n_places; place-- > 0;) {
        const int64_t start = corridor->free_from + 4 * (int64_t)place;
        while (band->start > (double)start)
            band--;
        if (start <= INT32_MAX &&
            before[place].value < (earlier ? earlier[place].value : NOT_REACHED))
            leave(s, band, start, before[place].value);
    }
}

bool bmx_exhaust(const bmx_corridor *corridor, size_t most, bmx_arrival *room, bmx_pwl *table)
{
    const size_t n_places = place_of(corridor, corridor->free_to) + 1;
    const bool has_tail = corridor->free_from > INT32_MIN;
    for (size_t place = 0; place < n_places; place++)
        room[place].value = place == 0 && !has_tail ? INT16_MIN : NOT_REACHED;
    search s = {corridor, n_places, .arrivals = room};
    size_t count = 0;
    while (!s.finished) {
        if (count++ == most)
            return false;
        const bmx_arrival *before = s.arrivals;
        s.arrivals += n_places;
        s.allowance = ALLOWANCE / (int64_t)most;
        memcpy(s.arrivals, before, n_places * sizeof *before);
        if (count == 1 && has_tail)
            begin_flat(&s);
        else
            extend(&s, before, count > 1 ? before - n_places : NULL);
    }
    /* Each segment left from an arrival that was new with the count before its own. */
    bmx_segment segments[BMX_MAX_SEGMENTS];
    segments[count - 1] = s.final;
    for (size_t i = count - 1; i > 0; i--)
        segments[i - 1] =
            room[i * n_places + place_of(corridor, bmx_segment_start(&segments[i]))].segment;
    bmx_pwl_fill(table, segments, count);
    return true;
}
