/* The M-step of stepwise online EM: maximum likelihood on a batch's statistics and earlier ones. */
#ifndef BMX_MIXTURE_STEPWISE_H
#define BMX_MIXTURE_STEPWISE_H

#include "mixture/m_step/m_step.h"

/* Fills zeroed statistics with those of this much weight whose M-step gives the model. */
void bmx_recall_stats(const bmx_model *model, double weight, bmx_stats *stats);

/* `history` must outlive it. */
bmx_m_step bmx_stepwise(const bmx_stats *history, bmx_reg reg, unsigned freeze);

#endif
