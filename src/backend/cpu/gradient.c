/* Takes the rows a block at a time, through the scoring kernels and then gradient/kernels.c. */
#include "backend/cpu/gradient.h"

#include "backend/cpu/session.h"
#include "core/error.h"

/* A block has this many responsibilities, unless that means too few rows to pay for packing the
 * model, or more than threads need. */
enum { BLOCK_VALUES = 1 << 22, FEWEST_ROWS = 16, MOST_ROWS = 1 << 16 };

static void close_session(bmx_session **session)
{
    if (*session)
        bmx_cpu_backend.close(*session);
}

bmx_status bmx_cpu_gradient(bmx_session *session, const bmx_mixture *mixture,
                            const bmx_gradient *gradient)
{
    const bmx_rows *rows = session->rows;
    const size_t k = mixture->k, item = bmx_dtype_size(rows->dtype),
                 result = bmx_max(item, sizeof(float));
    const size_t most =
        bmx_min(rows->n_rows, bmx_min(bmx_max(BLOCK_VALUES / k, FEWEST_ROWS), MOST_ROWS));
    BMX_OWNED char *tables = bmx_alloc(most * k, (mixture->df ? 2 : 1) * result);
    if (!tables)
        return bmx_fail_memory("a block's responsibilities");
    const bmx_outputs outputs = {.responsibilities = tables,
                                 .mahalanobis = mixture->df ? tables + most * k * result : NULL};
    bmx_gradient_terms terms = {gradient->floors, tables, outputs.mahalanobis, NULL};

    /* The rows have been checked, so this session opens with none. */
    bmx_rows block = *rows;
    block.n_rows = 0;
    BMX_SCOPED(close_session) bmx_session *own = NULL;
    BMX_TRY(bmx_cpu_open(session->setup, &block, session->compute, false, &own));
    for (size_t first = 0; first < rows->n_rows; first += most) {
        block.data = (const char *)rows->data + first * rows->stride * item;
        block.n_rows = bmx_min(most, rows->n_rows - first);
        terms.out = (char *)gradient->out + first * mixture->d * result;
        bmx_task task = {.mixture = mixture,
                         .outputs = &(bmx_outputs){0},
                         .pass = &(bmx_pass){0},
                         .terms = &terms};
        BMX_TRY(bmx_cpu_backend.evaluate(own, mixture, &outputs, NULL));
        BMX_TRY(bmx_cpu_run(own, &task, NULL));
    }
    return BMX_OK;
}
