/* What the calls that evaluate share. */
#ifndef BMX_FIXED_APPLY_H
#define BMX_FIXED_APPLY_H

#include "backend/cpu/fixed.h"

/* Checks a region of the two arrays. */
bmx_status bmx_region_cells(const bmx_region *region, const void *x, const void *y,
                            bmx_cells *cells);

/* Copies the caller's bmx_compute, which must be for the CPU, and picks the kernels. */
bmx_status bmx_fixed_setup(bmx_compute *ours, const bmx_compute *theirs,
                           const bmx_fixed_kernels **kernels);

#endif
