/* Running a program. Every tensor is checked before any is touched. */
#include <string.h>

#include "backend/loop_nest.h"
#include "core/error.h"
#include "core/modes.h"
#include "tensor/overlap.h"
#include "tensor/program.h"

static bmx_status check_tensor(const bmx_program *program, const bmx_node *node)
{
    const bmx_tensor *given = &node->bound, *wanted = &node->tensor;
    BMX_TRY(bmx_check_like(given, wanted, node->name));
    if (memcmp(given->strides, wanted->strides, given->rank * sizeof *given->strides) != 0)
        return bmx_fail(BMX_ERR_ARGUMENT, "%s must be dense and row-major", node->name);
    if (given->scale != 0 &&
        (given->scale != wanted->scale || given->zero_point != wanted->zero_point))
        return bmx_fail(BMX_ERR_ARGUMENT, "the scale or zero point of %s is not the graph's",
                        node->name);
    return bmx_device_check(&program->device, given, node->name);
}

static bmx_status bind(bmx_program *program, const char *name, const bmx_tensor *tensor)
{
    size_t index;
    BMX_TRY(bmx_graph_find(&program->graph, name, &index));
    bmx_node *node = &program->graph.nodes[index];
    if (!bmx_node_is_bound(node))
        return bmx_fail(BMX_ERR_ARGUMENT, "node \"%s\" is not an input or an output", name);
    if (node->bound.size)
        return bmx_fail(BMX_ERR_ARGUMENT, "node \"%s\" is given twice", name);
    BMX_TRY(bmx_view_import(&node->bound, tensor, name));
    return check_tensor(program, node);
}

static bmx_status check_binding(const bmx_program *program, const bmx_node *node)
{
    if (!node->bound.size)
        return bmx_fail(BMX_ERR_ARGUMENT, "no tensor is given for the %s \"%s\"",
                        node->is_output ? "output" : "input", node->name);
    for (const bmx_node *other = program->graph.nodes; other < node; other++)
        if (other->bound.size && (node->is_output || other->is_output))
            BMX_TRY(bmx_check_apart(program->device.backend, &node->bound, node->name,
                                    &other->bound, other->name));
    return BMX_OK;
}

static bool is_staged(const bmx_program *program, const bmx_node *node)
{
    return node->bound.size && node->memory && bmx_must_stage(&program->device, &node->bound);
}

static bmx_place place_of(const bmx_program *program, const bmx_node *node)
{
    return node->bound.size && !is_staged(program, node) ? bmx_view_place(&node->bound)
                                                         : (bmx_place){node->memory, 0};
}

static void *host_data(const bmx_node *node)
{
    return bmx_address(bmx_view_place(&node->bound), 0, 1);
}

static bmx_status run_node(const bmx_program *program, const bmx_node *node)
{
    const bmx_tensor_device *device = &program->device;
    if (!node->operation && is_staged(program, node))
        return device->ops->upload(device->context, node->memory, host_data(node),
                                   bmx_node_bytes(node));
    if (!node->operation || bmx_node_bytes(node) == 0)
        return BMX_OK;
    bmx_place places[BMX_OPERANDS] = {[BMX_OUT] = place_of(program, node)};
    for (int i = 0; i < node->operation->n_inputs; i++)
        places[BMX_IN + i] = place_of(program, &program->graph.nodes[node->inputs[i]]);
    return node->operation->run(device, node, places);
}

bmx_status bmx_program_run(bmx_program *program, size_t count, const char *const *names,
                           const bmx_tensor *const *tensors)
{
    BMX_DEFAULT_MODES;
    BMX_REQUIRE(program && names && tensors, "program, names and tensors");
    const bmx_tensor_device *device = &program->device;
    bmx_node *const nodes = program->graph.nodes, *const end = nodes + program->graph.n_nodes;
    bool staged = false;
    for (bmx_node *node = nodes; node < end; node++)
        node->bound.size = 0;
    for (size_t i = 0; i < count; i++)
        BMX_TRY(bind(program, names[i], tensors[i]));
    for (const bmx_node *node = nodes; node < end; node++)
        BMX_TRY(bmx_node_is_bound(node) ? check_binding(program, node) : BMX_OK);
    for (const bmx_node *node = nodes; node < end; node++)
        BMX_TRY(run_node(program, node));
    for (const bmx_node *node = nodes; node < end; node++) {
        staged |= is_staged(program, node);
        if (node->is_output && is_staged(program, node))
            BMX_TRY(device->ops->download(device->context, host_data(node), node->memory,
                                          bmx_node_bytes(node)));
    }
    return bmx_device_finish(device, staged);
}
