/* OpenCL's spelling of what the shared kernels use. The host defines IS_FLOAT64 and HAS_FLOAT64. */
#pragma OPENCL FP_CONTRACT OFF
#if HAS_FLOAT64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

typedef uchar uint8_t;
typedef ushort uint16_t;
typedef uint uint32_t;
typedef ulong uint64_t;
typedef long int64_t;

#if IS_FLOAT64
typedef double real;
typedef double4 real4;
#else
typedef float real;
typedef float4 real4;
#endif

#define KERNEL __kernel __attribute__((reqd_work_group_size(BMX_THREADS, 1, 1))) void
#define KERNEL_FITTING(blocks) KERNEL
#define FUNCTION static inline __attribute__((always_inline))
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local
#define THREAD ((uint)get_local_id(0))
#define BLOCK ((uint)get_group_id(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define GLOBAL_BARRIER() barrier(CLK_GLOBAL_MEM_FENCE)
#define PREFETCH(place) prefetch(place, 1)
#define POPCOUNT popcount
#define ATOMIC_MIN atomic_min

/* On a processor, unrolling adds much to the time a program takes to build. */
#if UNROLLS
#define PRAGMA(text) _Pragma(#text)
#else
#define PRAGMA(text)
#endif
#define UNROLL PRAGMA(unroll)
#define UNROLL_BY(count) PRAGMA(unroll count)
