/* The starting models of one k and covariance type. */
#ifndef BMX_SEARCH_STARTS_H
#define BMX_SEARCH_STARTS_H

#include "core/random.h"
#include "mixture/search/sample.h"
#include "mixture/search/trial.h"

typedef struct {
    const bmx_form_entry *form;
    size_t k;
    const bmx_sample_rows *sample;
    bmx_compute compute; /* on the CPU */
    bmx_random random;
    bmx_trial *trials; /* those made so far */
    size_t count, capacity;
} bmx_starts;

/* Adds `count` starts that owe nothing to other fits, of several kinds in turn. */
bmx_status bmx_start_afresh(bmx_starts *starts, bmx_start plain, size_t count);

/* Adds starts made from another fit, at most about `most`: by splitting one of its components if
 * it has fewer, by removing one if it has more, and otherwise by changing its type. */
bmx_status bmx_start_from(bmx_starts *starts, const bmx_model *other, size_t most);

/* Frees the trials and their models. */
void bmx_starts_free(bmx_starts *starts);

#endif
