#ifndef BMX_CUDA_TENSOR_KERNELS_H
#define BMX_CUDA_TENSOR_KERNELS_H

#include "backend/gpu/tensor_device.h"

#ifdef __cplusplus
extern "C" {
#endif

/* By family, and then by kernel. */
extern const void *const *const bmx_cuda_tensor_kernels[BMX_FAMILY_COUNT];

#ifdef __cplusplus
}
#endif

#endif
