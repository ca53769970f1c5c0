/* The scalar reference for tensors. The vector kernels are checked against it. */
#include <math.h>

#include "backend/cpu/tensor/context.h"
#include "core/scalars.h"
#include "core/threads.h"

enum { COST = 500 }; /* of an element, for bmx_thread_count() */

typedef struct {
    const bmx_softmax_plan *plan;
    const bmx_place *places;
} work;

static void *element(const work *w, int operand, const bmx_run *group, const bmx_run *run, size_t i)
{
    const int64_t step = bmx_innermost(&w->plan->members)->steps[operand];
    return bmx_address(w->places[operand],
                       group->offsets[operand] + run->offsets[operand] + (int64_t)i * step,
                       bmx_dtype_size(w->plan->dtype));
}

static void run_group(const void *work_, size_t number, size_t thread)
{
    (void)thread;
    const work *w = work_;
    const bmx_dtype dtype = w->plan->dtype;
    const bmx_nest *members = &w->plan->members;
    const bmx_run group = bmx_first_run(&w->plan->groups, number, 1);
    const bmx_run first = bmx_first_run(members, 0, members->count);
    double peak = -INFINITY, ties = 0;
    long double rest = 0;
    for (bmx_run run = first; run.n; bmx_next_run(members, &run))
        for (size_t i = 0; i < run.n; i++)
            peak = fmax(peak, bmx_load_scalar(dtype, element(w, BMX_IN, &group, &run, i)));
    for (bmx_run run = first; run.n; bmx_next_run(members, &run)) {
        for (size_t i = 0; i < run.n; i++) {
            const double x = bmx_load_scalar(dtype, element(w, BMX_IN, &group, &run, i));
            ties += x == peak;
            rest += x == peak ? 0 : exp(x - peak);
        }
    }
    const double excess = (double)(rest + (ties - 1)), log_sum = log1p(excess);
    if (w->plan->kind == BMX_LOGSUMEXP) {
        bmx_store_scalar(dtype, element(w, BMX_OUT, &group, &first, 0), peak + log_sum);
        return;
    }
    for (bmx_run run = first; run.n; bmx_next_run(members, &run)) {
        for (size_t i = 0; i < run.n; i++) {
            const double gap = bmx_load_scalar(dtype, element(w, BMX_IN, &group, &run, i)) - peak;
            const double y = w->plan->kind == BMX_SOFTMAX ? exp(gap) / (1 + excess) : gap - log_sum;
            bmx_store_scalar(dtype, element(w, BMX_OUT, &group, &run, i), isfinite(peak) ? y : NAN);
        }
    }
}

bmx_status bmx_reference_softmax(bmx_context *context, const bmx_softmax_plan *plan,
                                 const bmx_place places[])
{
    const size_t groups = plan->groups.count, members = plan->members.count;
    const int threads =
        bmx_thread_count(&context->compute, groups, COST * (double)(groups * members));
    return bmx_share_tasks(context, threads, groups, members, run_group, &(work){plan, places});
}

static float real_value(const bmx_difference_plan *plan, int operand, double q)
{
    return plan->scales[operand] * (float)(q - plan->zero_points[operand]);
}

static void difference(const bmx_difference_plan *plan, const void *a, const void *b, void *out)
{
    const bmx_dtype dtype = plan->dtype;
    const double x = bmx_load_scalar(dtype, a), y = bmx_load_scalar(dtype, b);
    if (plan->quantised) {
        const float gap = real_value(plan, BMX_IN, x) - real_value(plan, BMX_OTHER, y);
        bmx_store_scalar(dtype, out,
                         gap * gap / plan->scales[BMX_OUT] + (float)plan->zero_points[BMX_OUT]);
    } else {
        /* A gap that saturates has a square that does too. */
        bmx_store_scalar(dtype, out, fabs(x - y));
        const double gap = bmx_load_scalar(dtype, out);
        bmx_store_scalar(dtype, out, gap * gap);
    }
}

void bmx_reference_difference(const bmx_difference_plan *plan, const bmx_patch *patch)
{
    const size_t size = bmx_dtype_size(plan->dtype);
    for (size_t line = 0; line < patch->lines; line++) {
        for (size_t i = 0; i < patch->length; i++) {
            char *at[BMX_OPERANDS];
            for (int o = 0; o < BMX_OPERANDS; o++)
                at[o] = bmx_grid_line(patch->grids[o], line, size) +
                        i * (size_t)patch->grids[o].step * size;
            difference(plan, at[BMX_IN], at[BMX_OTHER], at[BMX_OUT]);
        }
    }
}
