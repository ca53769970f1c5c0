#include "fixed/outline.h"

#include <math.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"

/* In output steps. A caller's function may be as rough as float32, whose rounding is not traced. */
static const double FINE_SLACK = 1.0 / 1024, ROUGH_SLACK = 1.0 / 64;

enum {
    MAX_KNOTS = 1 << 22,
    FEW_INPUTS = 1 << 17, /* a scan of no more keeps every bend */
    LEAST_CHORDS = 4096   /* over a monotone curve's range, so that no bend hides in one */
};

bmx_status bmx_fail_irregular(void)
{
    return bmx_fail(BMX_ERR_LIMIT,
                    "the function rises and falls too often for a table; give a narrower domain");
}

static bmx_status add_knot(bmx_outline *outline, bmx_knot knot)
{
    if (outline->n_knots == MAX_KNOTS)
        return bmx_fail_irregular();
    if (outline->n_knots == outline->room) {
        const size_t room = bmx_max(2 * outline->room, LEAST_CHORDS);
        bmx_knot *grown = realloc(outline->knots, room * sizeof *grown);
        if (!grown)
            return bmx_fail_memory("the function's outline");
        outline->knots = grown;
        outline->room = room;
    }
    outline->knots[outline->n_knots++] = knot;
    return BMX_OK;
}

/* Adds chords over values [from, to] of the curve's batch, which are those of successive inputs. */
static bmx_status add_chords(bmx_outline *outline, const bmx_curve *curve, int from, int to,
                             double allowed)
{
    const double *x = curve->inputs, *y = curve->values;
    const double slope = (y[to] - y[from]) / (to - from);
    double slack = 0;
#pragma omp simd reduction(max : slack)
    for (int i = from + 1; i < to; i++) {
        const double gap = fabs(y[from] + (x[i] - x[from]) * slope - y[i]);
        slack = gap > slack ? gap : slack;
    }
    if (slack <= allowed)
        return add_knot(outline, (bmx_knot){x[to], y[to], slack});
    const int middle = (from + to) / 2;
    BMX_TRY(add_chords(outline, curve, from, middle, allowed));
    return add_chords(outline, curve, middle, to, allowed);
}

/* Evaluates every input. Batches share their ends, and one ends at 0. */
static bmx_status scan(bmx_curve *curve, bmx_outline *outline)
{
    const double allowed = curve->last - curve->first < FEW_INPUTS ? 0 : ROUGH_SLACK;
    for (int64_t from = curve->first, to; from < curve->last; from = to) {
        to = (from | (BMX_CURVE_BATCH - 1)) + 1;
        to = to < curve->last ? to : curve->last;
        const int length = (int)(to - from);
        for (int i = 0; i <= length; i++)
            curve->inputs[i] = (double)from + i;
        BMX_TRY(bmx_curve_evaluate(curve, (size_t)length + 1));
        BMX_TRY(add_chords(outline, curve, 0, length, allowed));
    }
    return BMX_OK;
}

static bool needs_halving(const bmx_knot *end, double allowed, double most_rise)
{
    const double rise = fabs(end->y - end[-1].y);
    return end->x - end[-1].x > 1 && rise > allowed && (end->slack > allowed || rise > most_rise);
}

/* Copies `old` to `next`, halving as many chords as one batch holds. */
static bmx_status halve_chords(bmx_curve *curve, const bmx_outline *old, bmx_outline *next)
{
    const bmx_knot *knots = old->knots;
    const double allowed = curve->target.custom ? ROUGH_SLACK : FINE_SLACK;
    const double most_rise = fabs(knots[old->n_knots - 1].y - knots[0].y) / LEAST_CHORDS;
    size_t count = 0, taken = 0;
    for (size_t i = 1; i < old->n_knots && count < BMX_CURVE_BATCH; i++)
        if (needs_halving(&knots[i], allowed, most_rise))
            curve->inputs[count++] = floor((knots[i - 1].x + knots[i].x) / 2);
    if (count)
        BMX_TRY(bmx_curve_evaluate(curve, count));

    next->n_knots = 0;
    for (size_t i = 0; i < old->n_knots; i++) {
        bmx_knot end = knots[i];
        if (taken < count && curve->inputs[taken] < end.x) {
            const double x = curve->inputs[taken], y = curve->values[taken++];
            if (y < fmin(knots[i - 1].y, end.y) - allowed ||
                y > fmax(knots[i - 1].y, end.y) + allowed)
                return bmx_fail(
                    BMX_ERR_DATA, "the function is not monotone: it turns between %g and %g",
                    knots[i - 1].x / curve->target.scale_in, end.x / curve->target.scale_in);
            end.slack = fabs(bmx_chord_at(&knots[i], x) - y);
            BMX_TRY(add_knot(next, (bmx_knot){x, y, end.slack}));
        }
        BMX_TRY(add_knot(next, end));
    }
    return BMX_OK;
}

