/* The search goes in rounds. In the first, every wanted cell races fresh starts. In each later one,
 * a cell races starts made from those of its neighbours that improved in the round before: the next
 * k down, the next k up, and the other forms. A round reads only what the last one left, so its
 * cells run side by side, and the result does not depend on their order. */
#include "mixture/search/search.h"

#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/threads.h"
#include "mixture/search/draft.h"
#include "mixture/search/moves.h"

enum {
    SMALLEST_SAMPLE = 2048,
    LARGEST_SAMPLE = 8192,
    MAX_ROUNDS = 60,
    OPEN_ROUNDS = 5, /* after these, only a selection's leaders go on */
    FOLLOWERS_ROUNDS = 3,
    LEADERS = 8,
    RESCUE_ROUNDS = 3,
    DESPERATE_ROUNDS = 12,
    HEAT = 4,        /* iterations that every start gets */
    LLOYD_STEPS = 5, /* for a fresh start: variety counts for more than a tight k-means */
};

/* How many starts of each sort a cell gets in a round, and how many cuts a split tries. */
enum { FRESH = 3, SPLITS = 1, MERGES = 2, RESEATS = 2, RECASTS = 3, CUTS = 5, CUTS_OF_PAIRS = 4 };

/* A cell may spend this many multiply-adds, which is some tens of milliseconds, and one pass
 * over all the rows besides. If that is too few passes over the sample, it gets fewer starts, or
 * none if it is only there to help.
 *
 * A fit of many components gets no more than as much again for that pass. With hundreds, a race on
 * the sample loses small clusters that one start keeps. On a GPU it would take longer than all the
 * rest, so it is kept only where one start is no better than plain EM's. */
enum { MANY_COMPONENTS = 128, MANY_ON_A_GPU = 16 };
static const double ALLOWED_WORK = 1e9, FACTORS_WORK = 1e11;
enum { AMPLE_PASSES = 150, FEWEST_PASSES = 40 };

/* Trials are compared to within this many nats, or some times that in a cell that only helps. */
static const double COARSE_NATS = 0.3, HELPERS_SLACK = 3;

/* A fresh start can crawl a long way to a good optimum. */
static const double FRESH_HOPE = 100;

/* A pass of this many multiply-adds takes about a tenth of a millisecond. Past the second, a round
 * of passes is worth a GPU's delays. */
static const double CHEAP_PASS = 2e6, DEVICE_PASS = 1e8;

/* Mean log densities of a float32 sample differ by this much for no reason. */
static const double FLOAT32_NOISE = 1e-6;

double bmx_rows_in_pass(const bmx_search *s)
{
    return (double)bmx_max(s->n_rows, SMALLEST_SAMPLE);
}

/* How many passes over the sample a cell may take. */
static double allowance(const bmx_search *s, const bmx_cell *cell)
{
    const double n = (double)s->sample.rows.n_rows;
    /* What a small sample can tell is soon found. */
    const double effort = s->plan.selects || s->plan.least_rows ? 4
                          : (double)s->n_rows > 8 * n           ? 0.5
                                                                : 1;
    const double most = cell->k < s->many_components ? INFINITY : ALLOWED_WORK / cell->cost;
    const double usual = effort * ALLOWED_WORK / cell->cost + fmin((double)s->n_rows / n, most);
    /* With factors any race is dear, but the starts differ too much to go without. */
    const double least = bmx_n_factors(bmx_find_form(cell->form))
                             ? fmax(FACTORS_WORK / cell->cost, cell->wanted ? AMPLE_PASSES : 0)
                             : 0;
    return fmin(fmax(usual, least), (double)s->plan.max_passes * bmx_rows_in_pass(s) / n);
}

/* A fit that can afford no race takes its one start as it is. */
static bool is_lone(const bmx_search *s, const bmx_cell *cell)
{
    return !s->plan.selects && allowance(s, cell) < FEWEST_PASSES;
}

/* One column leaves so few ways to start that more starts only repeat them. */
static bool is_thorough(const bmx_search *s, const bmx_cell *cell)
{
    return s->plan.selects && !cell->follows && s->limits->d > 1;
}

/* How many starts of one sort a cell gets, of the `usual` number. */
static size_t ration(const bmx_search *s, const bmx_cell *cell, double usual)
{
    return (size_t)fmax(
        1, fmin(usual * (is_thorough(s, cell) ? 3 : 1), usual * allowance(s, cell) / AMPLE_PASSES));
}

