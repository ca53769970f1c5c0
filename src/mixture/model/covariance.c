#include "mixture/model/covariance.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/clones.h"
#include "core/eigen.h"
#include "core/error.h"
#include "core/linalg.h"
#include "core/memory.h"
#include "core/modes.h"
#include "mixture/model/loadings.h"

static size_t offset(const bmx_model *model, size_t j)
{
    return bmx_covariance_offset(model->covariance, model->d, j);
}

/* The number of values in one covariance. */
static size_t span(const bmx_model *model)
{
    return bmx_covariance_count(model->covariance, 1, model->d);
}

/* The root mean square of the rows of factor * diag(standard deviations). */
static double condition_of(const double *covariance, const double *factor, size_t d)
{
    enum { STRIP = 16 };
    double sum = 0;
    for (size_t top = 0; top < d; top += STRIP) {
        const size_t count = bmx_min(STRIP, d - top);
        double deviations[STRIP], squares[STRIP];
        for (size_t c = 0; c < count; c++) {
            deviations[c] = sqrt(covariance[(top + c) * (d + 1)]);
            squares[c] = 0;
        }
        for (size_t i = top; i < d; i++) {
            const double *row = factor + i * d + top;
            for (size_t c = 0; c < count; c++)
                squares[c] += (row[c] * deviations[c]) * (row[c] * deviations[c]);
        }
        for (size_t c = 0; c < count; c++)
            sum += squares[c];
    }
    return sqrt(sum / (double)d);
}

/* Stores a value for each component that has covariance j. False if it is not finite. */
static bool store(const bmx_model *model, size_t j, double value, double *values)
{
    for (size_t c = j; c < bmx_sharers_end(model, j); c++)
        values[c] = value;
    return isfinite(value);
}

bool bmx_covariance_set_condition(bmx_model *model, size_t j)
{
    const size_t at = offset(model, j);
    const double condition =
        bmx_is_matrix(model->covariance)
            ? condition_of(model->covariances + at, model->factors + at, model->d)
            : 1;
    return store(model, j, condition, model->condition_numbers);
}

bool bmx_covariance_measure(bmx_model *model, size_t j)
{
    const double log_det = -2 * bmx_log_product(model->factors + offset(model, j), model->d,
                                                bmx_diagonal_step(model->covariance, model->d)) +
                           bmx_project_loadings(model, j);
    return store(model, j, log_det, model->log_dets) && bmx_covariance_set_condition(model, j);
}

WIDE_VECTORS static void invert_roots(const double *variances, size_t count, double *scales)
{
    for (size_t i = 0; i < count; i++)
        scales[i] = 1 / sqrt(variances[i]);
}

bool bmx_covariance_factor(bmx_model *model, size_t j, double *scratch)
{
    const double *covariance = model->covariances + offset(model, j);
    double *factor = model->factors + offset(model, j);
    if (bmx_is_matrix(model->covariance)) {
        if (!bmx_cholesky(covariance, model->d, scratch))
            return false;
        bmx_invert_transposed(scratch, model->d, factor);
    } else {
        invert_roots(covariance, span(model), factor);
    }
    return bmx_covariance_measure(model, j);
}

static double trace_of(const bmx_model *model, size_t j)
{
    const size_t step = bmx_diagonal_step(model->covariance, model->d);
    double sum = 0;
    for (size_t a = 0; a < model->d; a++)
        sum += model->covariances[offset(model, j) + a * step];
    return sum;
}

