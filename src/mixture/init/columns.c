#include "mixture/init/columns.h"

#include "core/error.h"
#include "core/memory.h"
#include "mixture/em/e_step.h"
#include "mixture/init/subset.h"
#include "mixture/model/precision.h"
#include "mixture/rows/missing/missing.h"

bmx_status bmx_columns_alloc(size_t d, bmx_columns *columns)
{
    double *values = bmx_alloc_zero(2 * d, sizeof *values);
    *columns = (bmx_columns){d, values, values ? values + d : NULL};
    return values ? BMX_OK : bmx_fail_memory("the columns");
}

static bmx_status refuse_column(const bmx_job *job, const char *const *names, size_t column)
{
    const char *rows = job->n_positive < job->rows.n_rows ? " of positive weight" : "";
    if (names && names[column])
        return bmx_fail(BMX_ERR_DATA, "column \"%.200s\" is missing in every row%s; leave it out",
                        names[column], rows);
    return bmx_fail(BMX_ERR_DATA, "column %zu is missing in every row%s; leave it out", column,
                    rows);
}

/* The pass is centred on a row, so a constant column comes out with a variance of exactly 0. Where
 * that row has a missing value, repeated passes find the centre. */
bmx_status bmx_measure_columns(const bmx_job *job, const char *const *names, const bmx_columns *c)
{
    bmx_stats *stats = NULL;
    size_t unobserved = 0;
    bmx_e_step_mode mode = {.reg = c->variances, .unobserved = &unobserved};
    bmx_status status = bmx_stats_alloc(BMX_DIAG, 1, c->d, &stats);
    if (status == BMX_OK)
        status = bmx_first_row(job, c->means);
    if (status == BMX_OK) {
        bmx_fill_missing(c->means, 1, c->d, NULL);
        status = bmx_group_rows(job, c->means, 1, mode, stats);
    }
    if (status == BMX_OK && unobserved < c->d)
        status = refuse_column(job, names, unobserved);
    if (status == BMX_OK && job->rows.dtype == BMX_FLOAT32 &&
        bmx_squares_need_float64(&stats->sums)) {
        mode.float64 = true;
        status = bmx_group_rows(job, c->means, 1, mode, stats);
    }
    if (status == BMX_OK)
        bmx_stats_columns(stats, c->means, c->variances);
    bmx_stats_free(stats);
    return status;
}

bmx_extent bmx_columns_extent(const bmx_columns *c)
{
    double mean = 0;
    for (size_t a = 0; a < c->d; a++)
        mean += c->variances[a] / (double)c->d;
    return (bmx_extent){c->means, mean >= DBL_MIN ? mean : 1, NULL};
}
