#include "backend/loop_nest.h"

#include <string.h>

#include "core/clones.h"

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

/* A call to memcpy would cost more than a few short moves. */
static inline void copy_bytes(char *restrict to, const char *restrict from, int64_t bytes)
{
    enum { MOVE = 16, FEW = 8 };
    if (bytes < MOVE || bytes > FEW * MOVE) {
        memcpy(to, from, (size_t)bytes);
        return;
    }
    for (int64_t at = 0; at < bytes - MOVE; at += MOVE) {
        memcpy(to + at, from + at, MOVE);
        __asm__(""); /* or the compiler makes the loop that call */
    }
    memcpy(to + bytes - MOVE, from + bytes - MOVE, MOVE);
}

/* Inlined, so that each size gets loops of its own. */
INLINE void copy(int64_t size, bmx_grid to, bmx_grid from, int64_t lines, int64_t length)
{
    for (int64_t line = 0; line < lines; line++) {
        char *restrict out = to.start + line * to.pitch * size;
        const char *restrict in = from.start + line * from.pitch * size;
        if (to.step == 1 && from.step == 1)
            copy_bytes(out, in, length * size);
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
