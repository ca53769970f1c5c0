#include "core/random.h"

#include <math.h>

static uint64_t next(bmx_random *random)
{
    uint64_t z = random->state += 0x9e3779b97f4a7c15u;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9u;
    z = (z ^ z >> 27) * 0x94d049bb133111ebu;
    return z ^ z >> 31;
}

bmx_random bmx_random_stream(uint64_t seed, uint64_t stream)
{
    bmx_random random = {seed};
    random.state = next(&random) ^ stream;
    return (bmx_random){next(&random)};
}

double bmx_uniform(bmx_random *random)
{
    return (double)(next(random) >> 11) * 0x1p-53;
}

/* Marsaglia's polar method. */
void bmx_normals(bmx_random *random, size_t count, double *out)
{
    for (size_t i = 0; i < count;) {
        const double u = 2 * bmx_uniform(random) - 1, v = 2 * bmx_uniform(random) - 1;
        const double radius = u * u + v * v;
        if (radius >= 1 || radius == 0)
            continue;
        const double scale = sqrt(-2 * log(radius) / radius);
        out[i++] = u * scale;
        if (i < count)
            out[i++] = v * scale;
    }
}

/* Marsaglia and Tsang's method. */
double bmx_gamma(bmx_random *random, double shape)
{
    const double boost = shape < 1 ? pow(1 - bmx_uniform(random), 1 / shape) : 1;
    const double d = shape + (shape < 1) - 1.0 / 3;
    for (;;) {
        double z;
        bmx_normals(random, 1, &z);
        const double t = z / sqrt(9 * d), v = (1 + t) * (1 + t) * (1 + t);
        if (t > -1 && log(1 - bmx_uniform(random)) < z * z / 2 + d * (1 - v + 3 * log1p(t)))
            return boost * d * v;
    }
}

size_t bmx_pick(const double *cumulative, size_t count, double uniform)
{
    const double total = cumulative[count - 1], target = uniform * total;
    size_t low = 0, high = count - 1;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (cumulative[middle] > target || cumulative[middle] == total)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}