bmx_race_rules bmx_search_rules(const bmx_search *s, const bmx_cell *cell, const bmx_job *job)
{
    const size_t p =
        bmx_count_parameters(bmx_find_form(cell->form), cell->k, s->limits->d, 0, NULL);
    /* On a sample, each row stands for this many, and so does its noise. */
    const double scale = s->limits->n_rows / (double)job->n_positive;
    const double nats = fmax(COARSE_NATS, bmx_negligible_nats(p, s->n_rows)) *
                        (job->n_positive < s->n_rows ? scale : 1);
    return (bmx_race_rules){
        {job,
         s->limits,
         s->plan.m_step,
         {is_lone(s, cell) ? 0 : s->plan.max_iter,
          .remaining = nats * (cell->wanted ? 1 : HELPERS_SLACK)},
         0},
        .margin = fmax(nats, FLOAT32_NOISE * s->limits->n_rows),
        .scrutiny =
            cell->wanted ? bmx_negligible_nats(p, s->n_rows) / (s->plan.selects ? 10 : 1) : 0,
        .scrutinises_all = is_thorough(s, cell) && cell->cost < CHEAP_PASS / 10,
        .strict = s->plan.selects,
        .heat = HEAT,
        .hope = s->round == 0 ? FRESH_HOPE : BMX_USUAL_HOPE,
        .finalists = !cell->follows && (s->plan.selects ||
                                        (s->round == 0 && allowance(s, cell) > AMPLE_PASSES))
                         ? 2
                         : 1};
}

static bool has_news(const bmx_cell *cell)
{
    return cell && cell->rise != 0;
}

static bmx_status split(const bmx_search *s, bmx_cell *cell, const bmx_race_rules *rules,
                        const bmx_model *from, bool pairs, bmx_starts *starts)
{
    const double usual = pairs ? CUTS_OF_PAIRS : CUTS;
    const bmx_split_effort effort = {rules, bmx_max(2, ration(s, cell, usual)),
                                     ration(s, cell, SPLITS)};
    double cost = 0;
    const bmx_status status = bmx_start_by_splitting(starts, from, pairs, effort, &cost);
    cell->n_passes += (size_t)(cost / cell->cost) + 2;
    return status == BMX_OK && from->has_noise && !pairs ? bmx_start_in_noise(starts, from)
                                                         : status;
}

/* With a prior, k is only a limit, so a fit's neighbours are made of the components that it uses.
 */
static bmx_status start_from_itself(const bmx_search *s, bmx_cell *cell,
                                    const bmx_race_rules *rules, bmx_starts *starts)
{
    const bmx_model *from = cell->best.model;
    size_t used = 0;
    for (size_t j = 0; j < from->k; j++)
        used += from->weights[j] * s->limits->n_rows >= 0.5;
    bmx_draft draft;
    bmx_model *core = NULL, *same = NULL;
    bmx_status status = used ? bmx_draft_begin(&draft, from->form, used, from->d) : BMX_OK;
    for (size_t j = 0; status == BMX_OK && j < from->k; j++)
        if (from->weights[j] * s->limits->n_rows >= 0.5)
            bmx_draft_add(&draft, (bmx_draft_part){from, j, from->weights[j], 1, NULL});
    if (status == BMX_OK && used)
        status = bmx_draft_finish(&draft, &core);
    if (core)
        status = bmx_recast(core, from->form, from->k, NULL, &same);
    if (status == BMX_OK)
        status = bmx_starts_add(starts, same);
    if (status == BMX_OK && core && used > 1)
        status = bmx_start_by_merging(starts, core, ration(s, cell, 2 * MERGES));
    if (status == BMX_OK && core && used > 1)
        status = split(s, cell, rules, core, true, starts);
    if (status == BMX_OK && core && used < from->k)
        status = split(s, cell, rules, core, false, starts);
    bmx_model_free(core);
    return status;
}

static double bic_of(const bmx_search *s, const bmx_cell *cell)
{
    return cell->wanted && cell->best.model && !cell->best.verdict.count
               ? bmx_bic(cell->best.model, cell->best.score, s->limits->n_rows)
               : INFINITY;
}

