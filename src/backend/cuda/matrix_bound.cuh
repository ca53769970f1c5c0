/* Bounds on every score of a mixture with triangular factors.
 *
 * The whitened row is z = A u + b, for A the factor over the features' scales. In float16, with
 * unit roundoff e, A u errs by at most 2e |A| |u| in each entry. So |z| is known to within 2e N
 * |u|, for N any bound on the spectral norm of |A|, and that bounds the score on both sides. The
 * upper bounds, raised by their cuts, fill the table of scores until the candidates' own scores
 * replace them. */
#ifndef BMX_CUDA_MATRIX_BOUND_CUH
#define BMX_CUDA_MATRIX_BOUND_CUH

#include "backend/cuda/features.cuh"
#include "backend/cuda/warpgroup.cuh"

constexpr uint32_t MAX_SIDE = BMX_THREADS / BMX_PANEL; /* squares across a factor */
constexpr uint32_t BLOCK_COMPONENTS = 128, MOST_STAGED = 4;
constexpr float SCORE_MARGIN = 0.125;    /* nats, and */
constexpr float LENGTH_MARGIN = 0x1p-14; /* a fraction of |z|, for float32's roundings */

/* After a component's squares of A and its b, which are both multiplied by a power of two. */
struct alignas(16) matrix_terms {
    float inverse;       /* of that power */
    float slope, offset; /* |z| errs by at most slope |u| + offset */
    float constant, cut;
};

/* A warpgroup's product takes a strip of four squares, one above another, so for those the squares
 * are stored by strips, with zeros above the diagonal. The upper half of A has four strips. */
constexpr uint32_t MIN_WARPGROUP_SIDE = 6; /* a smaller factor would be mostly those zeros */

static __host__ __device__ constexpr uint32_t square_count(uint32_t side, bool by_strips)
{
    return by_strips ? 4 * (4 + side) : side * (side + 1) / 2;
}

/* A component's coefficients, in 16-byte units. They fill whole lines of shared memory. */
static __host__ __device__ constexpr uint32_t matrix_size(uint32_t side, bool by_strips)
{
    const uint32_t tail = side * 4 + sizeof(matrix_terms) / sizeof(uint4);
    return square_count(side, by_strips) * 32 + (tail + 7) / 8 * 8;
}

/* One block writes one component's coefficients. A thread first takes a row and a column of A. */
KERNEL scale_matrices(ARGUMENTS)
{
    SHARED double room[BMX_THREADS], inverses[BMX_THREADS], offsets[BMX_THREADS],
        sums[2][BMX_THREADS];
    const uint32_t side = t.padded / BMX_PANEL, own = THREAD, j = BLOCK;
    const auto factor = [&](uint32_t row, uint32_t c) -> double {
        return square_at(PASS, j, row, c)[c % BMX_PANEL * BMX_PANEL + row % BMX_PANEL];
    };
    const bool present = own < t.d;
    const double scale = present ? AREA(float, scaling)[t.padded + own] : 0;
    inverses[own] = present ? 1 / scale : 0;
    offsets[own] = present ? (double)AREA(float, scaling)[own] -
                                 square_at(PASS, j, own, own)[BMX_SQUARE_MEANS + own % BMX_PANEL]
                           : 0;
    BARRIER();
    double bias = present ? square_at(PASS, j, own, 0)[BMX_SQUARE_BIAS + own % BMX_PANEL] : 0;
    double along = 0, down = 0, squares = 0;
    for (uint32_t i = 0; present && i <= own; i++) {
        const double entry = factor(own, i) * inverses[i];
        along += fabs(entry);
        squares += entry * entry;
        bias += factor(own, i) * offsets[i];
    }
    for (uint32_t i = own; i < t.d; i++)
        down += fabs(factor(i, own) * inverses[own]);
    sums[0][own] = along;
    sums[1][own] = down;
    squares = fold(room, squares, 1);
    const double mean_square = fold(room, offsets[own] * scale * offsets[own] * scale, 1);
    for (uint32_t i = 0; i < BMX_THREADS; i++) {
        along = fmax(along, sums[0][i]);
        down = fmax(down, sums[1][i]);
    }
    const double norm = sqrt(fmin(squares, along * down)), power = ldexp(1.0, 13 - ilogb(norm));

    uint4 *to = AREA(uint4, coefficients) + (uint64_t)j * matrix_size(side, t.by_warpgroups);
    for (uint32_t i = 0; i < square_count(side, t.by_warpgroups); i++, to += 32) {
        uint32_t line = t.by_warpgroups ? (i < 16 ? 0 : 4) + i % 4 : 0;
        uint32_t across = t.by_warpgroups ? i / 4 - line / 4 * 4 : i;
        while (!t.by_warpgroups && across > line)
            across -= ++line;
        const uint32_t row = line * BMX_PANEL + own % 4 / 2 * 8 + own / 16;
        const uint32_t c = across * BMX_PANEL + own / 4 % 4 * 4 + own % 2 * 2;
        operand_word(t, to, own / 4, own % 4) =
            across > line || line >= side
                ? 0
                : to_float16s(factor(row, c) * inverses[c] * power,
                              factor(row, c + 1) * inverses[c + 1] * power);
    }
    if (own < t.padded)
        ((float *)to)[own / 16 * 16 + own % 8 / 2 * 4 + own % 16 / 8 * 2 + own % 2] = bias * power;
    matrix_terms *terms = (matrix_terms *)(to + 4 * side);
    /* The bounding kernels copy the padding too. */
    if (own <
        matrix_size(side, t.by_warpgroups) - square_count(side, t.by_warpgroups) * 32 - 4 * side)
        ((uint4 *)terms)[own] = {};
    __syncwarp();
    /* The offset is for b and the float32 factor, whose errors grow with the mean's features. */
    if (own == 0)
        *terms = {(float)(1 / power), (float)(2 * roundoff(t.padded) * norm),
                  (float)(0x1p-17 * norm * (sqrt(mean_square) + 1)), constant_of(PASS, j),
                  AREA(float, cuts)[min(j, t.k - 1)]};
}

