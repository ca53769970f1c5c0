/* Choosing the instruction set. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "backend/cpu/fixed.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/reference.h"
#include "backend/cpu/tensor/kernels.h"
#include "core/error.h"

#define DECLARE_KERNELS(isa)                                                                       \
    extern const struct bmx_fixed_kernels bmx_kernels_##isa##_fixed;                               \
    extern const bmx_kernels bmx_kernels_##isa##_32, bmx_kernels_##isa##_64,                       \
        bmx_kernels_##isa##_missing, bmx_kernels_##isa##_errors, bmx_kernels_##isa##_factors,      \
        bmx_kernels_##isa##_gradient;                                                              \
    extern const bmx_tensor_kernels bmx_kernels_##isa##_32_tensors, bmx_kernels_##isa##_64_tensors

#define KERNELS(isa)                                                                               \
    &bmx_kernels_##isa##_32, &bmx_kernels_##isa##_64, &bmx_kernels_##isa##_32_tensors,             \
        &bmx_kernels_##isa##_64_tensors, &bmx_kernels_##isa##_missing,                             \
        &bmx_kernels_##isa##_errors, &bmx_kernels_##isa##_factors, &bmx_kernels_##isa##_fixed,     \
        &bmx_kernels_##isa##_gradient

extern const bmx_kernels bmx_kernels_one_lane_missing, bmx_kernels_one_lane_errors,
    bmx_kernels_one_lane_factors, bmx_kernels_one_lane_gradient;

static bool always(void)
{
    return true;
}

#if defined(__x86_64__)
DECLARE_KERNELS(avx2);
DECLARE_KERNELS(avx512);

/* Every such processor has F16C too. */
static bool has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

static bool has_avx512(void)
{
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}
#elif defined(__aarch64__)
DECLARE_KERNELS(neon);
#endif

const bmx_isa bmx_isas[] = {
    {"scalar", always, .float64 = &bmx_reference_kernels, .missing = &bmx_kernels_one_lane_missing,
     .errors = &bmx_kernels_one_lane_errors, .factors = &bmx_kernels_one_lane_factors,
     .gradient = &bmx_kernels_one_lane_gradient},
#if defined(__x86_64__)
    {"avx2", has_avx2, KERNELS(avx2)},
    {"avx512", has_avx512, KERNELS(avx512)},
#elif defined(__aarch64__)
    {"neon", always, KERNELS(neon)},
#endif
    {0},
};

/* The table that the vector kernels compact lanes with. */
uint8_t bmx_set_bits[256][8];

__attribute__((constructor(101))) static void fill_set_bits(void)
{
    for (unsigned byte = 0; byte < 256; byte++)
        for (unsigned bit = 0, count = 0; bit < 8; bit++)
            if (byte >> bit & 1)
                bmx_set_bits[byte][count++] = (uint8_t)bit;
}

static bool is_known(const char *name)
{
    return strcasecmp(name, "scalar") == 0 || strcasecmp(name, "avx2") == 0 ||
           strcasecmp(name, "avx512") == 0 || strcasecmp(name, "neon") == 0;
}

bmx_status bmx_cpu_choose(bmx_cpu_setup *setup)
{
    const char *cap = getenv("BELLMIX_ISA"), *screen = getenv("BELLMIX_SCREEN");
    if (cap && *cap && !is_known(cap))
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "BELLMIX_ISA is \"%s\"; it must be scalar, avx2, avx512 or neon", cap);
    *setup = (bmx_cpu_setup){bmx_isas, screen && strcmp(screen, "0") == 0 ? BMX_SCREEN_NEVER
                                                                          : BMX_SCREEN_AUTO};
    bool reached = false;
    for (const bmx_isa *isa = bmx_isas; isa->name; isa++) {
        const bool named = cap && strcasecmp(cap, isa->name) == 0;
        if (reached && !named)
            break;
        reached = named;
        if (isa->supported())
            setup->isa = isa;
    }
    return BMX_OK;
}

bmx_status bmx_cpu_fixed_kernels(const bmx_fixed_kernels **kernels)
{
    bmx_cpu_setup setup;
    BMX_TRY(bmx_cpu_choose(&setup));
    *kernels = setup.isa->fixed;
    return BMX_OK;
}
