/* The bounds of expansion.cuh, for rows whose features a thread can keep in registers. */
#ifndef BMX_CUDA_BOUND_CUH
#define BMX_CUDA_BOUND_CUH

#include "backend/cuda/expansion.cuh"

/* upper[r / 2][j / 2][r % 2 * 2 + j % 2] is for the thread's row r and component j. */
template <uint32_t STEPS>
FUNCTION void multiply_chunk(float upper[2][4][4], const uint32_t u[STEPS][2][4],
                             const uint4 *chunk, uint32_t zero)
{
    const real4 *tail = (const real4 *)(chunk + STEPS * 4 * CHUNK) + THREAD % 4 * 2;
    float constants[8];
    split(constants, tail[0]);
    split(constants + 4, tail[1]);
    UNROLL
    for (uint32_t i = 0; i < 32; i++)
        upper[i / 16][i / 4 % 4][i % 4] = constants[i / 4 % 4 * 2 + i % 2];
    UNROLL
    for (uint32_t step = 0; step < STEPS; step++) {
        uint32_t squares[2][4];
        UNROLL
        for (uint32_t i = 0; i < 8; i++)
            squares[i / 4][i % 4] = square_halves(u[step][i / 4][i % 4], zero);
        UNROLL
        for (uint32_t tile = 0; tile < 4; tile++) {
            const uint4 b = chunk[(4 * step + tile) * 32 + THREAD % 32];
            multiply_tile(upper[0][tile], u[step][0], b.x, b.y);
            multiply_tile(upper[1][tile], u[step][1], b.x, b.y);
            multiply_tile(upper[0][tile], squares[0], b.z, b.w);
            multiply_tile(upper[1][tile], squares[1], b.z, b.w);
        }
    }
}

/* How many chunks may wait for the final bound. Wider rows leave no registers for that. */
static __host__ __device__ constexpr uint32_t most_deferred(uint32_t padded)
{
    return padded <= 64 ? 4 : 0;
}

/* A component is a candidate if its upper bound, plus its cut, reaches the best lower bound so far.
 * That bound goes on rising, so each word also says how high its candidates reach; the final
 * bound is left in `peaks`. It is lowest for the first chunks, so t.deferred of those wait for the
 * end in shared memory, as float16. A block takes BAND_ROWS rows of 16 * STEPS columns. */
template <uint32_t STEPS>
static __global__ __launch_bounds__(BAND_ROWS, STEPS > 8 ? 1 : 2) void bound_scores(ARGUMENTS)
{
    DYNAMIC_SHARED(uint4, stages);
    constexpr uint32_t SIZE = chunk_size(16 * STEPS);
    uint4 *deferred = stages + 2 * SIZE + THREAD;
    const uint32_t chunks = padded_components(t.k) / CHUNK;
    const uint32_t first = BLOCK * BAND_ROWS + THREAD / 32 * 32 + THREAD % 32 / 4;
    start_copy<SIZE>(stages, AREA(uint4, coefficients));
    clear_members(PASS);
    uint32_t u[STEPS][2][4], behind[4] = {0};
    float unused[4] = {0};
    load_features<STEPS>(PASS, first, MAX_FEATURE, u, unused);
    float bound[4] = {-FLT_MAX, -FLT_MAX, -FLT_MAX, -FLT_MAX}, highest[4] = {NAN, NAN, NAN, NAN};

    for (uint32_t c = 0; c < chunks; c++) {
        const uint4 *chunk = stages + c % 2 * SIZE;
        __pipeline_wait_prior(0);
        BARRIER();
        if (c + 1 < chunks)
            start_copy<SIZE>(stages + (c + 1) % 2 * SIZE,
                             AREA(uint4, coefficients) + (c + 1) * SIZE);
        float upper[2][4][4], gaps[8], mine[4][8];
        /* Given a zero that it can see through, the compiler squares once and then spills. */
        multiply_chunk<STEPS>(upper, u, chunk, c > t.k);
        const real4 *tail = (const real4 *)(chunk + STEPS * 4 * CHUNK) + THREAD % 4 * 2;
        split(gaps, tail[CHUNK / 4]);
        split(gaps + 4, tail[CHUNK / 4 + 1]);
        UNROLL
        for (uint32_t r = 0; r < 4; r++) {
            UNROLL
            for (uint32_t j = 0; j < 8; j++) {
                mine[r][j] = upper[r / 2][j / 2][r % 2 * 2 + j % 2];
                bound[r] = fmaxf(bound[r], fmaf(mine[r][j], (float)slope(16 * STEPS), -gaps[j]));
            }
        }
        share_bounds(bound);
        if (most_deferred(16 * STEPS) && c < t.deferred) {
            UNROLL
            for (uint32_t r = 0; r < 4; r++)
                deferred[(4 * c + r) * BAND_ROWS] = {
                    to_float16s(mine[r][0], mine[r][1]), to_float16s(mine[r][2], mine[r][3]),
                    to_float16s(mine[r][4], mine[r][5]), to_float16s(mine[r][6], mine[r][7])};
            continue;
        }
        UNROLL
        for (uint32_t i = 0; i < 32; i++) {
            highest[i / 8] = fmaxf(highest[i / 8], mine[i / 8][i % 8]);
            behind[i / 8] = mark(behind[i / 8], mine[i / 8][i % 8], bound[i / 8]);
        }
        if (c % 2)
            put_words(PASS, first, c, behind, highest);
    }
    /* Rounding keeps order, so the bound is rounded as those values were; -0 must reach 0. */
    for (uint32_t c = 0; most_deferred(16 * STEPS) && c < t.deferred; c++) {
        UNROLL
        for (uint32_t r = 0; r < 4; r++) {
            const uint4 eight = deferred[(4 * c + r) * BAND_ROWS];
            const float least = __half2float(__float2half_rn(bound[r])) - FLT_MIN;
            UNROLL
            for (uint32_t j = 0; j < 8; j++)
                behind[r] = mark(behind[r], __half2float(((const __half *)&eight)[j]), least);
        }
        if (c % 2)
            put_words(PASS, first, c, behind, highest);
    }
    put_bounds(PASS, AREA(float, peaks), first, bound);
}

#endif
