/* An accelerator for small models of very many rows, which takes many steps on a sample for each
 * exact pass. */
#ifndef BMX_MIXTURE_SURROGATE_H
#define BMX_MIXTURE_SURROGATE_H

#include "mixture/em/accelerate.h"

/* The rows that its sample should have, or 0 if it does not suit a fit of this shape. */
size_t bmx_surrogate_size(const bmx_em *em);

/* Whether it does, and every component has enough of those rows now. */
bool bmx_suits_surrogate(const bmx_em *em);

/* Makes it take over from the accelerator that `a` was opened with, while it suits the model. */
void bmx_use_surrogate(bmx_acceleration *a, const bmx_job *sample);

#endif
