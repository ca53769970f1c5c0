#include "mixture/select/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/sized.h"
#include "core/threads.h"
#include "mixture/rows/blocks/source.h"
#include "mixture/search/draft.h"

enum { BLOCK_VALUES = 1 << 20 };

typedef struct {
    bmx_candidate candidate;
    double value; /* of the criterion */
} entry;

struct bmx_selection {
    size_t count;
    entry entries[];
};

typedef struct {
    const bmx_grid *grid;
    const bmx_rows *rows;
    entry *entries;
} scoring;

typedef struct {
    double likelihood; /* the sum of weight * log density */
    double certainty;  /* the sum of weight * log(the largest responsibility) */
} totals;

/* Adds the totals of rows on the host. `results` has room for two doubles a row. */
static bmx_status add_totals(const bmx_model *model, const bmx_rows *rows,
                             const bmx_compute *compute, double *results, totals *sums)
{
    const bmx_outputs outputs = {.size = sizeof outputs,
                                 .log_density = results,
                                 .n_top = 1,
                                 .top_log_joint = results + rows->n_rows};
    const bmx_status status = bmx_evaluate(model, rows, compute, &outputs);
    for (size_t i = 0; status == BMX_OK && i < rows->n_rows; i++) {
        const double weight = bmx_row_weight(rows, i);
        if (weight > 0) {
            sums->likelihood += weight * results[i];
            sums->certainty += weight * fmin(results[rows->n_rows + i] - results[i], 0);
        }
    }
    return status;
}

/* In float64 whatever the rows' type, since the criteria of two fits can be close. */
static bmx_status find_totals(const bmx_model *model, const bmx_job *job, const double *weights,
                              totals *sums)
{
    const size_t n = job->rows.n_rows, d = model->d;
    const size_t most = bmx_min(n, bmx_ceil_div(BLOCK_VALUES, d + 3));
    size_t *indices = bmx_alloc(most, sizeof *indices);
    double *values = bmx_alloc(most * (d + 2), sizeof *values);
    bmx_status status = indices && values ? BMX_OK : bmx_fail_memory("the criteria");
    for (size_t at = 0; status == BMX_OK && at < n; at += most) {
        const bmx_rows block = {.size = sizeof block,
                                .data = values,
                                .n_rows = bmx_min(most, n - at),
                                .n_columns = d,
                                .weights = weights ? weights + at : NULL,
                                .missing = job->rows.missing};
        for (size_t i = 0; i < block.n_rows; i++)
            indices[i] = at + i;
        status = bmx_job_fetch(job, indices, block.n_rows, values);
        if (status == BMX_OK)
            status = bmx_report(&job->compute, &(bmx_progress){0});
        if (status == BMX_OK)
            status = add_totals(model, &block, &job->compute, values + most * d, sums);
    }
    free(indices);
    free(values);
    return status;
}

static bmx_status find_source_totals(const bmx_model *model, const bmx_job *whole, totals *sums)
{
    const bmx_source *source = whole->rows.source;
    bmx_status status = BMX_OK;
    for (size_t b = 0; status == BMX_OK && b < source->n_blocks; b++) {
        bmx_rows block = {.size = sizeof block};
        bmx_job job = {0};
        status = bmx_source_read(source, b, &block);
        if (status != BMX_OK || block.n_rows == 0)
            continue;
        block.missing = whole->rows.missing;
        status = bmx_job_init(&job, &block, &whole->compute, model->d);
        if (status == BMX_OK)
            status = bmx_job_open(&job, false);
        if (status == BMX_OK)
            status = find_totals(model, &job, block.weights, sums);
        bmx_job_close(&job);
    }
    return status;
}

