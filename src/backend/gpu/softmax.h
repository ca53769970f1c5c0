/* A softmax being cut into launches, for softmax.c and softmax_layout.c. */
#ifndef BMX_GPU_SOFTMAX_H
#define BMX_GPU_SOFTMAX_H

#include "backend/gpu/tensors.h"
#include "core/memory.h"

enum {
    SECTOR = 32, /* bytes that memory moves at least, */
    LINE = 128,  /* and at best */
};

/* How a softmax is cut among blocks and threads. */
typedef struct {
    const bmx_softmax_plan *plan;
    bmx_limits limits;
    size_t size, per_item; /* of elements */
    size_t width;          /* groups in a lane */
    bmx_softmax_task task;
    bmx_launch launch;
} cut;

/* Cuts for softmax_along or softmax_across, which take any plan. Without places it assumes the
 * worst alignment, which needs the most scratch. */
void bmx_lay_out_softmax(cut *c, const bmx_place places[]);

/* A peak and a sum in two pieces. */
static inline size_t part_bytes(const cut *c)
{
    return 3 * bmx_max(c->size, sizeof(float));
}

static inline bool writes_all(const cut *c)
{
    return c->plan->kind != BMX_LOGSUMEXP;
}

static inline bool has_step(const cut *c, const bmx_loop *loop, size_t step)
{
    return loop->steps[BMX_IN] == (int64_t)step &&
           (!writes_all(c) || loop->steps[BMX_OUT] == (int64_t)step);
}

/* Whether each element is as far into an item in the output as in the input. */
static inline bool places_match(const cut *c, const bmx_place places[])
{
    const bmx_place in = places[BMX_IN], out = places[writes_all(c) ? BMX_OUT : BMX_IN];
    return bmx_gpu_is_aligned(in.memory) && bmx_gpu_is_aligned(out.memory) &&
           (in.offset - out.offset) % BMX_ITEM == 0;
}

/* The nest's loops, but with `count` places innermost instead of the loop `replaced`, if any. */
static inline bmx_grid grid_of(const bmx_nest *nest, const bmx_loop *replaced, size_t count)
{
    bmx_grid grid = {0};
    if (replaced)
        bmx_grid_add(&grid, (bmx_loop){.n = count});
    for (size_t a = nest->depth; a-- > 0;)
        if (nest->loops + a != replaced)
            bmx_grid_add(&grid, nest->loops[a]);
    return grid;
}

/* The shared memory that team.cl joins a team's parts in. */
static inline size_t room_bytes(const cut *c, size_t threads, size_t team, size_t adjacent,
                                size_t width)
{
    if (!c->limits.has_warps)
        return threads * width * part_bytes(c) / 3 * 2;
    const size_t subgroups = team * adjacent / 32;
    return subgroups > 1 ? (subgroups + 2) * (threads / team) * width * part_bytes(c) : 0;
}

#endif
