/* Squared Mahalanobis distances from a tile's rows. */
#ifndef BMX_VECTOR_SCORE_H
#define BMX_VECTOR_SCORE_H

#include "backend/cpu/vector/tile.h"

/* Squares are summed this many at a time, or the rounding of a long sum would show. */
enum { STRIP = 64 };

/* `count` components from j, over the strip of columns from `top`. */
INLINE void score_strip(const plan *p, const real *tile, size_t j, size_t count, score_form form,
                        size_t top, real *out)
{
    const size_t end = bmx_min(p->d, top + STRIP), width = p->width, size = p->packed_size;
    const real *packed = packed_array(p, j, 0);
    vec sums[AXES_BLOCK][TILE_VECTORS] = {0};
    tile += top * TILE;
    for (size_t a = top; a < end; a++, tile += TILE) {
        UNROLL
        for (size_t c = 0; c < count; c++) {
            const real *own = packed + c * size + a;
            const vec scale = v_set(own[PACKED_SCALE * width]);
            const vec bias =
                v_set(own[(form == FORM_CAREFUL ? PACKED_BIAS : PACKED_SHIFTED) * width]);
            EACH_VECTOR (v) {
                const vec x = v_load(tile + v * LANES);
                const vec z = form == FORM_BALL ? x + bias
                              : form == FORM_AXES
                                  ? v_fma(x, scale, bias)
                                  : v_fma(x - own[PACKED_MEAN * width], scale, bias);
                sums[c][v] = v_fma(z, z, sums[c][v]);
            }
        }
    }
    UNROLL
    for (size_t c = 0; c < count; c++) {
        EACH_VECTOR (v) {
            real *place = out + (j + c) * TILE + v * LANES;
            const vec sum = form == FORM_BALL ? sums[c][v] * p->precisions[j + c] : sums[c][v];
            v_store(place, top ? v_load(place) + sum : sum);
        }
    }
}

INLINE void score_axes_strip(const plan *p, const worker *w, score_form form, size_t top,
                             fetcher *ahead)
{
    size_t j = 0;
    for (; j + AXES_BLOCK <= p->k; j += AXES_BLOCK) {
        fetch_part(ahead);
        bool centred = false;
        UNROLL
        for (size_t c = 0; c < AXES_BLOCK; c++)
            centred |= p->centred[j + c];
        if (centred)
            score_strip(p, w->raw, j, AXES_BLOCK, FORM_CAREFUL, top, w->distances);
        else
            score_strip(p, w->shifted, j, AXES_BLOCK, form, top, w->distances);
    }
    for (; j < p->k; j++) {
        if (p->centred[j])
            score_strip(p, w->raw, j, 1, FORM_CAREFUL, top, w->distances);
        else
            score_strip(p, w->shifted, j, 1, form, top, w->distances);
    }
}

/* A strip of the tile stays in the nearest cache for all the components. */
INLINE void score_axes(const plan *p, const worker *w, size_t at, score_form form)
{
    fetcher ahead =
        fetch_after(p, w, at, bmx_ceil_div(p->d, STRIP) * bmx_ceil_div(p->k, AXES_BLOCK));
    for (size_t top = 0; top < p->d; top += STRIP)
        score_axes_strip(p, w, form, top, &ahead);
}

/* Whitened columns [top, top + count) of a tile. Stores them, or adds their squares to `out`. */
INLINE void whiten_block(const real *packed, size_t width, const real *tile, size_t top,
                         size_t count, bool store, real *out)
{
    const real *factor[WHITEN_BLOCK];
    vec z[WHITEN_BLOCK][TILE_VECTORS];
    UNROLL
    for (size_t r = 0; r < count; r++) {
        factor[r] = packed + PACKED_TRIANGLE * width + (top + r) * (top + r + 1) / 2;
        EACH_VECTOR (v)
            z[r][v] = v_set(packed[PACKED_BIAS * width + top + r]);
    }
    for (size_t b = 0; b < top; b++) {
        EACH_VECTOR (v) {
            const vec x = v_load(tile + b * TILE + v * LANES);
            UNROLL
            for (size_t r = 0; r < count; r++)
                z[r][v] = v_fma(x, v_set(factor[r][b]), z[r][v]);
        }
    }
    UNROLL
    for (size_t c = 0; c < count; c++) {
        EACH_VECTOR (v) {
            const vec x = v_load(tile + (top + c) * TILE + v * LANES);
            UNROLL
            for (size_t r = c; r < count; r++)
                z[r][v] = v_fma(x, v_set(factor[r][top + c]), z[r][v]);
        }
    }
    EACH_VECTOR (v) {
        vec sum = store ? v_set(0) : v_load(out + v * LANES);
        UNROLL
        for (size_t r = 0; r < count; r++) {
            sum = v_fma(z[r][v], z[r][v], sum);
            if (store)
                v_store(out + (top + r) * TILE + v * LANES, z[r][v]);
        }
        if (!store)
            v_store(out + v * LANES, sum);
    }
}

