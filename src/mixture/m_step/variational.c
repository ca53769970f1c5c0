#include "mixture/m_step/variational.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/linalg.h"
#include "core/memory.h"
#include "core/threads.h"
#include "mixture/m_step/max_likelihood.h"
#include "mixture/m_step/posterior.h"
#include "mixture/model/covariance.h"
#include "mixture/model/precision.h"

/* All of the posterior but its means and covariances. `values` holds the k counts, and then has
 * room for 4 k more. */
static bmx_posterior find_posterior(const bmx_prior *p, bmx_covariance type, size_t k,
                                    double *values)
{
    const bool sticks = p->weight_prior == BMX_DIRICHLET_PROCESS;
    const double *counts = values;
    double *concentrations = values + k, *remainders = values + 2 * k;
    double *mean_precisions = values + 3 * k, *freedoms = values + 4 * k, later = 0;
    for (size_t j = k; j-- > 0;) {
        concentrations[j] = (sticks ? 1 : p->weight_concentration) + counts[j];
        remainders[j] = p->weight_concentration + later;
        mean_precisions[j] = p->mean_precision + counts[j];
        later += counts[j];
    }
    for (size_t j = 0; j < k; j++)
        freedoms[j] = p->degrees_of_freedom + (type == BMX_TIED ? later / (double)k : counts[j]);
    return (bmx_posterior){.size = sizeof(bmx_posterior),
                           .weight_prior = p->weight_prior,
                           .concentrations = concentrations,
                           .remainders = sticks ? remainders : NULL,
                           .mean_precisions = mean_precisions,
                           .degrees_of_freedom = freedoms};
}

typedef struct {
    const bmx_prior *prior;
    const bmx_step *step;
    const double *reg;
    const double *counts;
    bmx_posterior posterior;
    bmx_sums *blended;
    double *distances; /* [k] total_distance() of each covariance */
    double *scratch;
    size_t room; /* for each thread */
} update;

/* Turns component j's rows and the prior into sums whose mean and covariance are the posterior's.
 * Their second moments arrive as the rows'. `scratch` holds 2 d values. */
static void blend(const update *u, size_t j, double *scratch)
{
    const bmx_prior *p = u->prior;
    const bmx_sums *sums = &u->step->stats->sums;
    bmx_sums *out = u->blended;
    const size_t d = sums->d, step = bmx_diagonal_step(sums->covariance, d);
    const bool matrix = bmx_is_matrix(sums->covariance);
    const double count = u->counts[j], *first = sums->first + j * d,
                 *centre = sums->centres + j * d;
    const double precision = u->posterior.mean_precisions[j], pull = p->mean_precision / precision;
    double *second = bmx_second(out, j), *shift = scratch, *apart = scratch + d;
    for (size_t a = 0; a < d; a++) {
        shift[a] = first[a] / count;
        apart[a] = (centre[a] - p->mean[a]) + shift[a];
        out->centres[j * d + a] = pull < 0.5 ? centre[a] + (shift[a] - pull * apart[a])
                                             : p->mean[a] + count / precision * apart[a];
    }
    out->counts[j] = u->posterior.degrees_of_freedom[j];
    for (size_t a = 0; a < d; a++) {
        const double far = count * pull * apart[a];
        double *line = second + (matrix ? a * d : 0);
        for (size_t c = 0; matrix && c < a; c++)
            line[c] += p->covariance[a * d + c] + (far * apart[c] - first[a] * shift[c]);
        line[a] -= first[a] * shift[a];
        line[a] += p->covariance[a * step] + far * apart[a] + (u->reg ? count * u->reg[a] : 0);
    }
}

/* The sum of r (x - mean)' precision (x - mean) over the rows of the components that have
 * covariance j. `scratch` holds d (d + 1) values for matrices, otherwise d. */
