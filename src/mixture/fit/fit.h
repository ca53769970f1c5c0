/* What a checkpoint and bmx_fit_many() need of bmx_fit(). */
#ifndef BMX_MIXTURE_FIT_H
#define BMX_MIXTURE_FIT_H

#include "mixture/fit/record.h"
#include "mixture/model/family.h"
#include "mixture/rows/groups.h"

/* The caller's arguments, checked. */
typedef struct {
    bmx_fit_options options;
    bmx_parameters init; /* all null if none was given */
    bmx_prior prior;     /* as it was given; all zero if none was */
    bmx_family family;
    bmx_job job;
    bmx_groups known;  /* by options.labels; job.groups points here if there are any */
    bmx_groups first;  /* by the starting labels or responsibilities; k is 0 without those */
    size_t n_restarts; /* that the fit makes */
    bool searches;     /* for its start */
    bool sweeps;       /* if its rows are many */
    bool accelerates;
} bmx_problem;

/* Of max_iter, what the search and the sweeps may take. */
static inline size_t bmx_spendable_passes(const bmx_fit_options *options)
{
    return options->max_iter - options->max_iter / 4;
}

/* All is owned. It has a record and a model, or neither. */
typedef struct {
    bmx_record *record;
    bmx_model *model;
    bmx_model *earlier[2]; /* those that the accelerator holds, then nulls */
} bmx_restart;

/* Keeps a fit's state, so that it can carry on after being killed: the restart under way, and the
 * best of those that have finished. */
typedef struct {
    /* Runs once the rows are open, with their digest. It may set either restart. */
    bmx_status (*resume)(const char *path, const bmx_problem *problem, bmx_restart *current,
                         bmx_restart *best);
    bmx_status (*save)(const char *path, const bmx_problem *problem, bmx_restart current,
                       bmx_restart best);
    const char *path;
} bmx_checkpointer;

/* Refuses the arguments that bmx_fit() would, but reads no row. */
bmx_status bmx_check_fit(const bmx_rows *rows, const bmx_fit_options *options,
                         const bmx_compute *compute);

/* `checkpointer` may be null. */
bmx_status bmx_fit_resumably(const bmx_rows *rows, const bmx_fit_options *options,
                             const bmx_compute *compute, const bmx_checkpointer *checkpointer,
                             bmx_model **model, bmx_fit_report **report);

#endif
