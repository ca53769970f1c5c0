/* The E-step over rows of which some have known components. */
#ifndef BMX_MIXTURE_LABELLED_H
#define BMX_MIXTURE_LABELLED_H

#include "mixture/em/e_step.h"

/* As bmx_e_step(), for a job that has groups. A group's rows go whole to its component, and add
 * their log joint densities to the likelihood. A hard pass leaves the other rows out, and takes
 * `variance` as bmx_group_rows() does. */
bmx_status bmx_labelled_e_step(const bmx_job *job, const bmx_mixture *mixture, double variance,
                               bmx_e_step_mode mode, bmx_stats *stats);

#endif
