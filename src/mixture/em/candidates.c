/* A row's region is that of the nearest pivot, which is one of the means. Columns are measured in
 * their deviations within components. A component's gap from a region is how many of its own
 * deviations it lies from the plane halfway between its own pivot and the region's. Regions list
 * the components up to a widest gap, which a trial on some of the rows sets. */
#include "mixture/em/candidates.h"

#include <float.h>

#include "core/clones.h"
#include "core/error.h"
#include "core/threads.h"
#include "mixture/rows/batches.h"

enum {
    FEWEST_COMPONENTS = 2048,
    TRIAL_ROWS = 1024,
    TOP = 16, /* components of each that the trial looks at */
};

/* One in a thousand of a Gaussian's rows lies beyond this gap, which a trial might not see. */
static const float LEAST_GAP = 3;

/* What the trial rows' log densities lose if a component at this gap is left out. */
typedef struct {
    float gap;
    double loss;
} omission;

typedef struct {
    const bmx_job *job;
    bmx_mixture mixture;
    bmx_candidates *lists;
    bool hard;
    size_t n_regions;
    float widest_gap;
    double *pivots;              /* [n_regions][d] */
    double *variances, *factors; /* [n_regions][d] the same for each */
    double *zeros, *ones;        /* [n_regions] */
    float *columns;              /* [d][n_regions] the pivots in those units, about the first */
    int64_t *homes;              /* [k] the region of each mean */
    int64_t *regions;            /* [TRIAL_ROWS] */
    int64_t *top;                /* [TRIAL_ROWS][TOP] */
    void *top_log_joint;         /* likewise */
    omission *omissions;         /* likewise */
    size_t room;
    float *scratch; /* [threads][room] */
} lister;

bool bmx_may_list_candidates(const bmx_model *model, const bmx_job *job)
{
    return model->k >= FEWEST_COMPONENTS && !job->rows.missing && !job->rows.error_kind &&
           !model->n_factors && bmx_can_deal(job) && !bmx_names_a_gpu(job->compute.device);
}

static void place(lister *l, int threads, bmx_arena *arena)
{
    const size_t k = l->mixture.k, d = l->mixture.d, count = l->n_regions;
    l->regions = bmx_take(arena, TRIAL_ROWS, sizeof(int64_t));
    l->lists->listed = bmx_take(arena, k * count, sizeof(bool));
    l->pivots = bmx_take(arena, count * d, sizeof(double));
    l->variances = bmx_take(arena, count * d, sizeof(double));
    l->factors = bmx_take(arena, count * d, sizeof(double));
    l->zeros = bmx_take(arena, count, sizeof(double));
    l->ones = bmx_take(arena, count, sizeof(double));
    l->columns = bmx_take(arena, d * count, sizeof(float));
    l->homes = bmx_take(arena, k, sizeof(int64_t));
    l->top = bmx_take(arena, TRIAL_ROWS, TOP * sizeof(int64_t));
    l->top_log_joint = bmx_take(arena, TRIAL_ROWS, TOP * sizeof(double));
    l->omissions = bmx_take(arena, TRIAL_ROWS, TOP * sizeof(omission));
    l->scratch = bmx_take(arena, (size_t)threads * l->room, sizeof(float));
}

static void choose_pivots(const lister *l, const double *weights)
{
    const bmx_mixture *m = &l->mixture;
    const size_t d = m->d;
    memset(l->variances, 0, d * sizeof(double));
    for (size_t j = 0; j < m->k; j++)
        for (size_t a = 0; a < d; a++)
            l->variances[a] += weights[j] * bmx_variance(m, j, a);
    for (size_t r = 0; r < l->n_regions; r++) {
        const double *mean = m->means + r * m->k / l->n_regions * d;
        l->zeros[r] = 0;
        l->ones[r] = 1;
        for (size_t a = 0; a < d; a++) {
            l->pivots[r * d + a] = mean[a];
            l->variances[r * d + a] = l->variances[a];
            l->factors[r * d + a] = 1 / sqrt(l->variances[a]);
            l->columns[a * l->n_regions + r] = (float)((mean[a] - l->pivots[a]) * l->factors[a]);
        }
    }
    l->lists->pivots = (bmx_mixture){.covariance = BMX_DIAG,
                                     .k = l->n_regions,
                                     .d = d,
                                     .log_weights = l->zeros,
                                     .log_norms = l->zeros,
                                     .means = l->pivots,
                                     .covariances = l->variances,
                                     .factors = l->factors,
                                     .condition_numbers = l->ones};
}

bmx_status bmx_find_regions(const bmx_job *job, const bmx_candidates *lists, int64_t *regions)
{
    return bmx_evaluate_copy(&job->rows, &job->compute, &lists->pivots,
                             (bmx_outputs){.labels = regions});
}

static bmx_status find_homes(const lister *l)
{
    const bmx_mixture *m = &l->mixture;
    const bmx_rows means = {sizeof means, .data = m->means, .n_rows = m->k, .n_columns = m->d};
    return bmx_evaluate_copy(&means, &l->job->compute, &l->lists->pivots,
                             (bmx_outputs){.labels = l->homes});
}

/* Component j's gaps from `count` regions. With t the step between the pivots and e the mean less
 * its own, that is t (t / 2 - e) / sqrt(t' covariance t), of which only the diagonal is used. */
