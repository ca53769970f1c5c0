#include "mixture/m_step/posterior.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "core/error.h"
#include "core/gamma.h"
#include "core/memory.h"
#include "core/modes.h"
#include "core/sized.h"
#include "mixture/model/family.h"

/* The next two sum a function over (freedom - i) / 2 for i < d. Those points form two series x,
 * x + 1, ..., so the function is evaluated twice, and its recurrence gives the rest. */
static double sum_digammas(double freedom, size_t d)
{
    double sum = 0;
    for (size_t series = 0; series < bmx_min(2, d); series++) {
        const double x = (freedom - (double)(d - 1 - series)) / 2;
        const size_t count = (d + 1 - series) / 2;
        sum += (double)count * bmx_digamma(x);
        for (size_t step = 1; step < count; step++)
            sum += (double)(count - step) / (x + (double)(step - 1));
    }
    return sum;
}

static double sum_log_gammas(double freedom, size_t d)
{
    double sum = 0;
    for (size_t series = 0; series < bmx_min(2, d); series++) {
        const double x = (freedom - (double)(d - 1 - series)) / 2;
        const size_t count = (d + 1 - series) / 2;
        sum += (double)count * bmx_log_gamma(x);
        for (size_t step = 1; step < count; step++)
            sum += (double)(count - step) * log(x + (double)(step - 1));
    }
    return sum;
}

static double total_of(const double *values, size_t count)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += values[i];
    return total;
}

void bmx_offset_determinants(bmx_model *model, const bmx_posterior *p)
{
    const bool sticks = p->weight_prior == BMX_DIRICHLET_PROCESS;
    const double d = (double)model->d;
    double log_left = sticks ? 0 : -bmx_digamma(total_of(p->concentrations, model->k));
    for (size_t j = 0; j < model->k; j++) {
        const double freedom = p->degrees_of_freedom[j];
        if (sticks)
            log_left -= bmx_digamma(p->concentrations[j] + p->remainders[j]);
        const double log_weight = log_left + bmx_digamma(p->concentrations[j]);
        if (sticks)
            log_left += bmx_digamma(p->remainders[j]);
        model->log_dets[j] += d * log(freedom / 2) - sum_digammas(freedom, model->d) +
                              d / p->mean_precisions[j] -
                              2 * (fmax(log_weight, -1e300) - log(model->weights[j]));
    }
    bmx_model_derive(model);
}

void bmx_expected_weights(const bmx_posterior *p, size_t k, double *weights)
{
    double left = 1;
    for (size_t j = 0; j < k; j++) {
        weights[j] = p->concentrations[j];
        if (p->weight_prior == BMX_DIRICHLET_PROCESS) {
            left /= p->concentrations[j] + p->remainders[j];
            weights[j] *= left;
            left *= p->remainders[j];
        }
    }
    const double total = total_of(weights, k);
    for (size_t j = 0; j < k; j++)
        weights[j] /= total;
}

double bmx_posterior_terms(const bmx_model *model, const bmx_posterior *p)
{
    const bool sticks = p->weight_prior == BMX_DIRICHLET_PROCESS;
    const double d = (double)model->d;
    double sum = sticks ? 0 : -bmx_log_gamma(total_of(p->concentrations, model->k));
    for (size_t j = 0; j < model->k; j++) {
        const double freedom = p->degrees_of_freedom[j];
        sum += bmx_log_gamma(p->concentrations[j]);
        if (sticks)
            sum += bmx_log_gamma(p->remainders[j]) -
                   bmx_log_gamma(p->concentrations[j] + p->remainders[j]);
        sum += sum_log_gammas(freedom, model->d) -
               freedom / 2 * (model->log_dets[j] + d * log(freedom / 2)) -
               d / 2 * log(p->mean_precisions[j]);
    }
    return sum;
}

static bmx_status check_above(const double *values, size_t k, double least, const char *name)
{
    if (!values)
        return bmx_fail(BMX_ERR_ARGUMENT, "the posterior's %s must not be null", name);
    for (size_t j = 0; j < k; j++)
        if (!(values[j] > least && values[j] <= DBL_MAX))
            return bmx_fail(BMX_ERR_DATA,
                            "the posterior's %s has %g for component %zu; it must be finite and "
                            "more than %g",
                            name, values[j], j, least);
    return BMX_OK;
}

static bmx_status check_posterior(const bmx_posterior *p, size_t k, size_t d)
{
    if ((unsigned)p->weight_prior > BMX_DIRICHLET_DISTRIBUTION)
        return bmx_fail(BMX_ERR_ARGUMENT, "%d is not a bmx_weight_prior", (int)p->weight_prior);
    bmx_status status = check_above(p->concentrations, k, 0, "concentrations");
    if (status == BMX_OK && p->weight_prior == BMX_DIRICHLET_PROCESS)
        status = check_above(p->remainders, k, 0, "remainders");
    if (status == BMX_OK)
        status = check_above(p->mean_precisions, k, 0, "mean_precisions");
    if (status == BMX_OK)
        status = check_above(p->degrees_of_freedom, k, (double)d - 1, "degrees_of_freedom");
    return status;
}

bmx_status bmx_variational_model(const bmx_model *model, const bmx_posterior *posterior,
                                 bmx_model **variational)
{
    BMX_DEFAULT_MODES;
    if (!model || !posterior || !variational)
        return bmx_fail(BMX_ERR_ARGUMENT, "model, posterior and variational must not be null");
    BMX_TRY(bmx_require_plain(model, "a posterior"));
    bmx_posterior given = {0};
    bmx_model *made = NULL;
    bmx_status status = bmx_import(&given, sizeof given, posterior, "bmx_posterior");
    if (status == BMX_OK)
        status = check_posterior(&given, model->k, model->d);
    if (status == BMX_OK)
        status = bmx_model_copy(model, &made);
    if (status == BMX_OK) {
        for (size_t j = 0; j < made->k; j++)
            made->weights[j] = fmax(made->weights[j], DBL_MIN);
        bmx_offset_determinants(made, &given);
        status = bmx_model_check(made, true);
    }
    if (status == BMX_OK)
        *variational = made;
    else
        bmx_model_free(made);
    return status;
}
