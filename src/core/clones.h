/* Plain loops, outside the vector kernels, that are worth wider vectors. */
#ifndef BMX_CLONES_H
#define BMX_CLONES_H

/* Has a function compiled for AVX2 as well, and chosen when the library is loaded. It must be
 * static, or it would be exported whatever its visibility. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define WIDE_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define WIDE_VECTORS
#endif

/* What such a function calls gets the wider vectors only if it is inlined. */
#define INLINE static inline __attribute__((always_inline))

#endif
