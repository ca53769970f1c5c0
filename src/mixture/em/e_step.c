/* A pass takes its sums about the old means and leaves out tiny responsibilities. Both are harmless
 * while a component moves moderately. The sums show when one has not, and the pass is then made
 * again with a better centre or a lower floor. */
#include "mixture/em/e_step.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/clones.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/pool.h"
#include "core/threads.h"
#include "mixture/rows/missing/missing.h"

enum { MAX_PASSES = 4, MANY_COMPONENTS = 256, FEW_ROWS = 128 };

/* How far a component's count, times its variance, may shrink before what was left out matters. */
static const double MAX_SHRINKING = 64;

/* Merging n rows with a history of h adds n h / (n + h)^2 of the mean's squared move to the
 * variance. While n is at most this many times h, that keeps the variance from cancelling. */
static const double MAX_ADDED = 8;

typedef struct {
    const bmx_mixture *mixture;
    const double *reg;
    const double *fallback_variances;
    bmx_pseudo_counts added;
    double negligible;
    double weight_scale;
    double max_jump; /* a mean's squared move, in new variances, that cancellation allows */
    double total;    /* weight, in the back end's units */
    double empty;    /* likewise */
    double excess;   /* see distance_excess() */
    double *floors;  /* null for a hard pass */
    int threads;
    size_t room;     /* for each thread's variances */
    double *scratch; /* [threads][room] */
} review;

INLINE void find_variances(const review *r, const bmx_stats *stats, size_t j, double *variances)
{
    const size_t d = stats->sums.d;
    bmx_stats_variances(stats, j, variances);
    for (size_t a = 0; a < d; a++)
        variances[a] += r->reg[a];
    const double count = stats->sums.covariance == BMX_TIED ? r->total : stats->sums.counts[j];
    for (size_t a = 0; r->added.prior_scatter && a < d; a++)
        variances[a] += r->added.prior_scatter[a] / (count * r->weight_scale);
    if (stats->sums.covariance != BMX_SPHERICAL)
        return;
    double sum = 0;
    for (size_t a = 0; a < d; a++)
        sum += variances[a];
    for (size_t a = 0; a < d; a++)
        variances[a] = sum / (double)d;
}

INLINE bool has_jumped(const review *r, const bmx_sums *sums, size_t j, const double *variances)
{
    const double inverse = 1 / sums->counts[j], limit = r->max_jump;
    const double *centre = sums->centres + j * sums->d, *first = sums->first + j * sums->d;
    int64_t jumped = 0;
    for (size_t a = 0; a < sums->d; a++) {
        const double shift = first[a] * inverse;
        jumped |= (shift * shift > limit * variances[a]) & (centre[a] + shift != centre[a]);
    }
    return jumped;
}

/* The most that one of component j's variances has been divided by; at least 2. */
INLINE double shrinkage(const bmx_mixture *m, size_t j, const double *variances)
{
    const double *old = m->covariances + bmx_covariance_offset(m->covariance, m->d, j);
    const size_t step = bmx_diagonal_step(m->covariance, m->d), count = step ? m->d : 1;
    double most = 2;
    int64_t any = 0;
    for (size_t a = 0; a < count; a++)
        any |= old[a * step] > most * variances[a];
    for (size_t a = 0; any && a < count; a++)
        if (old[a * step] > most * variances[a])
            most = old[a * step] / variances[a];
    return most;
}

/* What is left out of a row weighs in a variance by the row's squared distance. This is how many
 * times the floors must fall for that: 1, unless the mean squared distance is well above d. */
static double distance_excess(const review *r, const bmx_sums *sums)
{
    const bmx_mixture *m = r->mixture;
    if (m->df)
        return 1;                                         /* u takes the distance out again */
    const double noise = m->log_sides ? m->log_noise : 0; /* which has the rest of the weight */
    double at_means = noise * r->total;
    for (size_t j = 0; r->floors && j < m->k; j++)
        if (sums->counts[j] > 0)
            at_means += sums->counts[j] * (m->log_weights[j] + m->log_norms[j] - noise);
    const double mean = r->floors ? 2 * (at_means - sums->log_likelihood) / r->total : 0;
    return fmax((mean - 2 * (double)m->d) / 4, 1);
}

static double lowest_floor(const review *r)
{
    const double fraction = fmin(r->added.prior_count / (r->total * r->weight_scale), 1);
    return fmax(r->negligible * fraction, BMX_LOWEST_FLOOR);
}

/* A component of few rows can lose most of a variance with one of them. Among many such, some do so
 * in every pass, so their floors start lower. */
