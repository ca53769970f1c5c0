/* Scoring full covariances on Hopper's float64 tensor cores. They match its float32 units' peak,
 * and come far nearer to it, as one instruction does the work of 32. For float32 rows x - mean is
 * still taken in float32, and everything after it is more exact than score.cl's version. */
#ifndef BMX_CUDA_HOPPER_CUH
#define BMX_CUDA_HOPPER_CUH

#include <cuda_pipeline_primitives.h>

#include "backend/cuda/float64_tiles.cuh"

constexpr uint32_t STRIPS = BMX_THREADS / 16; /* of 16 rows, of which a thread has two neighbours */

/* Adds eight columns of a square, times x - mean, to the halves of z from FIRST_HALF on. */
template <uint32_t FIRST_HALF>
FUNCTION void multiply_half(double z[STRIPS][2][4], const real4 *panel, const real *square,
                            uint32_t half)
{
    const uint32_t line = LANE / 4, column = 8 * half + LANE % 4 * 2;
    const real2 mean = *(const real2 *)(square + BMX_SQUARE_MEANS + column);
    const real *x = (const real *)(panel + 2 * line * PANEL_PITCH) + column;
    double factor[2][2];
    UNROLL
    for (uint32_t i = 2 * FIRST_HALF; i < 4; i++)
        factor[i / 2][i % 2] = ENLARGED * square[(column + i % 2) * BMX_PANEL + i / 2 * 8 + line];
    UNROLL
    for (uint32_t strip = 0; strip < STRIPS; strip++) {
        const real2 even = *(const real2 *)(x + 16 * strip * 4 * PANEL_PITCH);
        const real2 odd = *(const real2 *)(x + (16 * strip + 1) * 4 * PANEL_PITCH);
        const double e[4] = {shrunk(even.x - mean.x), shrunk(odd.x - mean.x),
                             shrunk(even.y - mean.y), shrunk(odd.y - mean.y)};
        UNROLL
        for (uint32_t h = FIRST_HALF; h < 2; h++)
            multiply_tile(z[strip][h], e, factor[h]);
    }
}

FUNCTION void start_quad(real4 *to, const void *from)
{
    UNROLL
    for (uint32_t i = 0; i < sizeof(real4); i += 16)
        __pipeline_memcpy_async((char *)to + i, (const char *)from + i, 16);
}

/* What load_square() does, but in the background. */
FUNCTION void start_square(CONTEXT, real4 *panel, real4 *square, const real4 *from, uint32_t first,
                           uint32_t across)
{
    const uint32_t quad = THREAD % PANEL_QUADS;
    const real *x = plain_rows(PASS) + min(across * BMX_PANEL + 4 * quad, t.width - 4);
    UNROLL
    for (uint32_t i = 0; i < PANEL_QUADS; i++) {
        const uint32_t row = THREAD / PANEL_QUADS + 32 * i;
        start_quad(panel + row * PANEL_PITCH + quad,
                   x + min(first + row, t.n - 1) * plain_stride(PASS));
        if (32 * i + LANE < SQUARE_QUADS)
            start_quad(square + 32 * i + LANE, from + 32 * i + LANE);
    }
    __pipeline_commit();
}

FUNCTION void score_on_tensor_cores(CONTEXT, real4 *own_panel, real4 *own_square, uint32_t first,
                                    uint32_t j)
{
    /* In float32 there is room to load one square while multiplying another. */
    constexpr bool OVERLAPS = sizeof(real) == 4;
    SHARED real4 spare[OVERLAPS ? BMX_THREADS * PANEL_PITCH + BMX_WARPS * SQUARE_QUADS : 1];
    const uint32_t side = t.padded / BMX_PANEL;
    real4 *spare_square = spare + (OVERLAPS ? BMX_THREADS * PANEL_PITCH + WARP * SQUARE_QUADS : 0);
    const real4 *next = squares_of(PASS, j), *panel;
    const real *values;
    bool swapped = false;
    if (OVERLAPS)
        start_square(PASS, own_panel, own_square, next, first, 0);
    /* Of each four rows' sums, a quad of lanes ends with one each. */
    real q[STRIPS / 2] = {0};
    double z[STRIPS][2][4];
    for (uint32_t down = 0; down < side; down++) {
        for (uint32_t across = 0;; across++) {
            if (!OVERLAPS)
                load_square(PASS, own_panel, own_square, next, first, across, false);
            next += SQUARE_QUADS;
            panel = swapped ? spare : own_panel;
            values = (const real *)(swapped ? spare_square : own_square);
            if (OVERLAPS) {
                __pipeline_wait_prior(0);
                BARRIER();
                swapped = !swapped;
                if (across + 1 < side)
                    start_square(PASS, swapped ? spare : own_panel,
                                 swapped ? spare_square : own_square, next, first,
                                 across < down ? across + 1 : 0);
            }
            if (across == 0) {
                UNROLL
                for (uint32_t i = 0; i < 8 * STRIPS; i++)
                    z[i / 8][i / 4 % 2][i % 4] =
                        values[BMX_SQUARE_BIAS + i / 4 % 2 * 8 + LANE % 4 * 2 + i % 2];
            }
            multiply_half<0>(z, panel, values, 0);
            if (across == down)
                break;
            multiply_half<0>(z, panel, values, 1);
        }
        multiply_half<1>(z, panel, values, 1);
        UNROLL
        for (uint32_t pair = 0; pair < STRIPS / 2; pair++) {
            real sums[4];
            UNROLL
            for (uint32_t r = 0; r < 4; r++) {
                const double *low = z[2 * pair + r / 2][0] + r % 2 * 2;
                const double *high = z[2 * pair + r / 2][1] + r % 2 * 2;
                sums[r] = fma(low[0], low[0],
                              fma(low[1], low[1], fma(high[0], high[0], high[1] * high[1])));
            }
            const bool odd = LANE & 1, later = LANE & 2;
            const real near =
                (odd ? sums[1] : sums[0]) + __shfl_xor_sync(~0u, odd ? sums[0] : sums[1], 1);
            const real far =
                (odd ? sums[3] : sums[2]) + __shfl_xor_sync(~0u, odd ? sums[2] : sums[3], 1);
            q[pair] += (later ? far : near) + __shfl_xor_sync(~0u, later ? near : far, 2);
        }
    }
    const real constant_term = constant_of(PASS, j);
    const uint32_t row = first + LANE % 4 / 2 * 16 + LANE / 4 * 2 + LANE % 2;
    UNROLL
    for (uint32_t pair = 0; pair < STRIPS / 2; pair++)
        put_score(PASS, j, row + 32 * pair, constant_term, q[pair]);
}

#endif
