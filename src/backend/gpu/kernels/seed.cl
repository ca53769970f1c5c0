/* Greedy k-means++. Each step measures its candidates, then keeps one and draws the next step's.
 * Step 0 has the first seed as every candidate. Steps alternate between two sets of arrays. */

#define CANDIDATES(step) (AREA(uint64_t, candidates) + (step) % 2 * (t.trials + 1))
#define DISTANCES(step, trial)                                                                     \
    (AREA(real, distances) + ((step) % 2 * t.trials + (uint64_t)(trial)) * t.pitch)

KERNEL seed_measure(ARGUMENTS)
{
    SHARED real tile[BMX_PANEL][BMX_THREADS + 1], seeds[BMX_PANEL][BMX_SEED_TRIALS];
    const uint32_t blocks = t.pitch / BMX_THREADS, block = BLOCK % blocks;
    const uint32_t base = BLOCK / blocks * BMX_SEED_TRIALS, first = block * BMX_THREADS;
    const uint32_t c = THREAD % BMX_PANEL, line = THREAD / BMX_PANEL, row = first + THREAD;
    const uint64_t candidate = CANDIDATES(t.step)[min(base + line, t.trials - 1)];
    real distance[BMX_SEED_TRIALS] = {0};

    for (uint32_t column = 0; column < t.d; column += BMX_PANEL) {
        const uint32_t mine = min(column + c, t.d - 1);
        real loaded[BMX_PANEL];
        UNROLL
        for (uint32_t i = 0; i < BMX_PANEL; i++)
            loaded[i] = element(PASS, min(first + line + i * BMX_SEED_TRIALS, t.n - 1), mine);
        seeds[c][line] = element(PASS, candidate, mine);
        UNROLL
        for (uint32_t i = 0; i < BMX_PANEL; i++)
            tile[c][line + i * BMX_SEED_TRIALS] = loaded[i];
        BARRIER();
        for (uint32_t i = 0; i < min(t.d - column, (uint32_t)BMX_PANEL); i++) {
            UNROLL
            for (uint32_t trial = 0; trial < BMX_SEED_TRIALS; trial++) {
                const real e = tile[i][THREAD] - seeds[i][trial];
                distance[trial] = fma(e, e, distance[trial]);
            }
        }
        BARRIER();
    }

    const real weight = row >= t.n ? 0 : t.weighted ? rounded(weights[row]) : 1;
    const real nearest =
        t.step ? DISTANCES(t.step - 1, CANDIDATES(t.step)[t.trials])[row] : (real)INFINITY;
    UNROLL
    for (uint32_t trial = 0; trial < BMX_SEED_TRIALS; trial++) {
        const real mass = weight > 0 ? fmin(nearest, weight * distance[trial]) : 0;
        tile[trial][THREAD] = mass;
        if (base + trial < t.trials)
            DISTANCES(t.step, base + trial)[row] = mass;
    }
    BARRIER();
    if (THREAD < BMX_SEED_TRIALS && base + THREAD < t.trials) {
        real sum = 0;
        for (uint32_t i = 0; i < BMX_THREADS; i++)
            sum += tile[THREAD][i];
        AREA(real, masses)[(base + THREAD) * blocks + block] = sum;
    }
}

/* Of the block's masses, the first whose running sum exceeds the target, which loses the sum of
 * those before. If rounding lets none exceed it, the last that is positive. */
FUNCTION uint32_t pick(LOCAL real *room, real mass, real *target)
{
    BARRIER();
    room[THREAD] = mass;
    BARRIER();
    uint32_t found = 0;
    real left = *target;
    UNROLL_BY(16)
    for (uint32_t i = 0; i < BMX_THREADS; i++) {
        const bool reached = left >= 0 && room[i] > 0;
        found = reached ? i : found;
        *target = reached ? left : *target;
        left -= room[i];
    }
    return found;
}

/* Every block finds the winner, then draws one candidate. */
KERNEL seed_choose(ARGUMENTS)
{
    SHARED real room[BMX_THREADS];
    const uint32_t blocks = t.pitch / BMX_THREADS, helpers = BMX_THREADS / t.trials;
    real mass = 0;
    UNROLL_BY(8)
    for (uint32_t i = small_quotient(THREAD, t.trials); i < blocks && THREAD < helpers * t.trials;
         i += helpers)
        mass += AREA(real, masses)[small_remainder(THREAD, t.trials) * blocks + i];
    room[THREAD] = mass;
    BARRIER();
    uint32_t winner = 0;
    real least = INFINITY;
    for (uint32_t trial = 0; trial < t.trials; trial++) {
        real total = 0;
        for (uint32_t i = 0; i < helpers; i++)
            total += room[i * t.trials + trial];
        winner = total < least ? trial : winner;
        least = fmin(least, total);
    }

    real target = least * AREA(real, uniforms)[min(t.step + 1, t.k - 1) * t.trials + BLOCK];
    uint32_t span = 1, block = 0;
    while (span * BMX_THREADS < blocks)
        span *= BMX_THREADS;
    for (; span > 0; span /= BMX_THREADS) {
        const uint32_t start = block + THREAD * span;
        mass = 0;
        for (uint32_t i = start; i < min(start + span, blocks); i++)
            mass += AREA(real, masses)[winner * blocks + i];
        block += span * pick(room, mass, &target);
    }
    const uint32_t first = block * BMX_THREADS;
    const uint32_t row = first + pick(room, DISTANCES(t.step, winner)[first + THREAD], &target);
    if (THREAD == 0)
        CANDIDATES(t.step + 1)[BLOCK] = least > 0 ? row : AREA(uint64_t, indices)[0];
    if (THREAD == 0 && BLOCK == 0) {
        CANDIDATES(t.step + 1)[t.trials] = winner;
        if (t.step > 0)
            AREA(uint64_t, indices)[t.step] = CANDIDATES(t.step)[winner];
    }
}
