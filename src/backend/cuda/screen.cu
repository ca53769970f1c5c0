/* When the screen for up to MAX_COLUMNS is used, and its launches. screen.cuh says how it works. */
#include "backend/cuda/bound.cuh"
#include "backend/cuda/bound_in_turns.cuh"
#include "backend/cuda/candidates.cuh"
#include "backend/cuda/count.cuh"
#include "backend/cuda/members.cuh"
#include "backend/cuda/tile.cuh"
#include "core/memory.h"

constexpr uint32_t MAX_TILED_SEGMENT = 8192;
constexpr double CANDIDATES_FRACTION = 7.0 / 16; /* of a tile's shared memory, at least */

/* Dense scoring costs a row about k (d + DENSE_OVERHEAD) steps. Below MIN_DENSE_COST, the screen's
 * own cost is more. */
constexpr uint64_t DENSE_OVERHEAD = 24, MIN_DENSE_COST = 6144;

/* A table of responsibilities has more candidates, each as dear as this many dense scores. */
constexpr float TABLE_CANDIDATE_COST = 10;

constexpr uint32_t MIN_TIED = 128; /* components that repay clearing the table of scores */
constexpr uint32_t CLEARED = 16;   /* blocks of clear_scores that share their rows */

struct kernel_set {
    const void *bound, *score, *tabulate, *sum, *both;
};

template <uint32_t PADDED, bool CARRY>
static kernel_set kernels_for()
{
    kernel_set set = {(const void *)bound_scores<PADDED / 16>,
                      (const void *)score_candidates<PADDED / 8, CARRY, false>,
                      (const void *)score_candidates<PADDED / 8, CARRY, true>,
                      (const void *)sum_members<PADDED / 8, CARRY>, nullptr};
    if constexpr (PADDED <= MAX_TILE_COLUMNS)
        set.both = (const void *)score_and_sum<PADDED / 8, CARRY>;
    return set;
}

template <uint32_t PADDED = MIN_COLUMNS>
static kernel_set kernels_of(const bmx_task *t)
{
    if constexpr (PADDED < MAX_COLUMNS)
        if (t->padded > PADDED)
            return kernels_of<2 * PADDED>(t);
    return t->carry ? kernels_for<PADDED, true>() : kernels_for<PADDED, false>();
}

/* The shared memory of bound_scores. */
static size_t stage_bytes(uint32_t padded, uint32_t deferred)
{
    return (2 * chunk_size(padded) + deferred * 4 * BAND_ROWS) * sizeof(uint4);
}

/* That of score_and_sum. */
static size_t tile_bytes(const bmx_task *t, size_t rows, size_t candidates)
{
    const size_t group =
        32 * t->padded * sizeof(float) + (padded_components(t->k) + 1) * sizeof(uint32_t);
    return sizeof(tile_head) + rows / 32 * group + candidates * sizeof(candidate);
}

static uint32_t padded_columns(uint32_t d)
{
    uint32_t padded = MIN_COLUMNS;
    while (padded < d)
        padded *= 2;
    return padded;
}

static size_t shared_memory(const bmx_gpu *gpu)
{
    return ((const bmx_cuda *)gpu)->card->shared_memory;
}

/* row_reader keeps a stride in 32 bits. */
static bool suits(const bmx_gpu *gpu, const bmx_task *t)
{
    return t->d <= MAX_COLUMNS && t->stride <= UINT32_MAX / sizeof(float) && t->k >= CHUNK &&
           t->k * (t->d + DENSE_OVERHEAD) >= MIN_DENSE_COST &&
           stage_bytes(padded_columns(t->d), 0) <= shared_memory(gpu);
}

static bool accepts(const bmx_gpu *gpu, bmx_task *t)
{
    t->most_candidates = t->fills_table ? t->k / TABLE_CANDIDATE_COST : 0;
    return !t->triangular && suits(gpu, t);
}

