/* Starts in which the rows of one component, or of two, go to two new ones. Those are found by a
 * race on these rows alone, weighted by their responsibilities. That is many times cheaper than EM
 * on the whole model, and what it adds to their likelihood is a lower bound on what the whole
 * gains. */
#include "core/error.h"
#include "core/memory.h"
#include "mixture/search/cut.h"
#include "mixture/search/draft.h"
#include "mixture/search/moves.h"

enum {
    N_TOP = 3,           /* components that a row can belong to */
    USUAL_MEMBERS = 256, /* rows that stand for a group, at least */
    MAX_STEPS = 10,      /* in a race of cuts */
};

/* In a large table, a member stands for about this many rows, if the sample has enough. */
static const double ROWS_FOR_MEMBER = 4;

/* Rows with less responsibility than this are left out. */
static const double LEAST_RESPONSIBILITY = 0.03;

typedef struct {
    bmx_starts *starts;
    const bmx_model *model;
    bmx_split_effort effort;
    size_t n_top, most_members;
    int64_t *top;             /* [n][n_top] each row's likeliest components */
    double *responsibilities; /* [n][n_top] theirs */
    void *joints, *densities; /* in the rows' type */
    size_t *listed;           /* [n] the rows of a move */
    double *members, *weights, *scratch;
    bmx_move *moves;    /* [k] `how` is the second component, or SIZE_MAX */
    bmx_model **halves; /* [k] for the move on each component, or null */
    double cost;
} splitter;

static void place(splitter *p, bmx_arena *arena)
{
    const size_t n = p->starts->sample->rows.n_rows, k = p->model->k, d = p->model->d;
    p->top = bmx_take(arena, n * p->n_top, sizeof *p->top);
    p->responsibilities = bmx_take(arena, n * p->n_top, sizeof(double));
    p->joints = bmx_take(arena, n * p->n_top, sizeof(double));
    p->densities = bmx_take(arena, n, sizeof(double));
    p->listed = bmx_take(arena, n, sizeof *p->listed);
    p->members = bmx_take(arena, p->most_members * d, sizeof(double));
    p->weights = bmx_take(arena, p->most_members, sizeof(double));
    p->scratch = bmx_take(arena, d, sizeof(double));
    p->moves = bmx_take(arena, k, sizeof *p->moves);
    p->halves = bmx_take(arena, k, sizeof(bmx_model *));
}

static bmx_status find_responsibilities(const splitter *p)
{
    const bmx_rows *rows = &p->starts->sample->rows;
    const bmx_outputs outputs = {.size = sizeof outputs,
                                 .log_density = p->densities,
                                 .n_top = p->n_top,
                                 .top_components = p->top,
                                 .top_log_joint = p->joints};
    BMX_TRY(bmx_evaluate(p->model, rows, &p->starts->compute, &outputs));
    for (size_t i = 0; i < rows->n_rows * p->n_top; i++) {
        const double logarithm = bmx_element(p->joints, rows->dtype, i) -
                                 bmx_element(p->densities, rows->dtype, i / p->n_top);
        p->responsibilities[i] = logarithm > -10 ? exp(logarithm) : 0;
    }
    return BMX_OK;
}

static double responsibility_of(const splitter *p, size_t row, bmx_move move)
{
    double sum = 0;
    for (size_t i = row * p->n_top; i < (row + 1) * p->n_top; i++)
        sum += p->responsibilities[i] *
               (((size_t)p->top[i] == move.j) | ((size_t)p->top[i] == move.how));
    return sum;
}

/* The rows of the move's components. If they are many, evenly spaced ones stand for the rest. */
static bmx_rows gather_members(const splitter *p, bmx_move move)
{
    const bmx_rows *all = &p->starts->sample->rows;
    const size_t d = all->n_columns;
    size_t count = 0;
    for (size_t i = 0; i < all->n_rows; i++) {
        p->listed[count] = i;
        count += responsibility_of(p, i, move) >= LEAST_RESPONSIBILITY;
    }
    const size_t n = bmx_min(count, p->most_members);
    for (size_t member = 0; member < n; member++) {
        const size_t i = p->listed[bmx_ceil_div(member * count, n)];
        for (size_t a = 0; a < d; a++)
            p->members[member * d + a] = bmx_element(all->data, all->dtype, i * d + a);
        p->weights[member] =
            (double)count / (double)n * responsibility_of(p, i, move) * bmx_row_weight(all, i);
    }
    return (bmx_rows){.size = sizeof(bmx_rows),
                      .data = p->members,
                      .n_rows = n,
                      .n_columns = d,
                      .weights = p->weights,
                      .missing = all->missing};
}

/* The move's components as a model of their own: as they are, or `merged` into one. */
static bmx_status extract(const splitter *p, bmx_move move, bool merged, bmx_model **model)
{
    const bmx_model *m = p->model;
    const bool pair = move.how != SIZE_MAX;
    bmx_draft draft;
    BMX_TRY(bmx_draft_begin(&draft, m->form, pair && !merged ? 2 : 1, m->d));
    if (pair && merged)
        bmx_draft_add_merged(&draft, m, move.j, move.how, p->scratch);
    else
        bmx_draft_add(&draft, (bmx_draft_part){m, move.j, m->weights[move.j], 1, NULL});
    if (pair && !merged)
        bmx_draft_add(&draft, (bmx_draft_part){m, move.how, m->weights[move.how], 1, NULL});
    return bmx_draft_finish(&draft, model);
}

/* A split gains about a nat for each new parameter by chance. Where a member stands for several
 * rows that is multiplied, and would rank a heavy group above a light one that does hold two. */
