#include "fixed/centre.h"

#include <math.h>

#include "core/error.h"
#include "fixed/measure.h"

static int64_t end_of(const bmx_pwl *table, size_t index)
{
    return index + 1 < table->n_segments ? bmx_segment_start(&table->segments[index + 1])
                                         : BMX_PAST_INT32;
}

static int value_at(const bmx_segment *segment, int64_t x)
{
    return bmx_clamp16(bmx_segment_value(segment, x));
}

static bool keeps_shape(const bmx_corridor *corridor, const bmx_pwl *table, size_t index)
{
    const bmx_outline *outline = corridor->outline;
    const bmx_segment *segment = &table->segments[index];
    const int64_t start = bmx_segment_start(segment), end = end_of(table, index);
    const int64_t tail_from = start > corridor->free_to ? start : corridor->free_to;
    if (start < corridor->free_from && segment->y_base != outline->left.value)
        return false;
    if (end > tail_from && (value_at(segment, tail_from) != outline->right.value ||
                            value_at(segment, end - 1) != outline->right.value))
        return false;
    const int before = index ? value_at(segment - 1, start - 1) : outline->left.value;
    const int after = end < BMX_PAST_INT32 ? segment[1].y_base : outline->right.value;
    return outline->direction * (segment->y_base - before) >= 0 &&
           outline->direction * (after - value_at(segment, end - 1)) >= 0;
}

/* `part` is the curve under the segment. */
static bmx_status centre(bmx_curve *part, const bmx_corridor *corridor, bmx_pwl *table,
                         size_t index)
{
    int16_t *base = &table->segments[index].y_base;
    bmx_pwl_error error, moved;
    BMX_TRY(bmx_measure(part, corridor->outline, table, &error));
    for (;;) {
        const int16_t old = *base;
        const double excess = (error.lowest + error.highest) / 2 * part->target.scale_out;
        *base = bmx_clamp16(old - (int64_t)round(excess));
        while (*base != old && !keeps_shape(corridor, table, index))
            *base = (int16_t)(*base + (*base < old ? 1 : -1));
        if (*base == old)
            return BMX_OK;
        BMX_TRY(bmx_measure(part, corridor->outline, table, &moved));
        if (moved.max_error >= error.max_error) {
            *base = old;
            return BMX_OK;
        }
        error = moved;
    }
}

bmx_status bmx_centre_segments(bmx_curve *curve, const bmx_corridor *corridor, bmx_pwl *table)
{
    bmx_curve part = *curve;
    for (size_t i = 0; i < table->n_segments; i++) {
        const int64_t start = bmx_segment_start(&table->segments[i]), end = end_of(table, i);
        part.first = start > curve->first ? start : curve->first;
        part.last = end <= curve->last ? end - 1 : curve->last;
        if (part.first <= part.last && table->segments[i].slope != 0)
            BMX_TRY(centre(&part, corridor, table, i));
    }
    return BMX_OK;
}
