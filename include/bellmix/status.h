/* Statuses, error messages and the library's version. */
#ifndef BELLMIX_STATUS_H
#define BELLMIX_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define BMX_API extern "C" __attribute__((visibility("default")))
#else
#define BMX_API extern __attribute__((visibility("default")))
#endif

typedef enum {
    BMX_OK = 0,
    BMX_ERR_ARGUMENT = 1,              /* a null pointer, an option out of range, unequal shapes */
    BMX_ERR_DATA = 2,                  /* NaN or infinity, a negative weight, too few rows */
    BMX_ERR_NOT_POSITIVE_DEFINITE = 3, /* a covariance, given or fitted */
    BMX_ERR_LIMIT = 4,                 /* a size past a stated limit, or one that overflows */
    BMX_ERR_MEMORY = 5,                /* out of host or device memory */
    BMX_ERR_IO = 6,                    /* the system refused a read or write; errno is set */
    BMX_ERR_FORMAT = 7,                /* a cut, corrupt or unsupported file */
    BMX_ERR_DEVICE = 8,                /* no such device, or it failed */
    BMX_ERR_CANCELLED = 9              /* the progress callback asked to stop */
} bmx_status;

/* Why this thread's latest failed call failed. Valid until the thread's next call. */
BMX_API const char *bmx_last_error(void);

/* "major.minor.patch". */
BMX_API const char *bmx_version(void);

#endif
