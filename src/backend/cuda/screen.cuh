/* The screens: kernels that look only at the components that can matter to each row. Each bounds
 * every score from above and below on the tensor cores, and scores what is left from x - mean.
 *
 *   screen.cu         diag and spherical, up to MAX_COLUMNS. bound.cuh or bound_in_turns.cuh
 *                     bounds, candidates.cuh scores and members.cuh sums; tile.cuh does the last
 *                     two in one where it can. Tied covariance is spherical in its whitened rows.
 *   wide_screen.cu    the same in more columns, where float64.cuh scores and sums
 *   matrix_screen.cu  triangular factors: matrix_bound.cuh bounds, matrix_candidates.cuh scores
 *
 * No float16 number reaches a result. The kernels pass these arrays on:
 *
 *   scaling       float [2][padded]: origins and scales, which make x into u = (x - origin) scale
 *   features      float16 u, in the order of the tensor cores' operands
 *   squares       float [n]: the squared length of u
 *   coefficients  the other operands, for each component or CHUNK of them, and their constants
 *   factors       double: triangular factors, as the float64 tensor cores take them
 *   lows          float [blocks of components][pitch]: lower bounds on each row's best score
 *   words         uint32 [n][k / 16]: a bit for each candidate, under the highest of their bounds
 *   members       uint32 [n / BAND_ROWS][k][BAND_ROWS / 32]: a bit for each row that matters
 *   far_rows      uint32 [n / 32]: a bit for each
 *   far_peaks     double [n]: the highest scores of rows that are scored in float64
 *   gaps          [n][KEPT_GAPS]: for some of the components that matter, their scores less that
 */
#ifndef BMX_CUDA_SCREEN_CUH
#define BMX_CUDA_SCREEN_CUH

#include <cuda_pipeline_primitives.h>
#include <float.h>

#include "backend/cuda/instructions.cuh"
#include "backend/cuda/runtime.h"

typedef float real;
typedef quad_of<real> real4;

#include "backend/gpu/kernels/common.cl"
#include "backend/gpu/kernels/panel.cl"

#include "backend/cuda/warp.cuh"

#define DYNAMIC_SHARED(type, name) extern __shared__ type name[]

constexpr uint32_t MIN_COLUMNS = 16, MAX_COLUMNS = 256; /* that rows are padded to */
constexpr uint32_t BAND_ROWS = 256;                     /* what a block of bound_scores takes */
constexpr uint32_t BAND_WORDS = BAND_ROWS / 32;
constexpr uint32_t CHUNK = 32;        /* components that the tensor cores take at a time */
constexpr uint32_t GROUP = 2 * CHUNK; /* and that fill a word for each thread of a quad */

static __host__ __device__ uint32_t padded_components(uint32_t k)
{
    return (k + GROUP - 1) / GROUP * GROUP;
}

static bool has_warpgroups(const bmx_gpu *gpu)
{
    return ((const bmx_cuda *)gpu)->card->warpgroups;
}

/* For kernels with blocks of BMX_THREADS, and no shared memory to ask for. */
template <typename Kernel>
static void launch(bmx_gpu *gpu, Kernel kernel, size_t blocks, const bmx_task *t,
                   const bmx_buffers *buffers)
{
    bmx_cuda_launch(gpu, (const void *)kernel, blocks, BMX_THREADS, 0, t, buffers);
}

/* In 16-byte units: operands, then constants and gaps, and for wide rows multipliers and the
 * spherical quadratic terms. */
static __host__ __device__ constexpr uint32_t chunk_size(uint32_t padded)
{
    return padded / 4 * CHUNK + (padded > MAX_COLUMNS ? 4 : 2) * CHUNK / 4;
}

#endif
