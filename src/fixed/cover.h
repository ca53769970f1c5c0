/* Threading a corridor with as few segments as can be found. */
#ifndef BMX_FIXED_COVER_H
#define BMX_FIXED_COVER_H

#include "fixed/corridor.h"
#include "fixed/table.h"

/* Fills the table, unless that takes more than `most` segments or cannot be done at all. */
bool bmx_cover(const bmx_corridor *corridor, size_t most, bmx_pwl *table);

#endif
