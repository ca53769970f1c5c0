/* A context's memory and copies, and what the tensor operations share. */
#include "backend/gpu/tensors.h"

#include <stdlib.h>

#include "backend/gpu/copies.h"
#include "core/error.h"
#include "core/memory.h"

_Static_assert(BMX_MOST_LOOPS == BMX_MAX_RANK && BMX_TO == (int)BMX_OUT &&
                   BMX_FROM == (int)BMX_IN && BMX_SECOND == (int)BMX_OTHER,
               "tasks and plans agree");

/* A launch has under 2^31 blocks, and each has at least half of its threads on an element. */
static const uint64_t MAX_ELEMENTS = (uint64_t)BMX_THREADS << 30;

bmx_limits bmx_gpu_ready(bmx_gpu *gpu, bmx_family family, bmx_dtype dtype, size_t count)
{
    if (dtype == BMX_FLOAT64 && !gpu->has_float64)
        gpu->status =
            bmx_fail(BMX_ERR_DEVICE, "%s has no float64, which float64 tensors need", gpu->name);
    else if (count >= MAX_ELEMENTS)
        gpu->status =
            bmx_fail(BMX_ERR_LIMIT, "%s takes fewer than 2^37 elements, not %zu", gpu->name, count);
    return bmx_gpu_load(gpu, family);
}

void bmx_grid_add(bmx_grid *grid, bmx_loop loop)
{
    const uint32_t a = grid->depth++, shift = bits_for(loop.n);
    grid->count = (a ? grid->count : 1) * loop.n;
    grid->lengths[a] = loop.n;
    grid->shifts[a] = shift;
    grid->inverses[a] = (uint64_t)(((__uint128_t)((1ull << shift) - loop.n) << 64) / loop.n) + 1;
    for (int operand = 0; operand < BMX_OPERANDS; operand++)
        grid->steps[operand][a] = loop.steps[operand];
}

static bmx_status open_context(int index, const bmx_compute *compute, const void *memory,
                               bmx_context **context)
{
    bmx_context *c = bmx_alloc(1, sizeof *c);
    if (!c)
        return bmx_fail_memory("a device");
    c->compute = compute;
    const bmx_status status = bmx_gpu_open(index, compute->queue, memory, &c->gpu);
    if (status != BMX_OK) {
        free(c);
        return status;
    }
    *context = c;
    return bmx_gpu_leave(c->gpu);
}

static void close_context(bmx_context *c)
{
    bmx_gpu_enter(c->gpu);
    bmx_gpu_close(c->gpu);
    free(c);
}

static bmx_status wait_for_work(bmx_context *c)
{
    bmx_gpu_enter(c->gpu);
    bmx_gpu_wait(c->gpu);
    return bmx_gpu_leave(c->gpu);
}

static bmx_status allocate(bmx_context *c, size_t bytes, const char *what, void **memory)
{
    bmx_gpu_enter(c->gpu);
    *memory = bmx_gpu_alloc(c->gpu, bytes, what);
    return bmx_gpu_leave(c->gpu);
}

static void release(bmx_context *c, void *memory)
{
    bmx_gpu_enter(c->gpu);
    bmx_gpu_free(c->gpu, memory);
    bmx_gpu_leave(c->gpu);
}

static bmx_status check(bmx_context *c, const void *memory, int64_t begin, int64_t end,
                        const char *what)
{
    bmx_gpu_enter(c->gpu);
    bmx_gpu_check_span(c->gpu, memory, begin, end, what);
    return bmx_gpu_leave(c->gpu);
}

static bmx_status upload(bmx_context *c, void *to, const void *from, size_t bytes)
{
    bmx_gpu_enter(c->gpu);
    bmx_gpu_upload(c->gpu, c->compute, to, 0, from, bytes);
    return bmx_gpu_leave(c->gpu);
}

static bmx_status download(bmx_context *c, void *to, const void *from, size_t bytes)
{
    bmx_gpu_enter(c->gpu);
    bmx_gpu_download(c->gpu, c->compute, to, from, 0, bytes);
    return bmx_gpu_leave(c->gpu);
}

const bmx_tensor_ops bmx_gpu_tensors = {.open = open_context,
                                        .close = close_context,
                                        .wait = wait_for_work,
                                        .alloc = allocate,
                                        .free = release,
                                        .check = check,
                                        .upload = upload,
                                        .download = download,
                                        .prepare_softmax = bmx_gpu_prepare_softmax,
                                        .softmax = bmx_gpu_softmax,
                                        .prepare_difference = bmx_gpu_prepare_difference,
                                        .difference = bmx_gpu_difference,
                                        .prepare_pwl = bmx_gpu_prepare_pwl,
                                        .pwl = bmx_gpu_pwl,
                                        .open_scorer = bmx_gpu_open_scorer,
                                        .score = bmx_gpu_score,
                                        .close_scorer = bmx_gpu_close_scorer};
