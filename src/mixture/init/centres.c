#include "mixture/init/centres.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "mixture/em/e_step.h"
#include "mixture/init/seeding.h"
#include "mixture/rows/missing/missing.h"

enum {
    MIN_SAMPLE = 32768,
    SAMPLE_PER_CENTRE = 64,
    CHEAP_KMEANS = 1 << 16, /* rows times centres times (columns + 8) */
    CHEAP_TRIES = 3,
    MANY_CENTRES = 16, /* a search seeds so many by regions, which misses fewer clusters too */
    VERY_MANY_CENTRES = 256, /* for more, a step of Lloyd's is not worth its pass */
    MAX_LLOYD_STEPS = 100,
    MAX_REPAIRS = 10, /* further steps that only refill empty groups */
};

/* Lloyd's iterations end when a step would take a smaller fraction than this off the inertia. */
static const double LLOYD_TOLERANCE = 3e-5;

static bmx_status seed_at_random(const bmx_subset *s, size_t k, bmx_random *random, size_t *chosen)
{
    bool *taken = bmx_alloc_zero(s->n, sizeof *taken);
    if (!taken)
        return bmx_fail_memory("the start");
    for (size_t j = 0; j < k; j++) {
        size_t row = bmx_subset_draw(s, random);
        for (int attempt = 0; taken[row] && attempt < 32; attempt++)
            row = bmx_subset_draw(s, random);
        for (size_t left = s->n; taken[row] && left; left--)
            row = (row + 1) % s->n;
        taken[row] = true;
        chosen[j] = row;
    }
    free(taken);
    return BMX_OK;
}

/* Each centre, a row so far, becomes the mean of that row and a random part of the sample. */
static bmx_status average_partition(const bmx_subset *s, size_t k, bmx_random *random,
                                    double *centres)
{
    const size_t d = s->job.rows.n_columns;
    double *sizes = bmx_alloc_zero(k, sizeof *sizes);
    if (!sizes)
        return bmx_fail_memory("the start");
    for (size_t i = 0; i < s->n; i++) {
        const size_t j = (size_t)(bmx_uniform(random) * (double)k),
                     row = bmx_subset_draw(s, random);
        const double step = 1 / (++sizes[j] + 1);
        for (size_t a = 0; a < d; a++) {
            const double x = bmx_element(s->data, s->job.rows.dtype, row * d + a);
            centres[j * d + a] += isnan(x) ? 0 : step * (x - centres[j * d + a]);
        }
    }
    free(sizes);
    return BMX_OK;
}

/* Gives each empty group half of the group with the most scatter in one column, cut across that
 * column. Spoils the sums. Returns whether it did so for any. */
static bool refill_empty_groups(bmx_sums *sums, double *centres)
{
    const size_t k = sums->k, d = sums->d;
    bool refilled = false;
    for (size_t empty = 0; empty < k; empty++) {
        if (sums->counts[empty] > 0)
            continue;
        size_t j = 0, column = 0;
        double most = 0;
        for (size_t i = 0; i < k * d; i++) {
            if (sums->second[i] <= most)
                continue;
            const double scatter =
                sums->second[i] - sums->first[i] / sums->counts[i / d] * sums->first[i];
            if (scatter > most && scatter > 1e-4 * sums->second[i]) {
                most = scatter;
                j = i / d;
                column = i % d;
            }
        }
        if (most == 0)
            break;
        for (size_t a = 0; a < d; a++)
            centres[empty * d + a] = centres[j * d + a] =
                sums->centres[j * d + a] + sums->first[j * d + a] / sums->counts[j];
        const double step = sqrt(most / sums->counts[j]) / 2;
        centres[j * d + column] -= step;
        centres[empty * d + column] += step;
        memset(sums->second + j * d, 0, d * sizeof(double));
        refilled = true;
    }
    return refilled;
}

/* The weighted sum of squared distances from rows to their groups' means. */
static double inertia_of(const bmx_sums *sums)
{
    double sum = 0;
    for (size_t j = 0; j < sums->k; j++)
        for (size_t i = j * sums->d; sums->counts[j] > 0 && i < (j + 1) * sums->d; i++)
            sum += sums->second[i] - sums->first[i] / sums->counts[j] * sums->first[i];
    return sum;
}

