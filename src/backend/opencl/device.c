/* The device layer on OpenCL 1.2. */
#include <stdio.h>
#include <stdlib.h>

#include "backend/opencl/platform.h"
#include "core/error.h"
#include "core/memory.h"

/* Host memory that a copy may still be reading. */
typedef struct {
    void *memory;
    size_t size;
    cl_event sent;
} staging;

enum { STAGINGS = 2 };

typedef struct {
    bmx_gpu base;
    cl_device_id device;
    cl_context context;
    cl_command_queue lanes[2];
    cl_program programs[2];
    cl_kernel kernels[2][BMX_KERNEL_COUNT];
    staging stagings[STAGINGS];
    size_t turn;
} opencl_gpu;

#define KERNEL_NAME(name) #name,
static const char *const kernel_names[] = {BMX_KERNELS(KERNEL_NAME)};

static bool succeeds(opencl_gpu *g, cl_int code, const char *doing)
{
    if (code != CL_SUCCESS && g->base.status == BMX_OK)
        g->base.status = bmx_opencl_fail(code, doing);
    return g->base.status == BMX_OK;
}

static bmx_status adopt_queue(opencl_gpu *g, int index, cl_command_queue queue)
{
    cl_command_queue_properties properties = 0;
    if (clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL))
        return bmx_fail(BMX_ERR_ARGUMENT, "the queue is not a cl_command_queue");
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        return bmx_fail(BMX_ERR_ARGUMENT, "the OpenCL queue must run its commands in order");
    clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &g->device, NULL);
    clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &g->context, NULL);
    g->base.index = bmx_opencl_index(g->device);
    if (index >= 0 && index != g->base.index)
        return bmx_fail(BMX_ERR_ARGUMENT, "the queue is not on opencl:%d", index);
    clRetainCommandQueue(g->lanes[BMX_MAIN_LANE] = queue);
    return BMX_OK;
}

bmx_status bmx_gpu_open(int index, void *queue, const void *memory, bmx_gpu **gpu)
{
    if (memory && !queue)
        return bmx_fail(BMX_ERR_ARGUMENT, "rows in a cl_mem need the caller's OpenCL queue");
    opencl_gpu *g = bmx_alloc_zero(1, sizeof *g);
    if (!g)
        return bmx_fail_memory("a device");
    g->base.index = index < 0 ? 0 : index;
    const bmx_status status =
        queue ? adopt_queue(g, index, queue)
              : bmx_opencl_device((size_t)g->base.index, &g->device, &g->context);
    if (status != BMX_OK) {
        free(g);
        return status;
    }
    cl_ulong size = 0;
    clGetDeviceInfo(g->device, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof size, &size, NULL);
    g->base.memory = size;
    g->base.float64 = bmx_opencl_has_float64(g->device);
    snprintf(g->base.name, sizeof g->base.name, "opencl:%d", g->base.index);
    *gpu = &g->base;
    return BMX_OK;
}

/* Null on failure. */
static cl_command_queue lane_of(opencl_gpu *g, bmx_lane lane)
{
    cl_int code = CL_SUCCESS;
    if (g->base.status == BMX_OK && !g->lanes[lane])
        g->lanes[lane] = clCreateCommandQueue(g->context, g->device, 0, &code);
    return succeeds(g, code, "a queue") ? g->lanes[lane] : NULL;
}

static void CL_CALLBACK free_when_sent(cl_event event, cl_int state, void *memory)
{
    (void)event;
    (void)state;
    free(memory);
}

static void abandon(staging *s)
{
    if (s->sent) {
        clSetEventCallback(s->sent, CL_COMPLETE, free_when_sent, s->memory);
        clReleaseEvent(s->sent);
    } else {
        free(s->memory);
    }
    *s = (staging){0};
}

