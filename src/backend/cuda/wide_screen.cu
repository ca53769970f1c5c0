/* The screen for diagonal mixtures of more than MAX_COLUMNS. Their features do not fit in
 * registers, so they are written out once, and the bounds of expansion.cuh are a tiled matrix
 * product. */
#include "backend/cuda/count.cuh"
#include "backend/cuda/expansion.cuh"
#include "backend/cuda/float64.cuh"

constexpr uint32_t STAGE_COLUMNS = 64, BLOCK_CHUNKS = 4, BLOCK_COMPONENTS = BLOCK_CHUNKS * CHUNK;
constexpr uint32_t WIDEST = 1 << 20; /* past this, the bounds' own error is too much */
constexpr float CANDIDATE_COST = 24; /* in dense scores */

/* One block gives every column the least of the scales. */
KERNEL level_scales(ARGUMENTS)
{
    float *scales = AREA(float, scaling) + t.padded, least = INFINITY;
    for (uint32_t c = LANE; c < t.d; c += 32)
        least = fminf(least, scales[c]);
    least = __int_as_float(-warp_max(-__float_as_int(least)));
    BARRIER();
    for (uint32_t c = THREAD; c < t.d; c += BMX_THREADS)
        scales[c] = least;
}

/* A block takes a band, and a warp 16 rows, whose features are [padded / 16][32] operands. */
static __global__ __launch_bounds__(2 * BAND_ROWS) void write_features(ARGUMENTS)
{
    const uint32_t tile = BLOCK * (BAND_ROWS / 16) + WARP, row = 16 * tile + LANE / 4,
                   steps = t.padded / 16;
    uint4 *features = AREA(uint4, features) + (uint64_t)tile * steps * 32 + LANE;
    float squares[2] = {0, 0};
    clear_members(PASS);
    for (uint32_t first = 0; first < steps; first += STAGE_COLUMNS / 16) {
        uint2 pairs[STAGE_COLUMNS / 16][2];
        UNROLL
        for (uint32_t i = 0; i < STAGE_COLUMNS / 8; i++)
            pairs[i / 2][i % 2] =
                read_features(PASS, row + i % 2 * 8, 16 * (first + i / 2) + LANE % 4 * 4,
                              MAX_FEATURE, squares + i % 2);
        UNROLL
        for (uint32_t i = 0; i < STAGE_COLUMNS / 16; i++)
            features[32 * (first + i)] = {pairs[i][0].x, pairs[i][1].x, pairs[i][0].y,
                                          pairs[i][1].y};
    }
    UNROLL
    for (uint32_t r = 0; r < 2; r++) {
        const float square = sum_over_lanes<4>(squares[r]);
        if (LANE % 4 == 0)
            AREA(float, squares)[row + 8 * r] = square;
    }
}

/* A chunk's coefficients for one stage, in 16-byte units. */
static __host__ __device__ constexpr uint32_t stage_size(bool ball)
{
    return STAGE_COLUMNS / (ball ? 32 : 16) * 4 * 32;
}

/* products[c][r / 2][j / 2][r % 2 * 2 + j % 2] is for chunk c, row r and component j. */
template <bool BALL>
FUNCTION void multiply_stage(float products[BLOCK_CHUNKS][2][4][4], const uint4 u[][2],
                             const uint4 *stage)
{
    UNROLL
    for (uint32_t step = 0; step < stage_size(BALL) / (4 * 32); step++) {
        uint32_t first[2][4], second[2][4];
        UNROLL
        for (uint32_t i = 0; i < 8; i++) {
            first[i / 4][i % 4] = (&u[BALL ? 2 * step : step][i / 4].x)[i % 4];
            second[i / 4][i % 4] =
                BALL ? (&u[2 * step + 1][i / 4].x)[i % 4] : square_halves(first[i / 4][i % 4], 0);
        }
        UNROLL
        for (uint32_t i = 0; i < 4 * BLOCK_CHUNKS; i++) {
            const uint32_t c = i / 4, tile = i % 4;
            const uint4 b = stage[c * stage_size(BALL) + (4 * step + tile) * 32 + LANE];
            multiply_tile(products[c][0][tile], first[0], b.x, b.y);
            multiply_tile(products[c][1][tile], first[1], b.x, b.y);
            multiply_tile(products[c][0][tile], second[0], b.z, b.w);
            multiply_tile(products[c][1][tile], second[1], b.z, b.w);
        }
    }
}

