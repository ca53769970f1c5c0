/* What the CPU back end asks of an instruction set.
 *
 * Rows are cut into chunks whose size depends on the problem alone. Threads take chunks in order,
 * and add each chunk's sums to the totals in that order, so the bits never depend on the number of
 * threads. */
#ifndef BMX_CPU_KERNELS_H
#define BMX_CPU_KERNELS_H

#include <stdatomic.h>

#include "backend/cpu/cpu.h"
#include "core/memory.h"

/* Tests force the last two, without a trial: diag on all its columns, or on two in three. */
typedef enum {
    BMX_SCREEN_AUTO,
    BMX_SCREEN_NEVER,
    BMX_SCREEN_ALWAYS,
    BMX_SCREEN_THINNED
} bmx_screening;

/* One pass over the rows: an evaluation if `sums` is null. */
typedef struct {
    const bmx_rows *rows;
    const bmx_mixture *mixture;
    const bmx_outputs *outputs; /* never null */
    const bmx_pass *pass;       /* never null */
    bmx_sums *sums;             /* zeroed */
    bool wants_likelihood, wants_log_joint;
    void *log_joint;                  /* [n][k] one more output, which may change after plan() */
    const bmx_imputation *imputation; /* or null */
    /* Null, or the task only sums these: see backend/cpu/gradient.h. */
    const struct bmx_gradient_terms *terms;
    /* Null if the rows have been checked. Otherwise a value that is not finite sets it: every
     * kernel leaves such a row to the reference, as it does one whose distance overflows. */
    atomic_bool *met_bad_value;
    bmx_screening screening;
    double *origin;       /* [d] scratch */
    size_t chunk_rows;    /* set by plan() */
    size_t n_turns;       /* set by plan(): parts of the totals that take turns separately */
    atomic_size_t *turns; /* [n_turns] the chunk that each part is waiting for */
} bmx_task;

/* In precision.c: whether the whole task needs float64, and if not, the squared distance beyond
 * which a component with a triangular factor does: in the rows that it is likely for or, if it
 * blurs any distance, in all whose scores are shown. */
bool bmx_cpu_needs_float64(const bmx_task *task);
double bmx_cpu_trusted_distance(const bmx_mixture *m, size_t j);
bool bmx_cpu_blurs_any_distance(const bmx_mixture *m, size_t j);

/* Between these calls, `chunk` alone may add to that part of the totals. Every chunk must take its
 * turn at every part, in order. */
void bmx_await_turn(const bmx_task *task, size_t part, size_t chunk);
void bmx_end_turn(const bmx_task *task, size_t part, size_t chunk);

/* The kernels of one instruction set, in one precision. */
typedef struct {
    /* Lays the model out in `memory`. Null if there is not enough. */
    void *(*plan)(bmx_task *task, const bmx_compute *compute, bmx_block *memory);
    /* A plan for `task`, which differs from this one's only in its rows, sums and turns. It is made
     * in `copy`, of plan_size bytes, and shares the packed model. */
    void *(*copy)(const void *plan, bmx_task *task, void *copy);
    size_t plan_size;
    /* Lays out one thread's scratch in the arena. Null while that only measures. */
    void *(*worker)(const void *plan, bmx_arena *arena);
    /* Runs once, before any chunk. May be null. */
    void (*calibrate)(void *plan, void *worker);
    /* Does one chunk, and returns its log-likelihood. */
    double (*run)(const void *plan, void *worker, size_t chunk);
    /* Runs once, after every chunk. May be null. */
    void (*finish)(const void *plan);

    /* Whether `count` values of this precision are all finite. */
    bool (*all_finite)(const void *values, size_t count);

    /* For k-means++. `columns` holds `n` rows, a multiple of BMX_SEED_BLOCK, as blocks of
     * [d][BMX_SEED_BLOCK]. Sets trial[t][i], `stride` apart, to the lesser of nearest[i] and the
     * squared distance from row i to centres[t], and totals[t] to their sum by weights[i]. */
    void (*try_centres)(const void *columns, size_t n, size_t d, const void *weights,
                        const void *nearest, const void *centres, size_t count, void *trial,
                        size_t stride, double *totals);
} bmx_kernels;

enum { BMX_SEED_BLOCK = 64, BMX_CACHE_LINE = 64 };

/* In backend/cpu/tensor/kernels.h. */
typedef struct bmx_tensor_kernels bmx_tensor_kernels;

typedef struct {
    const char *name; /* as BELLMIX_ISA gives it */
    bool (*supported)(void);
    const bmx_kernels *float32; /* null if the set computes in float64 alone */
    const bmx_kernels *float64;
    const bmx_tensor_kernels *float32_tensors, *float64_tensors; /* null for the scalar reference */
    const bmx_kernels *missing; /* for rows with missing values; it has only plan, worker and run */
    const bmx_kernels *errors;  /* for rows with measurement errors; likewise, and finish */
    const bmx_kernels *factors; /* for factor covariance; plan, worker and run */
    const struct bmx_fixed_kernels *fixed; /* in backend/cpu/fixed.h; null for the reference */
    const bmx_kernels *gradient;           /* plan, worker and run */
} bmx_isa;

/* Those built in, slowest first, ending with a null name. The first is the scalar reference. */
extern const bmx_isa bmx_isas[];

typedef struct {
    const bmx_isa *isa;
    bmx_screening screening;
} bmx_cpu_setup;

/* The best that the processor and the environment allow. */
bmx_status bmx_cpu_choose(bmx_cpu_setup *setup);

/* The back end's open(), with the set-up given. */
bmx_status bmx_cpu_open(bmx_cpu_setup setup, const bmx_rows *rows, const bmx_compute *compute,
                        bool checks_late, bmx_session **session);

#endif
