#include "backend/cpu/tensor/context.h"

#include <stdlib.h>

#include "backend/cpu/cpu.h"
#include "backend/cpu/fixed.h"
#include "core/error.h"
#include "core/threads.h"

const bmx_tensor_kernels *bmx_tensor_kernels_for(const bmx_context *context, bmx_dtype dtype)
{
    const bmx_isa *isa = context->setup.isa;
    return dtype == BMX_FLOAT64 ? isa->float64_tensors : isa->float32_tensors;
}

typedef struct {
    size_t tasks, run;
    bmx_task_fn *function;
    const void *work;
} queue;

static bool do_run(void *context, size_t run, size_t thread)
{
    const queue *q = context;
    for (size_t task = run * q->run; task < bmx_min((run + 1) * q->run, q->tasks); task++)
        q->function(q->work, task, thread);
    return false;
}

bmx_status bmx_share_tasks(bmx_context *context, int threads, size_t tasks, size_t elements_each,
                           bmx_task_fn *function, const void *work)
{
    /* Long runs keep prefetching on course; several for each thread even out their speeds. */
    enum { RUN_ELEMENTS = 1 << 20, RUNS_EACH = 8 };
    const size_t run = bmx_min(RUN_ELEMENTS / elements_each, tasks / (RUNS_EACH * (size_t)threads));
    queue q = {tasks, bmx_max(run, 1), function, work};
    return bmx_visit_in_order(threads, bmx_ceil_div(tasks, q.run), do_run, &q, &context->compute,
                              &context->last_pulse, NULL);
}

static bmx_status open_context(int index, const bmx_compute *compute, const void *memory,
                               bmx_context **context)
{
    (void)memory;
    if (index > 0)
        return bmx_fail(BMX_ERR_DEVICE, "there is no device \"cpu:%d\"", index);
    bmx_context made = {.compute = *compute};
    made.compute.n_threads = bmx_thread_limit(compute);
    BMX_TRY(bmx_cpu_choose(&made.setup));
    *context = bmx_alloc(1, sizeof made);
    if (!*context)
        return bmx_fail_memory("the device");
    **context = made;
    return BMX_OK;
}

static void close_context(bmx_context *context)
{
    free(context);
}

static bmx_status wait(bmx_context *context)
{
    (void)context;
    return BMX_OK;
}

static bmx_status allocate(bmx_context *context, size_t bytes, const char *what, void **memory)
{
    (void)context;
    *memory = bmx_alloc(bytes, 1);
    return *memory ? BMX_OK : bmx_fail_memory(what);
}

static void release(bmx_context *context, void *memory)
{
    (void)context;
    free(memory);
}

static bmx_status prepare_difference(bmx_context *context, const bmx_difference_plan *plan)
{
    (void)context;
    (void)plan;
    return BMX_OK;
}

static bmx_status pwl(bmx_context *context, const bmx_pwl *table, const void *segments, size_t n,
                      const bmx_place places[])
{
    (void)segments;
    const void *x = (const char *)places[BMX_IN].memory + places[BMX_IN].offset;
    void *y = (char *)places[BMX_OUT].memory + places[BMX_OUT].offset;
    return bmx_cpu_apply_pwl(context->setup.isa->fixed, table, x, &(bmx_cells){0, 1, n, n},
                             &context->compute, y, NULL);
}

const bmx_tensor_ops bmx_cpu_tensor_ops = {.open = open_context,
                                           .close = close_context,
                                           .wait = wait,
                                           .alloc = allocate,
                                           .free = release,
                                           .prepare_softmax = bmx_cpu_prepare_softmax,
                                           .softmax = bmx_cpu_softmax,
                                           .prepare_difference = prepare_difference,
                                           .difference = bmx_cpu_difference,
                                           .pwl = pwl,
                                           .open_scorer = bmx_cpu_open_scorer,
                                           .score = bmx_cpu_score,
                                           .close_scorer = bmx_cpu_close_scorer};
