/* The M-step's seam: statistics -> the next model, and an objective. */
#ifndef BMX_MIXTURE_M_STEP_H
#define BMX_MIXTURE_M_STEP_H

#include "mixture/model/stats.h"
#include "mixture/rows/job.h"

/* What is added to the variances. */
typedef struct {
    const double *added; /* [d] */
    bool grows;          /* as far as a factorisation needs */
} bmx_reg;

/* What an M-step adds to the statistics of a pass. The E-step need not mend errors that are far
 * smaller. All zero means nothing. */
typedef struct {
    const double *history_counts; /* [k] */
    double prior_count;           /* for every component */
    const double *prior_scatter;  /* [d] on every diagonal */
} bmx_pseudo_counts;

/* The inputs and outputs of one M-step. */
typedef struct {
    const bmx_compute *compute;
    const bmx_model *model; /* that the E-step ran under */
    bmx_stats *stats;       /* may be added to */
    bool hard;              /* they are of groups of rows, so there is no objective */
    bmx_model *next;        /* of the same shape; all but its names is to be filled */
    uint8_t *conditions;    /* [k] to be set to BMX_REGULARIZED or 0 */
    double objective;       /* to be set to what EM raises */
} bmx_step;

/* It is not changed by use, so threads may share one. */
typedef struct bmx_m_step bmx_m_step;
struct bmx_m_step {
    bmx_status (*estimate)(const bmx_m_step *self, bmx_step *step);
    /* Null, or how much of a change in the objective rounding could explain. */
    double (*noise)(const bmx_job *job, const bmx_model *model);
    bmx_reg reg;
    unsigned freeze;
    bmx_pseudo_counts pseudo_counts;
    const void *state;
};

#endif
