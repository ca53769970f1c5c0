/* The fits that a search makes: a cell for each k and form. */
#ifndef BMX_SEARCH_GRID_H
#define BMX_SEARCH_GRID_H

#include "mixture/search/trial.h"

enum { BMX_RIVALS = 4 };

typedef struct bmx_cell bmx_cell;
struct bmx_cell {
    size_t k;
    bmx_form form;
    bool wanted;       /* otherwise it is only there to give starts to its neighbours */
    bool skipped;      /* it is not fitted */
    bool follows;      /* it is far from winning, and lives mostly on other forms' fits */
    bmx_cell *twin;    /* an earlier cell of the same models under another name, or null */
    bmx_trial best;    /* without a model if it is skipped or has a twin */
    bmx_trial next;    /* what beat it in the round under way */
    bmx_trial *rivals; /* null, or [BMX_RIVALS] the next best that differ, in order */
    size_t n_dropped;  /* starts that collapsed on repeated values */
    size_t column;     /* where the first of them did */
    double cost;       /* of a pass over the sample, in multiply-adds */
    size_t n_passes;   /* spent on it */
    double rise;       /* of its score in the latest round; its neighbours start from it if not 0 */
};

typedef struct {
    bmx_cell *cells; /* by k, then by form */
    size_t n_cells, n_forms;
} bmx_grid;

/* Makes a wanted cell for each of the counts, which may repeat, and each form whose bit is set. It
 * adds cells for one component more and one fewer. `grid` arrives
 * zeroed; free it whatever this returns. */
bmx_status bmx_grid_lay_out(bmx_grid *grid, const size_t *counts, size_t n_counts, unsigned forms,
                            size_t n_factors, size_t d);

void bmx_grid_free(bmx_grid *grid);

/* Keeps the trial among the cell's rivals if it belongs there, and frees whichever model is left
 * over. Trials whose scores are within `margin` count as one. */
void bmx_offer_rival(const bmx_cell *cell, bmx_trial trial, double margin);

/* The cell that holds this one's fit. */
static inline const bmx_cell *bmx_original(const bmx_cell *cell)
{
    return cell->twin ? cell->twin : cell;
}

/* The cell of the same form with k + step components, for a step of 1 or -1; or null. */
const bmx_cell *bmx_neighbour(const bmx_grid *grid, const bmx_cell *cell, int step);

#endif
