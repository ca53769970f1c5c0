/* An E-step that scores each region's rows against its candidates alone. */
#ifndef BMX_MIXTURE_REGIONS_H
#define BMX_MIXTURE_REGIONS_H

#include "mixture/em/candidates.h"
#include "mixture/em/e_step.h"

/* As bmx_e_step(). If the lists are too long to save time, it makes an ordinary pass and clears
 * `*pays`. */
bmx_status bmx_e_step_by_regions(const bmx_job *job, const bmx_model *model, bmx_e_step_mode mode,
                                 const bmx_candidates *lists, bmx_stats *stats, bool *pays);

#endif
