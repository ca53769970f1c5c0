/* Bounds on every score, from the expanded form in float16.
 *
 * Take a component's whitened coordinates about the mixture's origin: a for the row and b for the
 * mean. Half the squared distance is h = a.a / 2 - a.b + b.b / 2. With e float16's unit roundoff,
 * each quadratic term is rounded four times and each linear term twice, so they err by at most
 * 2e (a.a + |a| |b|). As |a| <= |b| + sqrt(2h) and 6 |b| sqrt(2h) <= 1.5 b.b + 12 h, that is at
 * most 5.5e b.b + 16e h: a constant of the component and a multiple of h. Folding both into the
 * coefficients makes the product an upper bound, and the lower bound a linear function of it. */
#ifndef BMX_CUDA_BOUND_CUH
#define BMX_CUDA_BOUND_CUH

#include "backend/cuda/screen.cuh"

/* An eighth more than e, for the float32 roundings before and within the tensor cores. */
constexpr double ROUNDOFF = 1.125 / 2048;
constexpr double RELATIVE = 16 * ROUNDOFF, SLOPE = (1 + RELATIVE) / (1 - RELATIVE);

constexpr float FEATURE_SCALE = 2;    /* u for one deviation of the whole mixture */
constexpr float MAX_FEATURE = 128;    /* a row past this has every component as a candidate */
constexpr double MAX_HALF = 65000;    /* a component past this is a candidate for every row */
constexpr double UNDERFLOW = 0x1p-25; /* the error of a float16 too small to be normal */

struct column_model {
    double scale, shift;
};

FUNCTION column_model read_column(CONTEXT, uint32_t j, uint32_t column)
{
    const float *p = AREA(float, parameters) + (uint64_t)j * 3 * t.padded + column;
    return {p[0], (double)p[t.padded] + p[2 * t.padded]};
}

/* One block sets one column's origin and scale. */
KERNEL find_scaling(ARGUMENTS)
{
    SHARED double room[BMX_THREADS];
    double sum = 0, squares = 0, first = 0;
    if (BLOCK < t.d) {
        first = read_column(PASS, 0, BLOCK).shift / read_column(PASS, 0, BLOCK).scale;
        UNROLL_BY(4)
        for (uint32_t j = THREAD; j < t.k; j += BMX_THREADS) {
            const column_model c = read_column(PASS, j, BLOCK);
            const double deviation = 1 / c.scale, mean = c.shift * deviation - first;
            sum += mean;
            squares += mean * mean + deviation * deviation;
        }
    }
    const double mean = fold(room, sum, 1) / t.k;
    const double variance = fold(room, squares, 1) / t.k - mean * mean;
    if (THREAD == 0) {
        AREA(float, scaling)[BLOCK] = (float)(first + mean);
        AREA(float, scaling)[t.padded + BLOCK] = BLOCK < t.d ? FEATURE_SCALE / sqrt(variance) : 0;
    }
}

struct column_terms {
    double linear, quadratic, b;
};

FUNCTION column_terms expand_column(CONTEXT, uint32_t j, uint32_t column)
{
    if (j >= t.k || column >= t.d)
        return {0, 0, 0};
    const column_model c = read_column(PASS, j, column);
    const double a = c.scale / AREA(float, scaling)[t.padded + column];
    const double b = c.shift - c.scale * AREA(float, scaling)[column];
    return {a * b / (1 + RELATIVE), -a * a / (2 + 2 * RELATIVE), b};
}

/* One warp writes one component's coefficients. Components are placed so that each thread of
 * bound_scores gets eight in a row from a chunk, and the next eight from the next. */
KERNEL expand_components(ARGUMENTS)
{
    const uint32_t j = BLOCK * BMX_WARPS + THREAD / 32, lane = THREAD % 32;
    const uint32_t owner = j % GROUP / 16, tile = j % 8 / 2, tile_column = 2 * owner + j % 2;
    uint4 *chunk = AREA(uint4, coefficients) + (j / GROUP * 2 + j % 16 / 8) * chunk_size(t.padded);

    double b2 = 0, sizes = 0;
    bool fits = true;
    for (uint32_t column = lane; column < t.d; column += 32) {
        const column_terms c = expand_column(PASS, j, column);
        b2 += c.b * c.b;
        sizes += fabs(c.linear) - c.quadratic;
        fits &= fabs(c.linear) < MAX_HALF && -c.quadratic < MAX_HALF;
    }
    b2 = sum_over_lanes<32>(b2);
    sizes = sum_over_lanes<32>(sizes);
    fits = __all_sync(ALL_LANES, fits);

    for (uint32_t quad = lane; quad < t.padded / 4; quad += 32) {
        column_terms c[4];
        UNROLL
        for (uint32_t i = 0; i < 4; i++)
            c[i] = expand_column(PASS, fits ? j : t.k, 4 * quad + i);
        chunk[(quad / 4 * 4 + tile) * 32 + 4 * tile_column + quad % 4] = {
            to_float16s(c[0].linear, c[1].linear), to_float16s(c[2].linear, c[3].linear),
            to_float16s(c[0].quadratic, c[1].quadratic),
            to_float16s(c[2].quadratic, c[3].quadratic)};
    }
    if (lane > 0)
        return;
    const double constant = j < t.k ? AREA(float, constants)[j] : -INFINITY;
    const double cut = j < t.k ? AREA(float, cuts)[j] : 0;
    const double error = 5.5 * ROUNDOFF * b2 + 0x1p-14 * (fabs(constant) + cut + 64) +
                         2 * UNDERFLOW * sizes + UNDERFLOW * t.d * MAX_FEATURE * (MAX_FEATURE + 1);
    const bool absent = constant == -INFINITY;
    float *tail = (float *)(chunk + t.padded / 4 * CHUNK) + 8 * owner + j % 8;
    tail[0] = absent ? -INFINITY
              : fits ? constant + cut + (error - b2 / 2) / (1 + RELATIVE)
                     : INFINITY;
    tail[CHUNK] = absent || !fits
                      ? INFINITY
                      : SLOPE * (constant + cut) - constant + 2 * error / (1 - RELATIVE);
}

