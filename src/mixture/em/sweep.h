/* Sweeps: passes over many rows that take a step after every batch. They bring a start near its
 * optimum in a few passes, where whole steps take hundreds. Exact passes must follow. */
#ifndef BMX_MIXTURE_SWEEP_H
#define BMX_MIXTURE_SWEEP_H

#include "mixture/em/driver.h"

/* With the model, this is all that one sweep leaves to the next. */
typedef struct {
    uint64_t n_batches; /* of the next; 0 if none is due */
    uint64_t n_made;
    double likelihood; /* summed over the latest lap's batches; NaN if that had more of them */
} bmx_schedule;

/* Where sweeps take their rows. Those may be a sample of the fit's, and must be for a plan if it
 * cannot deal its own. */
typedef struct {
    const bmx_job *job;
    uint64_t seed;
    size_t most_rows; /* to copy at a time */
} bmx_sweep_rows;

/* Whether the rows are enough for sweeps. */
bool bmx_may_sweep(const bmx_model *model, const bmx_job *job);

/* Leaves the schedule empty where sweeps would not pay. */
bmx_status bmx_plan_sweeps(const bmx_em *em, bmx_sweep_rows rows, bmx_schedule *schedule);

/* Whether the batches of the sweep that is due are still as small as they were planned. */
bool bmx_has_first_batches(const bmx_model *model, const bmx_job *job,
                           const bmx_schedule *schedule);

/* Whether they are of the one size that has little noise and stays while it gains. That is the
 * first size, if it has less noise still. */
bool bmx_has_calm_batches(const bmx_model *model, const bmx_job *job, const bmx_schedule *schedule);

/* Makes the sweep that is due, in so many `laps` of its batches, and schedules the next. There may
 * be `most_left` more. */
bmx_status bmx_sweep(bmx_em *em, bmx_sweep_rows rows, size_t laps, size_t most_left,
                     bmx_schedule *schedule);

#endif
