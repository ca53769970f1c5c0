/* The three modes of design. Both optimal ones search over the error for the narrowest corridor
 * that some number of segments can thread. */
#include <math.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/modes.h"
#include "core/sized.h"
#include "core/threads.h"
#include "fixed/centre.h"
#include "fixed/cover.h"
#include "fixed/exhaust.h"
#include "fixed/measure.h"
#include "fixed/uniform.h"

/* In output steps: where the search stops, an error that any table meets, and how much a
 * corridor's error may differ from its table's true one. */
static const double PRECISION = 1.0 / 512, ANY_ERROR = 65536, LEEWAY = 1.0 / 32;

enum { LEAST_UNIFORM = 3, DEFAULT_UNIFORM = 65 };

static const bmx_pwl_options DEFAULTS = {
    .size = sizeof DEFAULTS, .max_error = BMX_NO_LIMIT, .max_error_percent = BMX_NO_LIMIT};

typedef struct {
    bmx_pwl_options options;
    bmx_curve curve;
    bmx_outline outline;
    bmx_corridor corridor;
    bmx_arrival *arrivals; /* null if the corridor is too long to search */
} designer;

typedef struct {
    bmx_pwl table;
    bmx_pwl_error error;
} design;

void bmx_pwl_options_init(bmx_pwl_options *options, size_t size)
{
    bmx_fill_defaults(options, size, &DEFAULTS, sizeof DEFAULTS);
}

static bool has_limit(const bmx_pwl_options *options)
{
    return options->max_error != BMX_NO_LIMIT || options->max_error_percent != BMX_NO_LIMIT;
}

/* Also puts in the defaults that depend on the mode. */
static bmx_status check_options(bmx_pwl_options *options)
{
    const double limits[] = {options->max_error, options->max_error_percent};
    for (int i = 0; i < 2; i++)
        if (limits[i] != BMX_NO_LIMIT && !(limits[i] >= 0))
            return bmx_fail(BMX_ERR_ARGUMENT, "the error must be at least 0, not %g", limits[i]);
    if (limits[0] != BMX_NO_LIMIT && limits[1] != BMX_NO_LIMIT)
        return bmx_fail(BMX_ERR_ARGUMENT, "give the error as a value or as a percentage, not both");
    if (options->segments > BMX_MAX_SEGMENTS)
        return bmx_fail(BMX_ERR_LIMIT, "a table has at most %d segments, not %zu", BMX_MAX_SEGMENTS,
                        options->segments);
    if (options->segments && options->segments < BMX_MIN_SEGMENTS)
        return bmx_fail(BMX_ERR_LIMIT, "GNA takes tables of at least %d segments, not %zu",
                        BMX_MIN_SEGMENTS, options->segments);
    if (options->uniform && has_limit(options))
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "a uniform table takes a number of segments, not an error");
    if (options->uniform && options->segments && options->segments < LEAST_UNIFORM)
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "a uniform table needs at least %d segments, its flat ends included",
                        LEAST_UNIFORM);
    if (!options->segments && !options->uniform && !has_limit(options))
        options->max_error_percent = 1;
    if (!options->segments)
        options->segments = options->uniform ? DEFAULT_UNIFORM : BMX_MAX_SEGMENTS;
    return BMX_OK;
}

static bool cover_within(designer *d, double error, size_t most, bmx_pwl *table)
{
    bmx_corridor_set(&d->corridor, error);
    return bmx_cover(&d->corridor, most, table) ||
           (d->arrivals && bmx_exhaust(&d->corridor, most, d->arrivals, table));
}

/* Improves on a table that threads the corridor of `error`, and measures the result. A large error
 * is settled less finely, but still to an eighth of a step. */
static bmx_status tighten(designer *d, double error, size_t most, design *best)
{
    double missed = PRECISION / 2;
    if (cover_within(d, missed, most, &best->table))
        error = missed;
    while (error - missed > PRECISION * fmin(fmax(error / 16, 1), 64)) {
        const double middle = sqrt((missed + 0.5) * (error + 0.5)) - 0.5;
        *(cover_within(d, middle, most, &best->table) ? &error : &missed) = middle;
        BMX_TRY(bmx_pulse(&d->curve.compute, &d->curve.last_pulse));
    }
    BMX_TRY(bmx_centre_segments(&d->curve, &d->corridor, &best->table));
    return bmx_measure(&d->curve, &d->outline, &best->table, &best->error);
}

