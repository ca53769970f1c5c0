/* Threads that work side by side on one set of rows. */
#ifndef BMX_SEARCH_WORKERS_H
#define BMX_SEARCH_WORKERS_H

#include <stdatomic.h>

#include "mixture/rows/job.h"

/* The caller's wishes, and what it is told. */
typedef struct {
    bmx_compute compute;
    double done; /* the fraction of the whole call */
    double last_pulse;
    atomic_bool stopped; /* by the callback, or by a task that failed */
} bmx_watch;

/* One thread's link to a watch. Only the calling thread may run the caller's callback. */
typedef struct {
    bmx_watch *watch;
    bool is_caller;
} bmx_relay;

/* `compute`, with a callback that tells the caller how much is done, and cancels the thread's work
 * once the watch has stopped. The relay must outlive it. */
bmx_compute bmx_relayed(const bmx_compute *compute, bmx_relay *relay);

/* Above this many values, the threads share one task at a time, which saves memory. */
enum { BMX_LARGE_TABLE = 1 << 20 };

typedef struct bmx_worker bmx_worker;

typedef struct {
    bmx_watch *watch;
    bmx_worker *each;
    int n_workers;
    size_t n_threads; /* as the caller asked */
} bmx_workers;

/* Opens the rows for each of `n_workers` threads. A single one gets the caller's device and all its
 * threads. `aligned` is as in bmx_job. Close the workers whatever this returns. */
bmx_status bmx_workers_open(bmx_workers *workers, const bmx_rows *rows, const bmx_compute *compute,
                            int n_workers, bool aligned, bmx_watch *watch);
void bmx_workers_close(bmx_workers *workers);

/* The calling thread's job, for work between runs. */
const bmx_job *bmx_first_job(const bmx_workers *workers);

typedef bmx_status (*bmx_task)(void *context, size_t index, const bmx_job *job);

/* Does tasks 0 to count - 1, which are started in that order, and moves watch->done on to
 * `until`. The first failure stops the rest. A lone task gets all the threads. */
bmx_status bmx_workers_run(const bmx_workers *workers, bmx_task task, void *context, size_t count,
                           double until);

/* How many suit tasks on all of the job's rows. `cost` is as for bmx_thread_count(). */
int bmx_count_workers(const bmx_job *job, size_t n_tasks, double cost);

#endif
