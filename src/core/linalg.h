/* Small dense float64 linear algebra, on d x d row-major matrices. The results' bits do not depend
 * on the processor. Outputs must not overlap inputs. Large ones stop early if bmx_interrupted(). */
#ifndef BMX_LINALG_H
#define BMX_LINALG_H

#include "bellmix/status.h"

/* Finds the upper triangular R with R'R = a, reading a's upper triangle.
 * False if `a` is not positive definite. */
bool bmx_cholesky(const double *a, size_t d, double *upper);

/* The same for a + diag(e), where each e is the least that brings its pivot, R_ii^2, up to [d]
 * `floors`. Replaces those by e. */
bool bmx_floored_cholesky(const double *a, size_t d, double *floors, double *upper);

/* The inverse of an upper triangular matrix's transpose, which is lower triangular. */
void bmx_invert_transposed(const double *upper, size_t d, double *lower);

/* out = a'a. */
void bmx_gram(const double *a, size_t d, double *out);

/* Transposes in place. */
void bmx_transpose(double *a, size_t d);

/* Reverses the order of rows and of columns in place, which swaps upper and lower triangles. */
void bmx_flip(double *a, size_t d);

/* The sum of the logarithms of the magnitudes of values[0], values[stride], ... */
double bmx_log_product(const double *values, size_t count, size_t stride);

#endif
