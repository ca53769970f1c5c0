/* Rows that are not all in this process's memory. docs/large-data.md has examples.
 *
 * The calls that need only sums over the rows take a bmx_rows that has a `source` in place of
 * `data`: bmx_fit(), bmx_partial_fit(), bmx_adapt(), bmx_accumulate(), bmx_log_likelihood() and, if
 * it has `read`, bmx_select(). They give what they would for the blocks laid end to end, to
 * rounding, start included. The source is gone through many times, and a block must hold the same
 * rows each time. */
#ifndef BELLMIX_SOURCE_H
#define BELLMIX_SOURCE_H

#include "bellmix/compute.h"
#include "bellmix/rows.h"

/* What some blocks have said to one request. It starts as all zero. Requests and replies are plain
 * bytes, to be aligned as malloc() would. They may travel between processes that run one version
 * of bellmix, but are not for storing. */
typedef struct {
    void *bytes;
    size_t size;
} bmx_reply;

/* Set `read` or `ask`. Both run on the calling thread, and a status other than BMX_OK ends the call
 * with that status. */
typedef struct bmx_source {
    size_t size;
    size_t n_blocks;
    /* Points `rows`, which arrives zeroed but for its size, at a block, until the next call. Blocks
     * may be empty or of unequal length, and are asked for in order, though some may be skipped. */
    bmx_status (*read)(size_t block, bmx_rows *rows, void *context);
    /* For blocks that are elsewhere: takes the request to bmx_answer() for every block, and adds
     * all their replies to `reply`. Adding in a fixed order or tree gives the same bits each run.
     */
    bmx_status (*ask)(const void *request, size_t size, bmx_reply *reply, void *context);
    void *context;
    /* Bytes of rows that a fit may copy from `read`. With more, it reads the source less often, and
     * the result is the same. */
    size_t memory;
} bmx_source;

/* Works through one block on the device that `compute` names, and adds the result to `reply`. */
BMX_API bmx_status bmx_answer(const void *request, size_t size, size_t block, const bmx_rows *rows,
                              const bmx_compute *compute, bmx_reply *reply);

/* Adds the bytes of another reply to the same request. Zero bytes add nothing. */
BMX_API bmx_status bmx_reply_add(bmx_reply *reply, const void *bytes, size_t size);

/* Frees the bytes, and leaves the reply all zero. Null is allowed. */
BMX_API void bmx_reply_clear(bmx_reply *reply);

#endif
