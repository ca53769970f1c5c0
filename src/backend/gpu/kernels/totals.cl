/* From a batch's short sums to the totals of the pass. */

#define IN_FLIGHT 16

/* Block 0 takes the log-likelihood, and each of the others t.added values of the records. */
KERNEL add_partials(ARGUMENTS)
{
    SHARED precise room[BMX_THREADS];
    const uint32_t stride = BLOCK ? t.added : 1, step = BMX_THREADS / stride;
    const uint64_t size = (uint64_t)t.k * t.record;
    const uint64_t place =
        BLOCK ? 1 + (uint64_t)(BLOCK - 1) * stride + small_remainder(THREAD, stride) : 0;
    /* Threads past the end repeat the last value: if they skip the loop, PoCL 7 sums wrongly. */
    const uint32_t count = ceil_div(t.n, BLOCK ? t.segment : BMX_THREADS);
    precise sum = to_precise(0);
    for (uint32_t first = small_quotient(THREAD, stride); first < count;
         first += IN_FLIGHT * step) {
        precise terms[IN_FLIGHT];
        if (BLOCK == 0) {
            UNROLL
            for (uint32_t i = 0; i < IN_FLIGHT; i++)
                terms[i] = AREA(precise, likelihoods)[min(first + i * step, count - 1)];
        } else {
            GLOBAL const real *column = AREA(real, partials) + (min(place, size) - 1);
            UNROLL
            for (uint32_t i = 0; i < IN_FLIGHT; i++)
                terms[i] = to_precise(column[min(first + i * step, count - 1) * size]);
        }
        UNROLL
        for (uint32_t i = 0; i < IN_FLIGHT; i++)
            sum = first + i * step < count ? plus(sum, terms[i]) : sum;
    }
    sum = fold(room, sum, stride);
    GLOBAL precise *totals = AREA(precise, totals);
    if (THREAD < stride && place <= size)
        totals[place] = t.first_batch ? sum : plus(totals[place], sum);
}
