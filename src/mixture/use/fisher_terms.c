/* With z = (x - mean) / deviation and r a responsibility, the terms of a mean are multiples of
 * sum r z, and those of a variance are multiples of sum r (z^2 - 1). */
#include "mixture/use/fisher_terms.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "core/clones.h"
#include "core/memory.h"

enum { STRIP = 128 };

static const double LEAST_NORM = 1e-12;

size_t bmx_count_fisher_terms(const bmx_fisher_options *o, size_t k, size_t d)
{
    return (o->parts & BMX_FISHER_WEIGHTS ? k - (o->convention == BMX_FISHER_YAEL) : 0) +
           (o->parts & BMX_FISHER_MEANS ? k * d : 0) +
           (o->parts & BMX_FISHER_VARIANCES ? k * d : 0) + (o->parts & BMX_FISHER_POOLED ? k : 0);
}

typedef struct {
    const bmx_fisher_terms *terms;
    const bmx_sums *sums;
    double n;
    void *vector;
    size_t means_at, variances_at; /* where the next of those terms go */
    double squares;                /* of the values written */
} writer;

/* Writes values at `*place` in the vector, and moves that on. Taking a square root after rounding
 * to float32 is as exact, and three times as fast. */
INLINE void put(writer *w, size_t *place, double *restrict values, size_t count)
{
    const bmx_fisher_options *o = &w->terms->options;
    const bool root = o->signed_power && o->alpha == 0.5;
    for (size_t i = 0; o->signed_power && !root && i < count; i++)
        values[i] = copysign(pow(fabs(values[i]), o->alpha), values[i]);
    double squares = 0;
#pragma omp simd reduction(+ : squares) simdlen(8)
    for (size_t i = 0; i < count; i++)
        squares += root ? fabs(values[i]) : values[i] * values[i];
    w->squares += squares;

    if (w->terms->dtype == BMX_FLOAT64) {
        double *out = (double *)w->vector + *place;
        for (size_t i = 0; i < count; i++)
            out[i] = root ? copysign(sqrt(fabs(values[i])), values[i]) : values[i];
    } else {
        float *out = (float *)w->vector + *place;
        for (size_t i = 0; i < count; i++) {
            const float value = (float)values[i];
            out[i] = root ? copysignf(sqrtf(fabsf(value)), value) : value;
        }
    }
    *place += count;
}

static void put_zeros(const writer *w, size_t *place, size_t count)
{
    const size_t size = bmx_dtype_size(w->terms->dtype);
    memset((char *)w->vector + *place * size, 0, count * size);
    *place += count;
}

/* Where a weight is 0, the term is its limit: 0. The means' terms come next. */
static void put_weights(writer *w)
{
    const double *weights = w->terms->model->weights, *counts = w->sums->counts;
    const bool yael = w->terms->options.convention == BMX_FISHER_YAEL;
    for (size_t j = yael; j < w->sums->k; j++) {
        double term = 0;
        if (weights[j] > 0 && !yael)
            term = (counts[j] / w->n - weights[j]) / sqrt(weights[j]);
        else if (weights[j] > 0 && weights[0] > 0)
            term = (counts[j] / weights[j] - counts[0] / weights[0]) /
                   sqrt(w->n * (1 / weights[j] + 1 / weights[0]));
        put(w, &w->means_at, &term, 1);
    }
}

/* What multiplies component j's sums. */
static double find_scale(const writer *w, size_t j, bool variances)
{
    const bmx_fisher_options *o = &w->terms->options;
    const double root = sqrt(w->terms->model->weights[j] * (variances ? 2 : 1));
    if (o->convention == BMX_FISHER_YAEL)
        return o->raw ? 1 : 1 / (root * sqrt(w->n));
    return (variances && o->convention == BMX_FISHER_SKIMAGE ? -1 : 1) / (root * w->n);
}

typedef struct {
    double mean_scale, variance_scale;
    double means[STRIP], variances[STRIP];
} strip;

