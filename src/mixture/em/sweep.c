/* Each batch's statistics are blended into running ones, which the M-step reads: S = (1 - h) S + h
 * s. The next batch is scored under a model a little ahead: further from a trail that follows the
 * last few. That lengthens the steps in the directions where EM is slow, which carry little noise.
 *
 * Batches' noise keeps the likelihood about p h B / 2 nats low, for p parameters and B batches. So
 * the first B stays until a sweep gains little beside that, and then B is cut again and again. */
#include "mixture/em/sweep.h"

#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/random.h"
#include "mixture/em/extrapolate.h"
#include "mixture/em/regions.h"
#include "mixture/m_step/max_likelihood.h"
#include "mixture/m_step/stepwise.h"
#include "mixture/model/precision.h"
#include "mixture/rows/blocks/source.h"

enum {
    SMALLEST_BATCH = 2048,
    MOST_STEPS = 96, /* in a sweep, which so may leave out most rows while batches are small */
    CUT = 3,         /* divides the number of batches */
    PROBING_STEPS = 3,
    LINGERING_STEPS = 700,
};

/* A small batch takes a GPU nearly as long as one of this many rows. So it gets only a few batches,
 * unless they are that large, and its steps are longer. */
enum { GPU_BATCH = 65536, FEW_GPU_BATCHES = 16 };

static const double LONGEST_STEP = 0.5, LONGEST_GPU_STEP = 0.75;

/* The trail lags by this many steps. Where EM is slowest, a typical step then repeats this much of
 * those before it. */
static const double LAG = 4, MOMENTUM = 0.85;

/* A far row widens a matrix for a few steps. Momentum would carry its return too far, and on heavy
 * tails that starves the wide components. So a matrix gets none if a pivot would fall below this
 * fraction. */
static const double LEAST_PIVOT = 0.9;

/* A sweep has gained little if that is under these fractions of the noise, or of p. */
static const double LITTLE_OF_NOISE = 0.05, LITTLE_OF_P = 0.2;

/* With h B from this to CUT times this, a sweep has little noise, but still goes far. */
static const double CALM = 3;

/* EM needs no help if its second rise is under this fraction of its first. */
static const double FAST_RATE = 0.02;

/* Sweeps leave out responsibilities below so many times their components' weights: the first for
 * each batch, as the noise grows with those, but at most the second. */
static const double NEGLIGIBLE = 0.005, MOST_NEGLIGIBLE = 0.1;

/* Candidate lists may cost this fraction of what the batches' noise does. */
static const double LOSS_OF_NOISE = 0.3;

/* The rows that a component's running statistics should stand for, in a table of so many. A row
 * holds its component to itself until it is forgotten, so they should be only a part of its own. */
static double rows_remembered(const bmx_model *m, double n_rows)
{
    const double matrix = 8 * (double)m->d;
    const double ample = 60 + (m->covariance == BMX_FULL   ? matrix
                               : m->covariance == BMX_TIED ? matrix / (double)m->k
                                                           : 8 * (double)m->n_factors);
    return fmax(fmin(ample, 0.45 * n_rows / (double)m->k), ample / 5);
}

/* A few heavy rows can outweigh many, so rows count by their weight beside the heaviest. */
static double rows_of(const bmx_job *job)
{
    return round(job->total_weight / job->largest_weight);
}

static size_t count_batches(const bmx_model *m, const bmx_job *job, double n_rows)
{
    const double least =
        bmx_names_a_gpu(job->compute.device) ? fmin(n_rows / FEW_GPU_BATCHES, GPU_BATCH) : 0;
    const double count = n_rows / fmax(LONGEST_STEP * rows_remembered(m, n_rows) * (double)m->k,
                                       fmax(least, SMALLEST_BATCH));
    return count < 2 || m->k == 1 ? 0 : (size_t)count;
}

