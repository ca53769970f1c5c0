#include "output/fit.h"

#include "output/model.h"

/* Whether each component is in that condition. */
static json_t *json_marks(const bmx_fit_report *report, size_t k, unsigned condition)
{
    json_t *marks = json_array();
    for (size_t j = 0; j < k; j++)
        json_array_append_new(marks, json_boolean(report->conditions[j] & condition));
    return marks;
}

json_t *json_of_fit(const bmx_fit_report *report, size_t k, size_t n_rows, bmx_criteria criteria)
{
    json_t *object = json_pack(
        "{sI so so so so sI sb so so}", "n_rows", (json_int_t)n_rows, "total_weight",
        json_finite(report->total_weight), "log_likelihood", json_finite(criteria.log_likelihood),
        "bic", json_finite(criteria.bic), "aic", json_finite(criteria.aic), "n_iter",
        (json_int_t)report->n_iter, "converged", report->converged, "collapsed",
        json_marks(report, k, BMX_COLLAPSED), "starved", json_marks(report, k, BMX_STARVED));
    if (report->posterior)
        json_object_set_new(object, "lower_bound", json_finite(report->lower_bound));
    return object;
}
