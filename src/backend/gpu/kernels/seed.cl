/* Greedy k-means++. Each step measures its candidates, then keeps one and draws the next step's.
 * Step 0 has the first seed as every candidate. Steps alternate between two sets of arrays. */

#define CANDIDATES(step) (AREA(uint64_t, candidates) + (step) % 2 * (t.trials + 1))
#define DISTANCES(step, trial)                                                                     \
    (AREA(real, distances) + ((step) % 2 * t.trials + (uint64_t)(trial)) * t.pitch)

#define TRIALS_IN_WARP (BMX_SEED_TRIALS / BMX_WARPS)

/* A total outside these has overflowed in float32, or may have lost terms that underflowed. */
#define LEAST_TOTAL 1e-20f
#define MOST_TOTAL 1e38f

/* A thread has four rows, and its warp's candidates. */
KERNEL seed_measure(ARGUMENTS)
{
    SHARED real4 panel[BMX_THREADS * PANEL_PITCH], seeds[BMX_SEED_TRIALS * PANEL_QUADS];
    SHARED real parts[BMX_SEED_TRIALS][32 + 1];
    const uint32_t blocks = t.pitch / BMX_THREADS, block = BLOCK % blocks;
    const uint32_t base = BLOCK / blocks * BMX_SEED_TRIALS, first = block * BMX_THREADS;
    const uint32_t own = WARP * TRIALS_IN_WARP;
    prefetch_row(PASS, min(first + THREAD, t.n - 1));
    const uint64_t candidate = CANDIDATES(t.step)[min(base + THREAD / PANEL_QUADS, t.trials - 1)];
    GLOBAL const real *seed = plain_rows(PASS) + candidate * plain_stride(PASS);
    real distances[TRIALS_IN_WARP][4] = {{0}};

    for (uint32_t column = 0; column < t.width; column += BMX_PANEL) {
        const real4 loaded = QUAD(seed + min(column + THREAD % PANEL_QUADS * 4, t.width - 4));
        BARRIER();
        load_panel(PASS, panel, first, column);
        if (THREAD < BMX_SEED_TRIALS * PANEL_QUADS)
            seeds[THREAD] = loaded;
        BARRIER();
        const uint32_t quads =
            base + own < t.trials ? min(t.width - column, (uint32_t)BMX_PANEL) / 4 : 0;
        for (uint32_t quad = 0; quad < quads; quad++) {
            real x[4][4], centre[4];
            read_panel(x, panel, quad);
            UNROLL
            for (uint32_t trial = 0; trial < TRIALS_IN_WARP; trial++) {
                split(centre, seeds[(own + trial) * PANEL_QUADS + quad]);
                UNROLL
                for (uint32_t i = 0; i < 16; i++) {
                    const real e = x[i % 4][i / 4] - centre[i / 4];
                    distances[trial][i % 4] = fma(e, e, distances[trial][i % 4]);
                }
            }
        }
    }

    real sums[TRIALS_IN_WARP] = {0}, nearest[4], weight[4];
    UNROLL
    for (uint32_t r = 0; r < 4; r++) {
        const uint32_t row = first + LANE + 32 * r;
        weight[r] = row >= t.n ? 0 : t.weighted ? rounded(weights[row]) : 1;
        nearest[r] =
            t.step ? DISTANCES(t.step - 1, CANDIDATES(t.step)[t.trials])[row] : (real)INFINITY;
    }
    UNROLL
    for (uint32_t i = 0; i < 4 * TRIALS_IN_WARP; i++) {
        const uint32_t trial = i / 4, r = i % 4;
        const real mass = weight[r] > 0 ? fmin(nearest[r], weight[r] * distances[trial][r]) : 0;
        sums[trial] += mass;
        parts[own + trial][LANE] = sums[trial];
        if (base + own + trial < t.trials)
            DISTANCES(t.step, base + own + trial)[first + LANE + 32 * r] = mass;
    }
    BARRIER();
    if (THREAD < BMX_SEED_TRIALS && base + THREAD < t.trials) {
        real sum = 0;
        for (uint32_t i = 0; i < 32; i++)
            sum += parts[THREAD][i];
        AREA(real, masses)[(base + THREAD) * blocks + block] = sum;
    }
}

FUNCTION bool is_below(precise a, precise b)
{
    return rounded(plus(a, -b)) < 0;
}

