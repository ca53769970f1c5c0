/* Views of tensors, and the kernels that mixtures are made of. */
#ifndef BELLMIX_TENSOR_H
#define BELLMIX_TENSOR_H

#include "bellmix/compute.h"
#include "bellmix/rows.h"

#define BMX_MAX_RANK 8

/* A view of the caller's memory. Members left zero take their defaults:
 *
 *     bmx_tensor t = {.size = sizeof t, .data = x, .dtype = BMX_FLOAT32,
 *                     .rank = 2, .shape = {n, k}};
 *
 * Rank 0 is one value. A tensor with an axis of length 0 is empty, and valid. */
typedef struct {
    size_t size;
    void *data;    /* aligned to its elements; never written for an input; may be null if empty */
    size_t offset; /* elements from `data` to the one whose indices are all 0 */
    size_t rank;
    size_t shape[BMX_MAX_RANK];
    int64_t strides[BMX_MAX_RANK]; /* in elements; they may be negative, and 0 in an input */
    bool strided;                  /* use `strides`; otherwise the tensor is dense and row-major */
    bool on_device;                /* `data` is a CUDA pointer or a cl_mem */
    bmx_dtype dtype;
    /* If `scale` is not 0, the tensor is quantised: q stands for scale * (q - zero_point).
     * Its type must then be uint8, int8 or int16. */
    float scale;
    int32_t zero_point;
} bmx_tensor;

/* A set of axes, such as BMX_AXIS(0) | BMX_AXIS(-1). It must not be empty. An index is from -16 to
 * 15, and a negative one counts from the end. */
typedef uint32_t bmx_axes;
#define BMX_AXIS(index) ((bmx_axes)1 << (31 & (index)))
#define BMX_ALL_AXES ((bmx_axes)0xffffffff)

/* Orders in memory, slowest first, of batch, feature and the spatial axes. */
typedef enum { BMX_BFYX = 0, BMX_YXFB = 1, BMX_BFZYX = 2 } bmx_layout;

/* The axes of a tensor that bmx_tensor_layout() shaped, whatever its layout. */
#define BMX_AXIS_B BMX_AXIS(0)
#define BMX_AXIS_F BMX_AXIS(1)
#define BMX_AXIS_Z BMX_AXIS(2)
#define BMX_AXIS_Y BMX_AXIS(3)
#define BMX_AXIS_X BMX_AXIS(4)
#define BMX_AXES_FYX (BMX_AXIS_F | BMX_AXIS_Z | BMX_AXIS_Y | BMX_AXIS_X)

/* Gives the tensor (set its size first) the shape (b, f, z, y, x) and the layout's strides.
 * z must be 1 in a layout that lacks it. */
BMX_API bmx_status bmx_tensor_layout(bmx_tensor *tensor, bmx_layout layout, size_t b, size_t f,
                                     size_t z, size_t y, size_t x);

/* What follows holds for all the calls below.
 * - Inputs and `out` have one type, and each may be on the host or on the device.
 * - `out` may be the very same view as an input. It must share no other memory with one, and no
 *   two of its elements may share a place.
 * - With compute->queue set and every tensor on the device, a call only enqueues its work.
 * - Only cancelling or a device fault can leave `out` partly written. */

/* A group is the elements whose indices differ only along `axes`. With m its largest value, these
 * give exp(x - m) / sum exp(x - m), and (x - m) - log sum exp(x - m). The type is any of the four
 * floats, and `out` has x's shape. A NaN, a +infinity or nothing but -infinity makes the whole
 * group NaN; otherwise -infinity gives 0 and -infinity. */
BMX_API bmx_status bmx_softmax(const bmx_tensor *x, bmx_axes axes, const bmx_compute *compute,
                               const bmx_tensor *out);
BMX_API bmx_status bmx_log_softmax(const bmx_tensor *x, bmx_axes axes, const bmx_compute *compute,
                                   const bmx_tensor *out);

/* log sum exp(x) of each group. `out` has x's shape with `axes` left out, or of length 1.
 * A group with a NaN gives NaN; otherwise one with +infinity gives that, and one that is empty or
 * all -infinity gives -infinity. */
BMX_API bmx_status bmx_logsumexp(const bmx_tensor *x, bmx_axes axes, const bmx_compute *compute,
                                 const bmx_tensor *out);

/* (a - b)^2, with the shapes broadcast as in NumPy; the same bits on every device.
 * - Floats: the difference is rounded to the type, and then its square.
 * - Integers: the exact result, or the type's largest value if that is less.
 * - Quantised (all three tensors, or none): (real a - real b)^2 / scale + zero_point, each step in
 *   float32, rounded to the nearest with ties to even, and clamped to the type. */
BMX_API bmx_status bmx_squared_difference(const bmx_tensor *a, const bmx_tensor *b,
                                          const bmx_compute *compute, const bmx_tensor *out);

#endif
