/* A column's range starts as that of the middle of its weight. It takes in the next value on either
 * side for as long as the gap to that is modest beside the range so far. A long tail is thus kept,
 * and what lies beyond a void is not, unless it is a cluster. */
#include "mixture/init/inliers.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/threads.h"
#include "mixture/init/resolution.h"

enum { SAMPLE_ROWS = 16384, SAMPLE_VALUES = 1 << 22, FEWEST_ROWS = 2048 };

static const double TAIL = 0.1;       /* of the weight, on each side of the middle */
static const double WIDEST_GAP = 2;   /* in ranges */
static const double CLUSTER_ROWS = 8; /* within one range of each other, and not all alike */

typedef struct {
    double value, weight;
} entry;

static int compare_entries(const void *first, const void *second)
{
    const entry *a = first, *b = second;
    return (a->value > b->value) - (a->value < b->value);
}

/* How far it is from the end of a range to the next entry in that direction, or INFINITY if the
 * range stops there. `beyond` counts the entries that are left. */
static double next_gap(const entry *end, ptrdiff_t step, size_t beyond, double range, double unit)
{
    if (beyond == 0)
        return INFINITY;
    const entry *next = end + step;
    const double gap = fabs(next->value - end->value);
    if (range == 0 || gap <= WIDEST_GAP * range)
        return gap;
    double weight = 0;
    for (size_t i = 0; i < beyond; i++) {
        const entry *e = next + step * (ptrdiff_t)i;
        if (fabs(e->value - next->value) > range)
            break;
        weight += e->weight;
        if (weight >= CLUSTER_ROWS * unit && e->value != next->value)
            return gap;
    }
    return INFINITY;
}

/* Sets the places of the range's ends among n > 0 sorted entries. */
static void find_range(const entry *sorted, size_t n, size_t *low, size_t *high)
{
    double total = 0, below = sorted[0].weight, above = sorted[n - 1].weight;
    for (size_t i = 0; i < n; i++)
        total += sorted[i].weight;
    for (*low = 0; below <= TAIL * total;)
        below += sorted[++*low].weight;
    for (*high = n - 1; above <= TAIL * total;)
        above += sorted[--*high].weight;
    for (const double unit = fmin(total / (double)n, 1);;) {
        const double range = sorted[*high].value - sorted[*low].value;
        const double down = next_gap(sorted + *low, -1, *low, range, unit);
        const double up = next_gap(sorted + *high, 1, n - 1 - *high, range, unit);
        if (fmin(down, up) == INFINITY)
            return;
        *low -= down <= up;
        *high += down > up;
    }
}

typedef struct {
    const bmx_subset *sample;
    double *box;
    entry *scratch; /* [threads][n] */
} survey;

static bool survey_column(void *context, size_t a, size_t thread)
{
    const survey *s = context;
    const bmx_rows *rows = &s->sample->job.rows;
    entry *entries = s->scratch + thread * rows->n_rows;
    size_t n = 0, low = 0, high = 0;
    for (size_t i = 0; i < rows->n_rows; i++) {
        entries[n] = (entry){bmx_element(rows->data, rows->dtype, i * rows->n_columns + a),
                             s->sample->weights[i]};
        n += !isnan(entries[n].value);
    }
    qsort(entries, n, sizeof *entries, compare_entries);
    if (n)
        find_range(entries, n, &low, &high);
    s->box[a] = n ? entries[low].value : 0;
    s->box[rows->n_columns + a] = n ? entries[high].value : 0;
    return false;
}

static bmx_status find_box(const bmx_subset *sample, double *box)
{
    const size_t d = sample->job.rows.n_columns;
    const int threads = bmx_thread_count(&sample->job.compute, d, 2000 * (double)(sample->n * d));
    BMX_OWNED entry *scratch = bmx_alloc(sample->n * (size_t)threads, sizeof *scratch);
    if (!scratch)
        return bmx_fail_memory("the columns");
    bmx_visit_all(threads, d, survey_column, &(survey){sample, box, scratch});
    return BMX_OK;
}