/* Of the other forms' new fits in its row of the grid, a cell takes the few of lowest BIC. */
static bool is_worth_recasting(const bmx_search *s, const bmx_cell *row, const bmx_cell *cell,
                               const bmx_cell *other)
{
    size_t ahead = 0;
    for (const bmx_cell *rival = row; rival < row + s->grid.n_forms; rival++)
        ahead += rival != cell && has_news(rival) && bic_of(s, rival) < bic_of(s, other);
    return other != cell && has_news(other) && ahead < RECASTS;
}

static bmx_status start_from_neighbours(const bmx_search *s, bmx_cell *cell,
                                        const bmx_race_rules *rules, bmx_starts *starts)
{
    if (s->plan.m_step)
        return start_from_itself(s, cell, rules, starts);
    const bmx_cell *below = bmx_neighbour(&s->grid, cell, -1),
                   *above = bmx_neighbour(&s->grid, cell, 1);
    const bmx_cell *row = cell - (size_t)(cell - s->grid.cells) % s->grid.n_forms;
    bmx_status status = BMX_OK;
    if (has_news(below) && (!cell->follows || s->round == 1))
        status = split(s, cell, rules, below->best.model, false, starts);
    if (status == BMX_OK && cell->wanted && cell->rise != 0 && !cell->follows)
        status = split(s, cell, rules, cell->best.model, true, starts);
    if (status == BMX_OK && has_news(above) && (cell->wanted || above->wanted) && cell->k > 1)
        status = bmx_start_by_merging(starts, above->best.model, ration(s, cell, MERGES));
    for (const bmx_cell *other = row; cell->wanted && other < row + s->grid.n_forms; other++) {
        bmx_model *model = NULL;
        if (status == BMX_OK && is_worth_recasting(s, row, cell, other))
            status = bmx_recast(other->best.model, starts->form, cell->k, NULL, &model);
        if (status == BMX_OK)
            status = bmx_starts_add(starts, model);
    }
    return status;
}

/* A wanted cell whose fit has collapsed tries again: for longer if no other has a sound one. */
static bool needs_rescue(const bmx_search *s, const bmx_cell *cell)
{
    const size_t rounds = s->plan.selects && !s->has_sound_fit ? DESPERATE_ROUNDS : RESCUE_ROUNDS;
    return cell->wanted && cell->k > 1 && cell->best.verdict.count && s->round < rounds;
}

static bmx_status search_cell(void *context, size_t index, const bmx_job *job)
{
    const bmx_search *s = context;
    bmx_cell *cell = s->due[index];
    const uint64_t stream = (uint64_t)s->round << 40 | cell->k << 8 | cell->form;
    bmx_starts starts = {bmx_find_form(cell->form),
                         cell->k,
                         s->plan.m_step != NULL,
                         &s->sample,
                         s->limits,
                         bmx_compute_for_copy(job),
                         .random = bmx_random_stream(s->plan.seed, stream)};
    bmx_race_rules rules = bmx_search_rules(s, cell, job);
    /* Under a prior, fresh starts differ in how many components they use, which matters most. */
    const size_t usual = s->plan.m_step && !is_lone(s, cell) ? FRESH : ration(s, cell, FRESH);
    const size_t fresh = cell->k == 1 ? 1 : bmx_mul(usual, s->plan.restarts);
    bmx_status status = s->round == 0 ? bmx_start_afresh(&starts, s->plan.start, LLOYD_STEPS, fresh)
                                      : start_from_neighbours(s, cell, &rules, &starts);
    if (status == BMX_OK && s->round == 0 && bmx_n_factors(starts.form) && cell->k > 1 &&
        !is_lone(s, cell))
        status = bmx_start_by_subspaces(&starts,
                                        &(s->sample.inliers ? s->sample.inliers : &s->sample)->rows,
                                        starts.form, cell->k);
    if (status == BMX_OK && needs_rescue(s, cell))
        status = bmx_start_by_reseating(&starts, cell->best.model, ration(s, cell, RESEATS));
    cell->next = cell->best;
    if (status == BMX_OK)
        status = bmx_race(&rules, starts.trials, starts.count, &cell->next);
    cell->n_passes += rules.track.n_passes + starts.count;
    for (size_t i = 0; i < starts.count; i++) {
        const bmx_verdict *verdict = &starts.trials[i].verdict;
        if (verdict->count && verdict->cause != BMX_CAUSE_FEW_ROWS && cell->n_dropped++ == 0)
            cell->column = verdict->column;
        /* Other cells may still be reading the old best. */
        if (starts.trials[i].model != cell->best.model)
            bmx_offer_rival(cell, starts.trials[i], rules.margin);
        starts.trials[i].model = NULL;
    }
    bmx_starts_free(&starts);
    return status;
}

