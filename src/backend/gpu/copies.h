/* Copies between ordinary host memory and a device. */
#ifndef BMX_GPU_COPIES_H
#define BMX_GPU_COPIES_H

#include "backend/gpu/device.h"

enum { BMX_PIECE = 8 << 20 }; /* bytes in one copy */

/* Packs `count` runs of `size` bytes that lie `step` apart, on the host. */
void bmx_copy_runs(const bmx_compute *compute, char *to, const char *from, size_t count,
                   size_t size, size_t step);

/* These go a piece at a time. A download waits. */
void bmx_gpu_upload(bmx_gpu *gpu, const bmx_compute *compute, void *to, size_t offset,
                    const void *from, size_t bytes);
void bmx_gpu_download(bmx_gpu *gpu, const bmx_compute *compute, void *to, const void *from,
                      size_t offset, size_t bytes);

#endif
