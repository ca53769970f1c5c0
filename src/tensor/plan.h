/* The shapes of results, and the plans that back ends run. Calls and graphs share these. */
#ifndef BMX_TENSOR_PLAN_H
#define BMX_TENSOR_PLAN_H

#include "tensor/view.h"

/* Checks the input, and turns `axes` into a bit for each of its axes, counted from the first. */
bmx_status bmx_check_softmax(const bmx_tensor *x, const char *name, bmx_axes *axes);

/* The view with those axes left out, or of length 1. Its strides are stale. */
bmx_tensor bmx_reduced(const bmx_tensor *x, bmx_axes axes, bool keep_axes);

/* The view with axes of length 1 put in at those places. */
bmx_tensor bmx_unreduced(const bmx_tensor *out, bmx_axes axes);

/* A group of no elements sums as -infinity alone does. This view of one on the host, repeated to
 * the shape of `like`, stands in for an empty input. */
bmx_tensor bmx_minus_infinity(const bmx_tensor *like);

/* Checks the inputs, and gives the type and shape of the result. */
bmx_status bmx_check_difference(const bmx_tensor *a, const char *a_name, const bmx_tensor *b,
                                const char *b_name, bmx_tensor *out);

/* Fails unless both are quantised or neither is. */
bmx_status bmx_check_quantised_alike(const bmx_tensor *a, const char *a_name, const bmx_tensor *b,
                                     const char *b_name);

/* The planners take views that are not empty, in the order BMX_OUT, BMX_IN, BMX_OTHER. They reverse
 * some axes, and give the places from which the plan's steps count. */

/* The output of BMX_LOGSUMEXP keeps its reduced axes, with length 1. */
bmx_softmax_plan bmx_plan_softmax(bmx_softmax_kind kind, bmx_axes axes, const bmx_tensor views[],
                                  bmx_place places[]);

bmx_difference_plan bmx_plan_difference(const bmx_tensor views[], bmx_place places[]);

/* Loops over `count` views that broadcast to the first one's shape, in the order of its strides. */
bmx_nest bmx_plan_elements(const bmx_tensor views[], int count, bmx_place places[]);

#endif
