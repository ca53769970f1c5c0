/* Back ends that are loaded on first use, so that the library runs where their drivers are not. */
#ifndef BMX_MODULE_H
#define BMX_MODULE_H

#include <stdarg.h>

#include "backend/backend.h"
#include "core/pool.h"

/* What a module takes from the library, so that there is one last error and one pool of threads. */
typedef struct {
    void (*set_error)(const char *format, va_list arguments);
    size_t (*pool_run)(int threads, const bmx_work *work);
} bmx_library;

/* The type of `bmx_module`, the one symbol that libbellmix-NAME.so exports. It returns null if its
 * own version differs from the library's. */
typedef const bmx_backend *(*bmx_module_fn)(const char *version, bmx_library library);

#endif
