/* Gains and losses are found with the other components' responsibilities held still. So the first
 * are too low and the second too high, and where the merged two overlap, an exchange is made even
 * if it seems to lose a little. */
#include "mixture/search/exchange.h"

#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/order.h"
#include "core/threads.h"
#include "mixture/init/centres.h"
#include "mixture/model/covariance.h"
#include "mixture/search/draft.h"
#include "mixture/search/moves.h"

enum {
    ROWS_FOR_COMPONENT = 256, /* in the sample, or half as many, unless the start's is smaller */
    ROWS_FOR_EACH = 8,        /* of the sample's in the table, unless the work is cheap */
    FEWEST_ROWS = 16,         /* of the sample, for a component to be judged */
    FEWEST_IN_TAIL = 4,
    LISTED = 6, /* a row's likeliest components */
    SCALING_STEPS = 4,
    ENTRY_BYTES = 48,
    ENTRY_COST = 1000, /* as bmx_thread_count() measures work */
};

static const double CHEAP_WORK = 5e8; /* multiply-adds; no GPU waits for more */

/* A loss is divided by 1 plus this times how far the pair overlaps, from 0 to 1. */
static const double OPTIMISM = 4;

static const double NEAR_FLOOR = 1.1; /* a variance under so many floors is on its floor */
static const double CHANCE_NATS = 3;  /* what a tail can gain in the sample by chance */
static const double SLIGHT = 0.01;    /* a responsibility */
static const double FARTHEST = 25;    /* times d: a squared distance counts for no more */
static const double NARROWEST = 0.5;  /* of its covariance, what a component keeps beside a tail */

/* A component as two about its mean, which have these multiples of its covariance. */
typedef struct {
    double core, tail;
    double share; /* the tail's */
} scales;

/* Sums over a component's entries, by their responsibilities. */
typedef struct {
    double count, distance;
} spread;

typedef struct {
    spread rows;
    double dimensions;
    scales split;
    size_t partner; /* that it would absorb */
    double entropy; /* of the choice between the two, over the sample */
    enum { KEPT, SPLIT, MERGED, ABSORBED } fate;
} component;

/* An entry is one of a row's listed components. */
typedef struct {
    const bmx_job *sample;
    const bmx_model *model;
    size_t listed;
    int threads;
    const bmx_limits *limits;
    int64_t *owners;           /* [entries] their components */
    double *responsibilities;  /* [entries] */
    double *distances;         /* [entries] squared */
    size_t *order, *starts;    /* the entries by component; the slight ones come last */
    double *overlaps;          /* [threads][k] scratch */
    component *components;     /* [k] */
    bmx_move *splits, *merges; /* [k] promising mean log densities */
    bmx_model *one;
    double *scratch;
} survey;

static void place(survey *s, bmx_arena *arena)
{
    const size_t k = s->model->k, count = s->sample->rows.n_rows * s->listed;
    s->owners = bmx_take(arena, count, sizeof *s->owners);
    s->responsibilities = bmx_take(arena, count, sizeof(double));
    s->distances = bmx_take(arena, count, sizeof(double));
    s->order = bmx_take(arena, count, sizeof(size_t));
    s->starts = bmx_take(arena, k + 2, sizeof(size_t));
    s->overlaps = bmx_take(arena, (size_t)s->threads * k, sizeof(double));
    s->components = bmx_take(arena, k, sizeof(component));
    s->splits = bmx_take(arena, k, sizeof(bmx_move));
    s->merges = bmx_take(arena, k, sizeof(bmx_move));
    s->scratch = bmx_take(arena, bmx_covariance_scratch(s->model) + s->model->d, sizeof(double));
}

static size_t most_rows(size_t k)
{
    return bmx_min(bmx_mul(ROWS_FOR_COMPONENT, k), bmx_centres_sample_size(k));
}

double bmx_exchange_memory(size_t k)
{
    return (double)most_rows(k) * LISTED * ENTRY_BYTES;
}

size_t bmx_exchange_size(const bmx_model *m, const bmx_job *job)
{
    const size_t n = job->n_positive, affordable = n / ROWS_FOR_EACH;
    const size_t size =
        bmx_min(bmx_max(affordable, ROWS_FOR_COMPONENT / 2 * m->k), most_rows(m->k));
    const bool is_plain = m->covariance != BMX_TIED && !m->form->constrain && !m->n_factors &&
                          !m->has_df && !job->rows.missing && !job->rows.error_kind;
    const bool is_cheap = bmx_pass_cost(m->form, m->k, m->d, size) <= CHEAP_WORK ||
                          (size <= affordable && !bmx_names_a_gpu(job->compute.device));
    return m->k > 2 && size < n && is_plain && is_cheap ? size : 0;
}

