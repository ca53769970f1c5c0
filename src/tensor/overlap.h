/* Whether views share memory. Interleaved views that share none are told apart exactly. */
#ifndef BMX_TENSOR_OVERLAP_H
#define BMX_TENSOR_OVERLAP_H

#include "tensor/view.h"

/* Fails if two of the view's elements share a place. */
bmx_status bmx_check_distinct(const bmx_tensor *out, const char *name);

/* Whether views of one shape, on that back end, have every element in the same place. */
bool bmx_same_elements(const bmx_backend *backend, const bmx_tensor *a, const bmx_tensor *b);

/* Fails if the views share a byte. */
bmx_status bmx_check_apart(const bmx_backend *backend, const bmx_tensor *out, const char *name,
                           const bmx_tensor *other, const char *other_name);

#endif
