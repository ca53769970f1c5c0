/* Rows with missing values, behind the table of a back end. */
#ifndef BMX_MIXTURE_MISSING_H
#define BMX_MIXTURE_MISSING_H

#include "mixture/job.h"

/* Opens the session of a job whose rows may have holes. If they do, the job's back end becomes one
 * that sorts them by pattern. Its gather() gives NaN for a hole. */
bmx_status bmx_open_with_holes(bmx_job *job);

/* bmx_backend's seed(), with each distance taken over a row's observed columns. */
bmx_status bmx_seed_with_holes(const bmx_backend *backend, bmx_session *session,
                               const bmx_rows *rows, size_t k, size_t trials,
                               const double *uniforms, size_t *chosen);

/* Replaces each NaN of [n][d] `values` by its column's entry of `stand_ins`, or by 0 if that
 * is null. */
void bmx_fill_holes(double *values, size_t n, size_t d, const double *stand_ins);

/* A hard pass whose sums are what they would be if each group's holes were spread like its observed
 * values. A group with none of those in a column gets that column's entry of `broad` for its
 * variance, or 0 if that is null. */
bmx_status bmx_group_with_holes(const bmx_job *job, const bmx_mixture *mixture,
                                const bmx_pass *pass, const double *broad, bmx_sums *sums);

/* After that, the first column in which group 0 has no value, or d if there is none. */
size_t bmx_first_unobserved(const bmx_sums *sums, const double *absent);

#endif