/* Whitened columns [top, end). The short rows at the triangle's tip take the remainder. */
INLINE void whiten(const real *packed, size_t width, const real *tile, size_t top, size_t end,
                   bool store, real *out)
{
    for (; (end - top) % WHITEN_BLOCK; top++)
        whiten_block(packed, width, tile, top, 1, store, out);
    for (; top < end; top += WHITEN_BLOCK)
        whiten_block(packed, width, tile, top, WHITEN_BLOCK, store, out);
}

/* The squared length of the first whitened columns of tiles that are centred for component j. They
 * lie one after another, and their results k tiles apart. A large factor is taken in panels that
 * stay in cache for all of them. */
static void score_centred(const plan *p, size_t j, const real *tiles, size_t n_tiles,
                          size_t columns, real *out)
{
    enum { PANEL = 48 };
    for (size_t t = 0; t < n_tiles; t++)
        EACH_VECTOR (v)
            v_store(out + t * p->k * TILE + v * LANES, v_set(0));
    size_t end = columns > 4 * PANEL ? columns % PANEL + 2 * PANEL : columns;
    for (size_t top = 0; top < columns; top = end, end += PANEL)
        for (size_t t = 0; t < n_tiles; t++)
            whiten(packed_array(p, j, 0), p->width, tiles + t * p->width * TILE, top, end, false,
                   out + t * p->k * TILE);
}

static void score_matrix(const plan *p, const worker *w, size_t j, size_t n_tiles, size_t columns,
                         real *out)
{
    for (size_t at = 0; p->centred[j] && at < n_tiles * p->width * TILE; at += p->width * TILE)
        subtract_from_tile(w->raw + at, packed_array(p, j, PACKED_MEAN), columns, w->spare + at);
    score_centred(p, j, p->centred[j] ? w->spare : w->shifted, n_tiles, columns, out);
}

/* With d a small constant, a row never leaves the registers. */
INLINE void score_small_matrices(const plan *p, const real *tile, size_t d, real *restrict out)
{
    for (size_t j = 0; j < p->k; j++) {
        const real *mean = packed_array(p, j, PACKED_MEAN), *bias = packed_array(p, j, PACKED_BIAS);
        const real *triangle = packed_array(p, j, PACKED_TRIANGLE);
        EACH_VECTOR (v) {
            vec e[BMX_FEW_COLUMNS], sum = v_set(0);
            UNROLL
            for (size_t a = 0; a < d; a++) {
                e[a] = v_load(tile + a * TILE + v * LANES) - mean[a];
                vec z = v_set(bias[a]);
                UNROLL
                for (size_t b = 0; b <= a; b++)
                    z = v_fma(e[b], v_set(triangle[a * (a + 1) / 2 + b]), z);
                sum = a ? v_fma(z, z, sum) : z * z;
            }
            v_store(out + j * TILE + v * LANES, sum);
        }
    }
}

static void score_large_matrices(const plan *p, const worker *w, size_t at, size_t n_tiles)
{
    fetcher ahead = fetch_after(p, w, at + (n_tiles - 1) * TILE, p->k);
    for (size_t j = 0; j < p->k; j++) {
        fetch_part(&ahead);
        score_matrix(p, w, j, n_tiles, p->d, w->distances + j * TILE);
    }
}

static void score_matrices(const plan *p, const worker *w, size_t at, size_t n_tiles)
{
    switch (p->d) {
    case 1:
        score_small_matrices(p, w->raw, 1, w->distances);
        break;
    case 2:
        score_small_matrices(p, w->raw, 2, w->distances);
        break;
    case 3:
        score_small_matrices(p, w->raw, 3, w->distances);
        break;
    case 4:
        score_small_matrices(p, w->raw, 4, w->distances);
        break;
    default:
        score_large_matrices(p, w, at, n_tiles);
    }
}

/* Fills the worker's tiles number `slot` from the chunk's row `at`. */
static void load_tile(const plan *p, const worker *w, size_t at, size_t slot)
{
    const size_t place = slot * p->width * TILE;
    real *shifted = p->whitener ? w->spare : w->shifted + place;
    read_rows(p, w, at,
              (row_copies){.staged = p->keeps_rows || p->n_risky ? staged_rows(p, w, at) : NULL,
                           .raw = p->n_centred || p->sums_in_lanes ? w->raw + place : NULL,
                           .shifted = p->n_centred < p->k || p->screens ? shifted : NULL});
    if (p->whitener)
        whiten(p->whitener, p->width, w->spare, 0, p->d, true, w->shifted);
}

/* Fills worker.distances, for the tiles that are loaded. */
static void score_tiles(const plan *p, const worker *w, size_t at, size_t n_tiles)
{
    if (p->form == FORM_MATRIX)
        score_matrices(p, w, at, n_tiles);
    else if (p->form == FORM_BALL)
        score_axes(p, w, at, FORM_BALL);
    else
        score_axes(p, w, at, FORM_AXES);
}

#endif
