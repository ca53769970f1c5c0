/* Finding the best of many starts without taking them all to the end. */
#ifndef BMX_SEARCH_RACE_H
#define BMX_SEARCH_RACE_H

#include "mixture/search/trial.h"

typedef struct {
    bmx_track track;
    double margin; /* of the score: a fit that is ahead by less is the same one again */
    bool strict;   /* a collapsed fit loses to any sound one, whatever their scores */
    /* A winner that is near a collapse goes on until this much remains, to show if it is one. */
    double scrutiny;
    bool scrutinises_all; /* near a collapse or not */
    size_t heat;          /* iterations that every start gets */
    size_t finalists;     /* that go on to the end */
    double hope;          /* iterations for which a trial is expected to keep its pace, at best */
} bmx_race_rules;

#define BMX_USUAL_HOPE 20.0

/* Runs the trials, and swaps `best`, whose model may be null, with one that beats it. */
bmx_status bmx_race(bmx_race_rules *rules, bmx_trial *trials, size_t count, bmx_trial *best);

/* Takes a trial to its end, unless it is ruled out or cannot catch up with `rival`, which may be
 * null. */
bmx_status bmx_finish(bmx_race_rules *rules, const bmx_trial *rival, bmx_trial *trial);

#endif
