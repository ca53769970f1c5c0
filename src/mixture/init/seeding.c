/* To seed by regions, sqrt(k) seeds first cut up the rows. Each region is then seeded on its own,
 * with more than its share, and the groups that this gives are candidates. Those are ranked as
 * density peaks are: by weight times squared distance to the nearest heavier one. So a cluster gets
 * one centre before any gets two, even if a border runs through it. */
#include "mixture/init/seeding.h"

#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/threads.h"
#include "mixture/em/e_step.h"

enum {
    SURPLUS = 2,         /* times its share of k are a region's candidates, */
    FEW_MORE = 4,        /* and these */
    NEIGHBOURS = 8,      /* among which a candidate looks for a heavier one */
    MOST_ROWS = 1 << 16, /* with more, the regions' seeds come from a sample */
};

bmx_status bmx_seed_greedily(const bmx_subset *s, size_t k, bmx_random *random, size_t *chosen)
{
    const size_t trials = 2 + (size_t)log((double)k);
    BMX_OWNED double *uniforms = bmx_alloc(k * trials, sizeof *uniforms);
    if (!uniforms)
        return bmx_fail_memory("k-means++");
    for (size_t i = 0; i < k * trials; i++)
        uniforms[i] = bmx_uniform(random);
    chosen[0] = bmx_subset_draw(s, random);
    return s->job.backend->seed(s->job.session, k, trials, uniforms, chosen);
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
    size_t *seeds;           /* [n_regions] */
    int64_t *labels;         /* [n] */
    size_t *order;           /* [n] the rows, region by region */
    double *means, *weights; /* [most][d] and [most] of the candidates; first, the regions' seeds */
    double *balls;           /* [4 most] */
    int64_t *neighbours;     /* [most][NEIGHBOURS] */
    peak *peaks;             /* [most] */
} seeder;

static void place(seeder *s, bmx_arena *arena)
{
    s->regions = bmx_take(arena, s->n_regions, sizeof *s->regions);
    s->seeds = bmx_take(arena, s->n_regions, sizeof *s->seeds);
    s->labels = bmx_take(arena, s->subset->n, sizeof *s->labels);
    s->order = bmx_take(arena, s->subset->n, sizeof *s->order);
    s->means = bmx_take(arena, s->most * s->d, sizeof(double));
    s->weights = bmx_take(arena, s->most, sizeof(double));
    s->balls = bmx_take(arena, 4 * s->most, sizeof(double));
    s->neighbours = bmx_take(arena, NEIGHBOURS * s->most, sizeof *s->neighbours);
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
    BMX_TRY(bmx_job_fetch(&some->job, s->seeds, s->n_regions, s->means));
    const bmx_mixture balls = bmx_balls(s->means, s->n_regions, s->d, s->variance, s->balls);
    const bmx_outputs outputs = {.size = sizeof outputs, .labels = s->labels};
    BMX_TRY(all->job.backend->evaluate(all->job.session, &balls, &outputs, NULL));
    memset(s->regions, 0, s->n_regions * sizeof *s->regions);
    for (size_t i = 0; i < all->n; i++) {
        const size_t r = (size_t)s->labels[i];
        s->regions[r].n_rows++;
        s->regions[r].inertia += all->weights[i] * squared_distance(s->means + r * s->d, all->data,
                                                                    all->job.rows.dtype, i, s->d);
    }
    return BMX_OK;
}

/* Shares go half by rows and half by inertia. Returns the number of candidates, at least k. */
static size_t share_out(const seeder *s)
{
    const size_t n = s->subset->n;
    double inertia = DBL_MIN;
    size_t n_rows = 0, count = 0;
    for (size_t r = 0; r < s->n_regions; r++)
        inertia += s->regions[r].inertia;
    for (region *r = s->regions; r < s->regions + s->n_regions; r++) {
        const double share = ((double)r->n_rows / (double)n + fmax(r->inertia / inertia, 0)) / 2;
        r->n_candidates = bmx_min((size_t)(SURPLUS * share * (double)s->k) + FEW_MORE, r->n_rows);
        r->first_candidate = count;
        r->first_row = n_rows += r->n_rows;
        count += r->n_candidates;
    }
    for (size_t i = n; i-- > 0;)
        s->order[--s->regions[s->labels[i]].first_row] = i;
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
    BMX_TRY(bmx_seed_greedily(&part, count, &random, chosen));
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

static bmx_status rank_candidates(const seeder *s, size_t count)
{
    const bmx_rows rows = {
        .size = sizeof rows, .data = s->means, .n_rows = count, .n_columns = s->d};
    const bmx_mixture balls = bmx_balls(s->means, count, s->d, s->variance, s->balls);
    const bmx_outputs outputs = {
        .size = sizeof outputs, .n_top = NEIGHBOURS, .top_components = s->neighbours};
    BMX_SCOPED(bmx_job_close) bmx_job job;
    BMX_TRY(bmx_job_init(&job, &rows, &s->subset->job.compute, s->d));
    BMX_TRY(bmx_job_open(&job, false));
    BMX_TRY(job.backend->evaluate(job.session, &balls, &outputs, NULL));
    for (size_t j = 0; j < count; j++) {
        size_t other = j;
        for (size_t i = 0; i < NEIGHBOURS; i++) {
            other = (size_t)s->neighbours[j * NEIGHBOURS + i];
            if (compare_peaks(&(peak){s->weights[other], other}, &(peak){s->weights[j], j}) < 0)
                break;
        }
        s->peaks[j] = (peak){s->weights[j] * squared_distance(s->means + j * s->d, s->means,
                                                              BMX_FLOAT64, other, s->d),
                             j};
    }
    qsort(s->peaks, count, sizeof *s->peaks, compare_peaks);
    return BMX_OK;
}

bmx_status bmx_seed_by_regions(const bmx_subset *subset, size_t k, double variance,
                               bmx_random *random, double *centres)
{
    const size_t d = subset->job.rows.n_columns, n_regions = (size_t)sqrt((double)k);
    seeder s = {subset,
                k,
                d,
                n_regions,
                SURPLUS * k + FEW_MORE * n_regions,
                variance,
                .key = random->state};
    bmx_arena arena = {0};
    BMX_OWNED bmx_block block = {0};
    place(&s, &arena);
    if (!bmx_arena_reserve(&arena, &block))
        return bmx_fail_memory("the start");
    place(&s, &arena);
    BMX_TRY(find_regions(&s, random));
    const size_t count = share_out(&s);
    const bmx_compute *compute = &subset->job.compute;
    size_t failed = SIZE_MAX;
    BMX_TRY(bmx_visit_in_order(
        bmx_thread_count(compute, n_regions, 20 * (double)(subset->n * n_regions * d)), n_regions,
        fails_to_seed, &s, compute, &(double){0}, &failed));
    if (failed != SIZE_MAX)
        return bmx_fail_memory("the start");
    BMX_TRY(rank_candidates(&s, count));
    for (size_t j = 0; j < k; j++)
        memcpy(centres + j * d, s.means + s.peaks[j].index * d, d * sizeof *centres);
    return BMX_OK;
}
