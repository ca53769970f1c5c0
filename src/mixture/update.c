#include "mixture/update.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/sized.h"
#include "core/threads.h"
#include "mixture/diagnose.h"
#include "mixture/spread.h"

static const double AUTO_REG = 1e-6;

typedef struct {
    const bmx_model *old;
    const bmx_sums *sums;
    bmx_model *next;
    bmx_reg reg;
    unsigned freeze;
    double empty;
    uint8_t *conditions;
} update;

static void update_weights(const update *u)
{
    const size_t k = u->old->k;
    if (u->freeze & BMX_FREEZE_WEIGHTS) {
        memcpy(u->next->weights, u->old->weights, k * sizeof(double));
        return;
    }
    double total = 0;
    for (size_t j = 0; j < k; j++)
        total += u->sums->counts[j] + u->empty;
    for (size_t j = 0; j < k; j++)
        u->next->weights[j] = (u->sums->counts[j] + u->empty) / total;
}

static void update_mean(const update *u, size_t j)
{
    const size_t d = u->old->d;
    if (u->freeze & BMX_FREEZE_MEANS || u->sums->counts[j] < u->empty) {
        memcpy(u->next->means + j * d, u->old->means + j * d, d * sizeof(double));
        return;
    }
    const double inverse = 1 / u->sums->counts[j];
    for (size_t i = j * d; i < (j + 1) * d; i++)
        u->next->means[i] = u->sums->centres[i] + u->sums->first[i] * inverse;
}

/* Adds to `scatter` what takes component j's second moments from its centre to its new mean. A
 * frozen mean lies off the rows' own mean, and the scatter about it is that much larger. */
static void move_scatter(const update *u, size_t j, double *scatter, double *scratch)
{
    const size_t d = u->old->d;
    const double count = u->sums->counts[j], inverse = 1 / count, *first = u->sums->first + j * d;
    const bool frozen = u->freeze & BMX_FREEZE_MEANS;
    double *shift = scratch, *off = scratch + d;
    for (size_t a = 0; a < d; a++) {
        shift[a] = first[a] * inverse;
        off[a] = frozen ? (u->sums->centres[j * d + a] - u->old->means[j * d + a]) + shift[a] : 0;
    }
    if (!bmx_is_matrix(u->old->covariance)) {
        for (size_t a = 0; a < d; a++)
            scatter[a] += count * off[a] * off[a] - first[a] * shift[a];
        return;
    }
    for (size_t a = 0; a < d; a++)
        for (size_t b = 0; b <= a; b++)
            scatter[a * d + b] += count * off[a] * off[b] - first[a] * shift[b];
}

/* Sets covariance j, regularised. Needs 3 d values of scratch. */
static void estimate_covariance(const update *u, size_t j, double *scratch)
{
    const bmx_covariance type = u->old->covariance;
    const size_t d = u->old->d, step = bmx_is_matrix(type) ? d + 1 : 1;
    double *covariance = u->next->covariances + bmx_covariance_offset(type, d, j);
    double *scatter = type == BMX_SPHERICAL ? scratch + 2 * d : covariance;
    memcpy(scatter, bmx_second(u->sums, j), bmx_second_count(type, 1, d) * sizeof *scatter);
    double count = 0;
    for (size_t c = j; c < (type == BMX_TIED ? u->old->k : j + 1); c++) {
        if (u->sums->counts[c] >= u->empty) {
            move_scatter(u, c, scatter, scratch);
            count += u->sums->counts[c];
        }
    }
    const double inverse = 1 / count;
    for (size_t a = 0; a < d; a++)
        scatter[a * step] =
            (scatter[a * step] < 0 ? 0 : scatter[a * step] * inverse) + u->reg.added[a];
    if (bmx_is_matrix(type)) {
        for (size_t a = 0; a < d; a++)
            for (size_t b = 0; b < a; b++)
                scatter[b * d + a] = scatter[a * d + b] *= inverse;
    } else if (type == BMX_SPHERICAL) {
        *covariance = 0;
        for (size_t a = 0; a < d; a++)
            *covariance += scatter[a];
        *covariance /= (double)d;
    }
}