/* Two blocks of bound_scores must fit on a multiprocessor. */
static uint32_t deferred_chunks(const bmx_task *t, size_t room)
{
    uint32_t deferred = min(padded_components(t->k) / CHUNK, most_deferred(t->padded));
    while (deferred && 2 * stage_bytes(t->padded, deferred) > room)
        deferred -= GROUP / CHUNK;
    return deferred;
}

/* A tile needs room for one group of rows that has every component as a candidate, and enough rows
 * to repay what each component costs it. Returns 0 if there is no such tile. */
static uint32_t rows_in_tile(const bmx_task *t, size_t room)
{
    const size_t candidates = bmx_max(32 * t->k, CANDIDATES_FRACTION * room / sizeof(candidate));
    const size_t least = tile_bytes(t, 0, candidates);
    if (t->padded > MAX_TILE_COLUMNS || t->k > MAX_TILE_COMPONENTS || least > room)
        return 0;
    const size_t group = tile_bytes(t, 32, 0) - tile_bytes(t, 0, 0);
    const size_t rows = 32 * bmx_min((room - least) / group, MAX_GROUPS);
    return rows < t->k ? 0 : rows;
}

/* One block of score_and_sum fills a multiprocessor, so each gets the same number of segments. */
static uint32_t tiled_segment(const bmx_gpu *gpu, size_t n_rows)
{
    const size_t each = bmx_ceil_div(n_rows, ((const bmx_cuda *)gpu)->card->multiprocessors);
    const size_t segment = bmx_ceil_div(each, bmx_ceil_div(each, MAX_TILED_SEGMENT));
    return bmx_max(bmx_round_up(segment, 32), BMX_THREADS);
}

/* Short segments stay in cache, but their records must not outweigh their rows. */
static uint32_t listed_segment(const bmx_task *t)
{
    const size_t longest = bmx_min(MAX_SEGMENT, BMX_CHAIN * (MAX_COLUMNS / t->padded));
    return bmx_min(bmx_round_up(8 * t->k, ROUND), longest);
}

static void plan_bounds(const bmx_gpu *gpu, size_t, bmx_task *t)
{
    t->padded = padded_columns(t->d);
    t->deferred = deferred_chunks(t, shared_memory(gpu));
    t->by_warpgroups = has_warpgroups(gpu) && t->padded == WARPGROUP_COLUMNS;
}

static void plan(const bmx_gpu *gpu, size_t n_rows, bmx_task *t)
{
    const size_t room = shared_memory(gpu);
    plan_bounds(gpu, n_rows, t);
    t->tile_rows = t->record && !t->hard ? rows_in_tile(t, room) : 0;
    t->tile_candidates = (room - tile_bytes(t, t->tile_rows, 0)) / sizeof(candidate);
    t->segment = t->tile_rows ? tiled_segment(gpu, n_rows) : listed_segment(t);
    /* Few segments must still give each multiprocessor a block of sum_members. */
    const size_t slices =
        ((const bmx_cuda *)gpu)->card->multiprocessors / bmx_ceil_div(n_rows, t->segment);
    t->together =
        bmx_min(bmx_max(bmx_ceil_div(t->k, bmx_max(slices, 1)), SUM_WARPS), SUM_COMPONENTS);
}

static void lay_out(bmx_task *t, size_t *used)
{
    lay_out_expansion(t, used, t->partials && !t->tile_rows);
    t->far_rows = bmx_gpu_place(used, t->pitch / 8);
}

static void prepare(bmx_gpu *gpu, const bmx_task *t, const bmx_buffers *buffers)
{
    launch(gpu, find_scaling, t->padded, t, buffers);
    launch(gpu, expand_components, padded_components(t->k) / BMX_WARPS, t, buffers);
}

