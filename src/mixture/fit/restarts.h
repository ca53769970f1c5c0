/* A fit's restarts: each one's start, its run of EM, and its report. */
#ifndef BMX_MIXTURE_RESTARTS_H
#define BMX_MIXTURE_RESTARTS_H

#include "mixture/fit/fit.h"
#include "mixture/init/columns.h"
#include "mixture/m_step/limits.h"
#include "mixture/m_step/m_step.h"

/* A max_iter up to this leaves one start and plain steps. */
enum { BMX_SMALL_BUDGET = 30 };

typedef struct {
    const bmx_problem *problem;
    const bmx_checkpointer *checkpointer; /* may be null */
    bmx_columns columns;
    bool measured; /* by a pass of their own; otherwise they come from the statistics */
    bmx_limits limits;
    bmx_m_step m_step;
    bmx_restart current, best; /* either may come from a checkpoint */
} bmx_restarts;

/* Leaves the result in restarts->best. */
bmx_status bmx_run_restarts(bmx_restarts *restarts);

void bmx_restart_free(bmx_restart *restart);

#endif
