/* The operations of graphs. Their tensors are dense, so a plan starts where each does. */
#include "backend/pwl.h"
#include "core/error.h"
#include "core/memory.h"
#include "mixture/model/family.h"
#include "mixture/model/model.h"
#include "tensor/graph.h"
#include "tensor/plan.h"

static bmx_status shape_softmax(bmx_node *node, const bmx_node *const inputs[])
{
    const bmx_tensor *x = &inputs[0]->tensor;
    BMX_TRY(bmx_check_softmax(x, inputs[0]->name, &node->axes));
    node->tensor = node->kind == BMX_LOGSUMEXP ? bmx_reduced(x, node->axes, node->keep_axes) : *x;
    return BMX_OK;
}

static bmx_status prepare_softmax(const bmx_tensor_device *device, bmx_node *node,
                                  const bmx_node *const inputs[])
{
    bmx_tensor views[] = {[BMX_OUT] = node->tensor, [BMX_IN] = inputs[0]->tensor};
    if (node->kind == BMX_LOGSUMEXP && !node->keep_axes)
        views[BMX_OUT] = bmx_unreduced(&node->tensor, node->axes);
    if (bmx_view_count(&views[BMX_IN]) == 0) {
        views[BMX_IN] = bmx_minus_infinity(&views[BMX_OUT]);
        BMX_TRY(
            bmx_node_keep(device, node, views[BMX_IN].data, bmx_dtype_size(node->tensor.dtype)));
    }
    node->plan.softmax =
        bmx_plan_softmax(node->kind, node->axes, views, (bmx_place[BMX_OPERANDS]){0});
    size_t scratch = 0;
    BMX_TRY(device->ops->prepare_softmax(device->context, &node->plan.softmax, &scratch));
    if (scratch)
        BMX_TRY(device->ops->alloc(device->context, scratch, "scratch", &node->scratch));
    return BMX_OK;
}

static bmx_status run_softmax(const bmx_tensor_device *device, const bmx_node *node,
                              bmx_place places[])
{
    if (node->constants)
        places[BMX_IN] = (bmx_place){node->constants, 0};
    return device->ops->softmax(device->context, &node->plan.softmax, places, node->scratch);
}

static bmx_status add_softmax(bmx_graph *graph, const char *name, const char *x,
                              bmx_softmax_kind kind, bmx_axes axes, bool keep_axes)
{
    static const bmx_operation softmax = {1, shape_softmax, prepare_softmax, run_softmax};
    const bmx_node node = {
        .operation = &softmax, .kind = kind, .axes = axes, .keep_axes = keep_axes};
    return bmx_graph_add(graph, name, node, &x);
}

bmx_status bmx_graph_softmax(bmx_graph *graph, const char *name, const char *x, bmx_axes axes)
{
    return add_softmax(graph, name, x, BMX_SOFTMAX, axes, true);
}

bmx_status bmx_graph_log_softmax(bmx_graph *graph, const char *name, const char *x, bmx_axes axes)
{
    return add_softmax(graph, name, x, BMX_LOG_SOFTMAX, axes, true);
}

bmx_status bmx_graph_logsumexp(bmx_graph *graph, const char *name, const char *x, bmx_axes axes,
                               bool keep_axes)
{
    return add_softmax(graph, name, x, BMX_LOGSUMEXP, axes, keep_axes);
}

static bmx_status shape_difference(bmx_node *node, const bmx_node *const inputs[])
{
    const bmx_tensor given = node->tensor;
    const bmx_node *a = inputs[0], *b = inputs[1];
    BMX_TRY(bmx_check_difference(&a->tensor, a->name, &b->tensor, b->name, &node->tensor));
    node->tensor.scale = given.scale;
    node->tensor.zero_point = given.zero_point;
    BMX_TRY(bmx_check_kind(&node->tensor, "the result"));
    return bmx_check_quantised_alike(&a->tensor, a->name, &node->tensor, "the result");
}

static bmx_status prepare_difference(const bmx_tensor_device *device, bmx_node *node,
                                     const bmx_node *const inputs[])
{
    const bmx_tensor views[] = {node->tensor, inputs[0]->tensor, inputs[1]->tensor};
    node->plan.difference = bmx_plan_difference(views, (bmx_place[BMX_OPERANDS]){0});
    return device->ops->prepare_difference(device->context, &node->plan.difference);
}