static double first_floor(const review *r, size_t j, double n_rows)
{
    const double weight = exp(fmin(r->mixture->log_weights[j], 0));
    const bool frail = r->reg && r->mixture->k >= MANY_COMPONENTS && weight * n_rows < FEW_ROWS;
    return fmax(r->negligible * weight / (frail ? MAX_SHRINKING : 1), lowest_floor(r));
}

/* Lowers component j's floor to suit its sums, and says whether the old one was too high. At most
 * twice floor * total was left out. */
INLINE bool lower_floor(const review *r, const bmx_sums *sums, size_t j, const double *variances)
{
    const double count = sums->counts[j] < r->empty
                             ? r->empty
                             : sums->counts[j] / (shrinkage(r->mixture, j, variances) * r->excess);
    const double old = r->floors[j];
    const double floor = fmax(r->negligible * count / r->total, lowest_floor(r));
    r->floors[j] = fmin(old, floor);
    return old > MAX_SHRINKING * floor;
}

/* Whether component j has so large a history count that this pass's errors are lost in it. */
static bool has_much_history(const review *r, const bmx_sums *sums, size_t j)
{
    if (!r->added.history_counts)
        return false;
    const double expected = exp(r->mixture->log_weights[j]) * r->total;
    return fmax(sums->counts[j], expected) * r->weight_scale <=
           MAX_ADDED * r->added.history_counts[j];
}

typedef struct {
    const review *review;
    const bmx_stats *stats;
} inspection;

WIDE_VECTORS static bool calls_for_pass(void *context, size_t j, size_t thread)
{
    const inspection *of = context;
    const review *r = of->review;
    const bmx_sums *sums = &of->stats->sums;
    const bool tied = sums->covariance == BMX_TIED;
    if (has_much_history(r, sums, j))
        return false;
    double *variances = r->scratch + (tied ? 0 : r->room * thread);
    bool again = false;
    if (sums->counts[j] >= r->empty) {
        if (!tied)
            find_variances(r, of->stats, j, variances);
        again = has_jumped(r, sums, j, variances);
    }
    if (r->floors && r->mixture->log_weights[j] > -INFINITY)
        again |= lower_floor(r, sums, j, variances);
    return again;
}

static bool needs_another_pass(review *r, const bmx_stats *stats)
{
    r->excess = distance_excess(r, &stats->sums);
    if (stats->sums.covariance == BMX_TIED)
        find_variances(r, stats, 0, r->scratch);
    return bmx_visit_all(r->threads, stats->sums.k, calls_for_pass, &(inspection){r, stats}) !=
           SIZE_MAX;
}

static void move_centres(const review *r, bmx_sums *sums)
{
    for (size_t j = 0; j < sums->k; j++)
        if (sums->counts[j] >= r->empty)
            for (size_t i = j * sums->d; i < (j + 1) * sums->d; i++)
                sums->centres[i] += sums->first[i] / sums->counts[j];
}

/* On the threads that last wrote the means, whose caches hold them. */
static void centre_on_mean(void *context, size_t j)
{
    const inspection *of = context;
    const size_t d = of->stats->sums.d;
    memcpy(of->stats->sums.centres + j * d, of->review->mixture->means + j * d, d * sizeof(double));
}

/* A row whose square overflows shows on a diagonal. */
WIDE_VECTORS static bool has_overflowed(void *context, size_t j, size_t thread)
{
    (void)thread;
    const bmx_sums *sums = context;
    const size_t step = bmx_is_matrix(sums->covariance) ? sums->d + 1 : 1;
    const double *second = bmx_second(sums, j);
    int64_t finite = 1;
    for (size_t a = 0; a < sums->d; a++)
        finite &= fabs(second[a * step]) <= DBL_MAX;
    return !finite;
}

static bool is_finite(const review *r, bmx_sums *sums)
{
    const size_t count = sums->covariance == BMX_TIED ? 1 : sums->k;
    return bmx_visit_all(r->threads, count, has_overflowed, sums) == SIZE_MAX;
}

static bmx_status one_pass(const bmx_job *job, const review *r, bmx_pass *pass, bmx_sums *sums)
{
    for (;;) {
        if (r->threads > 1 && bmx_names_a_gpu(job->compute.device))
            bmx_expect_work();
        const bmx_status status =
            pass->absent
                ? bmx_group_with_missing(job, r->mixture, pass, r->fallback_variances, sums)
                : job->backend->e_step(job->session, r->mixture, pass, sums);
        if (status != BMX_OK || is_finite(r, sums))
            return status;
        if (pass->float64 || job->rows.dtype == BMX_FLOAT64)
            return bmx_fail(BMX_ERR_DATA,
                            "the rows are so far apart that their variance overflows");
        pass->float64 = true;
    }
}

