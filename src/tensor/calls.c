/* The public calls that run one operation. */
#include <string.h>

#include "backend/loop_nest.h"
#include "core/error.h"
#include "core/modes.h"
#include "tensor/device.h"
#include "tensor/overlap.h"
#include "tensor/plan.h"

typedef struct {
    int count; /* of operands */
    const char *names[BMX_OPERANDS];
    bmx_tensor views[BMX_OPERANDS];  /* the caller's */
    bmx_tensor placed[BMX_OPERANDS]; /* those, or their twins on the device */
    bmx_tensor_device device;
    void *scratch;
    bool takes_values; /* a host input of one element goes with the launch, which need not wait */
    uint64_t values[BMX_OPERANDS];
} call;

static bmx_status import_views(call *c, const bmx_tensor *const theirs[])
{
    for (int o = c->count - 1; o >= 0; o--)
        BMX_TRY(bmx_view_import(&c->views[o], theirs[o], c->names[o]));
    return BMX_OK;
}

static bmx_status check_overlaps(const call *c)
{
    const bmx_tensor *out = &c->views[BMX_OUT];
    BMX_TRY(bmx_check_distinct(out, "out"));
    for (int o = BMX_IN; o < c->count; o++) {
        const bmx_tensor *in = &c->views[o], repeated = bmx_view_broadcast(in, out);
        if (bmx_view_count(in) == bmx_view_count(out) &&
            bmx_same_elements(c->device.backend, &repeated, out))
            continue;
        if (bmx_check_apart(c->device.backend, out, "out", in, c->names[o]) != BMX_OK)
            return bmx_fail(BMX_ERR_ARGUMENT, "%s without being the very same view",
                            bmx_last_error());
    }
    return BMX_OK;
}

/* Opens the device and, unless the output is empty, brings the operands within its reach. */
static bmx_status begin(call *c, const bmx_compute *compute)
{
    const void *memory = NULL;
    for (int o = 0; o < c->count; o++)
        if (c->views[o].on_device && bmx_view_count(&c->views[o]) > 0)
            memory = c->views[o].data;
    BMX_TRY(bmx_device_find(&c->device, compute));
    BMX_TRY(check_overlaps(c));
    BMX_TRY(bmx_device_open(&c->device, memory));
    for (int o = 0; o < c->count; o++)
        BMX_TRY(bmx_device_check(&c->device, &c->views[o], c->names[o]));
    for (int o = 0; o < c->count && bmx_view_count(c->views) > 0; o++) {
        c->placed[o] = c->views[o];
        if (!bmx_must_stage(&c->device, &c->views[o]))
            continue;
        if (c->takes_values && o != BMX_OUT && bmx_view_count(&c->views[o]) == 1) {
            memcpy(c->values + o, bmx_address(bmx_view_place(&c->views[o]), 0, 1),
                   bmx_dtype_size(c->views[o].dtype));
            c->placed[o].data = NULL;
            continue;
        }
        BMX_TRY(bmx_make_twin(&c->device, &c->views[o], c->names[o], &c->placed[o]));
        if (o != BMX_OUT)
            BMX_TRY(bmx_transfer(&c->device, &c->views[o], &c->placed[o], true));
    }
    return BMX_OK;
}

static bool has_twin(const call *c, int operand)
{
    return c->placed[operand].data && c->placed[operand].on_device && !c->views[operand].on_device;
}

/* Delivers the result if all went well, and frees everything. */
static bmx_status end(call *c, bmx_status status)
{
    if (!c->device.context)
        return status;
    if (status == BMX_OK && has_twin(c, BMX_OUT))
        status = bmx_transfer(&c->device, &c->views[BMX_OUT], &c->placed[BMX_OUT], false);
    bool staged = false;
    for (int o = 0; o < c->count; o++) {
        staged |= has_twin(c, o);
        if (has_twin(c, o))
            c->device.ops->free(c->device.context, c->placed[o].data);
    }
    if (c->scratch)
        c->device.ops->free(c->device.context, c->scratch);
    if (status == BMX_OK)
        status = bmx_device_finish(&c->device, staged);
    bmx_device_close(&c->device);
    return status;
}