/* From the squared length of z, times its power of two, writes an upper bound on the row's score
 * and raises its lower bound. A NaN leaves the constant as the upper bound. */
FUNCTION void bound_pair(CONTEXT, uint32_t row, uint32_t j, float square, float row_length,
                         const uint4 *after_b, float *bound)
{
    const matrix_terms terms = *(const matrix_terms *)after_b;
    const float length = quick_sqrt(square) * terms.inverse;
    const float error = fmaf(length, LENGTH_MARGIN, fmaf(terms.slope, row_length, terms.offset));
    const float least = fmaxf(length - error, 0), most = length + error;
    *bound = fmaxf(*bound, fmaf(-0.5f * most, most, terms.constant - SCORE_MARGIN));
    if (row < t.pitch)
        SCORE(j) = fmaf(-0.5f * least, least, terms.constant + terms.cut + SCORE_MARGIN);
}

/* A block takes a band and the components from `base` to `end`. A thread holds part of four rows'
 * features, and ends with the bounds of one of those rows. */
template <uint32_t SIDE>
struct matrix_band {
    uint32_t base, end, row;
    uint32_t u[SIDE][2][4];
    float row_length, bound = -FLT_MAX;

    __device__ matrix_band(const bmx_task t)
    {
        const uint32_t groups = ceil_div(t.k, BLOCK_COMPONENTS);
        base = BLOCK % groups * BLOCK_COMPONENTS;
        end = min(base + BLOCK_COMPONENTS, t.k);
        row = BLOCK / groups * BAND_ROWS + WARP * 32 + LANE / 4 + LANE % 4 * 8;
    }

    __device__ void load(CONTEXT)
    {
        float squares[4] = {0};
        load_features<SIDE>(PASS, row - LANE % 4 * 8, MAX_HALF, u, squares);
        reduce_scatter<4, 2, 1>(squares);
        row_length = sqrtf(squares[0]);
    }

    __device__ void put_bound(CONTEXT) const
    {
        if (row < t.n)
            AREA(float, lows)[(uint64_t)(base / BLOCK_COMPONENTS) * t.pitch + row] = bound;
    }
};

