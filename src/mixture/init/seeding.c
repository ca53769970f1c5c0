/* To seed by regions, about sqrt(k) seeds first cut up the rows. Each region is then seeded on its
 * own, with more than its share, and the groups that this gives are candidates. Those are ranked as
 * density peaks are: by weight times squared distance to the nearest heavier one. So a cluster gets
 * one centre before any gets two, even if a border runs through it. */
#include "mixture/init/seeding.h"

#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/order.h"
#include "core/threads.h"
#include "mixture/em/e_step.h"

enum {
    SURPLUS = 2,         /* times its share of k are a region's candidates, */
    FEW_MORE = 4,        /* and these */
    NEIGHBOURS = 8,      /* among which a candidate looks for a heavier one */
    NEAR_REGIONS = 8,    /* those in which a candidate can be another's neighbour */
    MOST_CENTRES = 64,   /* for a region, on average */
    MOST_ROWS = 1 << 16, /* with more, the regions' seeds come from a sample */
};

/* A region of many candidates tries fewer rows for each: about this many in all, or the least. */
enum { REGION_TRIALS = 512, FEWEST_TRIALS = 3 };

static bmx_status seed_by_trials(const bmx_subset *s, size_t k, size_t most_trials,
                                 bmx_random *random, size_t *chosen)
{
    const size_t trials = bmx_min(2 + (size_t)log((double)k), most_trials);
    BMX_OWNED double *uniforms = bmx_alloc(k * trials, sizeof *uniforms);
    if (!uniforms)
        return bmx_fail_memory("k-means++");
    for (size_t i = 0; i < k * trials; i++)
        uniforms[i] = bmx_uniform(random);
    chosen[0] = bmx_subset_draw(s, random);
    return s->job.backend->seed(s->job.session, k, trials, uniforms, chosen);
}

bmx_status bmx_seed_greedily(const bmx_subset *s, size_t k, bmx_random *random, size_t *chosen)
{
    return seed_by_trials(s, k, SIZE_MAX, random, chosen);
}

typedef struct {
    size_t n_rows, first_row; /* in the order of the regions */
    size_t n_candidates, first_candidate;
    double inertia;
} region;

typedef struct {
    double score;
    size_t index;
} peak;

typedef struct {
    const bmx_subset *subset;
    size_t k, d, n_regions, most; /* candidates */
    double variance;
    uint64_t key;
    region *regions;
    size_t *seeds;           /* [n_regions] rows, */
    double *pivots;          /* [n_regions][d] and their values */
    int64_t *labels;         /* [n] */
    size_t *order;           /* [n] the rows by region; then [n_regions + 1] where each starts */
    size_t count, n_near;    /* of the candidates, and of the regions near each */
    double *means, *weights; /* [most][d] and [most] of the candidates */
    double *balls;           /* [4 n_regions] */
    int64_t *near;           /* [most][n_near] */
    peak *peaks;             /* [most] */
} seeder;

static void place(seeder *s, bmx_arena *arena)
{
    s->regions = bmx_take(arena, s->n_regions, sizeof *s->regions);
    s->seeds = bmx_take(arena, s->n_regions, sizeof *s->seeds);
    s->pivots = bmx_take(arena, s->n_regions * s->d, sizeof(double));
    s->labels = bmx_take(arena, s->subset->n, sizeof *s->labels);
    s->order = bmx_take(arena, s->subset->n + s->n_regions + 1, sizeof *s->order);
    s->means = bmx_take(arena, s->most * s->d, sizeof(double));
    s->weights = bmx_take(arena, s->most, sizeof(double));
    s->balls = bmx_take(arena, 4 * s->n_regions, sizeof(double));
    s->near = bmx_take(arena, s->n_near * s->most, sizeof *s->near);
    s->peaks = bmx_take(arena, s->most, sizeof *s->peaks);
}

static double squared_distance(const double *from, const void *values, bmx_dtype dtype, size_t row,
                               size_t d)
{
    double sum = 0;
    for (size_t a = 0; a < d; a++) {
        const double apart = bmx_element(values, dtype, row * d + a) - from[a];
        sum += apart * apart;
    }
    return sum;
}

