/* Finding the best of many starts without taking them all to the end. */
#ifndef BMX_SEARCH_RACE_H
#define BMX_SEARCH_RACE_H

#include "mixture/search/collapse.h"

typedef struct {
    const bmx_job *job;
    const bmx_limits *limits;
    size_t max_iter;
    double tol;
    double margin; /* of mean log density: a fit that is ahead by less is the same one again */
} bmx_race_rules;

/* Runs the trials, and swaps `best`, whose model may be null, with one that beats it. */
bmx_status bmx_race(const bmx_race_rules *rules, bmx_trial *trials, size_t count, bmx_trial *best);

/* Takes a trial to its end, unless it collapses or cannot catch up with `rival`, which may be
 * null. */
bmx_status bmx_finish(const bmx_race_rules *rules, const bmx_trial *rival, bmx_trial *trial);

#endif
