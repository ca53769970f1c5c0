/* The terms of a softmax, and sums of any length that lose nothing to rounding.
 *
 * x - peak would be rounded, which in float32 can cost a result 16 units in the last place. So a
 * term is exp(x) times a power of two that brings the group's largest into range. Only when the
 * peak is so large that x - peak is exact, for every x that matters, is it subtracted. */
#ifndef BMX_CPU_TENSOR_VECTOR_TERMS_H
#define BMX_CPU_TENSOR_VECTOR_TERMS_H

#include "backend/cpu/simd/exp_log.h"

/* The biased exponent of the peak's term. It is above that of 1, so that terms are normal numbers
 * for as long as the results are not 0. */
static const real PEAK_EXPONENT = BY_PRECISION(127 + 30, 1023 + 60);

/* Over twice the gap at which a term becomes 0. */
static const real LARGE_PEAK = BY_PRECISION(256, 2048);

/* What turns a group's members into terms. */
typedef struct {
    vec peak, shift;
    vec rounder; /* ROUNDER plus the power of two, biased */
    vec lowest;  /* the value whose term is 0 */
} scaling;

INLINE scaling scaling_for(vec peak)
{
    const bvec small = (bvec)(v_max(peak, -peak) <= LARGE_PEAK);
    const vec top = (vec)((bvec)peak & small);
    const vec power = PEAK_EXPONENT - (v_fma(top, v_set((real)M_LOG2E), v_set(ROUNDER)) - ROUNDER);
    return (scaling){peak, (vec)((bvec)peak & ~small), ROUNDER + power, power * (real)-M_LN2};
}

/* Loops take up to a batch of vectors at a time. */
enum { BATCH = 4 };

#define EACH_VECTOR(v, count)                                                                      \
    UNROLL                                                                                         \
    for (size_t v = 0; (v) < (count); (v)++)

/* Replaces values by their terms: NaN for NaN, and for a peak that is infinite. */
INLINE void to_terms(size_t count, vec x[], scaling f)
{
    vec powers[BATCH], n[BATCH], reduced[BATCH];
    EACH_VECTOR (v, count)
        x[v] = v_max(f.lowest, x[v] - f.shift);
    EACH_VECTOR (v, count)
        powers[v] = v_fma(x[v], v_set((real)M_LOG2E), f.rounder);
    EACH_VECTOR (v, count)
        n[v] = powers[v] - f.rounder;
    v_exp_reduced(count, x, n, reduced);
    EACH_VECTOR (v, count)
        x[v] = reduced[v] * (vec)((bvec)powers[v] << MANTISSA_BITS);
}

/* Kahan's compensated sum, lane by lane. */
typedef struct {
    vec sum, surplus;
    bvec ties;
} tally;

INLINE void tally_add(tally *t, vec value)
{
    const vec corrected = value - t->surplus, sum = t->sum + corrected;
    t->surplus = (sum - t->sum) - corrected;
    t->sum = sum;
}

/* The sum over all the lanes. */
INLINE real tally_total(const tally *t)
{
    double sum = 0;
    UNROLL
    for (size_t lane = 0; lane < LANES; lane += 2)
        sum += (double)t->sum[lane] + t->sum[lane + 1];
    return (real)(sum - v_sum(t->surplus));
}

/* Adds the terms of 1 or BATCH vectors that lie `step` apart. With `keep`, they are also stored at
 * `y`. Without it, members that tie with the peak are counted instead: a logarithm needs that to
 * keep the digits of terms far below the peak's. */
INLINE void tally_terms(tally *t, size_t count, const real *x, real *y, int64_t step, scaling f,
                        bool keep)
{
    vec terms[BATCH];
    EACH_VECTOR (v, count)
        terms[v] = v_load(x + (int64_t)v * step);
    to_terms(count, terms, f);
    EACH_VECTOR (v, count) {
        if (keep) {
            v_store(y + (int64_t)v * step, terms[v]);
        } else {
            const bvec tie = (bvec)(v_load(x + (int64_t)v * step) == f.peak);
            t->ties -= tie;
            terms[v] = (vec)((bvec)terms[v] & ~tie);
        }
    }
    tally_add(t, count == 1 ? terms[0] : (terms[0] + terms[1]) + (terms[2] + terms[3]));
}

/* a / b, given 1 / b. The correction makes it exact wherever the quotient can be. */
INLINE vec divide(vec a, vec b, vec reciprocal)
{
    const vec rough = a * reciprocal;
    return v_fma(v_fma(-rough, b, a), reciprocal, rough);
}

/* log(1 + x) for x >= 0. */
INLINE vec log_one_plus(vec x)
{
    const vec whole = 1 + x;
    return v_log(whole) + (x - (whole - 1)) / whole;
}

#endif
