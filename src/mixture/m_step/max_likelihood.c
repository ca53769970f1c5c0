#include "mixture/m_step/max_likelihood.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "core/clones.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/threads.h"
#include "mixture/m_step/constrained.h"
#include "mixture/m_step/factors.h"
#include "mixture/m_step/student.h"
#include "mixture/model/covariance.h"

typedef struct {
    const bmx_model *old;
    const bmx_sums *sums;
    const double *counts; /* [k] of responsibilities */
    bmx_model *next;
    bmx_reg reg;
    const bmx_m_step *m_step;
    bool hard;
    double empty, n_rows;
    uint8_t *conditions;
} update;

static void update_weights(const update *u, double noise_count)
{
    for (size_t j = 0; j < u->old->k; j++)
        u->next->weights[j] = u->counts[j] + u->empty;
    bmx_model_copy_noise(u->next, u->old);
    if (u->old->has_noise)
        u->next->noise_weight = noise_count + u->empty;
    bmx_normalize_weights(u->m_step, u->old, u->next);
}

INLINE void update_mean(const update *u, size_t j)
{
    const size_t d = u->old->d;
    if (bmx_frozen_in(u->m_step, j) & BMX_FREEZE_MEANS || u->sums->counts[j] < u->empty) {
        memcpy(u->next->means + j * d, u->old->means + j * d, d * sizeof(double));
        return;
    }
    const double inverse = 1 / u->sums->counts[j];
    for (size_t i = j * d; i < (j + 1) * d; i++)
        u->next->means[i] = u->sums->centres[i] + u->sums->first[i] * inverse;
}

/* Adds to `scatter` what takes component j's second moments from its centre to its new mean. A
 * frozen mean lies off the rows' own mean, and the scatter about it is that much larger. */
