/* Exact scores for the pairs that matrix_bound.cuh has left. A warp takes one component and one
 * span of rows, lists its candidates among them, and replaces their bounds in the table of scores.
 */
#ifndef BMX_CUDA_MATRIX_CANDIDATES_CUH
#define BMX_CUDA_MATRIX_CANDIDATES_CUH

#include "backend/cuda/features.cuh"
#include "backend/cuda/float64_tiles.cuh"

/* The more components, the fewer rows are one's candidates. But a small batch needs short spans, to
 * have warps enough. */
static __host__ __device__ uint32_t listed_span(const bmx_task &t)
{
    constexpr uint32_t WANTED_WARPS = 8192, SHORTEST = 256, LONGEST = 4096;
    const uint32_t filling = max(t.pitch / ((WANTED_WARPS + t.k - 1) / t.k), SHORTEST);
    return min(min(64 * t.k, filling), LONGEST) / BMX_THREADS * BMX_THREADS;
}

/* Calls score(rows, count) for TOGETHER listed rows at a time, and at the end for fewer. The rows
 * are numbered from `first`. The list needs room for TOGETHER + 32 AHEAD. Other scores become
 * -INFINITY. */
template <uint32_t TOGETHER, uint32_t AHEAD, typename Score>
FUNCTION void list_candidates(CONTEXT, uint32_t j, uint32_t first, uint16_t *list, Score score)
{
    const uint32_t end = min(first + listed_span(t), t.n);
    for (uint32_t row = first + LANE * (CACHE_LINE / sizeof(float)); row < end;
         row += 32 * CACHE_LINE / sizeof(float))
        PREFETCH(&SCORE(j));
    uint32_t count = 0;
    for (uint32_t start = first; start < end; start += 32 * AHEAD) {
        float uppers[AHEAD], bounds[AHEAD];
        UNROLL
        for (uint32_t r = 0; r < AHEAD; r += 4) {
            const uint32_t row = min(start + 32 * r + 4 * LANE, (end - 1) / 4 * 4);
            split(uppers + r, QUAD(&SCORE(j)));
            split(bounds + r, QUAD(AREA(float, peaks) + row));
        }
        __syncwarp();
        uint32_t chosen = 0;
        UNROLL
        for (uint32_t r = 0; r < AHEAD; r++) {
            const uint32_t row = start + r / 4 * 128 + 4 * LANE + r % 4;
            chosen |= (uint32_t)((row < end) & (uppers[r] >= bounds[r])) << r;
            if (r % 4 == 0 && row < end)
                *(real4 *)&SCORE(j) = {-INFINITY, -INFINITY, -INFINITY, -INFINITY};
        }
        const uint32_t after = count + running_total(__popc(chosen));
        count = __shfl_sync(ALL_LANES, after, 31);
        for (uint16_t *place = list + after; chosen; chosen &= chosen - 1) {
            const uint32_t r = __ffs(chosen) - 1;
            *--place = start - first + r / 4 * 128 + 4 * LANE + r % 4;
        }
        __syncwarp();
        const uint32_t least = start + 32 * AHEAD < end ? TOGETHER : 1;
        while (count >= least) {
            const uint32_t taken = min(count, TOGETHER);
            count -= taken;
            score(list + count, taken);
        }
        __syncwarp();
    }
}

/* What a warp needs to score BMX_THREADS rows of its own choice. */
struct warp_room {
    real4 panel[BMX_THREADS * PANEL_PITCH], square[SQUARE_QUADS];
    uint16_t list[2 * BMX_THREADS];
};

/* As score_squares(), for `count` listed rows, which are numbered from `first`. */
FUNCTION void score_listed_squares(CONTEXT, warp_room *room, uint32_t first, const uint16_t *list,
                                   uint32_t count, uint32_t j)
{
    const real4 *next = squares_of(PASS, j);
    float q[4] = {0}, z[4][BMX_PANEL];
    for (uint32_t down = 0; down < t.padded / BMX_PANEL; down++) {
        for (uint32_t across = 0;; across++) {
            const float *x = plain_rows(PASS) + min(across * BMX_PANEL + LANE % 4 * 4, t.width - 4);
            __syncwarp();
            UNROLL
            for (uint32_t i = LANE / 4, turn = 0; turn < BMX_THREADS / 8; turn++, i += 8)
                if (i < count)
                    __pipeline_memcpy_async(room->panel + i * PANEL_PITCH + LANE % 4,
                                            x + (first + list[i]) * plain_stride(PASS),
                                            sizeof(real4));
            for (uint32_t i = LANE; i < SQUARE_QUADS; i += 32)
                __pipeline_memcpy_async(room->square + i, next + i, sizeof(real4));
            next += SQUARE_QUADS;
            __pipeline_commit();
            __pipeline_wait_prior(0);
            __syncwarp();
            if (across == 0)
                start_whitening(z, room->square);
            if (across == down)
                break;
            UNROLL_BY(1)
            for (uint32_t quad = 0; quad < PANEL_QUADS; quad++)
                multiply(z, room->panel, room->square, quad, false);
        }
        finish_whitening(z, room->panel, room->square, q);
    }
    UNROLL
    for (uint32_t r = 0; r < 4; r++)
        if (LANE + 32 * r < count)
            put_score(PASS, j, first + list[LANE + 32 * r], constant_of(PASS, j), q[r]);
    __syncwarp();
}