static double chance_gain(const bmx_rows *members, double n_rows, const bmx_model *before,
                          const bmx_model *after)
{
    double total = 0, squares = 0;
    for (size_t i = 0; i < members->n_rows; i++)
        total += members->weights[i];
    for (size_t i = 0; i < members->n_rows; i++)
        squares += (members->weights[i] / total) * (members->weights[i] / total);
    const double added =
        (double)bmx_model_n_parameters(after) - (double)bmx_model_n_parameters(before);
    return added * fmax(n_rows * squares - 1, 0);
}

/* Sets the move's promise and its halves, unless the rows cannot be split. */
static bmx_status race_cuts(splitter *p, const bmx_rows *rows, const bmx_job *job, bmx_move *move)
{
    bmx_limits limits = *p->starts->limits;
    limits.n_rows *= job->total_weight / p->effort.rules->track.job->total_weight;
    limits.family.noise = false; /* it has had its share of these rows */
    bmx_race_rules rules = *p->effort.rules;
    rules.track = (bmx_track){job, &limits, .stopping = rules.track.stopping};
    rules.track.stopping.max_iter = bmx_min(rules.track.stopping.max_iter, MAX_STEPS);
    rules.finalists = 1;
    rules.scrutiny = 0;
    rules.hope = BMX_USUAL_HOPE;
    bmx_starts cuts = {.sample = p->starts->sample, .random = p->starts->random};
    bmx_trial before = bmx_trial_from(NULL), best = before;
    bmx_model *one = NULL;
    bmx_status status = extract(p, *move, true, &one);
    if (status == BMX_OK)
        status = extract(p, *move, false, &before.model);
    if (status == BMX_OK && one && before.model)
        status = bmx_advance(&rules.track, move->how == SIZE_MAX ? 2 : 3, &before);
    if (status == BMX_OK && one && before.model)
        status = bmx_start_by_cutting(&cuts, rows, one, p->effort.cuts);
    if (status == BMX_OK && p->model->n_factors)
        status = bmx_start_by_subspaces(&cuts, rows, p->model->form, 2);
    if (status == BMX_OK)
        status = bmx_race(&rules, cuts.trials, cuts.count, &best);
    if (best.model && !(rules.strict && best.verdict.count)) {
        move->promise =
            best.score - before.score - chance_gain(rows, limits.n_rows, before.model, best.model);
        bmx_model_swap(p->halves + move->j, &best.model);
    }
    p->cost += (double)(rules.track.n_passes + cuts.count) *
               bmx_pass_cost(p->model->form, 2, rows->n_columns, rows->n_rows);
    p->starts->random = cuts.random;
    bmx_starts_free(&cuts);
    bmx_model_free(best.model);
    bmx_model_free(before.model);
    bmx_model_free(one);
    return status;
}

static bmx_status try_move(splitter *p, bmx_move *move)
{
    const bmx_rows rows = gather_members(p, *move);
    if (rows.n_rows < 2)
        return BMX_OK;
    bmx_compute compute = p->starts->compute;
    compute.device = NULL;
    BMX_SCOPED(bmx_job_close) bmx_job job;
    BMX_TRY(bmx_job_init(&job, &rows, &compute, 0));
    BMX_TRY(bmx_job_open(&job, true));
    return race_cuts(p, &rows, &job, move);
}

static bmx_status add_start(const splitter *p, bmx_move move)
{
    const bmx_model *m = p->model, *halves = p->halves[move.j];
    const double weight = m->weights[move.j] + (move.how == SIZE_MAX ? 0 : m->weights[move.how]);
    bmx_draft draft;
    bmx_model *model = NULL;
    BMX_TRY(bmx_draft_begin(&draft, p->starts->form, p->starts->k, m->d));
    bmx_draft_add_others(&draft, m, move.j, move.how, NULL);
    for (size_t j = 0; j < 2; j++)
        bmx_draft_add(&draft, (bmx_draft_part){halves, j, weight * halves->weights[j], 1, NULL});
    BMX_TRY(bmx_draft_finish(&draft, &model));
    return bmx_starts_add(p->starts, model);
}

bmx_status bmx_start_by_splitting(bmx_starts *s, const bmx_model *from, bool pairs,
                                  bmx_split_effort effort, double *cost)
{
    const size_t k = from->k;
    const size_t rows_needed =
        bmx_is_matrix(from->covariance) ? from->d + 1 : 2 + 4 * from->n_factors;
    const double ample =
        fmin((double)s->sample->rows.n_rows, s->limits->n_rows / ROWS_FOR_MEMBER) / (double)k;
    splitter p = {s, from, effort, bmx_min(k, N_TOP),
                  .most_members = bmx_max(bmx_max(USUAL_MEMBERS, (size_t)ample), 8 * rows_needed)};
    bmx_arena arena = {0};
    BMX_OWNED bmx_block block = {0};
    place(&p, &arena);
    if (!bmx_arena_reserve(&arena, &block))
        return bmx_fail_memory("the starts");
    place(&p, &arena);
    bmx_status status = find_responsibilities(&p);
    for (size_t j = 0; j < k; j++) {
        const size_t partner = pairs ? bmx_find_partner(from, j, p.scratch) : SIZE_MAX;
        p.halves[j] = NULL;
        p.moves[j] = (bmx_move){-INFINITY, j, partner};
        if (status == BMX_OK && !(partner < j && p.moves[partner].how == j))
            status = try_move(&p, p.moves + j);
    }
    qsort(p.moves, k, sizeof *p.moves, bmx_compare_moves);
    for (size_t i = 0; status == BMX_OK && i < bmx_min(k, effort.most); i++)
        if (p.moves[i].promise > (pairs ? effort.rules->margin / 2 : -INFINITY))
            status = add_start(&p, p.moves[i]);
    for (size_t j = 0; j < k; j++)
        bmx_model_free(p.halves[j]);
    *cost += p.cost;
    return status;
}
