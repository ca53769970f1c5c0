/* The statistics' insides. */
#ifndef BMX_MIXTURE_STATS_H
#define BMX_MIXTURE_STATS_H

#include <float.h>

#include "bellmix/stats.h"
#include "mixture/model/model.h"

struct bmx_stats {
    bmx_sums sums; /* its arrays follow one another in one allocation, from `centres` */
    double total_weight;
    double n_rows;      /* of positive weight */
    double noise_count; /* the weight that the components leave to noise, if there is any */
};

/* Empty statistics of a shape that is known to be valid. */
bmx_status bmx_stats_alloc(bmx_covariance covariance, size_t k, size_t d, bmx_stats **stats);

/* The same, for k components with so many latent sums each. */
bmx_status bmx_stats_alloc_latent(bmx_covariance covariance, size_t k, size_t d, size_t n_latent,
                                  bmx_stats **stats);

/* The number of values in all the arrays but the latent sums, which follow them. */
static inline size_t bmx_stats_count(bmx_covariance covariance, size_t k, size_t d)
{
    return 2 * k * d + k + bmx_second_count(covariance, k, d);
}

/* A view of that many values as the arrays of sums. Set n_latent if any follow. */
bmx_sums bmx_sums_over(bmx_covariance covariance, size_t k, size_t d, double *values);

/* Multiplies the weight of every row behind sums whose arrays follow one another. */
void bmx_sums_scale(bmx_sums *sums, double scale);

/* The same for one component. The second moments that tied ones share go with the first, and are
 * multiplied by `shared_scale`. */
void bmx_scale_component(bmx_sums *sums, size_t j, double scale, double shared_scale);

/* Adds sums of the same shape. Unlike bmx_merge(), it keeps the centres of `into`. */
bmx_status bmx_sums_add(bmx_sums *into, const bmx_sums *from);

/* bmx_merge(), of statistics whose component i is picked[i] of these. Null picks them all. */
bmx_status bmx_merge_picked(bmx_stats *stats, const bmx_stats *other, const size_t *picked);

/* Leaves them those of no rows. */
void bmx_clear_stats(bmx_stats *stats);

/* Refuses statistics that are not of a model of this one's shape. */
bmx_status bmx_stats_check_shape(const bmx_stats *stats, const bmx_model *model);

/* The sum of component j's responsibilities. */
static inline double bmx_count_of(const bmx_sums *sums, size_t j)
{
    return sums->n_latent == BMX_STUDENT_SUMS ? bmx_latent(sums, j)[BMX_STUDENT_COUNT]
                                              : sums->counts[j];
}

/* The weight that counts as one row: 1, unless the rows weigh less on average. */
static inline double bmx_row_unit(const bmx_stats *stats)
{
    return stats->total_weight < stats->n_rows ? stats->total_weight / stats->n_rows : 1;
}

/* A component with a smaller count than this is empty: its sums say nothing. */
static inline double bmx_empty_count(const bmx_stats *stats)
{
    return 10 * DBL_EPSILON * bmx_row_unit(stats);
}

/* Sets noise_count from the other counts, to at least `least` of the total, which is how far
 * rounding can take their sum. */
void bmx_count_noise(bmx_stats *stats, double least);

/* Moves [k][d] `centres` to the means of the groups that have rows. Returns how much that takes off
 * the inertia. */
double bmx_move_to_means(const bmx_sums *sums, double *centres);

/* Each column's variance within component j, or within all components if they are tied. */
void bmx_stats_variances(const bmx_stats *stats, size_t j, double *variances);

/* Each column's mean and variance over all the rows. */
void bmx_stats_columns(const bmx_stats *stats, double *means, double *variances);

#endif
