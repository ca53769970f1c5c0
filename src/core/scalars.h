/* Single elements of any bmx_dtype, without speed in mind. */
#ifndef BMX_SCALARS_H
#define BMX_SCALARS_H

#include "bellmix/rows.h"

double bmx_load_scalar(bmx_dtype dtype, const void *from);

/* Stores the nearest value that the type holds, with ties to even. Integers saturate. */
void bmx_store_scalar(bmx_dtype dtype, void *to, double value);

#endif
