#include "mixture/m_step/stepwise.h"

#include "core/error.h"
#include "core/memory.h"
#include "mixture/m_step/factors.h"
#include "mixture/m_step/max_likelihood.h"
#include "mixture/m_step/student.h"

/* Whether column a has been constant so far: its variance is then nothing but its floor. */
static bool is_constant(const bmx_model *model, size_t a)
{
    const bmx_mixture mixture = bmx_model_view(model);
    for (size_t j = 0; j < model->k; j++)
        if (bmx_variance(&mixture, j, a) > 1.001 * model->reg[a] ||
            fabs(model->means[j * model->d + a] - model->means[a]) > 1e-12 * fabs(model->means[a]))
            return false;
    return true;
}

void bmx_recall_stats(const bmx_model *model, double weight, bool has_added, bmx_stats *stats)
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
        const double count = model->covariance == BMX_TIED
                                 ? weight * (1 - model->noise_weight / total)
                                 : sums->counts[j];
        const double *covariance =
            model->covariances + bmx_covariance_offset(model->covariance, d, j);
        double *second = bmx_second(sums, j);
        for (size_t a = 0; a < d; a++) {
            for (size_t b = 0; matrix && b < a; b++)
                second[a * d + b] = count * covariance[a * d + b];
            second[matrix ? a * d + a : a] =
                count * (bmx_variance(&mixture, j, a) -
                         (has_added || is_constant(model, a) ? model->reg[a] : 0));
        }
    }
    bmx_recall_student_sums(model, sums);
    bmx_recall_factor_sums(model, sums);
    stats->total_weight = weight;
    stats->noise_count = weight * (model->noise_weight / total);
}

static bmx_status estimate(const bmx_m_step *self, bmx_step *step)
{
    const size_t d = step->model->d;
    const double batch_mean = step->stats->sums.log_likelihood / step->stats->total_weight;
    BMX_OWNED double *means = bmx_alloc(2 * d, sizeof *means);
    if (!means)
        return bmx_fail_memory("the M-step");
    BMX_TRY(bmx_merge(step->stats, self->state));
    bmx_m_step own = *self;
    if (self->reg.floors) {
        /* A constant column's floor says nothing of its resolution, so it goes once that varies. */
        double *floors = means + d;
        bmx_stats_columns(step->stats, means, floors);
        for (size_t a = 0; a < d; a++)
            floors[a] = is_constant(step->model, a) && floors[a] > bmx_grain(0, means[a])
                            ? bmx_grain(0, sqrt(floors[a]))
                            : self->reg.floors[a];
        own.reg.floors = floors;
    }
    BMX_TRY(bmx_maximize_likelihood(&own, step));
    step->objective = batch_mean;
    return BMX_OK;
}

bmx_m_step bmx_stepwise(const bmx_stats *history, bmx_reg reg, unsigned freeze)
{
    return (bmx_m_step){.estimate = estimate,
                        .reg = reg,
                        .freeze = freeze,
                        .pseudo_counts.history_counts = history->sums.counts,
                        .state = history};
}
