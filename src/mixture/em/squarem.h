/* SQUAREM (Varadhan and Roland, 2008), as an accelerator. From a model and the next two, with r the
 * first step and v the change of step, its candidate is model + 2 a r + a^2 v, for a = |r| / |v|.
 */
#ifndef BMX_MIXTURE_SQUAREM_H
#define BMX_MIXTURE_SQUAREM_H

#include "mixture/em/driver.h"

#define BMX_FIRST_LONGEST_STEP 4.0

typedef struct {
    bmx_accelerator accelerator;
    double longest_step; /* the limit on a, which grows while candidates are accepted */
    double step;         /* a of the latest candidate */
    bmx_model *earlier[2];
    size_t n_earlier;
    double *scratch;
} bmx_squarem;

/* For models of this one's shape. Close it whatever this returns. */
bmx_status bmx_squarem_open(bmx_squarem *squarem, const bmx_model *model, double longest_step);
void bmx_squarem_close(bmx_squarem *squarem);

#endif
