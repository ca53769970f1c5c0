/* The table that a back end fills, and what passes through it.
 *
 * A back end scores rows and sums statistics. Everything else (checks, starts, the M-step, deciding
 * that a pass must be repeated) is written once, in src/mixture. */
#ifndef BMX_BACKEND_H
#define BMX_BACKEND_H

#include <math.h>
#include <string.h>

#include "backend/sweep.h"
#include "bellmix/evaluate.h"

/* A model as back ends read it. All arrays are on the host. With z = factor (x - mean), a row's log
 * joint density is log_weight + log_norm - |z|^2 / 2. */
typedef struct {
    bmx_covariance covariance;
    size_t k, d;
    const double *log_weights; /* [k] -INFINITY for weight 0 */
    const double *log_norms;   /* [k] -(d log 2 pi + log det covariance) / 2 */
    const double *means;       /* [k][d] */
    const double *covariances; /* in the type's shape */
    const double *factors;     /* the same shape: inverse Cholesky factors, lower triangular */
    /* [k] how many times whitening magnifies the rounding of x - mean: the root mean square over
     * the rows of factor * diag(standard deviations). 1 for diag and spherical. */
    const double *condition_numbers;
    /* Null, or [d] the logarithms of the sides of a noise component's box. Hard passes have none.
     */
    const double *log_sides;
    double log_noise; /* its log joint density, at any row that has all its values */
    /* Null, or [k] for Student's t. bmx_student_distance() then takes the place of |z|^2, and
     * log_norms are the t's. */
    const double *df;
    /* Factor covariance adds L'L to a diagonal one, for [k][n_factors][d] loadings L. With
     * y = projections (x - mean), which have that shape too, |z|^2 - |y|^2 takes the place of
     * |z|^2. Back ends need no loadings, and may get none. */
    size_t n_factors;
    const double *loadings, *projections;
} bmx_mixture;

/* For the squared distance q. It tends to that as the degrees of freedom grow. */
static inline long double bmx_student_distance(const bmx_mixture *m, size_t j, long double q)
{
    return (m->df[j] + (double)m->d) * log1pl(q / m->df[j]);
}

/* A t is a Gaussian whose precision is scaled by a gamma variate. This is its mean, u, given q. */
static inline double bmx_student_weight(const bmx_mixture *m, size_t j, long double q)
{
    return (double)((m->df[j] + (double)m->d) / (m->df[j] + q));
}

/* The noise's log joint density at [d] `x`, in which NaN is missing; -INFINITY if there is none. */
static inline double bmx_log_noise_at(const bmx_mixture *m, const double *x)
{
    double sum = m->log_sides ? m->log_noise : -INFINITY;
    for (size_t a = 0; m->log_sides && a < m->d; a++)
        sum += isnan(x[a]) ? m->log_sides[a] : 0;
    return sum;
}

/* A mixture with a condition number above this is scored in float64, whatever the rows' type. */
#define BMX_MAX_FLOAT32_CONDITION 256.0

static inline bool bmx_is_matrix(bmx_covariance covariance)
{
    return covariance == BMX_FULL || covariance == BMX_TIED;
}

/* Where component j's covariance and factor start in their arrays. */
static inline size_t bmx_covariance_offset(bmx_covariance covariance, size_t d, size_t j)
{
    return j * (covariance == BMX_FULL   ? d * d
                : covariance == BMX_DIAG ? d
                                         : (size_t)(covariance == BMX_SPHERICAL));
}

/* From there, the step from one diagonal entry to the next. */
static inline size_t bmx_diagonal_step(bmx_covariance covariance, size_t d)
{
    return bmx_is_matrix(covariance) ? d + 1 : (size_t)(covariance == BMX_DIAG);
}

/* What the factors give to the covariance of two columns. */
static inline double bmx_loaded_covariance(const bmx_mixture *m, size_t j, size_t a, size_t b)
{
    double sum = 0;
    for (size_t f = j * m->n_factors; f < (j + 1) * m->n_factors; f++)
        sum += m->loadings[f * m->d + a] * m->loadings[f * m->d + b];
    return sum;
}

static inline double bmx_variance(const bmx_mixture *m, size_t j, size_t column)
{
    return m->covariances[bmx_covariance_offset(m->covariance, m->d, j) +
                          column * bmx_diagonal_step(m->covariance, m->d)] +
           bmx_loaded_covariance(m, j, column, column);
}

