#include "mixture/select/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/sized.h"
#include "mixture/search/draft.h"
#include "mixture/use/totals.h"

typedef struct {
    bmx_candidate candidate;
    const bmx_cell *cell; /* while the table is made */
    double value;         /* of the criterion */
} entry;

struct bmx_selection {
    size_t count;
    entry entries[];
};

typedef struct {
    const bmx_select_options *options;
    const bmx_limits *limits;
    const bmx_rows *rows;
    entry *entries;
} scoring;

static bmx_status copy_model(const bmx_model *from, const bmx_form_entry *form,
                             const char *const *names, bmx_candidate *c)
{
    bmx_model *model = NULL;
    bmx_status status = form == from->form ? bmx_model_copy(from, &model)
                                           : bmx_recast(from, form, from->k, NULL, &model);
    if (status == BMX_OK && !model)
        return bmx_fail(BMX_ERR_NOT_POSITIVE_DEFINITE, "a fitted covariance cannot be factored");
    if (status == BMX_OK)
        status = bmx_sort_components(&model);
    c->model = model;
    if (status != BMX_OK)
        return status;
    memcpy(model->reg, from->reg, from->d * sizeof *model->reg);
    model->has_reg = true;
    return bmx_model_set_names(model, names);
}

/* Finds the collapsed components again, in their new order. */
static bmx_status mark_components(const bmx_limits *limits, const bmx_verdict *verdict,
                                  bmx_candidate *c)
{
    uint8_t *conditions = bmx_alloc_zero(c->n_components, 1);
    if (!conditions)
        return bmx_fail_memory("the selection");
    c->conditions = conditions;
    for (size_t j = 0; j < c->n_components; j++)
        conditions[j] = (c->model->weights[j] * limits->n_rows < 0.5 ? BMX_STARVED : 0) |
                        (verdict->singular ? BMX_REGULARIZED : 0);
    const bmx_status status =
        verdict->count ? bmx_find_collapses(limits, c->model, conditions, &(bmx_verdict){0})
                       : BMX_OK;
    for (size_t j = 0; j < c->n_components; j++)
        conditions[j] &= conditions[j] & BMX_COLLAPSED ? 0xff : BMX_STARVED;
    return status;
}

static bmx_flaw flaw_of(const bmx_cell *cell, size_t n_rows)
{
    const bmx_verdict *verdict = &cell->best.verdict;
    if (!cell->best.model)
        return cell->k > n_rows ? BMX_FLAW_NOT_FITTED : BMX_FLAW_FEW_ROWS;
    return !verdict->count                        ? BMX_FLAW_NONE
           : verdict->cause == BMX_CAUSE_FEW_ROWS ? BMX_FLAW_FEW_ROWS
                                                  : BMX_FLAW_REPEATED_VALUES;
}

static bmx_status score(void *context, size_t index, const bmx_job *job)
{
    const scoring *s = context;
    entry *e = s->entries + index;
    const bmx_cell *cell = e->cell, *fitted = bmx_original(cell);
    const bmx_trial *fit = &fitted->best;
    bmx_candidate *c = &e->candidate;
    const bmx_model shape = {bmx_find_form(cell->form),
                             .k = cell->k,
                             .d = s->rows->n_columns,
                             .has_noise = s->limits->family.noise,
                             .has_df = s->limits->family.df != 0,
                             .fixed_df = s->limits->family.df > 0};
    *c = (bmx_candidate){.n_components = cell->k,
                         .covariance = bmx_public_form(cell->form),
                         .flaw = flaw_of(fitted, job->n_positive),
                         .column = fit->verdict.count ? fit->verdict.column : fitted->column,
                         .n_dropped = fitted->n_dropped,
                         .n_parameters = bmx_model_n_parameters(&shape),
                         .n_iter = fit->course.n_iter,
                         .converged = fit->course.converged,
                         .lower_bound = fit->model ? fit->course.objective : NAN};
    bmx_totals sums = {.likelihood = fit->model ? 0 : NAN};
    bmx_status status = BMX_OK;
    if (fit->model)
        status = copy_model(fit->model, shape.form, s->options->column_names, c);
    if (fit->model && status == BMX_OK)
        status = mark_components(s->limits, &fit->verdict, c);
    if (fit->model && status == BMX_OK)
        status = bmx_add_totals(fit->model, job, s->rows->weights, &sums);
    c->log_likelihood = sums.likelihood;
    c->bic = bmx_bic(&shape, sums.likelihood, job->total_weight);
    c->aic = bmx_aic(&shape, sums.likelihood);
    c->icl = c->bic - 2 * sums.certainty;
    e->value = (double[]){c->bic, c->aic, c->icl}[s->options->criterion];
    return status;
}

/* A fit that leads only by the aliasing in its likelihood has the flaw of repeated values. */
static void mark_aliased(entry *entries, size_t count)
{
    double least = INFINITY, winner = INFINITY;
    for (const entry *e = entries; e < entries + count; e++) {
        const double fair = e->value + 2 * bmx_original(e->cell)->best.verdict.aliasing;
        if (!e->candidate.flaw && fair < least) {
            least = fair;
            winner = e->value;
        }
    }
    for (entry *e = entries; e < entries + count; e++) {
        if (!e->candidate.flaw && e->value < winner) {
            e->candidate.flaw = BMX_FLAW_REPEATED_VALUES;
            e->candidate.column = bmx_original(e->cell)->best.verdict.aliased_column;
        }
    }
}

static int standing(const bmx_candidate *c)
{
    return (c->flaw != BMX_FLAW_NONE) + !c->model + (c->flaw == BMX_FLAW_NOT_FITTED);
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

bmx_status bmx_tabulate(const bmx_search *search, const bmx_select_options *options,
                        const bmx_workers *workers, const bmx_rows *rows, bmx_selection **selection)
{
    const bmx_grid *grid = &search->grid;
    bmx_selection *made = bmx_alloc_zero(1, sizeof *made + grid->n_cells * sizeof(entry));
    if (!made)
        return bmx_fail_memory("the selection");
    for (const bmx_cell *cell = grid->cells; cell < grid->cells + grid->n_cells; cell++)
        if (cell->wanted)
            made->entries[made->count++].cell = cell;
    bmx_status status = bmx_workers_run(
        workers, score, &(scoring){options, search->limits, rows, made->entries}, made->count, 1);
    if (status == BMX_OK) {
        mark_aliased(made->entries, made->count);
        qsort(made->entries, made->count, sizeof(entry), compare_entries);
    }
    if (status == BMX_OK && made->entries->candidate.flaw)
        status = refuse(&made->entries->candidate, options->column_names);
    if (status == BMX_OK)
        *selection = made;
    else
        bmx_selection_free(made);
    return status;
}

void bmx_selection_free(bmx_selection *selection)
{
    for (size_t i = 0; i < bmx_selection_count(selection); i++) {
        bmx_model_free((bmx_model *)selection->entries[i].candidate.model);
        free((void *)selection->entries[i].candidate.conditions);
    }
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