bool bmx_constrain(bmx_model *model, bmx_constraining how, double *scratch)
{
    const size_t k = model->k;
    double *weights = scratch, *volumes = scratch + k, total = 0;
    for (size_t j = 0; j < k; j++)
        total += how.counts[j];
    for (size_t j = 0; j < k; j++) {
        weights[j] = how.counts[j] / total;
        volumes[j] = how.previous ? trace_of(how.previous, j) : 1;
    }
    const bmx_scatters scatters = {.k = k,
                                   .d = model->d,
                                   .size = span(model),
                                   .values = model->covariances,
                                   .weights = weights,
                                   .previous = how.previous ? how.previous->covariances : NULL,
                                   .volumes = volumes,
                                   .rough = how.rough,
                                   .threads = how.threads,
                                   .scratch = volumes + k};
    bool ok = model->form->constrain(&scatters);
    for (size_t j = 0; ok && j < k; j++)
        ok = bmx_covariance_factor(model, j, scratch);
    return ok;
}

void bmx_covariance_copy(const bmx_model *from, size_t j, bmx_model *to)
{
    const size_t at = offset(from, j), size = span(from) * sizeof(double);
    const size_t sharing = (bmx_sharers_end(from, j) - j) * sizeof(double);
    memcpy(to->covariances + at, from->covariances + at, size);
    memcpy(to->factors + at, from->factors + at, size);
    bmx_copy_loadings(from, j, to, j);
    memcpy(to->log_dets + j, from->log_dets + j, sharing);
    memcpy(to->condition_numbers + j, from->condition_numbers + j, sharing);
}

double bmx_whiten(const bmx_model *model, size_t j, double *x)
{
    const size_t d = model->d, step = bmx_diagonal_step(model->covariance, d);
    const double *factor = model->factors + offset(model, j);
    double squares = 0;
    for (size_t f = j * model->n_factors; f < (j + 1) * model->n_factors; f++)
        squares -= pow(bmx_dot(model->projections + f * d, x, d), 2);
    for (size_t a = d; a-- > 0;) {
        x[a] *= factor[a * step];
        for (size_t b = 0; bmx_is_matrix(model->covariance) && b < a; b++)
            x[a] += factor[a * d + b] * x[b];
        squares += x[a] * x[a];
    }
    return squares;
}

/* `covariance` arrives holding the precision P. With J the matrix that reverses the columns, and
 * R'R = J P J by Cholesky, the factor is W = J R J: it is lower triangular, and W'W = P. */
static bool from_precision(double *covariance, double *factor, size_t d, double *scratch)
{
    bmx_flip(covariance, d);
    if (!bmx_cholesky(covariance, d, factor))
        return false;
    bmx_invert_transposed(factor, d, scratch);
    bmx_gram(scratch, d, covariance);
    bmx_flip(covariance, d);
    bmx_flip(factor, d);
    return true;
}

static bool from_precision_factor(const double *given, double *covariance, double *factor, size_t d,
                                  double *scratch)
{
    bool upper = true;
    for (size_t i = 0; i < d; i++)
        for (size_t c = 0; c <= i; c++)
            upper &= c < i ? given[i * d + c] == 0 : given[i * d + c] > 0;
    memcpy(factor, given, d * d * sizeof *factor);
    bmx_transpose(factor, d);
    if (!upper) {
        bmx_gram(factor, d, covariance);
        return from_precision(covariance, factor, d, scratch);
    }
    bmx_invert_transposed(given, d, scratch);
    bmx_transpose(scratch, d);
    bmx_gram(scratch, d, covariance);
    return true;
}

/* The slack covers a matrix that was inverted in float32. */
static bool symmetrize(const double *given, size_t d, double *out)
{
    for (size_t i = 0; i < d; i++) {
        for (size_t c = 0; c <= i; c++) {
            const double below = given[i * d + c], above = given[c * d + i];
            if (below != above && fabs(below - above) > 1e-3 * sqrt(fabs(given[i * d + i])) *
                                                            sqrt(fabs(given[c * d + c])))
                return false;
            out[i * d + c] = out[c * d + i] = below + (above - below) / 2;
        }
    }
    return true;
}