static void bound(bmx_gpu *gpu, const bmx_task *t, const bmx_buffers *buffers)
{
    bmx_cuda_launch(gpu, t->by_warpgroups ? (const void *)bound_by_warpgroups : kernels_of(t).bound,
                    bmx_ceil_div(t->n, BAND_ROWS), BAND_ROWS,
                    t->by_warpgroups ? turn_bytes(GROUP_SIZE) : stage_bytes(t->padded, t->deferred),
                    t, buffers);
    if (t->most_candidates > 0)
        launch(gpu, count_candidates<1>, bmx_ceil_div(t->n, BMX_THREADS), t, buffers);
}

static void score(bmx_gpu *gpu, const bmx_task *t, const bmx_buffers *buffers)
{
    if (t->tile_rows)
        bmx_cuda_launch(gpu, kernels_of(t).both, bmx_ceil_div(t->n, t->segment), TILE_THREADS,
                        tile_bytes(t, t->tile_rows, t->tile_candidates), t, buffers);
    else
        bmx_cuda_launch(gpu,
                        t->fills_table || t->scores ? kernels_of(t).tabulate : kernels_of(t).score,
                        bmx_ceil_div(t->n, SCORE_WARPS * SCORE_ROWS), 32 * SCORE_WARPS,
                        SCORE_WARPS * candidate_room(t->k) * sizeof(uint16_t), t, buffers);
    if (t->exact && t->ranks_far)
        launch(gpu, score_rows_in_float64, bmx_ceil_div(t->n, BMX_THREADS), t, buffers);
}

static void sum(bmx_gpu *gpu, const bmx_task *t, const bmx_buffers *buffers)
{
    if (!t->tile_rows)
        bmx_cuda_launch(gpu, kernels_of(t).sum,
                        bmx_ceil_div(t->n, t->segment) * bmx_ceil_div(t->k, t->together),
                        32 * SUM_WARPS, 0, t, buffers);
    if (t->exact)
        sum_in_float64(gpu, t, buffers);
}

const bmx_screen bmx_cuda_screen = {accepts, plan, lay_out, prepare, bound, score, sum};

/* Tied covariance. The screen only fills the table of scores, since far rows and the sums need the
 * rows as they were. The bounds' margin for float32 covers the rounding of the whitened ones. */

static bmx_task as_spherical(const bmx_task *t)
{
    bmx_task spherical = *t;
    spherical.converted = t->whitened;
    spherical.triangular = spherical.ranks_far = false;
    return spherical;
}

static bool accepts_tied(const bmx_gpu *gpu, bmx_task *t)
{
    t->most_candidates = t->k / TABLE_CANDIDATE_COST;
    return t->whitens && t->k >= MIN_TIED && suits(gpu, t);
}

static void lay_out_tied(bmx_task *t, size_t *used)
{
    lay_out_expansion(t, used, false);
}

static void prepare_tied(bmx_gpu *gpu, const bmx_task *t, const bmx_buffers *buffers)
{
    const bmx_task spherical = as_spherical(t);
    prepare(gpu, &spherical, buffers);
}

static void bound_tied(bmx_gpu *gpu, const bmx_task *t, const bmx_buffers *buffers)
{
    const bmx_task spherical = as_spherical(t);
    bound(gpu, &spherical, buffers);
}

/* A thread takes four rows of every CLEARED-th component. */
KERNEL clear_scores(ARGUMENTS)
{
    const uint32_t row = (BLOCK / CLEARED * BMX_THREADS + THREAD) * 4;
    for (uint32_t j = BLOCK % CLEARED; j < t.k && row < t.pitch; j += CLEARED)
        *(real4 *)&SCORE(j) = {-INFINITY, -INFINITY, -INFINITY, -INFINITY};
}

static void score_tied(bmx_gpu *gpu, const bmx_task *t, const bmx_buffers *buffers)
{
    const bmx_task spherical = as_spherical(t);
    launch(gpu, clear_scores, CLEARED * bmx_ceil_div(t->n, 4 * BMX_THREADS), t, buffers);
    score(gpu, &spherical, buffers);
}

const bmx_screen bmx_cuda_tied_screen = {accepts_tied, plan_bounds, lay_out_tied, prepare_tied,
                                         bound_tied,   score_tied,  nullptr};
