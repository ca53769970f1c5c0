#include "mixture/use/totals.h"

#include "bellmix/summary.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/modes.h"
#include "core/sized.h"
#include "core/threads.h"
#include "mixture/model/covariance.h"
#include "mixture/rows/blocks/source.h"

enum { BLOCK_VALUES = 1 << 20 };

/* A back end that is asked for the best score screens nothing out. With more components than this,
 * it is cheaper to ask only which is the best, and to score that one here. */
enum { FEW_COMPONENTS = 32 };

static double log_joint(const bmx_model *m, size_t j, const double *row, double *scratch)
{
    for (size_t a = 0; a < m->d; a++)
        scratch[a] = row[a] - m->means[j * m->d + a];
    return m->log_weights[j] + m->log_norms[j] - bmx_whiten(m, j, scratch) / 2;
}

/* The rows are float64, and on the host. `results` has room for 3 n + d doubles. */
static bmx_status add_block(const bmx_model *model, const bmx_rows *rows,
                            const bmx_compute *compute, double *results, bmx_totals *sums)
{
    const size_t n = rows->n_rows;
    const bmx_mixture mixture = bmx_model_view(model);
    const bool rescores = model->k > FEW_COMPONENTS && !rows->missing && !rows->error_kind &&
                          !bmx_latent_count(&mixture);
    const bmx_outputs outputs = {.size = sizeof outputs,
                                 .log_density = results,
                                 .labels =
                                     rescores || sums->sizes ? (void *)(results + 2 * n) : NULL,
                                 .n_top = 1,
                                 .top_log_joint = rescores ? NULL : results + n};
    BMX_TRY(bmx_evaluate(model, rows, compute, &outputs));
    for (size_t i = 0; i < n; i++) {
        const double weight = bmx_row_weight(rows, i),
                     *row = (const double *)rows->data + i * model->d;
        if (weight == 0)
            continue;
        const int64_t label = outputs.labels ? outputs.labels[i] : 0;
        const double gaussian = !rescores   ? results[n + i]
                                : label < 0 ? -INFINITY
                                            : log_joint(model, (size_t)label, row, results + 3 * n);
        sums->likelihood += weight * results[i];
        sums->certainty +=
            weight * fmin(fmax(gaussian, bmx_log_noise_at(&mixture, row)) - results[i], 0);
        if (sums->sizes)
            *(label < 0 ? &sums->noise_size : sums->sizes + label) += weight;
    }
    return BMX_OK;
}

static bmx_status add_rows(const bmx_model *model, const bmx_job *job, const double *weights,
                           bmx_totals *sums)
{
    const size_t n = job->rows.n_rows, d = model->d;
    const bmx_rows given = bmx_errors_of(&job->rows);
    const size_t m = given.n_columns, most = bmx_min(n, bmx_ceil_div(BLOCK_VALUES, d + m + 3));
    size_t *indices = bmx_alloc(most, sizeof *indices);
    double *values = bmx_alloc(most * (d + m + 3) + d, sizeof *values);
    bmx_status status = indices && values ? BMX_OK : bmx_fail_memory("the criteria");
    for (size_t at = 0; status == BMX_OK && at < n; at += most) {
        double *errors = m ? values + most * (d + 3) + d : NULL;
        const bmx_rows block = {.size = sizeof block,
                                .data = values,
                                .n_rows = bmx_min(most, n - at),
                                .n_columns = d,
                                .weights = weights ? weights + at : NULL,
                                .missing = job->rows.missing,
                                .error_kind = job->rows.error_kind,
                                .errors = errors};
        for (size_t i = 0; m && i < block.n_rows * m; i++)
            errors[i] = bmx_element(given.data, given.dtype, (at + i / m) * given.stride + i % m);
        for (size_t i = 0; i < block.n_rows; i++)
            indices[i] = at + i;
        status = bmx_job_fetch(job, indices, block.n_rows, values);
        if (status == BMX_OK)
            status = bmx_report(&job->compute, &(bmx_progress){0});
        if (status == BMX_OK)
            status = add_block(model, &block, &job->compute, values + most * d, sums);
    }
    free(indices);
    free(values);
    return status;
}

static bmx_status add_source(const bmx_model *model, const bmx_job *whole, bmx_totals *sums)
{
    const bmx_source *source = whole->rows.source;
    bmx_status status = BMX_OK;
    for (size_t b = 0; status == BMX_OK && b < source->n_blocks; b++) {
        bmx_rows block = {.size = sizeof block};
        bmx_job job = {0};
        status = bmx_source_read(source, b, &block);
        if (status != BMX_OK || block.n_rows == 0)
            continue;
        block.missing = whole->rows.missing;
        status = bmx_job_init(&job, &block, &whole->compute, model->d);
        if (status == BMX_OK)
            status = bmx_job_open(&job, false);
        if (status == BMX_OK)
            status = add_rows(model, &job, block.weights, sums);
        bmx_job_close(&job);
    }
    return status;
}

bmx_status bmx_add_totals(const bmx_model *model, const bmx_job *job, const double *weights,
                          bmx_totals *sums)
{
    return job->rows.source ? add_source(model, job, sums) : add_rows(model, job, weights, sums);
}

bmx_status bmx_summarize(const bmx_model *model, const bmx_rows *rows, const bmx_compute *compute,
                         bmx_summary *summary)
{
    BMX_DEFAULT_MODES;
    bmx_summary s = {0};
    BMX_TRY(bmx_import(&s, sizeof s, summary, "bmx_summary"));
    BMX_REQUIRE(model && s.sizes, "model, summary and its sizes");
    BMX_SCOPED(bmx_job_close) bmx_job job = {0};
    BMX_TRY(bmx_job_init_summing(&job, rows, compute, model->d));
    if (job.rows.source && !job.rows.source->read)
        return bmx_fail(BMX_ERR_ARGUMENT, "a summary needs a source that has `read`");
    const double *weights = job.rows.weights;
    BMX_TRY(bmx_job_open_summing(&job));
    if (job.n_positive == 0)
        return bmx_fail(BMX_ERR_DATA, "a summary needs a row whose weight is not zero");
    bmx_totals sums = {.sizes = memset(s.sizes, 0, model->k * sizeof *s.sizes)};
    BMX_TRY(bmx_add_totals(model, &job, weights, &sums));
    const double p = bmx_job_check_counts(&job, "BIC") == BMX_OK ? (double)s.n_parameters : NAN;
    s.noise_size = sums.noise_size;
    s.total_weight = job.total_weight;
    s.log_likelihood = sums.likelihood;
    s.bic = -2 * sums.likelihood + p * log(job.total_weight);
    s.aic = -2 * sums.likelihood + 2 * p;
    s.icl = s.bic - 2 * sums.certainty;
    return bmx_export(summary, &s, sizeof s, "bmx_summary");
}
