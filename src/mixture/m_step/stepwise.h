/* The M-step of stepwise online EM: maximum likelihood on a batch's statistics and earlier ones. */
#ifndef BMX_MIXTURE_STEPWISE_H
#define BMX_MIXTURE_STEPWISE_H

#include "mixture/m_step/m_step.h"

/* Fills zeroed statistics with those of this much weight whose M-step gives the model. With
 * `has_added`, its reg_covar is taken to have been added, and not to be a floor. */
void bmx_recall_stats(const bmx_model *model, double weight, bool has_added, bmx_stats *stats);

/* `history` must outlive it. */
bmx_m_step bmx_stepwise(const bmx_stats *history, bmx_reg reg, unsigned freeze);

#endif
