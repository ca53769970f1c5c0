/* EM with its steps extrapolated, for the thousands of iterations that a selection takes. */
#ifndef BMX_SELECT_CLIMB_H
#define BMX_SELECT_CLIMB_H

#include "bellmix/select.h"
#include "mixture/fitter.h"

/* A fit on its way. */
typedef struct {
    bmx_model *model; /* owned; null if there is none */
    double bound;     /* the mean log density that its latest iteration started from */
    double pace;      /* how much that has lately risen in an iteration */
    double reach;     /* the longest extrapolation to try */
    size_t n_iter;
    bool converged;
    bmx_flaw flaw;
    size_t column;
} bmx_trial;

/* A trial that starts from the model, and owns it. */
bmx_trial bmx_trial_from(bmx_model *model);

/* Takes up to `steps` more iterations, or fewer if one gains less than `tol`. */
bmx_status bmx_climb(bmx_fitter *fitter, bmx_reg reg, size_t steps, double tol, bmx_trial *trial);

#endif