bool bmx_may_sweep(const bmx_model *m, const bmx_job *job)
{
    return count_batches(m, job, (double)job->n_positive) > 0;
}

bool bmx_has_first_batches(const bmx_model *m, const bmx_job *job, const bmx_schedule *schedule)
{
    return schedule->n_batches >= count_batches(m, job, rows_of(job));
}

static double longest_step(const bmx_job *job)
{
    return bmx_names_a_gpu(job->compute.device) ? LONGEST_GPU_STEP : LONGEST_STEP;
}

bool bmx_has_calm_batches(const bmx_model *m, const bmx_job *job, const bmx_schedule *schedule)
{
    const double heat = longest_step(job) * (double)schedule->n_batches;
    return heat > 0 && heat < CUT * CALM &&
           (heat >= CALM || bmx_has_first_batches(m, job, schedule));
}

/* A batch is several pieces, if it is too large to copy at once. */
static size_t fewest_pieces(bmx_sweep_rows rows)
{
    return bmx_is_resident(rows.job) ? 1 : bmx_ceil_div(rows.job->rows.n_rows, rows.most_rows);
}

static uint64_t key_of(bmx_sweep_rows rows, uint64_t sweep)
{
    return bmx_random_stream(rows.seed, ~sweep).state;
}

/* Tries plain steps on one batch. */
static bmx_status is_slow(const bmx_em *em, bmx_sweep_rows rows, size_t n_batches, bool *slow)
{
    const size_t count = bmx_max(n_batches, fewest_pieces(rows));
    BMX_SCOPED(bmx_batches_close) bmx_batches batches = {0};
    BMX_SCOPED(bmx_job_close) bmx_job job = {0};
    BMX_SCOPED(bmx_em_close) bmx_em probe = {0};
    BMX_TRY(bmx_batches_open(&batches, rows.job, count, 1, key_of(rows, 0)));
    BMX_TRY(bmx_open_batch(&batches, 0, &job));
    if (job.n_positive == 0)
        return BMX_OK;
    BMX_TRY(bmx_model_copy(em->model, &probe.model));
    BMX_TRY(bmx_em_open(&probe, &job, em->m_step, probe.model));
    BMX_TRY(bmx_em_run(&probe, (bmx_stopping){PROBING_STEPS, .min_iter = SIZE_MAX}, NULL, NULL));
    const double *objectives = probe.course.history;
    *slow = fabs(objectives[2] - objectives[1]) >
            FAST_RATE * fabs(objectives[1] - objectives[0]) +
                bmx_objective_noise(&job, em->m_step, probe.model);
    return BMX_OK;
}

/* Without a floor, a batch's covariance can be singular where that of all the rows is not. */
static bmx_status unless_singular(bmx_status status)
{
    return status == BMX_ERR_NOT_POSITIVE_DEFINITE ? BMX_OK : status;
}

bmx_status bmx_plan_sweeps(const bmx_em *em, bmx_sweep_rows rows, bmx_schedule *schedule)
{
    const size_t n_batches = count_batches(em->model, rows.job, rows_of(rows.job));
    /* A probe of so large a batch would cost more than sweeps with candidate lists do. */
    bool slow =
        n_batches && n_batches < 2 * PROBING_STEPS && bmx_may_list_candidates(em->model, rows.job);
    const bmx_status status = n_batches && !slow ? is_slow(em, rows, n_batches, &slow) : BMX_OK;
    *schedule = (bmx_schedule){slow ? n_batches : 0, 0, NAN};
    return unless_singular(status);
}

typedef struct {
    bmx_em *em;
    bmx_batches pieces;
    size_t n_batches, n_steps; /* the first so many batches are taken */
    size_t laps;               /* of those */
    bmx_step_rule rule;
    bmx_stats *running, *batch, *piece;
    bmx_model *trail;
    double likelihood;
    bool lists;                /* candidate lists are still worth a try */
    bmx_candidates candidates; /* made on a lap's first piece */
} sweeper;

