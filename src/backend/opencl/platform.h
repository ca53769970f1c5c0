/* The OpenCL devices, and what is kept for them between calls. */
#ifndef BMX_OPENCL_PLATFORM_H
#define BMX_OPENCL_PLATFORM_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "backend/gpu/tensor_device.h"

/* Sets the message for a failed OpenCL call, and gives the status that it amounts to. */
bmx_status bmx_opencl_fail(cl_int code, const char *doing);

/* Fails in a child forked after the driver started, where any call to it could hang or crash. */
bmx_status bmx_opencl_check_process(void);

/* The device of that index, and a context of ours for it, which lasts as long as the process. */
bmx_status bmx_opencl_device(size_t index, cl_device_id *device, cl_context *context);

/* A device's place in the list, or -1. */
int bmx_opencl_index(cl_device_id device);

bool bmx_opencl_has_float64(cl_device_id device);

/* The mixture's kernels in each precision, and then each family of tensor kernels. */
enum {
    BMX_FLOAT32_PROGRAM,
    BMX_FLOAT64_PROGRAM,
    BMX_TENSOR_PROGRAMS,
    BMX_OPENCL_PROGRAMS = BMX_TENSOR_PROGRAMS + BMX_FAMILY_COUNT
};

/* One of those, built on first use and then kept. The caller releases the program. */
bmx_status bmx_opencl_program(cl_context context, cl_device_id device, size_t which, bool float64,
                              cl_program *program);

#endif