/* Component j's terms from column `a`. The sums' centres are the means but for rounding. */
INLINE void find_terms(const writer *w, size_t j, size_t a, size_t count, const double *inverses,
                       strip *restrict out)
{
    const size_t at = j * w->sums->d + a;
    const double *centre = w->sums->centres + at, *mean = w->terms->model->means + at;
    const double *first = w->sums->first + at, *second = w->sums->second + at;
    const double total = w->sums->counts[j];
    for (size_t i = 0; i < count; i++) {
        const double shift = centre[i] - mean[i], moved = first[i] + total * shift;
        const double squares = second[i] + shift * (first[i] + moved);
        out->means[i] = moved * inverses[i] * out->mean_scale;
        out->variances[i] = (squares * inverses[i] * inverses[i] - total) * out->variance_scale;
    }
}

/* Component j's terms of the means, and those of the variances followed by the pooled one. */
INLINE void put_component(writer *w, size_t j)
{
    const bmx_model *m = w->terms->model;
    const bmx_fisher_options *o = &w->terms->options;
    const bool means = o->parts & BMX_FISHER_MEANS, variances = o->parts & BMX_FISHER_VARIANCES;
    const bool pooled = o->parts & BMX_FISHER_POOLED;
    if (w->sums->counts[j] == 0) {
        put_zeros(w, &w->means_at, means * m->d);
        put_zeros(w, &w->variances_at, variances * m->d + pooled);
        return;
    }
    const double *factor = m->factors + bmx_covariance_offset(m->covariance, m->d, j);
    double repeated[STRIP], sum = 0;
    strip terms;
    terms.mean_scale = find_scale(w, j, false);
    terms.variance_scale = find_scale(w, j, true);
    for (size_t i = 0; m->covariance == BMX_SPHERICAL && i < bmx_min(STRIP, m->d); i++)
        repeated[i] = *factor;
    for (size_t a = 0; a < m->d; a += STRIP) {
        const size_t count = bmx_min(STRIP, m->d - a);
        const double *inverses = m->covariance == BMX_SPHERICAL ? repeated : factor + a;
        find_terms(w, j, a, count, inverses, &terms);
        for (size_t i = 0; pooled && i < count; i++)
            sum += terms.variances[i] * inverses[i];
        for (size_t i = 0; o->raw && i < count; i++) {
            terms.means[i] *= inverses[i];
            terms.variances[i] *= inverses[i];
        }
        if (means)
            put(w, &w->means_at, terms.means, count);
        if (variances)
            put(w, &w->variances_at, terms.variances, count);
    }
    if (pooled) /* Yael takes the first column's deviation to stand for all of them */
        put(w, &w->variances_at, &(double){o->raw ? sum : sum / (factor[0] * sqrt((double)m->d))},
            1);
}

/* Returns the sum of the squares of the terms, before they are normalised. */
WIDE_VECTORS static double put_all(writer *w)
{
    const bmx_fisher_options *o = &w->terms->options;
    if (o->parts & BMX_FISHER_WEIGHTS)
        put_weights(w);
    w->variances_at = w->means_at + (o->parts & BMX_FISHER_MEANS ? w->sums->k * w->sums->d : 0);
    for (size_t j = 0; j < w->sums->k; j++)
        put_component(w, j);

    const double scale = 1 / fmax(sqrt(w->squares), LEAST_NORM);
    const size_t count = o->normalize ? w->variances_at : 0;
    if (w->terms->dtype == BMX_FLOAT64)
        for (size_t i = 0; i < count; i++)
            ((double *)w->vector)[i] *= scale;
    else
        for (size_t i = 0; i < count; i++)
            ((float *)w->vector)[i] *= (float)scale;
    return w->squares;
}

bool bmx_write_fisher_terms(const bmx_fisher_terms *terms, const bmx_sums *sums, double n,
                            void *vector)
{
    const double squares =
        put_all(&(writer){.terms = terms, .sums = sums, .n = n, .vector = vector});
    const bool rooted = terms->options.signed_power && terms->options.alpha == 0.5;
    return (rooted ? squares : sqrt(squares)) <= (terms->dtype == BMX_FLOAT64 ? DBL_MAX : FLT_MAX);
}
