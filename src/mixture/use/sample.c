/* Drawing rows from a model. */
#include "core/error.h"
#include "core/memory.h"
#include "core/modes.h"
#include "core/random.h"
#include "mixture/model/model.h"

/* Solves factor (x - mean) = z, for standard normal values z. A t divides them by a root of u. */
static void draw_component(const bmx_model *model, size_t j, bmx_random *random, double *row)
{
    const size_t d = model->d, step = bmx_diagonal_step(model->covariance, d);
    const double *factor = model->factors + bmx_covariance_offset(model->covariance, d, j);
    bmx_normals(random, d, row);
    for (size_t i = 0; i < d; i++) {
        double rest = row[i];
        if (bmx_is_matrix(model->covariance))
            for (size_t c = 0; c < i; c++)
                rest -= factor[i * d + c] * row[c];
        row[i] = rest / factor[i * step];
    }
    double factors[BMX_MAX_FACTORS];
    bmx_normals(random, model->n_factors, factors);
    for (size_t f = 0; f < model->n_factors; f++)
        for (size_t i = 0; i < d; i++)
            row[i] += factors[f] * model->loadings[(j * model->n_factors + f) * d + i];
    const double half = model->has_df ? model->df[j] / 2 : 0;
    const double scale = model->has_df ? sqrt(half / fmax(bmx_gamma(random, half), 1e-200)) : 1;
    for (size_t i = 0; i < d; i++)
        row[i] = scale * row[i] + model->means[j * d + i];
}

static void draw_noise(const bmx_model *model, bmx_random *random, double *row)
{
    const double *lower = model->box, *upper = lower + model->d;
    for (size_t a = 0; a < model->d; a++)
        row[a] = lower[a] + (upper[a] - lower[a]) * bmx_uniform(random);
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
    BMX_OWNED double *cumulative = bmx_alloc(model->k + 1, sizeof *cumulative);
    if (!cumulative)
        return bmx_fail_memory("sampling");
    double total = 0;
    for (size_t j = 0; j < model->k; j++)
        cumulative[j] = total += model->weights[j];
    cumulative[model->k] = total + model->noise_weight;

    for (size_t i = 0; i < n; i++) {
        bmx_random random = bmx_random_stream(seed, first + i);
        const size_t j = bmx_pick(cumulative, model->k + model->has_noise, bmx_uniform(&random));
        if (j < model->k)
            draw_component(model, j, &random, rows + i * model->d);
        else
            draw_noise(model, &random, rows + i * model->d);
        if (labels)
            labels[i] = j < model->k ? (int64_t)j : -1;
    }
    return BMX_OK;
}
