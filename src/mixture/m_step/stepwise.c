#include "mixture/m_step/stepwise.h"

#include "mixture/m_step/max_likelihood.h"

void bmx_recall_stats(const bmx_model *model, double weight, bmx_stats *stats)
{
    const bmx_mixture mixture = bmx_model_view(model);
    const size_t d = model->d;
    const bool matrix = bmx_is_matrix(model->covariance);
    bmx_sums *sums = &stats->sums;
    const double total = bmx_weight_sum(model);
    for (size_t j = 0; j < model->k; j++)
        sums->counts[j] = weight * (model->weights[j] / total);
    memcpy(sums->centres, model->means, model->k * d * sizeof(double));
    for (size_t j = 0; j < bmx_n_covariances(model); j++) {
        const double count = model->covariance == BMX_TIED ? weight : sums->counts[j];
        const double *covariance =
            model->covariances + bmx_covariance_offset(model->covariance, d, j);
        double *second = bmx_second(sums, j);
        for (size_t a = 0; a < d; a++) {
            for (size_t b = 0; matrix && b < a; b++)
                second[a * d + b] = count * covariance[a * d + b];
            second[matrix ? a * d + a : a] = count * (bmx_variance(&mixture, j, a) - model->reg[a]);
        }
    }
    stats->total_weight = weight;
}

static bmx_status estimate(const bmx_m_step *self, bmx_step *step)
{
    const double batch_mean = step->stats->sums.log_likelihood / step->stats->total_weight;
    bmx_status status = bmx_merge(step->stats, self->state);
    if (status == BMX_OK)
        status = bmx_maximize_likelihood(self, step);
    step->objective = batch_mean;
    return status;
}

bmx_m_step bmx_stepwise(const bmx_stats *history, bmx_reg reg, unsigned freeze)
{
    return (bmx_m_step){.estimate = estimate,
                        .reg = reg,
                        .freeze = freeze,
                        .pseudo_counts.history_counts = history->sums.counts,
                        .state = history};
}
