/* The device layer on OpenCL 1.2. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "backend/opencl/runtime.h"
#include "core/error.h"
#include "core/memory.h"

static const char *const kernel_names[] = {BMX_KERNELS(KERNEL_NAME)};

bool bmx_opencl_succeeds(bmx_opencl *g, cl_int code, const char *doing)
{
    if (code != CL_SUCCESS && g->base.status == BMX_OK)
        g->base.status = bmx_opencl_fail(code, doing);
    return g->base.status == BMX_OK;
}

static bmx_status adopt_queue(bmx_opencl *g, int index, cl_command_queue queue)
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
    g->has_callers_queue = true;
    clRetainCommandQueue(g->lanes[BMX_MAIN_LANE] = queue);
    return BMX_OK;
}

bmx_status bmx_gpu_open(int index, void *queue, const void *memory, bmx_gpu **gpu)
{
    if (bmx_opencl_check_process() != BMX_OK)
        return BMX_ERR_DEVICE;
    if (memory && !queue)
        return bmx_fail(BMX_ERR_ARGUMENT, "data in a cl_mem needs the caller's OpenCL queue");
    bmx_opencl *g = bmx_alloc_zero(1, sizeof *g);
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
    g->base.has_float64 = bmx_opencl_has_float64(g->device);
    snprintf(g->base.name, sizeof g->base.name, "opencl:%d", g->base.index);
    *gpu = &g->base;
    return BMX_OK;
}

cl_command_queue bmx_opencl_lane(bmx_opencl *g, bmx_lane lane)
{
    cl_int code = CL_SUCCESS;
    if (g->base.status == BMX_OK && !g->lanes[lane])
        g->lanes[lane] = clCreateCommandQueue(g->context, g->device, 0, &code);
    return bmx_opencl_succeeds(g, code, "a queue") ? g->lanes[lane] : NULL;
}

/* Frees the listed areas that no copy is reading any more. */
static void free_sent(bmx_staging **link)
{
    while (*link) {
        bmx_staging *s = *link;
        cl_int state = s->sent ? CL_QUEUED : CL_COMPLETE;
        if (s->sent)
            clGetEventInfo(s->sent, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
        if (state > CL_COMPLETE) {
            link = &s->next;
            continue;
        }
        if (s->sent)
            clReleaseEvent(s->sent);
        *link = s->next;
        free(s->memory);
        free(s);
    }
}

/* A call that only enqueues leaves its areas for a later one to free. An event's callback cannot do
 * that: NVIDIA's driver then hangs, about once in 200 calls on a busy machine. */
static void abandon_stagings(bmx_opencl *g)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bmx_staging *abandoned;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < BMX_STAGINGS; i++) {
        if (g->stagings[i]) {
            g->stagings[i]->next = abandoned;
            abandoned = g->stagings[i];
        }
    }
    free_sent(&abandoned);
    pthread_mutex_unlock(&lock);
}

void bmx_gpu_close(bmx_gpu *gpu)
{
    bmx_opencl *g = (bmx_opencl *)gpu;
    if (g->is_inherited)
        return;
    abandon_stagings(g);
    for (size_t i = 0; i < BMX_OPENCL_PROGRAMS; i++) {
        for (size_t kernel = 0; kernel < BMX_KERNEL_COUNT; kernel++)
            if (g->kernels[i][kernel])
                clReleaseKernel(g->kernels[i][kernel]);
        if (g->programs[i])
            clReleaseProgram(g->programs[i]);
    }
    for (size_t i = 0; i < BMX_LANES; i++)
        if (g->lanes[i])
            clReleaseCommandQueue(g->lanes[i]);
    free(g);
}

/* OpenCL cannot say what is free. */
size_t bmx_gpu_room(bmx_gpu *gpu)
{
    cl_ulong largest = 0;
    clGetDeviceInfo(((bmx_opencl *)gpu)->device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof largest,
                    &largest, NULL);
    return bmx_min(largest, gpu->memory / 4 * 3);
}

void *bmx_gpu_alloc(bmx_gpu *gpu, size_t bytes, const char *what)
{
    bmx_opencl *g = (bmx_opencl *)gpu;
    if (gpu->status != BMX_OK)
        return NULL;
    cl_int code = CL_SUCCESS;
    cl_mem buffer = clCreateBuffer(g->context, CL_MEM_READ_WRITE, bytes, NULL, &code);
    bmx_opencl_succeeds(g, code, what);
    return buffer;
}

