/* Moving rows into tiles, and results out of them. */
#ifndef BMX_VECTOR_TILE_H
#define BMX_VECTOR_TILE_H

#include "backend/cpu/vector/plan.h"

/* Where the tile from the chunk's row `at` is staged. */
INLINE real *staged_rows(const plan *p, const worker *w, size_t at)
{
    return w->rows + (p->keeps_rows ? at : at & (p->span * TILE - 1)) * p->width;
}

static void convert_row(const void *from, bmx_dtype dtype, size_t d, real *restrict to)
{
    if (dtype == BMX_UINT8)
        for (size_t a = 0; a < d; a++)
            to[a] = ((const uint8_t *)from)[a];
    else
        for (size_t a = 0; a < d; a++)
            to[a] = ((const float *)from)[a];
}

/* Where rows go: as [TILE][width], as a tile, and as a tile about the origin. Any may be null. */
typedef struct {
    real *staged, *raw, *shifted;
} row_copies;

/* Copies a square of LANES rows from the tile's row i, and of columns from a. */
INLINE void copy_square(vec square[LANES], size_t i, size_t a, size_t width, const real *origin,
                        row_copies to)
{
    if (to.staged) {
        UNROLL
        for (size_t r = 0; r < LANES; r++)
            v_store(to.staged + (i + r) * width + a, square[r]);
    }
    v_transpose(square);
    if (to.raw) {
        UNROLL
        for (size_t c = 0; c < LANES; c++)
            v_store(to.raw + (a + c) * TILE + i, square[c]);
    }
    if (to.shifted) {
        UNROLL
        for (size_t c = 0; c < LANES; c++)
            v_store(to.shifted + (a + c) * TILE + i, square[c] - origin[a + c]);
    }
}

/* A tile's rows in the working precision. */
typedef struct {
    const char *first;
    size_t pitch, n; /* the pitch is in bytes */
} row_span;

/* From the chunk's row `at`. Rows of another type are converted where they are staged. */
INLINE row_span find_rows(const plan *p, const worker *w, size_t at)
{
    const bmx_rows *rows = p->task->rows;
    const size_t n = bmx_min(TILE, w->n - at), pitch = rows->stride * bmx_dtype_size(rows->dtype);
    const char *first = (const char *)rows->data + (w->begin + at) * pitch;
    if (rows->dtype == BY_PRECISION(BMX_FLOAT32, BMX_FLOAT64))
        return (row_span){first, pitch, n};
    real *converted = staged_rows(p, w, at);
    for (size_t i = 0; i < n; i++)
        convert_row(first + i * pitch, rows->dtype, p->d, converted + i * p->width);
    return (row_span){(const char *)converted, p->width * sizeof(real), n};
}

/* Past the chunk's end, its last row repeats. */
INLINE const real *row_at(row_span rows, size_t i)
{
    return (const real *)(rows.first + bmx_min(i, rows.n - 1) * rows.pitch);
}

/* Fetches the next tile's rows a part at a time, so that memory works while this one is scored. */
typedef struct {
    const char *next;
    size_t lines; /* of the cache, in a part */
} fetcher;

INLINE fetcher fetch_after(const plan *p, const worker *w, size_t at, size_t parts)
{
    const bmx_rows *rows = p->task->rows;
    const size_t pitch = rows->stride * bmx_dtype_size(rows->dtype), row = w->begin + at + TILE;
    if (row + TILE > rows->n_rows || rows->stride > 2 * p->d)
        return (fetcher){0};
    return (fetcher){(const char *)rows->data + row * pitch,
                     bmx_ceil_div(TILE * pitch / BMX_CACHE_LINE, parts)};
}

INLINE void fetch_part(fetcher *f)
{
    for (size_t line = 0; line < f->lines; line++, f->next += BMX_CACHE_LINE)
        __builtin_prefetch(f->next, 0, 2);
}

