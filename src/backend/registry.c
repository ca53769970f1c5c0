/* The back ends, and the list of their devices. */
#include <stdlib.h>
#include <string.h>

#include "backend/backend.h"
#include "backend/cpu/cpu.h"
#include "core/error.h"
#include "core/memory.h"

static const bmx_backend *const backends[] = {&bmx_cpu_backend};

enum { N_BACKENDS = sizeof backends / sizeof(void *) };

bmx_status bmx_find_backend(const char *device, const bmx_backend **backend, int *index)
{
    for (size_t b = 0; b < N_BACKENDS; b++) {
        if (!device || strcmp(device, backends[b]->name) == 0) {
            *backend = backends[b];
            *index = -1;
            return BMX_OK;
        }
    }
    return bmx_fail(BMX_ERR_DEVICE, "there is no device \"%s\"", device);
}

void bmx_compute_init(bmx_compute *compute, size_t size)
{
    bmx_fill_defaults(compute, size, &(bmx_compute){0}, sizeof *compute);
}

size_t bmx_device_count(void)
{
    size_t count = 0;
    for (size_t b = 0; b < N_BACKENDS; b++)
        count += backends[b]->count();
    return count;
}

bmx_status bmx_device_info(size_t index, bmx_device *device)
{
    size_t rest = index;
    for (size_t b = 0; device && b < N_BACKENDS; b++) {
        const size_t count = backends[b]->count();
        if (rest < count) {
            bmx_device found = {0};
            backends[b]->describe(rest, &found);
            return bmx_export(device, &found, sizeof found, "bmx_device");
        }
        rest -= count;
    }
    return bmx_fail(BMX_ERR_ARGUMENT, "device is null, or there is no device number %zu", index);
}