/* Adds a chunk's other terms to its products, and raises the rows' lower bounds. */
template <bool BALL>
FUNCTION void finish_chunk(CONTEXT, const uint4 *chunk, uint32_t first, float upper[2][4][4],
                           float bound[4])
{
    const float *tail = (const float *)(chunk + t.padded / 4 * CHUNK) + THREAD % 4 * 8;
    const float lower_slope = (float)slope(t.padded);
    UNROLL
    for (uint32_t i = 0; i < 32; i++) {
        const uint32_t r = i / 8, j = i % 8;
        float &value = upper[r / 2][j / 2][r % 2 * 2 + j % 2];
        value = fmaf(value, tail[2 * CHUNK + j],
                     BALL ? fmaf(tail[3 * CHUNK + j], AREA(float, squares)[first + 8 * r], tail[j])
                          : tail[j]);
        bound[r] = fmaxf(bound[r], fmaf(value, lower_slope, -tail[CHUNK + j]));
    }
}

/* A block takes a band and BLOCK_COMPONENTS, and marks the candidates by its own best lower bound.
 * A band's blocks are neighbours, so that its features come from memory only once. */
template <bool BALL>
static __global__ __launch_bounds__(BAND_ROWS, 1) void bound_wide_scores(ARGUMENTS)
{
    DYNAMIC_SHARED(uint4, stages);
    constexpr uint32_t SIZE = stage_size(BALL), STEPS = STAGE_COLUMNS / 16;
    const uint32_t chunks = padded_components(t.k) / CHUNK,
                   groups = ceil_div(t.k, BLOCK_COMPONENTS);
    const uint32_t base = BLOCK % groups * BLOCK_CHUNKS,
                   top = BLOCK / groups * BAND_ROWS + WARP * 32;
    const uint4 *features = AREA(uint4, features) + (uint64_t)top / 16 * t.padded * 2 + LANE;
    const auto chunk = [&](uint32_t c) {
        return AREA(uint4, coefficients) +
               (uint64_t)min(base + c, chunks - 1) * chunk_size(t.padded);
    };
    uint4 u[STEPS][2], next[STEPS][2];
    const auto start = [&](uint32_t stage) {
        UNROLL
        for (uint32_t c = 0; c < BLOCK_CHUNKS; c++)
            start_copy<SIZE>(stages + (stage % 2 * BLOCK_CHUNKS + c) * SIZE,
                             chunk(c) + stage * SIZE);
        UNROLL
        for (uint32_t i = 0; i < 2 * STEPS; i++)
            next[i / 2][i % 2] = features[i % 2 * t.padded * 2 + (stage * STEPS + i / 2) * 32];
    };
    float upper[BLOCK_CHUNKS][2][4][4] = {};
    start(0);
    for (uint32_t stage = 0; stage < t.padded / STAGE_COLUMNS; stage++) {
        __pipeline_wait_prior(0);
        BARRIER();
        UNROLL
        for (uint32_t i = 0; i < 2 * STEPS; i++)
            u[i / 2][i % 2] = next[i / 2][i % 2];
        if (stage + 1 < t.padded / STAGE_COLUMNS)
            start(stage + 1);
        multiply_stage<BALL>(upper, u, stages + stage % 2 * BLOCK_CHUNKS * SIZE);
    }

    const uint32_t first = top + LANE / 4;
    float bound[4] = {-FLT_MAX, -FLT_MAX, -FLT_MAX, -FLT_MAX}, highest[4] = {NAN, NAN, NAN, NAN};
    UNROLL
    for (uint32_t c = 0; c < BLOCK_CHUNKS; c++)
        finish_chunk<BALL>(PASS, chunk(c), first, upper[c], bound);
    UNROLL
    for (uint32_t r = 0; r < 4; r++) {
        bound[r] = fmaxf(bound[r], __shfl_xor_sync(ALL_LANES, bound[r], 1));
        bound[r] = fmaxf(bound[r], __shfl_xor_sync(ALL_LANES, bound[r], 2));
        if (THREAD % 4 == r && first + 8 * r < t.n)
            AREA(float, lows)[(uint64_t)(BLOCK % groups) * t.pitch + first + 8 * r] = bound[r];
    }
    uint32_t behind[4] = {0};
    UNROLL
    for (uint32_t c = 0; c < BLOCK_CHUNKS; c++) {
        UNROLL
        for (uint32_t i = 0; i < 32; i++) {
            const uint32_t r = i / 8, j = i % 8;
            const float value = upper[c][r / 2][j / 2][r % 2 * 2 + j % 2];
            highest[r] = fmaxf(highest[r], value);
            behind[r] = mark(behind[r], value, bound[r]);
        }
        if (c % 2 && base + c < chunks)
            put_words(PASS, first, base + c, behind, highest);
    }
}

