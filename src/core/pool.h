/* The library's threads. The caller works too, and waits only for items that another thread has
 * begun. So a worker that is asleep, has no core or could not be started holds nothing up. */
#ifndef BMX_POOL_H
#define BMX_POOL_H

#include "core/threads.h"

enum { BMX_MAX_THREADS = 1024 };

typedef struct {
    size_t count;
    void (*act)(void *context, size_t index); /* one of these two is null */
    bmx_visit_fn visit;
    void *context;
    bool in_order; /* items are begun in order, and none is after one has been reported */
    /* May be null. The calling thread runs it after each of its items and while it waits, until it
     * returns true, after which no item is begun, or until work in order has an item reported. */
    bool (*tend)(void *context);
    void *tend_context;
} bmx_work;

/* Does the work on at most so many threads. Returns the first item reported, or SIZE_MAX. */
size_t bmx_pool_run(int threads, const bmx_work *work);

/* Keeps awake workers from sleeping for a few milliseconds, while the caller waits for a device. */
void bmx_expect_work(void);

#endif
