/* The screen: kernels that look only at the components that can matter to each row.
 *
 *   bound_scores       bounds every score from above and below, on the tensor cores (bound.cuh);
 *   score_candidates   scores those that are left, in float32 and the direct form (candidates.cuh);
 *   sum_members        sums each component over the rows that it is responsible for (members.cuh).
 *
 * score_and_sum (tile.cuh) does the last two in one where it can, and far.cuh does far rows.
 * No float16 number reaches a result. They pass these arrays on:
 *
 *   scaling       float [2][padded]: origins and scales, which make x into u = (x - origin) scale
 *   coefficients  for each CHUNK of components: tensor-core operands, constants and gaps
 *   words         uint32 [n][k / 16]: a bit for each candidate, under the highest of their bounds
 *   members       uint32 [n / BAND_ROWS][k][BAND_ROWS / 32]: a bit for each row that matters
 *   far_rows      uint32 [n / 32]: a bit for each
 *   far_peaks     double [n]: their highest scores
 */
#ifndef BMX_CUDA_SCREEN_CUH
#define BMX_CUDA_SCREEN_CUH

#include <cuda_pipeline_primitives.h>
#include <float.h>

#include "backend/cuda/instructions.cuh"

typedef float real;
typedef quad_of<real> real4;

#include "backend/gpu/kernels/common.cl"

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

/* In 16-byte units. */
static __host__ __device__ constexpr uint32_t chunk_size(uint32_t padded)
{
    return padded / 4 * CHUNK + 2 * CHUNK / 4;
}

#endif