/* A drawn sample's rows have equal weights. */
static bmx_status list_entries(survey *s)
{
    const bmx_model *m = s->model;
    const bmx_job *job = s->sample;
    const size_t n = job->rows.n_rows, count = n * s->listed;
    const bmx_dtype dtype = bmx_result_dtype(job->rows.dtype);
    BMX_OWNED void *densities = bmx_alloc(n, bmx_dtype_size(dtype));
    BMX_OWNED void *joints = bmx_alloc(count, bmx_dtype_size(dtype));
    BMX_OWNED int64_t *groups = bmx_alloc(count, sizeof *groups);
    if (!densities || !joints || !groups)
        return bmx_fail_memory("the fit");
    const bmx_mixture mixture = bmx_model_view(m);
    const bmx_outputs outputs = {.log_density = densities,
                                 .n_top = s->listed,
                                 .top_components = s->owners,
                                 .top_log_joint = joints};
    BMX_TRY(job->backend->evaluate(job->session, &mixture, &outputs, NULL));
    for (size_t e = 0; e < count; e++) {
        const int64_t j = s->owners[e];
        const double joint = bmx_element(joints, dtype, e);
        s->responsibilities[e] = exp(joint - bmx_element(densities, dtype, e / s->listed));
        s->distances[e] = fmin(fmax(2 * (m->log_weights[j] + m->log_norms[j] - joint), 0),
                               FARTHEST * (double)m->d);
        groups[e] = s->responsibilities[e] > SLIGHT ? j : -1;
    }
    bmx_order_by_group(groups, count, m->k + 1, s->order, s->starts);
    return BMX_OK;
}

static double scale_of(spread sums, double dimensions)
{
    return sums.distance / sums.count / dimensions;
}

/* The part of a column's variance, given the earlier ones, that comes of reg_covar. */
static double held_variance(const survey *s, size_t j, size_t a)
{
    const bmx_reg reg = bmx_limits_reg(s->limits, s->model->covariance);
    if (reg.added)
        return reg.added[a];
    const double floor = bmx_floor_of(reg, s->model, j, a);
    return bmx_pivot(s->model, j, a) < NEAR_FLOOR * floor ? floor : 0;
}

/* Those that the rows spread in. Counting the rest would make a Gaussian seem to have a tail. */
static double count_dimensions(const survey *s, size_t j)
{
    double count = 0;
    for (size_t a = 0; a < s->model->d; a++)
        count += fmax(1 - held_variance(s, j, a) / bmx_pivot(s->model, j, a), 0);
    return count;
}

static spread spread_of(const survey *s, size_t j)
{
    spread sums = {0};
    for (const size_t *e = s->order + s->starts[j]; e < s->order + s->starts[j + 1]; e++) {
        sums.count += s->responsibilities[*e];
        sums.distance += s->responsibilities[*e] * s->distances[*e];
    }
    return sums;
}

/* A step of EM on component j's distances. `likelihood` may be null, or gets theirs before it. */
static void step_scales(const survey *s, size_t j, scales *x, double *likelihood)
{
    const spread all = s->components[j].rows;
    const double d = s->components[j].dimensions;
    const double core = log(1 - x->share) - d / 2 * log(x->core),
                 lead = log(x->share) - d / 2 * log(x->tail) - core,
                 slope = (1 / x->core - 1 / x->tail) / 2;
    if (likelihood)
        *likelihood = all.count * core - all.distance / x->core / 2;
    spread tail = {0};
    for (const size_t *e = s->order + s->starts[j]; e < s->order + s->starts[j + 1]; e++) {
        const double r = s->responsibilities[*e], odds = lead + slope * s->distances[*e];
        const double lesser = exp(-fabs(odds)), taken = r * (odds > 0 ? 1 : lesser) / (1 + lesser);
        if (likelihood)
            *likelihood += r * (fmax(odds, 0) + log(1 + lesser));
        tail.count += taken;
        tail.distance += taken * s->distances[*e];
    }
    const spread rest = {all.count - tail.count, all.distance - tail.distance};
    *x = (scales){scale_of(rest, d), scale_of(tail, d), tail.count / all.count};
}

