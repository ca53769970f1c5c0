/* What bound_scores does, with the products of warpgroup.cuh. Narrower rows have too few products
 * to gain from them, and wider ones too many features for the registers. */
#ifndef BMX_CUDA_BOUND_IN_TURNS_CUH
#define BMX_CUDA_BOUND_IN_TURNS_CUH

#include "backend/cuda/expansion.cuh"

constexpr uint32_t WARPGROUP_COLUMNS = 128;
constexpr uint32_t GROUP_SIZE = 2 * chunk_size(WARPGROUP_COLUMNS);

static __global__ __launch_bounds__(BAND_ROWS, 1) void bound_by_warpgroups(ARGUMENTS)
{
    constexpr uint32_t STEPS = WARPGROUP_COLUMNS / 16;
    const uint32_t first = BLOCK * BAND_ROWS + WARP * 32 + LANE / 4;
    const auto groups =
        begin_turns<1, GROUP_SIZE>(padded_components(t.k) / GROUP, [&](uint32_t group, uint32_t) {
            return AREA(uint4, coefficients) + (uint64_t)group * GROUP_SIZE;
        });
    clear_members(PASS);
    uint32_t u[STEPS][2][4], squares[STEPS][2][4];
    float unused[4] = {0};
    load_features<STEPS>(PASS, first, MAX_FEATURE, u, unused);
    UNROLL
    for (uint32_t i = 0; i < 8 * STEPS; i++)
        squares[i / 8][i / 4 % 2][i % 4] = settled(square_halves(u[i / 8][i / 4 % 2][i % 4], 0));
    prefetch_next_band(PASS);
    float upper[2][2][4][4] = {}, bound[4] = {-FLT_MAX, -FLT_MAX, -FLT_MAX, -FLT_MAX};

    const auto multiply = [&](uint64_t b) {
        UNROLL
        for (uint32_t i = 0; i < 4 * STEPS; i++) {
            const uint32_t step = i / 4, quadratic = i / 2 % 2, half = i % 2;
            start_product(upper[0][half], upper[1][half], (quadratic ? squares : u)[step][half],
                          b + step * BAND_ROWS + 16 * quadratic, i >= 2);
        }
    };
    const auto use = [&](uint32_t group) {
        pin<64>(&upper[0][0][0][0]);
        const float *tails =
            (const float *)(groups.stage(group) + STEPS * BAND_ROWS) + LANE % 4 * 8;
        const auto mine = [&](uint32_t r, uint32_t j) -> float & {
            return upper[j / 8][r / 2][j % 8 / 2][r % 2 * 2 + j % 2];
        };
        float highest[4] = {NAN, NAN, NAN, NAN};
        UNROLL
        for (uint32_t j = 0; j < 16; j += 4) {
            float constants[4], gaps[4];
            split(constants, QUAD(tails + j / 8 * 2 * CHUNK + j % 8));
            split(gaps, QUAD(tails + (j / 8 * 2 + 1) * CHUNK + j % 8));
            UNROLL
            for (uint32_t i = 0; i < 16; i++) {
                const float value = mine(i % 4, j + i / 4) += constants[i / 4];
                bound[i % 4] =
                    fmaxf(bound[i % 4], fmaf(value, (float)slope(WARPGROUP_COLUMNS), -gaps[i / 4]));
                highest[i % 4] = fmaxf(highest[i % 4], value);
            }
        }
        share_bounds(bound);
        uint32_t behind[4] = {0};
        UNROLL
        for (uint32_t i = 0; i < 64; i++)
            behind[i % 4] = mark(behind[i % 4], mine(i % 4, i / 4), bound[i % 4]);
        put_words(PASS, first, 2 * group + 1, behind, highest);
        pin<64>(&upper[0][0][0][0]);
    };
    groups.take(32, multiply, use);
    put_bounds(PASS, AREA(float, peaks), first, bound);
}

#endif
