/* A job's rows, dealt into batches. Which rows make a batch depends only on their indices, the
 * shape and a key, so each batch is spread over the whole table, however that is sorted or stored.
 */
#ifndef BMX_MIXTURE_BATCHES_H
#define BMX_MIXTURE_BATCHES_H

#include "bellmix/source.h"
#include "mixture/rows/job.h"

/* One batch of a table's. An n_batches of 0 means all the rows. */
typedef struct {
    uint64_t n_batches, index, key;
} bmx_batch_name;

typedef struct {
    const bmx_job *job;
    bmx_source source; /* all zero for rows in memory */
    bmx_dealing dealing;
    size_t capacity;    /* of a batch, in rows */
    size_t first, room; /* the batches that are held */
    void *memory;       /* the one allocation */
    double *weights;    /* [room][capacity], or null if they are all 1 */
    char *values;       /* [room][capacity][d] */
    char *errors;       /* likewise, or null */
} bmx_batches;

/* Calls the source's `read`. A failure has a message, even if that set none. */
bmx_status bmx_source_read(const bmx_source *source, size_t index, bmx_rows *rows);

/* Whether all of an open job's rows are in a GPU's memory. They are then dealt there. */
bool bmx_is_resident(const bmx_job *job);

/* Whether the rows can be dealt: they are in memory, or come from a source with `read`. */
bool bmx_can_deal(const bmx_job *job);

/* Only the first `wanted` batches will be asked for. Close them whatever this returns. */
bmx_status bmx_batches_open(bmx_batches *batches, const bmx_job *job, size_t n_batches,
                            size_t wanted, uint64_t key);
void bmx_batches_close(bmx_batches *batches);

/* For rows that are not resident: points `rows` at a batch, until the next call. Ask for them in
 * order: a source is then read through once for as many as its `memory` holds. */
bmx_status bmx_get_batch(bmx_batches *batches, size_t index, bmx_rows *rows);

/* Opens a batch for E-steps, in the same order. Close the job whatever this returns, and before any
 * other use of the whole one. */
bmx_status bmx_open_batch(bmx_batches *batches, size_t index, bmx_job *job);

#endif