/* The sum of `count` masses that lie `step` apart. */
FUNCTION precise add_masses(GLOBAL const real *masses, uint32_t count, uint32_t step)
{
    precise sum = to_precise(0);
    for (uint32_t first = 0; first < count; first += IN_FLIGHT_TERMS) {
        real terms[IN_FLIGHT_TERMS];
        UNROLL
        for (uint32_t i = 0; i < IN_FLIGHT_TERMS; i++)
            terms[i] = masses[min(first + i, count - 1) * step];
        UNROLL
        for (uint32_t i = 0; i < IN_FLIGHT_TERMS; i++)
            sum = plus(sum, to_precise(first + i < count ? terms[i] : 0));
    }
    return sum;
}

/* Of `count` masses, the first whose running sum exceeds the target, which loses the sum of those
 * before. If rounding lets none exceed it, the last that is positive. */
FUNCTION uint32_t pick_among(LOCAL const precise *masses, uint32_t count, precise *target)
{
    uint32_t found = 0;
    precise left = *target;
    UNROLL_BY(8)
    for (uint32_t i = 0; i < count; i++) {
        const bool reached = rounded(left) >= 0 && rounded(masses[i]) > 0;
        found = reached ? i : found;
        *target = reached ? left : *target;
        left = plus(left, -masses[i]);
    }
    return found;
}

#define GROUPED 8

/* The same for each thread's mass, GROUPED at a time at first. `room` holds 2 * BMX_THREADS. */
FUNCTION uint32_t pick(LOCAL precise *room, precise mass, precise *target)
{
    BARRIER();
    room[THREAD] = mass;
    BARRIER();
    precise sum = to_precise(0);
    UNROLL
    for (uint32_t i = 0; i < GROUPED; i++)
        sum = plus(sum, room[THREAD * GROUPED % BMX_THREADS + i]);
    room[BMX_THREADS + THREAD] = sum;
    BARRIER();
    const uint32_t first = GROUPED * pick_among(room + BMX_THREADS, BMX_THREADS / GROUPED, target);
    return first + pick_among(room + first, GROUPED, target);
}

/* Every block finds the winner, then draws one candidate. */
KERNEL seed_choose(ARGUMENTS)
{
    SHARED precise room[2 * BMX_THREADS];
    const uint32_t blocks = t.pitch / BMX_THREADS, helpers = BMX_THREADS / t.trials;
    const uint32_t trial = min(small_quotient(THREAD, helpers), t.trials - 1);
    const uint32_t helper = small_remainder(THREAD, helpers);
    GLOBAL const real *masses = AREA(real, masses);
    room[THREAD] = add_masses(masses + trial * blocks + helper,
                              (blocks + helpers - 1 - helper) / helpers, helpers);
    BARRIER();
    precise total = to_precise(0);
    for (uint32_t i = 0; i < helpers; i++)
        total = plus(total, room[min(THREAD, t.trials - 1) * helpers + i]);
    room[BMX_THREADS + THREAD] = total;
    BARRIER();
    uint32_t winner = 0;
    for (uint32_t i = 1; i < t.trials; i++)
        winner = is_below(room[BMX_THREADS + i], room[BMX_THREADS + winner]) ? i : winner;
    total = room[BMX_THREADS + winner];

    precise target =
        times(total, AREA(precise, uniforms)[min(t.step + 1, t.k - 1) * t.trials + BLOCK]);
    uint32_t block = 0, end = blocks;
    for (uint32_t span = blocks; span > 1;) {
        span = ceil_div(span, BMX_THREADS);
        const uint32_t start = min(block + THREAD * span, end);
        const precise mass =
            add_masses(masses + winner * blocks + start, min(span, end - start), 1);
        block += span * pick(room, mass, &target);
        end = min(block + span, end);
    }
    const uint32_t first = block * BMX_THREADS;
    const uint32_t row =
        first + pick(room, to_precise(DISTANCES(t.step, winner)[first + THREAD]), &target);
    if (THREAD == 0)
        CANDIDATES(t.step + 1)[BLOCK] = rounded(total) > 0 ? row : AREA(uint64_t, indices)[0];
    if (THREAD == 0 && BLOCK == 0) {
        CANDIDATES(t.step + 1)[t.trials] = winner;
        if (t.step > 0)
            AREA(uint64_t, indices)[t.step] = CANDIDATES(t.step)[winner];
        if (t.step + 1 < t.k && !(rounded(total) > LEAST_TOTAL && rounded(total) < MOST_TOTAL))
            AREA(uint64_t, indices)[t.k] = 1;
    }
}
