/* The kernels for rows with missing values, in float64 whatever the rows' type. This file is
 * compiled once for each instruction set, and BMX_KERNELS names the table that results. */
#include "backend/cpu/missing/impute.h"
#include "backend/cpu/missing/sum.h"

/* Reads one of the task's rows as the model's columns. */
static void read_row(const plan *p, size_t row, double *restrict x)
{
    const bmx_rows *rows = p->task->rows;
    const size_t d = p->d, start = row * rows->stride;
    const size_t *sources = p->task->imputation ? p->task->imputation->sources : NULL;
    if (sources)
        for (size_t a = 0; a < d; a++)
            x[a] = sources[a] == BMX_NO_COLUMN
                       ? NAN
                       : bmx_element(rows->data, rows->dtype, start + sources[a]);
    else
        for (size_t a = 0; a < d; a++)
            x[a] = bmx_element(rows->data, rows->dtype, start + a);
}

/* An imputation has nothing to do for a complete row, and leaves it out. */
static void load_chunk(const plan *p, worker *w, size_t begin, size_t end)
{
    const size_t d = p->d;
    uint32_t *missing = w->missing;
    w->n = 0;
    w->block.of = NULL;
    for (size_t row = begin; row < end; row++) {
        double *x = w->values + w->n * d;
        size_t m = 0;
        read_row(p, row, x);
        if (p->task->imputation && !p->task->imputation->targets)
            echo_row(p, row, x);
        for (size_t a = 0; a < d; a++) {
            missing[m] = (uint32_t)a;
            m += isnan(x[a]) != 0;
        }
        for (size_t i = 0; i < m; i++)
            x[missing[i]] = 0;
        if (m == 0 && p->task->imputation)
            continue;
        w->unsorted[w->n++] =
            (incomplete_row){.row = row, .x = x, .missing = missing, .n_missing = m};
        missing += m;
    }
}

/* Sorts the rows by their number of missing values, so that the short loops over those keep their
 * lengths from row to row and branches are predicted. Then finds the runs of one pattern. */
static void arrange_chunk(const plan *p, worker *w)
{
    memset(w->places, 0, (p->d + 2) * sizeof *w->places);
    for (size_t i = 0; i < w->n; i++)
        w->places[w->unsorted[i].n_missing + 1]++;
    for (size_t m = 0; m < p->d; m++)
        w->places[m + 1] += w->places[m];
    for (size_t i = 0; i < w->n; i++)
        w->rows[w->places[w->unsorted[i].n_missing]++] = w->unsorted[i];
    for (size_t i = w->n; i-- > 0;) {
        incomplete_row *row = &w->rows[i], *next = row + 1;
        const bool same =
            i + 1 < w->n && next->n_missing == row->n_missing &&
            memcmp(next->missing, row->missing, row->n_missing * sizeof *row->missing) == 0;
        row->run = same ? next->run : i;
        row->rest = row->run - i;
    }
}

static double run(const void *plan_, void *worker_, size_t chunk)
{
    const plan *p = plan_;
    const bmx_task *task = p->task;
    worker *w = worker_;
    const size_t begin = chunk * task->chunk_rows;
    load_chunk(p, w, begin, bmx_min(begin + task->chunk_rows, task->rows->n_rows));
    arrange_chunk(p, w);
    for (size_t g = 0; g < p->n_groups; g++)
        score_group(p, w, g);
    double likelihood = 0;
    for (size_t i = 0; i < w->n; i++)
        likelihood += finish_row(p, w, i);
    if (task->sums)
        sum_chunk(p, w, chunk);
    if (task->imputation)
        impute_chunk(p, w);
    return likelihood;
}

const bmx_kernels BMX_KERNELS = {.plan = make_plan, .worker = place_worker, .run = run};
