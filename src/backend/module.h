/* Back ends that are loaded on first use, so that the library runs where their drivers are not. */
#ifndef BMX_MODULE_H
#define BMX_MODULE_H

#include <stdarg.h>

#include "backend/backend.h"

typedef void (*bmx_error_fn)(const char *format, va_list arguments);

/* The type of `bmx_module`, the one symbol that libbellmix-NAME.so exports. It gets the library's
 * version and its bmx_vset_error(), and returns null if its own version differs. */
typedef const bmx_backend *(*bmx_module_fn)(const char *version, bmx_error_fn set_error);

#endif
