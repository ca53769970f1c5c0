/* A row's factors, in the coordinates of its projections y, have the mean y and the covariance I.
 * The step regresses the columns on them. It also estimates their own mean and covariance, and
 * folds those into the result (parameter expansion: Liu, Rubin and Wu, 1998), without which EM
 * crawls when the factors are strong. With F F' = cov(y) + I, the loadings are F^-1 cov(y, x). */
#include "mixture/m_step/factors.h"

#include "core/eigen.h"
#include "core/linalg.h"
#include "mixture/model/loadings.h"

/* Leaves F^-1 at the start of the scratch. It is upper triangular, since that alone leaves the
 * loadings of an optimum unrotated, as extrapolation needs. */
static bool invert_root(const double *latent, double count, bool centred, size_t d, size_t q,
                        double *scratch)
{
    const size_t width = bmx_factor_width(d, q);
    const double *totals = latent + width - 1;
    for (size_t f = 0; f < q; f++)
        for (size_t g = 0; g < q; g++)
            scratch[f * q + g] =
                (f == g) + (latent[f * width + d + g] -
                            centred * totals[f * width] / count * totals[g * width]) /
                               count;
    bmx_flip(scratch, q);
    if (!bmx_cholesky(scratch, q, scratch + q * q))
        return false;
    bmx_invert_transposed(scratch + q * q, q, scratch);
    bmx_flip(scratch, q);
    return true;
}

void bmx_estimate_loadings(const bmx_model *old, const bmx_sums *sums, size_t j, bool mean_moves,
                           double *scratch, bmx_model *next)
{
    const size_t d = old->d, q = old->n_factors, width = bmx_factor_width(d, q);
    const double *latent = bmx_latent(sums, j), count = sums->counts[j];
    double *loadings = next->loadings + j * q * d, *diagonal = next->covariances + j * d;
    for (size_t a = 0; a < d; a++) {
        const double shift = mean_moves ? sums->first[j * d + a] / count
                                        : old->means[j * d + a] - sums->centres[j * d + a];
        for (size_t f = 0; f < q; f++)
            loadings[f * d + a] =
                (latent[f * width + a] - latent[f * width + d + q] * shift) / count;
    }
    /* Sums that rounding has ruined leave a diagonal covariance. */
    if (!invert_root(latent, count, mean_moves, d, q, scratch))
        memset(scratch, 0, q * q * sizeof *scratch);
    for (size_t f = 0; f < q; f++) {
        double *loading = loadings + f * d;
        for (size_t a = 0; a < d; a++)
            loading[a] *= scratch[f * q + f];
        for (size_t g = f + 1; g < q; g++)
            for (size_t a = 0; a < d; a++)
                loading[a] += scratch[f * q + g] * loadings[g * d + a];
        for (size_t a = 0; a < d; a++)
            diagonal[a] -= loading[a] * loading[a];
    }
    for (size_t a = 0; a < d; a++)
        diagonal[a] = fmax(diagonal[a], bmx_least_diagonal(old, next, j, a));
}

/* For projections P and the covariance C, they are those of P C and P C P'. */
void bmx_recall_factor_sums(const bmx_model *m, const bmx_sums *sums)
{
    const size_t d = m->d, q = m->n_factors, width = bmx_factor_width(d, q);
    for (size_t i = 0; q > 0 && i < m->k * q; i++) {
        const size_t j = i / q;
        const double *projection = m->projections + i * d;
        double *line = sums->latent + i * width;
        for (size_t a = 0; a < d; a++)
            line[a] = sums->counts[j] * projection[a] * m->covariances[j * d + a];
        for (size_t g = j * q; g < (j + 1) * q; g++) {
            const double along = sums->counts[j] * bmx_dot(projection, m->loadings + g * d, d);
            for (size_t a = 0; a < d; a++)
                line[a] += along * m->loadings[g * d + a];
        }
        for (size_t g = 0; g < q; g++)
            line[d + g] = bmx_dot(line, m->projections + (j * q + g) * d, d);
        line[d + q] = 0;
    }
}
