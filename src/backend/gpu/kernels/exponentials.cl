/* The arithmetic of softmax: exponentials that lose nothing to the rounding of x - peak, and sums
 * that lose nothing to the number of their terms. */

#define LOG2_E ((real)BY_PRECISION(0x1.715476p0f, 0x1.71547652b82fep0))
#define LN_2 ((real)BY_PRECISION(0x1.62e43p-1f, 0x1.62e42fefa39efp-1))
#define LN_2_REST ((real)BY_PRECISION(-0x1.05c61p-29f, 0x1.abc9e3b39803fp-56))
#define LARGEST ((real)BY_PRECISION(0x1.fffffep127f, 0x1.fffffffffffffp1023))
#define EXPONENT_BIAS BY_PRECISION(127, 1023)

/* Adding this to a small number leaves it, rounded to a whole number, in the lowest bits. */
#define ROUNDER ((real)BY_PRECISION(0x1.8p23f, 0x1.8p52))

/* In float32 and float64 the peak's exponential is about 2^HEADROOM, so that even a subnormal
 * probability has a normal one. */
#define HEADROOM 64
#define ABOVE_ALL ((real)0x1p65f)

/* Exponentials are taken as exp(x - shift) 2^-twos. The shift is 0 unless the peak is so large that
 * subtracting it from anything that counts is exact. 16-bit results can afford to round, and
 * subtract the peak itself. */
typedef struct {
    real shift, twos;
} scaling;

FUNCTION scaling scaling_of(real peak)
{
    const real finite = fmin(fmax(peak, -LARGEST), LARGEST);
    const real shift = BITS == 16 ? finite : trunc(finite * 0x1p-10f) * 0x1p10f;
    const scaling f = {shift, BITS == 16 ? 0 : rint((finite - shift) * LOG2_E) - HEADROOM};
    return f;
}

/* 0 if the result is too small to be normal. It means nothing for NaN or plus infinity. */
FUNCTION real exp_in(scaling f, real x)
{
#if BITS == 16
    return quick_exp2((x - f.shift) * LOG2_E);
#else
    const real rounder = ROUNDER + EXPONENT_BIAS - f.twos;
    const real d = fmax(x - f.shift, (f.twos - EXPONENT_BIAS) * LN_2);
    const real exponent = fma(d, LOG2_E, rounder), n = exponent - rounder;
    const real r = fma(n, -LN_2_REST, fma(n, -LN_2, d));
    real sum = (real)1 / 5040;
#if BITS == 64
    sum = fma(fma(fma(1.0 / 6227020800, r, 1.0 / 479001600), r, 1.0 / 39916800), r, 1.0 / 3628800);
    sum = fma(fma(fma(sum, r, 1.0 / 362880), r, 1.0 / 40320), r, 1.0 / 5040);
#endif
    sum = fma(fma(fma(sum, r, (real)1 / 720), r, (real)1 / 120), r, (real)1 / 24);
    sum = fma(fma(fma(fma(sum, r, (real)1 / 6), r, (real)1 / 2), r, (real)1), r, (real)1);
    return sum *
           BY_PRECISION(as_float(as_uint(exponent) << 23), as_double(as_ulong(exponent) << 52));
#endif
}

/* Some of a group: its highest value, or NaN if it has one, and the sum of its exponentials in the
 * peak's scaling, as two parts. */
typedef struct {
    real peak, high, low;
} part;

FUNCTION void add_sum(part *p, real high, real low)
{
    const real sum = p->high + high, taken = sum - p->high;
    p->low = (p->low + low) + ((p->high - (sum - taken)) + (high - taken));
    p->high = sum;
}

/* A logarithm near 0 needs every digit of the terms beside the peak's. Probabilities need
 * less: while `high` is kept above all the terms, each rounding error is found in two steps, and
 * 16-bit results can do without. */
FUNCTION real sum_base(bool logs)
{
    return BITS == 16 || logs ? 0 : ABOVE_ALL;
}

FUNCTION void open_sum(part *p, bool logs)
{
    p->high = sum_base(logs);
    p->low = 0;
}

FUNCTION void add_term(part *p, real term, bool logs)
{
    const real sum = p->high + term;
    if (logs)
        p->low += fmin(p->high, term) - (sum - fmax(p->high, term));
    else if (BITS > 16)
        p->low += term - (sum - p->high);
    p->high = sum;
}

FUNCTION void close_sum(part *p, bool logs)
{
    p->high -= sum_base(logs);
}

/* What takes exponentials from the scaling of `peak` to `f`, that of a peak no lower. Unless their
 * shifts differ, it is a power of two. */
FUNCTION real rescaling(real peak, scaling f)
{
    const scaling own = scaling_of(peak), between = {f.shift, f.twos - own.twos};
    return exp_in(between, own.shift);
}

/* `f` is the scaling of p's peak. */
FUNCTION void add_part(part *p, scaling f, part other)
{
    const real factor = rescaling(other.peak, f);
    add_sum(p, factor * other.high, factor * other.low);
}

/* What a whole group's sum amounts to. For probabilities it is the reciprocal, high (1 + low), so
 * that each is rounded only once. Otherwise `high` is the logarithm of the sum of exp(x - peak). */
typedef struct {
    real high, low;
} norm;

FUNCTION norm conclude(part p, bool logs)
{
    norm found = {0, 0};
    if (!(fabs(p.peak) <= LARGEST)) {
        found.high = NAN;
    } else if (!logs) {
        found.high = 1 / (p.high + p.low);
        found.low = fma(-found.high, p.low, fma(-found.high, p.high, (real)1));
    } else { /* taking the peak's own term out first keeps the digits of a logarithm near 0 */
        const real own = exp_in(scaling_of(p.peak), p.peak);
        found.high = log1p((p.high - own + p.low) / own);
    }
    return found;
}

FUNCTION real log_sum_of(part p, norm n)
{
    return fabs(p.peak) <= LARGEST ? p.peak + n.high : p.peak;
}

FUNCTION real probability_of(real term, norm n)
{
    return BITS == 16 ? term * n.high : fma(term, n.high, term * n.high * n.low);
}
