/* Fitters that work side by side on one set of rows. */
#ifndef BMX_SELECT_CREW_H
#define BMX_SELECT_CREW_H

#include <stdatomic.h>

#include "mixture/fitter.h"

/* The caller's wishes, and what it is told. */
typedef struct {
    bmx_compute compute;
    double done; /* the share of the selection */
    double last_pulse;
    atomic_bool stopped; /* by the callback, or by a chore that failed */
} bmx_watch;

typedef struct bmx_hand bmx_hand;

typedef struct {
    bmx_watch *watch;
    bmx_hand *hands;
    int n_hands;
} bmx_crew;

/* Opens the rows for each of `n_hands` threads. A single one gets the caller's device and all its
 * threads. Close the crew whatever this returns. */
bmx_status bmx_crew_open(bmx_crew *crew, const bmx_rows *rows, const bmx_compute *compute,
                         int n_hands, bmx_watch *watch);
void bmx_crew_close(bmx_crew *crew);

/* The calling thread's fitter, for work between runs. Only its job is set. */
bmx_fitter *bmx_crew_fitter(const bmx_crew *crew);

typedef bmx_status (*bmx_chore)(void *context, size_t index, bmx_fitter *fitter);

/* Does chores 0 to count - 1, which are started in that order, and moves watch->done on to
 * `until`. The first failure stops the rest. */
bmx_status bmx_crew_run(const bmx_crew *crew, bmx_chore chore, void *context, size_t count,
                        double until);

/* Gives the caller a chance to cancel, from a chore's loop. */
bmx_status bmx_crew_check(const bmx_fitter *fitter);

#endif
