/* The device layer on the CUDA runtime. */
#include <stdio.h>
#include <stdlib.h>

#include "backend/cuda/runtime.h"
#include "core/error.h"
#include "core/memory.h"

enum { DEFAULT_SHARED = 48 << 10 }; /* a kernel has to ask for more shared memory than this */

static const bmx_screen *const screens[] = {&bmx_cuda_screen, &bmx_cuda_tied_screen,
                                            &bmx_cuda_wide_screen, &bmx_cuda_matrix_screen, NULL};

bool bmx_cuda_succeeds(bmx_cuda *g, cudaError_t code, const char *doing)
{
    if (code != cudaSuccess && g->base.status == BMX_OK)
        g->base.status =
            code == cudaErrorMemoryAllocation
                ? bmx_fail(BMX_ERR_MEMORY, "%s is out of memory for %s", g->base.name, doing)
                : bmx_fail(BMX_ERR_DEVICE, "%s failed in %s: %s", g->base.name, doing,
                           bmx_cuda_explain(code));
    return g->base.status == BMX_OK;
}

/* The device that holds the memory, or -1. */
static int device_of(const void *memory)
{
    struct cudaPointerAttributes found = {0};
    cudaPointerGetAttributes(&found, memory);
    return found.type == cudaMemoryTypeDevice || found.type == cudaMemoryTypeManaged ? found.device
                                                                                     : -1;
}

bmx_status bmx_gpu_open(int index, void *queue, const void *memory, bmx_gpu **gpu)
{
    int count = 0, current = 0;
    const char *why = bmx_cuda_why_none(&count);
    if (why)
        return bmx_fail(BMX_ERR_DEVICE, "cannot use cuda: %s", why);
    void *context = bmx_cuda_context();
    if (context)
        cudaGetDevice(&current);
    index = index < 0 && memory ? device_of(memory) : index;
    index = index < 0 ? current : index;
    if (index >= count || index >= BMX_CUDA_MAX_DEVICES)
        return bmx_fail(BMX_ERR_DEVICE, "there is no device \"cuda:%d\"; the last is cuda:%d",
                        index, count - 1);
    bmx_cuda *g = bmx_alloc(1, sizeof *g);
    if (!g)
        return bmx_fail_memory("a device");
    /* Work on the caller's memory has to follow what the caller put in the default stream. */
    cudaStream_t usual = memory ? cudaStreamLegacy : cudaStreamPerThread;
    *g = (bmx_cuda){.base = {.index = index, .has_float64 = true, .screens = screens},
                    .callers_context = context,
                    .lanes = {queue ? queue : usual}};
    snprintf(g->base.name, sizeof g->base.name, "cuda:%d", index);
    if (bmx_cuda_succeeds(g, cudaSetDevice(index), "starting"))
        bmx_cuda_find_card(g);
    const bmx_status status = g->base.status;
    if (status != BMX_OK) {
        bmx_gpu_close(&g->base);
        return status;
    }
    g->base.memory = g->card->memory;
    g->base.float64_tensor_cores = g->card->float64_tensor_cores;
    *gpu = &g->base;
    return BMX_OK;
}

static void return_area(bmx_cuda *g)
{
    if (g->area)
        bmx_pinned_return(g->area);
    g->area = NULL;
}

void bmx_gpu_close(bmx_gpu *gpu)
{
    bmx_cuda *g = (bmx_cuda *)gpu;
    return_area(g);
    bmx_pinned_trim();
    if (g->mark)
        cudaEventDestroy(g->mark);
    if (g->lanes[BMX_COPY_LANE])
        cudaStreamDestroy(g->lanes[BMX_COPY_LANE]);
    /* The pool gives back what it does not keep only when a stream is waited for. */
    if (g->card && g->taken > g->card->kept && g->lanes[BMX_MAIN_LANE] == cudaStreamPerThread)
        cudaStreamSynchronize(cudaStreamPerThread);
    bmx_cuda_restore(g->callers_context);
    free(g);
}

size_t bmx_gpu_room(bmx_gpu *gpu)
{
    bmx_cuda *g = (bmx_cuda *)gpu;
    size_t unused = 0, total = 0;
    uint64_t reserved = 0, used = 0;
    bmx_cuda_succeeds(g, cudaMemGetInfo(&unused, &total), "measuring its memory");
    if (!g->card->pool)
        return unused;
    cudaMemPoolGetAttribute(g->card->pool, cudaMemPoolAttrReservedMemCurrent, &reserved);
    cudaMemPoolGetAttribute(g->card->pool, cudaMemPoolAttrUsedMemCurrent, &used);
    return unused + (reserved > used ? reserved - used : 0);
}

void *bmx_gpu_alloc(bmx_gpu *gpu, size_t bytes, const char *what)
{
    bmx_cuda *g = (bmx_cuda *)gpu;
    void *buffer = NULL;
    if (gpu->status == BMX_OK)
        bmx_cuda_succeeds(g,
                          g->card->pool ? cudaMallocFromPoolAsync(&buffer, bytes, g->card->pool,
                                                                  g->lanes[BMX_MAIN_LANE])
                                        : cudaMalloc(&buffer, bytes),
                          what);
    g->taken += bytes;
    return gpu->status == BMX_OK ? buffer : NULL;
}

