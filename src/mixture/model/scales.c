/* The constraints that only average and scale. */
#include <math.h>
#include <string.h>

#include "core/eigen.h"
#include "core/linalg.h"
#include "mixture/model/constraints.h"

enum { MAX_ITERATIONS = 1000, ROUGH_ITERATIONS = 2 };

/* Of a volume, from one iteration to the next. */
static const double SMALL_CHANGE = 1e-11;

static bool are_matrices(const bmx_scatters *s)
{
    return s->size > s->d;
}

static bool is_positive(double value)
{
    return value > 0 && isfinite(value);
}

/* The sum of w S / v. Null volumes are ones. */
static void average(const bmx_scatters *s, const double *volumes, double *restrict out)
{
    memset(out, 0, s->size * sizeof *out);
    for (size_t j = 0; j < s->k; j++) {
        const double scale = volumes ? s->weights[j] / volumes[j] : s->weights[j];
        for (size_t i = 0; i < s->size; i++)
            out[i] += scale * s->values[j * s->size + i];
    }
}

bool bmx_equal_covariances(const bmx_scatters *s)
{
    average(s, NULL, s->scratch);
    for (size_t j = 0; j < s->k; j++)
        memcpy(s->values + j * s->size, s->scratch, s->size * sizeof(double));
    return true;
}

/* `scratch` holds as many values as `out`. */
static bool invert(const bmx_scatters *s, const double *covariance, double *out, double *scratch)
{
    if (are_matrices(s)) {
        if (!bmx_cholesky(covariance, s->d, out))
            return false;
        bmx_invert_transposed(out, s->d, scratch);
        bmx_gram(scratch, s->d, out);
        return true;
    }
    for (size_t a = 0; a < s->size; a++)
        out[a] = 1 / covariance[a];
    return true;
}

/* Covariance j is v_j C. In turn, C = the sum of w S / v, and v = tr(C^-1 S) / d. Each is the best
 * given the other, and there is only one minimum. */
bool bmx_proportional_covariances(const bmx_scatters *s)
{
    double *common = s->scratch, *inverse = common + s->size;
    double change = INFINITY;
    for (int i = 0; i < (s->rough ? ROUGH_ITERATIONS : MAX_ITERATIONS) && change > SMALL_CHANGE;
         i++) {
        average(s, s->volumes, common);
        if (!invert(s, common, inverse, inverse + s->size))
            return false;
        change = 0;
        for (size_t j = 0; j < s->k; j++) {
            const double volume = bmx_dot(inverse, s->values + j * s->size, s->size) / (double)s->d;
            if (!is_positive(volume))
                return false;
            change = fmax(change, fabs(volume / s->volumes[j] - 1));
            s->volumes[j] = volume;
        }
    }
    for (size_t j = 0; j < s->k; j++)
        for (size_t i = 0; i < s->size; i++)
            s->values[j * s->size + i] = s->volumes[j] * common[i];
    return true;
}

/* The d-th root of the determinant, or 0. */
static double volume_of(const bmx_scatters *s, const double *scatter)
{
    const size_t d = s->d;
    if (are_matrices(s))
        return bmx_cholesky(scatter, d, s->scratch)
                   ? exp(2 * bmx_log_product(s->scratch, d, d + 1) / (double)d)
                   : 0;
    for (size_t a = 0; a < d; a++)
        if (!(scatter[a] > 0))
            return 0;
    return exp(bmx_log_product(scatter, d, 1) / (double)d);
}

/* Each scatter is scaled to the mean of their volumes. */
bool bmx_equal_volumes(const bmx_scatters *s)
{
    for (size_t j = 0; j < s->k; j++) {
        s->volumes[j] = volume_of(s, s->values + j * s->size);
        if (!is_positive(s->volumes[j]))
            return false;
    }
    const double mean = bmx_dot(s->weights, s->volumes, s->k);
    for (size_t j = 0; j < s->k; j++) {
        const double scale = mean / s->volumes[j];
        for (size_t i = 0; i < s->size; i++)
            s->values[j * s->size + i] *= scale;
    }
    return true;
}