/* The squared length of z, times its power of two, for the thread's row of the warp's 32. */
template <uint32_t SIDE>
FUNCTION float whitened_square(const uint32_t u[SIDE][2][4], const uint4 *matrix)
{
    const real4 *biases = (const real4 *)(matrix + SIDE * (SIDE + 1) / 2 * 32) + LANE % 4;
    float squares[4] = {0};
    UNROLL
    for (uint32_t down = 0; down < SIDE; down++) {
        float z[2][2][4], bias[4];
        split(bias, biases[4 * down]);
        UNROLL
        for (uint32_t i = 0; i < 16; i++)
            z[i / 8][i / 4 % 2][i % 4] = bias[i / 4 % 2 * 2 + i % 2];
        UNROLL
        for (uint32_t across = 0; across <= down; across++) {
            const uint4 b = matrix[(down * (down + 1) / 2 + across) * 32 + LANE];
            multiply_tile(z[0][0], u[across][0], b.x, b.y);
            multiply_tile(z[1][0], u[across][1], b.x, b.y);
            multiply_tile(z[0][1], u[across][0], b.z, b.w);
            multiply_tile(z[1][1], u[across][1], b.z, b.w);
        }
        UNROLL
        for (uint32_t i = 0; i < 16; i++) {
            const float value = z[i / 8][i / 4 % 2][i % 4];
            squares[i / 8 * 2 + i % 4 / 2] = fmaf(value, value, squares[i / 8 * 2 + i % 4 / 2]);
        }
    }
    reduce_scatter<4, 2, 1>(squares);
    return squares[0];
}

template <uint32_t SIDE>
static __global__ __launch_bounds__(BAND_ROWS, 2) void bound_matrix_scores(ARGUMENTS)
{
    constexpr uint32_t STAGED = SIDE <= 4 ? MOST_STAGED : 1, SIZE = matrix_size(SIDE, false);
    SHARED uint4 stages[2][STAGED * SIZE];
    const uint4 *coefficients = AREA(uint4, coefficients);
    matrix_band<SIDE> band(t);
    start_copy<STAGED * SIZE>(stages[0], coefficients + (uint64_t)band.base * SIZE);
    band.load(PASS);
    for (uint32_t j = band.base; j < band.end; j++) {
        if (j % STAGED == 0) {
            __pipeline_wait_prior(0);
            BARRIER();
            if (j + STAGED < band.end)
                start_copy<STAGED * SIZE>(stages[(j / STAGED + 1) % 2],
                                          coefficients + (uint64_t)(j + STAGED) * SIZE);
        }
        const uint4 *matrix = stages[j / STAGED % 2] + j % STAGED * SIZE;
        bound_pair(PASS, band.row, j, whitened_square<SIDE>(band.u, matrix), band.row_length,
                   matrix + square_count(SIDE, false) * 32 + 4 * SIDE, &band.bound);
    }
    band.put_bound(PASS);
}

template <uint32_t SIDE>
static __global__ __launch_bounds__(BAND_ROWS, 1) void bound_matrices_by_warpgroups(ARGUMENTS)
{
    constexpr uint32_t SIZE = matrix_size(SIDE, true);
    matrix_band<SIDE> band(t);
    const auto components = begin_turns<1, SIZE>(band.end - band.base, [&](uint32_t c, uint32_t) {
        return AREA(uint4, coefficients) + (uint64_t)(band.base + c) * SIZE;
    });
    band.load(PASS);

    float z[2][4][4][4] = {}; /* for each 16 rows, 16 tiles of 8 entries */
    const auto multiply = [&](uint64_t b) {
        UNROLL
        for (uint32_t i = 0; i < 2 * (4 + SIDE); i++) {
            const uint32_t strip = i / 2, lower = strip >= 4, across = strip - 4 * lower;
            start_product(z[i % 2][2 * lower], z[i % 2][2 * lower + 1], band.u[across][i % 2],
                          b + strip * 4 * 32, across > 0);
        }
    };
    components.take(16, multiply, [&](uint32_t c) {
        pin<128>(&z[0][0][0][0]);
        const uint4 *tail = components.stage(c) + square_count(SIDE, true) * 32;
        float squares[4] = {0}, bias[4];
        UNROLL
        for (uint32_t i = 0; i < 16 * SIDE; i++) {
            const uint32_t tile = i / 8, r = i / 2 % 4;
            if (i % 16 == 0)
                split(bias, ((const real4 *)tail)[i / 16 * 4 + LANE % 4]);
            const float value =
                z[r / 2][tile / 4][tile % 4][r % 2 * 2 + i % 2] + bias[tile % 2 * 2 + i % 2];
            squares[r] = fmaf(value, value, squares[r]);
        }
        reduce_scatter<4, 2, 1>(squares);
        bound_pair(PASS, band.row, band.base + c, squares[0], band.row_length, tail + 4 * SIDE,
                   &band.bound);
    });
    band.put_bound(PASS);
}

#endif