static bmx_status find_regions(const seeder *s, bmx_random *random)
{
    const bmx_subset *all = s->subset;
    BMX_SCOPED(bmx_subset_close) bmx_subset fewer = {0};
    if (all->n > MOST_ROWS)
        BMX_TRY(bmx_subset_open(&fewer, &all->job, MOST_ROWS / 2, (bmx_extent){0}, random,
                                BMX_ON_DEVICE));
    const bmx_subset *some = fewer.n ? &fewer : all;
    BMX_TRY(bmx_seed_greedily(some, s->n_regions, random, s->seeds));
    BMX_TRY(bmx_job_fetch(&some->job, s->seeds, s->n_regions, s->pivots));
    const bmx_mixture balls = bmx_balls(s->pivots, s->n_regions, s->d, s->variance, s->balls);
    const bmx_outputs outputs = {.size = sizeof outputs, .labels = s->labels};
    BMX_TRY(all->job.backend->evaluate(all->job.session, &balls, &outputs, NULL));
    size_t *starts = s->order + all->n;
    bmx_order_by_group(s->labels, all->n, s->n_regions, s->order, starts);
    for (size_t r = 0; r < s->n_regions; r++)
        s->regions[r] = (region){.n_rows = starts[r + 1] - starts[r], .first_row = starts[r]};
    return BMX_OK;
}

static void measure_region(void *context, size_t index)
{
    const seeder *s = context;
    const bmx_subset *all = s->subset;
    region *r = s->regions + index;
    double inertia = 0;
    for (const size_t *row = s->order + r->first_row; row < s->order + r->first_row + r->n_rows;
         row++)
        inertia += all->weights[*row] * squared_distance(s->pivots + index * s->d, all->data,
                                                         all->job.rows.dtype, *row, s->d);
    r->inertia = inertia;
}

/* Shares go half by rows and half by inertia. Returns the number of candidates, at least k. */
static size_t share_out(const seeder *s)
{
    const size_t n = s->subset->n;
    double inertia = DBL_MIN;
    size_t count = 0;
    for (size_t r = 0; r < s->n_regions; r++)
        inertia += s->regions[r].inertia;
    for (region *r = s->regions; r < s->regions + s->n_regions; r++) {
        const double share = ((double)r->n_rows / (double)n + fmax(r->inertia / inertia, 0)) / 2;
        r->n_candidates = bmx_min((size_t)(SURPLUS * share * (double)s->k) + FEW_MORE, r->n_rows);
        r->first_candidate = count;
        count += r->n_candidates;
    }
    return count;
}

static bmx_status seed_region(const seeder *s, const region *r)
{
    const size_t count = r->n_candidates;
    double *means = s->means + r->first_candidate * s->d;
    bmx_random random = bmx_random_stream(s->key, r->first_row);
    BMX_SCOPED(bmx_subset_close) bmx_subset part = {0};
    BMX_OWNED size_t *chosen = bmx_alloc(count, sizeof *chosen);
    if (!chosen)
        return BMX_ERR_MEMORY;
    BMX_TRY(bmx_subset_open_part(&part, s->subset, s->order + r->first_row, r->n_rows));
    BMX_TRY(seed_by_trials(&part, count, bmx_max(REGION_TRIALS / count, FEWEST_TRIALS), &random,
                           chosen));
    BMX_TRY(bmx_job_fetch(&part.job, chosen, count, means));
    bmx_stats *stats = NULL;
    BMX_TRY(bmx_stats_alloc(BMX_DIAG, count, s->d, &stats));
    const bmx_status status =
        bmx_group_rows(&part.job, means, s->variance, (bmx_e_step_mode){0}, stats);
    bmx_move_to_means(&stats->sums, means);
    memcpy(s->weights + r->first_candidate, stats->sums.counts, count * sizeof(double));
    bmx_stats_free(stats);
    return status;
}

static bool fails_to_seed(void *context, size_t index, size_t thread)
{
    (void)thread;
    const seeder *s = context;
    return s->regions[index].n_rows && seed_region(s, s->regions + index) != BMX_OK;
}

