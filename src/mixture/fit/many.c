/* bmx_fit_many(). Sets go longest first. Those that would hold up the rest are fitted in turn, on
 * all the threads, and then the others side by side, on one thread each. */
#include "bellmix/evaluate.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/modes.h"
#include "core/sized.h"
#include "core/threads.h"
#include "mixture/fit/fit.h"
#include "mixture/fit/outcomes.h"
#include "mixture/search/workers.h"

/* A fit's fixed cost is about that of this many more rows. */
enum { FIXED_ROWS = 100 };

typedef struct {
    size_t set, n_rows;
} entry;

typedef struct {
    const bmx_rows *sets;
    bmx_fit_options options;
    bmx_watch watch;
    bmx_fits *fits;
    const entry *queue;
    size_t threads_each; /* as in bmx_compute */
    size_t total_work;   /* in rows */
    atomic_size_t work_done;
} batch;

static const bmx_rows *set_at(const bmx_rows *sets, size_t i)
{
    return (const void *)((const char *)sets + i * sets->size);
}

static size_t work_of(entry e)
{
    return e.n_rows + FIXED_ROWS;
}

/* Row weights that are no counts leave a sound fit, but only its log-likelihood means anything. */
static bmx_status find_criteria(const bmx_rows *rows, const bmx_compute *compute, bmx_outcome *o)
{
    bmx_criteria found = {sizeof found, NAN, NAN, NAN};
    bmx_status status =
        bmx_information_criteria(o->model, bmx_model_n_parameters(o->model), rows, compute, &found);
    if (status == BMX_ERR_DATA)
        status = bmx_log_likelihood(o->model, rows, compute, &found.log_likelihood, NULL);
    o->log_likelihood = found.log_likelihood;
    o->bic = found.bic;
    o->aic = found.aic;
    return status;
}

/* Says whether the call has been cancelled. */
static bool fit_entry(void *context, size_t index, size_t thread)
{
    batch *b = context;
    const entry e = b->queue[index];
    const bmx_rows *rows = set_at(b->sets, e.set);
    bmx_relay relay = {&b->watch, thread == 0};
    bmx_compute compute = bmx_relayed(&b->watch.compute, &relay);
    compute.n_threads = b->threads_each;
    bmx_model *model = NULL;
    bmx_fit_report *report = NULL;
    bmx_status status = bmx_fit(rows, &b->options, &compute, &model, &report);
    bmx_outcome *outcome = b->fits->outcomes + e.set;
    *outcome = (bmx_outcome){sizeof *outcome, .model = model, .report = report};
    if (status == BMX_OK)
        status = find_criteria(rows, &compute, outcome);
    if (status != BMX_OK)
        bmx_outcome_fail(outcome, status);
    const size_t done = atomic_fetch_add(&b->work_done, work_of(e)) + work_of(e);
    if (relay.is_caller)
        b->watch.done = (double)done / (double)b->total_work;
    return b->watch.stopped;
}

static void fit_entries(batch *b, const entry *queue, size_t count, int threads)
{
    b->queue = queue;
    b->threads_each = threads > 1 ? 1 : b->watch.compute.n_threads;
    bmx_relay relay = {&b->watch, true};
    const bmx_compute compute = bmx_relayed(&b->watch.compute, &relay);
    if (!b->watch.stopped) /* a cancellation shows there, so the status says nothing more */
        bmx_visit_in_order(threads, count, fit_entry, b, &compute, &(double){0}, NULL);
}

static int compare_entries(const void *first, const void *second)
{
    const entry *a = first, *b = second;
    if (a->n_rows != b->n_rows)
        return a->n_rows > b->n_rows ? -1 : 1;
    return a->set < b->set ? -1 : 1;
}

/* Whether a set is to have all the threads: if it is too large for several at once, or if its own
 * passes keep more of them busy than the work `left`, which includes it, would side by side. */
static bool goes_in_turn(const batch *b, entry e, size_t left)
{
    const size_t k = b->fits->k, d = b->fits->d;
    const double pass = (double)e.n_rows * (double)k * (double)(40 + 2 * d);
    const size_t team = (size_t)bmx_thread_count(&b->watch.compute, e.n_rows, pass);
    return e.n_rows * d > BMX_LARGE_TABLE || bmx_mul(team, work_of(e)) > left;
}

