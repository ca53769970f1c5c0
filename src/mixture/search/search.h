/* The search for the best fit in every cell of a grid, which `fit` and `select` share. */
#ifndef BMX_SEARCH_SEARCH_H
#define BMX_SEARCH_SEARCH_H

#include "mixture/search/grid.h"
#include "mixture/search/race.h"
#include "mixture/search/sample.h"
#include "mixture/search/workers.h"

typedef struct {
    const size_t *counts; /* the values of k */
    size_t n_counts;
    unsigned forms; /* a bit for each */
    bmx_start start;
    uint64_t seed;
    size_t restarts; /* multiplies the fresh starts */
    /* The fits are to be ranked, so a collapsed one is of no use, and more starts are worth while.
     */
    bool selects;
    size_t max_iter;          /* for one trial */
    size_t max_passes;        /* for all of a cell's trials */
    const bmx_m_step *m_step; /* that of a prior, or null */
    size_t least_rows;        /* 0, or a larger sample than usual, which then gets more work */
    size_t n_factors;         /* if BMX_FACTOR is among the forms */
} bmx_search_plan;

typedef struct {
    bmx_search_plan plan;
    bmx_grid grid;
    const bmx_limits *limits;
    bmx_search_sample sample;
    size_t many_components; /* a cell of so many gets a smaller allowance */
    size_t n_rows;          /* of positive weight, in all */
    size_t round;
    bmx_cell **due;     /* the cells of this round, the dearest first */
    bool has_sound_fit; /* in some wanted cell */
} bmx_search;

/* Lays out the grid. Reads no row. Close the search whatever this returns. */
bmx_status bmx_search_open(bmx_search *search, const bmx_search_plan *plan, size_t d);
void bmx_search_close(bmx_search *search);

/* Fills the cells with their best fits to a sample of the job's rows, or to all of a small table.
 * They are near their optima, not at them. */
bmx_status bmx_search_run(bmx_search *search, const bmx_job *job, const bmx_limits *limits,
                          bmx_watch *watch);

/* How many rows count as one of plan.max_passes. Passes over a small table cost too little to
 * ration, so several of them do. */
double bmx_rows_in_pass(const bmx_search *search);

/* The rules for a cell's trials on the job. */
bmx_race_rules bmx_search_rules(const bmx_search *search, const bmx_cell *cell, const bmx_job *job);

/* Gives the first `count` cells of search->due starts from those of their neighbours that rose. */
bmx_status bmx_search_round(bmx_search *search, const bmx_workers *workers, size_t count,
                            double until);

#endif
