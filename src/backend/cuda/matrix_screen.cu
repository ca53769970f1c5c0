/* When the screen for triangular factors is used, and its launches. */
#include "backend/cuda/count.cuh"
#include "backend/cuda/matrix_bound.cuh"
#include "backend/cuda/matrix_candidates.cuh"

constexpr uint32_t MIN_COMPONENTS = 16;
constexpr float CANDIDATE_COST = 2.5; /* in dense scores */

struct kernel_set {
    const void *bound, *score_tiles;
};

template <uint32_t SIDE = 3>
static kernel_set kernels_of(const bmx_task *t)
{
    if constexpr (SIDE < MAX_SIDE)
        if (t->padded > SIDE * BMX_PANEL)
            return kernels_of<SIDE + 1>(t);
    kernel_set set = {(const void *)bound_matrix_scores<SIDE>,
                      (const void *)score_candidate_tiles<SIDE>};
    if constexpr (SIDE >= MIN_WARPGROUP_SIDE)
        if (t->by_warpgroups)
            set.bound = (const void *)bound_matrices_by_warpgroups<SIDE>;
    return set;
}

static bool accepts(const bmx_gpu *, bmx_task *t)
{
    t->most_candidates = t->k / CANDIDATE_COST;
    return t->triangular && !t->whitens && t->d > 2 * BMX_PANEL && t->d <= MAX_SIDE * BMX_PANEL &&
           t->k >= MIN_COMPONENTS;
}

/* With many components, short segments' records would outweigh their rows. */
static void plan(const bmx_gpu *gpu, size_t, bmx_task *t)
{
    t->by_warpgroups = has_warpgroups(gpu) && t->padded >= MIN_WARPGROUP_SIDE * BMX_PANEL;
    t->segment = bmx_max(t->segment, BMX_CHAIN * bmx_min(t->k / 64, 8));
}

static size_t factor_bytes(const bmx_task *t)
{
    return tiles_before(t->padded / 8) * 32 * sizeof(double2);
}

static void lay_out(bmx_task *t, size_t *used)
{
    const size_t size = matrix_size(t->padded / BMX_PANEL, t->by_warpgroups) * sizeof(uint4);
    t->scaling = bmx_gpu_place(used, 2 * t->padded * sizeof(float));
    t->coefficients = bmx_gpu_place(used, bmx_round_up(t->k, MOST_STAGED) * size);
    t->lows = bmx_gpu_place(used, bmx_ceil_div(t->k, BLOCK_COMPONENTS) * t->pitch * sizeof(float));
    if (t->on_tensor_cores)
        t->factors = bmx_gpu_place(used, t->k * factor_bytes(t));
}

static void prepare(bmx_gpu *gpu, const bmx_task *t, const bmx_buffers *buffers)
{
    launch(gpu, find_scaling, t->padded, t, buffers);
    launch(gpu, scale_matrices, bmx_round_up(t->k, MOST_STAGED), t, buffers);
    if (t->on_tensor_cores)
        launch(gpu, cut_factors, bmx_ceil_div((size_t)t->k * t->padded / 8, BMX_WARPS), t, buffers);
}

static void bound(bmx_gpu *gpu, const bmx_task *t, const bmx_buffers *buffers)
{
    bmx_cuda_launch(gpu, kernels_of(t).bound,
                    bmx_ceil_div(t->n, BAND_ROWS) * bmx_ceil_div(t->k, BLOCK_COMPONENTS), BAND_ROWS,
                    t->by_warpgroups ? turn_bytes(matrix_size(t->padded / BMX_PANEL, true)) : 0, t,
                    buffers);
    launch(gpu, count_candidates<BLOCK_COMPONENTS>, bmx_ceil_div(t->n, BMX_THREADS), t, buffers);
}

static void score(bmx_gpu *gpu, const bmx_task *t, const bmx_buffers *buffers)
{
    const size_t spans = bmx_ceil_div(t->n, listed_span(*t));
    if (t->on_tensor_cores)
        bmx_cuda_launch(gpu, kernels_of(t).score_tiles, bmx_ceil_div(spans, BMX_WARPS) * t->k,
                        BMX_THREADS, factor_bytes(t) + BMX_WARPS * TILE_LIST * sizeof(uint16_t), t,
                        buffers);
    else
        launch(gpu, score_matrix_candidates, spans * bmx_ceil_div(t->k, BMX_WARPS), t, buffers);
}

const bmx_screen bmx_cuda_matrix_screen = {accepts, plan, lay_out, prepare, bound, score, nullptr};
