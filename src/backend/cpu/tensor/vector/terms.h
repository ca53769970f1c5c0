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
} frame;

INLINE frame frame_for(vec peak)
{
    const bvec small = (bvec)(v_max(peak, -peak) <= LARGE_PEAK);
    const vec top = (vec)((bvec)peak & small);
    const vec power = PEAK_EXPONENT - (v_fma(top, v_set((real)M_LOG2E), v_set(ROUNDER)) - ROUNDER);
    return (frame){peak, (vec)((bvec)peak & ~small), ROUNDER + power, power * (real)-M_LN2};
}

/* NaN for NaN, and for a peak that is infinite. */
INLINE vec term(vec x, frame f)
{
    const vec shifted = v_max(f.lowest, x - f.shift);
    const vec rounded = v_fma(shifted, v_set((real)M_LOG2E), f.rounder);
    return v_exp_reduced(shifted, rounded - f.rounder) * (vec)((bvec)rounded << MANTISSA_BITS);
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

/* The term, unless x is the peak: that is counted instead. A logarithm needs this to keep the
 * digits of terms far below the peak's. */
INLINE vec term_below(vec x, frame f, tally *t)
{
    const bvec tie = (bvec)(x == f.peak);
    t->ties -= tie;
    return (vec)((bvec)term(x, f) & ~tie);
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
