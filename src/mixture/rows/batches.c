#include "mixture/rows/batches.h"

#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/sized.h"
#include "core/threads.h"

/* Runs of this many values are worth the cache lines that they take, but a batch needs many. */
enum { RUN_VALUES = 32, FEWEST_RUNS = 512 };

bool bmx_is_resident(const bmx_job *job)
{
    return job->session && job->backend->is_resident && job->backend->is_resident(job->session);
}

bool bmx_can_deal(const bmx_job *job)
{
    return job->rows.source ? job->rows.source->read != NULL
                            : !job->rows.on_device || bmx_is_resident(job);
}

static size_t row_size(const bmx_rows *rows)
{
    return rows->n_columns * bmx_dtype_size(rows->dtype);
}

bmx_status bmx_batches_open(bmx_batches *b, const bmx_job *job, size_t n_batches, size_t wanted,
                            uint64_t key)
{
    const bmx_rows *rows = &job->rows;
    const size_t longest =
        bmx_min(RUN_VALUES / rows->n_columns, rows->n_rows / n_batches / FEWEST_RUNS);
    *b = (bmx_batches){job, .dealing = {n_batches, bmx_max(longest, 1), key}, .first = SIZE_MAX};
    if (bmx_is_resident(job))
        return BMX_OK;
    BMX_TRY(bmx_import(&b->source, sizeof b->source, rows->source, "bmx_source"));
    b->capacity = bmx_ceil_div(rows->n_rows, n_batches * b->dealing.run) * b->dealing.run;
    const bool weighted =
        rows->weights || job->largest_weight != 1 || job->total_weight != (double)rows->n_rows;
    const size_t size =
        b->capacity * (row_size(rows) + bmx_error_size(rows) + weighted * sizeof(double));
    b->room = bmx_max(bmx_min(b->source.memory / size, wanted), 1);
    b->memory = bmx_alloc(b->room, size);
    if (!b->memory)
        return bmx_fail_memory("a batch of rows");
    b->weights = weighted ? b->memory : NULL;
    b->values = (char *)b->memory + weighted * b->room * b->capacity * sizeof(double);
    b->errors = rows->error_kind ? b->values + b->room * b->capacity * row_size(rows) : NULL;
    return BMX_OK;
}

void bmx_batches_close(bmx_batches *b)
{
    free(b->memory);
}

/* Some of the table's rows, in memory. */
typedef struct {
    const bmx_batches *batches;
    const bmx_rows *rows;
    size_t start;        /* the index of the first in the table */
    double weight_scale; /* gives their weights in the caller's units */
} block;

enum { GROUPS_AT_ONCE = 512, AHEAD = 12, CACHE_LINE = 64, PREFETCHED_BYTES = 512 };

static size_t first_group(const block *from)
{
    return from->start / (from->batches->dealing.n_batches * from->batches->dealing.run);
}

static size_t end_group(const block *from)
{
    return bmx_ceil_div(from->start + from->rows->n_rows,
                        from->batches->dealing.n_batches * from->batches->dealing.run);
}

/* Asks for the first cache lines of a run, since no processor can foresee them. GCC drops a call
 * that only prefetches. */
__attribute__((always_inline)) static inline void prefetch_run(const block *from, size_t run)
{
    const bmx_rows *rows = from->rows;
    if (run < from->start || run + from->batches->dealing.run > from->start + rows->n_rows)
        return;
    const char *first =
        (const char *)rows->data + (run - from->start) * rows->stride * bmx_dtype_size(rows->dtype);
    const size_t size = bmx_min(from->batches->dealing.run * row_size(rows), PREFETCHED_BYTES);
    for (size_t at = 0; at < size; at += CACHE_LINE)
        __builtin_prefetch(first + at);
    __builtin_prefetch(first + size - 1);
}

/* Copies the runs that the held batches have in a group. A run's place in its batch follows from
 * its group, so threads need not wait for each other. */
static void deal_group(const block *from, size_t group, size_t turn)
{
    const bmx_batches *b = from->batches;
    const bmx_rows *rows = from->rows;
    const size_t size = row_size(rows), stride = rows->stride * bmx_dtype_size(rows->dtype);
    const size_t end = from->start + rows->n_rows;
    for (size_t i = 0; i < b->room && b->first + i < b->dealing.n_batches; i++) {
        const size_t run = bmx_run_start(b->dealing, b->first + i, group, turn);
        const size_t low = bmx_max(run, from->start), high = bmx_min(run + b->dealing.run, end);
        const size_t step = stride == size ? b->dealing.run : 1;
        const size_t place = i * b->capacity + group * b->dealing.run - run;
        for (size_t row = low; row < high; row += step)
            memcpy(b->values + (place + row) * size,
                   (const char *)rows->data + (row - from->start) * stride,
                   bmx_min(step, high - row) * size);
        for (size_t row = low; b->weights && row < high; row++)
            b->weights[place + row] = bmx_row_weight(rows, row - from->start) * from->weight_scale;
    }
}

