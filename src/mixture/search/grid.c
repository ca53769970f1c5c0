#include "mixture/search/grid.h"

#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"

/* Of equal counts, a wanted one comes first. */
static int compare_cells(const void *first, const void *second)
{
    const bmx_cell *a = first, *b = second;
    return a->k != b->k ? (a->k > b->k) - (a->k < b->k) : b->wanted - a->wanted;
}

/* The first form that gives the same models as this one. */
static bmx_form family_of(const bmx_cell *cell, size_t d)
{
    const bmx_form_entry *form = bmx_find_form(cell->form);
    if (d == 1)
        return cell->k > 1 && form->code[0] == 'E' ? BMX_TIED : BMX_FULL;
    if (cell->k == 1 && !bmx_n_factors(form))
        return bmx_is_matrix(form->layout) ? BMX_FULL : form->layout;
    return cell->form;
}

static bmx_status add_row(bmx_grid *grid, bmx_cell count, unsigned forms, size_t n_factors,
                          size_t d)
{
    bmx_cell *row = grid->cells + grid->n_cells;
    for (bmx_form form = 0; form <= BMX_FACTOR; form++) {
        if (!(forms >> form & 1))
            continue;
        count.form = form;
        if (form == BMX_FACTOR)
            BMX_TRY(bmx_join_factors(&count.form, n_factors, d));
        const bmx_status status = count.wanted ? bmx_check_shape(count.form, count.k, d) : BMX_OK;
        if (status != BMX_OK)
            return status;
        bmx_cell *cell = grid->cells + grid->n_cells++;
        *cell = count;
        for (bmx_cell *other = cell; other-- > row;)
            if (family_of(other, d) == family_of(cell, d))
                cell->twin = other;
    }
    return BMX_OK;
}

bmx_status bmx_grid_lay_out(bmx_grid *grid, const size_t *counts, size_t n_counts, unsigned forms,
                            size_t n_factors, size_t d)
{
    const size_t most = 3 * n_counts;
    grid->n_forms = (size_t)__builtin_popcount(forms);
    grid->cells = bmx_alloc(most * grid->n_forms, sizeof *grid->cells);
    bmx_cell *rows = bmx_alloc(most, sizeof *rows);
    bmx_status status = grid->cells && rows ? BMX_OK : bmx_fail_memory("the search");
    size_t n = 0;
    for (size_t i = 0; status == BMX_OK && i < n_counts; i++) {
        rows[n++] = (bmx_cell){.k = counts[i], .wanted = true};
        if (counts[i] > 1)
            rows[n++] = (bmx_cell){.k = bmx_add(counts[i], 1)};
        if (counts[i] > 2) /* with one fewer than two, a split is just a fresh start */
            rows[n++] = (bmx_cell){.k = counts[i] - 1};
    }
    if (status == BMX_OK)
        qsort(rows, n, sizeof *rows, compare_cells);
    for (size_t i = 0; status == BMX_OK && i < n; i++)
        if (i == 0 || rows[i].k != rows[i - 1].k)
            status = add_row(grid, rows[i], forms, n_factors, d);
    free(rows);
    return status;
}

void bmx_grid_free(bmx_grid *grid)
{
    for (size_t i = 0; i < grid->n_cells; i++) {
        const bmx_cell *cell = grid->cells + i;
        for (size_t r = 0; cell->rivals && r < BMX_RIVALS; r++)
            bmx_model_free(cell->rivals[r].model);
        free(cell->rivals);
        bmx_model_free(cell->best.model);
    }
    free(grid->cells);
}

const bmx_cell *bmx_neighbour(const bmx_grid *grid, const bmx_cell *cell, int step)
{
    const size_t at = (size_t)(cell - grid->cells) + (size_t)step * grid->n_forms;
    const bool exists = at < grid->n_cells && grid->cells[at].k == cell->k + (size_t)step;
    return exists ? bmx_original(grid->cells + at) : NULL;
}

void bmx_offer_rival(const bmx_cell *cell, bmx_trial trial, double margin)
{
    for (size_t i = 0; cell->rivals && trial.model && i < BMX_RIVALS; i++) {
        const bmx_trial held = cell->rivals[i];
        if (!held.model || trial.score > held.score) {
            cell->rivals[i] = trial;
            trial = held;
        }
        if (trial.model && trial.score > cell->rivals[i].score - margin)
            break;
    }
    bmx_model_free(trial.model);
}
