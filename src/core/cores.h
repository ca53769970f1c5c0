/* How many cores there are for this process, and how many of them other work leaves free. */
#ifndef BMX_CORES_H
#define BMX_CORES_H

#include "bellmix/status.h"

/* Those that it may run on or, if that is less, its container's quota of CPU time, rounded up. */
size_t bmx_core_count(void);

/* The lowest quota, in cores, of this process's control groups and those that they lie in.
 * Infinite if there is none. */
double bmx_cpu_quota(void);

/* For a new thread. OMP_PROC_BIND ties the first thread to one core, and others inherit that. */
void bmx_use_all_cores(void);

/* How many of a team's threads should work now: all, unless threads have lately lost their cores to
 * other work. It is by these calls that each thread watches its own core. */
size_t bmx_threads_that_fit(size_t threads, double now);

/* For a thread that has slept, which lost it no core. Returns the time. */
double bmx_restart_watch(void);

#endif
