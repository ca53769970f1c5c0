/* Drawing rows from a model. */
#include "core/error.h"
#include "core/memory.h"
#include "core/modes.h"
#include "core/random.h"
#include "mixture/model/model.h"

/* Turns standard normal values z into a row of component j: solves factor (x - mean) = z. */
static void colour(const bmx_model *model, size_t j, double *row)
{
    const size_t d = model->d, step = bmx_diagonal_step(model->covariance, d);
    const double *factor = model->factors + bmx_covariance_offset(model->covariance, d, j);
    for (size_t i = 0; i < d; i++) {
        double rest = row[i];
        if (bmx_is_matrix(model->covariance))
            for (size_t c = 0; c < i; c++)
                rest -= factor[i * d + c] * row[c];
        row[i] = rest / factor[i * step];
    }
    for (size_t i = 0; i < d; i++)
        row[i] += model->means[j * d + i];
}

bmx_status bmx_sample(const bmx_model *model, uint64_t seed, uint64_t first, size_t n, double *rows,
                      int64_t *labels)
{
    BMX_DEFAULT_MODES;
    if (!model || (n && !rows))
        return bmx_fail(BMX_ERR_ARGUMENT, "model and rows must not be null");
    if (bmx_mul(n, model->d * sizeof *rows) > PTRDIFF_MAX)
        return bmx_fail(BMX_ERR_LIMIT, "the size of %zu rows of %zu columns overflows", n,
                        model->d);
    BMX_OWNED double *cumulative = bmx_alloc(model->k, sizeof *cumulative);
    if (!cumulative)
        return bmx_fail_memory("sampling");
    double total = 0;
    for (size_t j = 0; j < model->k; j++)
        cumulative[j] = total += model->weights[j];

    for (size_t i = 0; i < n; i++) {
        bmx_random random = bmx_random_stream(seed, first + i);
        const size_t j = bmx_pick(cumulative, model->k, bmx_uniform(&random));
        bmx_normals(&random, model->d, rows + i * model->d);
        colour(model, j, rows + i * model->d);
        if (labels)
            labels[i] = (int64_t)j;
    }
    return BMX_OK;
}
