#include "core/threads.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>

#include "core/cores.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/modes.h"
#include "core/pool.h"
#include "core/system.h"

/* Less work than this for each thread is done before another thread could be woken. */
static const double COST_PER_THREAD = 1e6;

/* Work that is worth sharing at all takes this many threads, if allowed. Those that its neighbours
 * use then stay awake, and keep their caches. */
enum { SMALLEST_TEAM = 16 };

/* OpenMP runs no thread of ours, but its settings are how programs limit a library's threads. */
size_t bmx_thread_limit(const bmx_compute *compute)
{
    if (compute->n_threads)
        return compute->n_threads;
    if (omp_in_parallel())
        return 1;
    const size_t allowed = (size_t)fmin(omp_get_max_threads(), omp_get_thread_limit());
    return allowed <= bmx_core_count() || getenv("OMP_NUM_THREADS") ? allowed : bmx_core_count();
}

int bmx_thread_count(const bmx_compute *compute, size_t items, double cost)
{
    if (cost < 2 * COST_PER_THREAD || items < 2)
        return 1;
    const size_t useful = (size_t)fmin(cost / COST_PER_THREAD, BMX_MAX_THREADS);
    return (int)bmx_min(bmx_thread_limit(compute), bmx_min(items, bmx_max(useful, SMALLEST_TEAM)));
}

void bmx_for_each(int threads, size_t count, void (*act)(void *context, size_t i), void *context)
{
    if (threads > 1)
        bmx_pool_run(threads, &(bmx_work){count, .act = act, .context = context});
    for (size_t i = 0; threads <= 1 && i < count; i++)
        act(context, i);
}

static _Thread_local bmx_interruptible *current;
static _Thread_local bool is_helping; /* with a stretch that another thread began */

void bmx_begin_interruptible(bmx_interruptible *stretch, const bmx_compute *compute)
{
    *stretch = (bmx_interruptible){.compute = compute, .outer = current};
    current = stretch;
}

bmx_status bmx_end_interruptible(bmx_interruptible *stretch, bmx_status status)
{
    current = stretch->outer;
    return stretch->cancelled ? bmx_fail(BMX_ERR_CANCELLED, "cancelled") : status;
}

bool bmx_interrupted(void)
{
    if (current && !is_helping)
        bmx_pulse(current->compute, &current->last_pulse);
    return current && current->cancelled;
}

typedef struct {
    bmx_visit_fn visit;
    void *context;
    bmx_interruptible *stretch;
} shared_stretch;

static bool visit_in_stretch(void *context, size_t index, size_t thread)
{
    const shared_stretch *s = context;
    current = s->stretch;
    is_helping = thread > 0;
    const bool reported = s->visit(s->context, index, thread);
    current = thread > 0 ? NULL : s->stretch;
    is_helping = false;
    return reported;
}

static bool keep_pulsing(void *unused)
{
    (void)unused;
    bmx_interrupted();
    return false;
}

size_t bmx_visit_all(int threads, size_t count, bmx_visit_fn visit, void *context)
{
    if (!current || is_helping || threads == 1)
        return bmx_pool_run(threads, &(bmx_work){count, .visit = visit, .context = context});
    shared_stretch s = {visit, context, current};
    return bmx_pool_run(threads, &(bmx_work){count, .visit = visit_in_stretch, .context = &s,
                                             .tend = keep_pulsing});
}

typedef struct {
    const bmx_compute *compute;
    double *last;
    bmx_status status;
} pulser;

static bool is_cancelled(void *context)
{
    pulser *p = context;
    p->status = bmx_pulse(p->compute, p->last);
    return p->status != BMX_OK;
}

bmx_status bmx_visit_in_order(int threads, size_t count, bmx_visit_fn visit, void *context,
                              const bmx_compute *compute, double *last_pulse, size_t *reported)
{
    pulser p = {compute, last_pulse, BMX_OK};
    const bmx_work work = {count,
                           .visit = visit,
                           .context = context,
                           .in_order = true,
                           .tend = is_cancelled,
                           .tend_context = &p};
    const size_t first = bmx_pool_run(threads, &work);
    if (reported)
        *reported = first;
    return p.status;
}

bmx_status bmx_report(const bmx_compute *compute, const bmx_progress *progress)
{
    BMX_DEFAULT_MODES; /* in case the callback changes them */
    bmx_interruptible *stretch = current;
    current = NULL; /* in case it calls the library */
    const bool cancelled = (stretch && stretch->cancelled) ||
                           (compute->progress && compute->progress(progress, compute->context));
    current = stretch;
    if (cancelled && stretch)
        stretch->cancelled = true;
    return cancelled ? bmx_fail(BMX_ERR_CANCELLED, "cancelled") : BMX_OK;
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
