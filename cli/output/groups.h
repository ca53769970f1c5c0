/* Printing the fits of groups of rows, and notes on them. */
#ifndef CLI_OUTPUT_GROUPS_H
#define CLI_OUTPUT_GROUPS_H

#include "bellmix/many.h"
#include "rows/groups.h"

typedef struct {
    const grouping *by;
    const bmx_rows *sets; /* of each group */
    const bmx_fit_options *options;
    const bmx_fits *fits;
    char **paths; /* where each group's model is saved; null if none is */
} group_fits;

bmx_outcome outcome_of(const group_fits *all, size_t number);

/* One note for each kind of trouble in the fits, and one for each group whose fit failed. */
void note_troubles(const group_fits *all);

/* Each of these leaves out the groups whose fits were cancelled. */

/* A line for each component of each model. */
void print_groups_csv(const group_fits *all);

/* One object, with the failed groups too. */
void print_groups_json(const group_fits *all);

/* A summary of each model, to be read. */
bool print_groups_to_read(const group_fits *all, const bmx_compute *compute);

#endif
