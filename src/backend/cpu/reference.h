/* The scalar reference: one row at a time, every component, straight from the formulas. The vector
 * kernels are checked against it, and hand it the rare rows that they cannot do exactly. */
#ifndef BMX_CPU_REFERENCE_H
#define BMX_CPU_REFERENCE_H

#include "backend/cpu/kernels.h"

extern const bmx_kernels bmx_reference_kernels;

/* One row's results, and the room to find them. */
typedef struct {
    double *x;              /* [d] */
    double *centred;        /* [d] */
    long double *distances; /* [k] squared; the longer type is for its range */
    double *gaps;           /* [k] log joint densities, less the largest */
    double best;            /* the largest */
    double log_sum;         /* the log density, less the largest */
    size_t label;           /* the likeliest component, or SIZE_MAX for noise */
} bmx_row_result;

void bmx_place_row_result(bmx_row_result *result, bmx_arena *arena, size_t k, size_t d);

/* Scores a row, and writes the outputs that the task wants of it. */
void bmx_reference_row(const bmx_task *task, size_t row, bmx_row_result *result);

/* The rest of that, once result->distances is set. */
void bmx_reference_finish(const bmx_task *task, size_t row, bmx_row_result *result);

#endif
