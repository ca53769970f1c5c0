/* Which of a build's architectures the driver has picked for a card. No call says so, but a
 * kernel's launch bound can depend on the architecture, and can be read without running it. */
#include "backend/cuda/runtime.h"

#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
constexpr int CODE = BMX_SM_90A_CODE;
#elif __CUDA_ARCH__ == 900
constexpr int CODE = BMX_SM_90_CODE;
#else
constexpr int CODE = BMX_OTHER_CODE;
#endif

static __global__ __launch_bounds__(32 * (1 + CODE)) void probe()
{
}

bmx_cuda_code bmx_cuda_find_code(bmx_cuda *g)
{
    cudaFuncAttributes found;
    if (!bmx_cuda_succeeds(g, cudaFuncGetAttributes(&found, probe), "loading its kernels"))
        return BMX_OTHER_CODE;
    return (bmx_cuda_code)(found.maxThreadsPerBlock / 32 - 1);
}