static bmx_status run_difference(const bmx_tensor_device *device, const bmx_node *node,
                                 bmx_place places[])
{
    return device->ops->difference(device->context, &node->plan.difference, places);
}

bmx_status bmx_graph_squared_difference(bmx_graph *graph, const char *name, const char *a,
                                        const char *b, float scale, int32_t zero_point)
{
    static const bmx_operation difference = {2, shape_difference, prepare_difference,
                                             run_difference};
    const bmx_node node = {.operation = &difference,
                           .tensor = {.scale = scale, .zero_point = zero_point}};
    return bmx_graph_add(graph, name, node, (const char *[]){a, b});
}

static bmx_status shape_mixture(bmx_node *node, const bmx_node *const inputs[])
{
    const bmx_model *model = node->object;
    const bmx_tensor *x = &inputs[0]->tensor;
    if (x->dtype != BMX_FLOAT64 && x->dtype != BMX_FLOAT32)
        return bmx_fail(BMX_ERR_ARGUMENT, "%s is %s, but must be float32 or float64",
                        inputs[0]->name, bmx_dtype_name(x->dtype));
    if (x->rank == 0 || x->shape[x->rank - 1] != model->d)
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "%s has the shape %s, but its last axis must be the model's %zu columns",
                        inputs[0]->name, bmx_describe_shape(x).text, model->d);
    node->tensor = *x;
    node->tensor.shape[x->rank - 1] = model->k;
    return BMX_OK;
}

static bmx_status prepare_mixture(const bmx_tensor_device *device, bmx_node *node,
                                  const bmx_node *const inputs[])
{
    (void)inputs;
    node->plan.mixture = bmx_model_view(node->object);
    return device->ops->open_scorer(device->context, &node->plan.mixture, node->tensor.dtype,
                                    bmx_view_count(&node->tensor) / node->plan.mixture.k,
                                    &node->scorer);
}

static bmx_status run_mixture(const bmx_tensor_device *device, const bmx_node *node,
                              bmx_place places[])
{
    return device->ops->score(node->scorer, places);
}

bmx_status bmx_graph_mixture(bmx_graph *graph, const char *name, const char *x,
                             const bmx_model *model)
{
    static const bmx_operation mixture = {1, shape_mixture, prepare_mixture, run_mixture};
    BMX_REQUIRE(model, "model");
    BMX_TRY(bmx_require_plain(model, "a graph"));
    return bmx_graph_add(graph, name, (bmx_node){.operation = &mixture, .object = model}, &x);
}

static bmx_status shape_pwl(bmx_node *node, const bmx_node *const inputs[])
{
    const bmx_tensor *x = &inputs[0]->tensor;
    if (x->dtype != BMX_INT32)
        return bmx_fail(BMX_ERR_ARGUMENT, "%s is %s, but must be int32", inputs[0]->name,
                        bmx_dtype_name(x->dtype));
    node->tensor = *x;
    node->tensor.dtype = BMX_INT16;
    return BMX_OK;
}

static bmx_status prepare_pwl(const bmx_tensor_device *device, bmx_node *node,
                              const bmx_node *const inputs[])
{
    (void)inputs;
    const bmx_pwl *table = node->object;
    BMX_TRY(device->ops->prepare_pwl ? device->ops->prepare_pwl(device->context) : BMX_OK);
    return bmx_node_keep(device, node, table->segments, sizeof table->segments);
}

static bmx_status run_pwl(const bmx_tensor_device *device, const bmx_node *node, bmx_place places[])
{
    return device->ops->pwl(device->context, node->object, node->constants,
                            bmx_view_count(&node->tensor), places);
}

bmx_status bmx_graph_pwl(bmx_graph *graph, const char *name, const char *x, const bmx_pwl *table)
{
    static const bmx_operation pwl = {1, shape_pwl, prepare_pwl, run_pwl};
    BMX_REQUIRE(table, "table");
    return bmx_graph_add(graph, name, (bmx_node){.operation = &pwl, .object = table}, &x);
}
