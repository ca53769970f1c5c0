#ifndef BMX_TEST_ISAS_H
#define BMX_TEST_ISAS_H

#include <stdio.h>

#include "backend/cpu/kernels.h"

/* Ends a check of the instruction sets. Without a vector one, the status means "skipped". */
static inline int exit_status(int failed)
{
    bool any = false;
    for (const bmx_isa *isa = bmx_isas + 1; isa->name; isa++) {
        printf("%s: %s\n", isa->name, isa->supported() ? "checked" : "not on this processor");
        any |= isa->supported();
    }
    return failed ? 1 : any ? 0 : 77;
}

#endif
