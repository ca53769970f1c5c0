/* Checking, copying and transforming rows. */

KERNEL find_nonfinite(ARGUMENTS)
{
    const uint32_t rows_each = ceil_div(BMX_SCANNED, t.d), first = BLOCK * rows_each;
    const uint32_t count = min(rows_each, t.n - first) * t.d;
    uint32_t bad = t.n;
    UNROLL_BY(8)
    for (uint32_t i = THREAD; i < count; i += BMX_THREADS) {
        const uint32_t row = first + i / t.d;
        bad = isfinite(element(PASS, row, i % t.d)) ? bad : min(bad, row);
    }
    if (bad < t.n)
        ATOMIC_MIN(AREA(uint32_t, alarm), bad);
}

/* One block copies one listed row, as bytes. */
KERNEL gather_rows(ARGUMENTS)
{
    const uint64_t size = (uint64_t)t.d * t.item_size;
    GLOBAL const char *from = rows + AREA(uint64_t, indices)[BLOCK] * t.stride * t.item_size;
    for (uint64_t i = THREAD; i < size; i += BMX_THREADS)
        AREA(char, converted)[BLOCK * size + i] = from[i];
}

/* One thread makes one quad of the plain rows. */
KERNEL convert_rows(ARGUMENTS)
{
    const uint32_t index = BLOCK * BMX_THREADS + THREAD, quads = t.width / 4;
    const uint32_t row = index / quads, column = index % quads * 4;
    if (row >= t.n)
        return;
    const uint64_t from = stored_row(PASS, row) - t.first_weight;
    real x[4];
    UNROLL
    for (uint32_t c = 0; c < 4; c++)
        x[c] = column + c < t.d ? element(PASS, from, column + c) : 0;
    AREA(real4, converted)[index] = join(x);
}

/* One thread makes one quad of factor * (x - origin) for four rows. */
KERNEL whiten_rows(ARGUMENTS)
{
    const uint32_t index = BLOCK * BMX_THREADS + THREAD, quads = t.width / 4;
    const uint32_t first = index / quads * 4, output = index % quads * 4;
    if (first >= t.n)
        return;
    GLOBAL const real *x = plain_rows(PASS), *factor = AREA(real, whitening) + t.width + output;
    real y[4][4] = {{0}};
    for (uint32_t column = 0; column <= output; column += 4) {
        real origin[4], e[4][4], f[4];
        split(origin, QUAD(AREA(real, whitening) + column));
        UNROLL
        for (uint32_t r = 0; r < 4; r++)
            split(e[r], QUAD(x + min(first + r, t.n - 1) * plain_stride(PASS) + column));
        UNROLL
        for (uint32_t c = 0; c < 4; c++) {
            split(f, QUAD(factor + (column + c) * t.width));
            UNROLL
            for (uint32_t i = 0; i < 16; i++)
                y[i / 4][i % 4] = fma(e[i / 4][c] - origin[c], f[i % 4], y[i / 4][i % 4]);
        }
    }
    UNROLL
    for (uint32_t r = 0; r < 4; r++)
        if (first + r < t.n)
            AREA(real4, whitened)[(first + r) * quads + output / 4] = join(y[r]);
}