static void close_sweeper(sweeper *s)
{
    bmx_batches_close(&s->pieces);
    bmx_stats_free(s->running);
    bmx_stats_free(s->batch);
    bmx_stats_free(s->piece);
    bmx_model_free(s->trail);
    free(s->candidates.block.memory);
}

/* In nats for each parameter. */
static double noise_of(const sweeper *s)
{
    return bmx_step_length(s->rule, 1 / (double)s->em->model->k) * (double)s->n_steps / 2;
}

static bmx_status sum_piece(sweeper *s, const bmx_job *job, bmx_stats *stats)
{
    const bmx_model *m = s->em->model;
    const bmx_mixture mixture = bmx_model_view(m);
    const bmx_e_step_mode mode = {.float64 = bmx_model_needs_float64(m),
                                  .negligible = s->rule.negligible};
    if (!s->lists)
        return bmx_e_step(job, &mixture, mode, stats);
    const double n_rows = rows_of(s->pieces.job) * (double)s->n_steps / (double)s->n_batches;
    const double loss = LOSS_OF_NOISE * noise_of(s) * (double)bmx_model_n_parameters(m) / n_rows;
    if (!s->candidates.listed)
        BMX_TRY(bmx_list_candidates(job, m, false, loss, &s->candidates));
    return bmx_e_step_by_regions(job, m, mode, &s->candidates, stats, &s->lists);
}

/* Rows that are in other processes are dealt there. */
static bmx_status sum_elsewhere(sweeper *s, size_t index)
{
    const bmx_job *job = s->pieces.job;
    bmx_source_narrow(job, (bmx_batch_name){s->n_batches, index, s->pieces.dealing.key});
    const bmx_status status = sum_piece(s, job, s->batch);
    bmx_source_narrow(job, (bmx_batch_name){0});
    s->batch->total_weight = bmx_source_weight_summed(job);
    if (s->em->model->has_noise)
        bmx_count_noise(s->batch, bmx_negligible(job->rows.dtype));
    return status;
}

static bmx_status sum_batch(sweeper *s, size_t index)
{
    if (!bmx_can_deal(s->pieces.job))
        return sum_elsewhere(s, index);
    const size_t count = s->pieces.dealing.n_batches / s->n_batches;
    s->batch->total_weight = 0;
    for (size_t i = index * count; i < (index + 1) * count; i++) {
        BMX_SCOPED(bmx_job_close) bmx_job job;
        BMX_TRY(bmx_open_batch(&s->pieces, i, &job));
        const bool first = s->batch->total_weight == 0;
        if (job.n_positive)
            BMX_TRY(sum_piece(s, &job, first ? s->batch : s->piece));
        if (job.n_positive && !first)
            BMX_TRY(bmx_merge(s->batch, s->piece));
    }
    return BMX_OK;
}

static bmx_status blend(sweeper *s)
{
    const bmx_model *m = s->em->model;
    const double total_weight = s->em->job->total_weight,
                 scale = total_weight / s->batch->total_weight;
    /* Tied second moments stay positive while no component's step is longer than theirs. */
    const double shared =
        m->covariance == BMX_TIED ? bmx_step_length(s->rule, 1 / (double)m->k) : 1;
    for (size_t j = 0; j < m->k; j++) {
        const double h = fmin(bmx_step_length(s->rule, m->weights[j]), shared);
        bmx_scale_component(&s->batch->sums, j, h * scale, shared * scale);
        bmx_scale_component(&s->running->sums, j, 1 - h, 1 - shared);
    }
    s->batch->noise_count *= bmx_step_length(s->rule, m->noise_weight) * scale;
    s->running->noise_count *= 1 - bmx_step_length(s->rule, m->noise_weight);
    return bmx_merge(s->running, s->batch);
}

static bmx_status maximize(sweeper *s)
{
    s->running->total_weight = s->em->job->total_weight;
    s->running->n_rows = (double)s->em->job->n_positive;
    return bmx_em_maximize(s->em, s->running);
}

