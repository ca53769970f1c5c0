#include "mixture/search/single.h"

#include "core/error.h"
#include "core/memory.h"
#include "mixture/search/draft.h"

/* A sample's noise can rank two optima wrongly, so the best few meet again on this many times the
 * rows. */
enum { RERUN_GROWTH = 4, RERUN_STEPS = 4 };

enum { SETTLING_LAP = 30 };

static const double CHEAP_SAMPLE = 5e6; /* multiply-adds in a pass */

/* Two fits' log densities are taken to differ by up to about this deviation from row to row. */
static const double ROW_DEVIATION = 0.7;

/* Fills `trials` with the rivals that the sample cannot tell from the best, and then with that. */
static size_t take_contenders(const bmx_search *s, bmx_cell *cell, bmx_trial *trials)
{
    const double noise = ROW_DEVIATION * s->limits->n_rows / sqrt((double)s->sample.rows.n_rows);
    size_t count = 0;
    for (bmx_trial *rival = cell->rivals; rival < cell->rivals + BMX_RIVALS; rival++) {
        const double lag = cell->best.score - rival->score;
        if (rival->model && lag > noise / 20 && lag < 4 * noise) {
            trials[count++] = bmx_trial_from(rival->model);
            rival->model = NULL;
        }
    }
    if (count) {
        trials[count++] = bmx_trial_from(cell->best.model);
        cell->best = bmx_trial_from(NULL);
    }
    return count;
}

static bmx_status race_on(const bmx_search *s, bmx_cell *cell, const bmx_job *job,
                          bmx_trial *trials, size_t count, double *n_rows)
{
    bmx_race_rules rules = bmx_search_rules(s, cell, job);
    rules.track.stopping.max_iter = bmx_min(rules.track.stopping.max_iter, RERUN_STEPS);
    rules.scrutiny = 0;
    rules.heat = 2;
    const bmx_status status = bmx_race(&rules, trials, count, &cell->best);
    *n_rows += (double)rules.track.n_passes * (double)job->n_positive;
    return status;
}

/* Adds the rows that it passes over to `n_rows`. */
static bmx_status race_again(const bmx_search *s, bmx_cell *cell, const bmx_job *all,
                             bmx_trial *trials, size_t count, double *n_rows)
{
    const size_t larger = RERUN_GROWTH * s->sample.rows.n_rows;
    if (larger > s->n_rows / 2)
        return race_on(s, cell, all, trials, count, n_rows);
    BMX_SCOPED(bmx_search_sample_free) bmx_search_sample sample = {0};
    BMX_SCOPED(bmx_job_close) bmx_job job = {0};
    BMX_TRY(bmx_take_sample(all, s->limits, larger, s->plan.seed + 1, &sample));
    const bmx_compute compute = bmx_compute_for_copy(all);
    BMX_TRY(bmx_job_init(&job, &sample.rows, &compute, 0));
    BMX_TRY(bmx_job_open(&job, true));
    return race_on(s, cell, &job, trials, count, n_rows);
}

static bmx_status rerun(const bmx_search *s, bmx_cell *cell, const bmx_job *all, double *n_rows)
{
    bmx_trial trials[BMX_RIVALS + 1];
    const size_t count = take_contenders(s, cell, trials);
    const bmx_status status = count ? race_again(s, cell, all, trials, count, n_rows) : BMX_OK;
    for (size_t i = 0; i < count; i++)
        bmx_model_free(trials[i].model);
    return status;
}

/* Takes a fit to the end on all the rows, unless more of it collapses. */
static bmx_status settle(bmx_race_rules *rules, bmx_trial *trial)
{
    const size_t collapsed = trial->verdict.count;
    *trial = bmx_trial_from(trial->model);
    do
        BMX_TRY(bmx_advance(&rules->track, SETTLING_LAP, trial));
    while (trial->verdict.count <= collapsed && !bmx_trial_has_ended(&rules->track, trial));
    return BMX_OK;
}

/* With more components than clusters, EM can crawl a long way from a sound fit into a collapse. So
 * a small table's winner is taken to its end here, while its rivals can still step in. */
