/* Running a softmax tile by tile. Groups that no tile holds whole take three rounds: measure each
 * piece, merge the measures in order, and read the pieces again to finish them. */
#include <math.h>

#include "backend/cpu/tensor/context.h"
#include "backend/cpu/tensor/tiling.h"
#include "core/threads.h"

enum { COST = 30 }; /* of an element, for bmx_thread_count() */

typedef struct {
    bmx_tiling tiling;
    int threads;
    bmx_tile_stage stage;
    char *buffers;         /* two for each thread */
    bmx_partial *partials; /* [pieces][groups] */
} work;

/* Returns the bytes of scratch that it takes. */
static size_t lay_out(work *w, const bmx_context *context, const bmx_softmax_plan *plan,
                      void *scratch)
{
    const bmx_tiling t = bmx_choose_tiling(plan, bmx_tensor_kernels_for(context, plan->dtype));
    const double cost = COST * (double)(plan->groups.count * plan->members.count);
    *w = (work){.tiling = t,
                .threads = bmx_thread_count(&context->compute, t.blocks * t.pieces, cost)};
    bmx_arena arena = {scratch ? (char *)scratch + -(uintptr_t)scratch % BMX_CACHE_LINE : NULL, 0};
    w->buffers = bmx_take(&arena, 2 * (size_t)w->threads, t.buffer_bytes);
    w->partials =
        bmx_take(&arena, t.pieces > 1 ? t.pieces * plan->groups.count : 0, sizeof(bmx_partial));
    return bmx_add(arena.used, BMX_CACHE_LINE);
}

static void run_tile(const void *work_, size_t number, size_t thread)
{
    const work *w = work_;
    const bmx_tiling *t = &w->tiling;
    const bmx_box box = bmx_tile_box(t, number);
    const bmx_box next = bmx_tile_box(t, bmx_min(number + 1, t->blocks * t->pieces - 1));
    char *const own = w->buffers + 2 * thread * t->buffer_bytes;
    const bmx_buffer_pair buffers = {own, own + t->buffer_bytes};
    const bool totals = t->plan->kind == BMX_LOGSUMEXP, writes = !totals && w->stage != BMX_MEASURE;
    const size_t piece = w->stage == BMX_MEASURE ? number / t->blocks : 0;
    bmx_tile tile = {.kind = t->plan->kind,
                     .stage = w->stage,
                     .across = t->across,
                     .lines = t->across ? box.members : box.groups,
                     .length = t->across ? box.groups : box.members,
                     .from = bmx_tile_lines(t, BMX_IN, box, w->stage, buffers),
                     .to = writes ? bmx_tile_lines(t, BMX_OUT, box, w->stage, buffers)
                                  : (bmx_grid){own, 0, 1},
                     .ahead = {bmx_tile_ahead(t, BMX_IN, next), {own, 0, 0}}};
    if (w->stage != BMX_WHOLE)
        tile.partials = w->partials + piece * t->plan->groups.count + box.group;
    /* The output is fetched for this tile, unless it is written as the exponentials are taken. */
    const bool at_once = tile.to.start != own && (!t->across || w->stage == BMX_FINISH);
    if (writes)
        tile.ahead[1] = bmx_tile_ahead(t, BMX_OUT, at_once ? next : box);
    if (tile.from.start == own && !(totals && w->stage == BMX_FINISH))
        bmx_move_tile(t, BMX_IN, box, buffers);
    t->kernels->softmax(&tile);
    if (writes && tile.to.start == own)
        bmx_move_tile(t, BMX_OUT, box, buffers);
    if (totals && w->stage != BMX_MEASURE)
        bmx_store_totals(t, box, buffers);
}

/* A NaN in either spreads to the excess. */
static bmx_partial merge(bmx_partial a, bmx_partial b)
{
    const bmx_partial high = a.peak < b.peak ? b : a, low = a.peak < b.peak ? a : b;
    const double weight = low.peak == high.peak ? 1 : exp(low.peak - high.peak);
    return (bmx_partial){high.peak, high.excess + weight * (1 + low.excess)};
}

/* Leaves the whole groups' measures in place of the first piece's. Merging in pairs keeps rounding
 * from building up. */
static void merge_block(const void *work_, size_t block, size_t thread)
{
    (void)thread;
    const work *w = work_;
    const bmx_box box = bmx_tile_box(&w->tiling, block);
    const size_t groups = w->tiling.plan->groups.count, pieces = w->tiling.pieces;
    for (size_t gap = 1; gap < pieces; gap *= 2) {
        for (size_t piece = 0; piece + gap < pieces; piece += 2 * gap) {
            bmx_partial *into = w->partials + piece * groups + box.group;
            for (size_t g = 0; g < box.groups; g++)
                into[g] = merge(into[g], into[gap * groups + g]);
        }
    }
}

bmx_status bmx_cpu_prepare_softmax(bmx_context *context, const bmx_softmax_plan *plan,
                                   size_t *scratch)
{
    work w;
    *scratch = bmx_tensor_kernels_for(context, plan->dtype) ? lay_out(&w, context, plan, NULL) : 0;
    return BMX_OK;
}

bmx_status bmx_cpu_softmax(bmx_context *context, const bmx_softmax_plan *plan,
                           const bmx_place places[], void *scratch)
{
    if (!bmx_tensor_kernels_for(context, plan->dtype))
        return bmx_reference_softmax(context, plan, places);
    work w;
    lay_out(&w, context, plan, scratch);
    const bmx_tiling *t = &w.tiling;
    const size_t tiles = t->blocks * t->pieces, elements = t->groups * t->members;
    w.tiling.places = places;
    w.stage = t->pieces == 1 ? BMX_WHOLE : BMX_MEASURE;
    bmx_status status = bmx_share_tasks(context, w.threads, tiles, elements, run_tile, &w);
    if (status != BMX_OK || t->pieces == 1)
        return status;
    status = bmx_share_tasks(context, w.threads, t->blocks, t->groups * t->pieces, merge_block, &w);
    w.stage = BMX_FINISH;
    if (status == BMX_OK)
        status =
            bmx_share_tasks(context, w.threads, plan->kind == BMX_LOGSUMEXP ? t->blocks : tiles,
                            elements, run_tile, &w);
    return status;
}
