#include "mixture/select/crew.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/system.h"
#include "core/threads.h"

struct bmx_hand {
    bmx_fitter fitter;
    bmx_watch *watch;
    bool is_caller; /* only the calling thread may run the caller's callback */
    bmx_status status;
    char error[512];
};

static int relay(const bmx_progress *progress, void *context)
{
    (void)progress;
    const bmx_hand *hand = context;
    bmx_watch *watch = hand->watch;
    if (hand->is_caller && watch->compute.progress && !watch->stopped &&
        bmx_seconds() - watch->last_pulse >= 0.1) {
        watch->last_pulse = bmx_seconds();
        const bmx_progress working = {.event = BMX_EVENT_WORKING, .done = watch->done};
        if (watch->compute.progress(&working, watch->compute.context))
            watch->stopped = true;
    }
    return watch->stopped;
}

bmx_status bmx_crew_check(const bmx_fitter *fitter)
{
    return bmx_report(&fitter->job.compute, NULL);
}

bmx_status bmx_crew_open(bmx_crew *crew, const bmx_rows *rows, const bmx_compute *compute,
                         int n_hands, bmx_watch *watch)
{
    *crew = (bmx_crew){.watch = watch, .hands = bmx_alloc_zero((size_t)n_hands, sizeof(bmx_hand))};
    bmx_status status = crew->hands ? BMX_OK : bmx_fail_memory("the fits");
    for (; status == BMX_OK && crew->n_hands < n_hands; crew->n_hands++) {
        bmx_hand *hand = crew->hands + crew->n_hands;
        bmx_compute own = *compute;
        own.size = sizeof own;
        own.n_threads = n_hands > 1 ? 1 : compute->n_threads;
        own.progress = relay;
        own.context = hand;
        hand->watch = watch;
        hand->is_caller = crew->n_hands == 0;
        status = bmx_job_init_summing(&hand->fitter.job, rows, &own, 0);
        if (status == BMX_OK)
            status = bmx_job_open(&hand->fitter.job, true);
    }
    return status;
}

void bmx_crew_close(bmx_crew *crew)
{
    for (int h = 0; h < crew->n_hands; h++)
        bmx_job_close(&crew->hands[h].fitter.job);
    free(crew->hands);
    *crew = (bmx_crew){0};
}

bmx_fitter *bmx_crew_fitter(const bmx_crew *crew)
{
    return &crew->hands->fitter;
}

typedef struct {
    bmx_chore chore;
    void *context;
    size_t count;
    atomic_size_t next, finished;
    double from, until;
} queue;

static void work(queue *q, bmx_hand *hand)
{
    for (size_t index; (index = q->next++) < q->count; q->finished++) {
        if (hand->is_caller)
            hand->watch->done = q->from + (q->until - q->from) * (double)index / (double)q->count;
        if (hand->watch->stopped)
            continue;
        hand->status = q->chore(q->context, index, &hand->fitter);
        if (hand->status != BMX_OK) {
            snprintf(hand->error, sizeof hand->error, "%s", bmx_last_error());
            hand->watch->stopped = true;
        }
    }
    /* At a barrier, the caller could not cancel the others' last chores. */
    while (hand->is_caller && hand->watch->compute.progress && q->finished < q->count) {
        thrd_sleep(&(struct timespec){.tv_nsec = 100000}, NULL);
        relay(NULL, hand);
    }
}

bmx_status bmx_crew_run(const bmx_crew *crew, bmx_chore chore, void *context, size_t count,
                        double until)
{
    queue q = {chore, context, count, .from = crew->watch->done, .until = until};
    if (crew->n_hands == 1) {
        work(&q, crew->hands); /* outside any team, so that its passes can start their own */
    } else {
#pragma omp parallel num_threads(crew->n_hands)
        work(&q, crew->hands + omp_get_thread_num());
    }
    crew->watch->done = until;
    for (const bmx_hand *hand = crew->hands; hand < crew->hands + crew->n_hands; hand++)
        if (hand->status != BMX_OK && hand->status != BMX_ERR_CANCELLED)
            return bmx_fail(hand->status, "%s", hand->error);
    return crew->watch->stopped ? bmx_fail(BMX_ERR_CANCELLED, "cancelled") : BMX_OK;
}
