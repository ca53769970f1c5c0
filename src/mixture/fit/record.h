/* The course of one restart: a fit's report, with the arrays that it points to. */
#ifndef BMX_MIXTURE_RECORD_H
#define BMX_MIXTURE_RECORD_H

#include "bellmix/fit.h"

/* bmx_fit_report_free() releases it. */
typedef struct {
    bmx_fit_report report;
    double *lower_bounds;
    size_t capacity;
    double *column_variances;
    uint8_t *conditions;
    void *state; /* the M-step's, such as the prior and the posterior; may be null */
} bmx_record;

bmx_status bmx_record_alloc(size_t k, size_t d, size_t restart, bmx_record **record);

bmx_status bmx_record_iteration(bmx_record *record, double lower_bound);

#endif
