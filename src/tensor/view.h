/* Checked views. Inside src/tensor every bmx_tensor has its strides set, and they are 0 along axes
 * of length 1. */
#ifndef BMX_TENSOR_VIEW_H
#define BMX_TENSOR_VIEW_H

#include "backend/tensor.h"

/* Checks the type, rank and quantisation. `name` is for messages, here and below. */
bmx_status bmx_check_kind(const bmx_tensor *tensor, const char *name);

/* Copies the caller's view, checks all of it, and sets its strides. */
bmx_status bmx_view_import(bmx_tensor *view, const bmx_tensor *theirs, const char *name);

/* Sets row-major strides. Fails if the size overflows. */
bmx_status bmx_view_make_dense(bmx_tensor *view, const char *name);

/* The number of elements. */
size_t bmx_view_count(const bmx_tensor *view);

/* The lowest and highest offsets, in elements, from the one whose indices are all 0. */
void bmx_view_reach(const bmx_tensor *view, int64_t *lowest, int64_t *highest);

bmx_place bmx_view_place(const bmx_tensor *view);

/* The view repeated to the shape of `like`, which it must broadcast to. */
bmx_tensor bmx_view_broadcast(const bmx_tensor *view, const bmx_tensor *like);

/* Fails unless `view` has the type and shape of `wanted`. */
bmx_status bmx_check_like(const bmx_tensor *view, const bmx_tensor *wanted, const char *name);

const char *bmx_dtype_name(bmx_dtype dtype);

/* Such as "(2, 3)". */
typedef struct {
    char text[BMX_MAX_RANK * 22 + 4];
} bmx_shape_text;

bmx_shape_text bmx_describe_shape(const bmx_tensor *view);

#endif
