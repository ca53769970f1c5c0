/* What the host tells a kernel. This file is compiled as C, as CUDA and as OpenCL C.
 *
 * A pass goes over the rows in batches. A batch is scored, finished (each row's peak and sum), and
 * summed in segments; each segment leaves a record for each component, and those are totalled. */
#ifndef BMX_TASK_H
#define BMX_TASK_H

#ifndef __OPENCL_VERSION__
#include "backend/sweep.h"
#endif

/* The kernels that every device has, each in a float32 and a float64 build. */
#define BMX_KERNELS(X)                                                                             \
    X(find_nonfinite)                                                                              \
    X(gather_rows)                                                                                 \
    X(convert_rows)                                                                                \
    X(whiten_rows)                                                                                 \
    X(score_four)                                                                                  \
    X(score_eight)                                                                                 \
    X(score_matrix)                                                                                \
    X(score_diagonal)                                                                              \
    X(score_long_diagonal)                                                                         \
    X(score_factors)                                                                               \
    X(finish_rows)                                                                                 \
    X(emit_table)                                                                                  \
    X(emit_top)                                                                                    \
    X(sum_small)                                                                                   \
    X(sum_matrix)                                                                                  \
    X(sum_diagonal)                                                                                \
    X(sum_factors)                                                                                 \
    X(add_partials)                                                                                \
    X(pool_totals)                                                                                 \
    X(step_weights)                                                                                \
    X(step_diagonal)                                                                               \
    X(step_matrix)                                                                                 \
    X(list_terms)                                                                                  \
    X(sum_terms)                                                                                   \
    X(seed_measure)                                                                                \
    X(seed_choose)

/* Those for a device with float64_tensor_cores. */
#define BMX_CUDA_KERNELS(X) X(sum_one_square) X(sum_many_squares)

enum {
    BMX_THREADS = 128, /* in a block; also the rows that most blocks take */
    BMX_WARPS = 4,
    BMX_CHAIN = 2048,     /* terms in one float32 sum: if all round the same way, it errs by 4e-5 */
    BMX_PANEL = 16,       /* columns that a block holds at a time */
    BMX_SMALL = 8,        /* score_eight takes up to this many columns */
    BMX_SMALL_ROWS = 4,   /* and this many rows a thread */
    BMX_PER_WARP = 8,     /* components that a warp of score_diagonal takes */
    BMX_SCANNED = 8192,   /* values that a block of find_nonfinite takes, in whole rows */
    BMX_SEED_TRIALS = 12, /* candidates that a block of seed_measure takes */
    BMX_SUMMED_SIDE = 32, /* columns across a square of sum_many_squares, */
    BMX_SUMMED_SQUARES = 10, /* and how many of those a block takes */
    BMX_POOLED = 16,         /* values that a block of pool_totals takes */

    /* A factor is cut into squares of BMX_PANEL; those on and below the diagonal are stored in row
     * order. Each holds its columns, then the means of those columns, then what the rounding of
     * all the means takes from its rows. */
    BMX_SQUARE_MEANS = BMX_PANEL * BMX_PANEL,
    BMX_SQUARE_BIAS = BMX_SQUARE_MEANS + BMX_PANEL,
    BMX_SQUARE = BMX_SQUARE_BIAS + BMX_PANEL,

    /* A component's sums are a record of [value][tile], which ends after the count of tile 0.
     * A matrix tile is 8 x 8 second moments, the first moments of its 8 rows, and the count.
     * bmx_sums_squares() turns it round, to [tile][value] and then the count.
     * A diagonal tile is 4 second moments, 4 first moments, and the count. */
    BMX_MATRIX_TILE = 8,
    BMX_MATRIX_FIRST = 64,
    BMX_MATRIX_COUNT = 72,
    BMX_DIAGONAL_TILE = 4,
    BMX_DIAGONAL_FIRST = 4,
    BMX_DIAGONAL_COUNT = 8,
};

enum { BMX_EMIT_RESPONSIBILITIES, BMX_EMIT_LOGS, BMX_EMIT_DISTANCES, BMX_EMIT_JOINTS };

#if !defined(__OPENCL_VERSION__) || HAS_FLOAT64
/* What the steps of a sweep share. */
typedef struct {
    bmx_step_rule rule;
    double most_condition; /* of a covariance that the sweep can go on with */
    double scale;          /* of the latest batch's sums, to the running ones */
    double log_likelihood; /* of the lap's batches so far */
} bmx_stepper;
#endif