/* NaN spreads through the product, and no comparison then rules a component out. */
FUNCTION float feature(float x, float origin, float scale)
{
    const float u = (x - origin) * scale;
    return fabsf(u) <= MAX_FEATURE ? u : NAN;
}

/* A thread's four rows are 8 apart. Any order of columns does, if the coefficients have it too. */
template <uint32_t STEPS>
FUNCTION void load_features(CONTEXT, uint32_t first, uint32_t u[STEPS][2][4])
{
    UNROLL
    for (uint32_t step = 0; step < STEPS; step++) {
        const uint32_t column = 16 * step + THREAD % 4 * 4;
        const real4 o = QUAD(AREA(float, scaling) + column);
        const real4 g = QUAD(AREA(float, scaling) + 16 * STEPS + column);
        UNROLL
        for (uint32_t r = 0; r < 4; r++) {
            const real4 x = QUAD(plain_rows(PASS) + min(column, t.width - 4) +
                                 min(first + 8 * r, t.n - 1) * plain_stride(PASS));
            u[step][r / 2][r % 2] = to_float16s(feature(x.x, o.x, g.x), feature(x.y, o.y, g.y));
            u[step][r / 2][2 + r % 2] = to_float16s(feature(x.z, o.z, g.z), feature(x.w, o.w, g.w));
        }
        UNROLL
        for (uint32_t i = 0; i < 8; i++)
            u[step][i / 4][i % 4] = settled(u[step][i / 4][i % 4]);
    }
}

template <uint32_t SIZE>
FUNCTION void start_copy(uint4 *to, const uint4 *from)
{
    UNROLL
    for (uint32_t i = 0; i < SIZE; i += BAND_ROWS)
        if (i + THREAD < SIZE)
            __pipeline_memcpy_async(to + i + THREAD, from + i + THREAD, sizeof *to);
    __pipeline_commit();
}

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

/* Shifts in a bit that is set if `upper` is below `bound`. */
FUNCTION uint32_t mark(uint32_t behind, float upper, float bound)
{
    return __funnelshift_l(__float_as_uint(upper - bound), behind, 1);
}

/* Writes the words of an odd chunk and the one before it. */
FUNCTION void put_words(CONTEXT, uint32_t first, uint32_t c, const uint32_t behind[4],
                        float highest[4])
{
    uint32_t *words = AREA(uint32_t, words) + c / 2 * 4 + THREAD % 4;
    UNROLL
    for (uint32_t r = 0; r < 4; r++) {
        const uint32_t key = __half_as_ushort(__float2half_ru(highest[r]));
        if (first + 8 * r < t.n)
            words[(first + 8 * r) * (padded_components(t.k) / 16)] =
                key << 16 | __brev(~behind[r]) >> 16;
        highest[r] = NAN;
    }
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
    for (uint32_t i = THREAD; t.members && i < t.k * BAND_WORDS / 4; i += BAND_ROWS)
        AREA(uint4, members)[(uint64_t)BLOCK * t.k * BAND_WORDS / 4 + i] = {0, 0, 0, 0};
    uint32_t u[STEPS][2][4], behind[4] = {0};
    load_features<STEPS>(PASS, first, u);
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
                bound[r] = fmaxf(bound[r], fmaf(mine[r][j], (float)SLOPE, -gaps[j]));
            }
            bound[r] = fmaxf(bound[r], __shfl_xor_sync(ALL_LANES, bound[r], 1));
            bound[r] = fmaxf(bound[r], __shfl_xor_sync(ALL_LANES, bound[r], 2));
        }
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
    UNROLL
    for (uint32_t r = 0; r < 4; r++)
        if (THREAD % 4 == 0 && first + 8 * r < t.n)
            AREA(float, peaks)[first + 8 * r] = bound[r];
}

#endif
