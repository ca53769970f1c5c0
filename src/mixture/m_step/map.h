/* The M-step of MAP adaptation, whose prior is the model that the E-step ran under. */
#ifndef BMX_MIXTURE_MAP_H
#define BMX_MIXTURE_MAP_H

#include "bellmix/adapt.h"
#include "mixture/m_step/m_step.h"

/* It fills [k] `counts`, which must outlive it, as the other arguments must. */
bmx_m_step bmx_map(const bmx_adapt_options *options, const bmx_model *background, double *counts);

#endif
