#include "core/pool.h"

#include <math.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "core/cores.h"
#include "core/memory.h"
#include "core/system.h"

enum { CACHE_LINE = 64, MAX_RANGES = 64, RUNS_A_RANGE = 8 };

/* In seconds: how long a thread waits before it sleeps, and how often a caller that is short of
 * workers looks for more. */
static const double PATIENCE = 500e-6, RECRUITING = 1e-3;

/* Beside a longer wait for a device than this, waking the workers costs little. */
static const double EXPECTING = 5e-3;

/* Each thread starts on a range of its own, which keeps repeated work in its cache, and then helps
 * with the others. Work that is in order has one range. */
typedef struct {
    _Alignas(CACHE_LINE) atomic_size_t next;
    size_t end;
} range;

typedef struct {
    range ranges[MAX_RANGES];
    bmx_work work;
    size_t threads, n_ranges, run;
    atomic_size_t reported;

    /* The calling thread's own. Thread i + 1 is workers[helpers[i]]. */
    uint16_t helpers[BMX_MAX_THREADS];
    size_t n_helpers;
    double recruited; /* when */
    bool stopped;
} team;

/* A caller claims a worker by setting `team`, and invites it. The worker accepts, unless the caller
 * has taken the invitation back by then. */
enum { IDLE, INVITED, WORKING };

typedef struct {
    _Alignas(CACHE_LINE) atomic_int state;
    atomic_bool asleep;
    _Atomic(team *) team;
    size_t thread;
    sem_t bell;
} worker;

static worker workers[BMX_MAX_THREADS];
static atomic_size_t n_workers;
static atomic_bool growing;
static _Atomic double expected_until;
static _Thread_local bool in_team;

/* A forked child has none of the threads. */
static void forget_workers(void)
{
    n_workers = 0;
    growing = false;
}

__attribute__((constructor)) static void prepare_for_fork(void)
{
    bmx_in_forked_child(forget_workers);
}

static void stop(team *t)
{
    for (size_t r = 0; r < t->n_ranges; r++)
        t->ranges[r].next = t->ranges[r].end;
}

static void do_items(team *t, size_t begin, size_t end, size_t thread)
{
    const bmx_work work = t->work;
    for (size_t i = begin; i < end; i++) {
        if (work.act) {
            work.act(work.context, i);
        } else if (work.visit(work.context, i, thread)) {
            for (size_t first = t->reported; i < first;)
                if (atomic_compare_exchange_weak(&t->reported, &first, i))
                    break;
            if (work.in_order)
                stop(t);
        }
    }
}

/* Does a run of items, if any is left. `*passed` counts the ranges that were found empty. */
static bool do_run(team *t, size_t thread, size_t *passed)
{
    for (; *passed < t->n_ranges; ++*passed) {
        range *r = &t->ranges[(thread + *passed) % t->n_ranges];
        const size_t begin = atomic_fetch_add(&r->next, t->run);
        if (begin < r->end) {
            do_items(t, begin, bmx_min(begin + t->run, r->end), thread);
            return true;
        }
    }
    return false;
}

void bmx_expect_work(void)
{
    expected_until = bmx_seconds() + EXPECTING;
}

static void await_invitation(worker *w)
{
    for (double since = bmx_seconds(); w->state != INVITED;) {
        if (bmx_seconds() < fmax(since + PATIENCE, expected_until)) {
            bmx_yield();
            continue;
        }
        w->asleep = true;
        if (w->state != INVITED)
            sem_wait(&w->bell);
        w->asleep = false;
        since = bmx_restart_watch();
    }
}

static void *serve(void *argument)
{
    worker *w = argument;
    in_team = true;
    bmx_use_all_cores();
    for (;;) {
        await_invitation(w);
        if (!atomic_compare_exchange_strong(&w->state, &(int){INVITED}, WORKING))
            continue;
        team *t = w->team;
        for (size_t passed = 0; w->thread < bmx_threads_that_fit(t->threads, bmx_seconds());)
            if (!do_run(t, w->thread, &passed))
                break;
        w->state = IDLE;
    }
    return NULL;
}

