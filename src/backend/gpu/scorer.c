/* A mixture that stays packed on the device, for the runs of a graph. */
#include <stdlib.h>

#include "backend/gpu/plan.h"
#include "backend/gpu/tensors.h"
#include "core/error.h"
#include "core/memory.h"

struct bmx_scorer {
    bmx_mixture mixture;
    bmx_rows rows;
    bmx_outputs outputs;
    bmx_pass pass;
    bmx_session session; /* borrows the context's device */
    bmx_plan plan;
};

bmx_status bmx_gpu_open_scorer(bmx_context *c, const bmx_mixture *mixture, bmx_dtype dtype,
                               size_t n, bmx_scorer **scorer)
{
    bmx_scorer *s = bmx_alloc(1, sizeof *s);
    if (!s)
        return bmx_fail_memory("a mixture");
    *s = (bmx_scorer){.mixture = *mixture,
                      .rows = {.dtype = dtype,
                               .n_rows = n,
                               .n_columns = mixture->d,
                               .stride = mixture->d,
                               .on_device = true},
                      .pass.hard = true, /* spares the sums that only a density needs */
                      .session = {.gpu = c->gpu, .rows = &s->rows, .compute = c->compute},
                      .plan = {.session = &s->session,
                               .mixture = &s->mixture,
                               .outputs = &s->outputs,
                               .pass = &s->pass,
                               .joints = true,
                               .exact = true}};
    bmx_gpu_enter(c->gpu);
    bmx_status status = bmx_session_await_rows(&s->session);
    if (status == BMX_OK)
        status = bmx_plan_pass(&s->plan);
    bmx_gpu_leave(c->gpu);
    if (status == BMX_OK)
        *scorer = s;
    else
        bmx_gpu_close_scorer(s);
    return status;
}

bmx_status bmx_gpu_score(bmx_scorer *s, const bmx_place places[])
{
    bmx_gpu_enter(s->session.gpu);
    s->session.buffers.rows = places[BMX_IN].memory;
    s->session.buffers.out = places[BMX_OUT].memory;
    bmx_run_joints(&s->plan, (size_t)places[BMX_IN].offset, (size_t)places[BMX_OUT].offset);
    return bmx_gpu_leave(s->session.gpu);
}

void bmx_gpu_close_scorer(bmx_scorer *s)
{
    bmx_gpu_enter(s->session.gpu);
    bmx_gpu_free(s->session.gpu, s->session.buffers.work);
    bmx_gpu_leave(s->session.gpu);
    free(s);
}
