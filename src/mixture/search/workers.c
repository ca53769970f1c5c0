#include "mixture/search/workers.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/system.h"
#include "core/threads.h"
#include "mixture/rows/blocks/source.h"

struct bmx_worker {
    bmx_job job;
    bmx_relay relay;
    bmx_status status;
    char error[512];
};

int bmx_count_workers(const bmx_job *job, size_t n_tasks, double cost)
{
    const bool in_turn = job->backend != bmx_host_backend() || job->rows.source ||
                         job->rows.n_rows * job->rows.n_columns > BMX_LARGE_TABLE;
    return in_turn ? 1 : bmx_thread_count(&job->compute, n_tasks, cost);
}

static int pass_on(const bmx_progress *progress, void *context)
{
    (void)progress;
    const bmx_relay *relay = context;
    bmx_watch *watch = relay->watch;
    if (relay->is_caller && watch->compute.progress && !watch->stopped &&
        bmx_seconds() - watch->last_pulse >= 0.1) {
        watch->last_pulse = bmx_seconds();
        const bmx_progress working = {.event = BMX_EVENT_WORKING, .done = watch->done};
        if (watch->compute.progress(&working, watch->compute.context))
            watch->stopped = true;
    }
    return watch->stopped;
}

bmx_compute bmx_relayed(const bmx_compute *compute, bmx_relay *relay)
{
    bmx_compute own = *compute;
    own.size = sizeof own;
    own.progress = pass_on;
    own.context = relay;
    return own;
}

bmx_status bmx_workers_open(bmx_workers *workers, const bmx_rows *rows, const bmx_compute *compute,
                            int n_workers, bool aligned, bmx_watch *watch)
{
    *workers = (bmx_workers){.watch = watch,
                             .n_threads = compute->n_threads,
                             .each = bmx_alloc_zero((size_t)n_workers, sizeof(bmx_worker))};
    bmx_status status = workers->each ? BMX_OK : bmx_fail_memory("the fits");
    for (; status == BMX_OK && workers->n_workers < n_workers; workers->n_workers++) {
        bmx_worker *worker = workers->each + workers->n_workers;
        worker->relay = (bmx_relay){watch, workers->n_workers == 0};
        bmx_compute own = bmx_relayed(compute, &worker->relay);
        own.n_threads = n_workers > 1 ? 1 : compute->n_threads;
        status = bmx_job_init_summing(&worker->job, rows, &own, 0);
        worker->job.aligned = aligned;
        if (status == BMX_OK)
            status = bmx_job_open_summing(&worker->job);
    }
    return status;
}

void bmx_workers_close(bmx_workers *workers)
{
    for (int h = 0; h < workers->n_workers; h++)
        bmx_job_close(&workers->each[h].job);
    free(workers->each);
    *workers = (bmx_workers){0};
}

const bmx_job *bmx_first_job(const bmx_workers *workers)
{
    return &workers->each->job;
}

typedef struct {
    bmx_task task;
    void *context;
    size_t count;
    bmx_worker *workers;
    double from, until;
} queue;

static bool fails(void *context, size_t index, size_t thread)
{
    const queue *q = context;
    bmx_worker *worker = q->workers + thread;
    bmx_watch *watch = worker->relay.watch;
    if (worker->relay.is_caller)
        watch->done = q->from + (q->until - q->from) * (double)index / (double)q->count;
    if (watch->stopped)
        return true;
    worker->status = q->task(q->context, index, &worker->job);
    if (worker->status != BMX_OK) {
        snprintf(worker->error, sizeof worker->error, "%s", bmx_last_error());
        watch->stopped = true;
    }
    return worker->status != BMX_OK;
}

bmx_status bmx_workers_run(const bmx_workers *workers, bmx_task task, void *context, size_t count,
                           double until)
{
    queue q = {task, context, count, workers->each, workers->watch->done, until};
    /* A task that runs alone gets all the threads. */
    bmx_compute *first = &workers->each->job.compute;
    const size_t usual = first->n_threads;
    first->n_threads = count == 1 ? workers->n_threads : usual;
    /* Its callback is pass_on(), so a cancellation shows in the watch. */
    bmx_visit_in_order(workers->n_workers, count, fails, &q, first, &(double){0}, NULL);
    first->n_threads = usual;
    workers->watch->done = until;
    for (const bmx_worker *worker = workers->each; worker < workers->each + workers->n_workers;
         worker++)
        if (worker->status != BMX_OK && worker->status != BMX_ERR_CANCELLED)
            return bmx_fail(worker->status, "%s", worker->error);
    return workers->watch->stopped ? bmx_fail(BMX_ERR_CANCELLED, "cancelled") : BMX_OK;
}