static bool is_inside(const bmx_rows *rows, size_t row, const double *box)
{
    const size_t d = rows->n_columns;
    for (size_t a = 0; a < d; a++) {
        const double x = bmx_element(rows->data, rows->dtype, row * d + a);
        if (x < box[a] || x > box[d + a])
            return false;
    }
    return true;
}

/* All the rows stay if those inside are fewer than k, or than half. */
static bmx_status keep_inside(const bmx_subset *sample, size_t k, bmx_inliers *inliers)
{
    BMX_OWNED size_t *kept = bmx_alloc(sample->n, sizeof *kept);
    if (!kept)
        return bmx_fail_memory("the start's sample");
    size_t n = 0;
    for (size_t i = 0; i < sample->n; i++)
        if (is_inside(&sample->job.rows, i, inliers->box))
            kept[n++] = i;
    if (n < k || 2 * n < sample->n)
        for (n = 0; n < sample->n; n++)
            kept[n] = n;
    BMX_TRY(bmx_subset_open_part(&inliers->rows, sample, kept, n));
    inliers->rows.job.compute = sample->job.compute;
    return BMX_OK;
}

static bmx_status open_inliers(const bmx_job *job, size_t k, bmx_inliers *inliers)
{
    const size_t d = job->rows.n_columns;
    const size_t usual = bmx_max(bmx_min(SAMPLE_ROWS, SAMPLE_VALUES / d), FEWEST_ROWS);
    BMX_SCOPED(bmx_subset_close) bmx_subset sample = {0};
    BMX_SCOPED(bmx_subset_close) bmx_subset larger = {0};
    bmx_random random = bmx_random_stream(0, 1);
    inliers->box = bmx_alloc(2 * d, sizeof(double));
    if (!inliers->box)
        return bmx_fail_memory("the columns");
    BMX_TRY(bmx_subset_open(&sample, job, usual, (bmx_extent){0}, &random, BMX_ON_HOST));
    BMX_TRY(find_box(&sample, inliers->box));
    /* The box must not depend on k, or fits could not be compared. */
    if (sample.n >= bmx_min(64 * k, job->n_positive))
        return keep_inside(&sample, k, inliers);
    BMX_TRY(bmx_subset_open(&larger, job, 64 * k, (bmx_extent){0}, &random, BMX_ON_HOST));
    return keep_inside(&larger, k, inliers);
}

/* A rounded value stands for half a step on either side. In a constant column, the noise is made as
 * dense as a component on its floor. */
static void pad_box(const bmx_limits *limits, double *box)
{
    for (size_t a = 0; a < limits->d; a++) {
        double *lower = box + a, *upper = lower + limits->d;
        const double variance =
            limits->added && limits->added[a] > 0 ? limits->added[a] : limits->floors[0][a];
        const double margin = *upper > *lower
                                  ? limits->columns[a].step / 2
                                  : fmax(sqrt(M_PI / 2 * variance), DBL_EPSILON * fabs(*lower));
        *lower -= margin;
        *upper += margin;
    }
}

bmx_status bmx_find_family_limits(const bmx_job *job, bool matrices, double reg_covar,
                                  bmx_family family, size_t k, bmx_inliers *inliers,
                                  bmx_limits *limits)
{
    const bool robust = bmx_is_robust(&family);
    if (robust)
        BMX_TRY(open_inliers(job, k, inliers));
    BMX_TRY(bmx_find_limits(robust ? &inliers->rows.job : job, matrices, reg_covar, limits));
    limits->family = family;
    if (job->rows.error_kind)
        BMX_TRY(bmx_find_least_errors(job, limits));
    if (!robust)
        return BMX_OK;
    limits->n_rows = fmax(job->total_weight, (double)job->n_positive);
    limits->inliers = &inliers->rows.job;
    pad_box(limits, inliers->box);
    limits->family.box = family.box ? family.box : inliers->box;
    return family.noise ? bmx_check_noise(1, limits->family.box, limits->d) : BMX_OK;
}

void bmx_inliers_close(bmx_inliers *inliers)
{
    bmx_subset_close(&inliers->rows);
    free(inliers->box);
}