/* Adds ever larger shares of each variance to it, until covariance j can be factored. */
static bool grow_until_factored(const update *u, size_t j, double *scratch)
{
    const bmx_covariance type = u->old->covariance;
    const size_t d = u->old->d, step = bmx_diagonal_step(type, d);
    double *covariance = u->next->covariances + bmx_covariance_offset(type, d, j);
    for (int power = -13; power <= 0; power++) {
        for (size_t a = 0; a < (step ? d : 1); a++) {
            double *variance = covariance + a * step;
            *variance = *variance > 0 ? *variance * (1 + pow(10, power)) : AUTO_REG;
        }
        if (bmx_covariance_factor(u->next, j, scratch))
            return true;
    }
    return false;
}

static bool update_spread(const update *u, size_t j, double *scratch)
{
    const bmx_model *old = u->old;
    const bool tied = old->covariance == BMX_TIED;
    const size_t sharing = tied ? old->k : 1;
    if (u->freeze & BMX_FREEZE_COVARIANCES || (!tied && u->sums->counts[j] < u->empty)) {
        const size_t at = bmx_covariance_offset(old->covariance, old->d, j);
        const size_t size = bmx_covariance_count(old->covariance, 1, old->d) * sizeof(double);
        memcpy(u->next->covariances + at, old->covariances + at, size);
        memcpy(u->next->factors + at, old->factors + at, size);
        memcpy(u->next->log_dets + j, old->log_dets + j, sharing * sizeof(double));
        memcpy(u->next->condition_numbers + j, old->condition_numbers + j,
               sharing * sizeof(double));
        return true;
    }
    estimate_covariance(u, j, scratch);
    if (bmx_covariance_factor(u->next, j, scratch))
        return true;
    memset(u->conditions + j, BMX_REGULARIZED, sharing);
    return u->reg.grows && grow_until_factored(u, j, scratch);
}

typedef struct {
    const update *update;
    const bmx_compute *compute;
    double *scratch;
    size_t room;       /* for each thread */
    bmx_status status; /* thread 0's */
    atomic_bool cancelled;
    double last_pulse;
} sweep;

static bool fails_to_update(void *context, size_t j, size_t thread)
{
    sweep *s = context;
    const bmx_model *model = s->update->old;
    if (atomic_load_explicit(&s->cancelled, memory_order_relaxed))
        return false;
    update_mean(s->update, j);
    const bool failed =
        j < bmx_n_covariances(model) && !update_spread(s->update, j, s->scratch + s->room * thread);
    /* Large factorisations can take seconds in all. */
    if (thread == 0 && bmx_is_matrix(model->covariance) && model->d >= 32) {
        s->status = bmx_pulse(s->compute, &s->last_pulse);
        s->cancelled = s->status != BMX_OK;
    }
    return failed;
}

bmx_status bmx_update_into(const bmx_model *model, const bmx_stats *stats, bmx_reg reg,
                           unsigned freeze, const bmx_compute *compute, bmx_model *next,
                           uint8_t *conditions)
{
    const size_t k = model->k, d = model->d, n_spreads = bmx_n_covariances(model);
    const update u = {.old = model,
                      .sums = &stats->sums,
                      .next = next,
                      .reg = reg,
                      .freeze = freeze,
                      .empty = fmax(bmx_empty_count(stats), DBL_MIN),
                      .conditions = conditions};
    const size_t room = bmx_round_up(bmx_max(bmx_covariance_scratch(model), 3 * d), 8) + 8;
    const size_t cost_each = bmx_is_matrix(model->covariance) ? 4 * d * d * (d + 60) : 400 * d;
    const int threads = bmx_thread_count(compute, n_spreads, (double)n_spreads * (double)cost_each);
    double *scratch = bmx_alloc(room * (size_t)threads, sizeof *scratch);
    if (!scratch)
        return bmx_fail_memory("the update");

    memset(conditions, 0, k);
    update_weights(&u);
    sweep all = {.update = &u, .compute = compute, .scratch = scratch, .room = room};
    const size_t failed = bmx_visit_all(threads, k, fails_to_update, &all);
    free(scratch);
    if (all.status != BMX_OK)
        return all.status;
    if (failed != SIZE_MAX)
        return bmx_fail(
            BMX_ERR_NOT_POSITIVE_DEFINITE,
            "the fitted covariance of component %zu is not positive definite: its rows "
            "are too few, repeated or collinear; raise reg_covar, make it automatic, or "
            "fit fewer components",
            failed);
    memcpy(next->reg, reg.added, d * sizeof(double));
    next->has_reg = true;
    bmx_model_derive(next);
    return BMX_OK;
}