static void deal_groups(void *context, size_t part)
{
    const block *from = context;
    const bmx_batches *b = from->batches;
    const size_t begin = first_group(from) + part * GROUPS_AT_ONCE;
    const size_t count = bmx_min(end_group(from) - begin, GROUPS_AT_ONCE);
    size_t turns[GROUPS_AT_ONCE];
    for (size_t g = 0; g < count; g++)
        turns[g] = bmx_turn(b->dealing, begin + g);
    for (size_t g = 0; g < count; g++) {
        if (g + AHEAD < count)
            prefetch_run(from,
                         bmx_run_start(b->dealing, b->first, begin + g + AHEAD, turns[g + AHEAD]));
        deal_group(from, begin + g, turns[g]);
    }
}

static void deal(block from)
{
    const bmx_batches *b = from.batches;
    const size_t groups = end_group(&from) - first_group(&from);
    const size_t parts = bmx_ceil_div(groups, GROUPS_AT_ONCE);
    const double cost =
        (double)(groups * b->room) * (double)(500 + 8 * b->dealing.run * row_size(from.rows));
    bmx_for_each(bmx_thread_count(&b->job->compute, parts, cost), parts, deal_groups, &from);
    if (!b->errors)
        return;
    const bmx_rows errors = bmx_errors_of(from.rows);
    bmx_batches twin = *b;
    twin.values = b->errors;
    twin.errors = NULL;
    deal((block){&twin, &errors, from.start, from.weight_scale});
}

bmx_status bmx_source_read(const bmx_source *source, size_t index, bmx_rows *rows)
{
    bmx_set_error("the source could not read block %zu", index);
    return source->read(index, rows, source->context);
}

static bmx_status deal_source(const bmx_batches *b)
{
    const bmx_rows *whole = &b->job->rows;
    size_t start = 0;
    double last_pulse = 0;
    for (size_t i = 0; i < b->source.n_blocks; i++) {
        bmx_rows rows = {.size = sizeof rows};
        BMX_TRY(bmx_source_read(&b->source, i, &rows));
        if (rows.n_rows == 0)
            continue;
        rows.stride = rows.stride ? rows.stride : rows.n_columns;
        if (!rows.data || rows.dtype != whole->dtype || rows.n_columns != whole->n_columns ||
            rows.n_rows > whole->n_rows - start || rows.error_kind != whole->error_kind ||
            !rows.errors != !b->errors)
            return bmx_fail(BMX_ERR_DATA, "the source's rows changed between passes");
        deal((block){b, &rows, start, 1});
        start += rows.n_rows;
        BMX_TRY(bmx_pulse(&b->job->compute, &last_pulse));
    }
    return start == whole->n_rows
               ? BMX_OK
               : bmx_fail(BMX_ERR_DATA, "the source had %zu rows, but now has %zu", whole->n_rows,
                          start);
}

bmx_status bmx_get_batch(bmx_batches *b, size_t index, bmx_rows *rows)
{
    const bmx_rows *whole = &b->job->rows;
    if (index < b->first || index - b->first >= b->room) {
        b->first = index;
        if (whole->source)
            BMX_TRY(deal_source(b));
        else
            deal((block){b, whole, 0, b->job->weight_scale});
    }
    const size_t i = index - b->first;
    *rows = (bmx_rows){.size = sizeof *rows,
                       .data = b->values + i * b->capacity * row_size(whole),
                       .dtype = whole->dtype,
                       .n_rows = bmx_batch_size(b->dealing, index, whole->n_rows),
                       .n_columns = whole->n_columns,
                       .weights = b->weights ? b->weights + i * b->capacity : NULL,
                       .missing = whole->missing,
                       .error_kind = whole->error_kind,
                       .errors =
                           b->errors ? b->errors + i * b->capacity * bmx_error_size(whole) : NULL};
    return BMX_OK;
}

/* Its job keeps the whole one's scale of weights, and has no values of its own on the host. */
static bmx_status open_resident_batch(const bmx_batches *b, size_t index, bmx_job *job)
{
    const bmx_job *whole = b->job;
    const size_t n = bmx_batch_size(b->dealing, index, whole->rows.n_rows);
    const double *weights = whole->rows.weights;
    *job = *whole;
    job->session = NULL;
    job->scaled_weights = NULL;
    job->rows.n_rows = n;
    job->n_positive = weights ? 0 : n;
    job->total_weight = (double)job->n_positive;
    for (size_t i = 0; weights && i < n; i++) {
        const double weight = weights[bmx_dealt_row(b->dealing, index, i)];
        job->total_weight += weight * whole->weight_scale;
        job->n_positive += weight > 0;
    }
    return whole->backend->open_batch(whole->session, b->dealing, index, &job->session);
}

bmx_status bmx_open_batch(bmx_batches *b, size_t index, bmx_job *job)
{
    if (bmx_is_resident(b->job))
        return open_resident_batch(b, index, job);
    bmx_rows rows;
    *job = (bmx_job){0};
    BMX_TRY(bmx_get_batch(b, index, &rows));
    const bmx_compute compute = bmx_compute_for_copy(b->job);
    return bmx_job_open_copy(job, &rows, &compute, true);
}
