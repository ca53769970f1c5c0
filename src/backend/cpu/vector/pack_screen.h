/* Packing the model for the screens of bounds.h. */
#ifndef BMX_VECTOR_PACK_SCREEN_H
#define BMX_VECTOR_PACK_SCREEN_H

#include <stdlib.h>

#include "backend/cpu/vector/plan.h"
#include "core/threads.h"

static const double SCREEN_LENGTH = 32000;

/* A half, and the floating-point error of an entry of that length. */
static const double SCREEN_ROUNDING = 0.52;

/* A component is bounded as if no narrower than this, in standardised precision. A wider one is
 * still an upper bound, and a few thin columns then do not take all of the 16 bits. */
static const double SCREEN_MAX_PRECISION = 1024;

/* Terms of a bound stay below this, to leave room in float32. */
static const double SCREEN_RANGE = 1e30;

/* Any of the columns give a bound. Neighbours tend to say the same, so every third is the one that
 * a thinned screen leaves out. */
INLINE size_t screened_column(const plan *p, size_t i)
{
    return p->screen_columns < p->d ? i + i / 2 : i;
}

/* Keeps a bound finite for a component of weight 0. */
static float screen_base(const plan *p, size_t j, double less)
{
    const double constant = fmax(p->constants[j], -SCREEN_RANGE);
    return (float)(constant - less - p->log_floors[j] + 1e-6 * (fabs(constant) + less + 100));
}

/* Standardises by the whole mixture's variances; FORM_BALL needs one scale for all columns. */
static void find_feature_scales(const plan *p)
{
    const size_t d = p->d;
    const bool ball = p->form == FORM_BALL;
    real *restrict scales = p->feature_scales;
    const double heaviest = bmx_largest_log_weight(p->task->mixture);
    double total = 0, all = 0;
    memset(scales, 0, d * sizeof *scales);
    for (size_t j = 0; j < p->k; j++) {
        const real weight = (real)exp(p->task->mixture->log_weights[j] - heaviest);
        const real *scale = packed_array(p, j, PACKED_SCALE);
        const real *shifted = packed_array(p, j, PACKED_SHIFTED);
        total += weight;
        for (size_t a = 0; a < d; a++) {
            const real width = 1 / scale[a], mean = shifted[a] * (ball ? 1 : width);
            scales[a] += weight * (mean * mean + width * width);
        }
    }
    for (size_t a = 0; a < d; a++)
        all += scales[a] / (double)d;
    for (size_t a = 0; a < d; a++)
        scales[a] = (real)sqrt(total / (ball ? all : scales[a]));
}

enum { SCREEN_STRIP = 128 }; /* even, so that it holds whole pairs */

/* Some of a component's columns, standardised. A row's features u and u^2 / 2 are multiplied by
 * `linear` and by minus `precisions`. */
typedef struct {
    size_t count;
    double precisions[SCREEN_STRIP], linear[SCREEN_STRIP + 1];
    double length;     /* squared, of those coefficients; FORM_BALL has only the linear ones */
    double at_origin;  /* what they take off the score at the origin */
    double log_excess; /* what capping the precisions takes off the score at the mean */
} screen_strip;

/* Takes the strip of screened columns from `top`, and adds to the sums. */
INLINE void standardise(const plan *p, size_t j, size_t top, bool ball, screen_strip *s)
{
    const size_t count = s->count = bmx_min(SCREEN_STRIP, p->screen_columns - top);
    real scale[SCREEN_STRIP], shifted[SCREEN_STRIP], features[SCREEN_STRIP];
    for (size_t i = 0; i < count; i++) {
        const size_t a = screened_column(p, top + i);
        scale[i] = packed_array(p, j, PACKED_SCALE)[a];
        shifted[i] = packed_array(p, j, PACKED_SHIFTED)[a];
        features[i] = p->feature_scales[a];
    }
    double length = 0, at_origin = 0, capped = 0;
#pragma omp simd reduction(+ : length, at_origin, capped)
    for (size_t a = 0; a < count; a++) {
        const double root = (double)scale[a] / features[a];
        const double mean = ball ? -(double)shifted[a] * features[a] : -shifted[a] / root;
        const double full = root * root * (1 - 1e-6); /* the scale was rounded */
        const double precision = full < SCREEN_MAX_PRECISION ? full : SCREEN_MAX_PRECISION;
        s->precisions[a] = precision;
        s->linear[a] = precision * mean;
        length += precision * precision * (mean * mean + !ball);
        at_origin += precision * mean * mean / 2;
        capped += full - precision;
    }
    s->linear[count] = 0;
    s->length += length;
    s->at_origin += at_origin;
    for (size_t a = 0; capped > 0 && a < count; a++)
        if (s->precisions[a] == SCREEN_MAX_PRECISION)
            s->log_excess += log((double)scale[a] / features[a] / sqrt(SCREEN_MAX_PRECISION));
}

