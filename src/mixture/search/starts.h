/* The starting models of one k and form: fresh ones, and moves from other fits. */
#ifndef BMX_SEARCH_STARTS_H
#define BMX_SEARCH_STARTS_H

#include "core/random.h"
#include "mixture/search/sample.h"
#include "mixture/search/trial.h"

typedef struct {
    const bmx_form_entry *form;
    size_t k;
    bool may_be_empty; /* components may start without weight, last in order, as a prior allows */
    const bmx_search_sample *sample;
    const bmx_limits *limits;
    bmx_compute compute;
    bmx_random random;
    bmx_trial *trials; /* those made so far */
    size_t count, capacity;
} bmx_starts;

/* Takes over the model, unless it is null. */
bmx_status bmx_starts_add(bmx_starts *starts, bmx_model *model);

/* Adds `count` starts that owe nothing to other fits: one of the first kind, then others in turn.
 */
bmx_status bmx_start_afresh(bmx_starts *starts, bmx_start first, size_t lloyd_steps, size_t count);

/* Frees the trials and their models. */
void bmx_starts_free(bmx_starts *starts);

#endif