/* For a whole tile of adjacent rows. With a constant d, compilers turn this into a few shuffles. */
INLINE void read_few_columns(const real *restrict rows, size_t d, const real *origin, row_copies to)
{
    real *restrict tile = to.raw ? to.raw : to.shifted;
    for (size_t i = 0; i < TILE; i++) {
        UNROLL
        for (size_t a = 0; a < d; a++)
            tile[a * TILE + i] = rows[i * d + a];
    }
    for (size_t a = 0; to.shifted && a < d; a++)
        EACH_VECTOR (v)
            v_store((to.raw ? to.shifted : tile) + a * TILE + v * LANES,
                    v_load(tile + a * TILE + v * LANES) - origin[a]);
}

/* The same for adjacent rows that may be too few for a tile, or that are to be staged too. */
INLINE void read_short_rows(row_span rows, size_t d, size_t width, const real *origin,
                            row_copies to)
{
    const real *values = row_at(rows, 0);
    real padded[TILE * BMX_FEW_COLUMNS];
    if (rows.n < TILE) {
        for (size_t i = 0; i < TILE; i++)
            memcpy(padded + i * d, row_at(rows, i), d * sizeof(real));
        values = padded;
    }
    read_few_columns(values, d, origin, to);
    for (size_t i = 0; to.staged && i < TILE; i++) {
        UNROLL
        for (size_t a = 0; a < COLUMN_UNIT; a += LANES)
            v_store(to.staged + i * width + a, a + LANES <= d ? v_load(values + i * d + a)
                                               : a < d ? v_load_part(values + i * d + a, d - a)
                                                       : v_set(0));
    }
}

/* Reads TILE rows from the chunk's row `at`. */
static void read_rows(const plan *p, const worker *w, size_t at, row_copies to)
{
    const size_t d = p->d, width = p->width;
    const real *origin = p->origin;
    const row_span rows = find_rows(p, w, at);
    UNROLL
    for (size_t few = 1; few <= BMX_FEW_COLUMNS; few++) {
        if (d == few && rows.pitch == d * sizeof(real)) {
            read_short_rows(rows, few, width, origin, to);
            return;
        }
    }
    for (size_t i = 0; i < TILE; i += LANES) {
        const real *row[LANES];
        vec square[LANES];
        UNROLL
        for (size_t r = 0; r < LANES; r++)
            row[r] = row_at(rows, i + r);
        size_t a = 0;
        for (; a + LANES <= d; a += LANES) {
            UNROLL
            for (size_t r = 0; r < LANES; r++)
                square[r] = v_load(row[r] + a);
            copy_square(square, i, a, width, origin, to);
        }
        for (; a < (to.staged ? bmx_round_up(d, COLUMN_UNIT) : d); a += LANES) {
            UNROLL
            for (size_t r = 0; r < LANES; r++)
                square[r] = a < d ? v_load_part(row[r] + a, d - a) : v_set(0);
            copy_square(square, i, a, width, origin, to);
        }
    }
}

/* Makes a tile of the TILE rows listed, less `centre`. */
static void rows_to_tile(const plan *p, const real *rows, const uint16_t *list, const real *centre,
                         real *tile)
{
    const size_t d = p->d, width = p->width;
    for (size_t i = 0; i < TILE; i += LANES) {
        for (size_t a = 0; a < d; a += LANES) {
            vec square[LANES];
            UNROLL
            for (size_t r = 0; r < LANES; r++)
                square[r] = v_load(rows + list[i + r] * width + a) - v_load(centre + a);
            copy_square(square, i, a, width, NULL, (row_copies){.raw = tile});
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
    if (IS_FLOAT32 || p->task->rows->dtype == BMX_FLOAT64)
        memcpy((real *)output + at, values, count * sizeof *values);
    else
        for (size_t i = 0; i < count; i++)
            ((float *)output)[at + i] = (float)values[i];
}

#endif