KERNEL_FITTING(4) score_matrix_candidates(ARGUMENTS)
{
    SHARED warp_room rooms[BMX_WARPS];
    const uint32_t groups = ceil_div(t.k, BMX_WARPS), j = BLOCK % groups * BMX_WARPS + WARP;
    const uint32_t first = BLOCK / groups * listed_span(t);
    if (j < t.k)
        list_candidates<BMX_THREADS, 4>(
            PASS, j, first, rooms[WARP].list, [&](const uint16_t *list, uint32_t count) {
                score_listed_squares(PASS, rooms + WARP, first, list, count, j);
            });
}

/* On the float64 tensor cores, a factor is cut into tiles of 8 x 8, of which a lane has two
 * entries. Each line of tiles starts with one for its bias, and ends on the diagonal. */
static __host__ __device__ constexpr uint32_t tiles_before(uint32_t line)
{
    return line * (line + 3) / 2;
}

/* One warp writes one line of one component's tiles. */
KERNEL cut_factors(ARGUMENTS)
{
    const uint32_t lines = t.padded / 8, own = BLOCK * BMX_WARPS + WARP, j = own / lines,
                   line = own % lines;
    const uint32_t output = 8 * line + LANE / 4, pair = LANE % 4 * 2;
    if (j >= t.k)
        return;
    double2 *to = AREA(double2, factors) +
                  ((uint64_t)j * tiles_before(lines) + tiles_before(line)) * 32 + LANE;
    const float *bias = square_at(PASS, j, output, 0) + BMX_SQUARE_BIAS + line % 2 * 8 + pair;
    *to = {bias[0], bias[1]};
    for (uint32_t column = pair; column < 8 * (line + 1); column += 8) {
        const float *entry = square_at(PASS, j, output, column) + column % BMX_PANEL * BMX_PANEL +
                             output % BMX_PANEL;
        *(to += 32) = {ENLARGED * entry[0], ENLARGED * entry[BMX_PANEL]};
    }
}

/* Scores up to 16 rows. As in hopper.cuh, only x - mean is taken in float32. */
template <uint32_t SIDE>
FUNCTION void score_listed_tiles(CONTEXT, const double2 *tiles, uint32_t first,
                                 const uint16_t *list, uint32_t count, uint32_t j)
{
    constexpr uint32_t LINES = 2 * SIDE;
    double e[LINES][4], q[2] = {0, 0};
    uint32_t own[2];
    UNROLL
    for (uint32_t r = 0; r < 2; r++)
        own[r] = first + list[min(LANE / 4 + 8 * r, count - 1)];
    UNROLL
    for (uint32_t i = 0; i < 2 * LINES; i++) {
        /* Columns past the width meet zeros, so any finite value will do. */
        const uint32_t across = i / 2, r = i % 2, column = 8 * across + LANE % 4 * 2;
        const real2 mean = *(const real2 *)(square_at(PASS, j, 8 * across, 8 * across) +
                                            BMX_SQUARE_MEANS + across % 2 * 8 + LANE % 4 * 2);
        const real2 x = *(const real2 *)(plain_rows(PASS) + own[r] * plain_stride(PASS) +
                                         (across < LINES - 2 ? column : min(column, t.width - 2)));
        e[across][r] = shrunk(x.x - mean.x);
        e[across][2 + r] = shrunk(x.y - mean.y);
    }
    UNROLL
    for (uint32_t line = 0; line < LINES; line++) {
        const double2 bias = tiles[tiles_before(line) * 32];
        double z[4] = {bias.x, bias.y, bias.x, bias.y};
        UNROLL
        for (uint32_t across = 0; across <= line; across++) {
            const double2 entries = tiles[(tiles_before(line) + 1 + across) * 32];
            const double b[2] = {entries.x, entries.y};
            multiply_tile(z, e[across], b);
        }
        UNROLL
        for (uint32_t i = 0; i < 4; i++)
            q[i / 2] = fma(z[i], z[i], q[i / 2]);
    }
    UNROLL
    for (uint32_t r = 0; r < 2; r++) {
        const float distance = (float)sum_over_lanes<4>(q[r]);
        if (LANE % 4 == 0 && LANE / 4 + 8 * r < count)
            put_score(PASS, j, own[r], constant_of(PASS, j), distance);
    }
}

constexpr uint32_t TILE_ROWS = 16, TILES_AHEAD = 16, TILE_LIST = TILE_ROWS + 32 * TILES_AHEAD;

/* A block's warps share a component, whose factor is in shared memory, before their lists. */
template <uint32_t SIDE>
KERNEL_FITTING(SIDE <= 4   ? 4
               : SIDE <= 6 ? 3
                           : 2)
score_candidate_tiles(ARGUMENTS)
{
    const uint32_t j = BLOCK % t.k, first = (BLOCK / t.k * BMX_WARPS + WARP) * listed_span(t);
    constexpr uint32_t SIZE = tiles_before(2 * SIDE) * 32;
    DYNAMIC_SHARED(double2, factor);
    for (uint32_t i = THREAD; i < SIZE; i += BMX_THREADS)
        __pipeline_memcpy_async(factor + i, AREA(double2, factors) + (uint64_t)j * SIZE + i,
                                sizeof *factor);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    BARRIER();
    list_candidates<TILE_ROWS, TILES_AHEAD>(
        PASS, j, first, (uint16_t *)(factor + SIZE) + WARP * TILE_LIST,
        [&](const uint16_t *list, uint32_t count) {
            score_listed_tiles<SIDE>(PASS, factor + LANE, first, list, count, j);
        });
}

#endif
