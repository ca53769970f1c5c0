/* Cutting a softmax into lanes, teams and slices, as kernels/tensor_task.h describes them. */
#include <stdlib.h>

#include "backend/gpu/softmax.h"

enum {
    MOST_THREADS = 256,    /* in a block */
    USUAL_ITEMS = 12,      /* that a thread takes at most, */
    MORE_ITEMS = 16,       /* or where that spares dearer joins: across, and in long runs */
    LONG_RUN = 1024,       /* items */
    LARGE_TILE = 48 << 10, /* bytes that leave so few blocks running that they should prefetch */
    CACHE_DIVISOR = 10,    /* they lead by the cache over this; at twice that, lines are lost */
};

/* How far a loop jumps in memory. Scattered writes cost more than scattered reads. */
static uint64_t reach_of(const cut *c, const bmx_loop *loop)
{
    const uint64_t reach = (uint64_t)llabs(loop->steps[writes_all(c) ? BMX_OUT : BMX_IN]);
    return loop->n > 1 && reach ? reach : UINT64_MAX;
}

static const bmx_loop *nearest_loop(const cut *c, const bmx_nest *nest)
{
    const bmx_loop *best = nest->loops;
    for (size_t a = 1; a < nest->depth; a++)
        best = reach_of(c, nest->loops + a) <= reach_of(c, best) ? nest->loops + a : best;
    return best;
}

static const bmx_loop *longest_loop(const bmx_nest *nest)
{
    const bmx_loop *best = nest->loops;
    for (size_t a = 1; a < nest->depth; a++)
        best = nest->loops[a].n >= best->n ? nest->loops + a : best;
    return best;
}

/* Returns 0 unless the lines along `line` can move as vectors. Otherwise it is a power of two that
 * their starts in the input are multiples of, in elements. */
static size_t alignment_of(const cut *c, const bmx_loop *line, const bmx_place places[])
{
    const bmx_nest *const nests[] = {&c->plan->groups, &c->plan->members};
    int64_t starts = places[BMX_IN].offset / (int64_t)c->size | LINE, differences = 0;
    for (size_t i = 0; i < 2; i++) {
        for (const bmx_loop *l = nests[i]->loops; l <= bmx_innermost(nests[i]); l++) {
            starts |= l == line ? 0 : l->steps[BMX_IN];
            differences |= writes_all(c) ? l->steps[BMX_IN] - l->steps[BMX_OUT] : 0;
        }
    }
    const bool fits =
        has_step(c, line, 1) && places_match(c, places) && differences % (int64_t)c->per_item == 0;
    return fits ? (size_t)(starts & -starts) : 0;
}

/* Shares out runs of `length` items, so that no member has more than `most`. Returns how many
 * members a run has. */
static size_t divide_runs(cut *c, size_t runs, size_t length, size_t most, size_t most_threads)
{
    bmx_softmax_task *t = &c->task;
    const size_t adjacent = (size_t)1 << t->adjacent_bits,
                 largest = bmx_max(1, most_threads / adjacent);
    /* Threads that take a row's items in turn read whole sectors. */
    const size_t least = c->width > 1 || length <= 2 ? 1 : length < 16 ? 2 : 4;
    size_t members = bmx_max(bmx_ceil_div(length, most), least);
    /* Joining the warps of a team takes a thread for each group. */
    if (runs * members * adjacent > 32 && runs * members < c->width)
        members = bmx_ceil_div(c->width, runs);
    members = members > largest ? bmx_round_up(members, largest) : (size_t)1 << bits_for(members);
    t->weave_bits = bits_for(bmx_min(members, largest));
    t->team_bits = bits_for(bmx_min(runs * members, largest));
    t->items = (uint32_t)bmx_ceil_div(length, members);
    t->slices = (uint32_t)bmx_ceil_div(runs * members, largest);
    const size_t team = (size_t)1 << t->team_bits;
    c->launch.threads = bmx_max(BMX_THREADS, team * adjacent);
    c->launch.shared_bytes = c->launch.threads * t->items * BMX_ITEM +
                             room_bytes(c, c->launch.threads, team, adjacent, c->width);
    return members;
}

