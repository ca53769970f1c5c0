/* The CPU's entries in the back-end table. */
#include "backend/cpu/cpu.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "backend/cpu/gradient.h"
#include "backend/cpu/session.h"
#include "core/error.h"
#include "core/threads.h"

static size_t count(void)
{
    return 1;
}

static void describe(size_t index, bmx_device *device)
{
    (void)index;
    bmx_cpu_setup setup;
    const size_t threads = bmx_thread_limit(&(bmx_compute){0});
    snprintf(device->name, sizeof device->name, "cpu");
    device->available = bmx_cpu_choose(&setup) == BMX_OK;
    if (device->available)
        snprintf(device->description, sizeof device->description, "%s kernels, %zu thread%s",
                 setup.isa->name, threads, threads == 1 ? "" : "s");
    else
        snprintf(device->description, sizeof device->description, "%s", bmx_last_error());
}

/* The index of the first value in rows [begin, end) that is neither finite nor allowed to be
 * missing, or SIZE_MAX. */
static size_t find_bad_value(const bmx_isa *isa, const bmx_rows *rows, size_t begin, size_t end)
{
    const bmx_kernels *kernels = rows->dtype == BMX_FLOAT64 ? isa->float64 : isa->float32;
    const size_t d = rows->n_columns, width = bmx_dtype_size(rows->dtype);
    const size_t run = rows->stride == d ? end - begin : 1;
    for (size_t i = begin; i < end; i += run) {
        const char *values = (const char *)rows->data + i * rows->stride * width;
        if (kernels && kernels->all_finite(values, run * d))
            continue;
        for (size_t v = 0; v < run * d; v++) {
            const double size = fabs(bmx_element(values, rows->dtype, v));
            if (rows->missing ? size == INFINITY : !(size < INFINITY))
                return i * rows->stride + v;
        }
    }
    return SIZE_MAX;
}

/* The rows that a thread checks at a time. */
static size_t piece_rows(const bmx_rows *rows)
{
    return bmx_ceil_div(1 << 15, rows->n_columns);
}

static size_t find_in_piece(const bmx_session *session, size_t piece)
{
    const bmx_rows *rows = session->rows;
    const size_t begin = piece * piece_rows(rows);
    return find_bad_value(session->setup.isa, rows, begin,
                          bmx_min(begin + piece_rows(rows), rows->n_rows));
}

static bool has_bad_value(void *session, size_t piece, size_t thread)
{
    (void)thread;
    return find_in_piece(session, piece) != SIZE_MAX;
}

bmx_status bmx_cpu_check_rows(bmx_session *session)
{
    const bmx_rows *rows = session->rows;
    const size_t count = bmx_ceil_div(rows->n_rows, piece_rows(rows));
    const int threads =
        bmx_thread_count(session->compute, count, 8 * (double)(rows->n_rows * rows->n_columns));
    size_t piece;
    BMX_TRY(bmx_visit_in_order(threads, count, has_bad_value, session, session->compute,
                               &session->last_pulse, &piece));
    const size_t bad = piece == SIZE_MAX ? SIZE_MAX : find_in_piece(session, piece);
    if (bad == SIZE_MAX)
        return BMX_OK;
    return bmx_fail_value(bmx_element(rows->data, rows->dtype, bad), bad / rows->stride,
                          bad % rows->stride);
}

static void close_session(bmx_session *session)
{
    for (size_t t = 0; t < session->n_scratch; t++)
        free(session->scratch[t].memory.memory);
    free(session->scratch);
    free(session->plan.memory);
    free(session);
}

bmx_status bmx_cpu_open(bmx_cpu_setup setup, const bmx_rows *rows, const bmx_compute *compute,
                        bool checks_late, bmx_session **session)
{
    bmx_session *made = bmx_alloc(1, bmx_add(sizeof *made, rows->n_columns * sizeof(double)));
    if (!made)
        return bmx_fail_memory("the rows");
    checks_late &= !rows->error_kind; /* their kernels take any NaN to be missing */
    *made =
        (bmx_session){.setup = setup, .rows = rows, .compute = compute, .checks_late = checks_late};
    bmx_status status = checks_late || rows->dtype == BMX_UINT8 ? BMX_OK : bmx_cpu_check_rows(made);
    if (status == BMX_OK && rows->error_kind)
        status = bmx_cpu_check_errors(rows);
    if (status == BMX_OK)
        *session = made;
    else
        close_session(made);
    return status;
}

static bmx_status set_up(int index, bmx_cpu_setup *setup)
{
    if (index > 0)
        return bmx_fail(BMX_ERR_DEVICE, "there is no device \"cpu:%d\"", index);
    return bmx_cpu_choose(setup);
}

static bmx_status open_session(int index, const bmx_rows *rows, const bmx_compute *compute,
                               bool checks_late, bmx_session **session)
{
    bmx_cpu_setup setup;
    BMX_TRY(set_up(index, &setup));
    return bmx_cpu_open(setup, rows, compute, checks_late, session);
}

static bmx_status evaluate(bmx_session *session, const bmx_mixture *mixture,
                           const bmx_outputs *outputs, double *log_likelihood)
{
    bmx_task task = {.mixture = mixture, .outputs = outputs, .pass = &(bmx_pass){0}};
    return bmx_cpu_run(session, &task, log_likelihood);
}

static bmx_status e_step(bmx_session *session, const bmx_mixture *mixture, const bmx_pass *pass,
                         bmx_sums *sums)
{
    if (!pass->continues)
        bmx_clear_sums(sums);
    bmx_task task = {.mixture = mixture, .outputs = &(bmx_outputs){0}, .pass = pass, .sums = sums};
    return bmx_cpu_run(session, &task, pass->hard ? NULL : &sums->log_likelihood);
}

static bmx_status impute(bmx_session *session, const bmx_mixture *mixture,
                         const bmx_imputation *imputation)
{
    bmx_task task = {.mixture = mixture,
                     .outputs = &(bmx_outputs){0},
                     .pass = &(bmx_pass){0},
                     .imputation = imputation};
    return bmx_cpu_run(session, &task, NULL);
}

static bmx_status e_step_sets(int index, const bmx_sets *sets, size_t *n_done)
{
    bmx_cpu_setup setup;
    BMX_TRY(set_up(index, &setup));
    return bmx_cpu_e_step_sets(setup, sets, n_done);
}

static bmx_status gather(bmx_session *session, const size_t *indices, size_t n, void *out)
{
    bmx_copy_rows(session->rows, indices, n, out);
    return BMX_OK;
}

const bmx_backend bmx_cpu_backend = {.name = "cpu",
                                     .count = count,
                                     .describe = describe,
                                     .open = open_session,
                                     .close = close_session,
                                     .evaluate = evaluate,
                                     .e_step = e_step,
                                     .e_step_sets = e_step_sets,
                                     .gradient = bmx_cpu_gradient,
                                     .impute = impute,
                                     .seed = bmx_cpu_seed,
                                     .gather = gather,
                                     .tensors = &bmx_cpu_tensor_ops};
