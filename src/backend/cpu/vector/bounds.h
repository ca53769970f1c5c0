/* Cheap upper bounds on a tile's log joint densities.
 *
 * With a factor for each component, the first whitened columns give part of the squared distance.
 *
 * Otherwise the squared distance is expanded into a dot product of a row's features (u and u^2 / 2,
 * for u the standardised row) with a component's coefficients. Both vectors are scaled to a length
 * of SCREEN_LENGTH and rounded to 16 bits, so their product fits 32 bits and is exact. Rounding
 * moves each entry by a half at most, and the product by half the sum of both vectors' magnitudes.
 */
#ifndef BMX_VECTOR_BOUNDS_H
#define BMX_VECTOR_BOUNDS_H

#include "backend/cpu/vector/pack_screen.h"
#include "backend/cpu/vector/score.h"

/* What each row of a tile brings to its bounds. */
typedef struct {
    float unit[TILE];   /* of its integer features; NaN if they overflowed */
    float square[TILE]; /* its squared length */
    int32_t slack[TILE];
} row_terms;

/* The two features of one pair. */
INLINE void pair_features(const plan *p, const real *tile, size_t pair, bool ball, vec features[2])
{
    const size_t a = ball ? 2 * pair : pair;
    features[0] = v_load(tile + a * TILE) * p->feature_scales[a];
    if (!ball)
        features[1] = features[0] * features[0] * (real)0.5;
    else
        features[1] =
            a + 1 < p->d ? v_load(tile + (a + 1) * TILE) * p->feature_scales[a] : v_set(0);
}

INLINE void quantise_rows(const plan *p, const worker *w, bool ball, row_terms *rows)
{
    for (size_t i = 0; i < TILE; i += LANES) {
        vec f[2], squares[2] = {0}, magnitudes = v_set(0);
        for (size_t pair = 0; pair < p->screen_pairs; pair++) {
            pair_features(p, w->shifted + i, pair, ball, f);
            squares[0] = v_fma(f[0], f[0], squares[0]);
            squares[1] = v_fma(f[1], f[1], squares[1]);
            magnitudes += v_max(f[0], -f[0]) + v_max(f[1], -f[1]);
        }
        const vec square = squares[0] + squares[1];
        const vec unit = v_max(v_sqrt(square) * (real)(1 / SCREEN_LENGTH), v_set((real)1e-7));
        const vec inverse = 1 / unit;
        for (size_t pair = 0; pair < p->screen_pairs; pair++) {
            pair_features(p, w->shifted + i, pair, ball, f);
            const bvec low = (bvec)v_fma(f[0], inverse, v_set(ROUNDER)) & 0xffff;
            const bvec high = (bvec)v_fma(f[1], inverse, v_set(ROUNDER)) << 16;
            v_store_ints(w->features + pair * TILE + i, low | high);
        }
        const vec half =
            v_fma(magnitudes * inverse, v_set((real)SCREEN_ROUNDING / 16), v_set(ROUNDER));
        v_store_ints(rows->slack + i, ((bvec)half & 0x3fffff) << 4);
        v_store_floats(rows->unit + i, v_select(square < (real)1e30, unit, v_set(NAN)));
        v_store_floats(rows->square + i, square);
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
INLINE void bound_block(const plan *p, const worker *w, const row_terms *rows, size_t j, size_t i,
                        bool fused, float *bounds)
{
    const int32_t *coefficients = p->coefficients + j * p->screen_pairs;
    const int32_t *features = w->features + i, *end = features + p->screen_pairs * TILE;
    ivec sums[SCREEN_BLOCK][2];
    UNROLL
    for (size_t c = 0; c < SCREEN_BLOCK; c++) {
        UNROLL
        for (size_t v = 0; v < 2; v++)
            sums[c][v] = (i_load(rows->slack + i + v * FLOAT_LANES) + p->terms[j + c].slack);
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
        const fvec unit = f_load(rows->unit + i), square = f_load(rows->square + i);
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

static __attribute__((noinline)) void multiply_block(const plan *p, const worker *w,
                                                     const row_terms *rows, size_t j, bool fused,
                                                     float *bounds)
{
    for (size_t i = 0; i < TILE; i += 2 * FLOAT_LANES) {
        if (fused)
            bound_block(p, w, rows, j, i, true, bounds);
        else
            bound_block(p, w, rows, j, i, false, bounds);
    }
}

static void bound_by_products(const plan *p, const worker *w, float *bounds, guess *guesses)
{
    row_terms rows;
    if (p->form == FORM_BALL)
        quantise_rows(p, w, true, &rows);
    else
        quantise_rows(p, w, false, &rows);
    const bool fused = p_has_fused_dot();
    for (size_t j = 0; j < p->k; j += SCREEN_BLOCK) {
        multiply_block(p, w, &rows, j, fused, bounds);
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
static void bound_tile(const plan *p, const worker *w, float *bounds, int32_t *likeliest)
{
    guess guesses[TILE / FLOAT_LANES];
    for (size_t v = 0; v < TILE / FLOAT_LANES; v++)
        guesses[v] = (guess){.estimate = -INFINITY - (fvec){0}};
    if (p->form == FORM_MATRIX)
        bound_by_columns(p, w, bounds, guesses);
    else
        bound_by_products(p, w, bounds, guesses);
    for (size_t v = 0; v < TILE / FLOAT_LANES; v++)
        i_store(likeliest + v * FLOAT_LANES, guesses[v].component);
}

#endif