bmx_status bmx_search_round(bmx_search *s, const bmx_workers *workers, size_t count, double until)
{
    const bmx_status status = bmx_workers_run(workers, search_cell, s, count, until);
    for (bmx_cell *cell = s->grid.cells; cell < s->grid.cells + s->grid.n_cells; cell++) {
        cell->rise = 0;
        if (cell->next.model && cell->next.model != cell->best.model) {
            cell->rise =
                cell->best.model ? fmax(cell->next.score - cell->best.score, DBL_MIN) : INFINITY;
            bmx_offer_rival(cell, cell->best, 0);
            cell->best = cell->next;
        }
        cell->next.model = NULL;
        s->has_sound_fit |= cell->wanted && cell->best.model && !cell->best.verdict.count;
    }
    s->round++;
    return status;
}

/* Whether few cells have a lower BIC. */
static bool is_leading(const bmx_search *s, const bmx_cell *cell)
{
    size_t ahead = 0;
    for (size_t i = 0; cell && i < s->grid.n_cells && ahead < LEADERS; i++)
        ahead += bic_of(s, s->grid.cells + i) < bic_of(s, cell);
    return cell && ahead < LEADERS;
}

/* Among many forms, those of one k mostly find the same groups, so only the leaders search hard,
 * and full covariance, which can find any. With one column, all are twins of two. */
static void choose_followers(bmx_search *s)
{
    const bool many = s->grid.n_forms > BMX_N_LAYOUTS && s->limits->d > 1;
    for (bmx_cell *cell = s->grid.cells; cell < s->grid.cells + s->grid.n_cells; cell++)
        cell->follows = many && cell->form != BMX_FULL && (s->round == 0 || !is_leading(s, cell));
}

static bool is_due(const bmx_search *s, const bmx_cell *cell)
{
    if (cell->twin || cell->skipped)
        return false;
    if (s->round > 0 && (is_lone(s, cell) || (double)cell->n_passes >= allowance(s, cell)))
        return false;
    if (s->round == 0 || needs_rescue(s, cell))
        return cell->wanted;
    if (s->plan.m_step)
        return cell->rise != 0;
    const bmx_cell *below = bmx_neighbour(&s->grid, cell, -1),
                   *above = bmx_neighbour(&s->grid, cell, 1);
    if (cell->k == 1)
        return false;
    if (s->round >= (cell->follows ? FOLLOWERS_ROUNDS : OPEN_ROUNDS) && cell->wanted &&
        !cell->best.verdict.count && !is_leading(s, cell))
        return false;
    const bmx_cell *row = cell - (size_t)(cell - s->grid.cells) % s->grid.n_forms;
    bool news = (cell->wanted && cell->rise != 0) || has_news(below) || has_news(above);
    for (const bmx_cell *other = row; other < row + s->grid.n_forms; other++)
        news |= other != cell && has_news(other);
    return news;
}

static bmx_status run_rounds(bmx_search *s, const bmx_workers *workers, double until)
{
    bmx_status status = BMX_OK;
    for (size_t count = 1; status == BMX_OK && count && s->round < MAX_ROUNDS;) {
        count = 0;
        choose_followers(s);
        for (size_t i = s->grid.n_cells; i-- > 0;)
            if (is_due(s, s->grid.cells + i))
                s->due[count++] = s->grid.cells + i;
        if (count)
            status = bmx_search_round(s, workers, count, (2 * workers->watch->done + until) / 3);
    }
    return status;
}

/* Whether there are enough rows for every component's covariance. */
static bool can_be_sound(const bmx_limits *limits, const bmx_cell *cell)
{
    const bmx_form_entry *form = bmx_find_form(cell->form);
    const double k = (double)cell->k, pooled = limits->n_rows - (k - 1);
    return pooled >= limits->rows_needed[bmx_is_matrix(form->layout)] - 0.5 &&
           (bmx_shares_covariance(form) ||
            limits->n_rows >= k * (limits->rows_needed[bmx_has_own_matrices(form)] +
                                   (double)bmx_n_factors(form) - 0.5));
}

