/* The extrapolation is SQUAREM (Varadhan and Roland, 2008). From a model and the next two, with r
 * the first step and v the change of step, it leaps to model + 2 a r + a^2 v, where a = |r| / |v|.
 * A leap that does not pay is undone, and the model handed back always comes from an update. */
#include "mixture/select/climb.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "mixture/select/crew.h"
#include "mixture/spread.h"

/* Float32 sums make the mean log density about this uncertain. */
static const double NARROW_NOISE = 2e-7;

/* A factor of 1 lands on the third model, so one up to this is not worth a pass. */
static const double SHORTEST_LEAP = 1.2;

typedef struct {
    bmx_fitter *fitter;
    bmx_trial *trial;
    double tol;
    size_t last_iter;
    bmx_model *origin, *middle;
    double *scratch;
} climb;

bmx_trial bmx_trial_from(bmx_model *model)
{
    return (bmx_trial){.model = model, .bound = -INFINITY, .pace = INFINITY, .reach = 4};
}

static void swap(bmx_model **a, bmx_model **b)
{
    bmx_model *was = *a;
    *a = *b;
    *b = was;
}

/* One iteration, which leaves the model that it started from in fitter->spare. */
static bmx_status step(const climb *c, double *bound)
{
    bmx_status status = bmx_crew_check(c->fitter);
    if (status == BMX_OK)
        status = bmx_step(c->fitter, false, 0);
    *bound = c->fitter->stats->sums.log_likelihood / c->fitter->stats->total_weight;
    c->trial->n_iter++;
    return status;
}

static bool has_ended(const climb *c)
{
    return c->trial->converged || c->trial->n_iter >= c->last_iter;
}

/* Only the gain from a model to its own update says whether the fit has converged. */
static bmx_status plain_step(const climb *c, bmx_model **before)
{
    const double previous = c->trial->bound;
    const bmx_status status = step(c, &c->trial->bound);
    c->trial->converged = fabs(c->trial->bound - previous) < c->tol;
    swap(&c->fitter->spare, before);
    return status;
}

typedef struct {
    double step, bend; /* squared lengths */
} lengths;

static void add_length(lengths *sum, double first, double second, double third, double scale)
{
    const double r = (second - first) * scale, v = (third - second) * scale - r;
    sum->step += r * r;
    sum->bend += v * v;
}

/* Lengths are in each component's own deviations, so that no column's unit matters. */
static double leap_factor(const bmx_model *a, const bmx_model *b, const bmx_model *c,
                          double *scales)
{
    const size_t d = c->d;
    const bmx_mixture view = bmx_model_view(c);
    lengths sum = {0};
    for (size_t j = 0; j < c->k; j++) {
        const double root = sqrt(c->weights[j]);
        add_length(&sum, a->weights[j], b->weights[j], c->weights[j], 1 / root);
        for (size_t x = 0, i = j * d; x < d; x++, i++) {
            scales[x] = 1 / sqrt(bmx_variance(&view, j, x));
            add_length(&sum, a->means[i], b->means[i], c->means[i], root * scales[x]);
        }
        size_t i = bmx_covariance_offset(c->covariance, d, j);
        const bool matrix = bmx_is_matrix(c->covariance);
        for (size_t x = 0; x < (c->covariance == BMX_SPHERICAL ? 1 : d); x++)
            for (size_t y = matrix ? 0 : x; y < (matrix ? d : x + 1); y++, i++)
                add_length(&sum, a->covariances[i], b->covariances[i], c->covariances[i],
                           root * scales[x] * scales[y] * M_SQRT1_2);
    }
    return sqrt(sum.step / sum.bend);
}

static void extrapolate(const double *a, const double *b, const double *c, size_t count,
                        double factor, double *out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = a[i] + factor * (2 * (b[i] - a[i]) + factor * ((c[i] - b[i]) - (b[i] - a[i])));
}

