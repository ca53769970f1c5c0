/* One start's run of accelerated EM, which can be put aside and taken up again. */
#ifndef BMX_SEARCH_TRIAL_H
#define BMX_SEARCH_TRIAL_H

#include "mixture/em/driver.h"
#include "mixture/m_step/collapse.h"

typedef struct {
    bmx_model *model; /* owned; null if there is none */
    bmx_course course;
    double score; /* its objective in nats, less the verdict's aliasing and penalty */
    double pace;  /* how much that has lately changed in an iteration */
    double reach; /* the accelerator's */
    bmx_verdict verdict;
} bmx_trial;

/* What trials run on. */
typedef struct {
    const bmx_job *job;
    const bmx_limits *limits;
    const bmx_m_step *m_step; /* null for maximum likelihood */
    bmx_stopping stopping;
    size_t n_passes; /* counts those made */
} bmx_track;

/* About how many multiply-adds an iteration takes, with its overheads. */
double bmx_pass_cost(const bmx_form_entry *form, size_t k, size_t d, size_t n);

/* A trial that starts from the model, and owns it. */
bmx_trial bmx_trial_from(bmx_model *model);

static inline bool bmx_trial_has_ended(const bmx_track *track, const bmx_trial *trial)
{
    return trial->course.converged || trial->course.n_iter >= track->stopping.max_iter;
}

/* Takes up to `steps` more iterations, and judges the result. */
bmx_status bmx_advance(bmx_track *track, size_t steps, bmx_trial *trial);

/* If a number for reg_covar may be hiding a collapse, goes on for a while without it, and gives the
 * trial that verdict. A tight cluster stops at its own width. */
bmx_status bmx_settle_doubt(const bmx_track *track, bmx_trial *trial);

#endif
