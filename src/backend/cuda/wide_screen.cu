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

/* A thread's features for one stage, and their squares unless those are summed beforehand. */
template <bool BALL>
struct stage_features {
    static constexpr uint32_t STEPS = STAGE_COLUMNS / 16;
    uint4 next[STEPS][2];
    uint32_t operands[stage_size(BALL) / 64][2][4]; /* in the coefficients' order */

    __device__ void fetch(CONTEXT, uint32_t top, uint32_t stage)
    {
        const uint4 *features = AREA(uint4, features) + (uint64_t)top / 16 * t.padded * 2 + LANE;
        UNROLL
        for (uint32_t i = 0; i < 2 * STEPS; i++)
            if (stage < t.padded / STAGE_COLUMNS)
                next[i / 2][i % 2] = features[i % 2 * t.padded * 2 + (stage * STEPS + i / 2) * 32];
    }

    __device__ void advance()
    {
        UNROLL
        for (uint32_t i = 0; i < 8 * STEPS; i++) {
            const uint32_t step = i / 8, half = i / 4 % 2, u = (&next[step][half].x)[i % 4];
            operands[BALL ? step : 2 * step][half][i % 4] = u;
            if constexpr (!BALL)
                operands[2 * step + 1][half][i % 4] = square_halves(u, 0);
        }
    }
};

/* Chunks past the last repeat earlier ones. */
FUNCTION uint32_t present_chunk(CONTEXT, uint32_t c)
{
    return c < padded_components(t.k) / CHUNK ? c : c % 2;
}

/* Multiplies the warp's 32 rows from `top` by the chunks from `base`.
 * products[c][r / 2][j / 2][r % 2 * 2 + j % 2] is for chunk c, row r and component j. */
template <bool BALL>
FUNCTION void multiply_by_warps(CONTEXT, uint32_t top, uint32_t base,
                                float products[BLOCK_CHUNKS][2][4][4])
{
    DYNAMIC_SHARED(uint4, stages);
    constexpr uint32_t SIZE = stage_size(BALL);
    stage_features<BALL> u;
    const auto start = [&](uint32_t stage) {
        UNROLL
        for (uint32_t c = 0; c < BLOCK_CHUNKS; c++)
            start_copy<SIZE>(stages + (stage % 2 * BLOCK_CHUNKS + c) * SIZE,
                             operands_of(PASS, present_chunk(PASS, base + c), 0) + stage * SIZE);
        u.fetch(PASS, top, stage);
    };
    start(0);
    for (uint32_t stage = 0; stage < t.padded / STAGE_COLUMNS; stage++) {
        __pipeline_wait_prior(0);
        BARRIER();
        u.advance();
        if (stage + 1 < t.padded / STAGE_COLUMNS)
            start(stage + 1);
        UNROLL
        for (uint32_t i = 0; i < SIZE / 32 * BLOCK_CHUNKS; i++) {
            const uint32_t step = i / (4 * BLOCK_CHUNKS), c = i / 4 % BLOCK_CHUNKS, tile = i % 4;
            const uint4 b =
                stages[(stage % 2 * BLOCK_CHUNKS + c) * SIZE + (4 * step + tile) * 32 + LANE];
            multiply_tile(products[c][0][tile], u.operands[2 * step][0], b.x, b.y);
            multiply_tile(products[c][1][tile], u.operands[2 * step][1], b.x, b.y);
            multiply_tile(products[c][0][tile], u.operands[2 * step + 1][0], b.z, b.w);
            multiply_tile(products[c][1][tile], u.operands[2 * step + 1][1], b.z, b.w);
        }
    }
}

template <bool BALL>
FUNCTION void multiply_by_warpgroups(CONTEXT, uint32_t top, uint32_t base,
                                     float products[BLOCK_CHUNKS][2][4][4])
{
    constexpr uint32_t SIZE = stage_size(BALL);
    stage_features<BALL> u;
    u.fetch(PASS, top, 0);
    const auto stages = begin_turns<BLOCK_CHUNKS / 2, 2 * SIZE>(
        t.padded / STAGE_COLUMNS, [&](uint32_t stage, uint32_t group) {
            return operands_of(PASS, present_chunk(PASS, base + 2 * group), 0) + stage * 2 * SIZE;
        });
    u.advance();
    u.fetch(PASS, top, 1);
    const auto multiply = [&](uint64_t b) {
        UNROLL
        for (uint32_t i = 0; i < SIZE / 64 * BLOCK_CHUNKS; i++) {
            const uint32_t term = i / BLOCK_CHUNKS, c = i % BLOCK_CHUNKS / 2 * 2, half = i % 2;
            start_product(products[c][half], products[c + 1][half], u.operands[term][half],
                          b + c * SIZE + term / 2 * BAND_ROWS + term % 2 * 16, true);
        }
    };
    stages.take(32, multiply, [&](uint32_t stage) {
        pin<32 * BLOCK_CHUNKS>(&products[0][0][0][0]);
        u.advance();
        pin<SIZE / 8>(&u.operands[0][0][0]);
        u.fetch(PASS, top, stage + 2);
    });
}

