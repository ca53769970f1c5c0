/* The device layer on the CUDA runtime. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "backend/cuda/runtime.h"
#include "core/error.h"
#include "core/memory.h"

enum {
    MIN_CAPABILITY = 75,
    KEPT_BYTES = 1 << 30,     /* freed memory that stays in our pool for the next call */
    DEFAULT_SHARED = 48 << 10 /* a kernel has to ask for more shared memory than this */
};

/* What is found out about a device, and made for it, on first use. */
typedef struct {
    size_t memory;
    int shared_memory, multiprocessors;
    bool float64_tensors;
    cudaMemPool_t pool;
} known_device;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static known_device known[BMX_CUDA_MAX_DEVICES];

bool bmx_cuda_succeeds(bmx_cuda *g, cudaError_t code, const char *doing)
{
    if (code != cudaSuccess && g->base.status == BMX_OK)
        g->base.status =
            code == cudaErrorMemoryAllocation
                ? bmx_fail(BMX_ERR_MEMORY, "%s is out of memory for %s", g->base.name, doing)
                : bmx_fail(BMX_ERR_DEVICE, "%s failed in %s: %s", g->base.name, doing,
                           cudaGetErrorString(code));
    return g->base.status == BMX_OK;
}

/* Null if there are devices. */
static const char *why_none(int *count)
{
    const cudaError_t code = cudaGetDeviceCount(count);
    if (code == cudaSuccess)
        return NULL;
    *count = 0;
    if (code == cudaErrorInsufficientDriver)
        return "no NVIDIA driver is installed, or it is older than this build of bellmix needs";
    if (code == cudaErrorInitializationError)
        return "the driver cannot start, as happens in a child forked after CUDA was used";
    return cudaGetErrorString(code);
}

size_t bmx_gpu_count(void)
{
    int count = 0;
    return why_none(&count) ? 1 : bmx_min((size_t)count, BMX_CUDA_MAX_DEVICES);
}

static bool is_recent(const struct cudaDeviceProp *properties)
{
    return 10 * properties->major + properties->minor >= MIN_CAPABILITY;
}

void bmx_gpu_describe(size_t index, bmx_device *device)
{
    int count = 0;
    const char *why = why_none(&count);
    struct cudaDeviceProp p = {0};
    if (why) {
        snprintf(device->name, sizeof device->name, "cuda");
        snprintf(device->description, sizeof device->description, "%s", why);
        return;
    }
    device->available = cudaGetDeviceProperties(&p, (int)index) == cudaSuccess && is_recent(&p);
    snprintf(device->name, sizeof device->name, "cuda:%zu", index);
    snprintf(device->description, sizeof device->description, "%.160s, %.1f GiB, sm_%d%d%s", p.name,
             (double)p.totalGlobalMem / (1 << 30), p.major, p.minor,
             device->available ? "" : ": sm_75 or later is needed");
}

