/* What the tensor operations ask of an instruction set.
 *
 * The kernels see only lines of adjacent values, in float64 for float64 tensors and otherwise in
 * float32. The code that calls them cuts any view into such lines, by its shape alone, so the bits
 * never depend on the number of threads. */
#ifndef BMX_CPU_TENSOR_KERNELS_H
#define BMX_CPU_TENSOR_KERNELS_H

#include "backend/cpu/kernels.h"
#include "backend/nest.h"

enum {
    BMX_MOST_LANES = 16,   /* buffers are padded to a multiple of this, in both directions */
    BMX_TILE_GROUPS = 512, /* at most */
};

/* Some members of a group: their largest, and the sum of exp(x - peak) less 1. */
typedef struct {
    double peak, excess;
} bmx_partial;

typedef enum {
    BMX_WHOLE,   /* the tile holds all the members */
    BMX_MEASURE, /* it holds some: set `partials` */
    BMX_FINISH   /* it holds some: take `partials` as those of the whole groups */
} bmx_tile_stage;

/* Some members of some groups. */
typedef struct {
    bmx_softmax_kind kind;
    bmx_tile_stage stage;
    bool across; /* a line has one member of each group, and is padded; otherwise it is one group */
    size_t lines, length;
    bmx_grid from, to; /* they may be the same. BMX_LOGSUMEXP gives one padded line of groups */
    bmx_partial *partials;
    bmx_grid ahead[2]; /* lines to prefetch meanwhile, with pitch and step in bytes */
} bmx_tile;

/* Converts lines whose steps are 1. */
typedef void bmx_convert_fn(bmx_dtype dtype, bmx_grid to, bmx_grid from, size_t lines,
                            size_t length);

/* `out` may be `a` or `b`. */
typedef void bmx_difference_fn(const bmx_difference_plan *plan, const void *a, const void *b,
                               void *out, size_t n);

struct bmx_tensor_kernels {
    void (*softmax)(const bmx_tile *tile);
    /* Transposes, reading and writing whole vectors. Lines of `to` may be too close for that. */
    void (*turn)(bmx_grid to, bmx_grid from, size_t lines, size_t length);
    bmx_convert_fn *widen, *narrow; /* between a 16-bit float and float32 */
    bmx_difference_fn *difference;
};

#endif
