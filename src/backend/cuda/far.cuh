/* Far rows, whose float32 scores are too coarse to tell their candidates apart.
 *
 * The other kernels mark such a row with a negative sum, which keeps it out of their statistics,
 * and leave its bound in `peaks`. These two score its candidates in float64, a warp to a pair. */
#ifndef BMX_CUDA_FAR_CUH
#define BMX_CUDA_FAR_CUH

#include "backend/cuda/pairs.cuh"

FUNCTION void mark_far(CONTEXT, uint32_t row)
{
    AREA(float, norms)[row] = -1;
    if (!t.exact)
        *AREA(uint32_t, alarm) = 1;
}

FUNCTION double score_in_float64(CONTEXT, uint32_t row, uint32_t j)
{
    const float *x = plain_rows(PASS) + row * plain_stride(PASS);
    const double *mean = AREA(double, exact) + (uint64_t)j * t.d;
    const double *factor = AREA(double, exact) + (uint64_t)t.k * t.d + (uint64_t)j * t.factor_step;
    double q = 0;
    for (uint32_t c = LANE; c < t.d; c += 32) {
        const double z = factor[c * t.diagonal_step] * (x[c] - mean[c]);
        q = fma(z, z, q);
    }
    return AREA(float, constants)[j] - sum_over_lanes<32>(q) / 2;
}

/* A warp takes 32 rows. */
KERNEL rank_far_rows(ARGUMENTS)
{
    const uint32_t own = BLOCK * BMX_THREADS + THREAD;
    uint32_t far = __ballot_sync(ALL_LANES, own < t.n && AREA(float, norms)[own] < 0);
    if (LANE == 0)
        AREA(uint32_t, far_rows)[own / 32] = far;
    for (; far; far &= far - 1) {
        const uint32_t row = own - LANE + __ffs(far) - 1;
        const float bound = AREA(float, peaks)[row];
        double peak = -DBL_MAX, sum = 0;
        uint32_t label = 0;
        for (uint32_t base = 0; base < t.k; base += ROUND)
            for_each_bit(live_candidates(PASS, row, base + 32 * LANE, bound), [&](uint32_t place) {
                const double score = score_in_float64(PASS, row, base + place);
                const double ratio = exp(-fabs(score - peak));
                sum = score > peak ? sum * ratio + 1 : sum + ratio;
                label = score > peak ? base + place : label;
                peak = fmax(peak, score);
            });
        __syncwarp();
        if (LANE == 0) {
            AREA(double, far_peaks)[row] = peak;
            AREA(float, peaks)[row] = (float)peak;
            AREA(float, norms)[row] = t.hard ? -1 : (float)-sum;
            if (t.labels)
                AREA(int64_t, labels)[row] = label;
        }
    }
}

/* Of the far rows among the 32 from `first`, those that component j may be responsible for. */
FUNCTION uint32_t far_members(CONTEXT, uint32_t first, uint32_t j)
{
    uint32_t members = 0;
    for (uint32_t far = AREA(uint32_t, far_rows)[first / 32]; far; far &= far - 1) {
        const uint32_t place = __ffs(far) - 1, row = first + place;
        const float peak = __double2float_rd(AREA(double, far_peaks)[row]);
        const bool member = t.hard ? AREA(int64_t, labels)[row] == j
                                   : live_candidates(PASS, row, j - j % 32, peak) >> j % 32 & 1;
        members |= (uint32_t)member << place;
    }
    return members;
}

/* A warp takes one component and one segment, and adds to the record that they have already. */
KERNEL sum_far_rows(ARGUMENTS)
{
    constexpr uint32_t EACH = MAX_COLUMNS / 32;
    const uint32_t groups = ceil_div(t.k, BMX_WARPS), segment = BLOCK / groups;
    const uint32_t j = BLOCK % groups * BMX_WARPS + WARP, end = min((segment + 1) * t.segment, t.n);
    const float *centre = AREA(float, centres) + j * t.padded;
    double count = 0, first[EACH] = {0}, second[EACH] = {0};
    for (uint32_t start = segment * t.segment; j < t.k && start < end; start += ROUND) {
        const uint32_t own = start + 32 * LANE;
        for_each_bit(own < end ? far_members(PASS, own, j) : 0, [&](uint32_t place) {
            const uint32_t row = start + place;
            const double gap = score_in_float64(PASS, row, j) - AREA(double, far_peaks)[row];
            const double resp = -AREA(float, norms)[row] * exp(gap);
            const float *x = plain_rows(PASS) + row * plain_stride(PASS);
            if (resp < t.least_resp)
                return;
            count += resp;
            UNROLL
            for (uint32_t i = 0; i < EACH; i++) {
                const uint32_t c = 32 * i + LANE;
                const double e = c < t.d ? (double)x[c] - centre[c] : 0;
                first[i] += resp * e;
                second[i] += resp * e * e;
            }
        });
    }
    if (!(count > 0))
        return;
    float *record = AREA(float, partials) + ((uint64_t)segment * t.k + j) * t.record;
    UNROLL
    for (uint32_t i = 0; i < EACH; i++) {
        const uint32_t c = 32 * i + LANE;
        const uint32_t place = c % BMX_DIAGONAL_TILE * t.tiles + c / BMX_DIAGONAL_TILE;
        if (c < t.d) {
            record[place] += (float)second[i];
            record[BMX_DIAGONAL_FIRST * t.tiles + place] += (float)first[i];
        }
    }
    if (LANE == 0)
        record[t.record - 1] += (float)count;
}

#endif
