/* One start's run of accelerated EM, which can be put aside and taken up again. */
#ifndef BMX_SEARCH_TRIAL_H
#define BMX_SEARCH_TRIAL_H

#include "bellmix/select.h"
#include "mixture/em/driver.h"

typedef struct {
    bmx_model *model; /* owned; null if there is none */
    bmx_course course;
    double pace;         /* how much its objective has lately risen in an iteration */
    double longest_step; /* SQUAREM's */
    bmx_flaw flaw;
    size_t column;
} bmx_trial;

/* A trial that starts from the model, and owns it. */
bmx_trial bmx_trial_from(bmx_model *model);

/* Takes up to `steps` more iterations, or fewer if one raises the objective by less than `tol`. */
bmx_status bmx_advance(const bmx_job *job, bmx_reg reg, size_t steps, double tol, bmx_trial *trial);

#endif
