/* A compiled graph. */
#ifndef BMX_TENSOR_PROGRAM_H
#define BMX_TENSOR_PROGRAM_H

#include "core/memory.h"
#include "tensor/graph.h"

struct bmx_program {
    bmx_graph graph; /* its own copy */
    bmx_tensor_device device;
};

/* Whether the caller gives the node a tensor in each run. */
static inline bool bmx_node_is_bound(const bmx_node *node)
{
    return !node->operation || node->is_output;
}

static inline size_t bmx_node_bytes(const bmx_node *node)
{
    return bmx_view_count(&node->tensor) * bmx_dtype_size(node->tensor.dtype);
}

#endif