static int compare_parts(const void *first, const void *second)
{
    const bmx_draft_part *a = first, *b = second;
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

/* Heaviest first, so that an optimum looks the same whichever start found it. */
static bmx_status sort_components(const bmx_model *from, bmx_form form, bmx_model **model)
{
    bmx_draft draft;
    bmx_draft_part *parts = bmx_alloc(from->k, sizeof *parts);
    bmx_status status = parts ? bmx_draft_begin(&draft, bmx_find_form(form), from->k, from->d)
                              : bmx_fail_memory("the model");
    if (status == BMX_OK) {
        for (size_t j = 0; j < from->k; j++)
            parts[j] = (bmx_draft_part){from, j, from->weights[j], 1, NULL};
        qsort(parts, from->k, sizeof *parts, compare_parts);
        for (size_t j = 0; j < from->k; j++)
            bmx_draft_add(&draft, parts[j]);
        status = bmx_draft_finish(&draft, model);
    }
    free(parts);
    return status;
}

static bmx_status copy_model(const bmx_model *from, const char *const *names, bmx_candidate *c)
{
    bmx_model *model = NULL;
    const bmx_status status = sort_components(from, c->covariance, &model);
    if (status != BMX_OK)
        return status;
    if (!model)
        return bmx_fail(BMX_ERR_NOT_POSITIVE_DEFINITE, "a fitted covariance cannot be factored");
    memcpy(model->reg, from->reg, from->d * sizeof *model->reg);
    model->has_reg = true;
    c->model = model;
    return bmx_model_set_names(model, names);
}

static bmx_status score(void *context, size_t index, const bmx_job *job)
{
    const scoring *s = context;
    const bmx_cell *cell = s->grid->cells + index;
    const bmx_cell *fitted = cell->twin ? cell->twin : cell;
    const bmx_trial *fit = &fitted->best;
    bmx_candidate *c = &s->entries[index].candidate;
    const bmx_model shape = {bmx_find_form(cell->covariance), .k = cell->k,
                             .d = s->rows->n_columns};
    *c = (bmx_candidate){.n_components = cell->k,
                         .covariance = cell->covariance,
                         .flaw = fit->model ? fit->flaw : BMX_FLAW_NOT_FITTED,
                         .column =
                             fit->flaw == BMX_FLAW_REPEATED_VALUES ? fit->column : fitted->column,
                         .n_dropped = fitted->n_dropped,
                         .n_parameters = bmx_model_n_parameters(&shape),
                         .n_iter = fit->course.n_iter,
                         .converged = fit->course.converged,
                         .lower_bound = fit->model ? fit->course.objective : NAN};
    totals sums = {fit->model ? 0 : NAN, 0};
    bmx_status status = BMX_OK;
    if (fit->model)
        status = copy_model(fit->model, s->grid->options->column_names, c);
    if (fit->model && status == BMX_OK)
        status = s->rows->source ? find_source_totals(fit->model, job, &sums)
                                 : find_totals(fit->model, job, s->rows->weights, &sums);
    c->log_likelihood = sums.likelihood;
    c->bic = bmx_bic(&shape, sums.likelihood, job->total_weight);
    c->aic = bmx_aic(&shape, sums.likelihood);
    c->icl = c->bic - 2 * sums.certainty;
    s->entries[index].value = (double[]){c->bic, c->aic, c->icl}[s->grid->options->criterion];
    return status;
}

static int standing(const bmx_candidate *c)
{
    return (c->flaw != BMX_FLAW_NONE) + (c->flaw == BMX_FLAW_NOT_FITTED);
}

static int compare_entries(const void *first, const void *second)
{
    const entry *x = first, *y = second;
    const bmx_candidate *a = &x->candidate, *b = &y->candidate;
    if (standing(a) != standing(b))
        return standing(a) - standing(b);
    if (x->value < y->value || x->value > y->value)
        return x->value < y->value ? -1 : 1;
    if (a->n_components != b->n_components)
        return a->n_components < b->n_components ? -1 : 1;
    return (int)a->covariance - (int)b->covariance;
}

static bmx_status refuse(const bmx_candidate *best, const char *const *names)
{
    static const char advice[] = "try fewer components, or another covariance type";
    if (best->flaw != BMX_FLAW_REPEATED_VALUES)
        return bmx_fail(BMX_ERR_DATA, "every fit has a component with too few rows; %s", advice);
    if (names)
        return bmx_fail(BMX_ERR_DATA,
                        "every fit collapsed, the best on repeated values of column \"%s\"; %s",
                        names[best->column], advice);
    return bmx_fail(BMX_ERR_DATA,
                    "every fit collapsed, the best on repeated values of column %zu; %s",
                    best->column, advice);
}

bmx_status bmx_tabulate(const bmx_grid *grid, const bmx_workers *workers, const bmx_rows *rows,
                        bmx_selection **selection)
{
    bmx_selection *made = bmx_alloc_zero(1, sizeof *made + grid->n_cells * sizeof(entry));
    if (!made)
        return bmx_fail_memory("the selection");
    made->count = grid->n_cells;
    bmx_status status =
        bmx_workers_run(workers, score, &(scoring){grid, rows, made->entries}, made->count, 1);
    if (status == BMX_OK)
        qsort(made->entries, made->count, sizeof(entry), compare_entries);
    if (status == BMX_OK && made->entries->candidate.flaw)
        status = refuse(&made->entries->candidate, grid->options->column_names);
    if (status == BMX_OK)
        *selection = made;
    else
        bmx_selection_free(made);
    return status;
}

void bmx_selection_free(bmx_selection *selection)
{
    for (size_t i = 0; i < bmx_selection_count(selection); i++)
        bmx_model_free((bmx_model *)selection->entries[i].candidate.model);
    free(selection);
}

size_t bmx_selection_count(const bmx_selection *selection)
{
    return selection ? selection->count : 0;
}

bmx_status bmx_selection_candidate(const bmx_selection *selection, size_t rank,
                                   bmx_candidate *candidate)
{
    if (!candidate || rank >= bmx_selection_count(selection))
        return bmx_fail(BMX_ERR_ARGUMENT, "candidate is null, or there is none of rank %zu", rank);
    return bmx_export(candidate, &selection->entries[rank].candidate, sizeof *candidate,
                      "bmx_candidate");
}