static bmx_status least_error(designer *d, size_t most, design *best)
{
    if (!cover_within(d, ANY_ERROR, most, &best->table))
        return bmx_fail(BMX_ERR_LIMIT,
                        "this function needs more than %zu segments: flat ends count too", most);
    return tighten(d, ANY_ERROR, most, best);
}

static bool meets(const bmx_pwl_options *options, const design *found)
{
    return options->max_error != BMX_NO_LIMIT
               ? found->error.max_error <= options->max_error
               : found->error.max_error_percent <= options->max_error_percent;
}

/* Up to four figures, so that asking for what the message says succeeds. */
static double rounded_up(double value)
{
    if (!(value > 0 && isfinite(value)))
        return value;
    const double unit = pow(10, floor(log10(value)) - 3);
    return (floor(value / unit) + 1) * unit;
}

static bmx_status refuse(const bmx_pwl_options *options, const bmx_pwl_error *least)
{
    const bool absolute = options->max_error != BMX_NO_LIMIT;
    return bmx_fail(
        BMX_ERR_LIMIT,
        "an error of %g%s cannot be met; the best with at most %zu segments is %.4g (%.4g%%)",
        absolute ? options->max_error : options->max_error_percent, absolute ? "" : "%",
        options->segments, rounded_up(least->max_error), rounded_up(least->max_error_percent));
}

/* The corridor of the limit itself gives the count, but for what the outline and the grid blur.
 * So counts just below and above it are tried too, and the true error decides. */
static bmx_status fewest_segments(designer *d, design *best)
{
    const bmx_pwl_options *options = &d->options;
    const size_t most = options->segments;
    const double limit =
        fmin(ANY_ERROR, options->max_error != BMX_NO_LIMIT
                            ? options->max_error * d->curve.target.scale_out
                            : options->max_error_percent / 100 * d->outline.percent_base);
    bool met = false;
    for (double less = 0; !met && less <= fmin(limit, 1); less = fmax(2 * less, PRECISION)) {
        if (!cover_within(d, limit - less, most, &best->table))
            break;
        BMX_TRY(tighten(d, limit - less, best->table.n_segments, best));
        met = meets(options, best);
    }
    if (!met)
        BMX_TRY(least_error(d, most, best));
    if (!meets(options, best))
        return refuse(options, &best->error);

    design fewer;
    while (best->table.n_segments > BMX_MIN_SEGMENTS &&
           cover_within(d, limit + LEEWAY, best->table.n_segments - 1, &fewer.table)) {
        BMX_TRY(least_error(d, best->table.n_segments - 1, &fewer));
        if (!meets(options, &fewer))
            break;
        *best = fewer;
    }
    return BMX_OK;
}

static bmx_status run_design(designer *d, design *best)
{
    BMX_TRY(bmx_trace(&d->curve, &d->outline));
    if (d->options.uniform) {
        BMX_TRY(bmx_uniform_table(&d->curve, &d->outline, d->options.segments, &best->table));
        return bmx_measure(&d->curve, &d->outline, &best->table, &best->error);
    }
    BMX_TRY(bmx_corridor_open(&d->corridor, &d->outline));
    const size_t room = bmx_exhaust_room(&d->corridor, d->options.segments);
    if (room && !(d->arrivals = bmx_alloc(room, sizeof *d->arrivals)))
        return bmx_fail_memory("the design");
    return has_limit(&d->options) ? fewest_segments(d, best)
                                  : least_error(d, d->options.segments, best);
}

static void close_designer(designer *d)
{
    free(d->arrivals);
    free(d->corridor.bands);
    free(d->outline.knots);
    bmx_curve_close(&d->curve);
}

bmx_status bmx_pwl_design(const bmx_pwl_target *target, const bmx_pwl_options *options,
                          const bmx_compute *compute, bmx_pwl **table, bmx_pwl_error *error)
{
    BMX_DEFAULT_MODES;
    BMX_REQUIRE(table, "table");
    BMX_SCOPED(close_designer) designer d = {.options = DEFAULTS};
    design best;
    BMX_TRY(bmx_import(&d.options, sizeof d.options, options, "bmx_pwl_options"));
    BMX_TRY(check_options(&d.options));
    BMX_TRY(bmx_curve_open(&d.curve, target, compute));
    BMX_TRY(run_design(&d, &best));
    BMX_OWNED bmx_pwl *made = NULL;
    BMX_TRY(
        bmx_pwl_create(best.table.segments, best.table.n_segments * sizeof(bmx_segment), &made));
    if (error)
        BMX_TRY(bmx_export(error, &best.error, sizeof best.error, "bmx_pwl_error"));
    *table = made;
    made = NULL;
    return BMX_OK;
}