static bool import_diagonal(bmx_spread form, const double *given, size_t count, double *covariance,
                            double *factor)
{
    for (size_t i = 0; i < count; i++) {
        const double value = given[i];
        factor[i] = form == BMX_PRECISIONS ? sqrt(value) : value;
        covariance[i] = form == BMX_COVARIANCES  ? value
                        : form == BMX_PRECISIONS ? 1 / value
                                                 : 1 / value / value;
        if (!(value > 0 && covariance[i] > 0 && isfinite(covariance[i])))
            return false;
    }
    return true;
}

static bmx_status refuse(bmx_status status, const bmx_model *model, bmx_spread form, size_t j,
                         const char *fault)
{
    static const char *const nouns[] = {"covariance", "precision", "precision factor"};
    if (model->covariance == BMX_TIED)
        return bmx_fail(status, "the tied %s is not %s", nouns[form], fault);
    return bmx_fail(status, "the %s of component %zu is not %s", nouns[form], j, fault);
}

static bmx_status import_one(bmx_model *model, bmx_spread form, const double *given, size_t j,
                             double *scratch)
{
    const size_t d = model->d, count = span(model);
    double *covariance = model->covariances + offset(model, j);
    double *factor = model->factors + offset(model, j);
    for (size_t i = 0; i < count; i++)
        if (!isfinite(given[i]))
            return refuse(BMX_ERR_DATA, model, form, j, "finite");

    bool ok = true;
    if (!bmx_is_matrix(model->covariance))
        ok = import_diagonal(form, given, count, covariance, factor);
    else if (form == BMX_PRECISION_FACTORS)
        ok = from_precision_factor(given, covariance, factor, d, scratch);
    else if (!symmetrize(given, d, covariance))
        return refuse(BMX_ERR_NOT_POSITIVE_DEFINITE, model, form, j, "symmetric");
    else if (form == BMX_PRECISIONS)
        ok = from_precision(covariance, factor, d, scratch);

    ok = ok && (form == BMX_COVARIANCES ? bmx_covariance_factor(model, j, scratch)
                                        : bmx_covariance_measure(model, j));
    return ok ? BMX_OK : refuse(BMX_ERR_NOT_POSITIVE_DEFINITE, model, form, j, "positive definite");
}

static bmx_status check_form(bmx_spread form)
{
    if ((unsigned)form > BMX_PRECISION_FACTORS)
        return bmx_fail(BMX_ERR_ARGUMENT, "%d is not a bmx_spread", (int)form);
    return BMX_OK;
}

bmx_status bmx_covariance_import(bmx_model *model, bmx_spread form, const double *values)
{
    double *scratch = bmx_alloc(bmx_covariance_scratch(model), sizeof *scratch);
    bmx_status status = scratch ? check_form(form) : bmx_fail_memory("a factorisation");
    for (size_t j = 0; status == BMX_OK && j < bmx_n_covariances(model); j++)
        status = import_one(model, form, values + offset(model, j), j, scratch);
    free(scratch);
    return status;
}

bmx_status bmx_model_spread(const bmx_model *model, bmx_spread form, double *out)
{
    BMX_DEFAULT_MODES;
    if (!model || !out)
        return bmx_fail(BMX_ERR_ARGUMENT, "model and out must not be null");
    const bmx_status status = check_form(form);
    if (status != BMX_OK)
        return status;
    const size_t count = bmx_covariance_count(model->covariance, model->k, model->d);
    memcpy(out, form == BMX_COVARIANCES ? model->covariances : model->factors, count * sizeof *out);
    if (bmx_is_matrix(model->covariance)) {
        for (size_t j = 0; j < bmx_n_covariances(model); j++) {
            if (form == BMX_PRECISIONS)
                bmx_gram(model->factors + offset(model, j), model->d, out + offset(model, j));
            else if (form == BMX_PRECISION_FACTORS)
                bmx_transpose(out + offset(model, j), model->d);
        }
    } else if (form == BMX_PRECISIONS) {
        for (size_t i = 0; i < count; i++)
            out[i] *= out[i];
    }
    return BMX_OK;
}
