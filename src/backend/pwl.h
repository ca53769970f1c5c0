/* A piecewise-linear table as back ends read it, and the rule that they all match. */
#ifndef BMX_BACKEND_PWL_H
#define BMX_BACKEND_PWL_H

#include "bellmix/pwl.h"

/* It holds no pointer, so it may be copied by assignment. */
struct bmx_pwl {
    size_t n_segments;
    int depth; /* the steps of a binary search: the least with 2^depth >= n_segments */
    /* Starts rise strictly. The last segment is repeated to fill the array, so a search of any
     * depth needs no bound. */
    bmx_segment segments[BMX_MAX_SEGMENTS];
};

static inline int32_t bmx_segment_start(const bmx_segment *segment)
{
    return segment->x_base & ~3;
}

static inline int bmx_segment_shift(const bmx_segment *segment)
{
    return 8 * ((segment->x_base & 3) + 1);
}

/* The result before clamping. */
static inline int64_t bmx_segment_value(const bmx_segment *segment, int64_t x)
{
    const int64_t run = x - bmx_segment_start(segment);
    return segment->y_base + ((run > 0 ? run : 0) * segment->slope >> bmx_segment_shift(segment));
}

static inline int16_t bmx_clamp16(int64_t value)
{
    return (int16_t)(value < INT16_MIN ? INT16_MIN : value > INT16_MAX ? INT16_MAX : value);
}

/* The segment that an input takes. */
static inline const bmx_segment *bmx_pwl_find(const bmx_pwl *table, int64_t x)
{
    const bmx_segment *found = table->segments;
    for (int step = 1 << table->depth >> 1; step > 0; step /= 2)
        if (bmx_segment_start(found + step) <= x)
            found += step;
    return found;
}

#endif
