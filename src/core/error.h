/* Recording why a call failed. */
#ifndef BMX_ERROR_H
#define BMX_ERROR_H

#include <math.h>
#include <stdarg.h>

#include "bellmix/status.h"

/* Sets this thread's message. The arguments may include bmx_last_error(). Keeps errno. */
void bmx_set_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
void bmx_vset_error(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));

/* Sets the message and yields the status. A macro, so that analysers see which status. */
#define bmx_fail(status, ...) (bmx_set_error(__VA_ARGS__), (status))

/* Returns a call's status from this function, if it is a failure. Whatever the function holds at
 * that point must be BMX_SCOPED. */
#define BMX_TRY(call)                                                                              \
    do {                                                                                           \
        const bmx_status tried = (call);                                                           \
        if (tried != BMX_OK)                                                                       \
            return tried;                                                                          \
    } while (0)

/* Returns from a public call unless the pointers that `names` lists are all `given`. */
#define BMX_REQUIRE(given, names)                                                                  \
    BMX_TRY((given) ? BMX_OK : bmx_fail(BMX_ERR_ARGUMENT, names " must not be null"))

#define bmx_fail_memory(what) bmx_fail(BMX_ERR_MEMORY, "out of memory for %s", what)

/* For a value among the rows that is not finite. */
#define bmx_fail_value(value, row, column)                                                         \
    bmx_fail(BMX_ERR_DATA, "the data holds %s at row %zu, column %zu",                             \
             isnan(value) ? "NaN" : "infinity", row, column)

#endif