/* Adds a chunk's other terms to its products, and raises the rows' lower bounds. */
template <bool BALL>
FUNCTION void finish_chunk(CONTEXT, uint32_t chunk, uint32_t first, float upper[2][4][4],
                           float bound[4])
{
    const float *tail = tail_of(PASS, chunk) + THREAD % 4 * 8;
    const float lower_slope = (float)slope(t.padded);
    float constants[8], gaps[8], multipliers[8], quadratics[8];
    UNROLL
    for (uint32_t j = 0; j < 8; j += 4) {
        split(constants + j, QUAD(tail + j));
        split(gaps + j, QUAD(tail + CHUNK + j));
        split(multipliers + j, QUAD(tail + 2 * CHUNK + j));
        split(quadratics + j, QUAD(tail + 3 * CHUNK + j));
    }
    UNROLL
    for (uint32_t i = 0; i < 32; i++) {
        const uint32_t r = i / 8, j = i % 8;
        float &value = upper[r / 2][j / 2][r % 2 * 2 + j % 2];
        value = fmaf(value, multipliers[j],
                     BALL ? fmaf(quadratics[j], AREA(float, squares)[first + 8 * r], constants[j])
                          : constants[j]);
        bound[r] = fmaxf(bound[r], fmaf(value, lower_slope, -gaps[j]));
    }
}

/* A block takes a band and BLOCK_COMPONENTS, and marks the candidates by its own best lower bound.
 * A band's blocks are neighbours, so that its features come from memory only once. */
template <bool BALL, bool BY_WARPGROUPS>
static __global__ __launch_bounds__(BAND_ROWS, 1) void bound_wide_scores(ARGUMENTS)
{
    const uint32_t chunks = padded_components(t.k) / CHUNK,
                   groups = ceil_div(t.k, BLOCK_COMPONENTS);
    const uint32_t base = BLOCK % groups * BLOCK_CHUNKS,
                   top = BLOCK / groups * BAND_ROWS + WARP * 32;
    float upper[BLOCK_CHUNKS][2][4][4] = {};
    if constexpr (BY_WARPGROUPS)
        multiply_by_warpgroups<BALL>(PASS, top, base, upper);
    else
        multiply_by_warps<BALL>(PASS, top, base, upper);

    const uint32_t first = top + LANE / 4;
    float bound[4] = {-FLT_MAX, -FLT_MAX, -FLT_MAX, -FLT_MAX}, highest[4] = {NAN, NAN, NAN, NAN};
    UNROLL
    for (uint32_t c = 0; c < BLOCK_CHUNKS; c++)
        finish_chunk<BALL>(PASS, present_chunk(PASS, base + c), first, upper[c], bound);
    share_bounds(bound);
    put_bounds(PASS, AREA(float, lows) + (uint64_t)(BLOCK % groups) * t.pitch, first, bound);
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
static void plan(const bmx_gpu *gpu, size_t, bmx_task *t)
{
    t->by_warpgroups = has_warpgroups(gpu);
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

template <bool BALL>
static const void *bounding_kernel(const bmx_task *t)
{
    return (const void *)(t->by_warpgroups ? bound_wide_scores<BALL, true>
                                           : bound_wide_scores<BALL, false>);
}

static void bound(bmx_gpu *gpu, const bmx_task *t, const bmx_buffers *buffers)
{
    const size_t bands = bmx_ceil_div(t->n, BAND_ROWS),
                 stage = BLOCK_CHUNKS * stage_size(is_ball(*t));
    bmx_cuda_launch(gpu, (const void *)write_features, bands, 2 * BAND_ROWS, 0, t, buffers);
    bmx_cuda_launch(gpu, is_ball(*t) ? bounding_kernel<true>(t) : bounding_kernel<false>(t),
                    bands * bmx_ceil_div(t->k, BLOCK_COMPONENTS), BAND_ROWS,
                    t->by_warpgroups ? turn_bytes(stage) : 2 * stage * sizeof(uint4), t, buffers);
    launch(gpu, count_candidates<BLOCK_COMPONENTS>, bmx_ceil_div(t->n, BMX_THREADS), t, buffers);
}

static void score(bmx_gpu *gpu, const bmx_task *t, const bmx_buffers *buffers)
{
    launch(gpu, score_rows_in_float64, bmx_ceil_div(t->n, BMX_WARPS), t, buffers);
}

const bmx_screen bmx_cuda_wide_screen = {accepts, plan,  lay_out,       prepare,
                                         bound,   score, sum_in_float64};
