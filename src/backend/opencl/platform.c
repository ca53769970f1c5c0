/* Finding the OpenCL devices. */
#include "backend/opencl/platform.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/system.h"

enum { MAX_PLATFORMS = 16, MAX_DEVICES = 64 };

static pthread_once_t listed = PTHREAD_ONCE_INIT;
static cl_device_id devices[MAX_DEVICES];
static size_t n_devices;
static bool is_forked;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static cl_context contexts[MAX_DEVICES];

static const char NO_DEVICE[] = "no OpenCL driver with a device is installed";

bmx_status bmx_opencl_fail(cl_int code, const char *doing)
{
    if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_INVALID_BUFFER_SIZE ||
        code == CL_OUT_OF_HOST_MEMORY)
        return bmx_fail(BMX_ERR_MEMORY, "OpenCL is out of memory for %s (error %d)", doing, code);
    return bmx_fail(BMX_ERR_DEVICE, "OpenCL gave error %d for %s", code, doing);
}

static void note_fork(void)
{
    is_forked = n_devices > 0;
}

bmx_status bmx_opencl_check_process(void)
{
    return is_forked ? bmx_fail(BMX_ERR_DEVICE, "cannot use opencl: " BMX_FORKED) : BMX_OK;
}

/* GPUs come first, so that "opencl" means one where there is one. */
static void list_devices(void)
{
    static const cl_device_type types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ACCELERATOR,
                                           CL_DEVICE_TYPE_CPU};
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint n_platforms = 0;
    bmx_in_forked_child(note_fork);
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &n_platforms) != CL_SUCCESS)
        return;
    for (size_t type = 0; type < sizeof types / sizeof *types; type++) {
        for (size_t p = 0; p < bmx_min(n_platforms, MAX_PLATFORMS); p++) {
            cl_uint count = 0;
            if (clGetDeviceIDs(platforms[p], types[type], (cl_uint)(MAX_DEVICES - n_devices),
                               devices + n_devices, &count) == CL_SUCCESS)
                n_devices = bmx_min(n_devices + count, MAX_DEVICES);
        }
    }
}

size_t bmx_gpu_count(void)
{
    pthread_once(&listed, list_devices);
    return is_forked ? 1 : bmx_max(n_devices, 1);
}

int bmx_opencl_index(cl_device_id device)
{
    for (size_t index = 0; index < bmx_gpu_count(); index++)
        if (devices[index] == device)
            return (int)index;
    return -1;
}

bool bmx_opencl_has_float64(cl_device_id device)
{
    const char *allowed = getenv("BELLMIX_OPENCL_FLOAT64");
    cl_device_fp_config config = 0;
    clGetDeviceInfo(device, CL_DEVICE_DOUBLE_FP_CONFIG, sizeof config, &config, NULL);
    return config && !(allowed && strcmp(allowed, "0") == 0);
}

void bmx_gpu_describe(size_t index, bmx_device *device)
{
    if (bmx_gpu_count() > n_devices || is_forked) {
        snprintf(device->name, sizeof device->name, "opencl");
        snprintf(device->description, sizeof device->description, "%s",
                 is_forked ? BMX_FORKED : NO_DEVICE);
        return;
    }
    char name[160] = "";
    cl_ulong memory = 0;
    size_t group = 0;
    clGetDeviceInfo(devices[index], CL_DEVICE_NAME, sizeof name - 1, name, NULL);
    clGetDeviceInfo(devices[index], CL_DEVICE_GLOBAL_MEM_SIZE, sizeof memory, &memory, NULL);
    clGetDeviceInfo(devices[index], CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof group, &group, NULL);
    device->available = group >= BMX_THREADS;
    snprintf(device->name, sizeof device->name, "opencl:%zu", index);
    snprintf(device->description, sizeof device->description, "%s, %.1f GiB%s%s", name,
             (double)memory / (1 << 30),
             bmx_opencl_has_float64(devices[index]) ? "" : ", no float64",
             device->available ? "" : ": its work groups are under 128 items");
}

bmx_status bmx_opencl_device(size_t index, cl_device_id *device, cl_context *context)
{
    if (bmx_gpu_count() > n_devices)
        return bmx_fail(BMX_ERR_DEVICE, "cannot use opencl: %s", NO_DEVICE);
    if (index >= n_devices)
        return bmx_fail(BMX_ERR_DEVICE, "there is no device \"opencl:%zu\"; the last is opencl:%zu",
                        index, n_devices - 1);
    cl_int code = CL_SUCCESS;
    pthread_mutex_lock(&lock);
    if (!contexts[index])
        contexts[index] = clCreateContext(NULL, 1, devices + index, NULL, NULL, &code);
    *device = devices[index];
    *context = contexts[index];
    pthread_mutex_unlock(&lock);
    return code == CL_SUCCESS ? BMX_OK : bmx_opencl_fail(code, "a context");
}
