/* On heavy tails, a cluster wants a second, wider component about the same mean. EM cannot bring
 * one from elsewhere. An exchange does: it frees one by merging two that say nearly the same. */
#ifndef BMX_SEARCH_EXCHANGE_H
#define BMX_SEARCH_EXCHANGE_H

#include "mixture/m_step/collapse.h"
#include "mixture/rows/job.h"

/* The rows of the sample that exchanges are judged on. It is 0 if the model is of a kind that has
 * none, or if they would cost too much beside a fit of the job. */
size_t bmx_exchange_size(const bmx_model *model, const bmx_job *job);

/* The most bytes that they need, beside the sample. */
double bmx_exchange_memory(size_t k);

/* Makes those that promise a gain. EM must follow. The sample is on the host. */
bmx_status bmx_exchange(const bmx_job *sample, const bmx_limits *limits, bmx_model *model);

#endif