static bmx_status take_steps(sweeper *s)
{
    bmx_em *em = s->em;
    BMX_TRY(bmx_stats_create(em->model, &s->batch));
    BMX_TRY(bmx_stats_create(em->model, &s->piece));
    BMX_TRY(bmx_model_alloc_as(em->model->form, em->model->k, em->model->d, &s->trail));
    bmx_model_assign(s->trail, em->model);
    for (size_t i = 0; i < s->laps * s->n_steps; i++) {
        if (i > 0 && em->model->n_factors) {
            /* Sums of factors are in one model's coordinates, so the past is restated in this
             * one's. */
            bmx_clear_stats(s->running);
            bmx_recall_stats(em->model, em->job->total_weight, em->m_step->reg.added, s->running);
        } else if (i > 0) {
            BMX_TRY(bmx_extrapolate(em, 1, &s->trail, &s->rule.ahead, s->rule.least_pivot));
            bmx_follow(em->model, s->rule.following, s->trail);
            bmx_model_swap(&em->model, &em->spare);
            if (em->m_step->adopt)
                BMX_TRY(em->m_step->adopt(em->m_step, em->job->total_weight, em->model));
        }
        if (i % s->n_steps == 0) {
            s->likelihood = 0;
            s->candidates.listed = NULL;
        }
        BMX_TRY(sum_batch(s, i % s->n_steps));
        if (s->batch->total_weight == 0)
            continue;
        s->likelihood += s->batch->sums.log_likelihood;
        BMX_TRY(blend(s));
        BMX_TRY(maximize(s));
    }
    return BMX_OK;
}

/* A GPU has only the plain M-step. Tied covariance's is one factorisation, which the host does as
 * soon. */
static bool suits_device(const bmx_em *em, const bmx_job *job)
{
    const bmx_model *m = em->model;
    const bmx_m_step *m_step = em->m_step;
    bool suits = bmx_is_resident(job) && job->backend->take_steps &&
                 m_step->estimate == bmx_maximize_likelihood && !m_step->freeze &&
                 !m_step->freeze_each && m->covariance != BMX_TIED && !m->form->constrain &&
                 !m->n_factors && !m->has_noise && !m->has_df;
    for (size_t j = 0; suits && j < m->k; j++)
        suits = m->weights[j] > 0;
    return suits;
}

/* The last M-step is the host's. */
static bmx_status take_steps_on_device(sweeper *s, bool *taken)
{
    const bmx_job *job = s->pieces.job;
    const bmx_model *m = s->em->model;
    const bmx_reg reg = s->em->m_step->reg;
    BMX_OWNED double *floors = reg.floors ? bmx_alloc(m->k * m->d, sizeof *floors) : NULL;
    if (reg.floors && !floors)
        return bmx_fail_memory("the fit");
    for (size_t j = 0; floors && j < m->k; j++)
        for (size_t a = 0; a < m->d; a++)
            floors[j * m->d + a] =
                a && m->covariance == BMX_SPHERICAL ? floors[j * m->d] : bmx_floor_of(reg, m, j, a);
    const bmx_steps steps = {s->pieces.dealing, s->n_steps, s->laps, s->rule, reg.added, floors};
    const bmx_mixture mixture = bmx_model_view(m);
    BMX_TRY(job->backend->take_steps(job->session, &mixture, &steps, &s->running->sums, taken));
    if (!*taken)
        return BMX_OK;
    s->likelihood = s->running->sums.log_likelihood * job->weight_scale;
    return maximize(s);
}

/* After the first size of batch, one sweep at each takes off most of the noise. But narrow
 * components can begin to move only once it is low, so one more size gets as many as it needs. */
static bool may_repeat(const sweeper *s, const bmx_schedule *schedule)
{
    return bmx_has_first_batches(s->em->model, s->pieces.job, schedule) || s->lists ||
           bmx_has_calm_batches(s->em->model, s->pieces.job, schedule);
}