static bmx_status add_input(bmx_curve *curve, bmx_outline *outline, int64_t x)
{
    curve->inputs[0] = (double)x;
    BMX_TRY(bmx_curve_evaluate(curve, 1));
    return add_knot(outline, (bmx_knot){(double)x, curve->values[0], INFINITY});
}

/* Samples a monotone curve more closely wherever it moves or bends. */
static bmx_status sample(bmx_curve *curve, bmx_outline *outline)
{
    if (curve->first < 0 && curve->last > 0)
        BMX_TRY(add_input(curve, outline, 0));
    if (curve->last > curve->first)
        BMX_TRY(add_input(curve, outline, curve->last));
    BMX_OWNED bmx_outline old = {0};
    while (outline->n_knots > old.n_knots) {
        const bmx_outline spare = old;
        old = *outline;
        *outline = spare;
        BMX_TRY(halve_chords(curve, &old, outline));
    }
    return BMX_OK;
}

static int find_direction(const bmx_outline *outline)
{
    double lowest = INFINITY, highest = -INFINITY;
    bool rises = false, falls = false;
    for (size_t i = 0; i < outline->n_knots; i++) {
        const double y = outline->knots[i].y;
        lowest = fmin(lowest, y);
        highest = fmax(highest, y);
        rises |= y > lowest + ROUGH_SLACK;
        falls |= y < highest - ROUGH_SLACK;
    }
    if (rises && falls)
        return 0;
    return outline->knots[outline->n_knots - 1].y < outline->knots[0].y ? -1 : 1;
}

/* Walks in from one end, by `step` knots at a time. */
static bmx_tail find_tail(const bmx_knot *knot, size_t count, int step)
{
    const double value = round(knot->y);
    for (; count > 1 && fabs(knot[step].y - value) <= 0.5; count--)
        knot += step;
    if (count == 1)
        return (bmx_tail){(int)value, (int64_t)knot->x};
    const bmx_knot *next = knot + step;
    const double fraction =
        (value + copysign(0.5, next->y - value) - knot->y) / (next->y - knot->y);
    return (bmx_tail){(int)value, (int64_t)knot->x + (int64_t)(fraction * (next->x - knot->x))};
}

/* GNA holds each side of 0 to a percentage of its own range, so the narrower side sets the limit.
 * One so narrow that 1 percent is less than a step, such as ReLU's left, cannot. A constant's
 * range counts as one step. */
static double find_percent_base(const bmx_outline *outline)
{
    double ranges[2];
    for (int side = 0; side < 2; side++) {
        double lowest = INFINITY, highest = -INFINITY;
        for (size_t i = 0; i < outline->n_knots; i++)
            if (side ? outline->knots[i].x >= 0 : outline->knots[i].x <= 0) {
                lowest = fmin(lowest, outline->knots[i].y);
                highest = fmax(highest, outline->knots[i].y);
            }
        ranges[side] = fmax(highest - lowest, 0);
    }
    const double narrower = fmin(ranges[0], ranges[1]), wider = fmax(ranges[0], ranges[1]);
    return narrower >= 100 ? narrower : wider > 0 ? wider : 1;
}

bmx_status bmx_trace(bmx_curve *curve, bmx_outline *outline)
{
    *outline = (bmx_outline){0};
    BMX_TRY(add_input(curve, outline, curve->first));
    BMX_TRY(curve->target.monotone ? sample(curve, outline) : scan(curve, outline));
    outline->direction = find_direction(outline);
    if (curve->target.monotone && outline->direction == 0)
        return bmx_fail(BMX_ERR_DATA, "the function is not monotone: it both rises and falls");
    outline->left = find_tail(outline->knots, outline->n_knots, 1);
    outline->right = find_tail(&outline->knots[outline->n_knots - 1], outline->n_knots, -1);
    outline->percent_base = find_percent_base(outline);
    return BMX_OK;
}
