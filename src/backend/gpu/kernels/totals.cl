/* From a batch's short sums to the totals of the pass. */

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
         first += IN_FLIGHT_TERMS * step) {
        precise terms[IN_FLIGHT_TERMS];
        if (BLOCK == 0) {
            UNROLL
            for (uint32_t i = 0; i < IN_FLIGHT_TERMS; i++)
                terms[i] = AREA(precise, likelihoods)[min(first + i * step, count - 1)];
        } else {
            GLOBAL const real *column = AREA(real, partials) + (min(place, size) - 1);
            UNROLL
            for (uint32_t i = 0; i < IN_FLIGHT_TERMS; i++)
                terms[i] = to_precise(column[min(first + i * step, count - 1) * size]);
        }
        UNROLL
        for (uint32_t i = 0; i < IN_FLIGHT_TERMS; i++)
            sum = first + i * step < count ? plus(sum, terms[i]) : sum;
    }
    sum = fold(room, sum, stride);
    GLOBAL precise *totals = AREA(precise, totals);
    if (THREAD < stride && place <= size)
        totals[place] = t.first_batch ? sum : plus(totals[place], sum);
}

/* Tied components share their second moments, so the host gets only the sum of those. `pooled` has
 * the log-likelihood, then that sum as [tile][value], then [k][d + 1] first moments and counts.
 * The last k blocks each copy a component's. */
KERNEL pool_totals(ARGUMENTS)
{
    SHARED precise room[BMX_THREADS];
    GLOBAL const precise *records = AREA(precise, totals) + 1;
    GLOBAL precise *pooled = AREA(precise, pooled) + 1;
    const uint32_t seconds = BMX_MATRIX_FIRST * t.tiles, adding = seconds / BMX_POOLED;
    const uint32_t place =
        min(BLOCK, adding - 1) * BMX_POOLED + small_remainder(THREAD, BMX_POOLED);
    const uint32_t summed =
        place % BMX_MATRIX_FIRST * t.value_step + place / BMX_MATRIX_FIRST * t.tile_step;
    precise sum = to_precise(0);
    UNROLL_BY(8)
    for (uint32_t j = small_quotient(THREAD, BMX_POOLED); BLOCK < adding && j < t.k;
         j += BMX_THREADS / BMX_POOLED)
        sum = plus(sum, records[(uint64_t)j * t.record + summed]);
    sum = fold(room, sum, BMX_POOLED);
    if (BLOCK < adding && THREAD < BMX_POOLED)
        pooled[place] = sum;
    if (BLOCK == 0 && THREAD == 0)
        pooled[-1] = records[-1];
    const uint64_t j = BLOCK - adding;
    for (uint32_t a = THREAD; BLOCK >= adding && a <= t.d; a += BMX_THREADS) {
        const uint32_t down = a / BMX_MATRIX_TILE, value = BMX_MATRIX_FIRST + a % BMX_MATRIX_TILE;
        const uint32_t from =
            a < t.d ? value * t.value_step + down * (down + 1) / 2 * t.tile_step : t.record - 1;
        pooled[seconds + j * (t.d + 1) + a] = records[j * t.record + from];
    }
}
