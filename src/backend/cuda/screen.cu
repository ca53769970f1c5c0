/* When the screen is used, and its launches. screen.cuh says how it works. */
#include "backend/cuda/bound.cuh"
#include "backend/cuda/runtime.h"
#include "backend/cuda/tile.cuh"

/* The kernels for rows padded to 16 << index columns. */
struct kernel_set {
    const void *bound, *score[2], *sum[2], *both[2]; /* without and with the means' remainders */
};

template <uint32_t STEPS>
static kernel_set kernels_for()
{
    constexpr uint32_t LANES = 2 * STEPS, FEWER = LANES < 16 ? LANES : 16;
    return {
        (const void *)bound_scores<STEPS>,
        {(const void *)score_candidates<LANES, false>, (const void *)score_candidates<LANES, true>},
        {(const void *)sum_members<LANES, false>, (const void *)sum_members<LANES, true>},
        {(const void *)score_and_sum<FEWER, false>, (const void *)score_and_sum<FEWER, true>}};
}

static const kernel_set kernel_sets[] = {kernels_for<1>(), kernels_for<2>(), kernels_for<4>(),
                                         kernels_for<8>(), kernels_for<16>()};
constexpr uint32_t MAX_COLUMNS = 256, MAX_TILE_COLUMNS = 128, MAX_TILED_SEGMENT = 8192;

/* Dense scoring costs a row about k (d + 24) steps. Below this, the screen's own cost is more. */
constexpr uint64_t MIN_DENSE_COST = 6144;

static const kernel_set &kernels_of(const bmx_task *t)
{
    return kernel_sets[__builtin_ctz(t->padded / 16)];
}

static size_t stage_bytes(uint32_t padded, uint32_t held)
{
    return (2 * chunk_size(padded) + held * 4 * TILE_ROWS) * sizeof(uint4);
}

static size_t blocks_for(size_t items, size_t each)
{
    return (items + each - 1) / each;
}

static size_t tile_bytes(const bmx_task *t, size_t rows, size_t candidates)
{
    const size_t group =
        32 * t->padded * sizeof(float) + (padded_components(t->k) + 1) * sizeof(uint32_t);
    return sizeof(tile_head) + rows / 32 * group + candidates * sizeof(candidate);
}

/* A tile needs room for one group of rows that has every component as a candidate, and enough rows
 * to repay what each component costs it. Returns false if there is no such tile. */
static bool plan_tiles(const bmx_cuda *g, size_t n_rows, bmx_task *t)
{
    const size_t room = g->shared_memory, empty = tile_bytes(t, 0, 0);
    const size_t least =
        tile_bytes(t, 0, max((size_t)32 * t->k, room * 7 / 16 / sizeof(candidate)));
    if (t->padded > MAX_TILE_COLUMNS || t->k > MAX_TILE_COMPONENTS || least > room)
        return false;
    const size_t rows =
        32 * min((room - least) / (tile_bytes(t, 32, 0) - empty), (size_t)MAX_GROUPS);
    if (rows < t->k)
        return false;
    t->tile_rows = rows;
    t->tile_candidates = (room - tile_bytes(t, rows, 0)) / sizeof(candidate);
    /* One block fills a multiprocessor, so each gets the same number of segments. */
    const size_t each = blocks_for(n_rows, g->multiprocessors);
    t->segment = blocks_for(each, blocks_for(each, MAX_TILED_SEGMENT) * BMX_THREADS) * BMX_THREADS;
    return true;
}

static bool accepts(const bmx_gpu *gpu, size_t n_rows, bmx_task *t)
{
    const bmx_cuda *g = (const bmx_cuda *)gpu;
    uint32_t padded = 16;
    while (padded < t->d)
        padded *= 2;
    if (padded > MAX_COLUMNS || t->stride > UINT32_MAX / sizeof(float) || t->k < CHUNK ||
        (uint64_t)t->k * (t->d + 24) < MIN_DENSE_COST ||
        stage_bytes(padded, 0) > (size_t)g->shared_memory)
        return false;
    t->padded = padded;
    /* Two blocks of bound_scores must fit on a multiprocessor. */
    t->held = min(padded_components(t->k) / CHUNK, most_held(padded));
    while (t->held && 2 * stage_bytes(padded, t->held) > (size_t)g->shared_memory)
        t->held -= GROUP / CHUNK;
    if (t->record && !t->hard && plan_tiles(g, n_rows, t))
        return true;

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
    if (t->partials && !t->tile_rows)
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
                    stage_bytes(t->padded, t->held), t, buffers);
    if (t->tile_rows)
        bmx_cuda_launch(gpu, kernels_of(t).both[t->carry], blocks_for(t->n, t->segment),
                        TILE_THREADS, tile_bytes(t, t->tile_rows, t->tile_candidates), t, buffers);
    else
        bmx_cuda_launch(gpu, kernels_of(t).score[t->carry],
                        blocks_for(t->n, SCORE_WARPS * SCORE_ROWS), 32 * SCORE_WARPS,
                        SCORE_WARPS * candidate_room(t->k) * sizeof(uint16_t), t, buffers);
}

static void sum(bmx_gpu *gpu, const bmx_task *t, const bmx_buffers *buffers)
{
    if (!t->tile_rows)
        bmx_cuda_launch(gpu, kernels_of(t).sum[t->carry],
                        blocks_for(t->n, t->segment) * blocks_for(t->k, SUM_COMPONENTS),
                        32 * SUM_WARPS, 0, t, buffers);
}

const bmx_screen bmx_cuda_screen = {accepts, lay_out, prepare, score, sum};
