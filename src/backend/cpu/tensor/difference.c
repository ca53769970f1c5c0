/* Running a squared difference. The two innermost loops are cut into patches; an operand that is
 * not adjacent along a patch's lines passes through a buffer. */
#include <stdlib.h>

#include "backend/cpu/tensor/context.h"
#include "core/threads.h"

enum {
    BUFFER_BYTES = 8192,
    TASK_BYTES = 1 << 17,
    LONG_LINE = 128,  /* bytes that are worth a call of the kernel */
    SQUARE_LINE = 32, /* elements, where an operand runs the other way */
    COST = 8          /* of an element, for bmx_thread_count() */
};

typedef struct {
    const bmx_difference_plan *plan;
    const bmx_place *places;
    bmx_difference_fn *kernel;
    size_t size;
    bmx_loop down, along; /* the two innermost loops */
    size_t lines, length; /* of a full patch */
    bool joined;          /* a patch is one call of the kernel, not one for each line */
    bmx_nest patches;
    size_t patches_each; /* in a task */
} work;

typedef struct {
    _Alignas(64) char values[BUFFER_BYTES];
    const char *source; /* what it holds a copy of, if it is an input's */
    size_t lines, length;
} buffer;

static void run_patch(const work *w, const int64_t offsets[], size_t lines, size_t length,
                      buffer buffers[])
{
    bmx_grid own[BMX_OPERANDS], used[BMX_OPERANDS];
    for (int o = 0; o < BMX_OPERANDS; o++) {
        buffer *b = &buffers[o];
        used[o] = own[o] = (bmx_grid){bmx_address(w->places[o], offsets[o], w->size),
                                      w->down.steps[o], w->along.steps[o]};
        if (own[o].step == 1 && (!w->joined || own[o].pitch == (int64_t)length))
            continue;
        used[o] = (bmx_grid){b->values, (int64_t)length, 1};
        if (o == BMX_OUT || (b->source == own[o].start && b->lines == lines && b->length == length))
            continue;
        bmx_copy_grid(w->size, used[o], own[o], lines, length);
        b->source = own[o].start;
        b->lines = lines;
        b->length = length;
    }
    for (int64_t line = 0; line < (w->joined ? 1 : (int64_t)lines); line++) {
        char *at[BMX_OPERANDS];
        for (int o = 0; o < BMX_OPERANDS; o++)
            at[o] = used[o].start + line * used[o].pitch * (int64_t)w->size;
        w->kernel(w->plan, at[BMX_IN], at[BMX_OTHER], at[BMX_OUT],
                  w->joined ? lines * length : length);
    }
    if (used[BMX_OUT].start != own[BMX_OUT].start)
        bmx_copy_grid(w->size, own[BMX_OUT], used[BMX_OUT], lines, length);
}

static void run_task(const void *work_, size_t task, size_t thread)
{
    (void)thread;
    const work *w = work_;
    const size_t first = task * w->patches_each, depth = w->patches.depth;
    buffer buffers[BMX_OPERANDS];
    for (int o = 0; o < BMX_OPERANDS; o++)
        buffers[o].source = NULL;
    for (size_t patch = first; patch < bmx_min(first + w->patches_each, w->patches.count);
         patch++) {
        const bmx_run at = bmx_first_run(&w->patches, patch, 1);
        run_patch(w, at.offsets, bmx_min(w->lines, w->down.n - at.indices[depth - 2] * w->lines),
                  bmx_min(w->length, w->along.n - at.indices[depth - 1] * w->length), buffers);
    }
}

static bmx_loop in_strides(bmx_loop loop, size_t stride)
{
    loop.n = bmx_ceil_div(loop.n, stride);
    for (int o = 0; o < BMX_OPERANDS; o++)
        loop.steps[o] *= (int64_t)stride;
    return loop;
}

static void cut_into_patches(work *w)
{
    const bmx_nest *nest = &w->plan->nest;
    w->along = *bmx_innermost(nest);
    w->down = nest->depth > 1 ? nest->loops[nest->depth - 2] : (bmx_loop){.n = 1};
    bool adjacent = true, crosses = false;
    for (int o = 0; o < BMX_OPERANDS; o++) {
        adjacent &= w->along.steps[o] == 1;
        crosses |= w->down.steps[o] && llabs(w->down.steps[o]) < llabs(w->along.steps[o]);
    }
    w->joined = w->along.n * w->size < LONG_LINE;
    const size_t room = (adjacent && !w->joined ? TASK_BYTES : BUFFER_BYTES) / w->size;
    w->length = bmx_min(w->along.n, crosses && !w->joined ? SQUARE_LINE : room);
    w->lines = bmx_min(w->down.n, room / w->length);
    w->patches = *nest;
    w->patches.depth = bmx_max(nest->depth, 2);
    bmx_loop *inner = &w->patches.loops[w->patches.depth - 2];
    inner[0] = in_strides(w->down, w->lines);
    inner[1] = in_strides(w->along, w->length);
    w->patches.count = nest->count / (w->down.n * w->along.n) * inner[0].n * inner[1].n;
    w->patches_each = TASK_BYTES / (w->lines * w->length * w->size);
}

bmx_status bmx_cpu_difference(bmx_context *context, const bmx_difference_plan *plan,
                              const bmx_place places[])
{
    const bmx_tensor_kernels *kernels = bmx_tensor_kernels_for(context, plan->dtype);
    work w = {.plan = plan,
              .places = places,
              .kernel = kernels ? kernels->difference : bmx_reference_difference,
              .size = bmx_dtype_size(plan->dtype)};
    cut_into_patches(&w);
    const size_t tasks = bmx_ceil_div(w.patches.count, w.patches_each);
    const int threads = bmx_thread_count(&context->compute, tasks, COST * (double)plan->nest.count);
    return bmx_share_tasks(context, threads, tasks, TASK_BYTES / w.size, run_task, &w);
}
