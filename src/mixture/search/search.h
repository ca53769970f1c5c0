/* The best fit for every k and covariance type. */
#ifndef BMX_SEARCH_SEARCH_H
#define BMX_SEARCH_SEARCH_H

#include "mixture/search/race.h"
#include "mixture/search/workers.h"

typedef struct bmx_cell bmx_cell;
struct bmx_cell {
    size_t k;
    bmx_form covariance;
    bmx_cell *twin;   /* an earlier cell of the same models under another name, or null */
    bmx_trial best;   /* without a model if there is a twin, or rows are too few */
    bmx_trial next;   /* what beat it in the round under way */
    size_t n_dropped; /* starts that collapsed on repeated values */
    size_t column;    /* where the first of them did */
    double lag;       /* of its log-likelihood, behind what would make it the leader */
    bool is_new;      /* its neighbours have yet to start from `best` */
};

typedef struct {
    const bmx_select_options *options;
    bmx_cell *cells; /* by k, then by type */
    size_t n_cells, n_types;
} bmx_grid;

/* Fills the cells' best fits to the rows of `all`. */
bmx_status bmx_search(const bmx_grid *grid, const bmx_columns *columns, const bmx_workers *all);

#endif