static double total_distance(const bmx_model *model, const bmx_sums *sums, size_t j,
                             double *scratch)
{
    const size_t d = model->d, step = bmx_diagonal_step(model->covariance, d);
    const bool matrix = bmx_is_matrix(model->covariance);
    const double *factor = model->factors + bmx_covariance_offset(model->covariance, d, j);
    double *apart = scratch, *precision = scratch + d, total = 0;
    if (matrix)
        bmx_gram(factor, d, precision);
    for (size_t c = j; c < bmx_sharers_end(model, j); c++) {
        const double *first = sums->first + c * d, *second = bmx_second(sums, c);
        const double own = c == j; /* tied second moments count once */
        for (size_t a = 0; a < d; a++) {
            apart[a] = sums->centres[c * d + a] - model->means[c * d + a];
            const double moved = first[a] + sums->counts[c] * apart[a];
            const double *line = second + (matrix ? a * d : 0);
            double sum = 0;
            for (size_t b = 0; matrix && b < a; b++)
                sum +=
                    precision[a * d + b] * (own * line[b] + moved * apart[b] + apart[a] * first[b]);
            const double square = own * line[a] + (moved + first[a]) * apart[a];
            total += 2 * sum +
                     square * (matrix ? precision[a * step] : factor[a * step] * factor[a * step]);
        }
    }
    return total;
}

/* -sum r log r is the log-likelihood less the expected log joint density, and the sums give that.
 * Both are taken about the mean log density, so that mass which a pass left out does not show. */
static double entropy_of(const update *u)
{
    const bmx_model *model = u->step->model;
    const bmx_sums *sums = &u->step->stats->sums;
    const double level = sums->log_likelihood / u->step->stats->total_weight;
    double entropy = 0;
    for (size_t j = 0; j < sums->k; j++) {
        if (sums->counts[j] > 0)
            entropy += sums->counts[j] * (level - model->log_weights[j] - model->log_norms[j]);
        entropy += j < bmx_n_covariances(model) ? u->distances[j] / 2 : 0;
    }
    return entropy;
}

/* Each row's rounding is a few units in the last place of its log density, and whitening magnifies
 * that of the sums. It goes by the model and not by the latest pass, so that a fit which resumes
 * stops where it would have. */
static double noise(const bmx_job *job, const bmx_model *m)
{
    const size_t step = bmx_diagonal_step(m->covariance, m->d);
    const double d = (double)m->d;
    double log_density = -d / 2 * log(2 * M_PI * M_E), squared_condition = 0;
    for (size_t j = 0; j < m->k; j++) {
        const double weight = m->weights[j];
        const double *factor = m->factors + bmx_covariance_offset(m->covariance, m->d, j);
        if (weight > 0)
            log_density += weight * (log(weight) + bmx_log_product(factor, m->d, step));
        squared_condition += weight * m->condition_numbers[j] * m->condition_numbers[j];
    }
    const bool float64 = job->rows.dtype == BMX_FLOAT64 || bmx_model_needs_float64(m);
    const double size = job->total_weight * (fabs(log_density) + d * squared_condition);
    return 4 * (float64 ? DBL_EPSILON : FLT_EPSILON) * size / sqrt((double)job->n_positive);
}

static bool blend_sharers(void *context, size_t j, size_t thread)
{
    const update *u = context;
    const bmx_step *step = u->step;
    double *scratch = u->scratch + u->room * thread;
    for (size_t c = j; c < bmx_sharers_end(step->model, j); c++)
        blend(u, c, scratch);
    u->distances[j] = step->hard ? 0 : total_distance(step->model, &step->stats->sums, j, scratch);
    return false;
}

