/* The CPU back end's state for one set of rows. */
#ifndef BMX_CPU_SESSION_H
#define BMX_CPU_SESSION_H

#include "backend/cpu/kernels.h"

typedef struct {
    bmx_block memory;
    void *worker;
} bmx_thread_room;

/* The blocks are kept so that an EM iteration touches no fresh pages. */
struct bmx_session {
    bmx_cpu_setup setup;
    const bmx_rows *rows;
    const bmx_compute *compute;
    bmx_block plan;
    bmx_thread_room *rooms;
    size_t n_rooms;
    double last_pulse;
    double origin[]; /* [d] */
};

/* Runs a task whose mixture, outputs, pass and sums are set. */
bmx_status bmx_cpu_run(bmx_session *session, bmx_task *task, double *log_likelihood);

bmx_status bmx_cpu_seed(bmx_session *session, size_t k, size_t trials, const double *uniforms,
                        size_t *chosen);

#endif
