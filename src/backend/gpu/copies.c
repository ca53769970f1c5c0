#include "backend/gpu/copies.h"

#include <string.h>

#include "core/memory.h"
#include "core/threads.h"

typedef struct {
    char *to;
    const char *from;
    size_t count, size, step, pieces;
} copying;

static void copy_piece(void *context, size_t piece)
{
    const copying c = *(const copying *)context;
    const size_t begin = c.count * piece / c.pieces, end = c.count * (piece + 1) / c.pieces;
    const size_t together = c.step == c.size ? end - begin : 1;
    for (size_t i = begin; i < end; i += together)
        memcpy(c.to + i * c.size, c.from + i * c.step, together * c.size);
}

/* One core cannot keep a bus busy. */
void bmx_copy_runs(const bmx_compute *compute, char *to, const char *from, size_t count,
                   size_t size, size_t step)
{
    const int threads = bmx_thread_count(compute, count, 2 * (double)(count * size));
    const size_t pieces = (size_t)threads;
    bmx_for_each(threads, pieces, copy_piece, &(copying){to, from, count, size, step, pieces});
}

void bmx_gpu_upload(bmx_gpu *gpu, const bmx_compute *compute, void *to, size_t offset,
                    const void *from, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += BMX_PIECE) {
        const size_t count = bmx_min(BMX_PIECE, bytes - done);
        void *staged = bmx_gpu_stage(gpu, count);
        if (staged)
            bmx_copy_runs(compute, staged, (const char *)from + done, count, 1, 1);
        bmx_gpu_send(gpu, BMX_MAIN_LANE, to, offset + done, count);
    }
}

void bmx_gpu_download(bmx_gpu *gpu, const bmx_compute *compute, void *to, const void *from,
                      size_t offset, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += BMX_PIECE) {
        const size_t count = bmx_min(BMX_PIECE, bytes - done);
        const void *fetched = bmx_gpu_fetch(gpu, from, offset + done, count);
        if (fetched)
            bmx_copy_runs(compute, (char *)to + done, fetched, count, 1, 1);
    }
}
