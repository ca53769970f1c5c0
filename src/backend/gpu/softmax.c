/* Choosing a softmax kernel, and launching it. */
#include "backend/gpu/softmax.h"

enum {
    PACKED_TILE = 16 << 10,     /* bytes, unless one round of groups takes more, */
    MAX_PACKED_TILE = 56 << 10, /* up to this */
    PACKED_ELEMENTS = 64,       /* elements that a member of a packed team takes at most */
};

static bmx_family family_of(bmx_dtype dtype)
{
    return dtype == BMX_FLOAT16    ? BMX_SOFTMAX_FLOAT16
           : dtype == BMX_BFLOAT16 ? BMX_SOFTMAX_BFLOAT16
           : dtype == BMX_FLOAT32  ? BMX_SOFTMAX_FLOAT32
                                   : BMX_SOFTMAX_FLOAT64;
}

/* The threads that softmax_packed gives each of these groups, or 0 if other kernels do better. */
static size_t packed_team(const cut *c, size_t n, size_t columns)
{
    const size_t bytes = n * c->size;
    size_t team = bmx_ceil_div(n, PACKED_ELEMENTS);
    /* Rows of whole items start in few banks of shared memory. They are worth packing while they
     * are short, in teams that spread over the banks and read each element once, into registers. */
    if (columns == 1 && c->limits.has_warps && bytes % BMX_ITEM == 0 &&
        n < (c->size == 2 ? 128 : 256))
        team = bmx_max(bmx_ceil_div(n, c->size == 8 ? 8 : 16),
                       bmx_min(bytes & -bytes, LINE) / (c->size == 2 ? BMX_ITEM : SECTOR));
    else if ((columns > 1 ? columns * c->size : bytes) % SECTOR == 0 || columns > BMX_THREADS)
        return 0;
    team = c->limits.has_warps ? (size_t)1 << bits_for(team) : 1;
    while (team * columns > BMX_THREADS)
        team /= 2;
    const size_t tile = BMX_THREADS * (bytes / team + 2 * (size_t)BMX_ITEM);
    return team <= 32 && tile <= bmx_min(MAX_PACKED_TILE, c->limits.shared_bytes) ? team : 0;
}

/* Returns false unless softmax_packed suits the plan. */
static bool cut_packed(cut *c, const bmx_place places[])
{
    const bmx_nest *groups = &c->plan->groups, *members = &c->plan->members;
    const bmx_loop *inner = bmx_innermost(groups);
    const size_t n = members->count, columns = has_step(c, inner, 1) ? inner->n : 1;
    const bool is_dense = members->depth == 1 && has_step(c, members->loops, columns) &&
                          groups->depth == (columns > 1 ? 2 : 1) &&
                          has_step(c, groups->loops, n * columns);
    const size_t team = is_dense ? packed_team(c, n, columns) : 0;
    if (!team)
        return false;
    const size_t together = BMX_THREADS / team, bytes = n * c->size;
    bmx_softmax_task *t = &c->task;
    t->vectors = places && places_match(c, places);
    t->lanes = grid_of(groups, NULL, 0);
    t->run = n;
    t->columns = columns;
    t->tile_groups =
        (uint32_t)(bmx_max(1, PACKED_TILE / (together * bytes)) * together / columns * columns);
    t->team_bits = bits_for(team);
    t->weave_bits = bits_for(BMX_THREADS);
    t->lead_mask = (uint32_t)(LINE / c->size - 1);
    t->items = (uint32_t)bmx_ceil_div(t->tile_groups * bytes + LINE, BMX_THREADS * BMX_ITEM);
    c->launch.kernel = bmx_kernel_softmax_packed;
    c->launch.blocks = bmx_ceil_div(groups->count, t->tile_groups);
    c->launch.threads = BMX_THREADS;
    c->launch.shared_bytes = (size_t)t->items * BMX_THREADS * BMX_ITEM;
    return true;
}

static void make_cut(cut *c, bmx_gpu *gpu, const bmx_softmax_plan *plan, const bmx_place places[])
{
    static const uint32_t results[] = {[BMX_SOFTMAX] = BMX_PROBABILITIES,
                                       [BMX_LOG_SOFTMAX] = BMX_LOG_PROBABILITIES,
                                       [BMX_LOGSUMEXP] = BMX_LOG_SUMS};
    const size_t size = bmx_dtype_size(plan->dtype);
    const bmx_family family = family_of(plan->dtype);
    *c = (cut){.plan = plan,
               .limits = bmx_gpu_ready(gpu, family, plan->dtype,
                                       bmx_mul(plan->groups.count, plan->members.count)),
               .size = size,
               .per_item = BMX_ITEM / size,
               .width = 1,
               .task.result = results[plan->kind],
               .launch = {.family = family, .task = &c->task, .task_size = sizeof c->task}};
    if (gpu->status == BMX_OK && !cut_packed(c, places))
        bmx_lay_out_softmax(c, places);
}

/* Joins the parts that a first stage left, and writes the results. */
static void finish_stages(bmx_gpu *gpu, cut *c)
{
    bmx_softmax_task *t = &c->task;
    bmx_softmax_task merge = {.lanes.count = t->lanes.count * c->width, .slices = t->slices};
    merge.team_bits = bits_for(bmx_min(bmx_ceil_div(t->slices, 4), c->limits.threads));
    const size_t team = (size_t)1 << merge.team_bits;
    bmx_launch launch = c->launch;
    launch.kernel = bmx_kernel_merge_slices;
    launch.task = &merge;
    launch.threads = bmx_max(BMX_THREADS, team);
    launch.blocks = bmx_ceil_div(merge.lanes.count, launch.threads / team);
    launch.shared_bytes = room_bytes(c, launch.threads, team, 1, 1);
    bmx_gpu_run(gpu, &launch);

    t->stage = BMX_WRITING;
    if (!writes_all(c)) { /* the first slice writes the sums, and need read nothing */
        t->items = 0;
        c->launch.blocks = t->lane_blocks;
    }
    bmx_gpu_run(gpu, &c->launch);
}

bmx_status bmx_gpu_prepare_softmax(bmx_context *context, const bmx_softmax_plan *plan,
                                   size_t *scratch)
{
    cut c;
    bmx_gpu_enter(context->gpu);
    make_cut(&c, context->gpu, plan, NULL);
    *scratch = c.task.stage == BMX_WHOLE
                   ? 0
                   : c.task.lanes.count * c.width * (c.task.slices + 1) * part_bytes(&c);
    return bmx_gpu_leave(context->gpu);
}

bmx_status bmx_gpu_softmax(bmx_context *context, const bmx_softmax_plan *plan,
                           const bmx_place places[], void *scratch)
{
    cut c;
    bmx_gpu_enter(context->gpu);
    make_cut(&c, context->gpu, plan, places);
    for (int o = BMX_OUT; o <= BMX_IN; o++) {
        c.task.origins[o] = places[o].offset / (int64_t)c.size;
        c.launch.buffers[o] = places[o].memory;
    }
    c.launch.buffers[2] = scratch;
    bmx_gpu_run(context->gpu, &c.launch);
    if (c.task.stage == BMX_SUMMING)
        finish_stages(context->gpu, &c);
    return bmx_gpu_leave(context->gpu);
}
