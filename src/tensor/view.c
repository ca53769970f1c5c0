#include "tensor/view.h"

#include <stdio.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/sized.h"

/* Offsets in bytes stay below this, so that sums of a few of them fit int64_t. */
static const size_t MAX_BYTES = (size_t)1 << 60;

/* Within these, float32 holds every real value of a quantised tensor, and their differences. */
static const float MIN_SCALE = 1e-30f, MAX_SCALE = 1e30f;

const char *bmx_dtype_name(bmx_dtype dtype)
{
    static const char *const names[] = {"float64", "float32", "uint8",  "float16", "bfloat16",
                                        "int8",    "int16",   "uint16", "int32",   "uint32"};
    return (size_t)dtype < sizeof names / sizeof *names ? names[dtype] : NULL;
}

bmx_shape_text bmx_describe_shape(const bmx_tensor *view)
{
    bmx_shape_text shape = {"("};
    size_t used = 1;
    for (size_t a = 0; a < view->rank; a++)
        used += (size_t)snprintf(shape.text + used, sizeof shape.text - used, a ? ", %zu" : "%zu",
                                 view->shape[a]);
    snprintf(shape.text + used, sizeof shape.text - used, view->rank == 1 ? ",)" : ")");
    return shape;
}

static bmx_status check_quantisation(const bmx_tensor *t, const char *name)
{
    if (t->scale == 0 && t->zero_point == 0)
        return BMX_OK;
    if (t->dtype != BMX_UINT8 && t->dtype != BMX_INT8 && t->dtype != BMX_INT16)
        return bmx_fail(BMX_ERR_ARGUMENT, "%s is %s; only uint8, int8 and int16 can be quantised",
                        name, bmx_dtype_name(t->dtype));
    if (!(t->scale >= MIN_SCALE && t->scale <= MAX_SCALE))
        return bmx_fail(BMX_ERR_ARGUMENT, "the scale of %s is %g; it must be from %g to %g", name,
                        t->scale, MIN_SCALE, MAX_SCALE);
    const int32_t least = t->dtype == BMX_UINT8 ? 0 : t->dtype == BMX_INT8 ? INT8_MIN : INT16_MIN;
    const int32_t most = t->dtype == BMX_UINT8 ? UINT8_MAX : -least - 1;
    if (t->zero_point < least || t->zero_point > most)
        return bmx_fail(BMX_ERR_ARGUMENT, "the zero point of %s is %d, which %s cannot hold", name,
                        t->zero_point, bmx_dtype_name(t->dtype));
    return BMX_OK;
}

bmx_status bmx_check_kind(const bmx_tensor *tensor, const char *name)
{
    if (!bmx_dtype_name(tensor->dtype))
        return bmx_fail(BMX_ERR_ARGUMENT, "the type of %s, %d, is not a bmx_dtype", name,
                        (int)tensor->dtype);
    if (tensor->rank > BMX_MAX_RANK)
        return bmx_fail(BMX_ERR_LIMIT, "%s has %zu axes; the limit is %d", name, tensor->rank,
                        BMX_MAX_RANK);
    return check_quantisation(tensor, name);
}

size_t bmx_view_count(const bmx_tensor *view)
{
    size_t count = 1;
    for (size_t a = 0; a < view->rank; a++)
        count = bmx_mul(count, view->shape[a]);
    return count;
}

static bmx_status check_count(const bmx_tensor *view, const char *name)
{
    if (bmx_mul(bmx_view_count(view), bmx_dtype_size(view->dtype)) < MAX_BYTES)
        return BMX_OK;
    return bmx_fail(BMX_ERR_LIMIT, "the size of %s, of shape %s, overflows", name,
                    bmx_describe_shape(view).text);
}

bmx_status bmx_view_make_dense(bmx_tensor *view, const char *name)
{
    BMX_TRY(check_count(view, name));
    size_t stride = bmx_view_count(view) > 0;
    memset(view->strides, 0, sizeof view->strides);
    for (size_t a = view->rank; a-- > 0;) {
        view->strides[a] = view->shape[a] > 1 ? (int64_t)stride : 0;
        stride *= view->shape[a];
    }
    view->strided = true;
    return BMX_OK;
}

static bmx_status take_strides(bmx_tensor *view, const char *name)
{
    for (size_t a = 0; a < view->rank && !view->strided; a++)
        if (view->strides[a])
            return bmx_fail(BMX_ERR_ARGUMENT, "%s has strides, but `strided` is not set", name);
    if (!view->strided || bmx_view_count(view) == 0)
        return bmx_view_make_dense(view, name);
    for (size_t a = 0; a < view->rank; a++)
        view->strides[a] = view->shape[a] > 1 ? view->strides[a] : 0;
    return check_count(view, name);
}