static bool accepts(const bmx_gpu *, bmx_task *t)
{
    t->most_candidates = t->k / CANDIDATE_COST;
    t->pairs_in_float64 = true;
    return !t->triangular && t->d > MAX_COLUMNS && t->d <= WIDEST && t->k >= GROUP;
}

/* A component's members in a segment should repay its record, but not keep one warp late. */
static void plan(const bmx_gpu *, size_t, bmx_task *t)
{
    t->padded = bmx_round_up(t->d, STAGE_COLUMNS);
    t->segment = bmx_min(bmx_round_up(16 * t->k, ROUND), 16 * ROUND);
}

static void lay_out(bmx_task *t, size_t *used)
{
    const size_t rows = bmx_round_up(t->pitch, BAND_ROWS);
    lay_out_expansion(t, used, t->partials);
    if (t->partials)
        t->gaps = bmx_gpu_place(used, t->pitch * KEPT_GAPS * sizeof(kept_gap));
    t->features = bmx_gpu_place(used, rows * t->padded * sizeof(__half));
    t->squares = bmx_gpu_place(used, rows * sizeof(float));
    t->lows = bmx_gpu_place(used, bmx_ceil_div(t->k, BLOCK_COMPONENTS) * t->pitch * sizeof(float));
}

static void prepare(bmx_gpu *gpu, const bmx_task *t, const bmx_buffers *buffers)
{
    launch(gpu, find_scaling, t->padded, t, buffers);
    if (is_ball(*t))
        launch(gpu, level_scales, 1, t, buffers);
    launch(gpu, expand_components, padded_components(t->k) / BMX_WARPS, t, buffers);
}

static void bound(bmx_gpu *gpu, const bmx_task *t, const bmx_buffers *buffers)
{
    const size_t bands = bmx_ceil_div(t->n, BAND_ROWS);
    bmx_cuda_launch(gpu, (const void *)write_features, bands, 2 * BAND_ROWS, 0, t, buffers);
    bmx_cuda_launch(
        gpu, (const void *)(is_ball(*t) ? bound_wide_scores<true> : bound_wide_scores<false>),
        bands * bmx_ceil_div(t->k, BLOCK_COMPONENTS), BAND_ROWS,
        2 * BLOCK_CHUNKS * stage_size(is_ball(*t)) * sizeof(uint4), t, buffers);
    launch(gpu, count_candidates<BLOCK_COMPONENTS>, bmx_ceil_div(t->n, BMX_THREADS), t, buffers);
}

static void score(bmx_gpu *gpu, const bmx_task *t, const bmx_buffers *buffers)
{
    launch(gpu, score_rows_in_float64, bmx_ceil_div(t->n, BMX_WARPS), t, buffers);
}

const bmx_screen bmx_cuda_wide_screen = {accepts, plan,  lay_out,       prepare,
                                         bound,   score, sum_in_float64};