/* What a tail would gain, in nats of the sample. */
static double plan_split(const survey *s, size_t j)
{
    component *c = s->components + j;
    const spread all = c->rows;
    if (all.count < FEWEST_ROWS || c->dimensions < 0.5)
        return 0;
    const double d = c->dimensions, scale = scale_of(all, d);
    scales x = {0.75 * scale, 2 * scale, 0.2};
    double likelihood = 0;
    for (size_t step = 1; step <= SCALING_STEPS; step++)
        step_scales(s, j, &x, step == SCALING_STEPS ? &likelihood : NULL);
    c->split = (scales){fmax(x.core / scale, NARROWEST), x.tail / scale, x.share};
    const double gain = likelihood + all.count * d / 2 * (log(scale) + 1) - CHANCE_NATS;
    return gain > 0 && x.share * all.count >= FEWEST_IN_TAIL ? gain : 0;
}

/* The component that shares most of j's rows, for its weight; or j. */
static size_t find_closest(const survey *s, size_t j, double *overlaps)
{
    const bmx_model *m = s->model;
    memset(overlaps, 0, m->k * sizeof *overlaps);
    size_t closest = j;
    for (const size_t *e = s->order + s->starts[j]; e < s->order + s->starts[j + 1]; e++) {
        const size_t first = *e - *e % s->listed;
        for (size_t other = first; other < first + s->listed; other++) {
            const size_t i = (size_t)s->owners[other];
            if (i == j || !(s->responsibilities[other] > 0))
                continue;
            overlaps[i] += s->responsibilities[*e] * s->responsibilities[other] / m->weights[i];
            closest = overlaps[i] > overlaps[closest] ? i : closest;
        }
    }
    return closest;
}

/* Component i's responsibility for entry e's row, or the most that it can be. */
static double share_beside(const survey *s, size_t e, size_t i)
{
    const size_t first = e - e % s->listed;
    double unlisted = 1;
    for (size_t other = first; other < first + s->listed; other++) {
        if ((size_t)s->owners[other] == i)
            return s->responsibilities[other];
        unlisted -= s->responsibilities[other];
    }
    return fmin(unlisted, s->responsibilities[first + s->listed - 1]);
}

static double entropy_of(double u, double v)
{
    return u > 0 && v > 0 ? (u + v) * log(u + v) - u * log(u) - v * log(v) : 0;
}

/* Of the choice between components j and i, over the rows in which j is the likelier. */
static double entropy_beside(const survey *s, size_t j, size_t i)
{
    double sum = 0;
    for (const size_t *e = s->order + s->starts[j]; e < s->order + s->starts[j + 1]; e++) {
        const double own = s->responsibilities[*e], other = share_beside(s, *e, i);
        sum += own > other || (own == other && j < i) ? entropy_of(own, other) : 0;
    }
    return sum;
}

static void survey_split(void *context, size_t j)
{
    const survey *s = context;
    s->components[j] = (component){spread_of(s, j), count_dimensions(s, j), .fate = KEPT};
    s->splits[j] = (bmx_move){plan_split(s, j) / (double)s->sample->rows.n_rows, j, 0};
}

static bool survey_partner(void *context, size_t j, size_t thread)
{
    const survey *s = context;
    component *c = s->components + j;
    c->partner = find_closest(s, j, s->overlaps + thread * s->model->k);
    c->entropy = entropy_beside(s, c->partner, j) + entropy_beside(s, j, c->partner);
    return false;
}

/* A component of few rows may be a cluster of its own, so its merge gets no optimism. But what it
 * owes to a collapse does not count. */
static bmx_move plan_small_merge(const survey *s, size_t j)
{
    const bmx_model *m = s->model;
    const size_t i = bmx_find_partner(m, j, s->scratch);
    double loss = bmx_merging_loss(m, i, j, s->one, s->scratch);
    if (m->weights[j] * s->limits->n_rows < bmx_precarious_rows(s->limits, m))
        loss -= m->weights[j] * fmax(m->log_dets[i] - m->log_dets[j], 0) / 2;
    return (bmx_move){-loss, j, i};
}

/* The loss is the bound from determinants, less what the rows tell of which of the two they come
 * from. */
static bmx_move plan_merge(const survey *s, size_t j)
{
    const bmx_model *m = s->model;
    const component *c = s->components + j;
    const size_t i = c->partner;
    if (c->rows.count < FEWEST_ROWS)
        return plan_small_merge(s, j);
    if (i == j || s->components[i].rows.count < FEWEST_ROWS)
        return (bmx_move){-INFINITY, j, i};
    const double most = entropy_of(m->weights[i], m->weights[j]),
                 entropy = c->entropy / (double)s->sample->rows.n_rows;
    const double loss = bmx_merging_loss(m, i, j, s->one, s->scratch) - (most - entropy);
    return (bmx_move){-loss / (1 + OPTIMISM * entropy / most), j, i};
}

