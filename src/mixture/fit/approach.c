#include "mixture/fit/approach.h"

#include "core/error.h"
#include "core/memory.h"
#include "mixture/init/centres.h"
#include "mixture/rows/batches.h"

/* Rows that are in other processes are not dealt, which would take a round trip for every batch. A
 * sample of up to this many values comes here instead. */
enum { FETCHED_VALUES = 1 << 23 };

bmx_status bmx_approach(const bmx_problem *p, bool is_new, bmx_em *em, bmx_record *record,
                        const bmx_observer *observer)
{
    bmx_schedule *schedule = &record->schedule;
    if (is_new ? !p->sweeps || !bmx_count_batches(em->model, (double)p->job.n_positive)
               : !schedule->n_batches)
        return BMX_OK;
    bmx_random random = bmx_random_stream(p->options.seed, ~(uint64_t)record->report.restart);
    bmx_sweep_rows rows = {&p->job, random.state, bmx_centres_sample_size(em->model->k)};
    BMX_SCOPED(bmx_subset_close) bmx_subset sample = {0};
    if (!bmx_can_deal(&p->job)) {
        const size_t most =
            bmx_max(FETCHED_VALUES /
                        (em->model->d + 4 + bmx_error_count(p->job.rows.error_kind, em->model->d)),
                    2 * rows.most_rows);
        BMX_TRY(bmx_subset_open(&sample, &p->job, most, (bmx_extent){0}, &random, BMX_WITH_ERRORS));
        rows.job = &sample.job;
    }
    if (is_new)
        BMX_TRY(bmx_plan_sweeps(em, rows, schedule));
    const size_t budget = bmx_spendable_passes(&p->options);
    for (; schedule->n_batches && record->n_spent < budget; record->n_spent++) {
        BMX_TRY(observer->notify(observer->context, em, BMX_EVENT_WORKING));
        BMX_TRY(bmx_sweep(em, rows, budget - record->n_spent - 1, schedule));
    }
    schedule->n_batches = 0;
    return BMX_OK;
}
