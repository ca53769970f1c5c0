#include "mixture/fit/approach.h"

#include "core/error.h"
#include "core/memory.h"
#include "mixture/init/centres.h"
#include "mixture/rows/batches.h"

/* Where rows are in other processes, every batch takes a round trip. So the small batches come from
 * a sample of up to this many values, which is fetched, and the rows then make only this many. */
enum { FETCHED_VALUES = 1 << 23, MOST_REMOTE_BATCHES = 16 };

/* `observer` may be null. */
static bmx_status sweep(const bmx_problem *p, bmx_sweep_rows rows, bmx_em *em, bmx_record *record,
                        const bmx_observer *observer)
{
    bmx_schedule *schedule = &record->schedule;
    const size_t budget = bmx_spendable_passes(&p->options);
    for (; schedule->n_batches && record->n_spent < budget; record->n_spent++) {
        if (observer)
            BMX_TRY(observer->notify(observer->context, em, BMX_EVENT_WORKING));
        BMX_TRY(bmx_sweep(em, rows, budget - record->n_spent - 1, schedule));
    }
    schedule->n_batches = 0;
    return BMX_OK;
}

bmx_status bmx_approach(const bmx_problem *p, bool is_new, bmx_em *em, bmx_record *record,
                        const bmx_observer *observer)
{
    const bmx_job *job = &p->job;
    bmx_schedule *schedule = &record->schedule;
    if (is_new ? !p->sweeps || !bmx_may_sweep(em->model, job) : !schedule->n_batches)
        return BMX_OK;
    bmx_random random = bmx_random_stream(p->options.seed, ~(uint64_t)record->report.restart);
    const bmx_sweep_rows all = {job, random.state, bmx_centres_sample_size(em->model->k)};
    const size_t d = em->model->d, width = d + 4 + bmx_error_count(job->rows.error_kind, d);
    const size_t most = bmx_max(FETCHED_VALUES / width, 2 * all.most_rows);
    const size_t n_remote = bmx_can_deal(job) || !job->rows.source
                                ? 0
                                : bmx_min(job->n_positive / most, MOST_REMOTE_BATCHES);
    if (n_remote > 1 && !is_new)
        return sweep(p, all, em, record, observer);

    bmx_sweep_rows rows = all;
    BMX_SCOPED(bmx_subset_close) bmx_subset sample = {0};
    if (!bmx_can_deal(job)) {
        BMX_TRY(bmx_subset_open(&sample, job, most, (bmx_extent){0}, &random, BMX_WITH_ERRORS));
        rows.job = &sample.job;
    }
    if (is_new)
        BMX_TRY(bmx_plan_sweeps(em, rows, schedule));
    if (n_remote < 2 || !schedule->n_batches)
        return sweep(p, rows, em, record, observer);
    /* A checkpoint's schedule can stand for only one of the two. */
    BMX_TRY(sweep(p, rows, em, record, NULL));
    *schedule = (bmx_schedule){n_remote, schedule->n_made, NAN};
    return sweep(p, all, em, record, observer);
}