static bmx_status confirm(const bmx_search *s, bmx_cell *cell, const bmx_job *all, double *n_rows)
{
    bmx_race_rules rules = bmx_search_rules(s, cell, all);
    const size_t collapsed = cell->best.verdict.count;
    const double left =
        ((double)s->plan.max_passes * bmx_rows_in_pass(s) - *n_rows) / (double)s->n_rows;
    if (left < 1)
        return BMX_OK;
    rules.track.stopping.remaining = rules.scrutiny;
    rules.track.stopping.max_iter = (size_t)fmin((double)s->plan.max_iter, left);
    BMX_TRY(settle(&rules, &cell->best));
    for (bmx_trial *rival = cell->rivals; rival < cell->rivals + BMX_RIVALS && rival->model;
         rival++) {
        if (cell->best.verdict.count <= collapsed || (double)rules.track.n_passes >= left)
            break;
        BMX_TRY(settle(&rules, rival));
        if (rival->score > cell->best.score) {
            const bmx_trial loser = cell->best;
            cell->best = *rival;
            *rival = loser;
        }
    }
    *n_rows += (double)rules.track.n_passes * (double)s->n_rows;
    return BMX_OK;
}

/* Close the search whatever this returns. Adds the rows that it passes over to `n_rows`. */
static bmx_status search(bmx_search *s, const bmx_search_plan *plan, const bmx_job *job,
                         const bmx_limits *limits, bmx_cell **wanted, double *n_rows)
{
    BMX_TRY(bmx_search_open(s, plan, limits->d));
    bmx_cell *cell = s->grid.cells;
    while (!cell->wanted)
        cell++;
    *wanted = cell;
    cell->rivals = bmx_alloc_zero(BMX_RIVALS, sizeof *cell->rivals);
    if (!cell->rivals)
        return bmx_fail_memory("the search");
    BMX_TRY(bmx_search_run(s, job, limits, &(bmx_watch){.compute = job->compute}));
    for (const bmx_cell *c = s->grid.cells; c < s->grid.cells + s->grid.n_cells; c++)
        *n_rows += (double)c->n_passes * (double)s->sample.rows.n_rows;
    return BMX_OK;
}

/* A component on a handful of the sample's rows shows that the sample could not make out k
 * clusters, where more rows may. They are tried if that is cheap. */
static bool needs_more_rows(const bmx_search *s, const bmx_cell *cell, double spent)
{
    const bmx_model *m = cell->best.model;
    const size_t n = s->sample.rows.n_rows;
    if (!m || s->plan.m_step || n == s->n_rows || cell->cost > CHEAP_SAMPLE ||
        2 * spent > (double)s->plan.max_passes)
        return false;
    for (size_t j = 0; j < m->k; j++)
        if (m->weights[j] * (double)n < 4 * bmx_precarious_rows(s->limits, m))
            return true;
    return false;
}

bmx_status bmx_search_single(const bmx_search_plan *plan, const bmx_job *job,
                             const bmx_limits *limits, bmx_model **model, size_t *n_passes)
{
    BMX_SCOPED(bmx_search_close) bmx_search s;
    bmx_cell *cell = NULL;
    double n_rows = 0;
    BMX_TRY(search(&s, plan, job, limits, &cell, &n_rows));
    if (needs_more_rows(&s, cell, n_rows / bmx_rows_in_pass(&s))) {
        bmx_search_plan again = *plan;
        again.least_rows = RERUN_GROWTH * s.sample.rows.n_rows;
        again.max_passes /= 2;
        bmx_search_close(&s);
        BMX_TRY(search(&s, &again, job, limits, &cell, &n_rows));
    }
    if (s.sample.rows.n_rows < s.n_rows)
        BMX_TRY(rerun(&s, cell, job, &n_rows));
    else if (cell->best.course.n_iter > 0 && !plan->m_step)
        BMX_TRY(confirm(&s, cell, job, &n_rows));
    *n_passes = (size_t)ceil(n_rows / bmx_rows_in_pass(&s));
    bmx_model_swap(model, &cell->best.model);
    return *model && !plan->m_step ? bmx_sort_components(model) : BMX_OK;
}
