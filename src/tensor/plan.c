#include "tensor/plan.h"

#include <math.h>

#include "core/error.h"
#include "core/memory.h"

static bmx_status resolve_axes(const bmx_tensor *x, const char *name, bmx_axes *axes)
{
    enum { BITS = 32 };
    if (*axes == 0)
        return bmx_fail(BMX_ERR_ARGUMENT, "the set of axes is empty; axis 0 is BMX_AXIS(0)");
    const int rank = (int)x->rank;
    bmx_axes resolved = *axes == BMX_ALL_AXES ? ((bmx_axes)1 << rank) - 1 : 0;
    for (int bit = 0; bit < BITS && *axes != BMX_ALL_AXES; bit++) {
        const int given = bit < BITS / 2 ? bit : bit - BITS,
                  axis = given < 0 ? given + rank : given;
        if (!(*axes >> bit & 1))
            continue;
        if (axis < 0 || axis >= rank)
            return bmx_fail(BMX_ERR_ARGUMENT, "axis %d is out of range for %s, of shape %s", given,
                            name, bmx_describe_shape(x).text);
        if (resolved >> axis & 1)
            return bmx_fail(BMX_ERR_ARGUMENT, "axis %d of %s is given twice", axis, name);
        resolved |= (bmx_axes)1 << axis;
    }
    *axes = resolved;
    return BMX_OK;
}

bmx_status bmx_check_softmax(const bmx_tensor *x, const char *name, bmx_axes *axes)
{
    if (x->dtype != BMX_FLOAT64 && x->dtype != BMX_FLOAT32 && x->dtype != BMX_FLOAT16 &&
        x->dtype != BMX_BFLOAT16)
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "%s is %s, but must be float16, bfloat16, float32 or float64", name,
                        bmx_dtype_name(x->dtype));
    return resolve_axes(x, name, axes);
}

bmx_tensor bmx_reduced(const bmx_tensor *x, bmx_axes axes, bool keep_axes)
{
    bmx_tensor out = *x;
    out.rank = 0;
    for (size_t a = 0; a < x->rank; a++)
        if (keep_axes || !(axes >> a & 1))
            out.shape[out.rank++] = axes >> a & 1 ? 1 : x->shape[a];
    return out;
}

bmx_tensor bmx_unreduced(const bmx_tensor *out, bmx_axes axes)
{
    bmx_tensor whole = *out;
    whole.rank += (size_t)__builtin_popcount(axes);
    for (size_t a = 0, kept = 0; a < whole.rank; a++) {
        whole.shape[a] = axes >> a & 1 ? 1 : out->shape[kept];
        whole.strides[a] = axes >> a & 1 ? 0 : out->strides[kept++];
    }
    return whole;
}

bmx_tensor bmx_minus_infinity(const bmx_tensor *like)
{
    static const double as_float64 = -INFINITY;
    static const float as_float32 = -INFINITY;
    static const uint16_t half = 0xfc00, brain = 0xff80;
    const void *value = like->dtype == BMX_FLOAT64   ? (const void *)&as_float64
                        : like->dtype == BMX_FLOAT32 ? (const void *)&as_float32
                        : like->dtype == BMX_FLOAT16 ? &half
                                                     : &brain;
    return bmx_view_broadcast(&(bmx_tensor){.data = (void *)value, .dtype = like->dtype}, like);
}

bmx_status bmx_check_quantised_alike(const bmx_tensor *a, const char *a_name, const bmx_tensor *b,
                                     const char *b_name)
{
    if ((a->scale != 0) == (b->scale != 0))
        return BMX_OK;
    return bmx_fail(BMX_ERR_ARGUMENT, "%s is quantised, but %s has no scale",
                    a->scale != 0 ? a_name : b_name, a->scale != 0 ? b_name : a_name);
}

bmx_status bmx_check_difference(const bmx_tensor *a, const char *a_name, const bmx_tensor *b,
                                const char *b_name, bmx_tensor *out)
{
    if (a->dtype != b->dtype)
        return bmx_fail(BMX_ERR_ARGUMENT, "%s is %s, but %s is %s", a_name,
                        bmx_dtype_name(a->dtype), b_name, bmx_dtype_name(b->dtype));
    *out = (bmx_tensor){.size = sizeof *out, .dtype = a->dtype, .rank = bmx_max(a->rank, b->rank)};
    for (size_t back = 1; back <= out->rank; back++) {
        const size_t m = back <= a->rank ? a->shape[a->rank - back] : 1;
        const size_t n = back <= b->rank ? b->shape[b->rank - back] : 1;
        if (m != n && m != 1 && n != 1)
            return bmx_fail(BMX_ERR_ARGUMENT,
                            "the shapes of %s and %s, %s and %s, do not broadcast", a_name, b_name,
                            bmx_describe_shape(a).text, bmx_describe_shape(b).text);
        out->shape[out->rank - back] = m == 1 ? n : m;
    }
    return bmx_check_quantised_alike(a, a_name, b, b_name);
}

