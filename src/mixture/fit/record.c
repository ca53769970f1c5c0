#include "mixture/fit/record.h"

#include <math.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"

bmx_status bmx_record_alloc(size_t k, size_t d, size_t restart, bmx_record **record)
{
    bmx_record *made = bmx_alloc_zero(sizeof *made + d * sizeof(double) + k, 1);
    if (!made)
        return bmx_fail_memory("the fit's report");
    made->column_variances = (double *)(made + 1);
    made->conditions = (uint8_t *)(made->column_variances + d);
    made->report = (bmx_fit_report){
        .restart = restart, .lower_bound = -INFINITY, .conditions = made->conditions};
    made->change = INFINITY;
    *record = made;
    return BMX_OK;
}

bmx_status bmx_record_iteration(bmx_record *record, double lower_bound)
{
    if (record->report.n_iter == record->capacity) {
        const size_t capacity = 2 * record->capacity + 64;
        double *grown = realloc(record->lower_bounds, capacity * sizeof *grown);
        if (!grown)
            return bmx_fail_memory("the fit's report");
        record->report.lower_bounds = record->lower_bounds = grown;
        record->capacity = capacity;
    }
    record->report.lower_bound = record->lower_bounds[record->report.n_iter++] = lower_bound;
    return BMX_OK;
}

void bmx_fit_report_free(bmx_fit_report *report)
{
    bmx_record *whole = (bmx_record *)report;
    if (!whole)
        return;
    free(whole->lower_bounds);
    free(whole->state);
    free(whole);
}
