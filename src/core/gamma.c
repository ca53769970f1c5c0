#include "core/gamma.h"

#include <math.h>
#include <stddef.h>

/* For x > 0: the recurrence up to 12, then the asymptotic series. */
double bmx_digamma(double x)
{
    const double series[] = {1.0 / 12,  -1.0 / 120,     1.0 / 252, -1.0 / 240,
                             1.0 / 132, -691.0 / 32760, 1.0 / 12};
    double below = 0, sum = 0;
    while (x < 12)
        below += 1 / x++;
    for (size_t i = sizeof series / sizeof *series; i-- > 0;)
        sum = (sum + series[i]) / (x * x);
    return log(x) - 0.5 / x - sum - below;
}

/* lgamma() itself sets a global. */
double bmx_log_gamma(double x)
{
    int sign;
    return lgamma_r(x, &sign);
}

/* What Stirling's formula leaves out, for a large x. */
static double stirling_rest(double x)
{
    return (1 - 1 / (30 * x * x)) / (12 * x);
}

double bmx_log_gamma_ratio(double x, double h)
{
    if (x < 200)
        return bmx_log_gamma(x + h) - bmx_log_gamma(x) - h * log(x);
    return (x + h - 0.5) * log1p(h / x) - h + (stirling_rest(x + h) - stirling_rest(x));
}