static bool sums_in_float64(const bmx_job *job, const bmx_sums *sums)
{
    return job->rows.dtype == BMX_FLOAT64 ||
           (!bmx_names_a_gpu(job->compute.device) && !job->rows.missing &&
            bmx_sums_are_sparse(sums->covariance, sums->k));
}

bmx_status bmx_e_step(const bmx_job *job, const bmx_mixture *mixture, bmx_e_step_mode mode,
                      bmx_stats *stats)
{
    bmx_sums *sums = &stats->sums;
    const int threads = bmx_thread_count(&job->compute, sums->k, 150 * (double)(sums->k * sums->d));
    const size_t room = sums->d + BMX_SCRATCH_GAP;
    const size_t n_absent = mode.hard && job->rows.missing ? sums->k * sums->d : 0;
    double *scratch = bmx_alloc(sums->k + n_absent + room * (size_t)threads, sizeof *scratch);
    if (!scratch)
        return bmx_fail_memory("a pass over the rows");
    stats->total_weight = job->total_weight;
    stats->n_rows = (double)job->n_positive;
    review r = {.mixture = mixture,
                .reg = mode.reg,
                .fallback_variances = mode.fallback_variances,
                .added = mode.pseudo_counts,
                .weight_scale = job->weight_scale,
                .negligible = fmax(mode.negligible, bmx_negligible(job->rows.dtype)),
                .max_jump = sums_in_float64(job, sums) || mode.lenient ? 1e4 : 16,
                .total = job->total_weight / job->weight_scale,
                .empty = fmax(bmx_empty_count(stats) / job->weight_scale, DBL_MIN),
                .floors = mode.hard ? NULL : scratch,
                .threads = threads,
                .room = room,
                .scratch = scratch + sums->k + n_absent};
    for (size_t j = 0; r.floors && j < sums->k; j++)
        r.floors[j] = first_floor(&r, j, stats->n_rows);
    bmx_for_each(threads, sums->k, centre_on_mean, &(inspection){&r, stats});

    bmx_pass pass = {
        .floors = r.floors,
        .hard = mode.hard,
        /* Rows with missing values are sorted by pattern, so they cannot be aligned. */
        .float64 = mode.float64 || (job->aligned && job->rows.missing) || job->rows.error_kind,
        .n_whole = job->aligned && !job->rows.error_kind ? job->rows.n_rows : 0,
        .absent = n_absent ? scratch + sums->k : NULL};
    bmx_status status = one_pass(job, &r, &pass, sums);
    for (int made = 1; status == BMX_OK && r.reg && made < MAX_PASSES; made++) {
        if (!needs_another_pass(&r, stats))
            break;
        move_centres(&r, sums);
        status = one_pass(job, &r, &pass, sums);
    }
    if (status == BMX_OK && mode.unobserved)
        *mode.unobserved = pass.absent ? bmx_first_unobserved(sums, pass.absent) : sums->d;
    if (status == BMX_OK && job->weight_scale != 1)
        bmx_sums_scale(sums, job->weight_scale);
    stats->noise_count = 0;
    if (status == BMX_OK && mixture->log_sides)
        bmx_count_noise(stats, bmx_negligible(job->rows.dtype));
    free(scratch);
    return status;
}

double bmx_centres_resolution(const double *centres, size_t k, size_t d, double variance)
{
    for (size_t j = 1; j < k; j++) {
        double sum = 0;
        for (size_t i = j * d; i < (j + 1) * d; i++)
            sum += (centres[i] - centres[i - d]) * (centres[i] - centres[i - d]);
        if (sum > 1e-200)
            variance = fmin(variance, sum / (double)d);
    }
    return variance;
}

bmx_status bmx_group_rows(const bmx_job *job, const double *centres, double variance,
                          bmx_e_step_mode mode, bmx_stats *stats)
{
    const size_t k = stats->sums.k, d = stats->sums.d;
    double *values = bmx_alloc(4 * k, sizeof *values);
    if (!values)
        return bmx_fail_memory("the start");
    const bmx_mixture balls =
        bmx_balls(centres, k, d, bmx_centres_resolution(centres, k, d, variance), values);
    mode.hard = true;
    const bmx_status status = bmx_e_step(job, &balls, mode, stats);
    free(values);
    return status;
}
