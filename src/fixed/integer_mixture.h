/* An integer mixture's insides. */
#ifndef BMX_FIXED_INTEGER_MIXTURE_H
#define BMX_FIXED_INTEGER_MIXTURE_H

#include <math.h>

#include "backend/cpu/fixed.h"

struct bmx_integer_mixture {
    bmx_integer_parameters parameters; /* its constants are dense */
    bmx_block memory;                  /* of their arrays */
    bmx_packed_mixture packed;
};

/* The feature nearest to a number of steps from its column's offset. */
static inline uint8_t bmx_feature(double steps)
{
    return steps <= 0 ? 0 : steps >= 255 ? 255 : (uint8_t)lround(steps);
}

/* Refuses a type or a size that a mixture cannot have. Reads no array. */
bmx_status bmx_check_integer_shape(const bmx_integer_parameters *parameters);

/* Copies and checks the caller's rows, which must be on the host and have the mixture's columns. */
bmx_status bmx_import_host_rows(bmx_rows *ours, const bmx_rows *theirs,
                                const bmx_integer_mixture *mixture);

#endif