/* Adds a worker that the team has claimed. Callers that work at the same time share the cores. */
static bool grow(team *t)
{
    if (atomic_exchange(&growing, true))
        return false;
    worker *w = &workers[n_workers];
    bool started = false;
    if (n_workers + 1 < bmx_min(bmx_max(t->threads, bmx_core_count()), BMX_MAX_THREADS)) {
        *w = (worker){.team = t};
        sem_init(&w->bell, 0, 0);
        started = bmx_start_thread(serve, w);
    }
    if (started)
        t->helpers[t->n_helpers++] = (uint16_t)n_workers++;
    growing = false;
    return started;
}

static void recruit(team *t, size_t wanted)
{
    for (size_t i = 0; t->n_helpers < wanted && i < n_workers; i++)
        if (!workers[i].team && atomic_compare_exchange_strong(&workers[i].team, &(team *){0}, t))
            t->helpers[t->n_helpers++] = (uint16_t)i;
    while (t->n_helpers < wanted && grow(t))
        continue;
    for (size_t i = 0; i < bmx_min(t->n_helpers, wanted); i++) {
        worker *w = &workers[t->helpers[i]];
        if (w->state != IDLE)
            continue;
        w->thread = i + 1;
        w->state = INVITED;
        if (w->asleep && atomic_exchange(&w->asleep, false))
            sem_post(&w->bell);
    }
}

static void tend(team *t)
{
    if (t->work.tend && !t->stopped && (!t->work.in_order || t->reported == SIZE_MAX))
        t->stopped = t->work.tend(t->work.tend_context);
    if (t->stopped)
        stop(t);
}

static void disband(team *t)
{
    double since = 0;
    for (size_t i = 0; i < t->n_helpers; i++) {
        worker *w = &workers[t->helpers[i]];
        atomic_compare_exchange_strong(&w->state, &(int){INVITED}, IDLE);
        while (w->state != IDLE) {
            bmx_wait(&since);
            tend(t);
        }
        w->team = NULL;
    }
}

/* The same without a team, whose atomic steps would cost a small loop more than its work. */
static size_t run_alone(const bmx_work *work)
{
    size_t reported = SIZE_MAX;
    for (size_t i = 0; i < work->count; i++) {
        if (work->act)
            work->act(work->context, i);
        else if (work->visit(work->context, i, 0))
            reported = bmx_min(reported, i);
        if (work->in_order && reported != SIZE_MAX)
            break;
        if (work->tend && (work->in_order || i + 1 == work->count) &&
            work->tend(work->tend_context))
            break;
    }
    return reported;
}

size_t bmx_pool_run(int threads, const bmx_work *work)
{
    if (in_team || threads <= 1 || work->count <= 1)
        return run_alone(work);
    team t; /* too large to zero for every small loop */
    t.work = *work;
    t.threads = bmx_min((size_t)threads, work->count);
    t.n_ranges = work->in_order ? 1 : bmx_min(t.threads, MAX_RANGES);
    t.run = work->in_order ? 1 : bmx_ceil_div(work->count, t.threads * RUNS_A_RANGE);
    t.n_helpers = 0;
    t.recruited = 0;
    t.stopped = false;
    atomic_init(&t.reported, SIZE_MAX);
    for (size_t r = 0; r < t.n_ranges; r++) {
        atomic_init(&t.ranges[r].next, work->count * r / t.n_ranges);
        t.ranges[r].end = work->count * (r + 1) / t.n_ranges;
    }

    in_team = true;
    for (size_t passed = 0;; tend(&t)) {
        const double now = bmx_seconds();
        if (now - t.recruited >= RECRUITING) {
            recruit(&t, bmx_threads_that_fit(t.threads, now) - 1);
            t.recruited = now;
        }
        if (!do_run(&t, 0, &passed))
            break;
    }
    disband(&t);
    in_team = false;
    return t.reported;
}

void bmx_wait(double *since)
{
    const double now = bmx_seconds();
    if (*since == 0)
        *since = now;
    if (now - *since > PATIENCE)
        bmx_nap();
    else if (now - *since > PATIENCE / 16)
        bmx_yield();
}
