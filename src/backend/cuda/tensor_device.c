/* The tensor kernels' device layer on the CUDA runtime. */
#include <pthread.h>

#include "backend/cuda/runtime.h"
#include "backend/cuda/tensor_kernels.h"

enum {
    RESERVED_SHARED = 1 << 10, /* what the driver keeps of each block's share */
    LARGEST_CLUSTER = 16,
    FIRST_WITH_CLUSTERS = 90, /* of the architectures that kernels are built for */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bmx_limits known[BMX_CUDA_MAX_DEVICES][BMX_FAMILY_COUNT];

void bmx_gpu_enter(bmx_gpu *gpu)
{
    bmx_cuda *g = (bmx_cuda *)gpu;
    gpu->status = BMX_OK;
    g->callers_context = bmx_cuda_context();
    bmx_cuda_succeeds(g, cudaSetDevice(gpu->index), "starting");
}

bmx_status bmx_gpu_leave(bmx_gpu *gpu)
{
    bmx_cuda_restore(((const bmx_cuda *)gpu)->callers_context);
    return gpu->status;
}

void bmx_gpu_wait(bmx_gpu *gpu)
{
    bmx_cuda *g = (bmx_cuda *)gpu;
    bmx_cuda_succeeds(g, cudaStreamSynchronize(g->lanes[BMX_MAIN_LANE]), "a kernel or a copy");
}

/* An array's size cannot be known, but both ends of the span must be memory of the device. */
void bmx_gpu_check_span(bmx_gpu *gpu, const void *buffer, int64_t begin, int64_t end,
                        const char *what)
{
    bmx_gpu_check(gpu, (const char *)buffer + begin, 1, what);
    bmx_gpu_check(gpu, (const char *)buffer + end - 1, 1, what);
}

/* Lets a softmax kernel have the limits' shared memory, and lowers their cluster to its largest. */
static void raise_limits(bmx_cuda *g, const void *kernel, bmx_limits *limits)
{
    const cudaLaunchConfig_t config = {.gridDim = {LARGEST_CLUSTER, 1, 1},
                                       .blockDim = {BMX_MOST_THREADS, 1, 1},
                                       .dynamicSmemBytes = limits->shared_bytes};
    int cluster = 1;
    cudaError_t code = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                            (int)limits->shared_bytes);
    if (code == cudaSuccess && limits->cluster > 1)
        code = cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
    if (code == cudaSuccess && limits->cluster > 1)
        code = cudaOccupancyMaxPotentialClusterSize(&cluster, kernel, &config);
    if (bmx_cuda_succeeds(g, code, "loading a kernel") && (size_t)cluster < limits->cluster)
        limits->cluster = cluster > 1 ? (size_t)cluster : 1;
}

/* Two blocks fit on a multiprocessor, so that one computes while the other waits for memory. */
static bmx_limits load(bmx_cuda *g, bmx_family family)
{
    int cache_bytes = 0;
    cudaDeviceGetAttribute(&cache_bytes, cudaDevAttrL2CacheSize, g->base.index);
    bmx_limits limits = {.threads = BMX_MOST_THREADS,
                         .shared_bytes = (g->card->shared_memory - RESERVED_SHARED) / 2,
                         .cluster = LARGEST_CLUSTER,
                         .cache_bytes = (size_t)cache_bytes,
                         .has_warps = true};
    for (size_t k = 0; k < bmx_kernel_count(family); k++) {
        const void *kernel = bmx_cuda_tensor_kernels[family][k];
        struct cudaFuncAttributes built = {0};
        if (!bmx_cuda_succeeds(g, cudaFuncGetAttributes(&built, kernel), "loading a kernel"))
            break;
        if (built.ptxVersion < FIRST_WITH_CLUSTERS)
            limits.cluster = 1;
        if (family != BMX_ELEMENTWISE)
            raise_limits(g, kernel, &limits);
    }
    return g->base.status == BMX_OK ? limits : (bmx_limits){0};
}

bmx_limits bmx_gpu_load(bmx_gpu *gpu, bmx_family family)
{
    bmx_limits *limits = &known[gpu->index][family];
    pthread_mutex_lock(&lock);
    if (gpu->status == BMX_OK && !limits->threads)
        *limits = load((bmx_cuda *)gpu, family);
    const bmx_limits found = *limits;
    pthread_mutex_unlock(&lock);
    return found;
}

void bmx_gpu_run(bmx_gpu *gpu, const bmx_launch *l)
{
    bmx_cuda *g = (bmx_cuda *)gpu;
    const void *arguments[] = {l->task, l->buffers, l->buffers + 1, l->buffers + 2};
    cudaLaunchAttribute cluster = {.id = cudaLaunchAttributeClusterDimension,
                                   .val.clusterDim = {(unsigned)l->cluster, 1, 1}};
    const cudaLaunchConfig_t config = {.gridDim = {(unsigned)l->blocks, 1, 1},
                                       .blockDim = {(unsigned)l->threads, 1, 1},
                                       .dynamicSmemBytes = l->shared_bytes,
                                       .stream = g->lanes[BMX_MAIN_LANE],
                                       .attrs = &cluster,
                                       .numAttrs = l->cluster > 1};
    if (gpu->status == BMX_OK)
        bmx_cuda_succeeds(g,
                          cudaLaunchKernelExC(&config,
                                              bmx_cuda_tensor_kernels[l->family][l->kernel],
                                              (void **)arguments),
                          "a launch");
}
