/* An open device, and moving views to and from it. */
#ifndef BMX_TENSOR_DEVICE_H
#define BMX_TENSOR_DEVICE_H

#include "tensor/view.h"

typedef struct {
    bmx_compute compute;
    const bmx_backend *backend;
    const bmx_tensor_ops *ops;
    int index;
    bmx_context *context;
} bmx_tensor_device;

/* Finds the back end. Close the device whatever this returns. */
bmx_status bmx_device_find(bmx_tensor_device *device, const bmx_compute *compute);

/* `memory` is one of the caller's device buffers, or null. The device must not move after this. */
bmx_status bmx_device_open(bmx_tensor_device *device, const void *memory);
void bmx_device_close(bmx_tensor_device *device);

/* Whether the device cannot work on the view where it lies. */
static inline bool bmx_must_stage(const bmx_tensor_device *device, const bmx_tensor *view)
{
    return !view->on_device && device->ops->upload;
}

/* Fails if the view is said to be in a device's memory, and is not in this one's. */
bmx_status bmx_device_check(const bmx_tensor_device *device, const bmx_tensor *view,
                            const char *name);

/* Allocates `twin` on the device: the host view without its gaps and repeats, with its axes in the
 * same order in memory. Free twin->data whatever this returns. */
bmx_status bmx_make_twin(const bmx_tensor_device *device, const bmx_tensor *view, const char *name,
                         bmx_tensor *twin);

/* Copies a host view to its twin, or back. */
bmx_status bmx_transfer(const bmx_tensor_device *device, const bmx_tensor *view,
                        const bmx_tensor *twin, bool upload);

/* Waits for the work, unless the caller gave a queue and no tensor was on the host. */
bmx_status bmx_device_finish(const bmx_tensor_device *device, bool staged);

#endif
