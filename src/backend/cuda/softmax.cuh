/* One build of the softmax kernels, for the type that BITS and BRAIN name. */
#undef BY_WIDTH
#if BITS == 64
typedef double real;
#define BY_WIDTH(narrow, wide) wide
#else
typedef float real;
#define BY_WIDTH(narrow, wide) narrow
#endif

#include "backend/gpu/kernels/items.cl"
#include "backend/gpu/kernels/shares.cl"
#include "backend/gpu/kernels/team.cl"

#include "backend/gpu/kernels/softmax.cl"

#include "backend/gpu/kernels/packed.cl"

static const void *const kernels[] = {BMX_SOFTMAX_KERNELS(ADDRESS)};

#undef BITS
#undef BRAIN