void bmx_gpu_free(bmx_gpu *gpu, void *buffer)
{
    bmx_cuda *g = (bmx_cuda *)gpu;
    /* After a failure, the main lane may not have been made to follow the last copies. */
    if (gpu->status != BMX_OK && g->lanes[BMX_COPY_LANE])
        cudaStreamSynchronize(g->lanes[BMX_COPY_LANE]);
    if (buffer && g->card->pool)
        cudaFreeAsync(buffer, g->lanes[BMX_MAIN_LANE]);
    else if (buffer)
        cudaFree(buffer); /* which waits for the device */
}

void bmx_gpu_check(bmx_gpu *gpu, const void *buffer, size_t bytes, const char *what)
{
    (void)bytes;
    if (gpu->status == BMX_OK && device_of(buffer) != gpu->index)
        gpu->status =
            bmx_fail(BMX_ERR_ARGUMENT, "the pointer to %s is not memory of %s", what, gpu->name);
}

bool bmx_gpu_is_aligned(const void *buffer)
{
    return (uintptr_t)buffer % 16 == 0;
}

void *bmx_gpu_stage(bmx_gpu *gpu, size_t bytes)
{
    bmx_cuda *g = (bmx_cuda *)gpu;
    return_area(g);
    if (gpu->status == BMX_OK)
        bmx_cuda_succeeds(g, bmx_pinned_take(gpu->index, bytes, &g->area),
                          "page-locked host memory");
    return gpu->status == BMX_OK ? g->area->memory : NULL;
}

void bmx_gpu_send(bmx_gpu *gpu, bmx_lane lane, void *buffer, size_t offset, size_t bytes)
{
    bmx_cuda *g = (bmx_cuda *)gpu;
    if (gpu->status == BMX_OK &&
        bmx_cuda_succeeds(g,
                          cudaMemcpyAsync((char *)buffer + offset, g->area->memory, bytes,
                                          cudaMemcpyHostToDevice, g->lanes[lane]),
                          "a copy to the device"))
        bmx_cuda_succeeds(g, cudaEventRecord(g->area->sent, g->lanes[lane]),
                          "a copy to the device");
}

const void *bmx_gpu_fetch(bmx_gpu *gpu, const void *buffer, size_t offset, size_t bytes)
{
    bmx_cuda *g = (bmx_cuda *)gpu;
    void *memory = bmx_gpu_stage(gpu, bytes);
    if (memory &&
        bmx_cuda_succeeds(g,
                          cudaMemcpyAsync(memory, (const char *)buffer + offset, bytes,
                                          cudaMemcpyDeviceToHost, g->lanes[BMX_MAIN_LANE]),
                          "a copy from the device"))
        bmx_cuda_succeeds(g, cudaStreamSynchronize(g->lanes[BMX_MAIN_LANE]), "a kernel or a copy");
    return gpu->status == BMX_OK ? memory : NULL;
}

void bmx_gpu_copy(bmx_gpu *gpu, void *to, size_t to_offset, const void *from, size_t from_offset,
                  size_t bytes)
{
    bmx_cuda *g = (bmx_cuda *)gpu;
    if (gpu->status == BMX_OK)
        bmx_cuda_succeeds(g,
                          cudaMemcpyAsync((char *)to + to_offset, (const char *)from + from_offset,
                                          bytes, cudaMemcpyDeviceToDevice, g->lanes[BMX_MAIN_LANE]),
                          "a copy on the device");
}

void bmx_gpu_follow(bmx_gpu *gpu, bmx_lane lane)
{
    bmx_cuda *g = (bmx_cuda *)gpu;
    const char *doing = "ordering two streams";
    if (gpu->status == BMX_OK && !g->mark) {
        bmx_cuda_succeeds(
            g, cudaStreamCreateWithFlags(g->lanes + BMX_COPY_LANE, cudaStreamNonBlocking), doing);
        bmx_cuda_succeeds(g, cudaEventCreateWithFlags(&g->mark, cudaEventDisableTiming), doing);
    }
    cudaStream_t leader = g->lanes[lane == BMX_MAIN_LANE ? BMX_COPY_LANE : BMX_MAIN_LANE];
    if (gpu->status == BMX_OK && bmx_cuda_succeeds(g, cudaEventRecord(g->mark, leader), doing))
        bmx_cuda_succeeds(g, cudaStreamWaitEvent(g->lanes[lane], g->mark, 0), doing);
}

void bmx_cuda_launch(bmx_gpu *gpu, const void *kernel, size_t blocks, unsigned threads,
                     size_t shared_bytes, const bmx_task *task, const bmx_buffers *buffers)
{
    bmx_cuda *g = (bmx_cuda *)gpu;
    const void *arguments[] = {task, &buffers->work, &buffers->rows, &buffers->weights,
                               &buffers->out};
    /* The limit belongs to the kernel, so a lower one could fail another thread's launch. */
    if (gpu->status == BMX_OK && shared_bytes >= DEFAULT_SHARED)
        bmx_cuda_succeeds(g,
                          cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                               (int)g->card->shared_memory),
                          "a launch");
    if (gpu->status == BMX_OK)
        bmx_cuda_succeeds(g,
                          cudaLaunchKernel(kernel, (dim3){(unsigned)blocks, 1, 1},
                                           (dim3){threads, 1, 1}, (void **)arguments, shared_bytes,
                                           g->lanes[BMX_MAIN_LANE]),
                          "a launch");
}

void bmx_gpu_launch(bmx_gpu *gpu, bmx_kernel kernel, bool float64, size_t blocks,
                    const bmx_task *task, const bmx_buffers *buffers)
{
    bmx_cuda_launch(gpu, (float64 ? bmx_cuda_float64_kernels : bmx_cuda_float32_kernels)[kernel],
                    blocks, BMX_THREADS, 0, task, buffers);
}
