/* What the tensor operations ask of an instruction set.
 *
 * The kernels see only lines of adjacent values, in float64 for float64 tensors and otherwise in
 * float32. The code that calls them cuts any view into such lines, by its shape alone, so the bits
 * never depend on the number of threads. */
#ifndef BMX_CPU_TENSOR_KERNELS_H
#define BMX_CPU_TENSOR_KERNELS_H

#include "backend/cpu/kernels.h"
#include "backend/loop_nest.h"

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
    /* These may be the same. Across groups, BMX_WHOLE may overwrite `from`. BMX_LOGSUMEXP writes
     * one padded line, with a value for each group. */
    bmx_grid from, to;
    bmx_partial *partials;
    bmx_grid ahead[2]; /* lines to prefetch meanwhile, with pitch and step in bytes */
} bmx_tile;

/* Converts lines whose steps are 1. */
typedef void bmx_convert_fn(bmx_dtype dtype, bmx_grid to, bmx_grid from, size_t lines,
                            size_t length);

/* Lines of a squared difference. Their steps are 1, but BMX_OTHER's may be 0. The output may be
 * an input, unless it streams. */
typedef struct {
    bmx_grid grids[BMX_OPERANDS];
    size_t lines, length;
    bool streams; /* the output passes the caches by; other threads then need a fence to see it */
} bmx_patch;

typedef void bmx_difference_fn(const bmx_difference_plan *plan, const bmx_patch *patch);

struct bmx_tensor_kernels {
    void (*softmax)(const bmx_tile *tile);
    /* Transposes, reading and writing whole vectors. Lines of `to` may be too close for that. */
    void (*turn)(bmx_grid to, bmx_grid from, size_t lines, size_t length);
    bmx_convert_fn *to_float32, *from_float32; /* between a 16-bit float and float32 */
    bmx_difference_fn *difference;
};

#endif
