/* Telling which components of a fitted model are in trouble. */
#ifndef BMX_MIXTURE_DIAGNOSE_H
#define BMX_MIXTURE_DIAGNOSE_H

#include "mixture/model/stats.h"

/* Adds BMX_STARVED and BMX_COLLAPSED to the conditions of a model made from `stats`. */
void bmx_diagnose(const bmx_model *model, const bmx_stats *stats, const double *column_variances,
                  unsigned freeze, uint8_t *conditions);

#endif
