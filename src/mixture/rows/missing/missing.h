/* Rows with missing values, behind the table of a back end. */
#ifndef BMX_MIXTURE_MISSING_H
#define BMX_MIXTURE_MISSING_H

#include "mixture/rows/job.h"

/* Opens the session of a job whose rows may have missing values. If they do, the job's back end
 * becomes one that sorts them by pattern. Its gather() gives NaN for those. */
bmx_status bmx_open_with_missing(bmx_job *job);

/* bmx_backend's seed(), with each distance taken over a row's observed columns. */
bmx_status bmx_seed_with_missing(const bmx_backend *backend, bmx_session *session,
                                 const bmx_rows *rows, size_t k, size_t trials,
                                 const double *uniforms, size_t *chosen);

/* Replaces each NaN of [n][d] `values` by its column's entry of `stand_ins`, or by 0 if that
 * is null. */
void bmx_fill_missing(double *values, size_t n, size_t d, const double *stand_ins);

/* A hard pass whose sums are what they would be if each group's missing values varied like
 * its observed ones. A group with none of those in a column gets that column's entry of `fallback`
 * for its variance, or 0 if that is null. */
bmx_status bmx_group_with_missing(const bmx_job *job, const bmx_mixture *mixture,
                                  const bmx_pass *pass, const double *fallback, bmx_sums *sums);

/* After that, the first column in which group 0 has no value, or d if there is none. */
size_t bmx_first_unobserved(const bmx_sums *sums, const double *absent);

#endif
