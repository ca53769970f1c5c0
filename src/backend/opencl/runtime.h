/* What the OpenCL back end's two device layers share. */
#ifndef BMX_OPENCL_RUNTIME_H
#define BMX_OPENCL_RUNTIME_H

#include "backend/opencl/platform.h"

/* Host memory that a copy may still be reading. */
typedef struct bmx_staging {
    void *memory;
    size_t size;
    cl_event sent;
    struct bmx_staging *next; /* once it is abandoned */
} bmx_staging;

enum { BMX_STAGINGS = 2 };

typedef struct {
    bmx_gpu base;
    cl_device_id device;
    cl_context context;
    cl_command_queue lanes[BMX_LANES];
    bool has_callers_queue;
    bool is_inherited; /* from the parent of a fork, so it can be neither used nor freed */
    cl_program programs[BMX_OPENCL_PROGRAMS];
    cl_kernel kernels[BMX_OPENCL_PROGRAMS][BMX_KERNEL_COUNT]; /* the mixture has the most */
    bmx_staging *stagings[BMX_STAGINGS];
    size_t turn;
} bmx_opencl;

/* Records the first failure, and returns whether there has been none. */
bool bmx_opencl_succeeds(bmx_opencl *g, cl_int code, const char *doing);

/* These two give null on failure. A kernel holds its arguments, so each open device has its own. */
cl_command_queue bmx_opencl_lane(bmx_opencl *g, bmx_lane lane);
cl_kernel bmx_opencl_kernel(bmx_opencl *g, size_t program, size_t kernel, const char *name);

/* As clSetKernelArg() takes it. */
typedef struct {
    size_t size;
    const void *value;
} bmx_argument;

/* In the main lane. After a failure it does nothing, so the kernel may then be null. */
void bmx_opencl_enqueue(bmx_opencl *g, cl_kernel kernel, const bmx_argument *arguments,
                        size_t count, size_t blocks, size_t threads, const char *name);

#define KERNEL_NAME(name) #name,

#endif
