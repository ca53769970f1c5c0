/* The tensor kernels' device layer on OpenCL 1.2. */
#include <inttypes.h>

#include "backend/opencl/runtime.h"
#include "core/error.h"
#include "core/memory.h"

enum {
    MAX_LOCAL = 48 << 10,
    RESERVED_LOCAL = 1 << 10, /* some drivers keep kernel arguments there */
};

static const char *const softmax_names[] = {BMX_SOFTMAX_KERNELS(KERNEL_NAME)};
static const char *const elementwise_names[] = {BMX_ELEMENTWISE_KERNELS(KERNEL_NAME)};

static cl_kernel kernel_of(bmx_opencl *g, bmx_family family, size_t kernel)
{
    return bmx_opencl_kernel(
        g, BMX_TENSOR_PROGRAMS + family, kernel,
        (family == BMX_ELEMENTWISE ? elementwise_names : softmax_names)[kernel]);
}

void bmx_gpu_enter(bmx_gpu *gpu)
{
    gpu->status = bmx_opencl_check_process();
    ((bmx_opencl *)gpu)->is_inherited = gpu->status != BMX_OK;
}

bmx_status bmx_gpu_leave(bmx_gpu *gpu)
{
    return gpu->status;
}

void bmx_gpu_wait(bmx_gpu *gpu)
{
    bmx_opencl *g = (bmx_opencl *)gpu;
    if (g->lanes[BMX_MAIN_LANE] && !g->is_inherited)
        bmx_opencl_succeeds(g, clFinish(g->lanes[BMX_MAIN_LANE]), "a kernel or a copy");
}

void bmx_gpu_check_span(bmx_gpu *gpu, const void *buffer, int64_t begin, int64_t end,
                        const char *what)
{
    if (!((const bmx_opencl *)gpu)->has_callers_queue)
        gpu->status = bmx_fail(BMX_ERR_ARGUMENT,
                               "%s is in a cl_mem, which needs the caller's OpenCL queue", what);
    else if (begin < 0)
        gpu->status = bmx_fail(BMX_ERR_ARGUMENT, "%s starts %" PRId64 " bytes before its cl_mem",
                               what, -begin);
    bmx_gpu_check(gpu, buffer, (size_t)end, what);
}

bmx_limits bmx_gpu_load(bmx_gpu *gpu, bmx_family family)
{
    bmx_opencl *g = (bmx_opencl *)gpu;
    cl_ulong local = 0;
    if (kernel_of(g, family, 0))
        bmx_opencl_succeeds(
            g, clGetDeviceInfo(g->device, CL_DEVICE_LOCAL_MEM_SIZE, sizeof local, &local, NULL),
            "the size of local memory");
    return (bmx_limits){.threads = BMX_THREADS,
                        .shared_bytes = bmx_min(local, MAX_LOCAL) - RESERVED_LOCAL,
                        .cluster = 1};
}

void bmx_gpu_run(bmx_gpu *gpu, const bmx_launch *l)
{
    bmx_opencl *g = (bmx_opencl *)gpu;
    const bmx_argument arguments[] = {{l->task_size, l->task},
                                      {sizeof(cl_mem), l->buffers},
                                      {sizeof(cl_mem), l->buffers + 1},
                                      {sizeof(cl_mem), l->buffers + 2},
                                      {l->shared_bytes, NULL}};
    /* Only softmax has the last, its tile. */
    const size_t count = sizeof arguments / sizeof *arguments - (l->family == BMX_ELEMENTWISE);
    bmx_opencl_enqueue(g, kernel_of(g, l->family, l->kernel), arguments, count, l->blocks,
                       l->threads, "a tensor kernel");
}
