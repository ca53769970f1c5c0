/* Keeping variances positive: a number that is added to them, or a floor under them. */
#ifndef BMX_MIXTURE_FLOOR_H
#define BMX_MIXTURE_FLOOR_H

#include <float.h>
#include <math.h>

#include "core/memory.h"
#include "mixture/model/model.h"

typedef struct {
    const double *added;  /* [d] to every variance, or null */
    const double *floors; /* [d] under each column's variance given the earlier ones, or null */
    double epsilon;       /* of the rows' type, for the floors */
    bool blurred; /* the rows are a float32 copy, and a narrower component would miss the originals
                   */
    double
        least_eigenvalue; /* of correlations that are not singular, if rounding is not the limit */
} bmx_reg;

/* [d] what a model keeps as its reg_covar. */
static inline const double *bmx_reg_values(bmx_reg reg)
{
    return reg.added ? reg.added : reg.floors;
}

/* The variance that rounding alone gives values of this size. */
static inline double bmx_grain(double epsilon, double value)
{
    const double deviation = bmx_at_least(epsilon * (1.0 / 7), 8 * DBL_EPSILON) * value;
    return bmx_at_least(deviation * deviation, 1e-290);
}

/* Column a's floor in covariance j. A spherical one has the lowest of the columns'. */
double bmx_floor_of(bmx_reg reg, const bmx_model *model, size_t j, size_t a);

/* Whether factored covariance j is on its floors or above them. */
bool bmx_respects_floors(bmx_reg reg, const bmx_model *model, size_t j);

/* Whether factored covariance j, of about `n_rows` rows, is singular to working precision. */
bool bmx_is_singular(bmx_reg reg, double n_rows, const bmx_model *model, size_t j);

/* Raises covariance j, the scatter of about `n_rows` rows, to its floors, and factors it. Sets
 * `singular` if it was that to working precision. If raising leaves it less likely than in `old`,
 * which may be null, that one is kept, so that EM's likelihood never falls. False if it is not
 * finite. */
bool bmx_factor_floored(bmx_reg reg, const bmx_model *old, double n_rows, bmx_model *model,
                        size_t j, double *scratch, bool *singular);

/* How many values of scratch that needs. */
static inline size_t bmx_floor_scratch(const bmx_model *model)
{
    return bmx_is_matrix(model->covariance) ? model->d * (model->d + 2) : 0;
}

#endif
