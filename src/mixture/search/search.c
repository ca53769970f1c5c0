/* The search goes in rounds. In the first, every cell races fresh starts. In each later one, it
 * races starts made from those of its neighbours that improved in the round before: the next k
 * down, the next k up, and the other types. A round reads only what the last one left, so its cells
 * run side by side, and the result does not depend on their order. */
#include "mixture/search/search.h"

#include <math.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/threads.h"
#include "mixture/search/starts.h"

enum {
    SMALLEST_SAMPLE = 2048,
    LARGEST_SAMPLE = 8192,
    MAX_ROUNDS = 12,
    OPEN_ROUNDS = 5, /* after these, only the leaders go on */
    LEADERS = 6,
    FINAL_LEADERS = 2,
    FRESH_STARTS = 6,
    GRID_STARTS = 96,
    STARTS_FROM_NEIGHBOUR = 10,
};

/* A table that takes fewer multiply-adds than this for each component gets twice the starts. */
static const double CHEAP = 6e4;

/* On all the rows, fits first go to this many times the tolerance, to see which need more. */
static const double FIRST_SLACK = 100;

/* Two fits whose log-likelihoods differ by less than this are taken for the same one. */
static const double SAME_FIT = 0.02;

/* A sample's optimum is not the whole's, so there is no point in finding it closely. */
static const double SAMPLE_TOL = 2e-5;

typedef struct {
    const bmx_grid *grid;
    const bmx_sample_rows *sample;
    bmx_race_rules rules; /* without a job */
    size_t effort, round;
    bmx_cell **due; /* the cells of this round, the dearest first */
} search;

static bmx_race_rules rules_for(const search *s, const bmx_job *job)
{
    bmx_race_rules rules = s->rules;
    rules.job = job;
    return rules;
}

static bool has_news(const bmx_cell *cell)
{
    return cell->is_new && !cell->best.flaw;
}

static const bmx_cell *original(const bmx_cell *cell)
{
    return cell->twin ? cell->twin : cell;
}

static bmx_status start_from_neighbours(const search *s, const bmx_cell *cell, bmx_starts *starts)
{
    const size_t at = (size_t)(cell - s->grid->cells), width = s->grid->n_types;
    const size_t most = STARTS_FROM_NEIGHBOUR * s->effort;
    bmx_status status = BMX_OK;
    if (at >= width && has_news(original(cell - width)))
        status = bmx_start_from(starts, original(cell - width)->best.model, most);
    if (status == BMX_OK && at + width < s->grid->n_cells && has_news(cell + width))
        status = bmx_start_from(starts, cell[width].best.model, most);
    for (const bmx_cell *other = cell - at % width; other < cell - at % width + width; other++)
        if (status == BMX_OK && other != cell && has_news(other))
            status = bmx_start_from(starts, other->best.model, 1);
    return status;
}

/* In a small grid, fresh starts make up for the neighbours that a cell lacks. */
static size_t count_fresh(const search *s, const bmx_cell *cell)
{
    const size_t each =
        bmx_min(bmx_max(FRESH_STARTS, GRID_STARTS / s->grid->n_cells), 4 * FRESH_STARTS);
    return cell->k == 1 ? 1 : bmx_mul(each * s->effort, s->grid->options->restarts);
}

static bmx_status search_cell(void *context, size_t index, const bmx_job *job)
{
    const search *s = context;
    const bmx_select_options *options = s->grid->options;
    bmx_cell *cell = s->due[index];
    const uint64_t stream = (uint64_t)s->round << 32 | cell->k << 2 | cell->covariance;
    bmx_starts starts = {bmx_find_form(cell->covariance), cell->k, s->sample, job->compute,
                         .random = bmx_random_stream(options->seed, stream)};
    starts.compute.device = NULL;
    starts.compute.queue = NULL;
    const size_t fresh = count_fresh(s, cell);
    bmx_status status = s->round == 0 ? bmx_start_afresh(&starts, options->start, fresh)
                                      : start_from_neighbours(s, cell, &starts);
    const bmx_race_rules rules = rules_for(s, job);
    cell->next = cell->best;
    if (status == BMX_OK)
        status = bmx_race(&rules, starts.trials, starts.count, &cell->next);
    for (size_t i = 0; i < starts.count; i++) {
        if (starts.trials[i].flaw == BMX_FLAW_REPEATED_VALUES && cell->n_dropped++ == 0)
            cell->column = starts.trials[i].column;
        if (starts.trials[i].model == cell->best.model)
            starts.trials[i].model = NULL; /* other cells may still be reading it */
    }
    bmx_starts_free(&starts);
    return status;
}