/* Keeps each group on chip if some tile allows it, and otherwise goes in stages. */
static size_t choose_teams(cut *c, size_t runs, size_t length)
{
    const size_t most_threads = bmx_min(MOST_THREADS, c->limits.threads),
                 room = c->limits.shared_bytes;
    size_t most = c->width > 1 || length >= LONG_RUN ? MORE_ITEMS : USUAL_ITEMS, members = 0;
    for (; most * most_threads * BMX_ITEM <= room; most++) {
        members = divide_runs(c, runs, length, most, most_threads);
        if (c->task.slices <= c->limits.cluster && c->launch.shared_bytes <= room)
            return members;
    }
    most = MORE_ITEMS;
    do
        members = divide_runs(c, runs, length, most, most_threads);
    while (c->launch.shared_bytes > room && --most);
    c->task.stage = c->task.slices > 1 ? BMX_SUMMING : BMX_WHOLE;
    return members;
}

/* Returns the lanes that a line of adjacent groups has. */
static size_t arrange_across(cut *c, size_t columns, size_t alignment)
{
    bmx_softmax_task *t = &c->task;
    const size_t lanes = bmx_ceil_div(columns, c->per_item);
    c->width = c->per_item;
    t->vectors = alignment >= c->per_item;
    /* Adjacent lanes take one line of memory, or two if they start within a sector. */
    t->adjacent_bits =
        bits_for(bmx_min(lanes, (alignment * c->size >= SECTOR ? LINE : 2 * LINE) / BMX_ITEM));
    return t->vectors ? lanes : bmx_round_up(lanes, (size_t)1 << t->adjacent_bits);
}

/* Returns the items that a run has. Writing whole sectors and lines is worth a few empty ones. */
static size_t arrange_along(cut *c, size_t n, size_t alignment)
{
    const size_t bytes = n * c->size;
    const size_t unit = (bytes / LINE >= 32           ? LINE
                         : bytes > 2 * (size_t)SECTOR ? SECTOR
                                                      : BMX_ITEM) /
                        c->size;
    c->task.vectors = alignment > 0;
    c->task.lead_mask = (uint32_t)unit - 1;
    return bmx_ceil_div(n + (alignment && alignment < unit ? unit - alignment : 0), c->per_item);
}

void bmx_lay_out_softmax(cut *c, const bmx_place places[])
{
    const bmx_softmax_plan *plan = c->plan;
    bmx_softmax_task *t = &c->task;
    const bmx_loop *run = nearest_loop(c, &plan->members), *column = nearest_loop(c, &plan->groups);
    const bool across = reach_of(c, column) < reach_of(c, run);
    if (across || run->n < c->per_item)
        run = longest_loop(&plan->members);
    const size_t alignment = places ? alignment_of(c, across ? column : run, places) : 1;
    const size_t length = across ? run->n : arrange_along(c, run->n, alignment);
    t->lanes = across ? grid_of(&plan->groups, column, arrange_across(c, column->n, alignment))
                      : grid_of(&plan->groups, NULL, 0);
    t->members =
        grid_of(&plan->members, run, choose_teams(c, plan->members.count / run->n, length));
    t->run = run->n;
    t->columns = column->n;
    for (int o = BMX_OUT; o <= BMX_IN; o++) {
        t->run_steps[o] = run->steps[o];
        t->column_steps[o] = column->steps[o];
    }
    t->lane_blocks = (uint32_t)bmx_ceil_div(t->lanes.count, c->launch.threads >> t->team_bits);
    if (t->stage == BMX_WHOLE && t->slices * c->launch.shared_bytes > LARGE_TILE) {
        const size_t lane_bytes = bmx_max(1, t->members.count * t->items * BMX_ITEM);
        const size_t lanes = c->limits.cache_bytes / CACHE_DIVISOR / lane_bytes;
        t->ahead = (uint32_t)bmx_round_up(lanes, (size_t)1 << t->adjacent_bits);
    }
    c->launch.kernel = across ? bmx_kernel_softmax_across : bmx_kernel_softmax_along;
    c->launch.blocks = (size_t)t->lane_blocks * t->slices;
    c->launch.cluster = t->stage == BMX_WHOLE ? t->slices : 1;
}