static inline double bmx_largest_condition(const bmx_mixture *m)
{
    double largest = 1;
    for (size_t j = 0; j < m->k; j++)
        largest = m->condition_numbers[j] > largest ? m->condition_numbers[j] : largest;
    return largest;
}

/* What a pass sums, with r a responsibility times the row's weight and e = x - centre. */
typedef struct {
    /* The shape of `second`: [k][d][d] for full and [d][d], summed over components, for tied, with
     * only lower triangles set; [k][d] for diag and spherical. It may differ from the mixture's. */
    bmx_covariance covariance;
    size_t k, d;
    double log_likelihood; /* the sum of weight * log density */
    double *centres;       /* [k][d] */
    double *counts;        /* [k] sums of r */
    double *first;         /* [k][d] sums of r e */
    double *second;        /* sums of r e e', or of their diagonals */
    /* [k][n_latent] sums of a component's latent variable, if it has one. With Student's t, the
     * three above are of r u in place of r. */
    size_t n_latent;
    double *latent;
} bmx_sums;

/* A t's latent sums: those of r, and of r bmx_student_distance(). */
enum { BMX_STUDENT_COUNT, BMX_STUDENT_DISTANCE, BMX_STUDENT_SUMS };

/* With factors they are [n_factors][this many]: those of r y times e, times y, and times 1. */
static inline size_t bmx_factor_width(size_t d, size_t n_factors)
{
    return d + n_factors + 1;
}

static inline size_t bmx_latent_count(const bmx_mixture *m)
{
    return m->df ? BMX_STUDENT_SUMS : m->n_factors * bmx_factor_width(m->d, m->n_factors);
}

static inline size_t bmx_factors_summed(const bmx_sums *sums)
{
    size_t count = 0;
    while ((count + 1) * bmx_factor_width(sums->d, count + 1) <= sums->n_latent)
        count++;
    return count;
}

static inline double *bmx_latent(const bmx_sums *sums, size_t j)
{
    return sums->latent + j * sums->n_latent;
}

/* Component j's part of `second`. */
static inline double *bmx_second(const bmx_sums *sums, size_t j)
{
    const bmx_covariance shape = sums->covariance == BMX_SPHERICAL ? BMX_DIAG : sums->covariance;
    return sums->second + bmx_covariance_offset(shape, sums->d, j);
}

/* Kernels widen a row to (e, y, 1), and sum n_factors + 2 lines: of that times each r y, times r,
 * and times r and itself. This adds such lines, `pitch` apart, to component j's sums. */
static inline void bmx_add_factor_lines(const bmx_sums *sums, size_t j, const double *lines,
                                        size_t pitch)
{
    const size_t d = sums->d, q = bmx_factors_summed(sums), width = bmx_factor_width(d, q);
    for (size_t f = 0; f < q; f++, lines += pitch)
        for (size_t c = 0; c < width; c++)
            bmx_latent(sums, j)[f * width + c] += lines[c];
    for (size_t a = 0; a < d; a++) {
        sums->first[j * d + a] += lines[a];
        sums->second[j * d + a] += lines[pitch + a];
    }
    sums->counts[j] += lines[width - 1];
}

static inline size_t bmx_second_count(bmx_covariance covariance, size_t k, size_t d)
{
    return covariance == BMX_FULL ? k * d * d : covariance == BMX_TIED ? d * d : k * d;
}

/* Zeroes all but the centres. */
static inline void bmx_clear_sums(bmx_sums *sums)
{
    memset(sums->counts, 0, sums->k * sizeof(double));
    memset(sums->first, 0, sums->k * sums->d * sizeof(double));
    memset(sums->second, 0, bmx_second_count(sums->covariance, sums->k, sums->d) * sizeof(double));
    if (sums->n_latent)
        memset(sums->latent, 0, sums->k * sums->n_latent * sizeof(double));
    sums->log_likelihood = 0;
}

