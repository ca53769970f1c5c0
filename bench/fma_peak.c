/* Prints how many fused multiply-adds a second all the cores can do, with no loads or stores.
 * Define REAL as the float type and BYTES as the width of a vector. */
#include <omp.h>
#include <stdio.h>

typedef REAL vector __attribute__((vector_size(BYTES)));

/* Enough independent chains to cover the latency, and few enough to stay in registers. */
enum { CHAINS = BYTES == 32 ? 12 : 24, STEPS = 1000000, TRIES = 300 };

static volatile REAL half = 0.5f; /* volatile, so that the compiler cannot fold the loop */

static REAL spin(void)
{
    vector factor = (vector){0} + half, sums[CHAINS];
    for (int c = 0; c < CHAINS; c++)
        sums[c] = factor + (REAL)c;
    for (int step = 0; step < STEPS; step++) {
#pragma GCC unroll 24
        for (int c = 0; c < CHAINS; c++)
            sums[c] = sums[c] * factor + factor;
    }
    for (int c = 1; c < CHAINS; c++)
        sums[0] += sums[c];
    REAL total = 0;
    for (size_t lane = 0; lane < BYTES / sizeof(REAL); lane++)
        total += sums[0][lane];
    return total;
}

int main(void)
{
    double best = 0, total = 0;
    for (int try = 0; try < TRIES; try++) {
        double began = omp_get_wtime(), count = 0;
#pragma omp parallel reduction(+ : count, total)
        {
            total += spin();
            count += (double)STEPS * CHAINS * BYTES / sizeof(REAL);
        }
        double rate = count / (omp_get_wtime() - began);
        best = rate > best ? rate : best;
    }
    printf("%.0f\n", best);
    return total > 0 ? 0 : 1;
}
