/* What a mixture may have beyond its Gaussians. */
#ifndef BMX_MIXTURE_FAMILY_H
#define BMX_MIXTURE_FAMILY_H

#include "mixture/model/model.h"

/* What the models of one fit are to have. All zero means plain Gaussians. */
typedef struct {
    bool noise;
    const double *box; /* [2][d] the noise's */
    double df;         /* as in bmx_fit_options */
} bmx_family;

/* Whether gross outliers do its fits no harm, and so must do their starts none. */
static inline bool bmx_is_robust(const bmx_family *family)
{
    return family->noise || family->df != 0;
}

/* Gives a start whatever it lacks of the family. A new noise component gets what the weights leave
 * of 1, or else a part of each. */
void bmx_join_family(bmx_model *model, const bmx_family *family);

/* Refuses what cannot be, or does not combine. */
bmx_status bmx_check_family(const bmx_family *family, bool has_factors);

/* Null for plain Gaussians. Otherwise words for a message, such as "a noise component". */
const char *bmx_describe_family(const bmx_model *model);

/* Refuses a model that is not of plain Gaussians, on behalf of `user`. */
bmx_status bmx_require_plain(const bmx_model *model, const char *user);

#endif
