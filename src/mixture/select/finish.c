#include "mixture/select/finish.h"

#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"

/* The sample can rank two optima wrongly, or miss a small cluster, so this many likely winners get
 * one more round on all the rows. So does any fit that they make collapse. */
enum { FINAL_LEADERS = 2 };

/* A fit whose pass takes fewer multiply-adds than this goes on to `tol`, if it is the winner. */
static const double CHEAP = 2e6;

typedef struct {
    const bmx_search *search;
    const bmx_select_options *options;
    double *lags; /* of the cells that are due */
} finisher;

static bool is_sound(const bmx_cell *cell)
{
    return cell->wanted && cell->best.model && !cell->best.verdict.count;
}

/* Its score, less the criterion's price for its parameters. */
static double merit_of(const finisher *f, const bmx_cell *cell)
{
    const double price = f->options->criterion == BMX_AIC ? 1 : log(f->search->limits->n_rows) / 2;
    return cell->best.score - price * (double)bmx_model_n_parameters(cell->best.model);
}

static size_t count_ahead(const finisher *f, const bmx_cell *cell, double *lag)
{
    const bmx_grid *grid = &f->search->grid;
    size_t ahead = 0;
    *lag = 0;
    for (const bmx_cell *c = grid->cells; c < grid->cells + grid->n_cells; c++) {
        const double lead = is_sound(c) ? merit_of(f, c) - merit_of(f, cell) : 0;
        ahead += lead > 0;
        *lag = fmax(*lag, lead);
    }
    return ahead;
}

/* Carries a fit from the sample over to all the rows. */
static bmx_status carry_over(void *context, size_t index, const bmx_job *job)
{
    const finisher *f = context;
    bmx_cell *cell = f->search->due[index];
    bmx_race_rules rules = bmx_search_rules(f->search, cell, job);
    rules.track.stopping.remaining = fmax(rules.track.stopping.remaining, f->lags[index] / 50);
    cell->best = bmx_trial_from(cell->best.model);
    return bmx_finish(&rules, NULL, &cell->best);
}

/* A fit stops once what is to come is negligible, or a small part of how far it is behind. */
static bmx_status polish(void *context, size_t index, const bmx_job *job)
{
    const finisher *f = context;
    const bmx_search *s = f->search;
    bmx_cell *cell = s->due[index];
    bmx_race_rules rules = bmx_search_rules(s, cell, job);
    bmx_stopping *stopping = &rules.track.stopping;
    const bool cheap = cell->cost / (double)s->sample.rows.n_rows * (double)s->n_rows < CHEAP;
    const double negligible =
        bmx_negligible_nats(bmx_model_n_parameters(cell->best.model), s->n_rows);
    stopping->tol = f->options->tol;
    stopping->remaining = stopping->tol == 0 ? 0
                          : cheap            ? fmax(1e-6, f->lags[index] / 1000)
                                             : fmax(negligible / 10, f->lags[index] / 100);
    cell->best.course.change = INFINITY; /* so that it takes a step on these very rows */
    while (!cell->best.verdict.count) {
        const size_t before = cell->best.course.n_iter;
        const bmx_status status = bmx_advance(&rules.track, 30, &cell->best);
        if (status != BMX_OK || cell->best.course.n_iter < before + 30)
            return status == BMX_OK ? bmx_settle_doubt(&rules.track, &cell->best) : status;
    }
    return BMX_OK;
}

/* Lists the fitted cells, or with `leaders`, those that are due a last round. */
static size_t list_due(const finisher *f, bool leaders)
{
    const bmx_search *s = f->search;
    size_t count = 0;
    for (size_t i = s->grid.n_cells; i-- > 0;) {
        bmx_cell *cell = s->grid.cells + i;
        cell->rise = cell->wanted && cell->best.model ? INFINITY : 0;
        if (cell->rise == 0)
            continue;
        const size_t ahead = count_ahead(f, cell, f->lags + count);
        if (!leaders || (cell->k > 1 && (ahead < FINAL_LEADERS ||
                                         (cell->best.verdict.count && f->lags[count] == 0))))
            s->due[count++] = cell;
    }
    return count;
}

bmx_status bmx_finish_cells(bmx_search *s, const bmx_select_options *options,
                            const bmx_workers *all)
{
    finisher f = {s, options, bmx_alloc(s->grid.n_cells, sizeof(double))};
    const double done = all->watch->done, left = 0.98 - done;
    bmx_status status = f.lags ? BMX_OK : bmx_fail_memory("the selection");
    const bool sampled = s->sample.rows.n_rows < s->n_rows;
    if (status == BMX_OK && sampled) {
        status = bmx_workers_run(all, carry_over, &f, list_due(&f, false), done + 0.5 * left);
        if (status == BMX_OK)
            status = bmx_search_round(s, all, list_due(&f, true), done + 0.8 * left);
    }
    if (status == BMX_OK)
        status = bmx_workers_run(all, polish, &f, list_due(&f, false), done + left);
    free(f.lags);
    return status;
}
