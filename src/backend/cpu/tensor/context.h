/* The CPU's side of the tensor table. */
#ifndef BMX_CPU_TENSOR_CONTEXT_H
#define BMX_CPU_TENSOR_CONTEXT_H

#include "backend/cpu/tensor/kernels.h"

struct bmx_context {
    bmx_cpu_setup setup;
    bmx_compute compute; /* with n_threads settled, since scratch is sized by it */
    double last_pulse;
};

/* Null for the scalar reference. */
const bmx_tensor_kernels *bmx_tensor_kernels_for(const bmx_context *context, bmx_dtype dtype);

/* Does task number `task`, with the scratch of that thread. */
typedef void bmx_task_fn(const void *work, size_t task, size_t thread);

/* Shares the tasks among threads, in runs of about equal size. Fails only if cancelled. */
bmx_status bmx_share_tasks(bmx_context *context, int threads, size_t tasks, size_t elements_each,
                           bmx_task_fn *function, const void *work);

/* As in bmx_tensor_ops. */
bmx_status bmx_cpu_prepare_softmax(bmx_context *context, const bmx_softmax_plan *plan,
                                   size_t *scratch);
bmx_status bmx_cpu_softmax(bmx_context *context, const bmx_softmax_plan *plan,
                           const bmx_place places[], void *scratch);
bmx_status bmx_cpu_difference(bmx_context *context, const bmx_difference_plan *plan,
                              const bmx_place places[]);
bmx_status bmx_cpu_open_scorer(bmx_context *context, const bmx_mixture *mixture, bmx_dtype dtype,
                               size_t n, bmx_scorer **scorer);
bmx_status bmx_cpu_score(bmx_scorer *scorer, const bmx_place places[]);
void bmx_cpu_close_scorer(bmx_scorer *scorer);

/* The scalar reference: straight from the formulas, in the widest type. */
bmx_status bmx_reference_softmax(bmx_context *context, const bmx_softmax_plan *plan,
                                 const bmx_place places[]);
bmx_difference_fn bmx_reference_difference;

#endif