static bmx_status lloyd(const bmx_subset *s, size_t k, size_t steps, double variance,
                        double *centres, double *inertia)
{
    bmx_stats *stats = NULL;
    bmx_status status = bmx_stats_alloc(BMX_DIAG, k, s->job.rows.n_columns, &stats);
    for (size_t step = 0; status == BMX_OK && step < steps + MAX_REPAIRS; step++) {
        status = bmx_group_rows(&s->job, centres, variance, (bmx_e_step_mode){0}, stats);
        if (status != BMX_OK)
            break;
        *inertia = inertia_of(&stats->sums);
        const double decrease = step < steps ? bmx_move_to_means(&stats->sums, centres) : 0;
        if (!refill_empty_groups(&stats->sums, centres) && decrease <= LLOYD_TOLERANCE * *inertia)
            break;
    }
    bmx_stats_free(stats);
    return status;
}

/* `inertia` is set by the starts that group the rows. */
static bmx_status pick_once(const bmx_subset *s, bmx_seeding seeding, size_t k, bmx_extent extent,
                            bmx_random *random, double *centres, double *inertia)
{
    const bmx_start start = seeding.kind;
    const size_t steps = seeding.lloyd_steps ? seeding.lloyd_steps : MAX_LLOYD_STEPS;
    const bool greedy = start == BMX_START_KMEANS || start == BMX_START_KMEANS_PP;
    if (greedy && seeding.lloyd_steps && k >= MANY_CENTRES && !s->job.rows.missing) {
        BMX_TRY(bmx_seed_by_regions(s, k, extent.variance, random, centres));
        return k > VERY_MANY_CENTRES ? BMX_OK : lloyd(s, k, 1, extent.variance, centres, inertia);
    }
    size_t *chosen = bmx_alloc(k, sizeof *chosen);
    bmx_status status = chosen ? (greedy ? bmx_seed_greedily : seed_at_random)(s, k, random, chosen)
                               : bmx_fail_memory("the start");
    if (status == BMX_OK)
        status = bmx_job_fetch(&s->job, chosen, k, centres);
    free(chosen);
    if (status == BMX_OK)
        bmx_fill_missing(centres, k, s->job.rows.n_columns, extent.mean);
    if (status == BMX_OK && start == BMX_START_RANDOM)
        status = average_partition(s, k, random, centres);
    if (status != BMX_OK || start == BMX_START_KMEANS_PP)
        return status;
    return lloyd(s, k, start == BMX_START_KMEANS ? steps : 0, extent.variance, centres, inertia);
}

/* Runs k-means again, and keeps the tightest result. */
static bmx_status try_again(const bmx_subset *s, size_t k, bmx_extent extent, bmx_random *random,
                            double *centres, double least)
{
    const size_t count = k * s->job.rows.n_columns;
    double *other = bmx_alloc(count, sizeof *other), inertia = INFINITY;
    bmx_status status = other ? BMX_OK : bmx_fail_memory("the start");
    for (int tries = 1; status == BMX_OK && tries < CHEAP_TRIES; tries++) {
        status = pick_once(s, (bmx_seeding){.kind = BMX_START_KMEANS}, k, extent, random, other,
                           &inertia);
        if (status == BMX_OK && inertia < least * (1 - 1e-5)) {
            memcpy(centres, other, count * sizeof *centres);
            least = inertia;
        }
    }
    free(other);
    return status;
}

size_t bmx_centres_sample_size(size_t k)
{
    return bmx_max(MIN_SAMPLE, SAMPLE_PER_CENTRE * k);
}

bmx_status bmx_pick_centres(const bmx_job *job, bmx_seeding seeding, size_t k, bmx_extent extent,
                            double *centres)
{
    bmx_random random = bmx_random_stream(seeding.seed, seeding.restart);
    bmx_subset s = {0};
    double inertia = INFINITY;
    bmx_status status =
        bmx_subset_open(&s, job, bmx_centres_sample_size(k), extent, &random, BMX_ON_DEVICE);
    if (status == BMX_OK)
        status = pick_once(&s, seeding, k, extent, &random, centres, &inertia);
    /* Later restarts are there for variety, so they take k-means as it comes. */
    if (status == BMX_OK && seeding.kind == BMX_START_KMEANS && seeding.restart == 0 &&
        !seeding.lloyd_steps && bmx_mul(s.n * k, job->rows.n_columns + 8) <= CHEAP_KMEANS)
        status = try_again(&s, k, extent, &random, centres, inertia);
    bmx_subset_close(&s);
    return status;
}