typedef struct {
    /* The batch: where it starts in the rows (bytes) and weights (items), and in `out` (items). */
    uint64_t source, stride, first_weight, first_out;

    /* With any n_batches, the pass is over one batch of a sweep, which convert_rows gathers. */
    bmx_dealing dealing;
    uint64_t batch;

    /* Byte offsets into the work buffer; 0 means that there is no such array. `real` is the type
     * that the kernel computes in, and `precise` has about twice float32's digits or more. */
    uint64_t constants;  /* real [k] log joint densities at the means, less `offset` */
    uint64_t cuts;       /* real [k] how far behind a row's best a component still counts */
    uint64_t limits;     /* real [k] how far below its constant a score is too rough */
    uint64_t parameters; /* real [k][squares][BMX_SQUARE], or [k][3][padded]: see whitened() */
    uint64_t whitening;  /* real [width] an origin, then [width][width] a factor, by columns */
    uint64_t centres;    /* real [k][padded] */
    uint64_t exact;      /* precise [k][d] means, then the factors in the mixture's shape */
    uint64_t remainders; /* real [k] with `exact`: what the constants lost in rounding */
    uint64_t alarm;      /* uint32: the first bad row; or [2] flags that ask for `exact`, float64 */
    uint64_t pairs;      /* uint64: how many candidates a screen has left so far */
    uint64_t pooled;     /* precise, for tied sums: see pool_totals */
    uint64_t totals;     /* precise: the log-likelihood, then [k][record] */

    uint64_t converted;   /* real [n][width], unless the rows are already like that */
    uint64_t whitened;    /* real [n][width] */
    uint64_t scores;      /* real [k][pitch] log joint densities, less the row's base */
    uint64_t projected;   /* real [k][n_factors][pitch] for the sums of factor covariance */
    uint64_t peaks;       /* real [n] each row's highest score */
    uint64_t norms;       /* real [n] weight / sum(exp(score - peak)) for sums, else log(sum) */
    uint64_t bases;       /* real [n] */
    uint64_t labels;      /* int64 [n] */
    uint64_t densities;   /* result [n] */
    uint64_t top_indices; /* int64 [n][n_top] */
    uint64_t top_values;  /* result [n][n_top] */
    uint64_t likelihoods; /* precise [blocks] */
    uint64_t partials;    /* real [segments][k][record] */

    /* The screen's: see cuda/screen.cuh. */
    uint64_t scaling, coefficients, words, members, far_rows, far_peaks, features, squares, lows,
        gaps, factors;

    /* Those of a sweep's steps, all of doubles. */
    uint64_t stepper;         /* a bmx_stepper */
    uint64_t shares, lengths; /* [k] the weights that a batch is scored under, and h */
    uint64_t added_variances; /* [d] */
    uint64_t floors;          /* [k][d] */
    uint64_t running_counts, running_means, running_second; /* as in bmx_sums */
    uint64_t trail, scratch;

    uint64_t indices;  /* uint64: rows to gather, or the [k] chosen seeds and a call for float64 */
    uint64_t uniforms; /* precise [k][trials] */
    uint64_t candidates; /* uint64 [2][trials + 1]: rows on trial, and the last step's winner */
    uint64_t distances;  /* real [2][trials][pitch] weighted, to the nearest seed or candidate */
    uint64_t masses;     /* real [trials][blocks] their sums */

    uint32_t n, k, d;
    uint32_t width;     /* d, rounded up to 4 */
    uint32_t padded;    /* d, rounded up to BMX_PANEL or further */
    uint32_t pitch;     /* at least n, and a multiple of BMX_THREADS */
    uint32_t item_size; /* of the rows' values, which tells their type */
    uint32_t weighted, hard;
    uint32_t noisy;       /* a noise component's constant follows the k others */
    uint32_t n_factors;   /* with any, `parameters` and records are as in factors.cl */
    uint32_t first_batch; /* it starts the totals, which later ones add to */
    uint32_t whitens;     /* a tied mixture is scored as a spherical one, from `whitened` */
    uint32_t carry;       /* the means' remainders matter */
    uint32_t triangular, factor_step, diagonal_step; /* the shape of the exact factors */
    uint32_t segment, tiles, record;                 /* rows that a record sums, and its shape */
    uint32_t value_step, tile_step;                  /* through a record of matrix tiles */
    uint32_t deferred, tile_rows, tile_candidates;   /* the screen's: see bound.cuh and tile.cuh */
    uint32_t by_warpgroups;                          /* its bounds use cuda/warpgroup.cuh */
    uint32_t together;         /* components that a block of a scorer, or of sum_members, takes */
    uint32_t on_tensor_cores;  /* score_matrix uses cuda/hopper.cuh */
    uint32_t finishes;         /* the scorer does what finish_rows would */
    uint32_t added;            /* totals that a block of add_partials takes */
    uint32_t refines_all;      /* even scores far from the best are reported */
    uint32_t ranks_far;        /* results depend on a far row's differences of scores */
    uint32_t fills_table;      /* a screen must keep every responsibility that float32 holds */
    uint32_t pairs_in_float64; /* a screen scores from `exact`, and there are no `parameters` */
    uint32_t most_rivals;      /* a far row with more asks for a pass in float64 */
    uint32_t emit;             /* what emit_table writes */
    uint32_t n_top;
    uint32_t step, trials;  /* of seeding; a sweep counts its steps too */
    float offset;           /* what all log joint densities are measured from */
    float most_candidates;  /* in a row, on average, for a screen to pay; 0 if it always does */
    float far, far_for_few; /* see bmx_far_distance() */
    uint32_t few_rivals;
    float few_cut;    /* a component with a higher cut has few rows */
    float least_resp; /* a smaller one is left out of the sums */
} bmx_task;

#endif
