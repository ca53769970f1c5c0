#include "mixture/fit/approach.h"

#include "core/error.h"
#include "core/memory.h"
#include "mixture/em/surrogate.h"
#include "mixture/init/centres.h"
#include "mixture/rows/batches.h"
#include "mixture/search/exchange.h"
#include "mixture/use/overlap.h"

/* Where rows are in other processes, every batch takes a round trip. So the small batches come from
 * a sample of up to this many values, which is fetched, and the rows then make only this many. */
enum { FETCHED_VALUES = 1 << 23, MOST_REMOTE_BATCHES = 16 };

/* Where components overlap, EM is slow, and a few steps show little of what is to come. So a sweep
 * of few batches goes round them until it has made this many steps for each unit of overlap, or the
 * most. With ample rows for each parameter, what one lap misses is under 0.01 nats a row. */
enum { STEPS_FOR_OVERLAP = 1000, MOST_LAPPED_STEPS = 48, AMPLE_ROWS = 30 };

static bmx_status count_laps(const bmx_em *em, const bmx_job *job, const bmx_schedule *schedule,
                             size_t *laps)
{
    double overlap = 0;
    if (schedule->n_batches < MOST_LAPPED_STEPS &&
        bmx_has_first_batches(em->model, job, schedule) && bmx_is_large(em->model) &&
        job->n_positive < AMPLE_ROWS * bmx_model_n_parameters(em->model))
        BMX_TRY(bmx_measure_overlap(em->model, &job->compute, &overlap));
    const double steps = fmin(STEPS_FOR_OVERLAP * overlap, MOST_LAPPED_STEPS);
    *laps = (size_t)fmax(round(steps / (double)schedule->n_batches), 1);
    return BMX_OK;
}

/* The surrogate does more for its cost than batches that are as large as its sample. */
static bool leaves_to_surrogate(const bmx_problem *p, const bmx_job *swept, const bmx_em *em,
                                const bmx_schedule *schedule)
{
    return swept->n_positive == p->job.n_positive && bmx_allows_surrogate(&p->options) &&
           schedule->n_made && bmx_suits_surrogate(em) &&
           em->job->n_positive / schedule->n_batches >= bmx_surrogate_size(em);
}

/* A start that the caller gave is only climbed. The sample is drawn on the first call. */
static bmx_status exchange(const bmx_restarts *r, bmx_sweep_rows rows, bmx_em *em,
                           bmx_subset *sample)
{
    const bmx_problem *p = r->problem;
    const size_t size =
        p->searches && !em->m_step->adopt ? bmx_exchange_size(em->model, rows.job) : 0;
    bmx_random random = bmx_random_stream(rows.seed, 0);
    if (size && !sample->n)
        BMX_TRY(bmx_subset_open(sample, rows.job, size, (bmx_extent){0}, &random, BMX_ON_HOST));
    return size ? bmx_exchange(&sample->job, &r->limits, em->model) : BMX_OK;
}

/* `observer` may be null. */
static bmx_status sweep(const bmx_restarts *r, bmx_sweep_rows rows, bmx_em *em, bmx_record *record,
                        const bmx_observer *observer)
{
    const bmx_problem *p = r->problem;
    bmx_schedule *schedule = &record->schedule;
    const size_t budget = bmx_spendable_passes(&p->options);
    BMX_SCOPED(bmx_subset_close) bmx_subset sample = {0};
    for (size_t laps = 1; schedule->n_batches && record->n_spent < budget;
         record->n_spent += laps) {
        if (leaves_to_surrogate(p, rows.job, em, schedule))
            break;
        if (observer)
            BMX_TRY(observer->notify(observer->context, em, BMX_EVENT_WORKING));
        BMX_TRY(count_laps(em, rows.job, schedule, &laps));
        const size_t left = budget - record->n_spent;
        laps = bmx_min(laps, bmx_ceil_div(left, 2));
        /* Exchanges come up to twice, early in the calm sweeps, so that those can settle them. */
        const bool is_early = !bmx_has_calm_batches(em->model, rows.job, schedule) ||
                              isnan(schedule->likelihood) || schedule->n_made < 2;
        BMX_TRY(bmx_sweep(em, rows, laps, left - laps, schedule));
        if (is_early && bmx_has_calm_batches(em->model, rows.job, schedule))
            BMX_TRY(exchange(r, rows, em, &sample));
    }
    schedule->n_batches = 0;
    return BMX_OK;
}

bmx_status bmx_approach(const bmx_restarts *r, bool is_new, bmx_em *em, bmx_record *record,
                        const bmx_observer *observer)
{
    const bmx_problem *p = r->problem;
    const bmx_job *job = &p->job;
    bmx_schedule *schedule = &record->schedule;
    if (is_new ? !p->sweeps || !bmx_may_sweep(em->model, job) : !schedule->n_batches)
        return BMX_OK;
    bmx_random random = bmx_random_stream(p->options.seed, ~(uint64_t)record->report.restart);
    const bmx_sweep_rows all = {job, random.state, bmx_centres_sample_size(em->model->k)};
    const size_t most = bmx_max(FETCHED_VALUES / bmx_sampled_width(job), 2 * all.most_rows);
    const size_t n_remote = bmx_can_deal(job) || !job->rows.source
                                ? 0
                                : bmx_min(job->n_positive / most, MOST_REMOTE_BATCHES);
    if (n_remote > 1 && !is_new)
        return sweep(r, all, em, record, observer);

    bmx_sweep_rows rows = all;
    BMX_SCOPED(bmx_subset_close) bmx_subset sample = {0};
    if (!bmx_can_deal(job)) {
        BMX_TRY(bmx_subset_open(&sample, job, most, (bmx_extent){0}, &random, BMX_WITH_ERRORS));
        rows.job = &sample.job;
    }
    if (is_new)
        BMX_TRY(bmx_plan_sweeps(em, rows, schedule));
    if (n_remote < 2 || !schedule->n_batches)
        return sweep(r, rows, em, record, observer);
    /* A checkpoint's schedule can stand for only one of the two. */
    BMX_TRY(sweep(r, rows, em, record, NULL));
    *schedule = (bmx_schedule){n_remote, schedule->n_made, NAN};
    return sweep(r, all, em, record, observer);
}
