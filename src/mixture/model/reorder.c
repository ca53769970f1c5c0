/* Everything here works on the factors by rotations. Factoring a block of the covariance afresh
 * would square the condition number, and could fail where the model itself did not. */
#include "mixture/model/reorder.h"

#include <math.h>
#include <string.h>

#include "core/eigen.h"
#include "mixture/model/covariance.h"

/* Rotates two rows, which are zero past `column`, so that the upper one is zero there too. */
static void rotate(double *restrict upper, double *restrict lower, size_t column)
{
    const double length = hypot(upper[column], lower[column]);
    const double cosine = lower[column] / length, sine = upper[column] / length;
    bmx_rotate(lower, upper, column, cosine, sine);
    upper[column] = 0;
    lower[column] = length;
}

void bmx_reorder_factor(const double *factor, size_t d, const size_t *order, double *out)
{
    for (size_t a = 0; a < d; a++)
        for (size_t c = 0; c < d; c++)
            out[a * d + c] = factor[a * d + order[c]];
    for (size_t c = d; c-- > 0;) {
        for (size_t a = 0; a < c; a++)
            if (out[a * d + c] != 0)
                rotate(out + a * d, out + (a + 1) * d, c);
        if (out[c * d + c] < 0)
            for (size_t b = 0; b <= c; b++)
                out[c * d + b] = 0 - out[c * d + b];
    }
}

void bmx_regress_on_kept(const double *reordered, size_t d, size_t kept, double *slopes,
                         double *root)
{
    const size_t m = d - kept;
    for (size_t i = 0; i < m; i++) {
        const double *line = reordered + (kept + i) * d, scale = 1 / line[kept + i];
        double *slope = slopes + i * kept, *row = root + i * m;
        for (size_t c = 0; c < kept; c++)
            slope[c] = -line[c] * scale;
        memset(row, 0, m * sizeof *row);
        row[i] = scale;
        for (size_t q = 0; q < i; q++) {
            const double multiple = line[kept + q] * scale;
            for (size_t c = 0; c < kept; c++)
                slope[c] -= multiple * slopes[q * kept + c];
            for (size_t c = 0; c <= q; c++)
                row[c] -= multiple * root[q * m + c];
        }
    }
}

static void copy_covariance(const bmx_mixture *m, bmx_split split, size_t j,
                            const double *reordered, bmx_model *marginal)
{
    const size_t d = m->d, kept = split.kept, step = bmx_diagonal_step(m->covariance, d);
    const size_t from = bmx_covariance_offset(m->covariance, d, j);
    const size_t to = bmx_covariance_offset(m->covariance, kept, j);
    double *covariance = marginal->covariances + to, *factor = marginal->factors + to;
    for (size_t a = 0; a < kept; a++) {
        if (!bmx_is_matrix(m->covariance)) {
            covariance[a * step] = m->covariances[from + split.order[a] * step];
            factor[a * step] = m->factors[from + split.order[a] * step];
            continue;
        }
        memcpy(factor + a * kept, reordered + a * d, kept * sizeof *factor);
        for (size_t b = 0; b < kept; b++)
            covariance[a * kept + b] = m->covariances[from + split.order[a] * d + split.order[b]];
    }
}

void bmx_set_marginal(const bmx_mixture *m, bmx_split split, size_t j, const double *reordered,
                      bmx_model *marginal)
{
    const size_t d = m->d, kept = split.kept;
    for (size_t a = 0; a < kept; a++)
        marginal->means[j * kept + a] = m->means[j * d + split.order[a]];
    if (j < bmx_n_covariances(marginal)) {
        copy_covariance(m, split, j, reordered, marginal);
        bmx_covariance_set_condition(marginal, j);
    }
    const bool matrix = bmx_is_matrix(m->covariance);
    const size_t step = bmx_diagonal_step(m->covariance, d);
    const double *factor = m->factors + bmx_covariance_offset(m->covariance, d, j);
    double log_norm = m->log_norms[j];
    for (size_t a = kept; a < d; a++)
        log_norm -=
            log(matrix ? reordered[a * step] : factor[split.order[a] * step]) - log(2 * M_PI) / 2;
    marginal->log_norms[j] = log_norm;
    marginal->log_dets[j] = -2 * log_norm - (double)kept * log(2 * M_PI);
}

void bmx_set_marginal_noise(const bmx_mixture *m, bmx_split split, bmx_model *marginal)
{
    marginal->has_noise = m->log_sides != NULL;
    marginal->log_noise = m->log_noise;
    for (size_t a = 0; m->log_sides && a < m->d; a++) {
        if (a < split.kept)
            marginal->log_sides[a] = m->log_sides[split.order[a]];
        else
            marginal->log_noise += m->log_sides[split.order[a]];
    }
}
