/* The back ends, and the list of their devices. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/cpu/cpu.h"
#include "backend/module.h"
#include "core/error.h"
#include "core/sized.h"
#include "core/system.h"

/* All but the first are modules, each loaded when it is first asked for. */
static struct {
    const char *name;
    const bmx_backend *table;
    char why_missing[sizeof((bmx_device *)0)->description];
} backends[] = {{.name = "cpu", .table = &bmx_cpu_backend}, {.name = "cuda"}, {.name = "opencl"}};

enum { N_BACKENDS = sizeof backends / sizeof *backends };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void load_module(size_t b)
{
    char file[32];
    snprintf(file, sizeof file, "libbellmix-%s.so", backends[b].name);
    const char *why = NULL;
    const bmx_module_fn enter = (bmx_module_fn)bmx_load_function(file, "bmx_module", &why);
    backends[b].table =
        enter ? enter(BMX_VERSION, (bmx_library){bmx_vset_error, bmx_pool_run}) : NULL;
    snprintf(backends[b].why_missing, sizeof backends[b].why_missing,
             "its module was not built, or does not load (%s)",
             enter ? "it is from another version of bellmix" : why);
}

/* Null if the back end is missing. */
static const bmx_backend *table_of(size_t b)
{
    if (b > 0) {
        pthread_mutex_lock(&lock);
        if (!backends[b].table && !*backends[b].why_missing)
            load_module(b);
        pthread_mutex_unlock(&lock);
    }
    return backends[b].table;
}

const bmx_backend *bmx_host_backend(void)
{
    return &bmx_cpu_backend;
}

/* Whether `rest` is empty, which gives -1, or a colon and a number. */
static bool parse_index(const char *rest, int *index)
{
    const size_t digits = *rest == ':' ? strspn(rest + 1, "0123456789") : 0;
    const bool numbered = digits > 0 && digits < 10 && !rest[1 + digits];
    *index = numbered ? (int)strtol(rest + 1, NULL, 10) : -1;
    return numbered || !*rest;
}

bmx_status bmx_find_backend(const char *device, const bmx_backend **backend, int *index)
{
    device = device ? device : "cpu";
    for (size_t b = 0; b < N_BACKENDS; b++) {
        const size_t length = strlen(backends[b].name);
        if (strncmp(device, backends[b].name, length) != 0 || !parse_index(device + length, index))
            continue;
        *backend = table_of(b);
        return *backend ? BMX_OK
                        : bmx_fail(BMX_ERR_DEVICE, "cannot use %s: %s", backends[b].name,
                                   backends[b].why_missing);
    }
    return bmx_fail(BMX_ERR_DEVICE,
                    "there is no device \"%s\"; the names are cpu, cuda[:N] and opencl[:N]",
                    device);
}

static size_t entries_of(size_t b)
{
    return table_of(b) ? backends[b].table->count() : 1;
}

static bmx_device describe(size_t b, size_t index)
{
    bmx_device found = {0};
    if (backends[b].table) {
        backends[b].table->describe(index, &found);
    } else {
        snprintf(found.name, sizeof found.name, "%s", backends[b].name);
        memcpy(found.description, backends[b].why_missing, sizeof found.description);
    }
    return found;
}

void bmx_compute_init(bmx_compute *compute, size_t size)
{
    bmx_fill_defaults(compute, size, &(bmx_compute){0}, sizeof *compute);
}

size_t bmx_device_count(void)
{
    size_t count = 0;
    for (size_t b = 0; b < N_BACKENDS; b++)
        count += entries_of(b);
    return count;
}

bmx_status bmx_device_info(size_t index, bmx_device *device)
{
    size_t rest = index;
    for (size_t b = 0; device && b < N_BACKENDS; b++) {
        const size_t count = entries_of(b);
        if (rest < count) {
            const bmx_device found = describe(b, rest);
            return bmx_export(device, &found, sizeof found, "bmx_device");
        }
        rest -= count;
    }
    return bmx_fail(BMX_ERR_ARGUMENT, "device is null, or there is no device number %zu", index);
}