WIDE_VECTORS static void find_gaps(const lister *l, size_t j, size_t first, size_t count,
                                   float *restrict gaps, float *restrict spreads)
{
    const bmx_mixture *m = &l->mixture;
    const size_t home = (size_t)l->homes[j];
    for (size_t r = 0; r < count; r++) {
        gaps[r] = 0;
        spreads[r] = FLT_MIN;
    }
    for (size_t a = 0; a < m->d; a++) {
        const float *pivots = l->columns + a * l->n_regions, own = pivots[home];
        const double factor = l->factors[a];
        const float e = (float)((m->means[j * m->d + a] - l->pivots[home * m->d + a]) * factor);
        const float variance = (float)(bmx_variance(m, j, a) * factor * factor);
        for (size_t r = 0; r < count; r++) {
            const float t = pivots[first + r] - own;
            gaps[r] += t * (t / 2 - e);
            spreads[r] += t * t * variance;
        }
    }
    for (size_t r = 0; r < count; r++)
        gaps[r] = fmaxf(gaps[r] / sqrtf(spreads[r]), 0); /* which an overflow makes 0 */
}

static int compare_omissions(const void *first, const void *second)
{
    const omission *a = first, *b = second;
    if (a->gap != b->gap)
        return a->gap < b->gap ? -1 : 1;
    return (a->loss > b->loss) - (a->loss < b->loss);
}

/* A row that loses all its top components is taken to fall to the last of them. Returns half its
 * squared distance from the first. */
static double try_row(const lister *l, size_t i, size_t row)
{
    const bmx_rows *rows = &l->job->rows;
    const bmx_dtype dtype = bmx_result_dtype(rows->dtype);
    omission *omissions = l->omissions + i * TOP;
    for (size_t t = 0; t < TOP; t++) {
        find_gaps(l, (size_t)l->top[i * TOP + t], (size_t)l->regions[i], 1, &omissions[t].gap,
                  l->scratch);
        omissions[t].loss = fmax(bmx_element(l->top_log_joint, dtype, i * TOP + t), -FLT_MAX);
    }
    const size_t best = (size_t)l->top[i * TOP];
    const double apart =
        l->mixture.log_weights[best] + l->mixture.log_norms[best] - omissions[0].loss;
    double density = omissions[TOP - 1].loss;
    qsort(omissions, TOP, sizeof *omissions, compare_omissions);
    for (omission *o = omissions; o < omissions + TOP; o++) {
        const double rise =
            fmax(o->loss - density, 0) + (l->hard ? 0 : log1p(exp(-fabs(o->loss - density))));
        density += rise;
        o->loss = rise * bmx_row_weight(rows, row);
    }
    return apart;
}

static bmx_status set_widest_gap(lister *l, double loss)
{
    bmx_rows trial = l->job->rows;
    const size_t step = bmx_max(trial.n_rows / TRIAL_ROWS, 1);
    trial.n_rows = bmx_min(trial.n_rows, TRIAL_ROWS);
    trial.stride *= step;
    BMX_TRY(bmx_evaluate_copy(&trial, &l->job->compute, &l->lists->pivots,
                              (bmx_outputs){.labels = l->regions}));
    BMX_TRY(bmx_evaluate_copy(
        &trial, &l->job->compute, &l->mixture,
        (bmx_outputs){.n_top = TOP, .top_components = l->top, .top_log_joint = l->top_log_joint}));
    double allowed = 0;
    for (size_t i = 0; i < trial.n_rows; i++) {
        const double apart = try_row(l, i, i * step);
        allowed += loss * (l->hard ? apart : 1) * bmx_row_weight(&l->job->rows, i * step);
    }
    size_t kept = trial.n_rows * TOP;
    qsort(l->omissions, kept, sizeof *l->omissions, compare_omissions);
    while (kept > 1 && l->omissions[kept - 1].loss <= allowed)
        allowed -= l->omissions[--kept].loss;
    l->widest_gap = fmaxf(l->omissions[kept - 1].gap, l->hard ? 0 : LEAST_GAP);
    return BMX_OK;
}

static bool list_component(void *context, size_t j, size_t thread)
{
    const lister *l = context;
    float *gaps = l->scratch + thread * l->room;
    const bool weighs = l->mixture.log_weights[j] > -INFINITY;
    find_gaps(l, j, 0, l->n_regions, gaps, gaps + l->n_regions);
    for (size_t r = 0; r < l->n_regions; r++)
        l->lists->listed[j * l->n_regions + r] = gaps[r] <= l->widest_gap && weighs;
    return false;
}

bmx_status bmx_list_candidates(const bmx_job *job, const bmx_model *model, bool hard, double loss,
                               bmx_candidates *lists)
{
    const size_t k = model->k, count = (size_t)sqrt(2 * (double)k);
    const int threads = bmx_thread_count(&job->compute, k, 10 * (double)(k * count * model->d));
    lister l = {
        job, bmx_model_view(model), lists, hard, count, .room = 2 * (count + BMX_SCRATCH_GAP)};
    bmx_arena arena = {0};
    place(&l, threads, &arena);
    if (!bmx_arena_reserve(&arena, &lists->block))
        return bmx_fail_memory("the candidate lists");
    place(&l, threads, &arena);
    choose_pivots(&l, model->weights);
    BMX_TRY(find_homes(&l));
    BMX_TRY(set_widest_gap(&l, loss));
    bmx_visit_all(threads, k, list_component, &l);
    return BMX_OK;
}
