/* Moving rows into tiles, and results out of them. */
#ifndef BMX_VECTOR_TILE_H
#define BMX_VECTOR_TILE_H

#include "backend/cpu/vector/plan.h"

/* Where the tile from the chunk's row `at` is staged. */
INLINE real *staged_rows(const plan *p, const worker *w, size_t at)
{
    return w->rows + (p->keeps_rows ? at * p->width : 0);
}

static void widen_row(const void *from, bmx_dtype dtype, size_t d, size_t width, real *restrict to)
{
    for (size_t a = width - COLUMN_UNIT; a < width; a += LANES)
        v_store(to + a, v_set(0));
    if (dtype == BMX_UINT8)
        for (size_t a = 0; a < d; a++)
            to[a] = ((const uint8_t *)from)[a];
    else
        for (size_t a = 0; a < d; a++)
            to[a] = ((const float *)from)[a];
}

/* Copies TILE rows, from the chunk's row `at`, as [TILE][width]. Past the chunk's end, its last row
 * repeats. */
static void stage_rows(const plan *p, const worker *w, size_t at, real *to)
{
    const bmx_rows *rows = p->task->rows;
    const size_t d = p->d, width = p->width, whole = d - d % LANES;
    const size_t pitch = rows->stride * bmx_dtype_size(rows->dtype);
    const size_t n = bmx_min(TILE, w->n - at);
    const char *first = (const char *)rows->data + (w->begin + at) * pitch;
    const bool native = rows->dtype == BY_PRECISION(BMX_FLOAT32, BMX_FLOAT64);
    for (size_t i = 0; i < TILE; i++, to += width) {
        const void *row = first + bmx_min(i, n - 1) * pitch;
        if (!native) {
            widen_row(row, rows->dtype, d, width, to);
            continue;
        }
        const real *from = row;
        if ((int)COLUMN_UNIT > LANES)
            for (size_t a = width - COLUMN_UNIT; a < width; a += LANES)
                v_store(to + a, v_set(0));
        for (size_t a = 0; a < whole; a += LANES) {
            v_store(to + a, v_load(from + a));
            __asm__(""); /* a call to memcpy would cost more than these few copies */
        }
        if (whole < d)
            v_store(to + whole, v_load_part(from + whole, d - whole));
    }
}

/* Makes a tile of TILE rows: those listed, less `centre`, or else the first ones as they are. */
INLINE void rows_to_tile(const plan *p, const real *rows, const uint16_t *list, const real *centre,
                         real *tile)
{
    const size_t d = p->d, width = p->width;
    for (size_t i = 0; i < TILE; i += LANES) {
        for (size_t a = 0; a < d; a += LANES) {
            vec block[LANES];
            UNROLL
            for (size_t r = 0; r < LANES; r++)
                block[r] = list ? v_load(rows + list[i + r] * width + a) - v_load(centre + a)
                                : v_load(rows + (i + r) * width + a);
            v_transpose(block);
            UNROLL
            for (size_t c = 0; c < LANES; c++)
                v_store(tile + (a + c) * TILE + i, block[c]);
        }
    }
}

/* Turns [count][TILE] into TILE rows, `stride` apart. Works in whole vectors: a row's spill is
 * overwritten by the next row, and the last row needs room for its own. */
static void tile_to_rows(const real *tile, size_t count, size_t stride, real *rows)
{
    for (size_t a = bmx_round_up(count, LANES); a > 0;) {
        a -= LANES;
        for (size_t i = 0; i < TILE; i += LANES) {
            vec block[LANES];
            UNROLL
            for (size_t c = 0; c < LANES; c++)
                block[c] = a + c < count ? v_load(tile + (a + c) * TILE + i) : v_set(0);
            v_transpose(block);
            UNROLL
            for (size_t r = 0; r < LANES; r++)
                v_store(rows + (i + r) * stride + a, block[r]);
        }
    }
}

static void subtract_from_tile(const real *tile, const real *centre, size_t d, real *out)
{
    for (size_t a = 0; a < d; a++) {
        const vec value = v_set(centre[a]);
        EACH_VECTOR (v)
            v_store(out + a * TILE + v * LANES, v_load(tile + a * TILE + v * LANES) - value);
    }
}

/* Copies values to an output array, from its element `at`. */
static void write_output(const plan *p, void *output, size_t at, const real *values, size_t count)
{
    if (NARROW || p->task->rows->dtype == BMX_FLOAT64)
        memcpy((real *)output + at, values, count * sizeof *values);
    else
        for (size_t i = 0; i < count; i++)
            ((float *)output)[at + i] = (float)values[i];
}

#endif
