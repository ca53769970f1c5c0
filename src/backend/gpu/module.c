/* The entry point of a loadable back end. */
#include <string.h>

#include "backend/gpu/gradient.h"
#include "backend/gpu/plan.h"
#include "backend/gpu/tensors.h"
#include "backend/module.h"
#include "core/error.h"

static bmx_library loader;

void bmx_set_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    loader.set_error(format, arguments);
    va_end(arguments);
}

size_t bmx_pool_run(int threads, const bmx_work *work)
{
    return loader.pool_run(threads, work);
}

static bmx_status open_session(int index, const bmx_rows *rows, const bmx_compute *compute,
                               bool checks_late, bmx_session **session)
{
    (void)checks_late;
    return bmx_session_open(index, rows, compute, false, session);
}

BMX_API const bmx_backend *bmx_module(const char *version, bmx_library library);

const bmx_backend *bmx_module(const char *version, bmx_library library)
{
    static const bmx_backend backend = {.name = BMX_MODULE_NAME,
                                        .count = bmx_gpu_count,
                                        .describe = bmx_gpu_describe,
                                        .open = open_session,
                                        .close = bmx_session_close,
                                        .evaluate = bmx_session_evaluate,
                                        .e_step = bmx_session_e_step,
                                        .is_resident = bmx_session_is_resident,
                                        .open_batch = bmx_session_open_batch,
                                        .take_steps = bmx_session_take_steps,
                                        .gradient = bmx_session_gradient,
                                        .seed = bmx_session_seed,
                                        .gather = bmx_session_gather,
                                        .deliver = bmx_session_deliver,
                                        .tensors = &bmx_gpu_tensors};
    loader = library;
    return strcmp(version, BMX_VERSION) == 0 ? &backend : NULL;
}
