/* Evaluating a table on the CPU. */
#include <stdatomic.h>

#include "backend/cpu/fixed.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/threads.h"

/* Cells that a thread takes at a time. */
enum { PIECE = 1 << 15, COST_PER_CELL = 30 };

static size_t apply_reference(const bmx_pwl *table, const int32_t *x, size_t n, int16_t *restrict y)
{
    size_t n_saturated = 0;
    for (size_t i = 0; i < n; i++) {
        const int64_t value = bmx_segment_value(bmx_pwl_find(table, x[i]), x[i]);
        y[i] = bmx_clamp16(value);
        n_saturated += y[i] != value;
    }
    return n_saturated;
}

static void lay_out(const bmx_pwl *table, bmx_pwl_search *search)
{
    const bmx_segment *segments = table->segments;
    const int size = 1 << table->depth;
    *search = (bmx_pwl_search){.depth = table->depth, .pivots = {segments[0].x_base}};
    for (int i = 0; i < size; i++)
        search->lines[size - 1 - i] = segments[i].slope * 65536 + (uint16_t)segments[i].y_base;
    for (int count = 1; count < size; count *= 2)
        for (int i = 0; i < count; i++)
            search->pivots[2 * count - 1 - i] = segments[(2 * i + 1) * (size / count / 2)].x_base;
}

typedef struct {
    const bmx_fixed_kernels *kernels;
    const bmx_pwl *table;
    bmx_pwl_search search;
    bmx_cells cells;
    const int32_t *x;
    int16_t *y;
    atomic_size_t n_saturated;
} task;

/* Cells are counted along the rows, so a piece may hold part of a row or many. */
static bool apply_piece(void *context, size_t piece, size_t thread)
{
    (void)thread;
    task *t = context;
    const size_t width = t->cells.n_columns;
    size_t left = bmx_min(PIECE, t->cells.n_rows * width - piece * PIECE), n_saturated = 0;
    for (size_t row = piece * PIECE / width, column = piece * PIECE % width; left; row++) {
        const size_t at = t->cells.offset + row * t->cells.stride + column;
        const size_t count = bmx_min(left, width - column);
        n_saturated += t->kernels && count >= 4
                           ? t->kernels->apply(&t->search, t->x + at, count, t->y + at)
                           : apply_reference(t->table, t->x + at, count, t->y + at);
        left -= count;
        column = 0;
    }
    t->n_saturated += n_saturated;
    return false;
}

bmx_status bmx_cpu_apply_pwl(const bmx_fixed_kernels *kernels, const bmx_pwl *table,
                             const int32_t *x, const bmx_cells *cells, const bmx_compute *compute,
                             int16_t *y, size_t *n_saturated)
{
    task t = {kernels, table, .cells = *cells, .x = x, .y = y};
    lay_out(table, &t.search);
    const size_t count = cells->n_rows * cells->n_columns, n_pieces = bmx_ceil_div(count, PIECE);
    if (cells->n_columns == cells->stride)
        t.cells = (bmx_cells){cells->offset, 1, count, count};
    const int threads = bmx_thread_count(compute, n_pieces, COST_PER_CELL * (double)count);
    BMX_TRY(bmx_visit_in_order(threads, n_pieces, apply_piece, &t, compute, &(double){0}, NULL));
    if (n_saturated)
        *n_saturated = t.n_saturated;
    return BMX_OK;
}
