#include "core/threads.h"

#include <math.h>
#include <omp.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/system.h"

/* Less work than this for each thread is done before another thread could be woken. */
static const double COST_PER_THREAD = 1e6;

/* libgomp ends the threads that a smaller team leaves out, and must start them again for the next
 * larger one. So work that is worth sharing at all takes at least SMALLEST_TEAM, if allowed. */
enum { SMALLEST_TEAM = 16, MAX_THREADS = 1024 };

#ifndef KMP_VERSION_MAJOR
/* libgomp's pool does not survive fork(), and the child would wait for it for ever. LLVM's
 * runtime looks after itself. */
static void release_pool(void)
{
    omp_pause_resource_all(omp_pause_hard);
}

__attribute__((constructor)) static void prepare_for_fork(void)
{
    bmx_before_fork(release_pool);
}
#endif

int bmx_thread_count(const bmx_compute *compute, size_t items, double cost)
{
    const size_t allowed = compute->n_threads ? compute->n_threads : (size_t)omp_get_max_threads();
    const size_t useful = (size_t)fmin(cost / COST_PER_THREAD, MAX_THREADS);
    if (useful < 2 || items < 2)
        return 1;
    return (int)bmx_min(allowed, bmx_min(items, bmx_max(useful, SMALLEST_TEAM)));
}

void bmx_for_each(int threads, size_t count, void (*act)(void *context, size_t i), void *context)
{
    if (threads == 1) {
        for (size_t i = 0; i < count; i++)
            act(context, i);
        return;
    }
#pragma omp parallel for num_threads(threads) schedule(static)
    for (size_t i = 0; i < count; i++)
        act(context, i);
}

size_t bmx_visit_all(int threads, size_t count, bmx_visit_fn visit, void *context)
{
    size_t first = SIZE_MAX;
    if (threads == 1) {
        for (size_t i = 0; i < count; i++)
            if (visit(context, i, 0))
                first = bmx_min(first, i);
        return first;
    }
#pragma omp parallel for num_threads(threads) schedule(static) reduction(min : first)
    for (size_t i = 0; i < count; i++)
        if (visit(context, i, (size_t)omp_get_thread_num()))
            first = bmx_min(first, i);
    return first;
}

bmx_status bmx_report(const bmx_compute *compute, const bmx_progress *progress)
{
    if (compute->progress && compute->progress(progress, compute->context))
        return bmx_fail(BMX_ERR_CANCELLED, "cancelled");
    return BMX_OK;
}

bmx_status bmx_pulse(const bmx_compute *compute, double *last)
{
    if (!compute->progress)
        return BMX_OK;
    const double now = bmx_seconds();
    if (*last == 0)
        *last = now;
    if (now - *last < 0.1)
        return BMX_OK;
    *last = now;
    return bmx_report(compute, &(bmx_progress){.event = BMX_EVENT_WORKING});
}
