/* Squared distances with columns in the lanes, for components that are not FORM_MATRIX. This takes
 * an operation more than a tile does, and a sum across the lanes, but no transposing. */
#ifndef BMX_VECTOR_SCORE_ROWS_H
#define BMX_VECTOR_SCORE_ROWS_H

#include "backend/cpu/vector/tile.h"

enum { ROW_BLOCK = 4 };

/* `lanes` is how many of the rows' columns from `a` may be read. */
INLINE void add_squares(const real *const x[], const real *const packed[], size_t count,
                        size_t width, size_t a, size_t lanes, vec sums[])
{
    UNROLL
    for (size_t r = 0; r < count; r++) {
        const real *own = packed[r] + a;
        const vec e = v_load(own + PACKED_MEAN * width) -
                      (lanes < LANES ? v_load_part(x[r] + a, lanes) : v_load(x[r] + a));
        const vec scale = v_load(own + PACKED_SCALE * width);
        const vec z = IS_FLOAT32 ? v_fma(e, scale, -v_load(own + PACKED_BIAS * width)) : e * scale;
        sums[r] = v_fma(z, z, sums[r]);
    }
}

/* Up to ROW_BLOCK rows, which are `padded` with zeros or end at their last column. Row r has
 * components[r * step]. */
INLINE void score_row_block(const plan *p, const real *const x[], bool padded,
                            const int32_t *components, size_t step, size_t count, real *out)
{
    const size_t width = p->width, d = p->d;
    const real *packed[ROW_BLOCK];
    vec sums[ROW_BLOCK] = {0};
    UNROLL
    for (size_t r = 0; r < count; r++)
        packed[r] = packed_array(p, (size_t)components[r * step], 0);
    size_t a = 0;
    for (; a + (padded ? 1 : LANES) <= d; a += LANES)
        add_squares(x, packed, count, width, a, LANES, sums);
    if (!padded && a < d)
        add_squares(x, packed, count, width, a, d % LANES, sums);
    UNROLL
    for (size_t r = 0; r < count; r++)
        out[r] = v_sum(sums[r]);
}

/* Some of the chunk's staged rows. */
INLINE void score_staged(const plan *p, const worker *w, const uint16_t *rows,
                         const int32_t *components, size_t step, size_t count, real *out)
{
    const real *x[ROW_BLOCK];
    UNROLL
    for (size_t r = 0; r < count; r++)
        x[r] = (w->whitened ? w->whitened : w->rows) + rows[r] * p->width;
    score_row_block(p, x, true, components, step, count, out);
}

INLINE void stage_row(const plan *p, const real *from, real *to)
{
    const size_t d = p->d;
    size_t a = from == to ? d - d % LANES : 0; /* a converted row lacks only its padding */
    for (; a + LANES <= d; a += LANES)
        v_store(to + a, v_load(from + a));
    for (; a < bmx_round_up(d, COLUMN_UNIT); a += LANES)
        v_store(to + a, a < d ? v_load_part(from + a, d - a) : v_set(0));
}

/* Fills worker.distances for the tile from the chunk's row `at`, from the rows where they lie. */
static void score_in_place(const plan *p, const worker *w, size_t at)
{
    const row_span rows = find_rows(p, w, at);
    fetcher ahead = fetch_after(p, w, at, TILE / ROW_BLOCK * p->k);
    for (size_t i = 0; i < TILE; i += ROW_BLOCK) {
        const real *x[ROW_BLOCK];
        UNROLL
        for (size_t r = 0; r < ROW_BLOCK; r++) {
            x[r] = row_at(rows, i + r);
            if (p->keeps_rows)
                stage_row(p, x[r], staged_rows(p, w, at) + (i + r) * p->width);
        }
        for (int32_t j = 0; j < (int32_t)p->k; j++) {
            fetch_part(&ahead);
            score_row_block(p, x, false, &j, 0, ROW_BLOCK, w->distances + (size_t)j * TILE + i);
        }
    }
}

#endif