INLINE void move_scatter(const update *u, size_t j, double *scatter, double *scratch)
{
    const size_t d = u->old->d;
    const double count = u->sums->counts[j], inverse = 1 / count, *first = u->sums->first + j * d;
    const bool frozen = bmx_frozen_in(u->m_step, j) & BMX_FREEZE_MEANS;
    double *shift = scratch, *off = scratch + d;
    for (size_t a = 0; a < d; a++) {
        shift[a] = first[a] * inverse;
        off[a] = 0;
    }
    for (size_t a = 0; frozen && a < d; a++)
        off[a] = (u->sums->centres[j * d + a] - u->old->means[j * d + a]) + shift[a];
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
INLINE void estimate_covariance(const update *u, size_t j, double *scratch)
{
    const bmx_covariance type = u->old->covariance;
    const size_t d = u->old->d, step = bmx_is_matrix(type) ? d + 1 : 1;
    double *covariance = u->next->covariances + bmx_covariance_offset(type, d, j);
    double *scatter = type == BMX_SPHERICAL ? scratch + 2 * d : covariance;
    memcpy(scatter, bmx_second(u->sums, j), bmx_second_count(type, 1, d) * sizeof *scatter);
    double count = 0;
    for (size_t c = j; c < bmx_sharers_end(u->old, j); c++) {
        if (u->sums->counts[c] >= u->empty) {
            move_scatter(u, c, scatter, scratch);
            count += u->counts[c];
        }
    }
    const double inverse = 1 / count;
    for (size_t a = 0; a < d; a++)
        scatter[a * step] = scatter[a * step] < 0 ? 0 : scatter[a * step] * inverse;
    for (size_t a = 0; u->reg.added && a < d; a++)
        scatter[a * step] += u->reg.added[a];
    if (bmx_is_matrix(type)) {
        for (size_t a = 0; a < d; a++)
            for (size_t b = 0; b < a; b++)
                scatter[b * d + a] = scatter[a * d + b] *= inverse;
    } else if (type == BMX_SPHERICAL) {
        double sum = 0;
        for (size_t a = 0; a < d; a++)
            sum += scatter[a];
        *covariance = sum / (double)d;
    }
}

static bool keeps_covariance(const update *u, size_t j)
{
    return bmx_frozen_in(u->m_step, j) & BMX_FREEZE_COVARIANCES ||
           (u->old->covariance != BMX_TIED && u->sums->counts[j] < u->empty);
}

static bool factor_covariance(const update *u, size_t j, double *scratch)
{
    if (!u->reg.floors)
        return bmx_covariance_factor(u->next, j, scratch);
    const double n_rows = u->n_rows * (u->old->covariance == BMX_TIED ? 1 : u->next->weights[j]);
    bool singular;
    const bool ok =
        bmx_factor_floored(u->reg, u->hard ? NULL : u->old, n_rows, u->next, j, scratch, &singular);
    for (size_t c = j; singular && c < bmx_sharers_end(u->old, j); c++)
        u->conditions[c] |= BMX_REGULARIZED;
    return ok;
}

/* A visit to every component, which estimates it, and factors it unless a constraint is to come. */
typedef struct {
    const update *update;
    const bmx_compute *compute;
    bool factors;
    double *scratch;
    size_t room;       /* for each thread */
    bmx_status status; /* thread 0's */
    atomic_bool cancelled;
    double last_pulse;
} sweep;

WIDE_VECTORS static bool fails_to_update(void *context, size_t j, size_t thread)
{
    sweep *s = context;
    const update *u = s->update;
    double *scratch = s->scratch + s->room * thread;
    if (atomic_load_explicit(&s->cancelled, memory_order_relaxed))
        return false;
    update_mean(u, j);
    if (j >= bmx_n_covariances(u->old))
        return false;
    if (keeps_covariance(u, j)) {
        bmx_covariance_copy(u->old, j, u->next);
        return false;
    }
    estimate_covariance(u, j, scratch);
    if (u->old->n_factors)
        bmx_estimate_loadings(u->old, u->sums, j, !(bmx_frozen_in(u->m_step, j) & BMX_FREEZE_MEANS),
                              scratch, u->next);
    const bool failed = s->factors && !factor_covariance(u, j, scratch);
    /* Large factorisations can take seconds in all. */
    if (thread == 0 && bmx_is_matrix(u->old->covariance) && u->old->d >= 32) {
        s->status = bmx_pulse(s->compute, &s->last_pulse);
        s->cancelled = s->status != BMX_OK;
    }
    return failed;
}

bmx_status bmx_maximize_likelihood(const bmx_m_step *self, bmx_step *step)
{
    const bmx_model *model = step->model;
    const size_t k = model->k, d = model->d, count = bmx_n_covariances(model);
    BMX_OWNED double *counts = model->has_df ? bmx_alloc(k, sizeof *counts) : NULL;
    if (model->has_df && !counts)
        return bmx_fail_memory("the M-step");
    for (size_t j = 0; counts && j < k; j++)
        counts[j] = bmx_count_of(&step->stats->sums, j);
    const update u = {.old = model,
                      .sums = &step->stats->sums,
                      .counts = counts ? counts : step->stats->sums.counts,
                      .next = step->next,
                      .reg = self->reg,
                      .m_step = self,
                      .hard = step->hard,
                      .n_rows = step->stats->n_rows,
                      .empty = fmax(bmx_empty_count(step->stats), DBL_MIN),
                      .conditions = step->conditions};
    const size_t room =
        bmx_round_up(bmx_max(bmx_floor_scratch(model) + bmx_loadings_scratch(model), 3 * d), 8) + 8;
    const size_t cost_each = bmx_is_matrix(model->covariance)
                                 ? bmx_factoring_cost(d)
                                 : (400 + 8 * bmx_loadings_scratch(model)) * d;
    const int threads = bmx_thread_count(step->compute, count, (double)count * (double)cost_each);
    double *scratch = bmx_alloc(room * (size_t)threads, sizeof *scratch);
    if (!scratch)
        return bmx_fail_memory("the M-step");

    for (size_t j = 0; j < k; j++)
        u.conditions[j] = u.counts[j] < 0.5 * bmx_row_unit(step->stats) ? BMX_STARVED : 0;
    update_weights(&u, step->stats->noise_count);
    const bool constrained = model->form->constrain && !(self->freeze & BMX_FREEZE_COVARIANCES);
    sweep all = {&u, step->compute, !constrained, .scratch = scratch, .room = room};
    size_t failed = bmx_visit_all(threads, k, fails_to_update, &all);
    free(scratch);
    BMX_TRY(all.status);
    if (constrained)
        BMX_TRY(bmx_estimate_constrained(self, step, u.counts, &failed));
    if (failed != SIZE_MAX)
        return bmx_fail(
            BMX_ERR_NOT_POSITIVE_DEFINITE,
            "the fitted covariance of component %zu is not positive definite: its rows "
            "are too few, repeated or collinear; raise reg_covar, make it automatic, or "
            "fit fewer components",
            failed);
    memcpy(u.next->reg, bmx_reg_values(u.reg), d * sizeof(double));
    u.next->has_reg = true;
    bmx_estimate_df(step);
    bmx_model_derive(u.next);
    step->objective = u.sums->log_likelihood / step->stats->total_weight;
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

bmx_status bmx_check_freeze_each(const bmx_form_entry *form, size_t k, const uint8_t *freeze_each)
{
    for (size_t j = 0; freeze_each && j < k; j++) {
        BMX_TRY(bmx_check_update_options(0, freeze_each[j]));
        if (freeze_each[j] & BMX_FREEZE_COVARIANCES &&
            (form->constrain || form->layout == BMX_TIED))
            return bmx_fail(BMX_ERR_ARGUMENT,
                            "%s covariances depend on each other, so that of component %zu cannot "
                            "be frozen alone",
                            form->name, j);
    }
    return BMX_OK;
}
