#include "tensor/device.h"

#include <stdlib.h>
#include <string.h>

#include "backend/loop_nest.h"
#include "core/error.h"
#include "core/sized.h"
#include "tensor/plan.h"

bmx_status bmx_device_find(bmx_tensor_device *device, const bmx_compute *compute)
{
    *device = (bmx_tensor_device){0};
    BMX_TRY(bmx_import(&device->compute, sizeof device->compute, compute, "bmx_compute"));
    BMX_TRY(bmx_find_backend(device->compute.device, &device->backend, &device->index));
    device->compute.device = device->backend->name; /* the caller's string may not last */
    device->ops = device->backend->tensors;
    if (device->compute.queue && !device->ops->upload)
        return bmx_fail(BMX_ERR_ARGUMENT, "the device is \"cpu\", but a queue is set");
    return BMX_OK;
}

bmx_status bmx_device_open(bmx_tensor_device *device, const void *memory)
{
    return device->ops->open(device->index, &device->compute, memory, &device->context);
}

void bmx_device_close(bmx_tensor_device *device)
{
    if (device->context)
        device->ops->close(device->context);
    device->context = NULL;
}

bmx_status bmx_device_check(const bmx_tensor_device *device, const bmx_tensor *view,
                            const char *name)
{
    if (!view->on_device || bmx_view_count(view) == 0)
        return BMX_OK;
    if (!device->ops->check)
        return bmx_fail(BMX_ERR_ARGUMENT, "the device is \"cpu\", but %s is in a GPU's memory",
                        name);
    const int64_t size = (int64_t)bmx_dtype_size(view->dtype), start = bmx_view_place(view).offset;
    int64_t lowest, highest;
    bmx_view_reach(view, &lowest, &highest);
    return device->ops->check(device->context, view->data, start + lowest * size,
                              start + (highest + 1) * size, name);
}

static size_t twin_bytes(const bmx_tensor *twin)
{
    int64_t lowest, highest;
    bmx_view_reach(twin, &lowest, &highest);
    return (size_t)(highest + 1) * bmx_dtype_size(twin->dtype);
}

bmx_status bmx_make_twin(const bmx_tensor_device *device, const bmx_tensor *view, const char *name,
                         bmx_tensor *twin)
{
    *twin = *view;
    twin->data = NULL;
    twin->offset = 0;
    twin->on_device = true;
    for (size_t a = 0; a < view->rank; a++) {
        const int64_t step = llabs(view->strides[a]);
        twin->strides[a] = step != 0;
        for (size_t b = 0; b < view->rank; b++) {
            const int64_t other = llabs(view->strides[b]);
            if (other != 0 && (other < step || (other == step && b > a)))
                twin->strides[a] *= (int64_t)view->shape[b];
        }
    }
    return device->ops->alloc(device->context, twin_bytes(twin), name, &twin->data);
}

/* Copies between host views of one shape. */
static void copy_view(const bmx_tensor *to, const bmx_tensor *from)
{
    bmx_tensor views[] = {[BMX_OUT] = *to, [BMX_IN] = *from};
    for (size_t a = 0; a < to->rank; a++)
        if (to->strides[a] == 0)
            views[BMX_OUT].shape[a] = 1;
    bmx_place places[BMX_OPERANDS];
    const bmx_nest nest = bmx_plan_elements(views, 2, places);
    const size_t size = bmx_dtype_size(to->dtype);
    for (bmx_run run = bmx_first_run(&nest, 0, nest.count); run.n; bmx_next_run(&nest, &run)) {
        bmx_grid grids[2];
        for (int o = 0; o < 2; o++)
            grids[o] = (bmx_grid){bmx_address(places[o], run.offsets[o], size), 0,
                                  bmx_innermost(&nest)->steps[o]};
        bmx_copy_grid(size, grids[BMX_OUT], grids[BMX_IN], 1, run.n);
    }
}

bmx_status bmx_transfer(const bmx_tensor_device *device, const bmx_tensor *view,
                        const bmx_tensor *twin, bool upload)
{
    const size_t bytes = twin_bytes(twin);
    const bool direct = memcmp(view->strides, twin->strides, view->rank * sizeof(int64_t)) == 0;
    BMX_OWNED void *room = direct ? NULL : bmx_alloc(bytes, 1);
    bmx_tensor packed = *twin;
    packed.data = direct ? bmx_address(bmx_view_place(view), 0, 1) : room;
    if (!packed.data)
        return bmx_fail_memory("a packed copy of a tensor");
    if (upload && !direct)
        copy_view(&packed, view);
    BMX_TRY(upload ? device->ops->upload(device->context, twin->data, packed.data, bytes)
                   : device->ops->download(device->context, packed.data, twin->data, bytes));
    if (!upload && !direct)
        copy_view(view, &packed);
    return BMX_OK;
}

bmx_status bmx_device_finish(const bmx_tensor_device *device, bool staged)
{
    return device->compute.queue && !staged ? BMX_OK : device->ops->wait(device->context);
}
