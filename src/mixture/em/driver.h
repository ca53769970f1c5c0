/* The one EM loop. It takes an M-step, an optional accelerator and an optional observer. */
#ifndef BMX_MIXTURE_DRIVER_H
#define BMX_MIXTURE_DRIVER_H

#include "mixture/em/stopping.h"

typedef struct {
    const bmx_job *job;
    const bmx_m_step *m_step;
    bmx_model *model;
    bmx_model *spare;    /* after a step, the model that it started from */
    bmx_model *fallback; /* where an extrapolation left off */
    bmx_stats *stats;    /* of the latest pass */
    bool has_stats;      /* there has been one */
    bool float64;        /* for every pass, and not only where the model needs it */
    bool lenient;        /* as in bmx_e_step_mode; a run sets it for each iteration */
    uint8_t *conditions; /* [k] from the M-step that made `model`; then as many for scratch */
    bmx_course course;
} bmx_em;

/* Proposes better models for steps to start from. The driver undoes a step whose objective falls.
 */
typedef struct bmx_accelerator bmx_accelerator;
struct bmx_accelerator {
    /* Runs before each step. It sets `proposes` if it has put a candidate in em->spare. */
    bmx_status (*propose)(bmx_accelerator *self, bmx_em *em, bool *proposes);
    void (*hear)(bmx_accelerator *self, bool accepted);
};

/* Hears of the start, each iteration and the end. A failure stops the run. */
typedef struct {
    bmx_status (*notify)(void *context, const bmx_em *em, bmx_event event);
    void *context;
} bmx_observer;

/* Takes over the model. Close `em` whatever this returns; to keep its model, set that to null. */
bmx_status bmx_em_open(bmx_em *em, const bmx_job *job, const bmx_m_step *m_step, bmx_model *model);
void bmx_em_close(bmx_em *em);

bmx_status bmx_em_run(bmx_em *em, bmx_stopping stopping, bmx_accelerator *accelerator,
                      const bmx_observer *observer);

/* An M-step from statistics that the caller has made. It is no part of the course. */
bmx_status bmx_em_maximize(bmx_em *em, bmx_stats *stats);

/* A step in which each row goes whole to its nearest mean, or else its group, and the `freeze`
 * parameters stay. It is no part of the course. [d] `variances` are the columns', and `typical` is
 * their mean. */
bmx_status bmx_em_hard_step(bmx_em *em, const double *variances, double typical, unsigned freeze);

/* Replaces the model by the one after a single step, with the same names. `objective` may be
 * null. */
bmx_status bmx_em_step_once(const bmx_job *job, const bmx_m_step *m_step, bmx_model **model,
                            double *objective);

#endif