static bmx_status check_memory(const bmx_tensor *view, const char *name)
{
    const size_t size = bmx_dtype_size(view->dtype);
    size_t span = view->offset;
    for (size_t a = 0; a < view->rank; a++) {
        const size_t stride = (size_t)view->strides[a];
        span = bmx_add(span, bmx_mul(view->shape[a] - 1, view->strides[a] < 0 ? -stride : stride));
    }
    if (bmx_mul(span, size) >= MAX_BYTES)
        return bmx_fail(BMX_ERR_LIMIT, "the strides and offset of %s overflow", name);
    if (!view->data)
        return bmx_fail(BMX_ERR_ARGUMENT, "the data of %s is null", name);
    if ((uintptr_t)view->data % size)
        return bmx_fail(BMX_ERR_ARGUMENT, "the data of %s is not aligned to its %zu-byte elements",
                        name, size);
    return BMX_OK;
}

bmx_status bmx_view_import(bmx_tensor *view, const bmx_tensor *theirs, const char *name)
{
    *view = (bmx_tensor){0};
    if (!theirs)
        return bmx_fail(BMX_ERR_ARGUMENT, "%s must not be null", name);
    BMX_TRY(bmx_import(view, sizeof *view, theirs, "bmx_tensor"));
    BMX_TRY(bmx_check_kind(view, name));
    BMX_TRY(take_strides(view, name));
    if (bmx_view_count(view) > 0)
        BMX_TRY(check_memory(view, name));
    return BMX_OK;
}

void bmx_view_reach(const bmx_tensor *view, int64_t *lowest, int64_t *highest)
{
    *lowest = *highest = 0;
    for (size_t a = 0; a < view->rank; a++)
        *(view->strides[a] < 0 ? lowest : highest) +=
            (int64_t)(view->shape[a] - 1) * view->strides[a];
}

bmx_place bmx_view_place(const bmx_tensor *view)
{
    return (bmx_place){view->data, (int64_t)(view->offset * bmx_dtype_size(view->dtype))};
}

bmx_tensor bmx_view_broadcast(const bmx_tensor *view, const bmx_tensor *like)
{
    bmx_tensor repeated = *view;
    const size_t added = like->rank - view->rank;
    repeated.rank = like->rank;
    for (size_t a = 0; a < like->rank; a++) {
        repeated.shape[a] = like->shape[a];
        repeated.strides[a] = a < added ? 0 : view->strides[a - added];
    }
    return repeated;
}

static bool same_shape(const bmx_tensor *a, const bmx_tensor *b)
{
    return a->rank == b->rank && memcmp(a->shape, b->shape, a->rank * sizeof *a->shape) == 0;
}

bmx_status bmx_check_like(const bmx_tensor *view, const bmx_tensor *wanted, const char *name)
{
    if (view->dtype != wanted->dtype)
        return bmx_fail(BMX_ERR_ARGUMENT, "%s is %s, but must be %s", name,
                        bmx_dtype_name(view->dtype), bmx_dtype_name(wanted->dtype));
    if (!same_shape(view, wanted))
        return bmx_fail(BMX_ERR_ARGUMENT, "%s has the shape %s, but must have the shape %s", name,
                        bmx_describe_shape(view).text, bmx_describe_shape(wanted).text);
    return BMX_OK;
}

bmx_status bmx_tensor_layout(bmx_tensor *tensor, bmx_layout layout, size_t b, size_t f, size_t z,
                             size_t y, size_t x)
{
    enum { RANK = 5 };
    if (!tensor || (unsigned)layout > BMX_BFZYX)
        return bmx_fail(BMX_ERR_ARGUMENT, "tensor is null, or %d is not a bmx_layout", (int)layout);
    if (layout != BMX_BFZYX && z != 1)
        return bmx_fail(BMX_ERR_ARGUMENT, "z is %zu, but only bfzyx has that axis", z);
    /* Laid out with its axes in memory order, which is then turned to (b, f, z, y, x). */
    const size_t shape[RANK] = {b, f, z, y, x};
    const int *places =
        layout == BMX_YXFB ? (int[RANK]){4, 3, 0, 1, 2} : (int[RANK]){0, 1, 2, 3, 4};
    bmx_tensor ours = {0}, stored = {.dtype = BMX_UINT8, .rank = RANK};
    for (size_t a = 0; a < RANK; a++)
        stored.shape[places[a]] = shape[a];
    BMX_TRY(bmx_import(&ours, sizeof ours, tensor, "bmx_tensor"));
    BMX_TRY(bmx_view_make_dense(&stored, "the tensor"));
    ours.rank = RANK;
    ours.strided = true;
    for (size_t a = 0; a < RANK; a++) {
        ours.shape[a] = shape[a];
        ours.strides[a] = stored.strides[places[a]];
    }
    return bmx_export(tensor, &ours, sizeof ours, "bmx_tensor");
}
