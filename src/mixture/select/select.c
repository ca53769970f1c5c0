/* The public calls: checks, the grid of fits to make, and their table. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bellmix/source.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/modes.h"
#include "core/sized.h"
#include "mixture/init/columns.h"
#include "mixture/init/inliers.h"
#include "mixture/m_step/max_likelihood.h"
#include "mixture/select/finish.h"
#include "mixture/select/table.h"

enum { FOUR_LAYOUTS = 15, MAX_RESTARTS = 1000, DEFAULT_MAX_ITER = 1000 };
static const double DEFAULT_TOL = 1e-8;

void bmx_select_options_init(bmx_select_options *options, size_t size)
{
    const bmx_select_options defaults = {.covariances = FOUR_LAYOUTS,
                                         .restarts = 1,
                                         .max_iter = DEFAULT_MAX_ITER,
                                         .tol = DEFAULT_TOL,
                                         .reg_covar = BMX_REG_AUTO};
    bmx_fill_defaults(options, size, &defaults, sizeof defaults);
}

static bmx_family family_of(const bmx_select_options *o)
{
    return (bmx_family){.noise = o->noise, .df = o->df};
}

static bmx_status check_options(const bmx_select_options *o)
{
    if (o->n_counts == 0)
        return bmx_fail(BMX_ERR_ARGUMENT, "there are no numbers of components to try");
    if (o->n_counts > BMX_MAX_SELECT_COUNTS)
        return bmx_fail(BMX_ERR_LIMIT, "%zu numbers of components are too many: the limit is %d",
                        o->n_counts, BMX_MAX_SELECT_COUNTS);
    const unsigned all = (2U << BMX_FACTOR) - 1;
    if (o->covariances == 0 || o->covariances > all)
        return bmx_fail(BMX_ERR_ARGUMENT, "covariances is %u; it must be from 1 to %u",
                        o->covariances, all);
    if ((unsigned)o->criterion > BMX_ICL)
        return bmx_fail(BMX_ERR_ARGUMENT, "%d is not a bmx_criterion", (int)o->criterion);
    if ((unsigned)o->start > BMX_START_RANDOM)
        return bmx_fail(BMX_ERR_ARGUMENT, "%d is not a bmx_start", (int)o->start);
    if (o->restarts == 0 || o->max_iter == 0)
        return bmx_fail(BMX_ERR_ARGUMENT, "restarts and max_iter must be at least 1");
    if (o->restarts > MAX_RESTARTS)
        return bmx_fail(
            BMX_ERR_LIMIT,
            "%zu restarts are too many: each stands for dozens of starts, and the limit is %d",
            o->restarts, MAX_RESTARTS);
    if (!(o->tol >= 0))
        return bmx_fail(BMX_ERR_ARGUMENT, "tol is %g; it must not be negative", o->tol);
    const bmx_family family = family_of(o);
    const bool has_factors = o->covariances >> BMX_FACTOR;
    BMX_TRY(bmx_check_family(&family, has_factors));
    if (o->n_factors && !has_factors)
        return bmx_fail(BMX_ERR_ARGUMENT, "factors need factor covariance among the types");
    return bmx_check_update_options(o->reg_covar, 0);
}

static int count_workers(const bmx_job *job, size_t n_cells)
{
    return bmx_count_workers(job, n_cells, 1e4 * (double)(job->rows.n_rows * job->rows.n_columns));
}

static bmx_status check_row_count(const bmx_job *job, size_t least_k)
{
    const size_t n = job->n_positive, needed = bmx_max(least_k, 2);
    if (n < needed)
        return bmx_fail(
            BMX_ERR_DATA, "cannot choose a model for %zu row%s%s: it takes at least %zu", n,
            n == 1 ? "" : "s", n < job->rows.n_rows ? " whose weight is not zero" : "", needed);
    return bmx_job_check_counts(job, "an information criterion");
}

static bmx_status choose(bmx_search *search, const bmx_select_options *o,
                         const bmx_workers *workers, const bmx_rows *rows,
                         bmx_selection **selection)
{
    const bmx_job *job = bmx_first_job(workers);
    const bool matrices = bmx_layouts_of(o->covariances) & (1U << BMX_FULL | 1U << BMX_TIED);
    const bmx_cell *first = search->grid.cells;
    while (!first->wanted)
        first++;
    bmx_columns columns = {0};
    bmx_limits limits = {0};
    BMX_SCOPED(bmx_inliers_close) bmx_inliers inliers = {0};
    const size_t most_k = search->grid.cells[search->grid.n_cells - 1].k;
    bmx_status status = check_row_count(job, first->k);
    if (status == BMX_OK)
        status = bmx_columns_alloc(job->rows.n_columns, &columns);
    if (status == BMX_OK && job->rows.missing) /* to refuse a column that has no values */
        status = bmx_measure_columns(job, o->column_names, &columns);
    if (status == BMX_OK)
        status = bmx_find_family_limits(job, matrices, o->reg_covar, family_of(o), most_k, &inliers,
                                        &limits);
    if (status == BMX_OK)
        status = bmx_search_run(search, job, &limits, workers->watch);
    if (status == BMX_OK)
        status = bmx_finish_cells(search, o, workers);
    if (status == BMX_OK)
        status = bmx_tabulate(search, o, workers, rows, selection);
    free(limits.columns);
    free(columns.means);
    return status;
}

bmx_status bmx_select(const bmx_rows *rows, const bmx_select_options *options,
                      const bmx_compute *compute, bmx_selection **selection)
{
    BMX_DEFAULT_MODES;
    static const size_t usual_counts[] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
    if (!selection)
        return bmx_fail(BMX_ERR_ARGUMENT, "selection must not be null");
    bmx_select_options chosen;
    bmx_select_options_init(&chosen, sizeof chosen);
    bmx_job given;
    bmx_search search = {0};
    bmx_workers workers = {0};
    bmx_status status = bmx_job_init_summing(&given, rows, compute, 0);
    bmx_watch watch = {.compute = given.compute};
    if (status == BMX_OK)
        status = bmx_import(&chosen, sizeof chosen, options, "bmx_select_options");
    chosen.tol = chosen.tol == BMX_TOL_AUTO ? DEFAULT_TOL : chosen.tol;
    chosen.max_iter = chosen.max_iter == BMX_MAX_ITER_AUTO ? DEFAULT_MAX_ITER : chosen.max_iter;
    if (!chosen.n_components) {
        chosen.n_components = usual_counts;
        chosen.n_counts = sizeof usual_counts / sizeof *usual_counts;
    }
    if (status == BMX_OK)
        status = check_options(&chosen);
    const bmx_search_plan plan = {chosen.n_components,
                                  chosen.n_counts,
                                  chosen.covariances,
                                  chosen.start,
                                  chosen.seed,
                                  chosen.restarts,
                                  .selects = true,
                                  .max_iter = chosen.max_iter,
                                  .max_passes = SIZE_MAX,
                                  .n_factors = chosen.n_factors};
    if (status == BMX_OK)
        status = bmx_search_open(&search, &plan, given.rows.n_columns);
    if (status == BMX_OK)
        status = bmx_workers_open(&workers, rows, &given.compute,
                                  count_workers(&given, search.grid.n_cells), true, &watch);
    if (status == BMX_OK && given.rows.source && !given.rows.source->read)
        status = bmx_fail(BMX_ERR_ARGUMENT, "a selection needs a source that has `read`");
    if (status == BMX_OK)
        status = choose(&search, &chosen, &workers, &given.rows, selection);
    bmx_search_close(&search);
    bmx_workers_close(&workers);
    bmx_job_close(&given);
    return status;
}
