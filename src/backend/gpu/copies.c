#include "backend/gpu/copies.h"

#include <string.h>

#include "core/memory.h"
#include "core/threads.h"

/* One core cannot keep a bus busy. */
void bmx_copy_runs(const bmx_compute *compute, char *to, const char *from, size_t count,
                   size_t size, size_t step)
{
    const size_t threads = (size_t)bmx_thread_count(compute, count, 2 * (double)(count * size));
#pragma omp parallel for num_threads(threads) schedule(static)
    for (size_t thread = 0; thread < threads; thread++) {
        const size_t begin = count * thread / threads, end = count * (thread + 1) / threads;
        const size_t together = step == size ? end - begin : 1;
        for (size_t i = begin; i < end; i += together)
            memcpy(to + i * size, from + i * step, together * size);
    }
}

void bmx_gpu_upload(bmx_gpu *gpu, const bmx_compute *compute, void *to, const void *from,
                    size_t bytes)
{
    for (size_t done = 0; done < bytes; done += BMX_PIECE) {
        const size_t count = bmx_min(BMX_PIECE, bytes - done);
        void *staged = bmx_gpu_stage(gpu, count);
        if (staged)
            bmx_copy_runs(compute, staged, (const char *)from + done, count, 1, 1);
        bmx_gpu_send(gpu, BMX_MAIN_LANE, to, done, count);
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
