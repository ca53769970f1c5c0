/* The assignment problem. */
#ifndef BMX_ASSIGNMENT_H
#define BMX_ASSIGNMENT_H

#include "bellmix/status.h"

/* Gives each row of [k][k] finite `costs` a column of its own, for the least total. */
bmx_status bmx_assign(const double *costs, size_t k, size_t *columns);

#endif
