/* Cheap upper bounds on a tile's log joint densities.
 *
 * With a factor for each component, the first whitened columns give part of the squared distance.
 *
 * Otherwise the squared distance is expanded into a dot product of a row's features (u and u^2 / 2,
 * for u the standardised row) with a component's coefficients. Both vectors are scaled to a length
 * of SCREEN_LENGTH and rounded to 16 bits, so their product fits 32 bits and is exact. Rounding
 * moves each entry by a half at most, and the product by half the sum of both vectors' magnitudes.
 * A component's are summed when it is packed; a row's are bounded by its length. Where it pays, a
 * third of the columns is left out. */
#ifndef BMX_VECTOR_BOUNDS_H
#define BMX_VECTOR_BOUNDS_H

#include "backend/cpu/vector/pack_screen.h"
#include "backend/cpu/vector/score.h"

enum { FLOAT_VECTORS = TILE / FLOAT_LANES };

/* For the unit of a row at the origin, so that it has an inverse. */
static const float LEAST_ROW_UNIT = 1e-7f;

/* What each row of a tile brings to its bounds. */
typedef struct {
    fvec unit[FLOAT_VECTORS];   /* of its integer features; NaN if they overflowed */
    fvec square[FLOAT_VECTORS]; /* its squared length */
} row_terms;

/* Fills worker.standardised, and the squared length of each row's features. */
INLINE void standardise_rows(const plan *p, const worker *w, bool ball, row_terms *rows)
{
    fvec squares[FLOAT_VECTORS] = {0}, fourths[FLOAT_VECTORS] = {0};
    float *restrict to = w->standardised;
    for (size_t column = 0; column < p->screen_columns; column++, to += TILE) {
        const size_t a = screened_column(p, column);
        const real *restrict from = w->shifted + a * TILE, scale = p->feature_scales[a];
#pragma omp simd
        for (size_t i = 0; i < TILE; i++)
            to[i] = (float)(from[i] * scale);
        UNROLL
        for (size_t v = 0; v < FLOAT_VECTORS; v++) {
            const fvec u = f_load(to + v * FLOAT_LANES), square = u * u;
            squares[v] += square;
            if (!ball)
                fourths[v] += square * square;
        }
    }
    memset(to, 0, TILE * sizeof *to); /* to make up FORM_BALL's last pair */
    UNROLL
    for (size_t v = 0; v < FLOAT_VECTORS; v++)
        rows->square[v] = squares[v] + fourths[v] / 4;
}

INLINE void quantise_rows(const plan *p, const worker *w, bool ball, row_terms *rows)
{
    const float rounder = 0x1.8p23f;
    float squares[TILE], units[TILE];
    standardise_rows(p, w, ball, rows);
    memcpy(squares, rows->square, sizeof squares);
    for (size_t i = 0; i < TILE; i++) {
        const float unit = sqrtf(squares[i]) * (float)(1 / SCREEN_LENGTH);
        units[i] =
            squares[i] < SCREEN_RANGE ? (unit > LEAST_ROW_UNIT ? unit : LEAST_ROW_UNIT) : NAN;
    }
    memcpy(rows->unit, units, sizeof units);
    fvec inverses[FLOAT_VECTORS];
    UNROLL
    for (size_t v = 0; v < FLOAT_VECTORS; v++)
        inverses[v] = 1 / rows->unit[v];
    const float *from = w->standardised;
    int32_t *to = w->features;
    for (size_t i = count_pairs(p, p->screen_columns); i--; from += (1 + ball) * TILE, to += TILE) {
        UNROLL
        for (size_t v = 0; v < FLOAT_VECTORS; v++) {
            const fvec u = f_load(from + v * FLOAT_LANES), low = u * inverses[v];
            const fvec high =
                ball ? f_load(from + TILE + v * FLOAT_LANES) * inverses[v] : low * u * 0.5f;
            i_store(to + v * FLOAT_LANES,
                    (ivec)(((uvec)(low + rounder) & 0xffff) | (uvec)(high + rounder) << 16));
        }
    }
}

/* The best estimate so far for each of a vector's rows, and whose it is. */
typedef struct {
    fvec estimate;
    ivec component;
} guess;

INLINE void improve_guess(guess *g, fvec estimate, size_t j)
{
    const ivec better = (ivec)(estimate > g->estimate);
    g->estimate = f_max(estimate, g->estimate);
    g->component = i_max(better & (int32_t)j, g->component); /* j only rises */
}

