/* A fit with a prior: its row in the table of estimators. */
#ifndef BMX_MIXTURE_PRIOR_H
#define BMX_MIXTURE_PRIOR_H

#include "mixture/fit/fit.h"
#include "mixture/init/columns.h"
#include "mixture/m_step/limits.h"
#include "mixture/m_step/m_step.h"

bool bmx_has_prior(const bmx_problem *problem);

/* Checks the prior, and fills in its defaults from the rows. With a prior, no component has too
 * few rows, and the limits are changed to say so. */
bmx_status bmx_prior_open(const bmx_problem *problem, const bmx_columns *columns,
                          bmx_limits *limits, bmx_m_step *m_step, void **state);

void bmx_prior_finish(void *state, bmx_model *model, bmx_fit_report *report);

#endif
