/* Building the OpenCL programs, and keeping them between calls. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "backend/opencl/platform.h"
#include "core/error.h"

enum { KEPT_PROGRAMS = 64 };

/* The kernels' source, which the build joins and embeds. */
extern const char bmx_opencl_mixture[], bmx_opencl_softmax[], bmx_opencl_elementwise[];

static const struct {
    const char *source, *options;
} recipes[BMX_OPENCL_PROGRAMS] = {
    [BMX_FLOAT32_PROGRAM] = {bmx_opencl_mixture, "-DIS_FLOAT64=0"},
    [BMX_FLOAT64_PROGRAM] = {bmx_opencl_mixture, "-DIS_FLOAT64=1"},
    [BMX_TENSOR_PROGRAMS +
        BMX_SOFTMAX_FLOAT16] = {bmx_opencl_softmax, "-DIS_FLOAT64=0 -DBITS=16 -DBRAIN=0"},
    [BMX_TENSOR_PROGRAMS +
        BMX_SOFTMAX_BFLOAT16] = {bmx_opencl_softmax, "-DIS_FLOAT64=0 -DBITS=16 -DBRAIN=1"},
    [BMX_TENSOR_PROGRAMS + BMX_SOFTMAX_FLOAT32] = {bmx_opencl_softmax, "-DIS_FLOAT64=0 -DBITS=32"},
    [BMX_TENSOR_PROGRAMS + BMX_SOFTMAX_FLOAT64] = {bmx_opencl_softmax, "-DIS_FLOAT64=1 -DBITS=64"},
    [BMX_TENSOR_PROGRAMS + BMX_ELEMENTWISE] = {bmx_opencl_elementwise, "-DIS_FLOAT64=0"}};

typedef struct {
    cl_context context;
    cl_device_id device;
    size_t which;
    bool float64;
    cl_program program;
} kept_program;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static kept_program programs[KEPT_PROGRAMS]; /* each keeps its context alive until it is replaced */
static size_t n_built;

/* A buffer that is too short for the log would get none of it. */
static bmx_status report_log(const kept_program *p, cl_int code)
{
    size_t size = 0;
    clGetProgramBuildInfo(p->program, p->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = bmx_alloc_zero(size + 1, 1);
    if (log)
        clGetProgramBuildInfo(p->program, p->device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    const bmx_status status = bmx_fail(
        BMX_ERR_DEVICE, "OpenCL could not build the kernels (error %d): %s", code, log ? log : "");
    free(log);
    return status;
}

static bmx_status build(kept_program *p)
{
    cl_device_type type = 0;
    clGetDeviceInfo(p->device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    cl_device_fp_config config = 0;
    clGetDeviceInfo(p->device, CL_DEVICE_SINGLE_FP_CONFIG, sizeof config, &config, NULL);
    const bool divides_exactly =
        p->which >= BMX_TENSOR_PROGRAMS && config & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    char options[192];
    snprintf(options, sizeof options, "-cl-std=CL1.2 -w %s -DHAS_FLOAT64=%d -DUNROLLS=%d %s",
             recipes[p->which].options, p->float64, !(type & CL_DEVICE_TYPE_CPU),
             divides_exactly ? "-cl-fp32-correctly-rounded-divide-sqrt" : "");
    const char *source = recipes[p->which].source;
    cl_int code = CL_SUCCESS;
    p->program = clCreateProgramWithSource(p->context, 1, &source, NULL, &code);
    if (code != CL_SUCCESS)
        return bmx_opencl_fail(code, "the kernels' source");
    code = clBuildProgram(p->program, 1, &p->device, options, NULL, NULL);
    if (code == CL_SUCCESS)
        return BMX_OK;
    const bmx_status status = report_log(p, code);
    clReleaseProgram(p->program);
    return status;
}

bmx_status bmx_opencl_program(cl_context context, cl_device_id device, size_t which, bool float64,
                              cl_program *program)
{
    kept_program found = {.context = context, .device = device, .which = which, .float64 = float64};
    bmx_status status = BMX_OK;
    pthread_mutex_lock(&lock);
    for (const kept_program *p = programs; p < programs + KEPT_PROGRAMS; p++)
        if (p->context == context && p->device == device && p->which == which &&
            p->float64 == float64)
            found.program = p->program;
    const bool is_new = !found.program;
    if (is_new)
        status = build(&found);
    if (is_new && status == BMX_OK) {
        kept_program *oldest = programs + n_built++ % KEPT_PROGRAMS;
        if (oldest->program)
            clReleaseProgram(oldest->program);
        *oldest = found;
    }
    if (status == BMX_OK)
        clRetainProgram(*program = found.program);
    pthread_mutex_unlock(&lock);
    return status;
}
