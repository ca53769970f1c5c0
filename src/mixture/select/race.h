/* Finding the best of many starts without taking them all to the end. */
#ifndef BMX_SELECT_RACE_H
#define BMX_SELECT_RACE_H

#include "mixture/select/collapse.h"

typedef struct {
    bmx_fitter *fitter;
    const bmx_rule *rule;
    size_t max_iter;
    double tol;
    double margin; /* of mean log density: a fit that gains less is the same one again */
} bmx_course;

/* Runs the trials, and swaps `best`, whose model may be null, with one that beats it. */
bmx_status bmx_race(const bmx_course *course, bmx_trial *trials, size_t count, bmx_trial *best);

/* Takes a trial to its end, unless it collapses or cannot catch up with `rival`, which may be
 * null. */
bmx_status bmx_finish(const bmx_course *course, const bmx_trial *rival, bmx_trial *trial);

#endif