/* Fills fitter->spare. False if that is no mixture. */
static bool aim(const climb *c, double factor)
{
    const bmx_model *first = c->origin, *second = c->middle, *third = c->fitter->model;
    bmx_model *out = c->fitter->spare;
    const size_t k = out->k, d = out->d;
    extrapolate(first->weights, second->weights, third->weights, k, factor, out->weights);
    extrapolate(first->means, second->means, third->means, k * d, factor, out->means);
    extrapolate(first->covariances, second->covariances, third->covariances,
                bmx_covariance_count(out->covariance, k, d), factor, out->covariances);
    double total = 0;
    for (size_t j = 0; j < k; j++) {
        if (!(out->weights[j] > 0) ||
            (j < bmx_n_covariances(out) && !bmx_covariance_factor(out, j, c->scratch)))
            return false;
        total += out->weights[j];
    }
    for (size_t j = 0; j < k; j++)
        out->weights[j] /= total;
    bmx_model_derive(out);
    return true;
}

static bmx_status leap(climb *c)
{
    bmx_fitter *f = c->fitter;
    bmx_trial *trial = c->trial;
    double factor = leap_factor(c->origin, c->middle, f->model, c->scratch), bound = 0;
    factor = factor > trial->reach ? trial->reach : factor;
    while (factor > SHORTEST_LEAP && !aim(c, factor))
        factor = (factor + 1) / 2;
    if (!(factor > SHORTEST_LEAP))
        return BMX_OK;
    swap(&f->model, &f->spare);
    swap(&f->spare, &c->origin);
    const bmx_status status = step(c, &bound);
    if (bound >= trial->bound) {
        trial->bound = bound;
        trial->reach *= factor == trial->reach ? 4 : 1;
    } else {
        swap(&f->model, &c->origin);
        trial->reach = fmax(factor / 4, 2);
    }
    return status;
}

static bmx_status cycle(climb *c)
{
    bmx_status status = plain_step(c, &c->origin);
    if (status == BMX_OK && !has_ended(c))
        status = plain_step(c, &c->middle);
    return status == BMX_OK && !has_ended(c) ? leap(c) : status;
}

static bmx_status furnish(climb *c)
{
    bmx_fitter *f = c->fitter;
    const bmx_model *m = f->model;
    f->options.covariance = m->covariance;
    f->options.n_components = m->k;
    f->conditions = bmx_alloc(m->k, 1);
    c->scratch = bmx_alloc(bmx_max(bmx_covariance_scratch(m), m->d), sizeof(double));
    bmx_status status = f->conditions && c->scratch
                            ? bmx_stats_alloc(m->covariance, m->k, m->d, &f->stats)
                            : bmx_fail_memory("the fit");
    bmx_model **models[] = {&f->spare, &c->origin, &c->middle};
    for (size_t i = 0; status == BMX_OK && i < 3; i++)
        status = bmx_model_alloc(m->covariance, m->k, m->d, models[i]);
    return status;
}

bmx_status bmx_climb(bmx_fitter *f, bmx_reg reg, size_t steps, double tol, bmx_trial *trial)
{
    const bool narrow = f->job.rows.dtype != BMX_FLOAT64;
    climb c = {f, trial, narrow && tol > 0 ? fmax(tol, NARROW_NOISE) : tol,
               .last_iter = bmx_add(trial->n_iter, steps)};
    const bmx_trial before = *trial;
    f->reg = reg;
    f->model = trial->model;
    f->spare = NULL;
    f->stats = NULL;
    bmx_status status = furnish(&c);
    while (status == BMX_OK && !has_ended(&c))
        status = cycle(&c);
    if (trial->n_iter > before.n_iter)
        trial->pace = fabs(trial->bound - before.bound) / (double)(trial->n_iter - before.n_iter);
    trial->model = f->model;
    bmx_model_free(f->spare);
    bmx_model_free(c.origin);
    bmx_model_free(c.middle);
    bmx_stats_free(f->stats);
    free(f->conditions);
    free(c.scratch);
    return status;
}
