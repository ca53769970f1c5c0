/* Sharing a task's chunks among threads. */
#include <stdlib.h>
#include <string.h>

#include "backend/cpu/session.h"
#include "core/error.h"
#include "core/threads.h"

void bmx_await_turn(const bmx_task *task, size_t part, size_t chunk)
{
    for (double since = 0; atomic_load_explicit(&task->turns[part], memory_order_acquire) != chunk;)
        bmx_wait(&since);
}

void bmx_end_turn(const bmx_task *task, size_t part, size_t chunk)
{
    atomic_store_explicit(&task->turns[part], chunk + 1, memory_order_release);
}

/* A hard pass groups the values as they are. */
static bool has_errors(const bmx_task *task)
{
    return task->rows->error_kind && !task->pass->hard;
}

static const bmx_kernels *choose_kernels(const bmx_isa *isa, const bmx_task *task)
{
    if (task->terms)
        return isa->gradient;
    if (has_errors(task))
        return isa->errors;
    if (task->mixture->n_factors)
        return isa->factors;
    if (task->rows->missing || task->imputation)
        return isa->missing;
    return isa->float32 && !bmx_cpu_needs_float64(task) ? isa->float32 : isa->float64;
}

static bool allocate_scratch(bmx_session *session, const bmx_kernels *kernels, const void *plan,
                             size_t threads)
{
    if (threads > session->n_scratch) {
        bmx_thread_scratch *grown = realloc(session->scratch, threads * sizeof *grown);
        if (!grown)
            return false;
        memset(grown + session->n_scratch, 0, (threads - session->n_scratch) * sizeof *grown);
        session->scratch = grown;
        session->n_scratch = threads;
    }
    for (size_t t = 0; t < threads; t++) {
        bmx_arena arena = {0};
        kernels->worker(plan, &arena);
        if (!bmx_arena_reserve(&arena, &session->scratch[t].memory))
            return false;
        session->scratch[t].worker = kernels->worker(plan, &arena);
    }
    return true;
}

typedef struct {
    const bmx_cpu_pass *pass;
    double *likelihoods;
} queue;

/* Reports the chunk if the pass has met a bad value. */
static bool run_chunk(void *context, size_t chunk, size_t thread)
{
    const queue *q = context;
    const bmx_cpu_pass *p = q->pass;
    const double likelihood = p->kernels->run(p->plan, p->session->scratch[thread].worker, chunk);
    if (q->likelihoods)
        q->likelihoods[chunk] = likelihood;
    return atomic_load(&p->session->met_bad_value);
}

static double cost_of(const bmx_task *task)
{
    const bmx_mixture *m = task->mixture;
    const bmx_covariance shape = task->sums ? task->sums->covariance : m->covariance;
    if (has_errors(task))
        return (double)task->rows->n_rows * (double)m->k * (200 + pow((double)m->d + 2, 3));
    if (task->rows->missing || task->imputation)
        return (double)task->rows->n_rows * (double)(m->k + 8) *
               (double)(200 + m->d * (bmx_is_matrix(m->covariance) ? 2 * m->d : 16));
    const size_t each = m->covariance == BMX_FULL ? m->d * m->d / 2 : (2 + 2 * m->n_factors) * m->d;
    const size_t once = 16 * m->d + (bmx_is_matrix(shape) ? m->d * m->d : 0);
    return (double)task->rows->n_rows * (double)(m->k * (each + 40) + once);
}

bmx_status bmx_cpu_prepare(bmx_session *session, bmx_task *task, bmx_cpu_pass *pass)
{
    task->rows = session->rows;
    if (has_errors(task) && bmx_latent_count(task->mixture))
        return bmx_fail(BMX_ERR_ARGUMENT, "%s cannot take measurement errors",
                        task->mixture->df ? "Student-t components" : "factor covariance");
    task->origin = session->origin;
    task->screening = session->setup.screening;
    task->met_bad_value = session->checks_late ? &session->met_bad_value : NULL;
    *pass = (bmx_cpu_pass){.session = session, .kernels = choose_kernels(session->setup.isa, task)};
    pass->plan = pass->kernels->plan(task, session->compute, &session->plan);
    if (!pass->plan)
        return bmx_fail_memory("the packed model");
    pass->n_chunks = bmx_ceil_div(task->rows->n_rows, task->chunk_rows);
    pass->threads = bmx_thread_count(session->compute, pass->n_chunks, cost_of(task));
    return allocate_scratch(session, pass->kernels, pass->plan, (size_t)pass->threads)
               ? BMX_OK
               : bmx_fail_memory("the threads' scratch");
}

bmx_status bmx_cpu_execute(const bmx_cpu_pass *pass, double *likelihoods)
{
    queue q = {.pass = pass, .likelihoods = likelihoods};
    if (pass->kernels->calibrate)
        pass->kernels->calibrate(pass->plan, pass->session->scratch[0].worker);
    BMX_TRY(bmx_visit_in_order(pass->threads, pass->n_chunks, run_chunk, &q, pass->session->compute,
                               &pass->session->last_pulse, NULL));
    if (pass->kernels->finish)
        pass->kernels->finish(pass->plan);
    return BMX_OK;
}

bmx_status bmx_cpu_run(bmx_session *session, bmx_task *task, double *log_likelihood)
{
    bmx_cpu_pass pass;
    task->wants_likelihood = log_likelihood != NULL;
    BMX_TRY(bmx_cpu_prepare(session, task, &pass));
    BMX_OWNED double *likelihoods = bmx_alloc_zero(pass.n_chunks, sizeof *likelihoods);
    task->turns = bmx_alloc_zero(task->n_turns, sizeof *task->turns);
    bmx_status status = likelihoods && task->turns ? bmx_cpu_execute(&pass, likelihoods)
                                                   : bmx_fail_memory("the threads' scratch");
    if (status == BMX_OK && atomic_load(&session->met_bad_value))
        status = bmx_cpu_check_rows(session);
    if (status == BMX_OK && log_likelihood) {
        *log_likelihood = task->pass->continues ? *log_likelihood : 0;
        for (size_t chunk = 0; chunk < pass.n_chunks; chunk++)
            *log_likelihood += likelihoods[chunk];
    }
    free(task->turns);
    return status;
}
