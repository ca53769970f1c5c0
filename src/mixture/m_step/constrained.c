/* Raising a constrained covariance to its floors would take it out of its form. So where the
 * likeliest ones lie under the floors, the scatters are raised instead, and then constrained. Every
 * determinant is then at least that of the floors, which keeps the likelihood bounded. */
#include "mixture/m_step/constrained.h"

#include <string.h>

#include "core/eigen.h"
#include "core/error.h"
#include "core/linalg.h"
#include "core/memory.h"
#include "core/threads.h"
#include "mixture/model/covariance.h"

/* Covariances are in their form if constraining them adds less than this to misfit(), beside
 * what rounding does. */
static const double IN_FORM = 1e-9;

/* Floors alone can leave correlations an eigenvalue so small that rounding undoes the form. Below
 * this, a raised scatter counts as singular. */
static const double LEAST_RAISED = 1e-10;

typedef struct {
    bmx_reg reg;
    const bmx_step *step;
    bmx_constraining how;
    size_t size;      /* of one covariance */
    double *scatters; /* [k][size] as they arrived */
    double *scratch;
} estimator;

static void restore_scatters(const estimator *e)
{
    bmx_model *next = e->step->next;
    memcpy(next->covariances, e->scatters, next->k * e->size * sizeof(double));
}

static double rows_of(const estimator *e, size_t j)
{
    return e->step->stats->n_rows * e->step->next->weights[j];
}

static bool has_singular(const estimator *e)
{
    for (size_t j = 0; j < e->step->next->k; j++)
        if (bmx_is_singular(e->reg, rows_of(e, j), e->step->next, j))
            return true;
    return false;
}

static bool needs_floors(const estimator *e)
{
    for (size_t j = 0; e->reg.floors && j < e->step->next->k; j++)
        if (!bmx_respects_floors(e->reg, e->step->next, j))
            return true;
    return e->reg.floors && has_singular(e);
}

static bool raise_to_floors(const estimator *e, size_t j)
{
    bool singular;
    const bool ok =
        bmx_factor_floored(e->reg, NULL, rows_of(e, j), e->step->next, j, e->scratch, &singular);
    e->step->conditions[j] |= singular ? BMX_REGULARIZED : 0;
    return ok;
}

/* The mean over the rows of log det C + tr(C^-1 S), which EM lowers. */
static double misfit(const estimator *e, const bmx_model *m, const double *scatters)
{
    double sum = 0;
    for (size_t j = 0; j < m->k; j++) {
        const double *factor = m->factors + j * e->size;
        if (m->covariance == BMX_FULL)
            bmx_gram(factor, m->d, e->scratch);
        for (size_t a = 0; m->covariance != BMX_FULL && a < e->size; a++)
            e->scratch[a] = factor[a] * factor[a];
        const double trace = bmx_dot(e->scratch, scatters + j * e->size, e->size) *
                             (m->covariance == BMX_SPHERICAL ? (double)m->d : 1);
        sum += e->how.counts[j] * (m->log_dets[j] + trace);
    }
    return sum / e->step->stats->total_weight;
}

static bool has_volumes_above_floors(bmx_reg reg, const bmx_model *m)
{
    for (size_t j = 0; j < m->k; j++) {
        double least = 0;
        for (size_t a = 0; a < m->d; a++)
            least += log(bmx_floor_of(reg, m, j, a) / 2); /* floors move with the means */
        if (m->log_dets[j] < least)
            return false;
    }
    return true;
}

/* Raised scatters can give covariances that are less likely than the old ones. Those then stay, so
 * that EM's likelihood never falls, unless they are a start that the form does not allow. */
static bmx_status keep_the_likelier(const estimator *e)
{
    const bmx_model *old = e->step->model;
    bmx_model *next = e->step->next, *copy = NULL;
    if (!(misfit(e, old, e->scatters) < misfit(e, next, e->scatters)) ||
        !has_volumes_above_floors(e->reg, old))
        return BMX_OK;
    double slack = IN_FORM;
    for (size_t j = 0; j < old->k; j++)
        slack += 100 * DBL_EPSILON * old->condition_numbers[j] * old->condition_numbers[j];
    const bmx_status status = bmx_model_copy(old, &copy);
    const bool allowed =
        status == BMX_OK && bmx_constrain(copy, e->how, e->scratch) &&
        misfit(e, copy, old->covariances) < misfit(e, old, old->covariances) + slack;
    for (size_t j = 0; allowed && j < next->k; j++)
        bmx_covariance_copy(old, j, next);
    bmx_model_free(copy);
    return status;
}

/* Moves each covariance that fraction of the way to their mean. */
static void shrink(const estimator *e, double fraction)
{
    const bmx_model *m = e->step->next;
    for (size_t i = 0; i < e->size; i++) {
        double mean = 0;
        for (size_t j = 0; j < m->k; j++)
            mean += m->weights[j] * m->covariances[j * e->size + i];
        for (double *value = m->covariances + i; value < m->covariances + m->k * e->size;
             value += e->size)
            *value = (1 - fraction) * *value + fraction * mean;
    }
}

/* Returns the component that cannot be factored, or SIZE_MAX. Scatters that are thin in different
 * directions can give a singular result, and are then made more alike. */
static size_t constrain_raised(const estimator *e)
{
    static const double fractions[] = {0, 1e-12, 1e-8, 1e-4, 1};
    const size_t tries = e->reg.floors ? sizeof fractions / sizeof *fractions : 1;
    bmx_model *next = e->step->next;
    bmx_constraining how = e->how;
    for (size_t i = 0; i < tries; i++) {
        restore_scatters(e);
        for (size_t j = 0; j < next->k; j++)
            if (!(e->reg.floors ? raise_to_floors(e, j)
                                : bmx_covariance_factor(next, j, e->scratch)))
                return j;
        shrink(e, fractions[i]);
        if (bmx_constrain(next, how, e->scratch) && (i + 1 == tries || !has_singular(e)))
            return SIZE_MAX;
        how.previous = NULL;
    }
    return 0;
}

bmx_status bmx_estimate_constrained(const bmx_m_step *m_step, bmx_step *step, const double *counts,
                                    size_t *failed)
{
    bmx_model *next = step->next;
    const size_t k = next->k, size = bmx_covariance_count(next->covariance, 1, next->d);
    BMX_OWNED double *values = bmx_alloc(k * size + bmx_covariance_scratch(next), sizeof *values);
    if (!values)
        return bmx_fail_memory("the M-step");
    const int threads = bmx_thread_count(step->compute, k, 100 * (double)(k * size * next->d));
    estimator e = {m_step->reg,
                   step,
                   {counts, step->hard ? NULL : step->model, m_step->rough, threads},
                   size,
                   memcpy(values, next->covariances, k * size * sizeof *values),
                   values + k * size};
    if (bmx_constrain(next, e.how, e.scratch) && !needs_floors(&e))
        return BMX_OK;
    e.reg.least_eigenvalue = fmax(e.reg.least_eigenvalue, LEAST_RAISED);
    *failed = constrain_raised(&e);
    return *failed == SIZE_MAX && e.reg.floors && !step->hard ? keep_the_likelier(&e) : BMX_OK;
}
