/* The M-step's seam: statistics -> the next model, and an objective. */
#ifndef BMX_MIXTURE_M_STEP_H
#define BMX_MIXTURE_M_STEP_H

#include "mixture/m_step/floor.h"
#include "mixture/model/stats.h"
#include "mixture/rows/job.h"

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
    uint8_t *conditions;    /* [k] to be set: BMX_STARVED and BMX_REGULARIZED */
    double objective;       /* to be set to what EM raises */
} bmx_step;

/* It is not changed by use, so threads may share one. */
typedef struct bmx_m_step bmx_m_step;
struct bmx_m_step {
    bmx_status (*estimate)(const bmx_m_step *self, bmx_step *step);
    /* Null, or makes an ordinary model, of rows of that weight, like those that `estimate` gives.
     */
    bmx_status (*adopt)(const bmx_m_step *self, double total_weight, bmx_model *model);
    /* Null, or how much of a change in the objective rounding could explain. */
    double (*noise)(const bmx_job *job, const bmx_model *model);
    bool totals; /* the objective is of all the rows together, and not a mean */
    bool rough;  /* a constraint that iterates may stop early, and go on at the next step */
    bmx_reg reg;
    unsigned freeze;
    const uint8_t *freeze_each; /* [k] more of those bits, or null */
    bmx_pseudo_counts pseudo_counts;
    const void *state;
};

/* The BMX_FREEZE_ bits of component j. */
static inline unsigned bmx_frozen_in(const bmx_m_step *m_step, size_t j)
{
    return m_step->freeze | (m_step->freeze_each ? m_step->freeze_each[j] : 0);
}

/* Scales the weights that are not frozen to the total that they had in `before`, or to 1 if that is
 * all of them, and gives the others their values there. The noise's is frozen if all the others
 * are.
 */
static inline void bmx_normalize_weights(const bmx_m_step *m_step, const bmx_model *before,
                                         bmx_model *next)
{
    double *weights = next->weights, total = next->noise_weight, share = before->noise_weight;
    bool all = true;
    for (size_t j = 0; j < before->k; j++) {
        const bool frozen = bmx_frozen_in(m_step, j) & BMX_FREEZE_WEIGHTS;
        total += frozen ? 0 : weights[j];
        share += frozen ? 0 : before->weights[j];
        all &= !frozen;
    }
    for (size_t j = 0; j < before->k; j++)
        weights[j] = bmx_frozen_in(m_step, j) & BMX_FREEZE_WEIGHTS || !(total > 0)
                         ? before->weights[j]
                         : weights[j] / total * (all ? 1 : share);
    if (next->has_noise)
        next->noise_weight = next->noise_weight / total * (all ? 1 : share);
}

/* How many nats a unit of the objective is. */
static inline double bmx_nats_per_unit(const bmx_m_step *m_step, const bmx_job *job)
{
    return m_step->totals ? 1 : job->total_weight;
}

#endif
