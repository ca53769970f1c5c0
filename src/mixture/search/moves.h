/* Starts that differ from a fit in one component or two. */
#ifndef BMX_SEARCH_MOVES_H
#define BMX_SEARCH_MOVES_H

#include "mixture/search/race.h"
#include "mixture/search/starts.h"

/* How hard to look. */
typedef struct {
    const bmx_race_rules *rules; /* the cell's */
    size_t cuts;                 /* tried on each group of rows */
    size_t most;                 /* starts to add */
} bmx_split_effort;

/* Adds starts in which one component has become two, the most promising first. With `pairs`, it is
 * two neighbours that have become two others. Adds the multiply-adds that it takes to `cost`. */
bmx_status bmx_start_by_splitting(bmx_starts *starts, const bmx_model *from, bool pairs,
                                  bmx_split_effort effort, double *cost);

/* Adds up to `most` starts with one component fewer, the most promising first. */
bmx_status bmx_start_by_merging(bmx_starts *starts, const bmx_model *from, size_t most);

/* Adds `count` starts in which the lightest component lies along two random rows instead. */
bmx_status bmx_start_by_reseating(bmx_starts *starts, const bmx_model *from, size_t count);

/* Adds a start with one more component, where the rows that are left to noise lie densest. */
bmx_status bmx_start_in_noise(bmx_starts *starts, const bmx_model *from);

/* The other component that is likeliest at j's mean. `scratch` holds d values. */
size_t bmx_find_partner(const bmx_model *model, size_t j, double *scratch);

/* A bound on the mean log density that merging loses: half the rise in the rows' log determinants
 * (Runnalls, 2007). `one` is a model of one component, and `scratch` holds d values more than
 * bmx_covariance_scratch(). */
double bmx_merging_loss(const bmx_model *model, size_t i, size_t j, bmx_model *one,
                        double *scratch);

/* A move on component j, for ranking. */
typedef struct {
    double promise;
    size_t j, how;
} bmx_move;

/* For qsort(): the most promising first. */
static inline int bmx_compare_moves(const void *first, const void *second)
{
    const bmx_move *a = first, *b = second;
    if (a->promise > b->promise || a->promise < b->promise)
        return a->promise > b->promise ? -1 : 1;
    return a->j < b->j || (a->j == b->j && a->how < b->how) ? -1 : 1;
}

/* Adds a start of k components with factor covariance, each along a subspace in which some of the
 * rows lie. They all have the rows' mean. */
bmx_status bmx_start_by_subspaces(bmx_starts *starts, const bmx_rows *rows,
                                  const bmx_form_entry *form, size_t k);

#endif
