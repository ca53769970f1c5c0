#include "backend/cpu/tensor/tiling.h"

/* In elements. */
enum {
    SHORT_RUN = 8,        /* shorter runs of adjacent elements are not worth a vector */
    SHORT_GROUP = 48,     /* shorter groups cost less across the lanes than along them */
    SMALL_TILE = 4096,    /* stays in the first-level cache */
    WIDE_LINE = 256,      /* across groups: long enough for memory to stream */
    LARGE_TILE = 1 << 15, /* across groups: stays in the second-level cache */
    LONG_ROW = 1 << 18,   /* longer groups are read twice, in pieces */
    SHARED_ROW = 1 << 15, /* so are longer ones than this, if there are too few for the threads */
    FEW_GROUPS = 16,
};

static bool goes_across(const bmx_softmax_plan *plan)
{
    const bmx_loop *group = bmx_innermost(&plan->groups), *member = bmx_innermost(&plan->members);
    return plan->groups.count >= SHORT_RUN &&
           (plan->members.count <= SHORT_GROUP || member->n < SHORT_RUN ||
            group->steps[BMX_IN] < member->steps[BMX_IN]);
}

static void size_across(bmx_tiling *t)
{
    const size_t n = t->plan->members.count;
    /* A line no wider than a run of adjacent groups streams as well, and may save a second read. */
    const size_t run = bmx_round_up(bmx_innermost(&t->plan->groups)->n, BMX_MOST_LANES);
    const size_t least = t->plan->form == BMX_ROWS                             ? BMX_MOST_LANES
                         : n * WIDE_LINE > LARGE_TILE && n * run <= LARGE_TILE ? run
                                                                               : WIDE_LINE;
    const size_t fitting = SMALL_TILE / n / BMX_MOST_LANES * BMX_MOST_LANES;
    t->groups = bmx_min(t->plan->groups.count, bmx_min(bmx_max(fitting, least), BMX_TILE_GROUPS));
    t->members = bmx_min(n, LARGE_TILE / bmx_round_up(t->groups, BMX_MOST_LANES));
}

static void size_along(bmx_tiling *t)
{
    const size_t n = t->plan->members.count, groups = t->plan->groups.count;
    const size_t longest = groups < FEW_GROUPS ? SHARED_ROW : LONG_ROW;
    t->members = n <= longest ? n : SMALL_TILE;
    t->groups = bmx_max(1, bmx_min(groups, SMALL_TILE / t->members));
}

bmx_tiling bmx_choose_tiling(const bmx_softmax_plan *plan, const bmx_tensor_kernels *kernels)
{
    bmx_tiling t = {.plan = plan,
                    .kernels = kernels,
                    .size = bmx_dtype_size(plan->dtype),
                    .real_size = bmx_max(bmx_dtype_size(plan->dtype), sizeof(float)),
                    .across = goes_across(plan)};
    (t.across ? size_across : size_along)(&t);
    t.blocks = bmx_ceil_div(plan->groups.count, t.groups);
    t.pieces = bmx_ceil_div(plan->members.count, t.members);
    /* An odd number of cache lines, so that a column does not crowd one set of the cache. */
    t.pitch = (bmx_ceil_div(t.across ? t.groups : t.members, BMX_MOST_LANES) | 1) * BMX_MOST_LANES;
    const size_t lines = t.across ? bmx_round_up(t.members, BMX_MOST_LANES) : t.groups;
    t.buffer_bytes = (lines * t.pitch + BMX_MOST_LANES) * t.real_size;
    return t;
}

bmx_box bmx_tile_box(const bmx_tiling *t, size_t number)
{
    const size_t group = number % t->blocks * t->groups, member = number / t->blocks * t->members;
    return (bmx_box){group, bmx_min(t->groups, t->plan->groups.count - group), member,
                     bmx_min(t->members, t->plan->members.count - member)};
}

/* The operand's elements for two runs, with a line for each member or for each group. */
static bmx_grid grid_of(const bmx_tiling *t, int operand, const bmx_run *groups,
                        const bmx_run *members, bool across)
{
    const int64_t group = bmx_innermost(&t->plan->groups)->steps[operand];
    const int64_t member = bmx_innermost(&t->plan->members)->steps[operand];
    const int64_t offset = groups->offsets[operand] + members->offsets[operand];
    return (bmx_grid){bmx_address(t->places[operand], offset, t->size), across ? member : group,
                      across ? group : member};
}

/* Where the box starts. `whole` says whether that one grid covers it. */
static bmx_grid first_grid(const bmx_tiling *t, int operand, bmx_box box, bool across, bool *whole)
{
    const bmx_run groups = bmx_first_run(&t->plan->groups, box.group, box.groups);
    const bmx_run members = bmx_first_run(&t->plan->members, box.member, box.members);
    *whole = groups.n == box.groups && members.n == box.members;
    return grid_of(t, operand, &groups, &members, across);
}

/* Across groups, lines can be a power of two apart, and so fall out of the cache before they are
 * read again: only what is touched once stays in place. */
