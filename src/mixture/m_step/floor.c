#include "mixture/m_step/floor.h"

#include "core/linalg.h"
#include "mixture/model/covariance.h"

/* The pivots of a singular covariance are raised to this fraction of their columns' variances. Much
 * less would leave its density to rounding. */
static const double SINGULAR_FLOOR = 1e-8;

static inline double column_floor(bmx_reg reg, const bmx_model *m, size_t j, size_t a)
{
    const double mean = m->covariance == BMX_TIED ? 0 : m->means[j * m->d + a];
    return bmx_at_least(reg.floors[a], bmx_grain(reg.epsilon, mean));
}

double bmx_floor_of(bmx_reg reg, const bmx_model *m, size_t j, size_t a)
{
    if (m->covariance != BMX_SPHERICAL)
        return column_floor(reg, m, j, a);
    double least = INFINITY, size = 0;
    for (a = 0; a < m->d; a++) {
        least = fmin(least, reg.floors[a]);
        size = fmax(size, fabs(m->means[j * m->d + a]));
    }
    return fmax(least, bmx_grain(reg.blurred ? FLT_EPSILON : DBL_EPSILON, size));
}

bool bmx_respects_floors(bmx_reg reg, const bmx_model *m, size_t j)
{
    for (size_t a = 0; reg.floors && a < (m->covariance == BMX_SPHERICAL ? 1 : m->d); a++)
        if (bmx_pivot(m, j, a) < 0.999 * bmx_floor_of(reg, m, j, a))
            return false;
    return true;
}

/* The sum over the columns of their own variance over that given all the others. Its inverse is
 * about the least eigenvalue of the correlation matrix. */
static double inflation(const bmx_model *m, size_t j)
{
    return (double)m->d * m->condition_numbers[j] * m->condition_numbers[j];
}

bool bmx_is_singular(bmx_reg reg, double n_rows, const bmx_model *m, size_t j)
{
    /* An eigenvalue of the correlations below this could be the rounding of the sums. */
    const double noise =
        fmax(DBL_EPSILON * (4 + sqrt(n_rows) / 3) * sqrt((double)m->d / 2), reg.least_eigenvalue);
    return bmx_is_matrix(m->covariance) && inflation(m, j) * noise > 1;
}

/* Factors covariance j with each pivot at least its floor and `fraction` of its column's variance,
 * and leaves in [d] `raised` what that added to the diagonal. */
static bool raise_pivots(bmx_reg reg, double fraction, bmx_model *m, size_t j, double *raised,
                         double *upper)
{
    const size_t d = m->d, at = bmx_covariance_offset(m->covariance, d, j);
    double *covariance = m->covariances + at;
    for (size_t a = 0; a < d; a++)
        raised[a] = bmx_at_least(fraction * covariance[a * (d + 1)], column_floor(reg, m, j, a));
    if (!bmx_floored_cholesky(covariance, d, raised, upper)) {
        memset(raised, 0, d * sizeof *raised);
        return false;
    }
    for (size_t a = 0; a < d; a++)
        covariance[a * (d + 1)] += raised[a];
    bmx_invert_transposed(upper, d, m->factors + at);
    return bmx_covariance_measure(m, j);
}

/* Puts back the [d] variances, and takes out any correlation past 1, which rounding leaves between
 * columns that hardly vary. */
static void restore(double *covariance, size_t d, const double *variances)
{
    for (size_t a = 0; a < d; a++) {
        covariance[a * (d + 1)] = variances[a];
        for (size_t b = 0; b < a; b++) {
            const double most = sqrt(covariance[a * (d + 1)]) * sqrt(covariance[b * (d + 1)]);
            if (fabs(covariance[a * d + b]) > most)
                covariance[a * d + b] = covariance[b * d + a] =
                    copysign(most, covariance[a * d + b]);
        }
    }
}

/* log det C + tr(C^-1 S), which EM lowers, for C covariance j and S = scatter - diag(raised). */
static double misfit(const bmx_model *m, size_t j, const double *scatter, const double *raised,
                     double *precision)
{
    const size_t d = m->d;
    const double *factor = m->factors + bmx_covariance_offset(m->covariance, d, j);
    double sum = 0;
    bmx_gram(factor, d, precision);
    for (size_t i = 0; i < d * d; i++)
        sum += precision[i] * scatter[i];
    for (size_t a = 0; a < d; a++)
        sum -= precision[a * (d + 1)] * raised[a];
    return sum - 2 * bmx_log_product(factor, d, d + 1);
}

bool bmx_factor_floored(bmx_reg reg, const bmx_model *old, double n_rows, bmx_model *m, size_t j,
                        double *scratch, bool *singular)
{
    const size_t d = m->d;
    double *covariance = m->covariances + bmx_covariance_offset(m->covariance, d, j);
    *singular = false;
    if (!bmx_is_matrix(m->covariance)) {
        for (size_t a = 0; m->covariance == BMX_DIAG && a < d; a++)
            covariance[a] = bmx_at_least(covariance[a], column_floor(reg, m, j, a));
        if (m->covariance == BMX_SPHERICAL)
            *covariance = bmx_at_least(*covariance, bmx_floor_of(reg, m, j, 0));
        return bmx_covariance_factor(m, j, scratch);
    }
    double *raised = scratch, *variances = scratch + d, *matrix = scratch + 2 * d,
           fraction = SINGULAR_FLOOR;
    for (size_t a = 0; a < d; a++)
        variances[a] = covariance[a * (d + 1)];
    bool ok = raise_pivots(reg, 0, m, j, raised, matrix);
    /* High pivots do not rule out a low eigenvalue, so this may take several tries. */
    for (; !ok || bmx_is_singular(reg, n_rows, m, j); fraction *= 100) {
        if (fraction > 2)
            return false;
        restore(covariance, d, variances);
        ok = raise_pivots(reg, fraction, m, j, raised, matrix);
        *singular = true;
    }
    double total = 0;
    for (size_t a = 0; a < d; a++)
        total += raised[a];
    if (total > 0 && old && bmx_respects_floors(reg, old, j) &&
        misfit(old, j, covariance, raised, matrix) +
                DBL_EPSILON * (inflation(old, j) + inflation(m, j)) <
            misfit(m, j, covariance, raised, matrix))
        bmx_covariance_copy(old, j, m);
    return true;
}