typedef struct {
    /* [k] A responsibility below its component's floor may be left out of all the sums, and so may
     * others that add up to no more than the floor times the rows' weight. Floors lie in
     * [BMX_LOWEST_FLOOR, 1]. Unused if `hard`. */
    const double *floors;
    /* One below this must be left out, though it still counts in its row's density. It is 0 if the
     * rows have weights. */
    double cut;
    bool hard;    /* each row goes whole to its likeliest component; no log-likelihood is needed */
    bool float64; /* compute in float64 whatever the rows' type */
    /* [k][d], for a hard pass over rows with missing values. Each is summed as if it lay at the
     * centre, and its row's weight is added here. A row with nothing observed joins no group. */
    double *absent;
    /* 0, or the rows are a piece of a table of this many, and start at a multiple of
     * BMX_ALIGNED_ROWS in it. The CPU then rounds as it would in a pass over the whole. */
    size_t n_whole;
    /* For the CPU and any sums but tied ones: they arrive with those of the earlier pieces, and are
     * added to. float64 sums then round as the whole's do. */
    bool continues;
} bmx_pass;

enum { BMX_ALIGNED_ROWS = 2048 };

/* Whether the CPU takes such sums in float64, whatever the rows' type. Among so many components,
 * each gets too few of a chunk's rows for float32 to save time. */
static inline bool bmx_sums_are_sparse(bmx_covariance covariance, size_t k)
{
    return !bmx_is_matrix(covariance) && k >= 2048;
}

#define BMX_LOWEST_FLOOR 1e-30

/* Whether noise vies with a component at squared distances that float32 blurs. */
static inline bool bmx_has_remote_noise(const bmx_mixture *m)
{
    for (size_t j = 0; m->log_sides && j < m->k; j++)
        if (2 * (m->log_weights[j] + m->log_norms[j] - m->log_noise) > 3000)
            return true;
    return false;
}

/* Each back end adds its own reasons, in its precision.c or precision.h. */
static inline bool bmx_any_device_needs_float64(const bmx_rows *rows, const bmx_pass *pass,
                                                const bmx_mixture *m)
{
    return rows->dtype == BMX_FLOAT64 || pass->float64 || m->n_factors ||
           bmx_largest_condition(m) > BMX_MAX_FLOAT32_CONDITION || bmx_has_remote_noise(m);
}

/* The fraction of a row's density that may be left out, summed over its components. */
static inline double bmx_negligible(bmx_dtype dtype)
{
    return dtype == BMX_FLOAT64 ? 1e-13 : 3e-7;
}

/* A float32 score errs by about 1e-7 of its squared distance, and responsibilities depend on
 * differences of scores. A row whose best component lies beyond this is far: if that component has
 * rivals, they are scored in float64. In many columns it allows for what any row's distance is. */
static inline double bmx_far_distance(size_t d)
{
    return d < 800 ? 1000 : d < 2400 ? 1.25 * (double)d : 3000;
}

/* In an E-step the limit is lower if a rival has few rows, since its errors do not average out. */
enum { BMX_FEW_RIVALS = 16, BMX_FEW_ROWS = 32, BMX_FAR_FOR_FEW_ROWS = 450 };

/* That holds up to this many rivals. More spread their errors over many rows, if there are many. */
static inline size_t bmx_few_rivals(size_t n, size_t k)
{
    return n < BMX_FEW_ROWS * k ? k : (size_t)BMX_FEW_RIVALS;
}

#define BMX_NO_COLUMN SIZE_MAX

/* Where the means and variances of missing values go, given the rest of their rows. */
typedef struct {
    /* [d] each of the model's columns as a column of the rows, and of the outputs, or else
     * BMX_NO_COLUMN. If both are null, all three have the same columns, and the outputs get the
     * observed values too, with variance 0. */
    const size_t *sources, *targets;
    size_t width;
    void *means, *variances; /* [n][width] in the results' type; either may be null */
} bmx_imputation;

/* The steps of a sweep, for plain Gaussians of full, diagonal or spherical covariance. */
typedef struct {
    bmx_dealing dealing;
    size_t n_steps; /* the first so many batches are taken, */
    size_t laps;    /* so many times */
    bmx_step_rule rule;
    const double *added;  /* [d] to every variance, or null */
    const double *floors; /* [k][d] under each column's variance given the earlier ones, or null */
} bmx_steps;

/* Rows made ready for many calls: on a device, resident in its memory. */
typedef struct bmx_session bmx_session;

/* In backend/tensor.h. */
typedef struct bmx_tensor_ops bmx_tensor_ops;