/* Carries a fit from the sample over to all the rows. */
static bmx_status carry_over(void *context, size_t index, const bmx_job *job)
{
    const search *s = context;
    bmx_race_rules rules = rules_for(s, job);
    rules.tol *= FIRST_SLACK;
    bmx_trial *best = &s->due[index]->best;
    *best = bmx_trial_from(best->model);
    return best->model ? bmx_finish(&rules, NULL, best) : BMX_OK;
}

static double bic_of(const search *s, const bmx_cell *cell)
{
    const double n = s->rules.limits->n_rows;
    return cell->best.model && !cell->best.flaw
               ? bmx_bic(cell->best.model, n * cell->best.course.objective, n)
               : INFINITY;
}

/* By how much its log-likelihood would have to rise for it to lead by BIC or, if asked for, AIC. */
static double lag_of(const search *s, const bmx_cell *cell)
{
    const double n = s->rules.limits->n_rows;
    const double price = s->grid->options->criterion == BMX_AIC ? 1 : log(n) / 2;
    const double own = (double)bmx_model_n_parameters(cell->best.model);
    double lag = 0;
    for (const bmx_cell *c = s->grid->cells; c < s->grid->cells + s->grid->n_cells; c++)
        if (c->best.model && !c->best.flaw)
            lag = fmax(lag, n * (c->best.course.objective - cell->best.course.objective) +
                                price * (own - (double)bmx_model_n_parameters(c->best.model)));
    return lag;
}

/* A fit that is behind may stop once it would need a thousand iterations to catch up. */
static bmx_status polish(void *context, size_t index, const bmx_job *job)
{
    const search *s = context;
    bmx_cell *cell = s->due[index];
    bmx_race_rules rules = rules_for(s, job);
    rules.tol = fmax(rules.tol, cell->lag / 1000 / rules.limits->n_rows);
    if (!cell->best.model || cell->best.flaw || rules.tol >= FIRST_SLACK * s->rules.tol)
        return BMX_OK;
    cell->best.course.converged = false;
    cell->best.course.change = INFINITY;
    return bmx_finish(&rules, NULL, &cell->best);
}

/* Whether fewer than `places` cells have a lower BIC. One that has collapsed may yet do well. */
static bool is_leading(const search *s, const bmx_cell *cell, size_t places)
{
    size_t ahead = 0;
    for (size_t i = 0; i < s->grid->n_cells && ahead < places; i++)
        ahead += bic_of(s, s->grid->cells + i) < bic_of(s, cell);
    return ahead < places;
}

static size_t list_due(const search *s, size_t places, size_t least_k)
{
    size_t count = 0;
    for (size_t i = s->grid->n_cells; i-- > 0;) {
        bmx_cell *cell = s->grid->cells + i;
        if (!cell->twin && cell->k >= least_k && cell->k <= s->sample->rows.n_rows &&
            (places == SIZE_MAX || cell->best.flaw || is_leading(s, cell, places)))
            s->due[count++] = cell;
    }
    return count;
}

/* `news` says whether any cell has improved. */
static bmx_status run_round(search *s, const bmx_workers *workers, size_t places, double until,
                            bool *news)
{
    const size_t count = list_due(s, places, s->round ? 2 : 1);
    const bmx_status status = bmx_workers_run(workers, search_cell, s, count, until);
    *news = false;
    for (bmx_cell *cell = s->grid->cells; cell < s->grid->cells + s->grid->n_cells; cell++) {
        cell->is_new = cell->next.model && cell->next.model != cell->best.model;
        if (cell->is_new) {
            bmx_model_free(cell->best.model);
            cell->best = cell->next;
        }
        cell->next.model = NULL;
        *news |= has_news(cell);
    }
    s->round++;
    return status;
}