bmx_status bmx_check_update_options(double reg_covar, unsigned freeze)
{
    if (reg_covar != BMX_REG_AUTO && !(reg_covar >= 0 && isfinite(reg_covar)))
        return bmx_fail(BMX_ERR_ARGUMENT, "reg_covar is %g; it must be finite and not negative",
                        reg_covar);
    if (freeze > (BMX_FREEZE_WEIGHTS | BMX_FREEZE_MEANS | BMX_FREEZE_COVARIANCES))
        return bmx_fail(BMX_ERR_ARGUMENT, "freeze is %u, which has unknown bits", freeze);
    return BMX_OK;
}

bmx_reg bmx_resolve_reg(double reg_covar, const double *carried, const double *variances, size_t d,
                        double *added)
{
    for (size_t a = 0; a < d; a++) {
        if (reg_covar != BMX_REG_AUTO)
            added[a] = reg_covar;
        else if (carried)
            added[a] = carried[a];
        else
            added[a] = AUTO_REG * (variances[a] > 0 && variances[a] < 1 ? variances[a] : 1);
    }
    return (bmx_reg){.added = added, .grows = reg_covar == BMX_REG_AUTO};
}

void bmx_update_options_init(bmx_update_options *options, size_t size)
{
    bmx_fill_defaults(options, size, &(bmx_update_options){.reg_covar = BMX_REG_AUTO},
                      sizeof *options);
}

/* `scratch` holds 3 d values. */
static bmx_status update_checked(const bmx_model *model, const bmx_stats *stats,
                                 const bmx_update_options *options, const bmx_compute *compute,
                                 double *scratch, bmx_model *next, uint8_t *conditions)
{
    const size_t d = model->d;
    const bmx_mixture mixture = bmx_model_view(model);
    double *means = scratch, *variances = scratch + d;
    bmx_stats_columns(stats, means, variances);
    /* Sums about centres that are not rows leave a constant column a variance of rounding alone. */
    for (size_t a = 0; a < d; a++)
        if (sqrt(variances[a]) <=
            4 * DBL_EPSILON * fabs(means[a]) + 1e-14 * sqrt(bmx_variance(&mixture, 0, a)))
            variances[a] = 0;
    const bmx_reg reg = bmx_resolve_reg(options->reg_covar, model->has_reg ? model->reg : NULL,
                                        variances, d, scratch + 2 * d);
    const bmx_status status =
        bmx_update_into(model, stats, reg, options->freeze, compute, next, conditions);
    if (status != BMX_OK)
        return status;
    bmx_diagnose(next, stats, variances, options->freeze, conditions);
    return bmx_model_set_names(next, (const char *const *)model->names);
}

bmx_status bmx_update(const bmx_model *model, const bmx_stats *stats,
                      const bmx_update_options *options, const bmx_compute *compute,
                      bmx_model **next, uint8_t *conditions)
{
    if (!model || !stats || !next)
        return bmx_fail(BMX_ERR_ARGUMENT, "model, stats and next must not be null");
    bmx_update_options chosen;
    bmx_compute where = {0};
    bmx_update_options_init(&chosen, sizeof chosen);
    bmx_status status = bmx_import(&chosen, sizeof chosen, options, "bmx_update_options");
    if (status == BMX_OK)
        status = bmx_import(&where, sizeof where, compute, "bmx_compute");
    if (status == BMX_OK)
        status = bmx_check_update_options(chosen.reg_covar, chosen.freeze);
    if (status == BMX_OK)
        status = bmx_stats_check_shape(stats, model->covariance, model->k, model->d);
    if (status != BMX_OK)
        return status;
    if (!(stats->total_weight > 0))
        return bmx_fail(BMX_ERR_DATA, "the statistics hold no rows");

    bmx_model *made = NULL;
    double *scratch = bmx_alloc(3 * model->d, sizeof *scratch);
    uint8_t *found = bmx_alloc(model->k, 1);
    status = scratch && found ? bmx_model_alloc(model->covariance, model->k, model->d, &made)
                              : bmx_fail_memory("the update");
    if (status == BMX_OK)
        status = update_checked(model, stats, &chosen, &where, scratch, made, found);
    if (status == BMX_OK) {
        if (conditions)
            memcpy(conditions, found, model->k);
        *next = made;
        made = NULL;
    }
    bmx_model_free(made);
    free(found);
    free(scratch);
    return status;
}
