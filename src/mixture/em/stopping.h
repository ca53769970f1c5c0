/* The only stopping rule. */
#ifndef BMX_MIXTURE_STOPPING_H
#define BMX_MIXTURE_STOPPING_H

#include "mixture/m_step/m_step.h"

enum { BMX_HISTORY = 32 };

/* The iterations that it takes to tell what is still to come, unless that is next to nothing. */
enum { BMX_ITERATIONS_TO_TELL = 5 };

/* With fewer components, EM is slow in a direction or two, and SQUAREM's one long step suits it.
 * From here on it is slow in many, and momentum takes about half as many passes. */
enum { BMX_MANY_COMPONENTS = 12 };

enum { BMX_MANY_PARAMETERS = 3000 };

/* A finished fit of such a model may leave a tenth of a nat for each parameter. */
static inline bool bmx_is_large(const bmx_model *model)
{
    return bmx_model_n_parameters(model) >= BMX_MANY_PARAMETERS;
}

/* How far a run has got. */
typedef struct {
    size_t n_iter;
    double objective; /* of the model that the latest iteration started from */
    double change;    /* its rise in the latest iteration that was not undone */
    bool converged;
    double history[BMX_HISTORY]; /* the objective of iteration t, at t % BMX_HISTORY */
} bmx_course;

static const bmx_course BMX_NO_COURSE = {.objective = -INFINITY, .change = INFINITY};

/* A run has converged if either `tol` or `remaining` holds. */
typedef struct {
    size_t max_iter;
    double tol;        /* an iteration changes the objective by less */
    double remaining;  /* fewer nats than this are still to come */
    size_t head_start; /* iterations that the way to the first one is worth */
    size_t min_iter;   /* no run has converged sooner, so earlier passes may be lenient */
    bool is_swept;     /* the model is large, and sweeps have brought it near its optimum */
} bmx_stopping;

/* Counts an iteration. One that was undone has the objective of the one before. */
void bmx_course_add(bmx_course *course, double objective, bool undone);

/* How much of a change in the objective rounding could explain. */
double bmx_objective_noise(const bmx_job *job, const bmx_m_step *m_step, const bmx_model *model);

bool bmx_has_converged(const bmx_course *course, bmx_stopping stopping, const bmx_job *job,
                       const bmx_m_step *m_step, const bmx_model *model);

/* The nats that a finished fit of p parameters to n rows may leave. */
double bmx_negligible_nats(size_t p, size_t n);

#endif
