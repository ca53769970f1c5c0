/* Where work runs, and how it reports progress. */
#ifndef BELLMIX_COMPUTE_H
#define BELLMIX_COMPUTE_H

#include "bellmix/status.h"

typedef enum {
    BMX_EVENT_WORKING = 0,   /* about ten times a second during long work */
    BMX_EVENT_STARTED = 1,   /* a fit has the starting model of one restart */
    BMX_EVENT_ITERATION = 2, /* it has finished an EM iteration */
    BMX_EVENT_FINISHED = 3   /* it has finished a restart */
} bmx_event;

/* With BMX_EVENT_WORKING, only `event` and `done` are set. */
typedef struct {
    bmx_event event;
    size_t restart;     /* from 0 */
    size_t n_iter;      /* iterations finished in this restart */
    double lower_bound; /* mean log density that the latest iteration started from */
    double change;      /* its rise since the iteration before; infinite at the first */
    bool converged;
    double done; /* in a selection or a bootstrap, about what share is done; otherwise 0 */
} bmx_progress;

/* Runs on the calling thread. A nonzero result ends the call with BMX_ERR_CANCELLED. */
typedef int (*bmx_progress_fn)(const bmx_progress *progress, void *context);

/* Wherever a call takes this struct, null means the defaults, which are all zero. */
typedef struct {
    size_t size;
    const char *device; /* "cpu", which null means too, "cuda[:N]" or "opencl[:N]" */
    size_t n_threads;   /* at most this many CPU threads; 0 means OpenMP's limit, or a CPU quota */
    bmx_progress_fn progress;
    void *context; /* handed to progress */
    /* A cudaStream_t or an in-order cl_command_queue to work in. With it and rows on the device,
     * bmx_evaluate() only enqueues its work, and so does not look for NaN or infinity. Rows
     * that allow missing values are the exception: they are read back first. */
    void *queue;
} bmx_compute;

/* Fills in the defaults. Pass sizeof *compute. */
BMX_API void bmx_compute_init(bmx_compute *compute, size_t size);

typedef struct {
    size_t size;
    char name[32];         /* such as "cpu" */
    char description[256]; /* what it is or, if it is not available, why */
    bool available;
} bmx_device;

/* The number of devices, counting one entry for each back end that has none to offer. */
BMX_API size_t bmx_device_count(void);

/* Describes one of them. Set device->size first. Device 0 is the CPU. */
BMX_API bmx_status bmx_device_info(size_t index, bmx_device *device);

#endif
