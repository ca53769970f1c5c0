/* Eigenvalues and eigenvectors of d x d row-major matrices. */
#ifndef BMX_EIGEN_H
#define BMX_EIGEN_H

#include "bellmix/status.h"

/* Writes a symmetric matrix's [d] eigenvalues, greatest first, and its eigenvectors, as the rows of
 * `axes`. Small eigenvalues stay accurate beside large ones, whatever the columns' units. False if
 * the matrix is not positive definite. */
bool bmx_eigen(const double *a, size_t d, double *values, double *axes);

/* The reverse: out = axes' diag(values) axes, exactly symmetric. */
void bmx_from_eigen(const double *values, const double *axes, size_t d, double *out);

/* Replaces x by c x + s y, and y by c y - s x. */
static inline void bmx_rotate(double *restrict x, double *restrict y, size_t count, double c,
                              double s)
{
    for (size_t i = 0; i < count; i++) {
        const double first = x[i], second = y[i];
        x[i] = c * first + s * second;
        y[i] = c * second - s * first;
    }
}

static inline double bmx_dot(const double *x, const double *y, size_t count)
{
    double sums[4] = {0};
    size_t i = 0;
    for (; i + 4 <= count; i += 4)
        for (size_t lane = 0; lane < 4; lane++)
            sums[lane] += x[i + lane] * y[i + lane];
    for (; i < count; i++)
        sums[0] += x[i] * y[i];
    return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

#endif
