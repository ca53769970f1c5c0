/* Tables from bytes and from lines, and back. */
#include "fixed/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/modes.h"

static const double LEAST_SCALE = 1e-100, GREATEST_SCALE = 1e100;

void bmx_pwl_fill(bmx_pwl *table, const bmx_segment *segments, size_t count)
{
    table->n_segments = count;
    for (table->depth = 0; (size_t)1 << table->depth < count;)
        table->depth++;
    for (size_t i = 0; i < BMX_MAX_SEGMENTS; i++)
        table->segments[i] = segments[bmx_min(i, count - 1)];
}

static bmx_status check_count(size_t count)
{
    if (count == 0)
        return bmx_fail(BMX_ERR_FORMAT, "a table needs at least one segment");
    if (count > BMX_MAX_SEGMENTS)
        return bmx_fail(BMX_ERR_LIMIT, "a table has at most %d segments, not %zu", BMX_MAX_SEGMENTS,
                        count);
    return BMX_OK;
}

/* Makes two segments of one, with the same result for every input. Before its start a table is flat
 * anyway. From INT32_MIN, (x - start) slope / 2^shift is whole at x = 2^31, so the last four inputs
 * have one floor, unless the slope is so steep that they are all clamped. */
static void add_flat_segment(bmx_segment segments[2])
{
    const bmx_segment lone = segments[0];
    if (bmx_segment_start(&lone) > INT32_MIN) {
        segments[0] = (bmx_segment){INT32_MIN, lone.y_base, 0};
        segments[1] = lone;
    } else {
        segments[1] =
            (bmx_segment){INT32_MAX & ~3, bmx_clamp16(bmx_segment_value(&lone, INT32_MAX)), 0};
    }
}

bmx_status bmx_pwl_create(const void *segments, size_t size, bmx_pwl **table)
{
    if (!table || (size && !segments))
        return bmx_fail(BMX_ERR_ARGUMENT, "segments and table must not be null");
    bmx_segment copy[BMX_MAX_SEGMENTS];
    if (size % sizeof *copy)
        return bmx_fail(BMX_ERR_FORMAT, "%zu bytes are not a whole number of 8-byte segments",
                        size);
    const size_t count = size / sizeof *copy;
    BMX_TRY(check_count(count));
    memcpy(copy, segments, size);
    for (size_t i = 1; i < count; i++)
        if (bmx_segment_start(&copy[i]) <= bmx_segment_start(&copy[i - 1]))
            return bmx_fail(BMX_ERR_FORMAT,
                            "segment %zu starts at input %d, which is not after segment %zu at %d",
                            i, bmx_segment_start(&copy[i]), i - 1, bmx_segment_start(&copy[i - 1]));
    if (count < BMX_MIN_SEGMENTS)
        add_flat_segment(copy);
    bmx_pwl *made = bmx_alloc(1, sizeof *made);
    if (!made)
        return bmx_fail_memory("the table");
    bmx_pwl_fill(made, copy, bmx_max(count, BMX_MIN_SEGMENTS));
    *table = made;
    return BMX_OK;
}

void bmx_pwl_free(bmx_pwl *table)
{
    free(table);
}

bmx_status bmx_pwl_segments(const bmx_pwl *table, const bmx_segment **segments, size_t *n_segments)
{
    BMX_REQUIRE(table && segments && n_segments, "table, segments and n_segments");
    *segments = table->segments;
    *n_segments = table->n_segments;
    return BMX_OK;
}

static bmx_status check_scale(double scale, const char *side)
{
    if (scale >= LEAST_SCALE && scale <= GREATEST_SCALE)
        return BMX_OK;
    return bmx_fail(BMX_ERR_ARGUMENT, "the %s scale must be positive, from %g to %g, not %g", side,
                    LEAST_SCALE, GREATEST_SCALE, scale);
}

bmx_status bmx_check_scales(double scale_in, double scale_out)
{
    BMX_TRY(check_scale(scale_in, "input"));
    return check_scale(scale_out, "output");
}

static bool fits16(double whole)
{
    return whole >= INT16_MIN && whole <= INT16_MAX;
}

static int16_t nearest16(double whole)
{
    return (int16_t)fmin(fmax(whole, INT16_MIN), INT16_MAX);
}

bmx_segment bmx_make_segment(int64_t start, int y_base, double slope, double (*to_whole)(double))
{
    int k = 3;
    while (k > 0 && !fits16(to_whole(ldexp(slope, 8 * (k + 1)))))
        k--;
    return (bmx_segment){(int32_t)(start | k), (int16_t)y_base,
                         nearest16(to_whole(ldexp(slope, 8 * (k + 1))))};
}

double bmx_segment_slope(const bmx_segment *segment)
{
    return ldexp(segment->slope, -bmx_segment_shift(segment));
}

static bmx_status encode_line(const bmx_line *line, size_t index, double scale_in, double scale_out,
                              bmx_segment *segment)
{
    if (isnan(line->x) || isnan(line->y) || isnan(line->slope))
        return bmx_fail(BMX_ERR_DATA, "line %zu has a NaN", index);
    const double x = fmin(fmax(round(line->x * scale_in), INT32_MIN), INT32_MAX);
    const double y = round(line->y * scale_out), slope = line->slope * (scale_out / scale_in);
    if (!fits16(round(256 * slope)))
        return bmx_fail(BMX_ERR_DATA,
                        "line %zu has slope %g, but at these scales a slope must be within %g of 0",
                        index, line->slope, INT16_MAX / 256.0 * scale_in / scale_out);
    if (!fits16(y) && slope != 0)
        return bmx_fail(BMX_ERR_DATA,
                        "line %zu starts at y = %g, but at this scale int16 runs from %g to %g",
                        index, line->y, INT16_MIN / scale_out, INT16_MAX / scale_out);
    *segment = bmx_make_segment((int64_t)x & ~3, nearest16(y), slope, round);
    return BMX_OK;
}

bmx_status bmx_pwl_encode(const bmx_line *lines, size_t n_lines, double scale_in, double scale_out,
                          bmx_pwl **table)
{
    BMX_DEFAULT_MODES;
    if (n_lines && !lines)
        return bmx_fail(BMX_ERR_ARGUMENT, "lines must not be null");
    BMX_TRY(bmx_check_scales(scale_in, scale_out));
    BMX_TRY(check_count(n_lines));
    bmx_segment segments[BMX_MAX_SEGMENTS];
    for (size_t i = 0; i < n_lines; i++)
        BMX_TRY(encode_line(&lines[i], i, scale_in, scale_out, &segments[i]));
    return bmx_pwl_create(segments, n_lines * sizeof *segments, table);
}

bmx_status bmx_pwl_lines(const bmx_pwl *table, double scale_in, double scale_out, bmx_line *lines)
{
    BMX_DEFAULT_MODES;
    BMX_REQUIRE(table && lines, "table and lines");
    BMX_TRY(bmx_check_scales(scale_in, scale_out));
    for (size_t i = 0; i < table->n_segments; i++) {
        const bmx_segment *segment = &table->segments[i];
        lines[i] = (bmx_line){bmx_segment_start(segment) / scale_in, segment->y_base / scale_out,
                              bmx_segment_slope(segment) * (scale_in / scale_out)};
    }
    return BMX_OK;
}
