/* The gradient of a row's log density with respect to the row. */
#include "backend/gradient.h"

#include <float.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/modes.h"
#include "mixture/model/model.h"
#include "mixture/rows/job.h"

/* Sets [d] `diagonal` to that of component j's precision. */
static void precision_diagonal(const bmx_mixture *m, size_t j, double *diagonal)
{
    const size_t d = m->d, step = bmx_diagonal_step(m->covariance, d);
    const double *factor = m->factors + bmx_covariance_offset(m->covariance, d, j);
    for (size_t a = 0; a < d; a++)
        diagonal[a] = factor[a * step] * factor[a * step];
    for (size_t f = 0; bmx_is_matrix(m->covariance) && f < d; f++)
        for (size_t a = 0; a < f; a++)
            diagonal[a] += factor[f * d + a] * factor[f * d + a];
    for (size_t f = j * m->n_factors; f < (j + 1) * m->n_factors; f++)
        for (size_t a = 0; a < d; a++)
            diagonal[a] -= m->projections[f * d + a] * m->projections[f * d + a];
}

/* Column a of a term is at most r sqrt(P_aa) times the row's distance. So a narrow component is
 * steep, and counts down to a smaller r: what is left out is negligible, in every column, beside
 * the slope of the flattest component at that distance. */
static bmx_status find_floors(const bmx_model *model, bmx_dtype dtype, double *floors)
{
    const bmx_mixture m = bmx_model_view(model);
    const size_t d = m.d, count = bmx_n_covariances(model);
    BMX_OWNED double *diagonals = bmx_alloc(count + 1, d * sizeof *diagonals);
    if (!diagonals)
        return bmx_fail_memory("the model's slopes");
    double *flattest = diagonals + count * d;
    for (size_t j = 0; j < count; j++) {
        double *own = diagonals + j * d;
        precision_diagonal(&m, j, own);
        for (size_t a = 0; a < d; a++)
            flattest[a] = j == 0 || own[a] < flattest[a] ? own[a] : flattest[a];
    }
    const double least = dtype == BMX_FLOAT64 ? DBL_MIN : FLT_MIN;
    for (size_t j = 0; j < count; j++) {
        double ratio = 1;
        for (size_t a = 0; a < d; a++) {
            const double own = flattest[a] / diagonals[j * d + a];
            ratio = own < ratio ? own : ratio;
        }
        for (size_t sharer = j; sharer < bmx_sharers_end(model, j); sharer++)
            floors[sharer] = fmax(bmx_negligible(dtype) * sqrt(ratio) / (double)m.k, least);
    }
    return BMX_OK;
}

/* Missing values and measurement errors give each row its own precisions, which no kernel forms. */
static bmx_status open_complete_rows(bmx_job *job)
{
    BMX_TRY(bmx_refuse_errors(&job->rows, "a gradient"));
    const bool allows_missing = job->rows.missing;
    job->rows.missing = BMX_MISSING_ERROR;
    const bmx_status status = bmx_job_open(job, false);
    if (status == BMX_ERR_DATA && allows_missing)
        return bmx_fail(status, "%s, but a gradient needs every value of its row",
                        bmx_last_error());
    return status;
}

bmx_status bmx_log_density_gradient(const bmx_model *model, const bmx_rows *rows,
                                    const bmx_compute *compute, void *gradient)
{
    BMX_DEFAULT_MODES;
    BMX_REQUIRE(model, "model");
    BMX_SCOPED(bmx_job_close) bmx_job job = {0};
    BMX_TRY(bmx_job_init(&job, rows, compute, model->d));
    BMX_REQUIRE(gradient || job.rows.n_rows == 0, "gradient");
    BMX_TRY(open_complete_rows(&job));
    if (!job.session)
        return BMX_OK;
    const bool on_gpu = job.backend != bmx_host_backend();
    const size_t count = on_gpu ? bmx_covariance_count(model->covariance, model->k, model->d) : 0;
    BMX_OWNED double *floors = bmx_alloc(model->k + count, sizeof *floors);
    if (!floors)
        return bmx_fail_memory("the model's slopes");
    double *precisions = on_gpu ? floors + model->k : NULL;
    BMX_TRY(find_floors(model, job.rows.dtype, floors));
    BMX_TRY(on_gpu ? bmx_model_spread(model, BMX_PRECISIONS, precisions) : BMX_OK);
    const bmx_mixture mixture = bmx_model_view(model);
    return job.backend->gradient(job.session, &mixture,
                                 &(bmx_gradient){floors, precisions, gradient});
}