/* Returns whether any split promises a gain. */
static bool rank_moves(survey *s)
{
    const size_t k = s->model->k;
    bmx_for_each(s->threads, k, survey_split, s);
    qsort(s->splits, k, sizeof *s->splits, bmx_compare_moves);
    if (s->splits[0].promise == 0)
        return false;
    bmx_visit_all(s->threads, k, survey_partner, s);
    for (size_t j = 0; j < k; j++)
        s->merges[j] = plan_merge(s, j);
    qsort(s->merges, k, sizeof *s->merges, bmx_compare_moves);
    return true;
}

/* Gives each split, from the best down, the cheapest merge that is left. */
static bool choose_exchanges(survey *s)
{
    const size_t k = s->model->k;
    component *c = s->components;
    bool any = false;
    for (const bmx_move *split = s->splits; split < s->splits + k && split->promise > 0; split++) {
        for (const bmx_move *merge = s->merges; merge < s->merges + k && c[split->j].fate == KEPT &&
                                                split->promise + merge->promise > 0;
             merge++) {
            if (c[merge->j].fate != KEPT || c[merge->how].fate != KEPT || merge->j == split->j ||
                merge->how == split->j)
                continue;
            c[split->j].fate = SPLIT;
            c[merge->j].fate = MERGED;
            c[merge->j].partner = merge->how;
            c[merge->how].fate = ABSORBED;
            any = true;
        }
    }
    return any;
}

static void add_scaled(const survey *s, size_t j, double share, double scale, bmx_draft *draft)
{
    const bmx_model *m = s->model;
    double *covariance =
        draft->model->covariances + bmx_covariance_offset(m->covariance, m->d, draft->count);
    const size_t step = bmx_diagonal_step(m->covariance, m->d);
    bmx_draft_add(draft, (bmx_draft_part){m, j, share * m->weights[j], scale, NULL});
    for (size_t a = 0; a < (step ? m->d : 1); a++)
        covariance[a * step] += (1 - scale) * held_variance(s, j, a);
}

/* The result is null if it has no density. */
static bmx_status make_exchanges(const survey *s, bmx_model **result)
{
    const bmx_model *m = s->model;
    bmx_draft draft;
    BMX_TRY(bmx_draft_begin(&draft, m->form, m->k, m->d));
    bmx_model_copy_noise(draft.model, m);
    memcpy(draft.model->reg, m->reg, m->d * sizeof *m->reg);
    draft.model->has_reg = m->has_reg;
    for (size_t j = 0; j < m->k; j++) {
        const component *c = s->components + j;
        if (c->fate == KEPT) {
            bmx_draft_add(&draft, (bmx_draft_part){m, j, m->weights[j], 1, NULL});
        } else if (c->fate == MERGED) {
            bmx_draft_add_merged(&draft, m, j, c->partner, s->scratch);
        } else if (c->fate == SPLIT) {
            add_scaled(s, j, 1 - c->split.share, c->split.core, &draft);
            add_scaled(s, j, c->split.share, c->split.tail, &draft);
        }
    }
    return bmx_draft_finish(&draft, result);
}

bmx_status bmx_exchange(const bmx_job *sample, const bmx_limits *limits, bmx_model *m)
{
    const size_t k = m->k, listed = bmx_min(k, LISTED), count = sample->rows.n_rows * listed;
    const int threads = bmx_thread_count(&sample->compute, k, ENTRY_COST * (double)count);
    survey s = {sample, m, listed, threads, .limits = limits};
    bmx_arena arena = {0};
    BMX_OWNED bmx_block block = {0};
    place(&s, &arena);
    if (!bmx_arena_reserve(&arena, &block))
        return bmx_fail_memory("the fit");
    place(&s, &arena);
    BMX_TRY(list_entries(&s));
    BMX_TRY(bmx_model_alloc_as(m->form, 1, m->d, &s.one));
    const bool any = rank_moves(&s) && choose_exchanges(&s);
    bmx_model_free(s.one);
    bmx_model *result = NULL;
    if (any)
        BMX_TRY(make_exchanges(&s, &result));
    if (result)
        bmx_model_assign(m, result);
    bmx_model_free(result);
    return BMX_OK;
}