/* Joins each loop to the one outside it, wherever that just carries on from it. */
static void merge_loops(bmx_nest *nest)
{
    size_t kept = 0;
    for (size_t level = 1; level < nest->depth; level++) {
        bmx_loop inner = nest->loops[level];
        bool merges = true;
        for (int o = 0; o < BMX_OPERANDS; o++)
            merges &= nest->loops[kept].steps[o] == inner.steps[o] * (int64_t)inner.n;
        if (merges)
            inner.n *= nest->loops[kept].n;
        kept += !merges;
        nest->loops[kept] = inner;
    }
    nest->depth = kept + 1;
}

/* Loops over those axes of views[leader], with its steps made positive and falling. */
static bmx_nest make_nest(const bmx_tensor views[], int count, int leader, bmx_axes axes,
                          bmx_place places[])
{
    bmx_nest nest = {.count = 1, .loops = {{.n = 1}}};
    for (size_t a = 0; a < views[leader].rank; a++) {
        bmx_loop loop = {.n = views[leader].shape[a]};
        if (!(axes >> a & 1) || loop.n == 1)
            continue;
        const bool reversed = views[leader].strides[a] < 0;
        for (int o = 0; o < count; o++) {
            const int64_t stride = views[o].strides[a];
            loop.steps[o] = reversed ? -stride : stride;
            if (reversed)
                places[o].offset +=
                    stride * (int64_t)((loop.n - 1) * bmx_dtype_size(views[o].dtype));
        }
        size_t level = nest.depth++;
        for (; level > 0 && nest.loops[level - 1].steps[leader] < loop.steps[leader]; level--)
            nest.loops[level] = nest.loops[level - 1];
        nest.loops[level] = loop;
        nest.count *= loop.n;
    }
    merge_loops(&nest);
    return nest;
}

static bool runs_along_memory(const bmx_loop *loop, bmx_softmax_kind kind)
{
    return loop->steps[BMX_IN] == 1 && (kind == BMX_LOGSUMEXP || loop->steps[BMX_OUT] == 1);
}

bmx_softmax_plan bmx_plan_softmax(bmx_softmax_kind kind, bmx_axes axes, const bmx_tensor views[],
                                  bmx_place places[])
{
    places[BMX_OUT] = bmx_view_place(&views[BMX_OUT]);
    places[BMX_IN] = bmx_view_place(&views[BMX_IN]);
    bmx_softmax_plan plan = {.kind = kind, .dtype = views[BMX_IN].dtype};
    plan.groups = make_nest(views, 2, BMX_IN, ~axes, places);
    plan.members = make_nest(views, 2, BMX_IN, axes, places);
    plan.form = plan.members.depth == 1 && runs_along_memory(plan.members.loops, kind) ? BMX_ROWS
                : runs_along_memory(bmx_innermost(&plan.groups), kind)                 ? BMX_COLUMNS
                                                                       : BMX_SCATTERED;
    return plan;
}

bmx_nest bmx_plan_elements(const bmx_tensor views[], int count, bmx_place places[])
{
    bmx_tensor repeated[BMX_OPERANDS] = {views[BMX_OUT]};
    for (int o = 0; o < count; o++) {
        repeated[o] = bmx_view_broadcast(&views[o], &views[BMX_OUT]);
        places[o] = bmx_view_place(&views[o]);
    }
    return make_nest(repeated, count, BMX_OUT, BMX_ALL_AXES, places);
}

bmx_difference_plan bmx_plan_difference(const bmx_tensor views[], bmx_place places[])
{
    bmx_difference_plan plan = {.dtype = views[BMX_OUT].dtype,
                                .nest = bmx_plan_elements(views, BMX_OPERANDS, places),
                                .quantised = views[BMX_OUT].scale != 0};
    for (int o = 0; o < BMX_OPERANDS; o++) {
        plan.scales[o] = views[o].scale;
        plan.zero_points[o] = views[o].zero_point;
    }
    return plan;
}