/* For values of 16 bits. Unlike lrint(), this is done a vector at a time. */
INLINE int32_t round_short(double value)
{
    return (int32_t)(value + 32768.5) - 32768;
}

/* Writes a strip's coefficients, times `scale`, SCREEN_BLOCK apart. Returns their magnitudes' sum.
 */
INLINE double quantise_strip(const screen_strip *s, double scale, bool ball, int32_t *out)
{
    const size_t count = ball ? bmx_ceil_div(s->count, 2) : s->count;
    int32_t pairs[SCREEN_STRIP], magnitudes = 0;
    for (size_t i = 0; i < count; i++) {
        const int32_t low = round_short(scale * s->linear[ball ? 2 * i : i]);
        const int32_t high = round_short(scale * (ball ? s->linear[2 * i + 1] : -s->precisions[i]));
        pairs[i] = (int32_t)((uint32_t)high << 16 | (uint16_t)low);
        magnitudes += abs(low) + abs(high);
    }
    for (size_t i = 0; i < count; i++)
        out[i * SCREEN_BLOCK] = pairs[i];
    return magnitudes;
}

INLINE screen_terms pack_coefficients(const plan *p, size_t j, bool ball)
{
    screen_strip s;
    s.length = s.at_origin = s.log_excess = 0;
    for (size_t top = 0; top < p->screen_columns; top += SCREEN_STRIP)
        standardise(p, j, top, ball, &s);
    /* A component too far out for this has no coefficients, and is listed on every row. */
    const bool bounded = sqrt(s.length) < SCREEN_RANGE && s.at_origin < SCREEN_RANGE;
    const double unit = fmax(sqrt(s.length) / SCREEN_LENGTH, 1 / SCREEN_RANGE);
    const double at_origin = s.at_origin, log_excess = s.log_excess;
    const size_t n_pairs = count_pairs(p, p->screen_columns);
    int32_t *pairs = p->coefficients + (j - j % SCREEN_BLOCK) * n_pairs + j % SCREEN_BLOCK;
    if (!bounded) {
        for (size_t pair = 0; pair < n_pairs; pair++)
            pairs[pair * SCREEN_BLOCK] = 0;
        return (screen_terms){.base = FLT_MAX, .discount = INFINITY};
    }
    double magnitudes = 0;
    for (size_t top = 0; top < p->screen_columns; top += SCREEN_STRIP) {
        if (p->screen_columns > SCREEN_STRIP)
            standardise(p, j, top, ball, &s);
        magnitudes +=
            quantise_strip(&s, 1 / unit, ball, pairs + (ball ? top / 2 : top) * SCREEN_BLOCK);
    }
    /* No row's features add up to more than this. The last term covers float32's rounding of a
     * product near 2^30. */
    const double features = SCREEN_LENGTH * sqrt(2 * (double)n_pairs);
    const double slack = SCREEN_ROUNDING * (magnitudes + features + (double)n_pairs) + 1024;
    const double shrunk = 1 - (double)(p->d + 16) * FLT_EPSILON; /* the length is a float sum */
    /* The estimate has only the screened columns' part of the constant. */
    const double unseen =
        (1 - (double)p->screen_columns / (double)p->d) * fmax(p->constants[j], -SCREEN_RANGE);
    return (screen_terms){.base = screen_base(p, j, at_origin),
                          .scale = (float)unit,
                          .square = ball ? (float)(-s.precisions[0] / 2 * shrunk) : 0,
                          .discount = (float)(log_excess + unseen - p->log_floors[j] +
                                              slack * unit * sqrt((double)p->d) / SCREEN_LENGTH),
                          .slack = (int32_t)fmin(slack, 1e9)};
}

static void pack_terms(void *context, size_t j)
{
    const plan *p = context;
    p->terms[j] =
        p->form == FORM_BALL ? pack_coefficients(p, j, true) : pack_coefficients(p, j, false);
}

static void pack_screen(plan *p, int threads)
{
    if (p->form == FORM_MATRIX) {
        for (size_t j = 0; j < p->k; j++)
            p->terms[j] = (screen_terms){.base = screen_base(p, j, 0) + 0.01f,
                                         .discount = -(float)p->log_floors[j]};
        return;
    }
    const size_t n_pairs = count_pairs(p, p->screen_columns);
    const size_t last = (p->k - 1) - (p->k - 1) % SCREEN_BLOCK;
    memset(p->terms + last, 0, SCREEN_BLOCK * sizeof *p->terms);
    memset(p->coefficients + last * n_pairs, 0, SCREEN_BLOCK * n_pairs * sizeof(int32_t));
    find_feature_scales(p);
    bmx_for_each(threads, p->k, pack_terms, p);
}

#endif
