/* Checking the rows' measurement errors. */
#include <float.h>

#include "backend/cpu/session.h"
#include "core/error.h"

static const double LARGEST_ERROR = 1e100;

/* Correlations may be this far from positive semidefinite, as when they have been rounded. */
static const double SLACK = 1e-5;

static double error_at(const bmx_rows *errors, size_t row, size_t index)
{
    return bmx_element(errors->data, errors->dtype, row * errors->stride + index);
}

static bool is_seen(const bmx_rows *rows, size_t row, size_t a)
{
    return !isnan(bmx_element(rows->data, rows->dtype, row * rows->stride + a));
}

static bmx_status check_standard_errors(const bmx_rows *rows, const bmx_rows *errors, size_t row)
{
    for (size_t a = 0; a < rows->n_columns; a++) {
        const double error = error_at(errors, row, a);
        if (!(error >= 0 && error <= LARGEST_ERROR) && is_seen(rows, row, a))
            return bmx_fail(BMX_ERR_DATA,
                            "the error at row %zu, column %zu is %g; it must be from 0 to 1e100",
                            row, a, error);
    }
    return BMX_OK;
}

/* By Cholesky's method on the observed columns. `root` holds a triangle. */
static bmx_status check_covariance(const bmx_rows *rows, const bmx_rows *errors, size_t row,
                                   double *root)
{
    for (size_t a = 0, at = 0; a < rows->n_columns; at += ++a) {
        const bool seen = is_seen(rows, row, a);
        const double variance = seen ? error_at(errors, row, at + a) : 0;
        if (!(variance >= 0 && variance <= LARGEST_ERROR * LARGEST_ERROR))
            return bmx_fail(BMX_ERR_DATA,
                            "the error variance at row %zu, column %zu is %g; it must be from 0 to "
                            "1e200",
                            row, a, variance);
        double pivot = variance * (1 + SLACK) + DBL_MIN;
        for (size_t b = 0, other = 0; b < a; other += ++b) {
            double value = seen && is_seen(rows, row, b) ? error_at(errors, row, at + b) : 0;
            if (!isfinite(value))
                return bmx_fail(BMX_ERR_DATA,
                                "the error covariance at row %zu, columns %zu and %zu is %g", row,
                                b, a, value);
            for (size_t c = 0; c < b; c++)
                value -= root[at + c] * root[other + c];
            root[at + b] = value * root[other + b];
            pivot -= root[at + b] * root[at + b];
        }
        if (!(pivot > 0))
            return bmx_fail(BMX_ERR_DATA,
                            "the error covariance at row %zu is not positive semidefinite, from "
                            "column %zu on",
                            row, a);
        root[at + a] = 1 / sqrt(pivot);
    }
    return BMX_OK;
}

bmx_status bmx_cpu_check_errors(const bmx_rows *rows)
{
    const bmx_rows errors = bmx_errors_of(rows);
    BMX_OWNED double *root = bmx_alloc(errors.n_columns, sizeof *root);
    if (!root)
        return bmx_fail_memory("checking the errors");
    for (size_t row = 0; row < rows->n_rows; row++)
        BMX_TRY(rows->error_kind == BMX_STANDARD_ERRORS
                    ? check_standard_errors(rows, &errors, row)
                    : check_covariance(rows, &errors, row, root));
    return BMX_OK;
}
