/* Counting a batch's candidates, so that the host can give up a screen that leaves too many. */
#ifndef BMX_CUDA_COUNT_CUH
#define BMX_CUDA_COUNT_CUH

#include "backend/cuda/pairs.cuh"

/* A thread takes a row. If each TOGETHER components have a lower bound in `lows`, it first puts
 * the highest in `peaks`. In a large batch, one block's count stands for several. */
template <uint32_t TOGETHER>
KERNEL count_candidates(ARGUMENTS)
{
    const uint32_t row = BLOCK * BMX_THREADS + THREAD;
    const uint32_t step = gridDim.x >= 256 ? 8 : 1, k = BLOCK % step ? 0 : t.k;
    uint32_t count = 0;
    if (row < t.n) {
        float bound = t.lows ? -FLT_MAX : AREA(float, peaks)[row];
        for (uint32_t group = 0; t.lows && group < ceil_div(t.k, TOGETHER); group++)
            bound = fmaxf(bound, AREA(float, lows)[(uint64_t)group * t.pitch + row]);
        AREA(float, peaks)[row] = bound;
        UNROLL_BY(8)
        for (uint32_t j = 0; !t.words && j < k; j++)
            count += SCORE(j) >= bound;
        UNROLL_BY(4)
        for (uint32_t j = 0; t.words && j < k; j += 32)
            count += __popc(live_candidates(PASS, row, j, bound));
    } else {
        AREA(float, peaks)[row] = 0; /* whole quads are read */
    }
    count = warp_sum(count);
    if (LANE == 0 && count)
        atomicAdd(AREA(unsigned long long, pairs), (unsigned long long)step * count);
}

#endif
