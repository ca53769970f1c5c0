/* Describing a graph. */
#include "tensor/graph.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/sized.h"

bmx_status bmx_graph_create(bmx_graph **graph)
{
    BMX_REQUIRE(graph, "graph");
    bmx_graph *made = bmx_alloc_zero(1, sizeof *made);
    if (!made)
        return bmx_fail_memory("a graph");
    *graph = made;
    return BMX_OK;
}

void bmx_graph_free(bmx_graph *graph)
{
    if (graph)
        free(graph->nodes);
    free(graph);
}

static size_t index_of(const bmx_graph *graph, const char *name)
{
    size_t index = 0;
    while (index < graph->n_nodes && strcmp(graph->nodes[index].name, name) != 0)
        index++;
    return index;
}

bmx_status bmx_graph_find(const bmx_graph *graph, const char *name, size_t *index)
{
    BMX_REQUIRE(graph && name, "the graph and the names of nodes");
    *index = index_of(graph, name);
    return *index < graph->n_nodes ? BMX_OK
                                   : bmx_fail(BMX_ERR_ARGUMENT, "there is no node \"%s\"", name);
}

static bmx_status check_new_name(const bmx_graph *graph, const char *name)
{
    if (!graph || !name || !*name)
        return bmx_fail(BMX_ERR_ARGUMENT, "a node needs a graph, and a name that is not empty");
    if (strlen(name) > BMX_MAX_NODE_NAME)
        return bmx_fail(BMX_ERR_LIMIT, "the name \"%.32s...\" has more than %d bytes", name,
                        BMX_MAX_NODE_NAME);
    if (index_of(graph, name) < graph->n_nodes)
        return bmx_fail(BMX_ERR_ARGUMENT, "there is already a node \"%s\"", name);
    return BMX_OK;
}

bmx_status bmx_graph_add(bmx_graph *graph, const char *name, bmx_node node,
                         const char *const inputs[])
{
    BMX_TRY(check_new_name(graph, name));
    for (int i = 0; node.operation && i < node.operation->n_inputs; i++)
        if (bmx_graph_find(graph, inputs[i], &node.inputs[i]) != BMX_OK)
            return bmx_fail(BMX_ERR_ARGUMENT, "node \"%s\": %s", name, bmx_last_error());
    bmx_node *grown = realloc(graph->nodes, (graph->n_nodes + 1) * sizeof *grown);
    if (!grown)
        return bmx_fail_memory("a node");
    memcpy(node.name, name, strlen(name) + 1);
    graph->nodes = grown;
    graph->nodes[graph->n_nodes++] = node;
    return BMX_OK;
}

bmx_status bmx_graph_input(bmx_graph *graph, const char *name, const bmx_tensor *like)
{
    bmx_tensor given = {0};
    BMX_REQUIRE(like, "like");
    BMX_TRY(check_new_name(graph, name));
    BMX_TRY(bmx_import(&given, sizeof given, like, "bmx_tensor"));
    BMX_TRY(bmx_check_kind(&given, name));
    bmx_node node = {.tensor = {.dtype = given.dtype,
                                .rank = given.rank,
                                .scale = given.scale,
                                .zero_point = given.zero_point}};
    memcpy(node.tensor.shape, given.shape, given.rank * sizeof *given.shape);
    return bmx_graph_add(graph, name, node, NULL);
}

bmx_status bmx_graph_output(bmx_graph *graph, const char *name)
{
    size_t index;
    BMX_TRY(bmx_graph_find(graph, name, &index));
    if (!graph->nodes[index].operation)
        return bmx_fail(BMX_ERR_ARGUMENT, "\"%s\" is an input, so it cannot be an output", name);
    graph->nodes[index].is_output = true;
    return BMX_OK;
}
