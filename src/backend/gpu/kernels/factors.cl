/* Scores and sums for factor covariance, which are always in float64.
 *
 * A component's parameters are [2 + n_factors][padded]: its mean, the inverse deviations of its
 * diagonal, and its projections. Its record is the lines of bmx_add_factor_lines(), each t.tiles
 * long. */

#define FACTORS_AT_ONCE 8 /* that a thread keeps in registers */

/* A block takes one component, and each thread a row. */
KERNEL score_factors(ARGUMENTS)
{
    const uint32_t j = BLOCK % t.k, row = BLOCK / t.k * BMX_THREADS + THREAD;
    GLOBAL const real *values = plain_rows(PASS) + min(row, t.n - 1) * plain_stride(PASS);
    GLOBAL const real *mean = AREA(real, parameters) + (uint64_t)j * (2 + t.n_factors) * t.padded;
    real distance = 0;
    for (uint32_t first = 0; first < t.n_factors; first += FACTORS_AT_ONCE) {
        real y[FACTORS_AT_ONCE] = {0}, squares = 0;
        for (uint32_t a = 0; a < t.d; a++) {
            const real e = values[a] - mean[a], z = e * mean[t.padded + a];
            squares = fma(z, z, squares);
            UNROLL
            for (uint32_t f = 0; f < FACTORS_AT_ONCE; f++)
                y[f] = fma(e, mean[(2 + min(first + f, t.n_factors - 1)) * t.padded + a], y[f]);
        }
        distance = first ? distance : squares;
        UNROLL
        for (uint32_t f = 0; f < FACTORS_AT_ONCE; f++) {
            if (first + f < t.n_factors)
                distance = fma(-y[f], y[f], distance);
            const uint64_t at = ((uint64_t)j * t.n_factors + first + f) * t.pitch + row;
            if (first + f < t.n_factors && t.projected)
                AREA(real, projected)[at] = y[f];
        }
    }
    put_score(PASS, j, row, constant_of(PASS, j), distance < 0 ? 0 : distance);
}

/* Value f of a row's (y, 1). */
FUNCTION real projected_at(CONTEXT, uint32_t j, uint32_t f, uint32_t row)
{
    return f < t.n_factors ? AREA(real, projected)[((uint64_t)j * t.n_factors + f) * t.pitch + row]
                           : 1;
}

/* A block takes one component and a segment of LISTED rows, and each thread a column of the lines.
 */
KERNEL sum_factors(ARGUMENTS)
{
    SHARED uint16_t places[LISTED];
    SHARED real resps[LISTED];
    SHARED uint32_t counts[2 * BMX_THREADS];
    const uint32_t parts = ceil_div(t.tiles, BMX_THREADS), lines = t.n_factors + 2;
    const uint32_t j = BLOCK % t.k, segment = BLOCK / t.k / parts;
    const uint32_t length = list_rows(PASS, j, segment * LISTED, places, resps, counts);
    const uint32_t own = BLOCK / t.k % parts * BMX_THREADS + THREAD, column = min(own, t.tiles - 1);
    const real centre = AREA(real, centres)[(uint64_t)j * t.padded + min(column, t.d - 1)];
    for (uint32_t first = 0; first < lines; first += FACTORS_AT_ONCE) {
        real sums[FACTORS_AT_ONCE] = {0};
        for (uint32_t i = 0; i < length; i++) {
            const uint32_t row = segment * LISTED + places[i];
            const real value = column < t.d
                                   ? plain_rows(PASS)[row * plain_stride(PASS) + column] - centre
                                   : projected_at(PASS, j, column - t.d, row);
            UNROLL
            for (uint32_t f = 0; f < FACTORS_AT_ONCE; f++)
                sums[f] = fma(resps[i] * value,
                              first + f + 1 < lines ? projected_at(PASS, j, first + f, row) : value,
                              sums[f]);
        }
        UNROLL
        for (uint32_t f = 0; f < FACTORS_AT_ONCE; f++)
            if (first + f < lines && own < t.tiles)
                record_of(PASS, segment, j)[(first + f) * t.tiles + own] = sums[f];
    }
}
