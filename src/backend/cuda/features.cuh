/* Rows as the tensor cores take them: u = (x - origin) scale, in float16. */
#ifndef BMX_CUDA_FEATURES_CUH
#define BMX_CUDA_FEATURES_CUH

#include "backend/cuda/screen.cuh"

constexpr float FEATURE_SCALE = 2; /* u for one deviation of the whole mixture */
constexpr double MAX_HALF = 65000;

/* An eighth more than float16's unit roundoff, for the float32 roundings before and within the
 * tensor cores; and more for the longer sums of wide rows. */
static __host__ __device__ constexpr double roundoff(uint32_t padded)
{
    return (1.125 + (padded > MAX_COLUMNS ? padded / 32768.0 : 0)) / 2048;
}

/* A factor's diagonal entry, and that times the mean. */
struct column_model {
    double scale, shift;
};

/* The square of component j's factor that has this row and column. */
FUNCTION const float *square_at(CONTEXT, uint32_t j, uint32_t row, uint32_t column)
{
    const uint32_t down = row / BMX_PANEL;
    return (const float *)squares_of(PASS, j) +
           (down * (down + 1) / 2 + column / BMX_PANEL) * BMX_SQUARE;
}

FUNCTION column_model read_column(CONTEXT, uint32_t j, uint32_t column)
{
    if (t.pairs_in_float64) {
        const double scale = AREA(
            double,
            exact)[(uint64_t)t.k * t.d + (uint64_t)j * t.factor_step + column * t.diagonal_step];
        return {scale, scale * AREA(double, exact)[(uint64_t)j * t.d + column]};
    }
    if (t.triangular) {
        const float *square = square_at(PASS, j, column, column);
        const double scale = square[column % BMX_PANEL * (BMX_PANEL + 1)];
        return {scale, scale * square[BMX_SQUARE_MEANS + column % BMX_PANEL]};
    }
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

/* A row's features in the four columns from `column`, as two pairs. One past `most` is NaN, which
 * spreads through the product, and no comparison then rules a component out. Adds to `square`. */
FUNCTION uint2 read_features(CONTEXT, uint32_t row, uint32_t column, float most, float *square)
{
    float x[4], origin[4], scale[4];
    split(origin, QUAD(AREA(float, scaling) + column));
    split(scale, QUAD(AREA(float, scaling) + t.padded + column));
    split(x, QUAD(plain_rows(PASS) + min(column, t.width - 4) +
                  min(row, t.n - 1) * plain_stride(PASS)));
    UNROLL
    for (uint32_t c = 0; c < 4; c++) {
        const float u = (x[c] - origin[c]) * scale[c];
        x[c] = fabsf(u) <= most ? u : NAN;
        *square = fmaf(u, u, *square);
    }
    return {to_float16s(x[0], x[1]), to_float16s(x[2], x[3])};
}

/* A thread's four rows are 8 apart. Any order of columns does, if the coefficients have it too.
 * `squares` gets the thread's part of their squared lengths. */
template <uint32_t STEPS>
FUNCTION void load_features(CONTEXT, uint32_t first, float most, uint32_t u[STEPS][2][4],
                            float squares[4])
{
    UNROLL
    for (uint32_t step = 0; step < STEPS; step++) {
        UNROLL
        for (uint32_t r = 0; r < 4; r++) {
            const uint2 pairs =
                read_features(PASS, first + 8 * r, 16 * step + THREAD % 4 * 4, most, squares + r);
            u[step][r / 2][r % 2] = pairs.x;
            u[step][r / 2][2 + r % 2] = pairs.y;
        }
        UNROLL
        for (uint32_t i = 0; i < 8; i++)
            u[step][i / 4][i % 4] = settled(u[step][i / 4][i % 4]);
    }
}

/* For a kernel with one block on each multiprocessor: the band that is likely to start next. */
FUNCTION void prefetch_next_band(CONTEXT)
{
    uint32_t multiprocessors;
    asm("mov.u32 %0, %%nsmid;" : "=r"(multiprocessors));
    prefetch_row(PASS, min((BLOCK + multiprocessors) * BAND_ROWS + THREAD, t.n - 1));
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

#endif
