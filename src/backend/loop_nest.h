/* Walking nested loops on the host, and copying the elements that they reach. */
#ifndef BMX_BACKEND_LOOP_NEST_H
#define BMX_BACKEND_LOOP_NEST_H

#include "backend/tensor.h"
#include "core/memory.h"

/* A stretch of the innermost loop. */
typedef struct {
    size_t done; /* iterations of the walk before this run */
    size_t n;    /* 0 once the walk is over */
    int64_t offsets[BMX_OPERANDS];
    size_t total, indices[BMX_MAX_RANK];
} bmx_run;

/* Walks `count` iterations of the nest, from number `first`:
 *
 *     for (bmx_run run = bmx_first_run(nest, first, count); run.n; bmx_next_run(nest, &run)) */
static inline bmx_run bmx_first_run(const bmx_nest *nest, size_t first, size_t count)
{
    bmx_run run;
    run.done = 0;
    run.total = count;
    for (int o = 0; o < BMX_OPERANDS; o++)
        run.offsets[o] = 0;
    for (size_t level = nest->depth; level-- > 0;) {
        const bmx_loop *loop = &nest->loops[level];
        // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a plan has no empty loop
        const size_t outer = first < loop->n ? 0 : first / loop->n;
        run.indices[level] = first - outer * loop->n;
        first = outer;
        for (int o = 0; o < BMX_OPERANDS; o++)
            run.offsets[o] += (int64_t)run.indices[level] * loop->steps[o];
    }
    run.n = bmx_min(count, bmx_innermost(nest)->n - run.indices[nest->depth - 1]);
    return run;
}

void bmx_next_run(const bmx_nest *nest, bmx_run *run);

/* The first element of a table, and the steps, in elements, to the next line and along a line. */
typedef struct {
    char *start;
    int64_t pitch, step;
} bmx_grid;

static inline char *bmx_grid_line(bmx_grid grid, size_t line, size_t size)
{
    return grid.start + (int64_t)line * grid.pitch * (int64_t)size;
}

/* Copies `lines` lines of `length` elements of 1, 2, 4 or 8 bytes. */
void bmx_copy_grid(size_t size, bmx_grid to, bmx_grid from, size_t lines, size_t length);

/* An element of an operand in host memory. */
static inline char *bmx_address(bmx_place place, int64_t index, size_t size)
{
    return (char *)place.memory + (place.offset + index * (int64_t)size);
}

#endif
