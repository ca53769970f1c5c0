/* What the vector kernels share: the packed model (a plan), and one thread's scratch (a worker).
 *
 * A tile is TILE rows laid out as [d][TILE], so that each lane of a vector holds one row. */
#ifndef BMX_VECTOR_PLAN_H
#define BMX_VECTOR_PLAN_H

#include "backend/cpu/origin.h"
#include "backend/cpu/reference.h"
#include "backend/cpu/simd/exp_log.h"

#define IS_FLOAT32 (BMX_BITS == 32)

/* Block sizes, each filling the registers. */
enum {
    TILE_VECTORS = 4,
    TILE = TILE_VECTORS * LANES,
    AXES_BLOCK = SIMD_REGISTERS / 8,              /* components scored at once */
    WHITEN_BLOCK = SIMD_REGISTERS == 16 ? 3 : 6,  /* rows of a factor applied at once */
    SCREEN_BLOCK = SIMD_REGISTERS == 16 ? 6 : 12, /* components screened at once */
    OUTER_BLOCK = SIMD_REGISTERS / 4,             /* rows of an outer product summed at once */
    COLUMN_UNIT = LANES > OUTER_BLOCK ? LANES : OUTER_BLOCK,
    BATCH = 64,        /* listed rows that are centred together */
    REFINED_ROWS = 24, /* and that are scored again together */
    SPAN_ROWS = 128,   /* the most that the dense route scores together */
};

#define EACH_VECTOR(v)                                                                             \
    UNROLL                                                                                         \
    for (size_t v = 0; (v) < TILE_VECTORS; (v)++)

/* How a tile's squared distances are found. */
typedef enum {
    FORM_BALL,    /* (x - m)^2 for each column, scaled at the end: spherical, and tied whitened */
    FORM_AXES,    /* (x s - m)^2 */
    FORM_CAREFUL, /* ((x - mean) s - remainder)^2: those two, far from the origin */
    FORM_MATRIX,  /* a triangular factor for each component */
} score_form;

/* A component's arrays of `width` values in plan.packed. In FORM_MATRIX, the lower triangle of its
 * factor follows the first two, row by row. */
enum {
    PACKED_MEAN,    /* rounded; for tied whitened, the whitened mean about the origin */
    PACKED_BIAS,    /* what is added to factor (x - rounded mean) to make up for the rounding */
    PACKED_SCALE,   /* the factor's diagonal */
    PACKED_SHIFTED, /* -m of the two forms about the origin */
    PACKED_ARRAYS,
    PACKED_TRIANGLE = PACKED_SCALE,
};

/* A screen gives each component's log joint density an upper bound, raised by -log floor. */
typedef struct {
    float base;     /* what does not depend on the row */
    float scale;    /* of the integer dot product */
    float square;   /* FORM_BALL: multiplies the row's squared length */
    float discount; /* from the bound to an estimate, for guessing a row's best component */
    int32_t slack;  /* for the rounding of the row's features */
} screen_terms;

typedef struct {
    const bmx_task *task;
    size_t k, d;
    size_t width; /* at least d, in COLUMN_UNITs: the stride of rows and packed arrays */
    size_t chunk_rows;
    size_t span; /* tiles that the dense route scores together; a power of two */

    score_form form;
    size_t packed_size; /* for each component */
    real *packed;
    real *whitener; /* a tied factor in FORM_MATRIX's layout, if rows are whitened once */
    real *origin;
    double *exact_origin;
    bool *centred; /* [k] the component is too far from the origin to be scored about it */
    size_t n_centred;
    real level; /* taken off every score, so that float32 keeps the digits of their differences */
    real *constants;  /* [k] log joint density at the mean, less the level */
    real noise;       /* the noise's likewise, or -INFINITY */
    real *precisions; /* [k] FORM_BALL */
    real *floors;     /* [k] */
    real *log_floors; /* [k] */
    real *trusted;    /* [k] the squared distance up to which float32 is exact enough */
    size_t *risky;    /* components for which that can be passed too soon */
    size_t n_risky;
    bool *has_few_rows; /* [k] as bmx_far_distance() means it */
    real least_far;     /* no row with a lower best squared distance is far, */
    real far_score;     /* nor one with a higher best score */
    bool in_place;      /* the dense route scores rows without making tiles of them */
    bool every_score;   /* an output needs every component's score */

    bool screens;
    size_t screen_columns; /* those that the bound uses; in FORM_MATRIX, the first whitened ones */
    real *feature_scales;  /* [d] */
    int32_t *coefficients; /* [k / SCREEN_BLOCK][pairs][SCREEN_BLOCK] */
    screen_terms *terms;   /* [k] */

    bool sums_in_lanes;  /* sums are taken from tiles, not from lists */
    bool keeps_rows;     /* the whole chunk's rows and lists are kept */
    bool sums_residuals; /* tied second moments take one outer product a row */
    size_t list_capacity;
    real *centres;       /* [k][width] */
    size_t n_moments;    /* in lanes: vectors for each component */
    size_t partial_size; /* from lists: values for each component */
    size_t part_components;
} plan;

INLINE size_t rows_to_plan_for(const plan *p)
{
    return p->task->pass->n_whole ? p->task->pass->n_whole : p->task->rows->n_rows;
}

typedef struct {
    size_t begin, n; /* the chunk */
    double likelihood;
    bmx_row_result exact;

    real *rows;     /* [chunk_rows or span * TILE][width] as given, then zeros to a COLUMN_UNIT */
    real *whitened; /* [chunk_rows][width] tied and screened */
    real *weights;  /* [chunk_rows] 0 past the chunk's end */
    real *raw, *shifted, *spare; /* [span] tiles: as given, about the origin, and scratch */

    real *distances;        /* [span][k][TILE] squared */
    real *responsibilities; /* [k][TILE] */
    uint32_t *active;       /* components with any responsibility in the tile */
    real *staging;          /* [TILE][k] on its way out */
    uint32_t *ranked;       /* [TILE][n_top] */

    /* For each component, rows of the chunk and a value for each. */
    uint16_t *list_rows;
    real *list_values;
    uint32_t *list_sizes, *list_scored;

    float *bounds;       /* [k][TILE]; in FORM_MATRIX, for each tile of the chunk */
    float *standardised; /* [d + 1][TILE] */
    int32_t *features;   /* [pairs][TILE] */
    uint64_t *masks;     /* for each active component, its candidate rows in a tile */
    float *thresholds;   /* [chunk_rows] */
    real *best, *totals; /* [chunk_rows] */
    int32_t *labels;     /* [chunk_rows] */
    double *bases;       /* [chunk_rows] what has been taken off a far row's scores, or else NaN */

    double *refined; /* [REFINED_ROWS][d] */

    vec *latent; /* [k][BMX_STUDENT_SUMS] */
    real *partials;
    real *pooled;           /* [width][width] tied second moments */
    real *residuals;        /* [chunk_rows][width] tied whitened: sums of r (x - centre) */
    real *batch, *weighted; /* [BATCH][width] */
} worker;

/* For Student's t, [k][TILE] that move with worker.distances: u or, if they are an output, the
 * squared distances. */
INLINE real *beside_distances(const plan *p, const worker *w)
{
    return w->distances + p->span * p->k * TILE;
}

/* Of 16-bit features, for a screen on that many columns. FORM_MATRIX has none. */
INLINE size_t count_pairs(const plan *p, size_t columns)
{
    return p->form == FORM_BALL ? bmx_ceil_div(columns, 2) : columns;
}

INLINE const real *packed_array(const plan *p, size_t j, size_t array)
{
    return p->packed + j * p->packed_size + array * p->width;
}

#endif
