/* One build of the softmax kernels, for the type that BITS and BRAIN name. */
#undef BY_PRECISION
#if BITS == 64
typedef double real;
#define BY_PRECISION(float32, float64) float64
#else
typedef float real;
#define BY_PRECISION(float32, float64) float32
#endif

#include "backend/gpu/kernels/exponentials.cl"
#include "backend/gpu/kernels/items.cl"
#include "backend/gpu/kernels/team.cl"

#include "backend/gpu/kernels/softmax.cl"

#include "backend/gpu/kernels/packed.cl"

static const void *const kernels[] = {BMX_SOFTMAX_KERNELS(ADDRESS)};

#undef BITS
#undef BRAIN