void bmx_gpu_free(bmx_gpu *gpu, void *buffer)
{
    if (buffer && !((bmx_opencl *)gpu)->is_inherited)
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
    if (context != ((bmx_opencl *)gpu)->context)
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
    bmx_opencl *g = (bmx_opencl *)gpu;
    bmx_staging **place = g->stagings + ++g->turn % BMX_STAGINGS;
    if (gpu->status == BMX_OK && !*place && !(*place = bmx_alloc_zero(1, sizeof **place)))
        gpu->status = bmx_fail_memory("a copy to or from the device");
    bmx_staging *s = *place;
    if (gpu->status != BMX_OK ||
        (s->sent && !bmx_opencl_succeeds(g, clWaitForEvents(1, &s->sent), "a copy")))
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
    bmx_opencl *g = (bmx_opencl *)gpu;
    bmx_staging *s = g->stagings[g->turn % BMX_STAGINGS];
    cl_command_queue queue = bmx_opencl_lane(g, lane);
    if (queue && bmx_opencl_succeeds(g,
                                     clEnqueueWriteBuffer(queue, buffer, CL_FALSE, offset, bytes,
                                                          s->memory, 0, NULL, &s->sent),
                                     "a copy to the device"))
        clFlush(queue);
}

const void *bmx_gpu_fetch(bmx_gpu *gpu, const void *buffer, size_t offset, size_t bytes)
{
    bmx_opencl *g = (bmx_opencl *)gpu;
    void *memory = bmx_gpu_stage(gpu, bytes);
    cl_command_queue queue = bmx_opencl_lane(g, BMX_MAIN_LANE);
    if (queue)
        bmx_opencl_succeeds(g,
                            clEnqueueReadBuffer(queue, (cl_mem)buffer, CL_TRUE, offset, bytes,
                                                memory, 0, NULL, NULL),
                            "a copy from the device");
    return gpu->status == BMX_OK ? memory : NULL;
}

void bmx_gpu_copy(bmx_gpu *gpu, void *to, size_t to_offset, const void *from, size_t from_offset,
                  size_t bytes)
{
    bmx_opencl *g = (bmx_opencl *)gpu;
    cl_command_queue queue = bmx_opencl_lane(g, BMX_MAIN_LANE);
    if (queue)
        bmx_opencl_succeeds(g,
                            clEnqueueCopyBuffer(queue, (cl_mem)from, to, from_offset, to_offset,
                                                bytes, 0, NULL, NULL),
                            "a copy on the device");
}

void bmx_gpu_follow(bmx_gpu *gpu, bmx_lane lane)
{
    bmx_opencl *g = (bmx_opencl *)gpu;
    cl_command_queue leader =
        bmx_opencl_lane(g, lane == BMX_MAIN_LANE ? BMX_COPY_LANE : BMX_MAIN_LANE);
    cl_command_queue follower = bmx_opencl_lane(g, lane);
    cl_event mark = NULL;
    if (!follower ||
        !bmx_opencl_succeeds(g, clEnqueueMarkerWithWaitList(leader, 0, NULL, &mark), "a marker"))
        return;
    clFlush(leader);
    bmx_opencl_succeeds(g, clEnqueueBarrierWithWaitList(follower, 1, &mark, NULL), "a barrier");
    clReleaseEvent(mark);
}

cl_kernel bmx_opencl_kernel(bmx_opencl *g, size_t program, size_t kernel, const char *name)
{
    cl_int code = CL_SUCCESS;
    if (g->base.status == BMX_OK && !g->programs[program])
        g->base.status = bmx_opencl_program(g->context, g->device, program, g->base.has_float64,
                                            g->programs + program);
    if (g->base.status == BMX_OK && !g->kernels[program][kernel])
        g->kernels[program][kernel] = clCreateKernel(g->programs[program], name, &code);
    return bmx_opencl_succeeds(g, code, name) ? g->kernels[program][kernel] : NULL;
}

void bmx_opencl_enqueue(bmx_opencl *g, cl_kernel kernel, const bmx_argument *arguments,
                        size_t count, size_t blocks, size_t threads, const char *name)
{
    cl_command_queue queue = bmx_opencl_lane(g, BMX_MAIN_LANE);
    if (!queue)
        return;
    const size_t global = blocks * threads;
    cl_int code = CL_SUCCESS;
    for (cl_uint i = 0; code == CL_SUCCESS && i < count; i++)
        code = clSetKernelArg(kernel, i, arguments[i].size, arguments[i].value);
    if (code == CL_SUCCESS)
        code = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &threads, 0, NULL, NULL);
    bmx_opencl_succeeds(g, code, name);
}

void bmx_gpu_launch(bmx_gpu *gpu, bmx_kernel kernel, bool float64, size_t blocks,
                    const bmx_task *task, const bmx_buffers *buffers)
{
    bmx_opencl *g = (bmx_opencl *)gpu;
    const char *name = kernel_names[kernel];
    const size_t program = float64 ? BMX_FLOAT64_PROGRAM : BMX_FLOAT32_PROGRAM;
    const bmx_argument arguments[] = {{sizeof *task, task},
                                      {sizeof(cl_mem), &buffers->work},
                                      {sizeof(cl_mem), &buffers->rows},
                                      {sizeof(cl_mem), &buffers->weights},
                                      {sizeof(cl_mem), &buffers->out}};
    bmx_opencl_enqueue(g, bmx_opencl_kernel(g, program, kernel, name), arguments,
                       sizeof arguments / sizeof *arguments, blocks, BMX_THREADS, name);
}
