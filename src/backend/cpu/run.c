/* Sharing a task's chunks among threads. */
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "backend/cpu/session.h"
#include "core/error.h"
#include "core/system.h"
#include "core/threads.h"

void bmx_await_turn(const bmx_task *task, size_t part, size_t chunk)
{
    for (int spins = 0; atomic_load_explicit(&task->turns[part], memory_order_acquire) != chunk;)
        if (spins++ > 4096) {
            bmx_yield();
            spins = 0;
        }
}

void bmx_end_turn(const bmx_task *task, size_t part, size_t chunk)
{
    atomic_store_explicit(&task->turns[part], chunk + 1, memory_order_release);
}

static const bmx_kernels *choose_kernels(const bmx_isa *isa, const bmx_task *task)
{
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
        session->scratch[t].worker = kernels->worker(plan, &session->scratch[t].memory);
        if (!session->scratch[t].worker)
            return false;
    }
    return true;
}

typedef struct {
    const bmx_cpu_pass *pass;
    double *likelihoods;
    atomic_size_t next;
    bmx_status status; /* thread 0's */
} queue;

/* A chunk that is taken is finished, so that none waits for a turn that never comes. */
static void work(queue *q, int thread)
{
    const bmx_cpu_pass *p = q->pass;
    for (size_t chunk; (chunk = atomic_fetch_add(&q->next, 1)) < p->n_chunks;) {
        const double likelihood =
            p->kernels->run(p->plan, p->session->scratch[thread].worker, chunk);
        if (q->likelihoods)
            q->likelihoods[chunk] = likelihood;
        if (thread != 0)
            continue;
        q->status = bmx_pulse(p->session->compute, &p->session->last_pulse);
        if (q->status != BMX_OK || atomic_load(&p->session->met_bad_value))
            atomic_store(&q->next, p->n_chunks);
    }
}

static double cost_of(const bmx_task *task)
{
    const bmx_mixture *m = task->mixture;
    const bmx_covariance shape = task->sums ? task->sums->covariance : m->covariance;
    if (task->rows->missing || task->imputation)
        return (double)task->rows->n_rows * (double)(m->k + 8) *
               (double)(200 + m->d * (bmx_is_matrix(m->covariance) ? 2 * m->d : 16));
    const size_t each = m->covariance == BMX_FULL ? m->d * m->d / 2 : 2 * m->d;
    const size_t once = 16 * m->d + (bmx_is_matrix(shape) ? m->d * m->d : 0);
    return (double)task->rows->n_rows * (double)(m->k * (each + 40) + once);
}

bmx_status bmx_cpu_prepare(bmx_session *session, bmx_task *task, bmx_cpu_pass *pass)
{
    task->rows = session->rows;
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
    if (pass->threads == 1) {
        work(&q, 0);
    } else {
#pragma omp parallel num_threads(pass->threads)
        work(&q, omp_get_thread_num());
    }
    if (pass->kernels->finish)
        pass->kernels->finish(pass->plan);
    return q.status;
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
        *log_likelihood = 0;
        for (size_t chunk = 0; chunk < pass.n_chunks; chunk++)
            *log_likelihood += likelihoods[chunk];
    }
    free(task->turns);
    return status;
}