static bmx_status estimate(const bmx_m_step *self, bmx_step *step)
{
    const bmx_bayes *bayes = self->state;
    bmx_model *next = step->next;
    const size_t k = next->k, d = next->d, count = bmx_n_covariances(next);
    const size_t room = bmx_covariance_scratch(next) + 2 * d + BMX_SCRATCH_GAP;
    const size_t each = bmx_is_matrix(next->covariance) ? 2 * d * d * (d + 60) : 200 * d;
    const int threads = bmx_thread_count(step->compute, count, (double)count * (double)each);
    double *counts = bmx_alloc(6 * k + room * (size_t)threads, sizeof *counts), total = 0;
    bmx_step inner = *step;
    bmx_status status = counts ? bmx_stats_alloc(next->covariance, k, d, &inner.stats)
                               : bmx_fail_memory("the M-step");
    if (status != BMX_OK) {
        free(counts);
        return status;
    }
    for (size_t j = 0; j < k; j++)
        total += counts[j] = step->stats->sums.counts[j] + bmx_empty_count(step->stats);
    update u = {&bayes->prior,
                step,
                self->reg.added,
                counts,
                find_posterior(&bayes->prior, next->covariance, k, counts),
                &inner.stats->sums,
                .distances = counts + 5 * k,
                .scratch = counts + 6 * k,
                .room = room};
    memcpy(u.blended->second, step->stats->sums.second,
           bmx_second_count(next->covariance, k, d) * sizeof(double));
    bmx_visit_all(threads, count, blend_sharers, &u);
    inner.stats->n_rows = 1; /* with no total weight, so that no component counts as empty */
    const bmx_m_step plain = bmx_max_likelihood(bayes->floor, 0);
    status = bmx_maximize_likelihood(&plain, &inner);
    if (status == BMX_OK) {
        memcpy(next->reg, bmx_reg_values(self->reg), d * sizeof(double));
        for (size_t j = 0; j < k; j++) {
            next->weights[j] = fmax(counts[j] / total, DBL_MIN);
            step->conditions[j] &= ~BMX_STARVED;
            step->conditions[j] |= counts[j] < 0.5 * bmx_row_unit(step->stats) ? BMX_STARVED : 0;
        }
        /* A floor may have kept a covariance as it was, with its determinant offset already. */
        for (size_t j = 0; bmx_is_matrix(next->covariance) && j < count; j++)
            if (next->log_dets[j] == step->model->log_dets[j])
                bmx_covariance_measure(next, j);
        if (!step->hard)
            step->objective = entropy_of(&u) + bmx_posterior_terms(next, &u.posterior);
        bmx_offset_determinants(next, &u.posterior);
    }
    bmx_stats_free(inner.stats);
    free(counts);
    return status;
}

static bmx_status adopt(const bmx_m_step *self, double total_weight, bmx_model *model)
{
    const bmx_bayes *bayes = self->state;
    double *values = bmx_alloc(5 * model->k, sizeof *values);
    if (!values)
        return bmx_fail_memory("the posterior");
    for (size_t j = 0; j < model->k; j++) {
        model->weights[j] = fmax(model->weights[j], DBL_MIN);
        values[j] = model->weights[j] * total_weight;
    }
    for (size_t j = 0; j < bmx_n_covariances(model); j++)
        bmx_covariance_measure(model, j);
    const bmx_posterior posterior =
        find_posterior(&bayes->prior, model->covariance, model->k, values);
    bmx_offset_determinants(model, &posterior);
    free(values);
    return BMX_OK;
}

bmx_m_step bmx_variational(const bmx_bayes *bayes, bmx_reg reg)
{
    const bmx_prior *p = &bayes->prior;
    const double count =
        fmin(fmin(p->mean_precision, p->degrees_of_freedom), p->weight_concentration);
    return (bmx_m_step){
        .estimate = estimate,
        .adopt = adopt,
        .noise = noise,
        .totals = true,
        .reg = reg,
        .pseudo_counts = {.prior_count = fmin(count, 1), .prior_scatter = bayes->scatter},
        .state = bayes};
}

bmx_posterior bmx_variational_finish(const bmx_prior *prior, double total_weight, bmx_model *model,
                                     double *values)
{
    for (size_t j = 0; j < model->k; j++)
        values[j] = model->weights[j] * total_weight;
    const bmx_posterior posterior = find_posterior(prior, model->covariance, model->k, values);
    bmx_expected_weights(&posterior, model->k, model->weights);
    for (size_t j = 0; j < bmx_n_covariances(model); j++)
        bmx_covariance_measure(model, j);
    bmx_model_derive(model);
    return posterior;
}
