/* Bounds on every score of a diagonal mixture, from the expanded form in float16.
 *
 * Take a component's whitened coordinates about the mixture's origin: a for the row and b for the
 * mean. Half the squared distance is h = a.a / 2 - a.b + b.b / 2. With e float16's unit roundoff,
 * each quadratic term is rounded four times and each linear term twice, so they err by at most
 * 2e (a.a + |a| |b|). As |a| <= |b| + sqrt(2h) and 6 |b| sqrt(2h) <= 1.5 b.b + 12 h, that is at
 * most 5.5e b.b + 16e h: a constant of the component and a multiple of h. Folding both into the
 * coefficients makes the product an upper bound, and the lower bound a linear function of it. */
#ifndef BMX_CUDA_EXPANSION_CUH
#define BMX_CUDA_EXPANSION_CUH

#include "backend/cuda/features.cuh"
#include "backend/cuda/warpgroup.cuh"

constexpr float MAX_FEATURE = 128;    /* a row past this has every component as a candidate */
constexpr double UNDERFLOW = 0x1p-25; /* the error of a float16 too small to be normal */

/* The multiple of h, and the slope of the lower bound. */
static __host__ __device__ constexpr double relative(uint32_t padded)
{
    return 16 * roundoff(padded);
}

static __host__ __device__ constexpr double slope(uint32_t padded)
{
    return (1 + relative(padded)) / (1 - relative(padded));
}

/* Wide spherical rows have one scale, so that their squares can be summed beforehand. The next
 * columns' linear terms then take the quadratic terms' place. */
static __host__ __device__ bool is_ball(const bmx_task &t)
{
    return t.pairs_in_float64 && t.diagonal_step == 0;
}

/* A chunk has four tiles of operands for each step, and then a tail of other terms. Warpgroups take
 * a GROUP at a time, so for them its two chunks' tiles are side by side, and the tails follow. */
FUNCTION uint4 *operands_of(CONTEXT, uint32_t chunk, uint32_t step)
{
    const uint32_t odd = t.by_warpgroups ? chunk % 2 : 0;
    return AREA(uint4, coefficients) + (uint64_t)(chunk - odd) * chunk_size(t.padded) +
           ((step << t.by_warpgroups) + odd) * 4 * 32;
}

FUNCTION float *tail_of(CONTEXT, uint32_t chunk)
{
    const uint32_t size = chunk_size(t.padded), tail = size - t.padded / 4 * CHUNK;
    const uint32_t last = chunk | t.by_warpgroups;
    return (float *)(AREA(uint4, coefficients) + (uint64_t)(last + 1) * size -
                     (last + 1 - chunk) * tail);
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
    return {a * b / (1 + relative(t.padded)), -a * a / (2 + 2 * relative(t.padded)), b};
}

/* One warp writes one component's coefficients; one that float16 cannot hold is a candidate for
 * every row. Components are placed so that each thread of bound_scores gets eight in a row from a
 * chunk, and the next eight from the next. */