static int compare_peaks(const void *first, const void *second)
{
    const peak *a = first, *b = second;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

/* For each of `n` candidates from `first`, the `n_top` nearest of `count` centres. */
static bmx_status find_nearest(const seeder *s, size_t first, size_t n, const double *centres,
                               size_t count, size_t n_threads, size_t n_top, int64_t *nearest)
{
    const bmx_rows rows = {
        .size = sizeof rows, .data = s->means + first * s->d, .n_rows = n, .n_columns = s->d};
    BMX_OWNED double *values = bmx_alloc(4 * count, sizeof *values);
    if (!values)
        return bmx_fail_memory("the start");
    const bmx_mixture balls = bmx_balls(centres, count, s->d, s->variance, values);
    const bmx_outputs outputs = {.size = sizeof outputs, .n_top = n_top, .top_components = nearest};
    const bmx_compute compute = {sizeof compute, .n_threads = n_threads};
    return bmx_evaluate_copy(&rows, &compute, &balls, outputs);
}

/* Lists a region's own candidates and those near it, and returns their number. */
static size_t list_rivals(const seeder *s, size_t index, size_t *rivals)
{
    const region *r = s->regions + index;
    size_t count = 0;
    for (size_t j = 0; j < s->count; j++) {
        bool near = j - r->first_candidate < r->n_candidates;
        for (size_t i = 0; i < s->n_near; i++)
            near |= s->near[j * s->n_near + i] == (int64_t)index;
        if (near)
            rivals[count++] = j;
    }
    return count;
}

static bool fails_to_score(void *context, size_t index, size_t thread)
{
    (void)thread;
    const seeder *s = context;
    const region *r = s->regions + index;
    if (r->n_candidates == 0)
        return false;
    BMX_OWNED size_t *rivals = bmx_alloc(s->count, sizeof *rivals);
    const size_t count = rivals ? list_rivals(s, index, rivals) : 0, d = s->d;
    const size_t n_top = bmx_min(NEIGHBOURS, count);
    BMX_OWNED double *means = bmx_alloc(count * d, sizeof *means);
    BMX_OWNED int64_t *neighbours = bmx_alloc(r->n_candidates * n_top, sizeof *neighbours);
    if (!rivals || !means || !neighbours)
        return true;
    for (size_t i = 0; i < count; i++)
        memcpy(means + i * d, s->means + rivals[i] * d, d * sizeof *means);
    if (find_nearest(s, r->first_candidate, r->n_candidates, means, count, 1, n_top, neighbours) !=
        BMX_OK)
        return true;
    for (size_t own = 0; own < r->n_candidates; own++) {
        const size_t j = r->first_candidate + own;
        size_t other = j;
        for (size_t i = 0; i < n_top; i++) {
            other = rivals[neighbours[own * n_top + i]];
            if (compare_peaks(&(peak){s->weights[other], other}, &(peak){s->weights[j], j}) < 0)
                break;
        }
        s->peaks[j] = (peak){
            s->weights[j] * squared_distance(s->means + j * d, s->means, BMX_FLOAT64, other, d), j};
    }
    return false;
}

/* A visit fails only for want of memory. */
static bmx_status visit_regions(seeder *s, int threads, bmx_visit_fn fails)
{
    size_t failed = SIZE_MAX;
    BMX_TRY(bmx_visit_in_order(threads, s->n_regions, fails, s, &s->subset->job.compute,
                               &(double){0}, &failed));
    return failed == SIZE_MAX ? BMX_OK : bmx_fail_memory("the start");
}

bmx_status bmx_seed_by_regions(const bmx_subset *subset, size_t k, double variance,
                               bmx_random *random, double *centres)
{
    const size_t d = subset->job.rows.n_columns,
                 n_regions = bmx_max((size_t)sqrt((double)k), k / MOST_CENTRES);
    seeder s = {subset,
                k,
                d,
                n_regions,
                SURPLUS * k + FEW_MORE * n_regions,
                variance,
                .key = random->state,
                .n_near = bmx_min(NEAR_REGIONS, n_regions)};
    bmx_arena arena = {0};
    BMX_OWNED bmx_block block = {0};
    place(&s, &arena);
    if (!bmx_arena_reserve(&arena, &block))
        return bmx_fail_memory("the start");
    place(&s, &arena);
    BMX_TRY(find_regions(&s, random));
    const bmx_compute *compute = &subset->job.compute;
    const int threads =
        bmx_thread_count(compute, n_regions, 20 * (double)(subset->n * n_regions * d));
    bmx_for_each(threads, n_regions, measure_region, &s);
    s.count = share_out(&s);
    BMX_TRY(visit_regions(&s, threads, fails_to_seed));
    BMX_TRY(
        find_nearest(&s, 0, s.count, s.pivots, n_regions, compute->n_threads, s.n_near, s.near));
    BMX_TRY(visit_regions(&s, threads, fails_to_score));
    qsort(s.peaks, s.count, sizeof *s.peaks, compare_peaks);
    for (size_t j = 0; j < k; j++)
        memcpy(centres + j * d, s.means + s.peaks[j].index * d, d * sizeof *centres);
    return BMX_OK;
}
