/* The variational update and its lower bound. */
#include "mixture/bayes.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/linalg.h"
#include "core/memory.h"
#include "core/threads.h"
#include "mixture/posterior.h"
#include "mixture/spread.h"

/* All of the posterior but its means and covariances follows from b->counts. */
static void find_posterior(const bmx_bayes *b, bmx_covariance type, size_t k)
{
    const bmx_prior *p = &b->prior;
    const bool sticks = p->weight_prior == BMX_DIRICHLET_PROCESS;
    double later = 0;
    for (size_t j = k; j-- > 0;) {
        b->concentrations[j] = (sticks ? 1 : p->weight_concentration) + b->counts[j];
        b->remainders[j] = p->weight_concentration + later;
        b->mean_precisions[j] = p->mean_precision + b->counts[j];
        later += b->counts[j];
    }
    for (size_t j = 0; j < k; j++)
        b->degrees_of_freedom[j] =
            p->degrees_of_freedom + (type == BMX_TIED ? later / (double)k : b->counts[j]);
}

/* Turns component j's rows and the prior into sums whose mean and covariance are the posterior's.
 * Their second moments arrive as the rows'. `scratch` holds 2 d values. */
static void blend(const bmx_fitter *f, size_t j, bmx_sums *out, double *scratch)
{
    const bmx_bayes *b = f->bayes;
    const bmx_sums *sums = &f->stats->sums;
    const size_t d = sums->d, step = bmx_diagonal_step(sums->covariance, d);
    const bool matrix = bmx_is_matrix(sums->covariance);
    const double count = b->counts[j], *first = sums->first + j * d,
                 *centre = sums->centres + j * d;
    const double pull = b->prior.mean_precision / b->mean_precisions[j];
    double *second = bmx_second(out, j), *shift = scratch, *apart = scratch + d;
    for (size_t a = 0; a < d; a++) {
        shift[a] = first[a] / count;
        apart[a] = (centre[a] - b->mean[a]) + shift[a];
        out->centres[j * d + a] = pull < 0.5
                                      ? centre[a] + (shift[a] - pull * apart[a])
                                      : b->mean[a] + count / b->mean_precisions[j] * apart[a];
    }
    out->counts[j] = b->degrees_of_freedom[j];
    for (size_t a = 0; a < d; a++) {
        const double far = count * pull * apart[a];
        double *line = second + (matrix ? a * d : 0);
        for (size_t c = 0; matrix && c < a; c++)
            line[c] += b->covariance[a * d + c] + (far * apart[c] - first[a] * shift[c]);
        line[a] -= first[a] * shift[a];
        line[a] += b->covariance[a * step] + far * apart[a] + count * f->reg.added[a];
    }
}

/* The sum of r (x - mean)' precision (x - mean) over the rows of the components that have spread j.
 * `scratch` holds d (d + 1) values for matrices, otherwise d. */
