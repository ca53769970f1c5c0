/* Turning a graph into a program: first every shape, then all the memory. */
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/modes.h"
#include "core/sized.h"
#include "tensor/program.h"

typedef bmx_status node_fn(bmx_program *program, bmx_node *node, const bmx_node *const inputs[]);

static bmx_status each_node(bmx_program *program, node_fn *function)
{
    bmx_node *nodes = program->graph.nodes;
    for (bmx_node *node = nodes; node < nodes + program->graph.n_nodes; node++) {
        const bmx_node *const inputs[] = {&nodes[node->inputs[0]], &nodes[node->inputs[1]]};
        const bmx_status status = function(program, node, inputs);
        if (status != BMX_OK)
            return bmx_fail(status, "node \"%s\": %s", node->name, bmx_last_error());
    }
    return BMX_OK;
}

static bmx_status shape_node(bmx_program *program, bmx_node *node, const bmx_node *const inputs[])
{
    (void)program;
    BMX_TRY(node->operation ? node->operation->shape(node, inputs) : BMX_OK);
    return bmx_view_make_dense(&node->tensor, "its tensor");
}

bmx_status bmx_node_keep(const bmx_tensor_device *device, bmx_node *node, const void *bytes,
                         size_t size)
{
    BMX_TRY(device->ops->alloc(device->context, size, "constants", &node->constants));
    if (device->ops->upload)
        return device->ops->upload(device->context, node->constants, bytes, size);
    memcpy(node->constants, bytes, size);
    return BMX_OK;
}

/* On a GPU, inputs and outputs get memory too, since a run may bring them from the host. */
static bmx_status prepare_node(bmx_program *program, bmx_node *node, const bmx_node *const inputs[])
{
    const bmx_tensor_device *device = &program->device;
    if (bmx_node_bytes(node) == 0)
        return BMX_OK;
    if (!bmx_node_is_bound(node) || device->ops->upload)
        BMX_TRY(
            device->ops->alloc(device->context, bmx_node_bytes(node), "its tensor", &node->memory));
    return node->operation ? node->operation->prepare(device, node, inputs) : BMX_OK;
}

static bmx_status copy_graph(bmx_graph *copy, const bmx_graph *graph, size_t batch_size)
{
    bool has_output = false;
    for (size_t i = 0; i < graph->n_nodes; i++)
        has_output |= graph->nodes[i].is_output;
    if (!has_output)
        return bmx_fail(BMX_ERR_ARGUMENT, "the graph has no output");
    copy->nodes = bmx_alloc(graph->n_nodes, sizeof *copy->nodes);
    if (!copy->nodes)
        return bmx_fail_memory("a program");
    for (; copy->n_nodes < graph->n_nodes; copy->n_nodes++) {
        bmx_node *node = &copy->nodes[copy->n_nodes];
        *node = graph->nodes[copy->n_nodes];
        for (size_t a = 0; a < node->tensor.rank; a++)
            if (node->tensor.shape[a] == BMX_BATCH)
                node->tensor.shape[a] = batch_size;
    }
    return BMX_OK;
}

bmx_status bmx_graph_compile(const bmx_graph *graph, size_t batch_size, const bmx_compute *compute,
                             bmx_program **program)
{
    BMX_DEFAULT_MODES;
    BMX_REQUIRE(graph && program, "graph and program");
    bmx_program *made = bmx_alloc_zero(1, sizeof *made);
    if (!made)
        return bmx_fail_memory("a program");
    bmx_status status = copy_graph(&made->graph, graph, batch_size);
    if (status == BMX_OK)
        status = each_node(made, shape_node);
    if (status == BMX_OK)
        status = bmx_device_find(&made->device, compute);
    if (status == BMX_OK)
        status = bmx_device_open(&made->device, NULL);
    if (status == BMX_OK)
        status = each_node(made, prepare_node);
    if (status == BMX_OK) /* a run may come from another thread, which has its own stream */
        status = bmx_device_finish(&made->device, false);
    if (status == BMX_OK)
        *program = made;
    else
        bmx_program_free(made);
    return status;
}

void bmx_program_free(bmx_program *program)
{
    if (!program)
        return;
    const bmx_tensor_device *device = &program->device;
    for (size_t i = 0; i < program->graph.n_nodes && device->context; i++) {
        const bmx_node *node = &program->graph.nodes[i];
        void *const owned[] = {node->memory, node->scratch, node->constants};
        if (node->scorer)
            device->ops->close_scorer(node->scorer);
        for (size_t o = 0; o < sizeof owned / sizeof *owned; o++)
            if (owned[o])
                device->ops->free(device->context, owned[o]);
    }
    bmx_device_close(&program->device);
    free(program->graph.nodes);
    free(program);
}

bmx_status bmx_program_tensor(const bmx_program *program, const char *name, bmx_tensor *tensor)
{
    BMX_REQUIRE(program && tensor, "program and tensor");
    size_t index;
    BMX_TRY(bmx_graph_find(&program->graph, name, &index));
    bmx_tensor ours = program->graph.nodes[index].tensor;
    ours.strided = false;
    memset(ours.strides, 0, sizeof ours.strides);
    return bmx_export(tensor, &ours, sizeof ours, "bmx_tensor");
}
