/* The caller's cl_mem buffers and queue. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "device_tensors.h"

static cl_device_id device;
static cl_context context;
static cl_event gate;

static void *new_buffer(size_t bytes)
{
    return clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, NULL);
}

static void free_buffer(void *buffer)
{
    clReleaseMemObject(buffer);
}

static void write_later(void *buffer, const void *from, size_t bytes)
{
    assert_false(
        clEnqueueWriteBuffer(compute.queue, buffer, CL_FALSE, 0, bytes, from, 0, NULL, NULL));
}

static void read_now(void *to, void *buffer, size_t bytes)
{
    assert_false(clEnqueueReadBuffer(compute.queue, buffer, CL_TRUE, 0, bytes, to, 0, NULL, NULL));
}

static void hold_queue(void)
{
    gate = clCreateUserEvent(context, NULL);
    assert_false(clEnqueueBarrierWithWaitList(compute.queue, 1, &gate, NULL));
}

static void release_queue(void)
{
    clSetUserEventStatus(gate, CL_COMPLETE);
    clReleaseEvent(gate);
}

static void a_short_buffer_is_refused(void **state)
{
    (void)state;
    void *labels = new_buffer(63);
    check_unfit_buffer(labels, "labels has 63 bytes, but needs 64");
    check_unfit_tensor(labels, 1, "out has 63 bytes, but needs 64");
    check_unfit_tensor(labels, -1, "out starts 60 bytes before its cl_mem");
    free_buffer(labels);
}

int main(void)
{
    cl_platform_id platform;
    if (clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
        return SKIPPED;
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    compute.device = "opencl";
    compute.queue = clCreateCommandQueue(context, device, 0, NULL);
    const struct CMUnitTest tests[] = {cmocka_unit_test(evaluation_is_only_enqueued),
                                       cmocka_unit_test(a_fit_reads_rows_on_the_device),
                                       cmocka_unit_test(a_short_buffer_is_refused),
                                       DEVICE_TENSOR_TESTS};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