static double total_distance(const bmx_model *model, const bmx_sums *sums, size_t j,
                             double *scratch)
{
    const size_t d = model->d, step = bmx_diagonal_step(model->covariance, d);
    const bool matrix = bmx_is_matrix(model->covariance);
    const double *factor = model->factors + bmx_covariance_offset(model->covariance, d, j);
    double *apart = scratch, *precision = scratch + d, total = 0;
    if (matrix)
        bmx_gram(factor, d, precision);
    for (size_t c = j; c < (model->covariance == BMX_TIED ? model->k : j + 1); c++) {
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
static double entropy_of(const bmx_fitter *f)
{
    const bmx_sums *sums = &f->stats->sums;
    const double level = sums->log_likelihood / f->stats->total_weight;
    double entropy = 0;
    for (size_t j = 0; j < sums->k; j++) {
        if (sums->counts[j] > 0)
            entropy +=
                sums->counts[j] * (level - f->model->log_weights[j] - f->model->log_norms[j]);
        entropy += j < bmx_n_covariances(f->model) ? f->bayes->terms[j] / 2 : 0;
    }
    return entropy;
}

/* Each row's rounding is a few units in the last place of its log density, and whitening magnifies
 * that of the sums. */
double bmx_bayes_noise(const bmx_fitter *f)
{
    const bmx_mixture m = bmx_model_view(f->model);
    const size_t step = bmx_diagonal_step(m.covariance, m.d);
    const double d = (double)m.d;
    double log_density = -d / 2 * log(2 * M_PI * M_E), squared_gain = 0;
    for (size_t j = 0; j < m.k; j++) {
        const double weight = f->model->weights[j];
        const double *factor = m.factors + bmx_covariance_offset(m.covariance, m.d, j);
        if (weight > 0)
            log_density += weight * (log(weight) + bmx_log_product(factor, m.d, step));
        squared_gain += weight * m.condition_numbers[j] * m.condition_numbers[j];
    }
    const bool wide =
        f->job.rows.dtype == BMX_FLOAT64 || bmx_largest_condition(&m) > BMX_MAX_FLOAT32_CONDITION;
    const double size = f->job.total_weight * (fabs(log_density) + d * squared_gain);
    return 4 * (wide ? DBL_EPSILON : FLT_EPSILON) * size / sqrt((double)f->job.n_positive);
}

/* Fills `out`, which arrives zeroed, and unless `hard`, the terms with total_distance(). */
static bmx_status blend_all(const bmx_fitter *f, bool hard, bmx_sums *out)
{
    const size_t k = out->k, d = out->d, n_spreads = bmx_n_covariances(f->model);
    const size_t room = bmx_covariance_scratch(f->model) + 2 * d + BMX_SCRATCH_GAP;
    const size_t each = bmx_is_matrix(out->covariance) ? 2 * d * d * (d + 60) : 200 * d;
    const int threads =
        bmx_thread_count(&f->job.compute, n_spreads, (double)n_spreads * (double)each);
    double *scratch = bmx_alloc(room * (size_t)threads, sizeof *scratch);
    if (!scratch)
        return bmx_fail_memory("the update");
    memcpy(out->second, f->stats->sums.second,
           bmx_second_count(out->covariance, k, d) * sizeof(double));
#pragma omp parallel for num_threads(threads) schedule(static)
    for (size_t j = 0; j < n_spreads; j++) {
        double *own = scratch + room * (size_t)omp_get_thread_num();
        for (size_t c = j; c < (n_spreads < k ? k : j + 1); c++)
            blend(f, c, out, own);
        f->bayes->terms[j] = hard ? 0 : total_distance(f->model, &f->stats->sums, j, own);
    }
    free(scratch);
    return BMX_OK;
}

bmx_status bmx_bayes_update(bmx_fitter *f, bool hard)
{
    bmx_bayes *b = f->bayes;
    bmx_model *next = f->spare;
    const size_t k = next->k, d = next->d;
    double total = 0;
    for (size_t j = 0; j < k; j++)
        total += b->counts[j] = f->stats->sums.counts[j] + bmx_empty_count(f->stats);
    find_posterior(b, next->covariance, k);

    bmx_stats *blended = NULL;
    bmx_status status = bmx_stats_alloc(next->covariance, k, d, &blended);
    if (status == BMX_OK)
        status = blend_all(f, hard, &blended->sums);
    if (status == BMX_OK) {
        blended->n_rows = 1; /* with no total weight, so that no component counts as empty */
        status = bmx_update_into(f->model, blended, (bmx_reg){b->zeros, b->grows}, 0,
                                 &f->job.compute, next, f->conditions);
    }
    bmx_stats_free(blended);
    if (status != BMX_OK)
        return status;
    memcpy(next->reg, f->reg.added, d * sizeof(double));
    for (size_t j = 0; j < k; j++)
        next->weights[j] = fmax(b->counts[j] / total, DBL_MIN);
    if (!hard)
        b->lower_bound = entropy_of(f) + bmx_posterior_terms(next, &b->posterior);
    bmx_tilt(next, &b->posterior);
    return BMX_OK;
}

void bmx_bayes_finish(bmx_fitter *f)
{
    bmx_bayes *b = f->bayes;
    bmx_model *model = f->best_model;
    for (size_t j = 0; j < model->k; j++)
        b->counts[j] = model->weights[j] * f->job.total_weight;
    find_posterior(b, model->covariance, model->k);
    bmx_expected_weights(&b->posterior, model->k, model->weights);
    for (size_t j = 0; j < bmx_n_covariances(model); j++)
        bmx_covariance_measure(model, j);
    bmx_model_derive(model);
    f->best->report.prior = &b->prior;
    f->best->report.posterior = &b->posterior;
    f->best->bayes = b;
    f->bayes = NULL;
}
