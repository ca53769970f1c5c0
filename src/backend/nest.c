#include "backend/nest.h"

#include <string.h>

bmx_run bmx_first_run(const bmx_nest *nest, size_t first, size_t count)
{
    bmx_run run = {.total = count};
    for (size_t level = nest->depth; first && level-- > 0;) {
        const bmx_loop *loop = &nest->loops[level];
        run.indices[level] = level ? first % loop->n : first;
        first = level ? first / loop->n : 0;
        for (int o = 0; o < BMX_OPERANDS; o++)
            run.offsets[o] += (int64_t)run.indices[level] * loop->steps[o];
    }
    run.n = bmx_min(count, bmx_innermost(nest)->n - run.indices[nest->depth - 1]);
    return run;
}

void bmx_next_run(const bmx_nest *nest, bmx_run *run)
{
    run->done += run->n;
    run->n = bmx_min(run->total - run->done, bmx_innermost(nest)->n);
    bool carry = run->n > 0;
    for (size_t level = nest->depth; carry && level-- > 0;) {
        const bmx_loop *loop = &nest->loops[level];
        const size_t was = run->indices[level];
        carry = level == nest->depth - 1 || was + 1 == loop->n;
        run->indices[level] = carry ? 0 : was + 1;
        for (int o = 0; o < BMX_OPERANDS; o++)
            run->offsets[o] += (carry ? -(int64_t)was : 1) * loop->steps[o];
    }
}

/* Inlined, so that each size gets loops of its own. */
static inline __attribute__((always_inline)) void copy(int64_t size, bmx_grid to, bmx_grid from,
                                                       int64_t lines, int64_t length)
{
    for (int64_t line = 0; line < lines; line++) {
        char *restrict out = to.start + line * to.pitch * size;
        const char *restrict in = from.start + line * from.pitch * size;
        if (to.step == 1 && from.step == 1)
            memcpy(out, in, (size_t)(length * size));
        else if (to.step == 1 && from.step == 0)
            for (int64_t i = 0; i < length; i++)
                memcpy(out + i * size, in, (size_t)size);
        else
#pragma GCC unroll 4
            for (int64_t i = 0; i < length; i++)
                memcpy(out + i * to.step * size, in + i * from.step * size, (size_t)size);
    }
}

void bmx_copy_grid(size_t size, bmx_grid to, bmx_grid from, size_t lines, size_t length)
{
    enum { SHORT_LINE = 8 };
    int64_t outer = (int64_t)lines, inner = (int64_t)length;
    if (inner < SHORT_LINE && outer > inner) {
        to = (bmx_grid){to.start, to.step, to.pitch};
        from = (bmx_grid){from.start, from.step, from.pitch};
        outer = (int64_t)length;
        inner = (int64_t)lines;
    }
    if (size == 1)
        copy(1, to, from, outer, inner);
    else if (size == 2)
        copy(2, to, from, outer, inner);
    else if (size == 4)
        copy(4, to, from, outer, inner);
    else
        copy(8, to, from, outer, inner);
}