static void get_to_know(bmx_cuda *g, known_device *device)
{
    struct cudaDeviceProp properties;
    if (!bmx_cuda_succeeds(g, cudaGetDeviceProperties(&properties, g->base.index), "starting"))
        return;
    if (!is_recent(&properties)) {
        g->base.status = bmx_fail(BMX_ERR_DEVICE, "%s is older than sm_75", g->base.name);
        return;
    }
    const struct cudaMemPoolProps pool = {
        .allocType = cudaMemAllocationTypePinned,
        .location = {.type = cudaMemLocationTypeDevice, .id = g->base.index}};
    uint64_t kept = bmx_min(KEPT_BYTES, properties.totalGlobalMem / 16);
    if (!bmx_cuda_succeeds(g, cudaMemPoolCreate(&device->pool, &pool), "making a memory pool"))
        return;
    cudaMemPoolSetAttribute(device->pool, cudaMemPoolAttrReleaseThreshold, &kept);
    device->memory = properties.totalGlobalMem;
    device->shared_memory = (int)properties.sharedMemPerBlockOptin;
    /* Later cards run the code built for Hopper too, and most have very little float64. */
    device->float64_tensors = properties.major == 9;
    device->multiprocessors = properties.multiProcessorCount;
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
    const char *why = why_none(&count);
    if (why)
        return bmx_fail(BMX_ERR_DEVICE, "cannot use cuda: %s", why);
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
    *g = (bmx_cuda){.base = {.index = index, .float64 = true, .screen = &bmx_cuda_screen},
                    .callers_device = current,
                    .lanes = {queue ? queue : usual}};
    snprintf(g->base.name, sizeof g->base.name, "cuda:%d", index);
    pthread_mutex_lock(&lock);
    if (bmx_cuda_succeeds(g, cudaSetDevice(index), "starting") && !known[index].memory)
        get_to_know(g, known + index);
    pthread_mutex_unlock(&lock);
    const bmx_status status = g->base.status;
    if (status != BMX_OK) {
        bmx_gpu_close(&g->base);
        return status;
    }
    g->base.memory = known[index].memory;
    g->base.float64_tensors = known[index].float64_tensors;
    g->shared_memory = known[index].shared_memory;
    g->multiprocessors = known[index].multiprocessors;
    g->pool = known[index].pool;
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
    if (g->held > KEPT_BYTES && g->lanes[BMX_MAIN_LANE] == cudaStreamPerThread)
        cudaStreamSynchronize(cudaStreamPerThread);
    if (g->callers_device != gpu->index)
        cudaSetDevice(g->callers_device);
    free(g);
}

size_t bmx_gpu_room(bmx_gpu *gpu)
{
    bmx_cuda *g = (bmx_cuda *)gpu;
    size_t unused = 0, total = 0;
    uint64_t reserved = 0, used = 0;
    bmx_cuda_succeeds(g, cudaMemGetInfo(&unused, &total), "measuring its memory");
    cudaMemPoolGetAttribute(g->pool, cudaMemPoolAttrReservedMemCurrent, &reserved);
    cudaMemPoolGetAttribute(g->pool, cudaMemPoolAttrUsedMemCurrent, &used);
    return unused + (reserved > used ? reserved - used : 0);
}

void *bmx_gpu_alloc(bmx_gpu *gpu, size_t bytes, const char *what)
{
    bmx_cuda *g = (bmx_cuda *)gpu;
    void *buffer = NULL;
    if (gpu->status == BMX_OK)
        bmx_cuda_succeeds(
            g, cudaMallocFromPoolAsync(&buffer, bytes, g->pool, g->lanes[BMX_MAIN_LANE]), what);
    g->held += bytes;
    return gpu->status == BMX_OK ? buffer : NULL;
}

void bmx_gpu_free(bmx_gpu *gpu, void *buffer)
{
    bmx_cuda *g = (bmx_cuda *)gpu;
    /* After a failure, the main lane may not have been made to follow the last copies. */
    if (gpu->status != BMX_OK && g->lanes[BMX_COPY_LANE])
        cudaStreamSynchronize(g->lanes[BMX_COPY_LANE]);
    if (buffer)
        cudaFreeAsync(buffer, g->lanes[BMX_MAIN_LANE]);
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
                                               g->shared_memory),
                          "a launch");
    if (gpu->status == BMX_OK)
        bmx_cuda_succeeds(g,
                          cudaLaunchKernel(kernel, (dim3){(unsigned)blocks, 1, 1},
                                           (dim3){threads, 1, 1}, (void **)arguments, shared_bytes,
                                           g->lanes[BMX_MAIN_LANE]),
                          "a launch");
}

void bmx_gpu_launch(bmx_gpu *gpu, bmx_kernel kernel, bool wide, size_t blocks, const bmx_task *task,
                    const bmx_buffers *buffers)
{
    bmx_cuda_launch(gpu, (wide ? bmx_cuda_wide_kernels : bmx_cuda_narrow_kernels)[kernel], blocks,
                    BMX_THREADS, 0, task, buffers);
}
