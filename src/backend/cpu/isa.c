/* Choosing the instruction set. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "backend/cpu/kernels.h"
#include "backend/cpu/reference.h"
#include "core/error.h"

static bool always(void)
{
    return true;
}

const bmx_isa bmx_isas[] = {
    {"scalar", "", always, NULL, &bmx_reference_kernels},
    {0},
};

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
