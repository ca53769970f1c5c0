/* The insides of graphs. An operation is one bmx_operation, and a public call that adds its node.
 */
#ifndef BMX_TENSOR_GRAPH_H
#define BMX_TENSOR_GRAPH_H

#include "bellmix/graph.h"
#include "tensor/device.h"

typedef struct bmx_node bmx_node;

/* `inputs` are the nodes that a node reads. The caller adds the node's name to any message. */
typedef struct {
    int n_inputs;
    /* Checks the inputs, and sets the type and shape of node->tensor. */
    bmx_status (*shape)(bmx_node *node, const bmx_node *const inputs[]);
    /* Makes all that run() needs. Neither is called if the result is empty. */
    bmx_status (*prepare)(const bmx_tensor_device *device, bmx_node *node,
                          const bmx_node *const inputs[]);
    bmx_status (*run)(const bmx_tensor_device *device, const bmx_node *node, bmx_place places[]);
} bmx_operation;

struct bmx_node {
    char name[BMX_MAX_NODE_NAME + 1];
    const bmx_operation *operation; /* null for an input */
    size_t inputs[BMX_OPERANDS - 1];
    bool is_output;
    bmx_tensor tensor; /* no data; until it is compiled, only what the caller said */

    /* The operation's arguments. */
    bmx_softmax_kind kind;
    bmx_axes axes;
    bool keep_axes;
    const void *object; /* such as a model */

    /* In a program. The last four, if not null, are freed with it. */
    union {
        bmx_softmax_plan softmax;
        bmx_difference_plan difference;
        bmx_mixture mixture;
    } plan;
    bmx_tensor bound; /* the caller's tensor in this run, if its size is not 0 */
    void *memory;     /* for the value, unless that always lies in the caller's */
    void *scratch, *constants;
    bmx_scorer *scorer;
};

struct bmx_graph {
    bmx_node *nodes;
    size_t n_nodes;
};

/* Adds a copy of `node`, which reads the nodes with those names. */
bmx_status bmx_graph_add(bmx_graph *graph, const char *name, bmx_node node,
                         const char *const inputs[]);

bmx_status bmx_graph_find(const bmx_graph *graph, const char *name, size_t *index);

/* Fills node->constants, on the device, with a copy of these bytes. */
bmx_status bmx_node_keep(const bmx_tensor_device *device, bmx_node *node, const void *bytes,
                         size_t size);

#endif