/* Leaves the output with the input's rank, and an input that is empty only if the output is. */
static bmx_status check_softmax(call *c, bmx_softmax_kind kind, bmx_axes *axes)
{
    bmx_tensor *x = &c->views[BMX_IN], *out = &c->views[BMX_OUT];
    BMX_TRY(bmx_check_softmax(x, "x", axes));
    if (kind != BMX_LOGSUMEXP)
        return bmx_check_like(out, x, "out");
    const bool keeps_axes = out->rank == x->rank;
    const bmx_tensor wanted = bmx_reduced(x, *axes, keeps_axes);
    BMX_TRY(bmx_check_like(out, &wanted, "out"));
    if (!keeps_axes)
        *out = bmx_unreduced(out, *axes);
    if (bmx_view_count(x) == 0)
        *x = bmx_minus_infinity(out);
    return BMX_OK;
}

static bmx_status run_softmax(call *c, bmx_softmax_kind kind, const bmx_tensor *const theirs[],
                              bmx_axes axes, const bmx_compute *compute)
{
    BMX_TRY(import_views(c, theirs));
    BMX_TRY(check_softmax(c, kind, &axes));
    BMX_TRY(begin(c, compute));
    if (bmx_view_count(&c->views[BMX_OUT]) == 0)
        return BMX_OK;
    const bmx_tensor_ops *ops = c->device.ops;
    bmx_place places[BMX_OPERANDS] = {0};
    const bmx_softmax_plan plan = bmx_plan_softmax(kind, axes, c->placed, places);
    size_t scratch = 0;
    BMX_TRY(ops->prepare_softmax(c->device.context, &plan, &scratch));
    if (scratch)
        BMX_TRY(ops->alloc(c->device.context, scratch, "scratch", &c->scratch));
    return ops->softmax(c->device.context, &plan, places, c->scratch);
}

static bmx_status softmax(bmx_softmax_kind kind, const bmx_tensor *x, bmx_axes axes,
                          const bmx_compute *compute, const bmx_tensor *out)
{
    BMX_DEFAULT_MODES;
    call c = {.count = 2, .names = {"out", "x"}};
    return end(&c, run_softmax(&c, kind, (const bmx_tensor *[]){out, x}, axes, compute));
}

bmx_status bmx_softmax(const bmx_tensor *x, bmx_axes axes, const bmx_compute *compute,
                       const bmx_tensor *out)
{
    return softmax(BMX_SOFTMAX, x, axes, compute, out);
}

bmx_status bmx_log_softmax(const bmx_tensor *x, bmx_axes axes, const bmx_compute *compute,
                           const bmx_tensor *out)
{
    return softmax(BMX_LOG_SOFTMAX, x, axes, compute, out);
}

bmx_status bmx_logsumexp(const bmx_tensor *x, bmx_axes axes, const bmx_compute *compute,
                         const bmx_tensor *out)
{
    return softmax(BMX_LOGSUMEXP, x, axes, compute, out);
}

static bmx_status run_difference(call *c, const bmx_tensor *const theirs[],
                                 const bmx_compute *compute)
{
    bmx_tensor wanted;
    BMX_TRY(import_views(c, theirs));
    BMX_TRY(bmx_check_difference(&c->views[BMX_IN], "a", &c->views[BMX_OTHER], "b", &wanted));
    BMX_TRY(bmx_check_like(&c->views[BMX_OUT], &wanted, "out"));
    BMX_TRY(bmx_check_quantised_alike(&c->views[BMX_IN], "a", &c->views[BMX_OUT], "out"));
    BMX_TRY(begin(c, compute));
    if (bmx_view_count(&c->views[BMX_OUT]) == 0)
        return BMX_OK;
    bmx_place places[BMX_OPERANDS];
    bmx_difference_plan plan = bmx_plan_difference(c->placed, places);
    memcpy(plan.values, c->values, sizeof plan.values);
    BMX_TRY(c->device.ops->prepare_difference(c->device.context, &plan));
    return c->device.ops->difference(c->device.context, &plan, places);
}

bmx_status bmx_squared_difference(const bmx_tensor *a, const bmx_tensor *b,
                                  const bmx_compute *compute, const bmx_tensor *out)
{
    BMX_DEFAULT_MODES;
    call c = {.count = 3, .names = {"out", "a", "b"}, .takes_values = true};
    return end(&c, run_difference(&c, (const bmx_tensor *[]){out, a, b}, compute));
}
