#include "mixture/model/loadings.h"

#include "core/eigen.h"
#include "core/error.h"
#include "core/random.h"

/* Of what the factors give to a column's variance. */
static const double LEAST_DIAGONAL = 1e-5;

bmx_status bmx_import_loadings(bmx_model *m, const double *loadings)
{
    for (size_t i = 0; i < m->k * bmx_loading_count(m); i++)
        if (!isfinite(m->loadings[i] = loadings[i]))
            return bmx_fail(BMX_ERR_DATA, "a loading of component %zu is %g in column %zu",
                            i / bmx_loading_count(m), loadings[i], i % m->d);
    return BMX_OK;
}

/* Adding l l' to a covariance of inverse V takes p p' from V, for p = V l / sqrt(1 + l'V l). */
double bmx_project_loadings(bmx_model *m, size_t j)
{
    const size_t d = m->d, first = j * m->n_factors;
    double log_det = 0;
    for (size_t f = first; f < first + m->n_factors; f++) {
        const double *loading = m->loadings + f * d, *factor = m->factors + j * d;
        double *projection = m->projections + f * d;
        for (size_t a = 0; a < d; a++)
            projection[a] = loading[a] * factor[a] * factor[a];
        for (const double *earlier = m->projections + first * d; earlier < projection;
             earlier += d) {
            const double along = bmx_dot(earlier, loading, d);
            for (size_t a = 0; a < d; a++)
                projection[a] -= along * earlier[a];
        }
        const double pivot = 1 + bmx_dot(projection, loading, d), scale = 1 / sqrt(pivot);
        for (size_t a = 0; a < d; a++)
            projection[a] *= scale;
        log_det += log(pivot);
    }
    return log_det;
}

void bmx_copy_loadings(const bmx_model *from, size_t i, bmx_model *to, size_t j)
{
    const size_t count = bmx_loading_count(from);
    memcpy(to->loadings + j * count, from->loadings + i * count, count * sizeof(double));
    memcpy(to->projections + j * count, from->projections + i * count, count * sizeof(double));
}

void bmx_seed_loadings(bmx_model *m, size_t j)
{
    const size_t count = bmx_loading_count(m);
    double *loadings = m->loadings + j * count;
    bmx_random random = bmx_random_stream(0, j);
    bmx_normals(&random, count, loadings);
    for (size_t i = 0; i < count; i++)
        loadings[i] *= sqrt(m->covariances[j * m->d + i % m->d] / (double)m->d);
}

double bmx_least_diagonal(const bmx_model *old, const bmx_model *next, size_t j, size_t a)
{
    if (!next->n_factors)
        return 0;
    const bmx_mixture view = {
        .d = next->d, .n_factors = next->n_factors, .loadings = next->loadings};
    return fmin(LEAST_DIAGONAL * bmx_loaded_covariance(&view, j, a, a),
                old->covariances[j * old->d + a]);
}
