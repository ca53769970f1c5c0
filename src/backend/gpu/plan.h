/* How one pass over the rows is made: its precision, its kernels and its memory. */
#ifndef BMX_GPU_PLAN_H
#define BMX_GPU_PLAN_H

#include "backend/gpu/session.h"

typedef struct {
    /* What is asked for. `sums` is null for an evaluation. */
    bmx_session *session;
    const bmx_mixture *mixture;
    const bmx_outputs *outputs;
    const bmx_pass *pass;
    bmx_sums *sums;
    const bmx_steps *steps; /* null, or the pass is the first of theirs, and need not be exact */
    bool joints;            /* a table of log joint densities, for rows that may lie anywhere */
    bool waits;             /* the host may wait for the device, and so make another attempt */

    /* What a first attempt may show to be needed. */
    bool crowded; /* far rows have too many rivals to score them one by one */
    bool dense;   /* the screen leaves too much */
    bool float64; /* all the arithmetic */
    bool direct;  /* a tied mixture is scored as a full one */
    bool exact;   /* the device has the float64 parameters, to rescore single rows */

    /* Set by bmx_plan_pass(). */
    const bmx_screen *screen; /* null for a dense pass */
    bmx_kernel scorer, summer;
    size_t real;            /* bytes in the type that kernels compute in */
    size_t parameter_bytes; /* of one component */
    size_t model_bytes;     /* the start of the work buffer, which the host fills */
    size_t table;           /* where an [n][k] result waits for its copy to the host */
    bmx_task task;
} bmx_plan;

/* Results are doubles for float64 rows, otherwise floats. */
static inline size_t bmx_result_size(const bmx_task *task)
{
    return bmx_max(task->item_size, sizeof(float));
}

static inline bool bmx_scores_in_registers(const bmx_plan *p)
{
    return p->scorer == bmx_kernel_score_four || p->scorer == bmx_kernel_score_eight;
}

static inline bool bmx_sums_squares(const bmx_plan *p)
{
    return p->summer == bmx_kernel_sum_one_square || p->summer == bmx_kernel_sum_many_squares;
}

/* The values of `pooled`, after the log-likelihood. */
static inline size_t bmx_pooled_count(const bmx_task *t)
{
    return (size_t)BMX_MATRIX_FIRST * t->tiles + t->k * (t->d + (size_t)1);
}

/* Whether kernels can read the rows where they lie, `offset` bytes into their buffer, as quads. */
static inline bool bmx_reads_in_place(const bmx_plan *p, size_t offset)
{
    return bmx_session_has_quads(p->session, p->real) && offset % (4 * p->real) == 0;
}

/* Chooses the kernels, lays out the work buffer and sends the model. */
bmx_status bmx_plan_pass(bmx_plan *plan);

/* Places the arrays that the steps keep. */
void bmx_lay_out_steps(bmx_plan *plan, size_t *used);

/* Plans the pass and enqueues it. */
bmx_status bmx_enqueue_pass(bmx_plan *plan);

/* Enqueues a planned pass. Returns false if it gave up the screen. */
bool bmx_enqueue_batches(bmx_plan *plan);

/* Writes the model as kernels read it. Returns false, having set `float64` or `direct`, if its
 * values do not suit the plan. */
bool bmx_pack_model(bmx_plan *plan, char *staged);

/* Fills the sums from the device's records of components [first, end). */
void bmx_unpack_sums(const bmx_plan *plan, const void *records, size_t first, size_t end);

/* The same for tied sums, from the values of `pooled`. */
void bmx_unpack_pooled(const bmx_plan *plan, const void *values);

/* For a plan of `joints`, which is made once and run often. A run reads the session's rows and
 * writes its `out` buffer, each from an offset in bytes, and only enqueues. */
void bmx_run_joints(const bmx_plan *plan, size_t rows_offset, size_t out_offset);

bmx_status bmx_session_evaluate(bmx_session *session, const bmx_mixture *mixture,
                                const bmx_outputs *outputs, double *log_likelihood);
bmx_status bmx_session_e_step(bmx_session *session, const bmx_mixture *mixture,
                              const bmx_pass *pass, bmx_sums *sums);
bmx_status bmx_session_take_steps(bmx_session *session, const bmx_mixture *mixture,
                                  const bmx_steps *steps, bmx_sums *running, bool *taken);

#endif
