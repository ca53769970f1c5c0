/* What a table's columns allow of a component's width. docs/fitting.md gives the reasons. */
#ifndef BMX_MIXTURE_LIMITS_H
#define BMX_MIXTURE_LIMITS_H

#include "mixture/m_step/floor.h"
#include "mixture/model/family.h"
#include "mixture/rows/job.h"

/* Of a column's distinct values in a sample of the rows. */
typedef struct {
    size_t count;
    double least, greatest;
    double step;   /* that they are rounded to, or 0 */
    double finest; /* a gap between neighbours that only a few are below */
    double size;   /* their typical magnitude */
    double width;  /* of their clusters together, without the distances between those */
} bmx_resolution;

/* Arrays in pairs are for layouts without matrices, then with. */
typedef struct {
    size_t d;
    bmx_resolution *columns; /* [d] the one allocation; release it with free() */
    double *means;           /* [d] of that sample */
    /* [d] each column's variance over all the rows: its own, or given the earlier columns. It is 0
     * where the whole table has collapsed, which then counts against no component. */
    double *whole[2];
    double *floors[2];          /* [d] */
    double rows_needed[2];      /* to have a covariance at all */
    double *least_errors;       /* [d] the least variance of measurement in the column, or 0 */
    double *added;              /* [d] a number for reg_covar, or null */
    double n_rows;              /* that a mixture's weights divide */
    double epsilon;             /* of the rows' type */
    double least_eigenvalue;    /* as in bmx_reg */
    const uint8_t *freeze_each; /* [k] or null; a frozen covariance has not collapsed */
    bmx_family family;          /* of the models that are fitted */
    const bmx_job *inliers;     /* for a robust family: a sample without the gross outliers */
} bmx_limits;

/* A number for reg_covar is added, and there are then no floors. */
static inline bmx_reg bmx_limits_reg(const bmx_limits *limits, bmx_covariance layout)
{
    const double *floors = limits->added ? NULL : limits->floors[bmx_is_matrix(layout)];
    return (bmx_reg){limits->added, floors, limits->epsilon,
                     .least_eigenvalue = limits->least_eigenvalue};
}

/* With floors in any case, for work that must not fail to factor. */
static inline bmx_reg bmx_limits_safe_reg(const bmx_limits *limits, bmx_covariance layout)
{
    const bool adds = limits->added && limits->added[0] > 0;
    return (bmx_reg){limits->added, adds ? limits->added : limits->floors[bmx_is_matrix(layout)],
                     limits->epsilon, .least_eigenvalue = limits->least_eigenvalue};
}

#endif