KERNEL expand_components(ARGUMENTS)
{
    const uint32_t j = BLOCK * BMX_WARPS + THREAD / 32, lane = THREAD % 32;
    const uint32_t owner = j % GROUP / 16, tile = j % 8 / 2, tile_column = 2 * owner + j % 2;
    const uint32_t chunk = j / GROUP * 2 + j % 16 / 8;

    double b2 = 0, sizes = 0, largest = 0;
    for (uint32_t column = lane; column < t.d; column += 32) {
        const column_terms c = expand_column(PASS, j, column);
        b2 += c.b * c.b;
        sizes += fabs(c.linear) - c.quadratic;
        largest = fmax(largest, fmax(fabs(c.linear), -c.quadratic));
    }
    b2 = sum_over_lanes<32>(b2);
    sizes = sum_over_lanes<32>(sizes);
    /* Wide rows' products are scaled afterwards, so their coefficients can be divided to fit. */
    const int excess = largest < MAX_HALF || !t.pairs_in_float64 ? 0 : ilogb(largest) - 14;
    const double multiplier = ldexp(1.0, min(warp_max(excess), 40));
    const bool fits =
        __all_sync(ALL_LANES, largest < MAX_HALF * multiplier && isfinite(sizes + b2));

    for (uint32_t quad = lane; quad < t.padded / 4; quad += 32) {
        column_terms c[4];
        UNROLL
        for (uint32_t i = 0; i < 4; i++) {
            c[i] = expand_column(PASS, fits ? j : t.k, 4 * quad + i);
            c[i].linear /= multiplier;
            c[i].quadratic /= multiplier;
        }
        const uint32_t step = quad / 4, ball = is_ball(t);
        uint4 *operands = operands_of(PASS, chunk, step >> ball) + tile * 32;
        const auto put = [&](uint32_t matrix, double low, double high) {
            operand_word(t, operands, 4 * tile_column + quad % 4, matrix) = to_float16s(low, high);
        };
        put(2 * (step & ball), c[0].linear, c[1].linear);
        put(2 * (step & ball) + 1, c[2].linear, c[3].linear);
        if (!ball) {
            put(2, c[0].quadratic, c[1].quadratic);
            put(3, c[2].quadratic, c[3].quadratic);
        }
    }
    if (lane > 0)
        return;
    const double constant = j < t.k ? AREA(float, constants)[j] : -INFINITY;
    const double cut = j < t.k ? AREA(float, cuts)[j] : 0;
    const double error = 5.5 * roundoff(t.padded) * b2 + 0x1p-14 * (fabs(constant) + cut + 64) +
                         2 * UNDERFLOW * sizes +
                         multiplier * UNDERFLOW * t.d * MAX_FEATURE * (MAX_FEATURE + 1);
    const bool absent = constant == -INFINITY;
    float *tail = tail_of(PASS, chunk) + 8 * owner + j % 8;
    if (t.pairs_in_float64) {
        tail[2 * CHUNK] = multiplier;
        tail[3 * CHUNK] = expand_column(PASS, fits ? j : t.k, 0).quadratic;
    }
    tail[0] = absent ? -INFINITY
              : fits ? constant + cut + (error - b2 / 2) / (1 + relative(t.padded))
                     : INFINITY;
    tail[CHUNK] = absent || !fits ? INFINITY
                                  : slope(t.padded) * (constant + cut) - constant +
                                        2 * error / (1 - relative(t.padded));
}

/* Shifts in a bit that is set if `upper` is below `bound`. */
FUNCTION uint32_t mark(uint32_t behind, float upper, float bound)
{
    return __funnelshift_l(__float_as_uint(upper - bound), behind, 1);
}

/* Gives the four threads that share these rows the best of their lower bounds. */
FUNCTION void share_bounds(float bound[4])
{
    UNROLL
    for (uint32_t i = 0; i < 8; i++)
        bound[i % 4] = fmaxf(bound[i % 4], __shfl_xor_sync(ALL_LANES, bound[i % 4], 1 + i / 4));
}

FUNCTION void put_bounds(CONTEXT, float *to, uint32_t first, const float bound[4])
{
    UNROLL
    for (uint32_t r = 0; r < 4; r++)
        if (THREAD % 4 == 0 && first + 8 * r < t.n)
            to[first + 8 * r] = bound[r];
}

/* Writes the words of an odd chunk and the one before it. */
FUNCTION void put_words(CONTEXT, uint32_t first, uint32_t c, const uint32_t behind[4],
                        float highest[4])
{
    const uint64_t pitch = padded_components(t.k) / 16;
    uint32_t *words = AREA(uint32_t, words) + first * pitch + (c / 2 * 4 + THREAD % 4);
    uint32_t own[4];
    UNROLL
    for (uint32_t r = 0; r < 4; r++) {
        own[r] = __half_as_ushort(__float2half_ru(highest[r])) << 16 | __brev(~behind[r]) >> 16;
        highest[r] = NAN;
    }
    /* Or the compiler works out each row's word in its own branch, one after another. */
    pin<4>(own);
    UNROLL
    for (uint32_t r = 0; r < 4; r++)
        if (first + 8 * r < t.n)
            words[8 * r * pitch] = own[r];
}

/* For the band of the same number as the block. */
FUNCTION void clear_members(CONTEXT)
{
    for (uint32_t i = THREAD; t.members && i < t.k * BAND_WORDS / 4; i += blockDim.x)
        AREA(uint4, members)[(uint64_t)BLOCK * t.k * BAND_WORDS / 4 + i] = {0, 0, 0, 0};
}

static void lay_out_expansion(bmx_task *t, size_t *used, bool with_members)
{
    const size_t k = padded_components(t->k);
    t->scaling = bmx_gpu_place(used, 2 * t->padded * sizeof(float));
    t->coefficients = bmx_gpu_place(used, k / CHUNK * chunk_size(t->padded) * sizeof(uint4));
    t->words = bmx_gpu_place(used, t->pitch * k / 16 * sizeof(uint32_t));
    t->far_peaks = bmx_gpu_place(used, t->pitch * sizeof(double));
    if (with_members)
        t->members = bmx_gpu_place(used, bmx_ceil_div(t->pitch, BAND_ROWS) * t->k * BAND_ROWS / 8);
}

#endif