/* As many rows as are cheap, and enough for the largest model's covariances. */
static size_t sample_size(const bmx_search *s)
{
    const size_t d = s->limits->d, matrix = 8 * (d + 1);
    size_t size = bmx_max(SMALLEST_SAMPLE, bmx_min(s->n_rows / 8, LARGEST_SAMPLE));
    double cheap = INFINITY;
    for (const bmx_cell *cell = s->grid.cells; cell < s->grid.cells + s->grid.n_cells; cell++) {
        const bmx_form_entry *form = bmx_find_form(cell->form);
        const bmx_covariance layout = form->layout;
        if (!cell->wanted || cell->skipped)
            continue;
        size = bmx_max(size, layout == BMX_FULL ? cell->k * matrix
                                                : (32 + 8 * bmx_n_factors(form)) * cell->k +
                                                      (layout == BMX_TIED) * matrix);
        cheap = fmin(cheap, CHEAP_PASS / bmx_pass_cost(form, cell->k, d, 1 << 20) * (1 << 20));
    }
    /* A selection ends with a round on all the rows. */
    size = s->plan.selects ? size : bmx_max(size, (size_t)fmin(cheap, 2 * LARGEST_SAMPLE));
    size = bmx_max(size, s->plan.least_rows);
    /* All the rows are taken if few would be left out. */
    return s->n_rows < size + bmx_min(size, 8 * LARGEST_SAMPLE) ? s->n_rows : size;
}

/* Prices the cells, and skips those that could only help and are too dear for that. */
static double price_cells(bmx_search *s)
{
    double total = 0;
    for (bmx_cell *cell = s->grid.cells; cell < s->grid.cells + s->grid.n_cells; cell++) {
        cell->cost =
            bmx_pass_cost(bmx_find_form(cell->form), cell->k, s->limits->d, s->sample.rows.n_rows);
        cell->skipped |= !cell->wanted && (s->plan.m_step || allowance(s, cell) < FEWEST_PASSES);
        total += cell->skipped ? 0 : cell->cost;
    }
    return total;
}

static bmx_status search_sample(bmx_search *s, const bmx_job *job, bmx_watch *watch)
{
    const bmx_rows *rows = &s->sample.rows;
    const double cost = price_cells(s);
    bmx_compute compute = {.size = sizeof compute, .n_threads = job->compute.n_threads};
    const bool on_device = cost > DEVICE_PASS && bmx_names_a_gpu(job->compute.device);
    compute.device = on_device ? job->compute.device : NULL;
    const int n_workers =
        on_device ? 1 : bmx_thread_count(&compute, s->grid.n_cells, AMPLE_PASSES * cost);
    bmx_workers workers;
    bmx_status status = bmx_workers_open(&workers, rows, &compute, n_workers, false, watch);
    if (status == BMX_OK)
        status = run_rounds(s, &workers,
                            fmax(0.05, 0.8 * sqrt((double)rows->n_rows / (double)s->n_rows)));
    bmx_workers_close(&workers);
    return status;
}

bmx_status bmx_search_run(bmx_search *s, const bmx_job *job, const bmx_limits *limits,
                          bmx_watch *watch)
{
    s->limits = limits;
    s->n_rows = job->n_positive;
    s->many_components = s->plan.selects                        ? SIZE_MAX
                         : bmx_names_a_gpu(job->compute.device) ? MANY_ON_A_GPU
                                                                : MANY_COMPONENTS;
    for (bmx_cell *cell = s->grid.cells; cell < s->grid.cells + s->grid.n_cells; cell++)
        cell->skipped = cell->k > s->n_rows ||
                        ((s->plan.selects || !cell->wanted) && !can_be_sound(limits, cell));
    bmx_status status = bmx_take_sample(job, limits, sample_size(s), s->plan.seed, &s->sample);
    if (status != BMX_OK)
        return status;
    return search_sample(s, job, watch);
}

bmx_status bmx_search_open(bmx_search *s, const bmx_search_plan *plan, size_t d)
{
    *s = (bmx_search){.plan = *plan};
    const bmx_status status =
        bmx_grid_lay_out(&s->grid, plan->counts, plan->n_counts, plan->forms, plan->n_factors, d);
    s->due = bmx_alloc(s->grid.n_cells, sizeof(bmx_cell *));
    return status != BMX_OK || s->due ? status : bmx_fail_memory("the search");
}

void bmx_search_close(bmx_search *s)
{
    bmx_grid_free(&s->grid);
    bmx_search_sample_free(&s->sample);
    free(s->due);
}
