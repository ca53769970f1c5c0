/* A mixture in a graph: one pass of the mixture kernels, set up once and run many times. */
#include <stdlib.h>

#include "backend/cpu/cpu.h"
#include "backend/cpu/session.h"
#include "backend/cpu/tensor/context.h"
#include "core/error.h"

struct bmx_scorer {
    bmx_rows rows;
    bmx_outputs outputs;
    bmx_pass pass;
    bmx_task task;
    bmx_session *session;
    bmx_cpu_pass ready;
};

bmx_status bmx_cpu_open_scorer(bmx_context *context, const bmx_mixture *mixture, bmx_dtype dtype,
                               size_t n, bmx_scorer **scorer)
{
    bmx_scorer *s = bmx_alloc_zero(1, sizeof *s);
    if (!s)
        return bmx_fail_memory("a mixture");
    /* Opening looks at every row, and there are none yet. */
    s->rows = (bmx_rows){.dtype = dtype, .n_columns = mixture->d, .stride = mixture->d};
    bmx_status status =
        bmx_cpu_open(context->setup, &s->rows, &context->compute, false, &s->session);
    s->rows.n_rows = n;
    s->task = (bmx_task){
        .mixture = mixture, .outputs = &s->outputs, .pass = &s->pass, .wants_log_joint = true};
    if (status == BMX_OK)
        status = bmx_cpu_prepare(s->session, &s->task, &s->ready);
    if (status == BMX_OK)
        *scorer = s;
    else
        bmx_cpu_close_scorer(s);
    return status;
}

bmx_status bmx_cpu_score(bmx_scorer *scorer, const bmx_place places[])
{
    scorer->rows.data = bmx_address(places[BMX_IN], 0, 1);
    scorer->task.log_joint = bmx_address(places[BMX_OUT], 0, 1);
    return bmx_cpu_execute(&scorer->ready, NULL);
}

void bmx_cpu_close_scorer(bmx_scorer *scorer)
{
    if (scorer->session)
        bmx_cpu_backend.close(scorer->session);
    free(scorer);
}