/* Noisy steps go on finding better optima for many matrices, by less than a sweep's rise can show.
 * So where they are cheap, they are taken whatever that says. */
static bool lingers(const sweeper *s, const bmx_schedule *schedule)
{
    const bmx_model *m = s->em->model;
    return m->covariance == BMX_FULL && bmx_is_large(m) && 2 * s->n_steps >= MOST_STEPS &&
           s->pieces.job->n_positive / s->n_batches < 2 * SMALLEST_BATCH &&
           schedule->n_made * s->n_steps < LINGERING_STEPS;
}

static void schedule_next(const sweeper *s, size_t most_left, bmx_schedule *schedule)
{
    const bmx_model *m = s->em->model;
    const bmx_job *job = s->pieces.job;
    const double n_batches = (double)s->n_batches;
    const double little =
        fmax(LITTLE_OF_NOISE * noise_of(s), LITTLE_OF_P) * (double)bmx_model_n_parameters(m);
    const double rise =
        (s->likelihood - schedule->likelihood) * (double)job->n_positive / job->total_weight;
    schedule->likelihood = s->likelihood;
    schedule->n_made++;
    if (!may_repeat(s, schedule) || (rise < little && !lingers(s, schedule)) ||
        log(n_batches) / log(CUT) >= (double)most_left) {
        schedule->n_batches = most_left && s->n_batches > CUT ? bmx_max(s->n_batches / CUT, 2) : 0;
        schedule->likelihood = NAN;
    }
}

bmx_status bmx_sweep(bmx_em *em, bmx_sweep_rows rows, size_t laps, size_t most_left,
                     bmx_schedule *schedule)
{
    const bmx_model *m = em->model;
    const size_t n_batches = bmx_min(schedule->n_batches, rows.job->rows.n_rows);
    const size_t n_pieces = bmx_round_up(fewest_pieces(rows), n_batches);
    const size_t n_steps = bmx_min(n_batches, MOST_STEPS);
    /* Sweeps that are compared must take the same rows. */
    const uint64_t key = key_of(rows, n_batches > MOST_STEPS ? ~n_batches : schedule->n_made + 1);
    BMX_SCOPED(close_sweeper)
    sweeper s = {
        em,
        {rows.job, .dealing.key = key},
        n_batches,
        n_steps,
        laps,
        {.total_weight = em->job->total_weight,
         .fullness = rows_of(rows.job) / (double)n_batches / rows_remembered(m, rows_of(rows.job)),
         .shortest = 0.25 / (double)n_steps,
         .longest = longest_step(rows.job),
         .following = 1 / LAG,
         .least_kept = BMX_LEAST_KEPT,
         .least_pivot = LEAST_PIVOT,
         .negligible = fmin(NEGLIGIBLE * (double)n_batches, MOST_NEGLIGIBLE)},
        .lists = bmx_may_list_candidates(m, rows.job)};
    s.rule.ahead = MOMENTUM / LAG / fmax(bmx_step_length(s.rule, 1 / (double)m->k), LONGEST_STEP);
    if (bmx_can_deal(rows.job))
        BMX_TRY(
            bmx_batches_open(&s.pieces, rows.job, n_pieces, n_pieces / n_batches * n_steps, key));
    BMX_TRY(bmx_stats_create(m, &s.running));
    bmx_recall_stats(m, em->job->total_weight, em->m_step->reg.added, s.running);
    bool taken = false;
    bmx_status status = suits_device(em, rows.job) ? take_steps_on_device(&s, &taken) : BMX_OK;
    if (status == BMX_OK && !taken)
        status = take_steps(&s);
    if (status == BMX_OK)
        schedule_next(&s, most_left, schedule);
    else
        *schedule = (bmx_schedule){0}; /* what follows must not count on them */
    return unless_singular(status);
}
