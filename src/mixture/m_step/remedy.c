/* What to tell the user of a collapse. */
#include <stdio.h>

#include "mixture/m_step/collapse.h"

static void explain_cause(const bmx_limits *limits, const bmx_model *m, const bmx_verdict *v,
                          const char *column, char *text, size_t size)
{
    const bmx_resolution *r = limits->columns + v->column;
    const double rows = limits->n_rows * m->weights[v->component];
    const double mean = m->means[v->component * m->d + v->column];
    const double value =
        r->step > 0 ? r->least + r->step * round((mean - r->least) / r->step) : mean;
    switch (v->cause) {
    case BMX_CAUSE_FEW_ROWS:
        snprintf(text, size,
                 "%.0f row%s, too few for a covariance. Remove any outliers, or else "
                 "fit fewer components or a simpler covariance type",
                 fmax(rows, 1), rows < 1.5 ? "" : "s");
        break;
    case BMX_CAUSE_REPEATED_ROW:
        snprintf(text, size,
                 "%.0f copies of one row. Remove them if they are duplicates or placeholders",
                 rows);
        break;
    case BMX_CAUSE_FEW_VALUES:
        snprintf(
            text, size,
            "one value of column %s, which has only %zu. Leave that column out, or fit each of "
            "its values apart",
            column, r->count);
        break;
    case BMX_CAUSE_SATURATED:
        snprintf(text, size,
                 "%.0f rows in which column %s is saturated at %g, the end of its range. Remove "
                 "those rows, or mark the values as missing",
                 rows, column, value);
        break;
    case BMX_CAUSE_REPEATED_VALUE:
        snprintf(text, size,
                 "%.0f rows that repeat the value %g in column %s. Mark it as missing if it is a "
                 "placeholder, or else fit fewer components",
                 rows, value, column);
        break;
    default:
        snprintf(
            text, size,
            "%.0f rows in which the earlier columns determine column %s. Leave that column out, "
            "or fit diag covariances",
            rows, column);
    }
}

void bmx_explain_collapse(const bmx_limits *limits, const bmx_model *model, const bmx_verdict *v,
                          const char *const *names, char *text, size_t size)
{
    char column[128], cause[400], others[48] = "";
    if (names && names[v->column])
        snprintf(column, sizeof column, "\"%.120s\"", names[v->column]);
    else
        snprintf(column, sizeof column, "%zu (from 0)", v->column);
    if (v->count > 1)
        snprintf(others, sizeof others, ", the heaviest of %zu,", v->count);
    explain_cause(limits, model, v, column, cause, sizeof cause);
    snprintf(text, size, "component %zu%s has collapsed onto %s", v->component, others, cause);
}
