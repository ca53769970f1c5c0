#ifndef BMX_MIXTURE_OVERLAP_H
#define BMX_MIXTURE_OVERLAP_H

#include "bellmix/compute.h"
#include "mixture/model/model.h"

/* Estimates the fraction of the model's own rows that are likelier under another component than the
 * one they come from. It runs on the host. */
bmx_status bmx_measure_overlap(const bmx_model *model, const bmx_compute *compute, double *overlap);

#endif
