/* How many threads to use, and telling the caller that work goes on. */
#ifndef BMX_THREADS_H
#define BMX_THREADS_H

#include <stdatomic.h>

#include "bellmix/compute.h"

/* Doubles between two threads' scratch, so that they share no cache line. */
enum { BMX_SCRATCH_GAP = 16 };

/* The most threads that a call may use. */
size_t bmx_thread_limit(const bmx_compute *compute);

/* Threads worth starting for `items` independent items that take, in all, as long as `cost`
 * multiply-adds in the lanes of vectors. A plain scalar operation counts for about ten. */
int bmx_thread_count(const bmx_compute *compute, size_t items, double cost);

/* Acts on every item, on at most so many threads. Any thread may get any item. Within an item,
 * these loops use no more threads. */
void bmx_for_each(int threads, size_t count, void (*act)(void *context, size_t i), void *context);

/* Says whether an item is one to report. `thread` counts from 0, the calling one. */
typedef bool (*bmx_visit_fn)(void *context, size_t index, size_t thread);

/* Likewise, and returns the first item that was reported, or SIZE_MAX. */
size_t bmx_visit_all(int threads, size_t count, bmx_visit_fn visit, void *context);

/* Likewise, for long work. Items are begun in order, so one may wait for an earlier one, and the
 * calling thread keeps up bmx_pulse(). Once that fails or an item is reported, no more are begun.
 * `reported` may be null. */
bmx_status bmx_visit_in_order(int threads, size_t count, bmx_visit_fn visit, void *context,
                              const bmx_compute *compute, double *last_pulse, size_t *reported);

/* One round of a loop that waits for another thread: it spins at first, and later sleeps. `*since`
 * starts at 0. */
void bmx_wait(double *since);

/* A stretch of work whose long loops, such as factorisations, may be cancelled in their midst. They
 * then leave their results unfinished, so all that the stretch made must be thrown away. */
typedef struct bmx_interruptible {
    const bmx_compute *compute;
    double last_pulse;
    atomic_bool cancelled;
    struct bmx_interruptible *outer;
} bmx_interruptible;

void bmx_begin_interruptible(bmx_interruptible *stretch, const bmx_compute *compute);

/* Returns `status`, unless the stretch was cancelled. */
bmx_status bmx_end_interruptible(bmx_interruptible *stretch, bmx_status status);

/* Whether a loop should give up: never outside such a stretch. On the thread that began that, it
 * also keeps up bmx_pulse(). The threads of bmx_visit_all() share their caller's stretch. */
bool bmx_interrupted(void);

/* Calls the progress callback, if there is one. BMX_ERR_CANCELLED if it asks to stop. */
bmx_status bmx_report(const bmx_compute *compute, const bmx_progress *progress);

/* Reports BMX_EVENT_WORKING if a tenth of a second has passed since `*last`, which starts at 0. */
bmx_status bmx_pulse(const bmx_compute *compute, double *last);

#endif
