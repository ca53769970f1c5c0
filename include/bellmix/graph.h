/* Graphs of operations: described once, compiled for a device and a batch size, run many times. */
#ifndef BELLMIX_GRAPH_H
#define BELLMIX_GRAPH_H

#include "bellmix/model.h"
#include "bellmix/pwl.h"
#include "bellmix/tensor.h"

/* In an input's shape, an axis whose length is the batch size. */
#define BMX_BATCH SIZE_MAX

/* The most bytes in a node's name. */
#define BMX_MAX_NODE_NAME 255

typedef struct bmx_graph bmx_graph;

BMX_API bmx_status bmx_graph_create(bmx_graph **graph);

/* Null is allowed. */
BMX_API void bmx_graph_free(bmx_graph *graph);

/* Each of these adds a node with a new name, which reads nodes added before it. A failure leaves
 * the graph as it was. Types and shapes are checked when the graph is compiled. */

/* `like` gives the type, shape and quantisation; it has no data or strides. */
BMX_API bmx_status bmx_graph_input(bmx_graph *graph, const char *name, const bmx_tensor *like);

BMX_API bmx_status bmx_graph_softmax(bmx_graph *graph, const char *name, const char *x,
                                     bmx_axes axes);
BMX_API bmx_status bmx_graph_log_softmax(bmx_graph *graph, const char *name, const char *x,
                                         bmx_axes axes);

/* `keep_axes` leaves the axes in the result, with length 1. */
BMX_API bmx_status bmx_graph_logsumexp(bmx_graph *graph, const char *name, const char *x,
                                       bmx_axes axes, bool keep_axes);

/* `scale` and `zero_point` are the result's, and 0 unless the inputs are quantised. */
BMX_API bmx_status bmx_graph_squared_difference(bmx_graph *graph, const char *name, const char *a,
                                                const char *b, float scale, int32_t zero_point);

/* Log joint densities, (..., k), of rows (..., d) of float32 or float64. A row with a NaN or an
 * infinity gives values that are not finite. The model must outlive the graph and its programs. */
BMX_API bmx_status bmx_graph_mixture(bmx_graph *graph, const char *name, const char *x,
                                     const bmx_model *model);

/* A table's int16 for each int32, with the bits of bmx_pwl_apply(). The table must outlive the
 * graph and its programs. */
BMX_API bmx_status bmx_graph_pwl(bmx_graph *graph, const char *name, const char *x,
                                 const bmx_pwl *table);

/* Makes an operation's result an output, under the node's name. Later nodes may still read it. */
BMX_API bmx_status bmx_graph_output(bmx_graph *graph, const char *name);

/* A compiled graph, with all the memory that it needs. It runs on one thread at a time. */
typedef struct bmx_program bmx_program;

/* The program does not need the graph afterwards. It keeps `compute`'s queue and callback. */
BMX_API bmx_status bmx_graph_compile(const bmx_graph *graph, size_t batch_size,
                                     const bmx_compute *compute, bmx_program **program);

/* Null is allowed. */
BMX_API void bmx_program_free(bmx_program *program);

/* Sets the type, shape and quantisation of `tensor` (set its size first) to those of a node, and
 * its other members to 0. */
BMX_API bmx_status bmx_program_tensor(const bmx_program *program, const char *name,
                                      bmx_tensor *tensor);

/* Runs with a tensor for each input and output, named in any order. Each is dense and row-major, on
 * the host or on the device; an output shares memory with no other. Allocates nothing. With a queue
 * and every tensor on the device, it only enqueues the work. */
BMX_API bmx_status bmx_program_run(bmx_program *program, size_t count, const char *const *names,
                                   const bmx_tensor *const *tensors);

#endif