bmx_grid bmx_tile_lines(const bmx_tiling *t, int operand, bmx_box box, bmx_tile_stage stage,
                        bmx_buffer_pair buffers)
{
    const bmx_grid buffer = {buffers.tile, (int64_t)t->pitch, 1};
    const bool once = operand == BMX_OUT || stage == BMX_FINISH;
    if (t->size != t->real_size || (t->across && (!once || box.groups % BMX_MOST_LANES)))
        return buffer;
    bool whole;
    const bmx_grid own = first_grid(t, operand, box, t->across, &whole);
    return whole && own.step == 1 ? own : buffer;
}

/* Whether the operand's groups are short rows, which a tile holds transposed. */
static bool is_turned(const bmx_tiling *t, int operand)
{
    const bmx_nest *members = &t->plan->members;
    return t->across && t->pieces == 1 && members->depth == 1 &&
           members->loops[0].steps[operand] == 1 &&
           (members->count >= SHORT_RUN ||
            bmx_innermost(&t->plan->groups)->steps[operand] == (int64_t)members->count);
}

bmx_grid bmx_tile_ahead(const bmx_tiling *t, int operand, bmx_box box)
{
    bool whole;
    bmx_grid own = first_grid(t, operand, box, t->across, &whole);
    if (is_turned(t, operand) && own.step == (int64_t)box.members)
        own = (bmx_grid){own.start, (int64_t)box.groups, 1};
    const int64_t size = own.step == 1 ? (int64_t)t->size : 0;
    return (bmx_grid){own.start, own.pitch * size, size};
}

/* Moves between a grid of the tensor and one of a buffer, converting if the buffer holds reals. */
static void move_grid(const bmx_tiling *t, int operand, bmx_grid own, bmx_grid buffer,
                      bool converts, size_t lines, size_t length)
{
    const bmx_grid to = operand == BMX_OUT ? own : buffer, from = operand == BMX_OUT ? buffer : own;
    if (own.step == 1 && own.pitch == buffer.pitch && buffer.pitch == (int64_t)length) {
        length *= lines;
        lines = 1;
    }
    if (converts)
        (operand == BMX_OUT ? t->kernels->from_float32
                            : t->kernels->to_float32)(t->plan->dtype, to, from, lines, length);
    else
        bmx_copy_grid(t->size, to, from, lines, length);
}

static void move_box(const bmx_tiling *t, int operand, bmx_box box, bool across, bmx_grid buffer,
                     bool converts)
{
    const bmx_nest *groups = &t->plan->groups, *members = &t->plan->members;
    const size_t size = converts ? t->real_size : t->size;
    const bmx_run first = bmx_first_run(members, box.member, box.members);
    for (bmx_run g = bmx_first_run(groups, box.group, box.groups); g.n; bmx_next_run(groups, &g)) {
        for (bmx_run m = first; m.n; bmx_next_run(members, &m)) {
            const bmx_run *down = across ? &m : &g, *along = across ? &g : &m;
            bmx_grid part = buffer;
            part.start += (down->done * (size_t)buffer.pitch + along->done) * size;
            move_grid(t, operand, grid_of(t, operand, &g, &m, across), part, converts, down->n,
                      along->n);
        }
    }
}

/* 16-bit elements that are not in runs pass through the spare buffer, and are converted there. */
static void move_lines(const bmx_tiling *t, int operand, bmx_box box, bool across,
                       bmx_buffer_pair buffers)
{
    const bmx_grid tile = {buffers.tile, (int64_t)t->pitch, 1};
    const bmx_grid spare = {buffers.spare, (int64_t)t->pitch, 1};
    const bmx_loop *along = bmx_innermost(across ? &t->plan->groups : &t->plan->members);
    const size_t lines = across ? box.members : box.groups,
                 length = across ? box.groups : box.members;
    const bool converts = t->size != t->real_size;
    if (!converts || (along->steps[operand] == 1 && along->n >= BMX_MOST_LANES)) {
        move_box(t, operand, box, across, tile, converts);
        return;
    }
    if (operand == BMX_OUT)
        move_grid(t, operand, spare, tile, true, lines, length);
    move_box(t, operand, box, across, spare, false);
    if (operand == BMX_IN)
        move_grid(t, operand, spare, tile, true, lines, length);
}

void bmx_move_tile(const bmx_tiling *t, int operand, bmx_box box, bmx_buffer_pair buffers)
{
    if (!is_turned(t, operand)) {
        move_lines(t, operand, box, t->across, buffers);
        return;
    }
    const bmx_grid tile = {buffers.tile, (int64_t)t->pitch, 1};
    const bmx_grid rows = {buffers.spare, (int64_t)box.members, 1};
    if (operand == BMX_OUT)
        t->kernels->turn(rows, tile, box.members, box.groups);
    move_box(t, operand, box, false, rows, t->size != t->real_size);
    if (operand == BMX_IN)
        t->kernels->turn(tile, rows, box.groups, box.members);
}

void bmx_store_totals(const bmx_tiling *t, bmx_box box, bmx_buffer_pair buffers)
{
    move_lines(t, BMX_OUT, (bmx_box){box.group, box.groups, 0, 1}, true, buffers);
}
