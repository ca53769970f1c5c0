/* The course of one restart: a fit's report, with the arrays that it points to. */
#ifndef BMX_MIXTURE_RECORD_H
#define BMX_MIXTURE_RECORD_H

#include "bellmix/fit.h"
#include "mixture/em/sweep.h"

/* bmx_fit_report_free() releases it. */
typedef struct {
    bmx_fit_report report;
    double *lower_bounds;
    size_t capacity;
    double *column_variances;
    uint8_t *conditions;
    /* With the lower bounds and the models, these are all that a checkpoint needs. */
    size_t n_spent; /* passes of the search and the sweeps */
    bmx_schedule schedule;
    double change; /* as in bmx_course */
    double reach;  /* the accelerator's */
    char message[640];
    void *state; /* the M-step's, such as the prior and the posterior; may be null */
} bmx_record;

bmx_status bmx_record_alloc(size_t k, size_t d, size_t restart, bmx_record **record);

bmx_status bmx_record_iteration(bmx_record *record, double lower_bound);

#endif
