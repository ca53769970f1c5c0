/* Printing a selection. */
#ifndef CLI_OUTPUT_RANKING_H
#define CLI_OUTPUT_RANKING_H

#include <jansson.h>

#include "bellmix/select.h"
#include "bellmix/summary.h"
#include "support/forms.h"

typedef struct {
    bmx_criterion criterion;
    bmx_candidate *candidates; /* best first: the sound ones, the collapsed, then any not fitted */
    size_t count, n_sound, n_collapsed;
    size_t *counts; /* the numbers of components, rising */
    size_t n_counts;
    bmx_form forms[MAX_FORMS]; /* simplest first */
    size_t n_forms;
    char **names; /* of the columns */
} ranking;

/* It points into the selection. */
ranking ranking_of(const bmx_selection *selection, bmx_criterion criterion);
void ranking_free(ranking *ranks);

const bmx_candidate *ranking_find(const ranking *ranks, size_t k, bmx_form form);
double ranking_value(const ranking *ranks, const bmx_candidate *candidate);

/* Such as "BIC". */
const char *ranking_criterion(const ranking *ranks);

/* Says what was chosen. Free it. */
char *ranking_heading(const ranking *ranks);

/* On a terminal, a grid of the criterion and the chosen model with its summary, which may be
 * null; otherwise the table as CSV. */
void print_ranking(const ranking *ranks, const bmx_summary *best);

/* The table, as an array of objects with the CSV's columns as their members. */
json_t *ranking_json(const ranking *ranks);

#endif
