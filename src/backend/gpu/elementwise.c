/* Launching squared differences and piecewise-linear tables. */
#include "backend/gpu/tensors.h"
#include "backend/pwl.h"
#include "core/memory.h"

static void launch(bmx_gpu *gpu, size_t kernel, size_t each, const bmx_elementwise_task *task,
                   const bmx_place places[], const void *second)
{
    bmx_gpu_run(gpu,
                &(bmx_launch){.family = BMX_ELEMENTWISE,
                              .kernel = kernel,
                              .blocks = bmx_ceil_div(task->grid.count, BMX_THREADS * each),
                              .threads = BMX_THREADS,
                              .task = task,
                              .task_size = sizeof *task,
                              .buffers = {places[BMX_OUT].memory, places[BMX_IN].memory, second}});
}

static uint32_t type_of(const bmx_difference_plan *plan)
{
    static const uint32_t sorts[] = {
        [BMX_FLOAT64] = BMX_FLOATING, [BMX_FLOAT32] = BMX_FLOATING, [BMX_FLOAT16] = BMX_FLOATING,
        [BMX_BFLOAT16] = BMX_BRAIN,   [BMX_INT8] = BMX_SIGNED,      [BMX_INT16] = BMX_SIGNED,
        [BMX_INT32] = BMX_SIGNED,     [BMX_UINT8] = BMX_UNSIGNED,   [BMX_UINT16] = BMX_UNSIGNED,
        [BMX_UINT32] = BMX_UNSIGNED};
    return BMX_TYPE((uint32_t)bmx_dtype_size(plan->dtype),
                    sorts[plan->dtype] + (plan->quantised ? BMX_QUANTISED : 0));
}

/* Whether, along the innermost loop, each operand is a line of aligned items or one element. */
static bool has_items(const bmx_nest *nest, const bmx_place places[], size_t per_item)
{
    const bmx_loop *inner = bmx_innermost(nest);
    bool fits = inner->steps[BMX_OUT] == 1 && (nest->depth == 1 || inner->n % per_item == 0);
    for (int o = 0; o < BMX_OPERANDS; o++) {
        if (inner->steps[o] == 0)
            continue;
        fits = fits && inner->steps[o] == 1 && bmx_starts_item(places[o]);
        for (const bmx_loop *loop = nest->loops; loop < inner; loop++)
            fits = fits && loop->steps[o] % (int64_t)per_item == 0;
    }
    return fits;
}

/* Takes `count` steps of `width` elements along the innermost loop, from its element `first`. */
static void run_difference(bmx_gpu *gpu, const bmx_difference_plan *plan, const bmx_place places[],
                           size_t first, size_t count, size_t width)
{
    const bmx_loop *inner = bmx_innermost(&plan->nest);
    bmx_elementwise_task task = {.type = type_of(plan)};
    bmx_loop line = {.n = count};
    for (int o = 0; o < BMX_OPERANDS; o++) {
        line.steps[o] = inner->steps[o] * (int64_t)width;
        task.origins[o] = places[o].offset / (int64_t)bmx_dtype_size(plan->dtype) +
                          inner->steps[o] * (int64_t)first;
        task.repeats[o] = inner->steps[o] == 0;
        task.values[o] = plan->values[o];
        task.scales[o] = plan->scales[o];
        task.zero_points[o] = plan->zero_points[o];
    }
    for (size_t a = plan->nest.depth; a-- > 0;) {
        bmx_loop loop = plan->nest.loops + a == inner ? line : plan->nest.loops[a];
        if (a == 0) {
            task.count = plan->nest.count / inner->n * count;
            loop.n = bmx_ceil_div(loop.n, width > 1 ? BMX_ITEMS_EACH : BMX_ELEMENTS_EACH);
            for (int o = 0; o < BMX_OPERANDS; o++)
                task.outer_steps[o] = loop.steps[o] * (int64_t)loop.n;
        }
        bmx_grid_add(&task.grid, loop);
    }
    launch(gpu, width > 1 ? bmx_kernel_difference_items : bmx_kernel_difference_elements, 1, &task,
           places, places[BMX_OTHER].memory);
}

bmx_status bmx_gpu_prepare_difference(bmx_context *c, const bmx_difference_plan *plan)
{
    bmx_gpu_enter(c->gpu);
    bmx_gpu_ready(c->gpu, BMX_ELEMENTWISE, plan->dtype, plan->nest.count);
    return bmx_gpu_leave(c->gpu);
}

bmx_status bmx_gpu_difference(bmx_context *c, const bmx_difference_plan *plan,
                              const bmx_place places[])
{
    const size_t n = bmx_innermost(&plan->nest)->n;
    const size_t per_item = BMX_ITEM / bmx_dtype_size(plan->dtype);
    const size_t items = has_items(&plan->nest, places, per_item) ? n / per_item : 0;
    bmx_gpu_enter(c->gpu);
    if (items)
        run_difference(c->gpu, plan, places, 0, items, per_item);
    if (items * per_item < n)
        run_difference(c->gpu, plan, places, items * per_item, n - items * per_item, 1);
    return bmx_gpu_leave(c->gpu);
}

bmx_status bmx_gpu_prepare_pwl(bmx_context *c)
{
    bmx_gpu_enter(c->gpu);
    bmx_gpu_load(c->gpu, BMX_ELEMENTWISE);
    return bmx_gpu_leave(c->gpu);
}

bmx_status bmx_gpu_pwl(bmx_context *c, const bmx_pwl *table, const void *segments, size_t n,
                       const bmx_place places[])
{
    _Static_assert(BMX_SEGMENTS == BMX_MAX_SEGMENTS, "the kernel holds the whole table");
    const bmx_elementwise_task task = {
        .grid.count = n,
        .origins = {places[BMX_OUT].offset / (int64_t)sizeof(int16_t),
                    places[BMX_IN].offset / (int64_t)sizeof(int32_t)},
        .search_depth = (uint32_t)table->depth};
    bmx_gpu_enter(c->gpu);
    launch(c->gpu, bmx_kernel_look_up, BMX_LOOK_UPS_EACH, &task, places, segments);
    return bmx_gpu_leave(c->gpu);
}
