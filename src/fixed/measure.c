/* A table is a staircase, and against a monotone curve the error on each stair is greatest at one
 * of its ends. So those ends, about two for each output value, give the maximum over every input.
 * Any other curve is also evaluated wherever its outline leaves room for a greater error. */
#include "fixed/measure.h"

#include <math.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/modes.h"
#include "core/sized.h"

static const double CHORD_ROUNDING = 1e-9;

/* Table minus curve, in output steps. */
typedef struct {
    double error, input;
} extreme;

typedef struct {
    bmx_curve *curve;
    const bmx_knot *chord; /* the one that the walk has reached */
    size_t n_waiting;
    int16_t outputs[BMX_CURVE_BATCH]; /* the table's, at the inputs that wait */
    extreme lowest, highest;
    bmx_status status;
} gauge;

static void flush(gauge *g)
{
    if (g->status == BMX_OK && g->n_waiting)
        g->status = bmx_curve_evaluate(g->curve, g->n_waiting);
    for (size_t i = 0; g->status == BMX_OK && i < g->n_waiting; i++) {
        const extreme here = {g->outputs[i] - g->curve->values[i], g->curve->inputs[i]};
        if (here.error < g->lowest.error)
            g->lowest = here;
        if (here.error > g->highest.error)
            g->highest = here;
    }
    g->n_waiting = 0;
}

static void try_input(gauge *g, int64_t x, int16_t output)
{
    g->curve->inputs[g->n_waiting] = (double)x;
    g->outputs[g->n_waiting++] = output;
    if (g->n_waiting == BMX_CURVE_BATCH)
        flush(g);
}

static void try_ends(gauge *g, int64_t first, int64_t last, int16_t output)
{
    try_input(g, first, output);
    if (last > first)
        try_input(g, last, output);
}

/* The inputs lie under the current chord. */
static void try_under_chord(gauge *g, int64_t first, int64_t last, int16_t output)
{
    const bmx_knot *chord = g->chord;
    const double a = output - bmx_chord_at(chord, (double)first);
    const double b = output - bmx_chord_at(chord, (double)last);
    const double slack = chord->slack + (chord->y == chord[-1].y ? 0 : CHORD_ROUNDING);
    if (g->status != BMX_OK ||
        (fmin(a, b) - slack >= g->lowest.error && fmax(a, b) + slack <= g->highest.error))
        return;
    if (last - first < 16) {
        for (int64_t x = first; x <= last; x++)
            try_input(g, x, output);
        return;
    }
    const int64_t middle = first + (last - first) / 2;
    try_under_chord(g, first, middle, output);
    try_under_chord(g, middle + 1, last, output);
}

static void try_between_ends(gauge *g, int64_t first, int64_t last, int16_t output)
{
    for (int64_t from = first + 1, to; from < last; from = to + 1) {
        while (g->chord->x < (double)from)
            g->chord++;
        to = (int64_t)fmin(g->chord->x, (double)(last - 1));
        try_under_chord(g, from, to, output);
    }
}

/* The last input at which the segment, if it ran on, would still give this output. */
static int64_t end_of_stair(const bmx_segment *segment, int16_t output)
{
    const int64_t start = bmx_segment_start(segment),
                  unit = (int64_t)1 << bmx_segment_shift(segment);
    if (segment->slope > 0 && output < INT16_MAX)
        return start + ((output - segment->y_base + 1) * unit - 1) / segment->slope;
    if (segment->slope < 0 && output > INT16_MIN)
        return start + (output - segment->y_base) * unit / segment->slope;
    return INT32_MAX;
}

static void walk_stairs(gauge *g, const bmx_pwl *table,
                        void (*visit)(gauge *g, int64_t first, int64_t last, int16_t output))
{
    const bmx_segment *segment = table->segments, *final = segment + table->n_segments - 1;
    for (int64_t x = g->curve->first, last; g->status == BMX_OK && x <= g->curve->last;
         x = last + 1) {
        while (segment < final && bmx_segment_start(segment + 1) <= x)
            segment++;
        const int16_t output = bmx_clamp16(bmx_segment_value(segment, x));
        last = end_of_stair(segment, output);
        if (segment < final && last >= bmx_segment_start(segment + 1))
            last = bmx_segment_start(segment + 1) - 1;
        if (last > g->curve->last)
            last = g->curve->last;
        visit(g, x, last, output);
    }
    flush(g);
}

bmx_status bmx_measure(bmx_curve *curve, const bmx_outline *outline, const bmx_pwl *table,
                       bmx_pwl_error *error)
{
    gauge g = {.curve = curve,
               .chord = outline->knots + 1,
               .lowest = {INFINITY, 0},
               .highest = {-INFINITY, 0}};
    walk_stairs(&g, table, try_ends);
    if (!curve->target.monotone)
        walk_stairs(&g, table, try_between_ends);
    const extreme worst = g.highest.error >= -g.lowest.error ? g.highest : g.lowest;
    const double steps = fabs(worst.error), scale = curve->target.scale_out;
    *error = (bmx_pwl_error){.size = sizeof *error,
                             .max_error = steps / scale,
                             .max_error_percent = 100 * steps / outline->percent_base,
                             .worst_input = (int32_t)worst.input,
                             .lowest = g.lowest.error / scale,
                             .highest = g.highest.error / scale};
    return g.status;
}

bmx_status bmx_pwl_measure(const bmx_pwl *table, const bmx_pwl_target *target,
                           const bmx_compute *compute, bmx_pwl_error *error)
{
    BMX_DEFAULT_MODES;
    BMX_REQUIRE(table && error, "table and error");
    BMX_SCOPED(bmx_curve_close) bmx_curve curve = {0};
    BMX_OWNED bmx_outline outline = {0};
    bmx_pwl_error found;
    BMX_TRY(bmx_curve_open(&curve, target, compute));
    BMX_TRY(bmx_trace(&curve, &outline));
    BMX_TRY(bmx_measure(&curve, &outline, table, &found));
    return bmx_export(error, &found, sizeof found, "bmx_pwl_error");
}