static bmx_status explore(search *s, const bmx_workers *workers, double until)
{
    bmx_status status = BMX_OK;
    bool news = true;
    while (status == BMX_OK && news && s->round < MAX_ROUNDS) {
        const size_t places = s->round < OPEN_ROUNDS ? SIZE_MAX : LEADERS * s->effort;
        status = run_round(s, workers, places, (2 * workers->watch->done + until) / 3, &news);
    }
    return status;
}

/* The sample can rank two optima wrongly, or miss a small cluster, so the likely winners get one
 * more round on all the rows. So does any fit that they make collapse. */
static bmx_status conclude(search *s, const bmx_workers *all)
{
    s->rules.tol = s->grid->options->tol;
    s->rules.margin = SAME_FIT / s->rules.limits->n_rows;
    const double done = all->watch->done;
    const size_t count = list_due(s, SIZE_MAX, 1);
    bmx_status status = bmx_workers_run(all, carry_over, s, count, done + 0.5 * (1 - done));
    for (bmx_cell *cell = s->grid->cells; cell < s->grid->cells + s->grid->n_cells; cell++) {
        cell->is_new = cell->best.model;
        cell->lag = cell->best.model ? lag_of(s, cell) : 0;
    }
    if (status == BMX_OK)
        status = bmx_workers_run(all, polish, s, count, done + 0.7 * (1 - done));
    bool news;
    return status == BMX_OK ? run_round(s, all, FINAL_LEADERS, 0.98, &news) : status;
}

/* Enough rows for the largest model's covariances, and a fraction of a table that is not huge. */
static size_t sample_size(const bmx_grid *grid, const bmx_job *job)
{
    const size_t k = grid->cells[grid->n_cells - 1].k, n = job->n_positive;
    const bool full = bmx_layouts_of(grid->options->covariances) & 1U << BMX_FULL;
    const size_t needed = 8 * (full ? k * (job->rows.n_columns + 1) : 8 * k);
    const size_t size = bmx_max(bmx_max(SMALLEST_SAMPLE, needed), bmx_min(n / 8, LARGEST_SAMPLE));
    return size > n / 2 ? n : size;
}

static bmx_status search_sample(search *s, const bmx_workers *all)
{
    const bmx_job *job = bmx_first_job(all);
    const bmx_rows *rows = &s->sample->rows;
    const double d = (double)rows->n_columns,
                 cost = (double)rows->n_rows * (d * d / 2 + 4 * d + 30);
    const bool whole = rows->n_rows == job->n_positive;
    s->effort = cost < CHEAP ? 2 : 1;
    s->rules.tol = whole ? s->grid->options->tol : fmax(s->grid->options->tol, SAMPLE_TOL);
    s->rules.margin = (whole ? SAME_FIT : 1) / (double)rows->n_rows;

    const bmx_compute cpu = {.size = sizeof cpu, .n_threads = all->watch->compute.n_threads};
    bmx_workers workers;
    bmx_status status = bmx_workers_open(
        &workers, rows, &cpu, bmx_thread_count(&cpu, s->grid->n_cells, 1e3 * cost), all->watch);
    if (status == BMX_OK)
        status = explore(s, &workers,
                         fmax(0.05, 0.9 * sqrt((double)rows->n_rows / (double)job->n_positive)));
    bmx_workers_close(&workers);
    return status;
}

bmx_status bmx_search(const bmx_grid *grid, const bmx_columns *columns, const bmx_workers *all)
{
    const bmx_job *first = bmx_first_job(all);
    bmx_sample_rows sample = {0};
    bmx_limits limits = {0};
    search s = {grid,
                &sample,
                {.limits = &limits, .max_iter = grid->options->max_iter},
                .due = bmx_alloc(grid->n_cells, sizeof(bmx_cell *))};
    bmx_status status = s.due ? bmx_take_sample(first, columns, sample_size(grid, first),
                                                grid->options->seed, &sample)
                              : bmx_fail_memory("the selection");
    if (status == BMX_OK)
        status = bmx_find_limits(first, columns, &sample, grid->options, &limits);
    if (status == BMX_OK)
        status = search_sample(&s, all);
    if (status == BMX_OK && sample.rows.n_rows < first->n_positive)
        status = conclude(&s, all);
    bmx_limits_free(&limits);
    free(sample.memory);
    free(s.due);
    return status;
}
