/* Each region is a small job on one thread. Their statistics are merged in order, so the bits do
 * not depend on the number of threads. */
#include "mixture/em/regions.h"

#include "core/error.h"
#include "core/order.h"
#include "core/threads.h"

/* Copying and packing a candidate cost as much as scoring it on this many rows. */
enum { SET_UP_ROWS = 400 };

static const double MOST_COST = 0.5; /* of an ordinary pass */

typedef struct {
    size_t index, n_rows, first_row, n_candidates;
} region;

typedef struct {
    const bmx_job *job;
    const bmx_model *model;
    bmx_e_step_mode mode;
    const bmx_candidates *lists;
    region *regions; /* the dearest first */
    size_t *order;   /* [n] the rows, region by region; then [n_regions + 1] where each starts */
    bmx_stats *stats;
    atomic_size_t turn;
} pass;

static size_t cost_of(const region *r)
{
    return r->n_rows ? (r->n_rows + SET_UP_ROWS) * r->n_candidates : 0;
}

static int compare_regions(const void *first, const void *second)
{
    const region *a = first, *b = second;
    if (cost_of(a) != cost_of(b))
        return cost_of(a) > cost_of(b) ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

/* Returns the regions' cost, in scores: SIZE_MAX if some rows have no candidate. */
static size_t sort_rows(const pass *p, const int64_t *labels)
{
    const bmx_candidates *lists = p->lists;
    const size_t n = p->job->rows.n_rows, count = lists->pivots.k;
    size_t *starts = p->order + n;
    bmx_order_by_group(labels, n, count, p->order, starts);
    for (size_t r = 0; r < count; r++)
        p->regions[r] = (region){r, starts[r + 1] - starts[r], starts[r], 0};
    for (size_t j = 0; j < p->model->k; j++)
        for (size_t r = 0; r < count; r++)
            p->regions[r].n_candidates += lists->listed[j * count + r];
    size_t cost = 0;
    for (size_t r = 0; r < count; r++) {
        const bool stranded = p->regions[r].n_rows && !p->regions[r].n_candidates;
        cost = stranded ? SIZE_MAX : bmx_add(cost, cost_of(p->regions + r));
    }
    qsort(p->regions, count, sizeof *p->regions, compare_regions);
    return cost;
}

typedef struct {
    size_t *candidates;
    void *values;
    double *weights;
    bmx_model *model;
    bmx_stats *stats;
} part;

static void free_part(part *s)
{
    free(s->candidates);
    free(s->values);
    free(s->weights);
    bmx_model_free(s->model);
    bmx_stats_free(s->stats);
}

static bmx_status sum_region(const pass *p, const region *r, part *s)
{
    bmx_rows rows = p->job->rows;
    const size_t *order = p->order + r->first_row;
    s->candidates = bmx_alloc(r->n_candidates, sizeof *s->candidates);
    s->values = bmx_alloc(r->n_rows * rows.n_columns, bmx_dtype_size(rows.dtype));
    s->weights = bmx_alloc(r->n_rows, sizeof *s->weights);
    if (!s->candidates || !s->values || !s->weights)
        return BMX_ERR_MEMORY;
    for (size_t j = 0, count = 0; j < p->model->k; j++)
        if (p->lists->listed[j * p->lists->pivots.k + r->index])
            s->candidates[count++] = j;
    BMX_TRY(bmx_model_pick(p->model, s->candidates, r->n_candidates, &s->model));
    BMX_TRY(bmx_stats_create(s->model, &s->stats));
    bmx_copy_rows(&rows, order, r->n_rows, s->values);
    for (size_t i = 0; i < r->n_rows; i++)
        s->weights[i] = bmx_row_weight(&rows, order[i]) * p->job->weight_scale;
    rows.data = s->values;
    rows.weights = rows.weights ? s->weights : NULL;
    rows.n_rows = r->n_rows;
    rows.stride = 0;
    BMX_SCOPED(bmx_job_close) bmx_job job;
    BMX_TRY(
        bmx_job_open_copy(&job, &rows, &(bmx_compute){sizeof(bmx_compute), .n_threads = 1}, true));
    const bmx_mixture mixture = bmx_model_view(s->model);
    return job.n_positive ? bmx_e_step(&job, &mixture, p->mode, s->stats) : BMX_OK;
}

static bool fails_to_add(void *context, size_t i, size_t thread)
{
    (void)thread;
    pass *p = context;
    BMX_SCOPED(free_part) part s = {0};
    bmx_status status = p->regions[i].n_rows ? sum_region(p, p->regions + i, &s) : BMX_OK;
    for (double since = 0; atomic_load(&p->turn) != i;)
        bmx_wait(&since);
    if (status == BMX_OK && s.stats)
        status = bmx_merge_picked(p->stats, s.stats, s.candidates);
    atomic_store(&p->turn, i + 1);
    return status != BMX_OK;
}

bmx_status bmx_e_step_by_regions(const bmx_job *job, const bmx_model *model, bmx_e_step_mode mode,
                                 const bmx_candidates *lists, bmx_stats *stats, bool *pays)
{
    const size_t n = job->rows.n_rows;
    BMX_OWNED int64_t *labels = bmx_alloc(n, sizeof *labels);
    BMX_OWNED region *regions = bmx_alloc(lists->pivots.k, sizeof *regions);
    BMX_OWNED size_t *order = bmx_alloc(n + lists->pivots.k + 1, sizeof *order);
    if (!labels || !regions || !order)
        return bmx_fail_memory("the candidate lists");
    BMX_TRY(bmx_find_regions(job, lists, labels));
    pass p = {job, model, mode, lists, regions, order, .stats = stats};
    const size_t cost = sort_rows(&p, labels);
    *pays = (double)cost < (double)(n * model->k) * MOST_COST;
    size_t failed = SIZE_MAX;
    if (*pays) {
        bmx_clear_stats(stats);
        BMX_TRY(bmx_visit_in_order(
            bmx_thread_count(&job->compute, lists->pivots.k, (double)(cost * model->d)),
            lists->pivots.k, fails_to_add, &p, &job->compute, &(double){0}, &failed));
    }
    const bmx_mixture mixture = bmx_model_view(model);
    return !*pays               ? bmx_e_step(job, &mixture, mode, stats)
           : failed == SIZE_MAX ? BMX_OK
                                : bmx_fail_memory("the candidate lists");
}
