#include "mixture/em/extrapolate.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/threads.h"
#include "mixture/m_step/student.h"
#include "mixture/model/covariance.h"
#include "mixture/model/loadings.h"

static const double EMPTY_ROWS = 1e-6;

static void add_step(const double *latest, const double *earlier, size_t count, double step,
                     double *out)
{
    for (size_t i = 0; i < count; i++)
        out[i] += step * (latest[i] - earlier[i]);
}

static void approach(const double *latest, size_t count, double fraction, double *trail)
{
    for (size_t i = 0; i < count; i++)
        trail[i] += fraction * (latest[i] - trail[i]);
}

void bmx_follow(const bmx_model *latest, double fraction, bmx_model *trail)
{
    const size_t k = latest->k, d = latest->d;
    approach(latest->weights, k, fraction, trail->weights);
    approach(&latest->noise_weight, 1, fraction, &trail->noise_weight);
    approach(latest->means, k * d, fraction, trail->means);
    approach(latest->covariances, bmx_covariance_count(latest->covariance, k, d), fraction,
             trail->covariances);
    for (size_t j = 0; latest->has_df && !latest->fixed_df && j < k; j++)
        trail->df[j] = 1 / (fraction / latest->df[j] + (1 - fraction) / trail->df[j]);
}

typedef struct {
    const bmx_em *em;
    double least_pivot;
    double *scratch;
    size_t room; /* for each thread */
} factoring;

static bool factor(const factoring *f, size_t j, double *scratch)
{
    const bmx_m_step *m_step = f->em->m_step;
    const bmx_model *latest = f->em->model;
    bmx_model *out = f->em->spare;
    const size_t at = bmx_covariance_offset(out->covariance, out->d, j);
    const size_t count =
        bmx_is_matrix(out->covariance) ? 0 : bmx_covariance_count(out->covariance, 1, out->d);
    for (size_t a = 0; a < count; a++) {
        const double floor = m_step->reg.floors ? bmx_floor_of(m_step->reg, out, j, a) : 0;
        const double least = bmx_at_least(BMX_LEAST_KEPT * latest->covariances[at + a], floor);
        out->covariances[at + a] = bmx_at_least(
            out->covariances[at + a],
            out->n_factors ? fmax(least, bmx_least_diagonal(latest, out, j, a)) : least);
    }
    if (!bmx_covariance_factor(out, j, scratch))
        return false;
    for (size_t a = 0; !count && a < out->d; a++)
        if (bmx_pivot(out, j, a) < f->least_pivot * bmx_pivot(latest, j, a))
            return false;
    return count || bmx_respects_floors(m_step->reg, out, j);
}

/* An M-step leaves such a component where it finds it, so nothing would hold it back. */
static bool is_empty(const bmx_em *em, size_t j)
{
    return em->model->weights[j] * (double)em->job->n_positive < EMPTY_ROWS;
}

static bool factor_or_restore(void *context, size_t j, size_t thread)
{
    const factoring *f = context;
    const bmx_em *em = f->em;
    if (bmx_frozen_in(em->m_step, j) & BMX_FREEZE_COVARIANCES ||
        (em->model->covariance != BMX_TIED && is_empty(em, j)) ||
        !factor(f, j, f->scratch + thread * f->room))
        bmx_covariance_copy(em->model, j, em->spare);
    return false;
}

/* A straight line through covariances of one form need not stay in it. */
static bool return_to_form(const bmx_m_step *m_step, const bmx_model *latest, double *scratch,
                           bmx_model *out)
{
    bool ok = bmx_constrain(out, (bmx_constraining){out->weights, latest, true, 1}, scratch);
    for (size_t j = 0; ok && j < out->k; j++)
        ok = bmx_respects_floors(m_step->reg, out, j);
    return ok;
}

static bmx_status factor_all(const bmx_em *em, double least_pivot)
{
    const bmx_model *m = em->model;
    const size_t d = m->d, count = bmx_n_covariances(m);
    const size_t each = bmx_is_matrix(m->covariance) ? bmx_factoring_cost(d) : 200 * d;
    const int threads = bmx_thread_count(&em->job->compute, count, (double)count * (double)each);
    const size_t room = bmx_covariance_scratch(m) + BMX_SCRATCH_GAP;
    BMX_OWNED double *scratch = bmx_alloc((size_t)threads * room, sizeof *scratch);
    if (!scratch)
        return bmx_fail_memory("the fit");
    bmx_visit_all(threads, count, factor_or_restore, &(factoring){em, least_pivot, scratch, room});
    if (m->form->constrain && !return_to_form(em->m_step, m, scratch, em->spare))
        for (size_t j = 0; j < m->k; j++)
            bmx_covariance_copy(m, j, em->spare);
    return BMX_OK;
}

/* Along 1 / df, in which the likelihood is nearly quadratic all the way to a Gaussian. */
static void extrapolate_df(const bmx_model *latest, size_t count, bmx_model *const *earlier,
                           const double *steps, bmx_model *out)
{
    for (size_t j = 0; j < out->k; j++) {
        const double df = latest->df[j];
        double inverse = 1 / df;
        for (size_t i = 0; i < count; i++)
            inverse += steps[i] * (1 / df - 1 / earlier[i]->df[j]);
        inverse = fmax(inverse, fmax(BMX_LEAST_KEPT / df, 1 / fmax(BMX_MOST_DF, df)));
        out->df[j] = fmax(1 / inverse, fmin(BMX_LEAST_DF, df));
    }
}

bmx_status bmx_extrapolate(const bmx_em *em, size_t count, bmx_model *const *earlier,
                           const double *steps, double least_pivot)
{
    const bmx_m_step *m_step = em->m_step;
    const bmx_model *latest = em->model;
    bmx_model *out = em->spare;
    const size_t k = out->k, d = out->d;
    bmx_model_assign(out, latest);
    for (size_t i = 0; i < count; i++) {
        add_step(latest->weights, earlier[i]->weights, k, steps[i], out->weights);
        add_step(&latest->noise_weight, &earlier[i]->noise_weight, 1, steps[i], &out->noise_weight);
        add_step(latest->means, earlier[i]->means, k * d, steps[i], out->means);
        add_step(latest->covariances, earlier[i]->covariances,
                 bmx_covariance_count(out->covariance, k, d), steps[i], out->covariances);
        add_step(latest->loadings, earlier[i]->loadings, k * bmx_loading_count(out), steps[i],
                 out->loadings);
    }
    for (size_t j = 0; j < k; j++) {
        out->weights[j] = fmax(out->weights[j], BMX_LEAST_KEPT * latest->weights[j]);
        if (is_empty(em, j))
            memcpy(out->means + j * d, latest->means + j * d, d * sizeof(double));
    }
    out->noise_weight = fmax(out->noise_weight, BMX_LEAST_KEPT * latest->noise_weight);
    bmx_normalize_weights(m_step, latest, out);
    if (!(m_step->freeze & BMX_FREEZE_COVARIANCES))
        BMX_TRY(factor_all(em, least_pivot));
    if (out->has_df && !out->fixed_df)
        extrapolate_df(latest, count, earlier, steps, out);
    bmx_model_derive(out);
    return BMX_OK;
}
