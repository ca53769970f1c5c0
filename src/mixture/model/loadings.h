/* The loadings of factor covariance, and what follows from them. */
#ifndef BMX_MIXTURE_LOADINGS_H
#define BMX_MIXTURE_LOADINGS_H

#include "mixture/model/model.h"

/* Copies the caller's, which must be finite. */
bmx_status bmx_import_loadings(bmx_model *model, const double *loadings);

/* Sets component j's projections from its loadings and its diagonal's factor. Returns what the
 * loadings add to the log determinant, which is not finite if they overflow. */
double bmx_project_loadings(bmx_model *model, size_t j);

/* Copies component i's loadings and projections to component j of a model of the same form. */
void bmx_copy_loadings(const bmx_model *from, size_t i, bmx_model *to, size_t j);

/* Gives a component that has only its diagonal small loadings in no particular direction, which EM
 * turns towards the rows' principal axes. */
void bmx_seed_loadings(bmx_model *model, size_t j);

/* The least that a step from `old` may leave of column a's diagonal entry, given the loadings in
 * `next`. Below it, distances would cancel. It is 0 without factors. */
double bmx_least_diagonal(const bmx_model *old, const bmx_model *next, size_t j, size_t a);

#endif