/* In backend/gradient.h. */
typedef struct bmx_gradient bmx_gradient;

/* In backend/sets.h. */
typedef struct bmx_sets bmx_sets;

/* Arguments arrive checked, with n > 0 and a stride that is not 0. Row weights are on the host,
 * scaled to a largest of about 1. Results must meet docs/exactness.md, and repeat bit for bit. */
typedef struct {
    const char *name;

    /* How many entries the back end adds to the list of devices, and what each is. */
    size_t (*count)(void);
    void (*describe)(size_t index, bmx_device *device);

    /* Takes in the rows, which outlive the session as `compute` does. `index` is the number after
     * the colon in the device's name, or -1. A value that is not finite is BMX_ERR_DATA, unless
     * rows->missing allows NaN. Only the CPU can score such rows; others just gather them.
     * With `checks_late`, evaluate() and e_step() may be left to find such a value. */
    bmx_status (*open)(int index, const bmx_rows *rows, const bmx_compute *compute,
                       bool checks_late, bmx_session **session);
    void (*close)(bmx_session *session);

    /* Fills the outputs. outputs->ignore_weights is already applied to the mixture. If
     * `log_likelihood` is not null, it gets the sum of weight * log density. */
    bmx_status (*evaluate)(bmx_session *session, const bmx_mixture *mixture,
                           const bmx_outputs *outputs, double *log_likelihood);

    /* Overwrites `sums`, which arrives with its shape and centres set. The back end may round the
     * centres to its working precision, and then writes them back. */
    bmx_status (*e_step)(bmx_session *session, const bmx_mixture *mixture, const bmx_pass *pass,
                         bmx_sums *sums);

    /* Null, or whether all the rows are in the device's memory, as the next two need. */
    bool (*is_resident)(const bmx_session *session);

    /* A session for e_step() on one batch. Until it is closed, the first must not be used. */
    bmx_status (*open_batch)(bmx_session *session, bmx_dealing dealing, size_t index,
                             bmx_session **batch);

    /* Takes the steps without the host. `running` arrives with the mixture's own sums, about its
     * means. It gets those after the last batch, about theirs, and the last lap's log-likelihood.
     * If the steps are not `taken`, it is unchanged, and the host must take them. */
    bmx_status (*take_steps)(bmx_session *session, const bmx_mixture *mixture,
                             const bmx_steps *steps, bmx_sums *running, bool *taken);

    /* Null, or a faster way than a session for each set. It stops at a set with a value that is not
     * finite, or whose sums are refused; `n_done` gets the number of sets before that one. */
    bmx_status (*e_step_sets)(int index, const bmx_sets *sets, size_t *n_done);

    /* For complete rows without errors, opened without `checks_late`. It waits. */
    bmx_status (*gradient)(bmx_session *session, const bmx_mixture *mixture,
                           const bmx_gradient *gradient);

    /* Fills missing values, or columns that the rows lack. Only the host's back end has it. */
    bmx_status (*impute)(bmx_session *session, const bmx_mixture *mixture,
                         const bmx_imputation *imputation);

    /* Greedy k-means++, from the row chosen[0]. Step j = 1..k-1 draws `trials` rows, each the first
     * whose running sum of weight * squared distance to the nearest chosen row exceeds
     * uniforms[j * trials + t] of the total, and keeps the one that leaves the smallest total. If
     * the total is 0, it repeats chosen[0]. */
    bmx_status (*seed)(bmx_session *session, size_t k, size_t trials, const double *uniforms,
                       size_t *chosen);

    /* Copies the listed rows, in their own type, to [count][d] on the host. */
    bmx_status (*gather)(bmx_session *session, const size_t *indices, size_t count, void *out);

    /* Copies bytes from the host to an output in the device's memory, and waits. GPUs only. */
    bmx_status (*deliver)(bmx_session *session, const void *from, size_t bytes, void *to);

    const bmx_tensor_ops *tensors;
} bmx_backend;

/* The one that is always there, and does what a GPU cannot. */
const bmx_backend *bmx_host_backend(void);

static inline bool bmx_names_a_gpu(const char *device)
{
    return device && strncmp(device, "cpu", 3) != 0;
}

/* Finds the back end and index that a name such as "cpu" means. */
bmx_status bmx_find_backend(const char *device, const bmx_backend **backend, int *index);

#endif