void bmx_gpu_close(bmx_gpu *gpu)
{
    opencl_gpu *g = (opencl_gpu *)gpu;
    for (size_t i = 0; i < STAGINGS; i++)
        abandon(g->stagings + i);
    for (size_t i = 0; i < 2; i++) {
        for (size_t kernel = 0; kernel < BMX_KERNEL_COUNT; kernel++)
            if (g->kernels[i][kernel])
                clReleaseKernel(g->kernels[i][kernel]);
        if (g->programs[i])
            clReleaseProgram(g->programs[i]);
        if (g->lanes[i])
            clReleaseCommandQueue(g->lanes[i]);
    }
    free(g);
}

/* OpenCL cannot say what is free. */
size_t bmx_gpu_room(bmx_gpu *gpu)
{
    cl_ulong largest = 0;
    clGetDeviceInfo(((opencl_gpu *)gpu)->device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof largest,
                    &largest, NULL);
    return bmx_min(largest, gpu->memory / 4 * 3);
}

void *bmx_gpu_alloc(bmx_gpu *gpu, size_t bytes, const char *what)
{
    opencl_gpu *g = (opencl_gpu *)gpu;
    if (gpu->status != BMX_OK)
        return NULL;
    cl_int code = CL_SUCCESS;
    cl_mem buffer = clCreateBuffer(g->context, CL_MEM_READ_WRITE, bytes, NULL, &code);
    succeeds(g, code, what);
    return buffer;
}

void bmx_gpu_free(bmx_gpu *gpu, void *buffer)
{
    (void)gpu;
    if (buffer)
        clReleaseMemObject(buffer);
}

void bmx_gpu_check(bmx_gpu *gpu, const void *buffer, size_t bytes, const char *what)
{
    if (gpu->status != BMX_OK)
        return;
    cl_context context = NULL;
    size_t size = 0;
    clGetMemObjectInfo((cl_mem)buffer, CL_MEM_CONTEXT, sizeof(cl_context), &context, NULL);
    clGetMemObjectInfo((cl_mem)buffer, CL_MEM_SIZE, sizeof size, &size, NULL);
    if (context != ((opencl_gpu *)gpu)->context)
        gpu->status =
            bmx_fail(BMX_ERR_ARGUMENT, "the cl_mem of %s is not in the queue's context", what);
    else if (size < bytes)
        gpu->status = bmx_fail(BMX_ERR_ARGUMENT, "the cl_mem of %s has %zu bytes, but needs %zu",
                               what, size, bytes);
}

bool bmx_gpu_is_aligned(const void *buffer)
{
    void *host = NULL;
    clGetMemObjectInfo((cl_mem)buffer, CL_MEM_HOST_PTR, sizeof host, &host, NULL);
    return (uintptr_t)host % sizeof(cl_double4) == 0;
}

/* One area is filled while the other is sent. A call's first two never wait. */
void *bmx_gpu_stage(bmx_gpu *gpu, size_t bytes)
{
    opencl_gpu *g = (opencl_gpu *)gpu;
    staging *s = g->stagings + ++g->turn % STAGINGS;
    if (gpu->status != BMX_OK || (s->sent && !succeeds(g, clWaitForEvents(1, &s->sent), "a copy")))
        return NULL;
    if (s->sent)
        clReleaseEvent(s->sent);
    s->sent = NULL;
    if (s->size < bytes) {
        free(s->memory);
        s->memory = bmx_alloc(bytes, 1);
        s->size = s->memory ? bytes : 0;
    }
    if (!s->memory)
        gpu->status = bmx_fail_memory("a copy to or from the device");
    return s->memory;
}

void bmx_gpu_send(bmx_gpu *gpu, bmx_lane lane, void *buffer, size_t offset, size_t bytes)
{
    opencl_gpu *g = (opencl_gpu *)gpu;
    staging *s = g->stagings + g->turn % STAGINGS;
    cl_command_queue queue = lane_of(g, lane);
    if (queue && succeeds(g,
                          clEnqueueWriteBuffer(queue, buffer, CL_FALSE, offset, bytes, s->memory, 0,
                                               NULL, &s->sent),
                          "a copy to the device"))
        clFlush(queue);
}

