/* The constraints that need the components' axes. Along those, the covariances are diagonal, and
 * scales.c constrains their variances. */
#include <math.h>
#include <string.h>

#include "core/clones.h"
#include "core/eigen.h"
#include "core/threads.h"
#include "mixture/model/constraints.h"

enum { MAX_SWEEPS = 1000, ROUGH_SWEEPS = 1 };

/* A sweep that lowers the objective by less than this is the last. */
static const double SMALL_FALL = 1e-15;

/* The same problem for [k][d] variances along the axes, which start the scratch. */
static bmx_scatters diagonals_of(const bmx_scatters *s)
{
    bmx_scatters diagonals = *s;
    diagonals.size = s->d;
    diagonals.values = s->scratch;
    diagonals.previous = NULL;
    diagonals.scratch = s->scratch + s->k * s->d;
    return diagonals;
}

/* The scratch past theirs: [k][d][d]. */
static double *matrices_of(const bmx_scatters *s)
{
    return s->scratch + (s->k + 2) * s->d;
}

static bool fails_to_decompose(void *context, size_t j, size_t thread)
{
    (void)thread;
    const bmx_scatters *s = context;
    return !bmx_eigen(s->values + j * s->size, s->d, s->scratch + j * s->d,
                      matrices_of(s) + j * s->size);
}

static void compose(void *context, size_t j)
{
    const bmx_scatters *s = context;
    bmx_from_eigen(s->scratch + j * s->d, matrices_of(s) + j * s->size, s->d,
                   s->values + j * s->size);
}

/* Whatever the shape, a component's best axes are its scatter's, in the order of their variances.
 */
static bool along_own_axes(bmx_scatters s, bmx_constraint *constrain)
{
    const bmx_scatters diagonals = diagonals_of(&s);
    if (bmx_visit_all(s.threads, s.k, fails_to_decompose, &s) != SIZE_MAX || !constrain(&diagonals))
        return false;
    bmx_for_each(s.threads, s.k, compose, &s);
    return true;
}

bool bmx_equal_eigenvalues(const bmx_scatters *s)
{
    return along_own_axes(*s, bmx_equal_covariances);
}

bool bmx_proportional_eigenvalues(const bmx_scatters *s)
{
    return along_own_axes(*s, bmx_proportional_covariances);
}

/* Common axes have no closed form. In turn, the variances are fitted to the axes, and each pair of
 * axes is turned in its plane by the angle that is best for those variances, as in Flury and
 * Gautschi (1986). Unlike a gradient's step, that does not slow down when the columns' units
 * differ.
 */
typedef struct {
    size_t k, d;
    double *axes;       /* [d][d] in rows */
    double *turned;     /* [d][d][k] the scatters, in those axes */
    double *precisions; /* [d][k] w over the variance along each axis */
} frame;

/* Covariances that share their axes have those of any blend of them. Uneven shares keep the blend
 * of two that mirror each other from being round. */
static bool choose_first_axes(const bmx_scatters *s, const frame *f, double *blend)
{
    const double *from = s->previous ? s->previous : s->values;
    memset(blend, 0, s->size * sizeof *blend);
    for (size_t j = 0; j < s->k; j++) {
        const double share = (1 + (double)j / (M_PI * (double)s->k)) *
                             (s->previous ? 1 / s->volumes[j] : s->weights[j]);
        for (size_t i = 0; i < s->size; i++)
            blend[i] += share * from[j * s->size + i];
    }
    return bmx_eigen(blend, s->d, f->precisions, f->axes);
}

/* [d] `product` is scratch. */
WIDE_VECTORS static void turn_scatters(const frame *f, const double *scatters, double *product)
{
    const size_t k = f->k, d = f->d;
    for (size_t j = 0; j < k; j++) {
        for (size_t p = 0; p < d; p++) {
            for (size_t a = 0; a < d; a++)
                product[a] = bmx_dot(scatters + (j * d + a) * d, f->axes + p * d, d);
            for (size_t q = 0; q <= p; q++)
                f->turned[(p * d + q) * k + j] = f->turned[(q * d + p) * k + j] =
                    bmx_dot(product, f->axes + q * d, d);
        }
    }
}

/* Turning axes p and q by t changes the objective by u (cos 2t - 1) + v sin 2t. Returns how much
 * the sweep lowers it. */
WIDE_VECTORS static double turn_pairs(const frame *f)
{
    const size_t k = f->k, d = f->d;
    double fall = 0;
    for (size_t p = 0; p < d && !(d >= 64 && bmx_interrupted()); p++) {
        for (size_t q = p + 1; q < d; q++) {
            double *row_p = f->turned + p * d * k, *row_q = f->turned + q * d * k;
            double u = 0, v = 0;
            for (size_t j = 0; j < k; j++) {
                const double contrast = f->precisions[p * k + j] - f->precisions[q * k + j];
                u += contrast * (row_p[p * k + j] - row_q[q * k + j]) / 2;
                v += contrast * row_p[q * k + j];
            }
            const double length = sqrt(u * u + v * v);
            if (v == 0 || !(length > u))
                continue;
            const double tangent = -v / (length - u), cosine = 1 / sqrt(1 + tangent * tangent);
            const double sine = cosine * tangent;
            fall -= tangent * v;
            bmx_rotate(f->axes + p * d, f->axes + q * d, d, cosine, sine);
            bmx_rotate(row_p, row_q, d * k, cosine, sine);
            for (double *row = f->turned; row < f->turned + d * d * k; row += d * k)
                bmx_rotate(row + p * k, row + q * k, k, cosine, sine);
        }
    }
    return fall;
}

/* `constrain` may be null. */
static bool fit_variances(const frame *f, const bmx_scatters *diagonals, bmx_constraint *constrain)
{
    const size_t k = f->k, d = f->d;
    for (size_t j = 0; j < k; j++)
        for (size_t p = 0; p < d; p++)
            diagonals->values[j * d + p] = f->turned[p * (d + 1) * k + j];
    if (constrain && !constrain(diagonals))
        return false;
    for (size_t j = 0; j < k; j++) {
        for (size_t p = 0; p < d; p++) {
            if (!(diagonals->values[j * d + p] > 0))
                return false;
            f->precisions[p * k + j] = diagonals->weights[j] / diagonals->values[j * d + p];
        }
    }
    return true;
}

static bool along_common_axes(const bmx_scatters *s, bmx_constraint *constrain)
{
    const size_t k = s->k, d = s->d;
    const bmx_scatters diagonals = diagonals_of(s);
    double *turned = matrices_of(s), *axes = turned + k * s->size, *spare = axes + s->size;
    const frame f = {k, d, axes, turned, spare + s->size};
    if (!choose_first_axes(s, &f, spare))
        return false;
    turn_scatters(&f, s->values, spare);
    double fall = INFINITY;
    for (int i = 0; i < (s->rough ? ROUGH_SWEEPS : MAX_SWEEPS) && fall > SMALL_FALL; i++) {
        if (!fit_variances(&f, &diagonals, constrain))
            return false;
        fall = turn_pairs(&f);
    }
    if (!fit_variances(&f, &diagonals, constrain))
        return false;
    for (size_t j = 0; j < k; j++)
        bmx_from_eigen(diagonals.values + j * d, axes, d, s->values + j * s->size);
    return true;
}

bool bmx_equal_axes(const bmx_scatters *s)
{
    return along_common_axes(s, NULL);
}

bool bmx_equal_axes_and_volumes(const bmx_scatters *s)
{
    return along_common_axes(s, bmx_equal_volumes);
}
