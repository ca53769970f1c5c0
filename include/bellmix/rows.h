/* A view of the caller's data. */
#ifndef BELLMIX_ROWS_H
#define BELLMIX_ROWS_H

#include "bellmix/status.h"

/* Rows have one of the first three types. Tensors may have any. */
typedef enum {
    BMX_FLOAT64 = 0,
    BMX_FLOAT32 = 1,
    BMX_UINT8 = 2,
    BMX_FLOAT16 = 3,
    BMX_BFLOAT16 = 4,
    BMX_INT8 = 5,
    BMX_INT16 = 6,
    BMX_UINT16 = 7,
    BMX_INT32 = 8,
    BMX_UINT32 = 9
} bmx_dtype;

/* What a NaN among the rows means. docs/missing-values.md gives the details. */
typedef enum {
    BMX_MISSING_ERROR = 0, /* a mistake: the call fails with BMX_ERR_DATA */
    /* A value missing at random. The row is scored by its other columns, and its statistics are
     * those expected given them. With nothing observed, its log density is 0. */
    BMX_MISSING_MARGINALIZE = 1
} bmx_missing;

/* How rows state their measurement errors. docs/errors.md gives the details. */
typedef enum {
    BMX_NO_ERRORS = 0,
    BMX_STANDARD_ERRORS = 1,  /* d of them */
    BMX_ERROR_COVARIANCES = 2 /* the d (d + 1) / 2 of a matrix's lower triangle, row by row */
} bmx_error_kind;

/* Members left zero take their defaults:
 *
 *     bmx_rows rows = {.size = sizeof rows, .data = x, .n_rows = n, .n_columns = d};
 *
 * Rows are read in place. Per-row results are double for float64 rows, otherwise float. */
typedef struct {
    size_t size;
    const void *data; /* may be null if n_rows is 0; values are finite, or see `missing` */
    bmx_dtype dtype;
    size_t n_rows;
    size_t n_columns;
    size_t stride;         /* elements from one row to the next; 0 means n_columns */
    const double *weights; /* [n] frequencies, finite and not negative; null means all 1 */
    /* `data` and the per-row results are in the device's memory: CUDA pointers, or cl_mem handles.
     * Weights are on the host all the same. */
    bool on_device;
    bmx_missing missing;
    /* Gives the rows block by block: see source.h. Only dtype, n_columns, missing and error_kind go
     * with it. */
    const struct bmx_source *source;
    /* With errors, a row is a draw from the mixture plus Gaussian noise of its own. They have the
     * rows' type, which must be a float, and are not read where a value is missing. CPU only. */
    bmx_error_kind error_kind;
    const void *errors;
    size_t error_stride; /* elements from one row's to the next's; 0 means no gaps */
} bmx_rows;

#endif