const void *bmx_gpu_fetch(bmx_gpu *gpu, const void *buffer, size_t offset, size_t bytes)
{
    opencl_gpu *g = (opencl_gpu *)gpu;
    void *memory = bmx_gpu_stage(gpu, bytes);
    cl_command_queue queue = lane_of(g, BMX_MAIN_LANE);
    if (queue)
        succeeds(g,
                 clEnqueueReadBuffer(queue, (cl_mem)buffer, CL_TRUE, offset, bytes, memory, 0, NULL,
                                     NULL),
                 "a copy from the device");
    return gpu->status == BMX_OK ? memory : NULL;
}

void bmx_gpu_copy(bmx_gpu *gpu, void *to, size_t to_offset, const void *from, size_t from_offset,
                  size_t bytes)
{
    opencl_gpu *g = (opencl_gpu *)gpu;
    cl_command_queue queue = lane_of(g, BMX_MAIN_LANE);
    if (queue)
        succeeds(g,
                 clEnqueueCopyBuffer(queue, (cl_mem)from, to, from_offset, to_offset, bytes, 0,
                                     NULL, NULL),
                 "a copy on the device");
}

void bmx_gpu_follow(bmx_gpu *gpu, bmx_lane lane)
{
    opencl_gpu *g = (opencl_gpu *)gpu;
    cl_command_queue leader = lane_of(g, lane == BMX_MAIN_LANE ? BMX_COPY_LANE : BMX_MAIN_LANE);
    cl_command_queue follower = lane_of(g, lane);
    cl_event mark = NULL;
    if (!follower || !succeeds(g, clEnqueueMarkerWithWaitList(leader, 0, NULL, &mark), "a marker"))
        return;
    clFlush(leader);
    succeeds(g, clEnqueueBarrierWithWaitList(follower, 1, &mark, NULL), "a barrier");
    clReleaseEvent(mark);
}

/* Null on failure. A kernel holds its arguments, so each open device has its own. */
static cl_kernel kernel_of(opencl_gpu *g, bmx_kernel kernel, bool wide)
{
    cl_int code = CL_SUCCESS;
    if (g->base.status == BMX_OK && !g->programs[wide])
        g->base.status =
            bmx_opencl_program(g->context, g->device, wide, g->base.float64, g->programs + wide);
    if (g->base.status == BMX_OK && !g->kernels[wide][kernel])
        g->kernels[wide][kernel] = clCreateKernel(g->programs[wide], kernel_names[kernel], &code);
    return succeeds(g, code, kernel_names[kernel]) ? g->kernels[wide][kernel] : NULL;
}

void bmx_gpu_launch(bmx_gpu *gpu, bmx_kernel kernel, bool wide, size_t blocks, const bmx_task *task,
                    const bmx_buffers *buffers)
{
    opencl_gpu *g = (opencl_gpu *)gpu;
    cl_command_queue queue = lane_of(g, BMX_MAIN_LANE);
    cl_kernel function = kernel_of(g, kernel, wide);
    if (!function)
        return;
    const void *memories[] = {buffers->work, buffers->rows, buffers->weights, buffers->out};
    const size_t local = BMX_THREADS, global = blocks * local;
    cl_int code = clSetKernelArg(function, 0, sizeof *task, task);
    for (cl_uint i = 0; code == CL_SUCCESS && i < sizeof memories / sizeof *memories; i++)
        code = clSetKernelArg(function, 1 + i, sizeof(cl_mem), memories + i);
    if (code == CL_SUCCESS)
        code = clEnqueueNDRangeKernel(queue, function, 1, NULL, &global, &local, 0, NULL, NULL);
    succeeds(g, code, kernel_names[kernel]);
}
