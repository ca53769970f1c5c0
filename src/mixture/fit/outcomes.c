#include "mixture/fit/outcomes.h"

#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/sized.h"
#include "mixture/model/model.h"

static const bmx_outcome CANCELLED = {sizeof CANCELLED, BMX_ERR_CANCELLED, .log_likelihood = NAN,
                                      .bic = NAN, .aic = NAN};

bmx_status bmx_fits_alloc(size_t n_sets, size_t d, const bmx_fit_options *options, bmx_fits **fits)
{
    bmx_fits *made = bmx_alloc(bmx_add(sizeof *made, bmx_mul(n_sets, sizeof(bmx_outcome))), 1);
    if (!made)
        return bmx_fail_memory("the fits");
    *made = (bmx_fits){n_sets, options->n_components, d, options->n_factors,
                       bmx_find_form(options->covariance)->layout};
    for (size_t i = 0; i < n_sets; i++)
        made->outcomes[i] = CANCELLED;
    *fits = made;
    return BMX_OK;
}

static void release(const bmx_outcome *outcome)
{
    free((char *)outcome->message);
    bmx_model_free((bmx_model *)outcome->model);
    bmx_fit_report_free((bmx_fit_report *)outcome->report);
}

void bmx_outcome_fail(bmx_outcome *outcome, bmx_status status)
{
    release(outcome);
    *outcome = CANCELLED;
    if (status == BMX_ERR_CANCELLED)
        return;
    const size_t size = strlen(bmx_last_error()) + 1;
    char *message = bmx_alloc(size, 1);
    outcome->status = message ? status : BMX_ERR_MEMORY;
    outcome->message = message ? memcpy(message, bmx_last_error(), size) : NULL;
}

void bmx_fits_free(bmx_fits *fits)
{
    for (size_t i = 0; fits && i < fits->n_sets; i++)
        release(fits->outcomes + i);
    free(fits);
}

bmx_status bmx_fits_outcome(const bmx_fits *fits, size_t set, bmx_outcome *outcome)
{
    BMX_REQUIRE(fits && outcome, "fits and outcome");
    if (set >= fits->n_sets)
        return bmx_fail(BMX_ERR_ARGUMENT, "there is no set %zu among %zu", set, fits->n_sets);
    bmx_outcome found = fits->outcomes[set];
    if (found.status != BMX_OK && !found.message)
        found.message = found.status == BMX_ERR_CANCELLED ? "cancelled" : "out of memory for a fit";
    return bmx_export(outcome, &found, sizeof found, "bmx_outcome");
}

/* Sets entry i of a stack, if that is wanted, to `count` values, or to NaN if they are null. */
static void put(double *stack, size_t i, const double *values, size_t count)
{
    for (size_t v = 0; stack && v < count; v++)
        stack[i * count + v] = values ? values[v] : NAN;
}

static void stack_model(const bmx_fits *fits, size_t i, const bmx_stacked *to)
{
    const size_t k = fits->k, d = fits->d;
    bmx_parameters p = {.size = sizeof p};
    if (fits->outcomes[i].model)
        bmx_model_parameters(fits->outcomes[i].model, &p);
    put(to->weights, i, p.weights, k);
    put(to->means, i, p.means, k * d);
    put(to->covariances, i, p.spread, bmx_covariance_count(fits->layout, k, d));
    put(to->log_determinants, i, p.log_determinants, k);
    put(to->reg_covar, i, p.reg_covar, d);
    put(to->noise_weight, i, p.noise_box ? &p.noise_weight : NULL, 1);
    put(to->noise_box, i, p.noise_box, 2 * d);
    put(to->df, i, p.df, k);
    put(to->loadings, i, p.loadings, k * fits->n_factors * d);
}

/* Moves to->lower_bounds past the report's. */
static void stack_report(const bmx_fit_report *report, size_t i, size_t k, bmx_stacked *to)
{
    const size_t n_iter = report ? report->n_iter : 0;
    put(to->total_weight, i, report ? &report->total_weight : NULL, 1);
    if (to->n_iter)
        to->n_iter[i] = n_iter;
    if (to->converged)
        to->converged[i] = report && report->converged;
    for (size_t j = 0; to->conditions && j < k; j++)
        to->conditions[i * k + j] = report ? report->conditions[j] : 0;
    for (size_t step = 0; to->lower_bounds && step < n_iter; step++)
        *to->lower_bounds++ = report->lower_bounds[step];
}

bmx_status bmx_fits_stack(const bmx_fits *fits, const bmx_stacked *stacked)
{
    BMX_REQUIRE(fits && stacked, "fits and stacked");
    bmx_stacked to = {0};
    BMX_TRY(bmx_import(&to, sizeof to, stacked, "bmx_stacked"));
    for (size_t i = 0; i < fits->n_sets; i++) {
        const bmx_outcome *outcome = fits->outcomes + i;
        if (to.status)
            to.status[i] = outcome->status;
        put(to.log_likelihood, i, &outcome->log_likelihood, 1);
        put(to.bic, i, &outcome->bic, 1);
        put(to.aic, i, &outcome->aic, 1);
        stack_model(fits, i, &to);
        stack_report(outcome->report, i, fits->k, &to);
    }
    return BMX_OK;
}
