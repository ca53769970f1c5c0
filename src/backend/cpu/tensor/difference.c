/* Running a squared difference. The two innermost loops are cut into patches; an operand that is
 * not adjacent along a patch's lines passes through a buffer. */
#include <stdlib.h>

#include "backend/cpu/tensor/context.h"
#include "core/threads.h"

enum {
    BUFFER_BYTES = 8192,
    TASK_BYTES = 1 << 17,
    STREAMED_LINE_BYTES = 4096, /* unless lines are aligned */
    STREAMED_OUTPUT_BYTES = 24 << 20,
    SQUARE_LINE = 64, /* elements, where an operand runs the other way */
    COST = 8          /* of an element, for bmx_thread_count() */
};

typedef struct {
    bmx_difference_plan plan;
    bmx_place places[BMX_OPERANDS];
    bmx_difference_fn *kernel;
    size_t size;
    bmx_loop down, along; /* the two innermost loops */
    size_t lines, length; /* of a full patch */
    bool joined;          /* lines are shorter than the kernel takes, so a patch is made one line */
    bool streams;         /* the output is too large for the caches, and is not also read */
    bmx_nest patches;
    size_t patches_each; /* in a task */
} work;

typedef struct {
    _Alignas(64) char values[BUFFER_BYTES];
    const char *source; /* what it holds a copy of, if it is an input's */
    size_t lines, length;
} buffer;

/* Whether the kernel can take the operand's lines where they lie. */
static bool stays(const work *w, int operand)
{
    const int64_t step = w->along.steps[operand];
    return w->joined
               ? step == 1 && (w->down.n == 1 || w->down.steps[operand] == (int64_t)w->along.n)
               : step == 1 || (step == 0 && operand == BMX_OTHER);
}

static void run_patch(const work *w, const int64_t offsets[], size_t lines, size_t length,
                      buffer buffers[])
{
    bmx_patch patch = {.lines = lines, .length = length};
    bmx_grid own[BMX_OPERANDS];
    for (int o = 0; o < BMX_OPERANDS; o++) {
        buffer *b = &buffers[o];
        own[o] = (bmx_grid){bmx_address(w->places[o], offsets[o], w->size), w->down.steps[o],
                            w->along.steps[o]};
        patch.grids[o] = stays(w, o) ? own[o] : (bmx_grid){b->values, (int64_t)length, 1};
        if (stays(w, o) || o == BMX_OUT ||
            (b->source == own[o].start && b->lines == lines && b->length == length))
            continue;
        bmx_copy_grid(w->size, patch.grids[o], own[o], lines, length);
        b->source = own[o].start;
        b->lines = lines;
        b->length = length;
    }
    const size_t bytes = length * w->size;
    const bool aligned =
        ((uintptr_t)own[BMX_OUT].start | bytes | (size_t)own[BMX_OUT].pitch * w->size) %
            BMX_CACHE_LINE ==
        0;
    if (w->joined) {
        patch.length *= lines;
        patch.lines = 1;
    }
    patch.streams = w->streams && stays(w, BMX_OUT) &&
                    (aligned || patch.length * w->size >= STREAMED_LINE_BYTES);
    w->kernel(&w->plan, &patch);
    if (!stays(w, BMX_OUT))
        bmx_copy_grid(w->size, own[BMX_OUT], patch.grids[BMX_OUT], lines, length);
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
    if (w->streams)
        atomic_thread_fence(memory_order_seq_cst);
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
    const bmx_nest *nest = &w->plan.nest;
    w->along = *bmx_innermost(nest);
    w->down = nest->depth > 1 ? nest->loops[nest->depth - 2] : (bmx_loop){.n = 1};
    w->joined = w->along.n * w->size < BMX_CACHE_LINE;
    bool buffered = false, crosses = false;
    for (int o = 0; o < BMX_OPERANDS; o++) {
        buffered |= !stays(w, o);
        crosses |= w->down.steps[o] && llabs(w->down.steps[o]) < llabs(w->along.steps[o]);
    }
    const size_t room = (buffered ? BUFFER_BYTES : TASK_BYTES) / w->size;
    w->length = bmx_min(w->along.n, crosses ? SQUARE_LINE : room);
    w->lines = bmx_min(w->down.n, room / w->length);
    w->patches = *nest;
    w->patches.depth = bmx_max(nest->depth, 2);
    bmx_loop *inner = &w->patches.loops[w->patches.depth - 2];
    inner[0] = in_strides(w->down, w->lines);
    inner[1] = in_strides(w->along, w->length);
    w->patches.count = nest->count / (w->down.n * w->along.n) * inner[0].n * inner[1].n;
    w->patches_each = TASK_BYTES / (w->lines * w->length * w->size);
}

/* The inputs can change places, and only the second may be constant along a line. */
static void order_inputs(work *w, const bmx_difference_plan *plan, const bmx_place places[])
{
    const bool swaps = bmx_innermost(&plan->nest)->steps[BMX_IN] == 0;
    w->plan = *plan;
    for (int o = 0; o < BMX_OPERANDS; o++) {
        const int from = swaps && o != BMX_OUT ? BMX_IN + BMX_OTHER - o : o;
        w->places[o] = places[from];
        w->plan.scales[o] = plan->scales[from];
        w->plan.zero_points[o] = plan->zero_points[from];
        for (size_t level = 0; level < plan->nest.depth; level++)
            w->plan.nest.loops[level].steps[o] = plan->nest.loops[level].steps[from];
    }
}

bmx_status bmx_cpu_difference(bmx_context *context, const bmx_difference_plan *plan,
                              const bmx_place places[])
{
    const bmx_tensor_kernels *kernels = bmx_tensor_kernels_for(context, plan->dtype);
    work w = {.kernel = kernels ? kernels->difference : bmx_reference_difference,
              .size = bmx_dtype_size(plan->dtype)};
    const char *out = bmx_address(places[BMX_OUT], 0, 1);
    w.streams = plan->nest.count * w.size >= STREAMED_OUTPUT_BYTES &&
                out != bmx_address(places[BMX_IN], 0, 1) &&
                out != bmx_address(places[BMX_OTHER], 0, 1);
    order_inputs(&w, plan, places);
    cut_into_patches(&w);
    const size_t tasks = bmx_ceil_div(w.patches.count, w.patches_each);
    const int threads = bmx_thread_count(&context->compute, tasks, COST * (double)plan->nest.count);
    return bmx_share_tasks(context, threads, tasks, TASK_BYTES / w.size, run_task, &w);
}