/* Components from j, for two vectors of rows from the tile's row i. */
INLINE void bound_block(const plan *p, const worker *w, size_t j, size_t i, bool fused,
                        float *bounds)
{
    const size_t n_pairs = count_pairs(p, p->screen_columns);
    const int32_t *coefficients = p->coefficients + j * n_pairs;
    const int32_t *features = w->features + i, *end = features + n_pairs * TILE;
    ivec sums[SCREEN_BLOCK][2];
    UNROLL
    for (size_t c = 0; c < SCREEN_BLOCK; c++) {
        UNROLL
        for (size_t v = 0; v < 2; v++)
            sums[c][v] = p->terms[j + c].slack + (ivec){0};
    }
    do {
        const ivec x[2] = {i_load(features), i_load(features + FLOAT_LANES)};
        UNROLL
        for (size_t c = 0; c < SCREEN_BLOCK; c++) {
            const ivec coefficient = (coefficients[c] + (ivec){0});
            sums[c][0] = p_dot(sums[c][0], x[0], coefficient, fused);
            sums[c][1] = p_dot(sums[c][1], x[1], coefficient, fused);
        }
        coefficients += SCREEN_BLOCK;
        features += TILE;
    } while (features < end);
    UNROLL
    for (size_t c = 0; c < SCREEN_BLOCK; c++) {
        UNROLL
        for (size_t v = 0; v < 2; v++)
            i_store(bounds + (j + c) * TILE + i + v * FLOAT_LANES, (ivec)sums[c][v]);
    }
}

/* Turns the integer products of the block from j into bounds, in place. */
INLINE void scale_block(const plan *p, const row_terms *rows, size_t j, bool ball, float *bounds,
                        guess *guesses)
{
    const screen_terms *terms = p->terms + j;
    const size_t count = bmx_min(SCREEN_BLOCK, p->k - j);
    for (size_t i = 0; i < TILE; i += FLOAT_LANES) {
        const fvec unit = rows->unit[i / FLOAT_LANES], square = rows->square[i / FLOAT_LANES];
        guess best = guesses[i / FLOAT_LANES];
        float *place = bounds + j * TILE + i;
        for (size_t c = 0; c < count; c++, place += TILE) {
            const fvec product = __builtin_convertvector(i_load(place), fvec) * unit;
            const fvec bound =
                ball ? product * terms[c].scale + (square * terms[c].square + terms[c].base)
                     : product * terms[c].scale + terms[c].base;
            i_store(place, (ivec)bound);
            improve_guess(&best, bound - terms[c].discount, j + c);
        }
        guesses[i / FLOAT_LANES] = best;
    }
}

static __attribute__((noinline)) void multiply_block(const plan *p, const worker *w, size_t j,
                                                     bool fused, float *bounds)
{
    for (size_t i = 0; i < TILE; i += 2 * FLOAT_LANES) {
        if (fused)
            bound_block(p, w, j, i, true, bounds);
        else
            bound_block(p, w, j, i, false, bounds);
    }
}

static void bound_by_products(const plan *p, const worker *w, size_t at, float *bounds,
                              guess *guesses)
{
    row_terms rows;
    if (p->form == FORM_BALL)
        quantise_rows(p, w, true, &rows);
    else
        quantise_rows(p, w, false, &rows);
    const bool fused = p_has_fused_dot();
    fetcher ahead = fetch_after(p, w, at, bmx_ceil_div(p->k, SCREEN_BLOCK));
    for (size_t j = 0; j < p->k; j += SCREEN_BLOCK) {
        fetch_part(&ahead);
        multiply_block(p, w, j, fused, bounds);
        if (p->form == FORM_BALL)
            scale_block(p, &rows, j, true, bounds, guesses);
        else
            scale_block(p, &rows, j, false, bounds, guesses);
    }
}

/* The estimate takes the columns left out to add as much, each, as those seen. */
static void bound_by_columns(const plan *p, const worker *w, float *bounds, guess *guesses)
{
    const float unseen = (float)(p->d - p->screen_columns) / (float)p->screen_columns / 2;
    for (size_t j = 0; j < p->k; j++) {
        real partial[TILE];
        float floats[TILE];
        score_matrix(p, w, j, 1, p->screen_columns, partial);
        EACH_VECTOR (v)
            v_store_floats(floats + v * LANES, v_load(partial + v * LANES));
        UNROLL
        for (size_t i = 0; i < TILE; i += FLOAT_LANES) {
            const fvec distance = f_load(floats + i);
            const fvec bound = p->terms[j].base - distance * 0.4995f;
            i_store(bounds + j * TILE + i, (ivec)bound);
            improve_guess(&guesses[i / FLOAT_LANES],
                          bound - distance * unseen - p->terms[j].discount, j);
        }
    }
}

/* Fills [k][TILE] bounds, with room after them for a block, and each row's likeliest component. */
static void bound_tile(const plan *p, const worker *w, size_t at, float *bounds, int32_t *likeliest)
{
    guess guesses[FLOAT_VECTORS];
    for (size_t v = 0; v < FLOAT_VECTORS; v++)
        guesses[v] = (guess){.estimate = -INFINITY - (fvec){0}};
    if (p->form == FORM_MATRIX)
        bound_by_columns(p, w, bounds, guesses);
    else
        bound_by_products(p, w, at, bounds, guesses);
    for (size_t v = 0; v < FLOAT_VECTORS; v++)
        i_store(likeliest + v * FLOAT_LANES, guesses[v].component);
}

#endif
