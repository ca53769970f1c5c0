/* The terms of backend/gradient.h, for a batch whose [n][k] responsibilities start the work buffer.
 *
 * `centres` holds [k][d] means, and then what their rounding left. `parameters` holds the
 * precisions, `factors` the projections, and `cuts` the floors. Each row has k + 1 `members`: a
 * count, and the components that matter to it. `projected` is [n][k][n_factors]. */

FUNCTION real given_responsibility(CONTEXT, uint64_t row, uint32_t j)
{
    return t.item_size == sizeof(real) ? ((GLOBAL const real *)work)[row * t.k + j]
                                       : (real)((GLOBAL const float *)work)[row * t.k + j];
}

/* Column a of mean - x. */
FUNCTION real towards_mean(CONTEXT, uint64_t row, uint32_t j, uint32_t a)
{
    GLOBAL const real *mean = AREA(real, centres) + (uint64_t)j * t.d + a;
    return (*mean - element(PASS, row, a)) + mean[(uint64_t)t.k * t.d];
}

/* The sum over columns b of line[b * step] times mean - x. */
FUNCTION real along_line(CONTEXT, uint64_t row, uint32_t j, GLOBAL const real *line, uint32_t step)
{
    real sum = 0;
    for (uint32_t b = 0; b < t.d; b++)
        sum = fma(line[b * step], towards_mean(PASS, row, j, b), sum);
    return sum;
}

/* A thread takes a row. */
KERNEL list_terms(ARGUMENTS)
{
    const uint64_t row = BLOCK * BMX_THREADS + THREAD;
    if (row >= t.n)
        return;
    GLOBAL uint32_t *list = AREA(uint32_t, members) + row * (t.k + 1);
    uint32_t count = 0;
    for (uint32_t j = 0; j < t.k; j++)
        if (given_responsibility(PASS, row, j) >= AREA(real, cuts)[j])
            list[++count] = j;
    list[0] = count;
    GLOBAL real *projected = AREA(real, projected) + row * t.k * t.n_factors;
    for (uint32_t i = 1; i <= count; i++) {
        const uint64_t first = (uint64_t)list[i] * t.n_factors;
        for (uint64_t f = first; f < first + t.n_factors; f++)
            projected[f] = along_line(PASS, row, list[i], AREA(real, factors) + f * t.d, 1);
    }
}

/* A thread takes one column of a row. Precisions are symmetric, so neighbours read neighbours. */
KERNEL sum_terms(ARGUMENTS)
{
    const uint32_t index = BLOCK * BMX_THREADS + THREAD, a = index % t.d;
    const uint64_t row = index / t.d;
    if (row >= t.n)
        return;
    GLOBAL const uint32_t *list = AREA(uint32_t, members) + row * (t.k + 1);
    real sum = 0;
    for (uint32_t i = 1; i <= list[0]; i++) {
        const uint32_t j = list[i];
        const uint64_t first = (uint64_t)j * t.n_factors;
        GLOBAL const real *precision = AREA(real, parameters) + (uint64_t)j * t.factor_step;
        real term = t.triangular ? along_line(PASS, row, j, precision + a, t.d)
                                 : precision[a * t.diagonal_step] * towards_mean(PASS, row, j, a);
        for (uint64_t f = first; f < first + t.n_factors; f++)
            term = fma(-AREA(real, projected)[row * t.k * t.n_factors + f],
                       AREA(real, factors)[f * t.d + a], term);
        sum = fma(given_responsibility(PASS, row, j), term, sum);
    }
    put_result(t, out, t.first_out + index, sum);
}