static void fit_all(batch *b, entry *queue, bool on_host)
{
    const size_t n_sets = b->fits->n_sets;
    qsort(queue, n_sets, sizeof *queue, compare_entries);
    size_t n_in_turn = on_host ? 0 : n_sets;
    for (size_t left = b->total_work;
         n_in_turn < n_sets && goes_in_turn(b, queue[n_in_turn], left);)
        left -= work_of(queue[n_in_turn++]);
    fit_entries(b, queue, n_in_turn, 1);
    const size_t rest = n_sets - n_in_turn;
    fit_entries(b, queue + n_in_turn, rest,
                bmx_thread_count(&b->watch.compute, rest, 1e6 * (double)rest));
}

/* Refuses what is the caller's mistake, not the data's. Reads no row. */
static bmx_status check_set(batch *b, size_t i, entry *e)
{
    BMX_SCOPED(bmx_job_close) bmx_job job = {0};
    if (i > 0 && set_at(b->sets, i)->size != b->sets->size)
        return bmx_fail(BMX_ERR_ARGUMENT, "its bmx_rows.size is not the first set's");
    BMX_TRY(bmx_job_init(&job, set_at(b->sets, i), &b->watch.compute, 0));
    if (job.rows.n_columns != b->sets->n_columns)
        return bmx_fail(BMX_ERR_ARGUMENT, "it has %zu columns, but the first set has %zu",
                        job.rows.n_columns, b->sets->n_columns);
    *e = (entry){i, job.rows.n_rows};
    b->total_work = bmx_add(b->total_work, work_of(*e));
    return BMX_OK;
}

static bmx_status check_arguments(batch *b, size_t n_sets, entry *queue)
{
    const bmx_fit_options *o = &b->options;
    if (o->labels || o->start_labels || o->start_responsibilities)
        return bmx_fail(BMX_ERR_ARGUMENT, "labels, starting labels and starting responsibilities "
                                          "belong to one set of rows, not to many");
    for (size_t i = 0; i < n_sets; i++) {
        const bmx_status status = check_set(b, i, queue + i);
        if (status != BMX_OK)
            return bmx_fail(status, "set %zu: %s", i, bmx_last_error());
    }
    return bmx_check_fit(b->sets, o, &b->watch.compute);
}

bmx_status bmx_fit_many(const bmx_rows *sets, size_t n_sets, const bmx_fit_options *options,
                        const bmx_compute *compute, bmx_fits **fits)
{
    BMX_DEFAULT_MODES;
    BMX_REQUIRE(sets && fits, "sets and fits");
    if (n_sets == 0)
        return bmx_fail(BMX_ERR_ARGUMENT, "there are no sets to fit");
    batch b = {.sets = sets};
    bmx_fit_options_init(&b.options, sizeof b.options);
    BMX_TRY(bmx_import(&b.options, sizeof b.options, options, "bmx_fit_options"));
    BMX_TRY(bmx_import(&b.watch.compute, sizeof b.watch.compute, compute, "bmx_compute"));
    const bmx_backend *backend = NULL;
    BMX_TRY(bmx_find_backend(b.watch.compute.device, &backend, &(int){0}));
    BMX_OWNED entry *queue = bmx_alloc(n_sets, sizeof *queue);
    if (!queue)
        return bmx_fail_memory("the fits");
    BMX_TRY(check_arguments(&b, n_sets, queue));
    BMX_TRY(bmx_fits_alloc(n_sets, sets->n_columns, &b.options, &b.fits));

    const bool keeps = b.options.keep_if_cancelled;
    b.options.keep_if_cancelled = false; /* whole fits only */
    fit_all(&b, queue, backend == bmx_host_backend());
    if (b.watch.stopped && !keeps) {
        bmx_fits_free(b.fits);
        return bmx_fail(BMX_ERR_CANCELLED, "cancelled");
    }
    *fits = b.fits;
    return BMX_OK;
}
