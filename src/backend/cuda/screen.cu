/* When the screen is used, and its launches. screen.cuh says how it works. */
#include "backend/cuda/bound.cuh"
#include "backend/cuda/runtime.h"
#include "backend/cuda/sparse.cuh"

/* The kernels for rows padded to 16 << index columns. */
struct kernel_set {
    const void *bound, *score[2], *sum[2]; /* without and with the remainders of the means */
};

template <uint32_t STEPS>
static kernel_set kernels_for()
{
    constexpr uint32_t LANES = 2 * STEPS;
    return {
        (const void *)bound_scores<STEPS>,
        {(const void *)score_candidates<LANES, false>, (const void *)score_candidates<LANES, true>},
        {(const void *)sum_members<LANES, false>, (const void *)sum_members<LANES, true>}};
}

static const kernel_set kernel_sets[] = {kernels_for<1>(), kernels_for<2>(), kernels_for<4>(),
                                         kernels_for<8>(), kernels_for<16>()};
constexpr uint32_t MAX_COLUMNS = 256;

/* Dense scoring costs a row about k (d + 24) steps. Below this, the screen's own cost is more. */
constexpr uint64_t MIN_DENSE_COST = 6144;

static const kernel_set &kernels_of(const bmx_task *t)
{
    return kernel_sets[__builtin_ctz(t->padded / 16)];
}

static size_t stage_bytes(uint32_t padded)
{
    return 2 * chunk_size(padded) * sizeof(uint4);
}

static size_t blocks_for(size_t items, size_t each)
{
    return (items + each - 1) / each;
}

static bool accepts(const bmx_gpu *gpu, bmx_task *t)
{
    uint32_t padded = 16;
    while (padded < t->d)
        padded *= 2;
    if (padded > MAX_COLUMNS || t->stride > UINT32_MAX / sizeof(float) || t->k < CHUNK ||
        (uint64_t)t->k * (t->d + 24) < MIN_DENSE_COST ||
        stage_bytes(padded) > (size_t)((const bmx_cuda *)gpu)->shared_memory)
        return false;
    t->padded = padded;
    /* Short segments stay in cache, but their records must not outweigh their rows. */
    t->segment = min((uint32_t)blocks_for(8 * t->k, ROUND) * ROUND, MAX_SEGMENT);
    t->segment = min(t->segment, BMX_CHAIN * (MAX_COLUMNS / padded));
    return true;
}

static void lay_out(bmx_task *t, size_t *used)
{
    const size_t k = padded_components(t->k);
    t->frame = bmx_gpu_place(used, 2 * t->padded * sizeof(float));
    t->coefficients = bmx_gpu_place(used, k / CHUNK * chunk_size(t->padded) * sizeof(uint4));
    t->words = bmx_gpu_place(used, t->pitch * k / 16 * sizeof(uint32_t));
    if (t->partials)
        t->members = bmx_gpu_place(used, blocks_for(t->pitch, TILE_ROWS) * t->k * TILE_ROWS / 8);
}

static void prepare(bmx_gpu *gpu, const bmx_task *t, const bmx_buffers *buffers)
{
    bmx_cuda_launch(gpu, (const void *)find_frame, t->padded, BMX_THREADS, 0, t, buffers);
    bmx_cuda_launch(gpu, (const void *)expand_components, padded_components(t->k) / BMX_WARPS,
                    BMX_THREADS, 0, t, buffers);
}

static void score(bmx_gpu *gpu, const bmx_task *t, const bmx_buffers *buffers)
{
    bmx_cuda_launch(gpu, kernels_of(t).bound, blocks_for(t->n, TILE_ROWS), TILE_ROWS,
                    stage_bytes(t->padded), t, buffers);
    bmx_cuda_launch(gpu, kernels_of(t).score[t->carry], blocks_for(t->n, SCORE_WARPS * SCORE_ROWS),
                    32 * SCORE_WARPS, SCORE_WARPS * candidate_room(t->k) * sizeof(uint16_t), t,
                    buffers);
}

static void sum(bmx_gpu *gpu, const bmx_task *t, const bmx_buffers *buffers)
{
    bmx_cuda_launch(gpu, kernels_of(t).sum[t->carry],
                    blocks_for(t->n, t->segment) * blocks_for(t->k, SUM_COMPONENTS), 32 * SUM_WARPS,
                    0, t, buffers);
}

const bmx_screen bmx_cuda_screen = {accepts, lay_out, prepare, score, sum};
