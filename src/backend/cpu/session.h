/* The CPU back end's state for one set of rows. */
#ifndef BMX_CPU_SESSION_H
#define BMX_CPU_SESSION_H

#include "backend/cpu/kernels.h"

typedef struct {
    bmx_block memory;
    void *worker;
} bmx_thread_scratch;

/* The blocks are kept so that an EM iteration touches no fresh pages. */
struct bmx_session {
    bmx_cpu_setup setup;
    const bmx_rows *rows;
    const bmx_compute *compute;
    bmx_block plan;
    bmx_thread_scratch *scratch;
    size_t n_scratch;
    double last_pulse;
    bool checks_late;          /* the rows were not checked on opening */
    atomic_bool met_bad_value; /* in a pass over such rows */
    double origin[];           /* [d] */
};

/* A task with its model packed and its threads' scratch in place, until the session's next one. */
typedef struct {
    bmx_session *session;
    const bmx_kernels *kernels;
    void *plan;
    size_t n_chunks;
    int threads;
} bmx_cpu_pass;

/* Takes a task whose mixture, outputs, pass and sums are set. Reads no row. */
bmx_status bmx_cpu_prepare(bmx_session *session, bmx_task *task, bmx_cpu_pass *pass);

/* Allocates nothing. `likelihoods`, which may be null, gets one for each chunk. */
bmx_status bmx_cpu_execute(const bmx_cpu_pass *pass, double *likelihoods);

/* Does both. */
bmx_status bmx_cpu_run(bmx_session *session, bmx_task *task, double *log_likelihood);

/* Fails on the session's first value that is neither finite nor allowed to be missing. */
bmx_status bmx_cpu_check_rows(bmx_session *session);

/* Likewise on the first row whose errors cannot be. */
bmx_status bmx_cpu_check_errors(const bmx_rows *rows);

bmx_status bmx_cpu_e_step_sets(bmx_cpu_setup setup, const bmx_sets *sets, size_t *n_done);

bmx_status bmx_cpu_seed(bmx_session *session, size_t k, size_t trials, const double *uniforms,
                        size_t *chosen);

#endif
