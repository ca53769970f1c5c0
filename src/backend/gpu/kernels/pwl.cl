/* Piecewise-linear tables, by the rule of backend/pwl.h. */

/* Dense int32 to dense int16. The second input is the table's segments. */
ELEMENTWISE_KERNEL look_up(ELEMENTWISE_ARGUMENTS)
{
    SHARED int bases[BMX_SEGMENTS], lines[BMX_SEGMENTS];
    const uint64_t first = (uint64_t)BLOCK * BMX_THREADS * BMX_LOOK_UPS_EACH + THREAD;
    GLOBAL const int *from = (GLOBAL const int *)in + task.origins[BMX_FROM];
    GLOBAL int16_t *to = (GLOBAL int16_t *)out + task.origins[BMX_TO];
    int x[BMX_LOOK_UPS_EACH];
    uint32_t found[BMX_LOOK_UPS_EACH];
    UNROLL
    for (uint32_t i = 0; i < BMX_LOOK_UPS_EACH; i++) {
        x[i] = from[min(first + i * BMX_THREADS, task.grid.count - 1)];
        found[i] = 0;
    }
    for (uint32_t i = THREAD; i < BMX_SEGMENTS; i += BMX_THREADS) {
        bases[i] = ((GLOBAL const int *)second)[2 * i];
        lines[i] = ((GLOBAL const int *)second)[2 * i + 1];
    }
    BARRIER();
    UNROLL_BY(1)
    for (uint32_t step = 1u << task.search_depth >> 1; step > 0; step /= 2) {
        UNROLL
        for (uint32_t i = 0; i < BMX_LOOK_UPS_EACH; i++)
            found[i] += bases[found[i] + step] <= (x[i] | 3) ? step : 0;
    }
    UNROLL
    for (uint32_t i = 0; i < BMX_LOOK_UPS_EACH; i++) {
        const int base = bases[found[i]], line = lines[found[i]], start = base & ~3;
        const uint32_t run = (uint32_t)max(x[i], start) - (uint32_t)start;
        const int64_t y = (int16_t)line + ((int64_t)run * (line >> 16) >> 8 * ((base & 3) + 1));
        if (first + i * BMX_THREADS < task.grid.count)
            to[first + i * BMX_THREADS] = (int16_t)min(max(y, (int64_t)-32768), (int64_t)32767);
    }
}
