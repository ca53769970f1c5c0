/* Threading a short corridor by trying every start and base. */
#ifndef BMX_FIXED_EXHAUST_H
#define BMX_FIXED_EXHAUST_H

#include "fixed/corridor.h"
#include "fixed/table.h"

/* For some place and count, the last segment of the table that gets there with the lowest value. */
typedef struct {
    int32_t value; /* times the curve's direction */
    bmx_segment segment;
} bmx_arrival;

/* The arrivals that a search needs room for, or 0 if the corridor is too long to search. */
size_t bmx_exhaust_room(const bmx_corridor *corridor, size_t most);

/* As bmx_cover(). It misses no table unless its fixed allowance of work runs out. */
bool bmx_exhaust(const bmx_corridor *corridor, size_t most, bmx_arrival *room, bmx_pwl *table);

#endif
